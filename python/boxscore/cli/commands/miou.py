"""Score semantic segmentation from two folders of label images.

Files are paired by name. A pixel's gray level or palette index is its class, or --colors
says which class each color is.

examples:
  boxscore miou truth/ pred/ --num-classes 21
  boxscore miou annotations/ pred/ --num-classes 150 --reduce-zero-label --intervals
  boxscore miou gtFine/val pred/ --num-classes 19 --truth-suffix _gtFine_labelTrainIds
  boxscore miou SegmentationClass/ pred/ --colors labelmap.txt --boundary
"""

import argparse

from boxscore.cli.options.resampling import add_resampling_options
from boxscore.cli.options.segmentation import add_semantic_options, files_in_options, score_semantic
from boxscore.cli.other_task import suggesting_other_task
from boxscore.cli.segmentation_output import add_output_options, check_options, show_result

USAGE = "TRUTH_DIR PRED_DIR [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH_DIR", help="the true label images")
    parser.add_argument("pred", metavar="PRED_DIR", help="the predicted label images")
    add_output_options(parser)
    add_resampling_options(parser)
    parser.add_argument(
        "--groups",
        choices=["folder"],
        help="for error bars, leave out the images of one subfolder of TRUTH_DIR together",
    )
    add_semantic_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_options(arguments, inputs=files_in_options(arguments))
    with suggesting_other_task("miou", arguments.truth, arguments.pred):
        (result,) = score_semantic(arguments, arguments.truth, arguments.pred)
    show_result(arguments, result)
