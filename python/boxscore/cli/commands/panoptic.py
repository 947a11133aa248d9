"""Score panoptic segmentation from COCO panoptic JSON files and their PNG folders.

example:
  boxscore panoptic panoptic_val2017.json predictions.json --pred-folder predictions/
"""

import argparse

from boxscore.cli.options.resampling import add_resampling_options
from boxscore.cli.options.segmentation import add_panoptic_options, score_panoptic
from boxscore.cli.other_task import suggesting_other_task
from boxscore.cli.segmentation_output import add_output_options, check_options, show_result

USAGE = "TRUTH_JSON PRED_JSON [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH_JSON", help="the true segments and the categories")
    parser.add_argument("pred", metavar="PRED_JSON", help="the predicted segments")
    add_output_options(parser)
    add_resampling_options(parser, with_groups=True)
    add_panoptic_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_options(arguments, inputs=[arguments.truth, arguments.pred])
    with suggesting_other_task("panoptic", arguments.truth, arguments.pred):
        (result,) = score_panoptic(arguments, arguments.truth, arguments.pred)
    show_result(arguments, result)
