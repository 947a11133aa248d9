"""Score panoptic segmentation from COCO panoptic JSON files and their PNG folders.

example:
  boxscore panoptic panoptic_val2017.json predictions.json --pred-folder predictions/
"""

import argparse

from boxscore.cli.output import add_json_option, check_outputs, emit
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
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    check_outputs(arguments, inputs=[arguments.truth, arguments.pred])
    result = panoptic_quality_from_files(
        arguments.truth,
        arguments.pred,
        truth_folder=arguments.truth_folder,
        pred_folder=arguments.pred_folder,
        progress=True,
    )
    emit(arguments, result.to_dict(), result)
