"""Score panoptic segmentation from COCO panoptic JSON files and their PNG folders.

example:
  boxscore panoptic panoptic_val2017.json predictions.json --pred-folder predictions/
"""

import argparse

from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.segmentation import panoptic_quality_from_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH_JSON", help="the true segments and the categories")
    parser.add_argument("pred", metavar="PRED_JSON", help="the predicted segments")
    for option in "truth", "pred":
        parser.add_argument(
            f"--{option}-folder",
            metavar="DIR",
            help=f"the PNG files of {option.upper()}_JSON; default: its path without the extension",
        )
    parser.add_argument(
        "--intervals", action="store_true", help="add error bars, from resampling the images"
    )
    add_json_option(parser)
    add_resampling_options(parser, with_groups=True)


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments, inputs=[arguments.truth, arguments.pred])
    options = resampling(arguments)
    result = panoptic_quality_from_files(
        arguments.truth,
        arguments.pred,
        truth_folder=arguments.truth_folder,
        pred_folder=arguments.pred_folder,
        progress=True,
    )
    if arguments.intervals:
        intervals = result.intervals(*options, groups=arguments.groups)
        emit(arguments, {**result.to_dict(), "intervals": intervals.to_dict()}, result, intervals)
    else:
        emit(arguments, result.to_dict(), result)
