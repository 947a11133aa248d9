"""Score detections against ground truth: AP and AR.

By default the numbers are those of pycocotools for boxes.

examples:
  boxscore eval instances_val2017.json results.json
  boxscore eval instances_val2017.json results.json --iou-type segm --per-class
  boxscore eval truth.json results.json --protocol voc12 --json scores.json
"""

import argparse

from boxscore.cli.detection_options import add_scoring_options, score
from boxscore.cli.output import add_json_option, emit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH", help="the ground truth")
    parser.add_argument("detections", metavar="DETECTIONS", help="the model's results")
    parser.add_argument("--per-class", action="store_true", help="also print a row for each class")
    add_json_option(parser)
    add_scoring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    (result,) = score(arguments, arguments.truth, arguments.detections)
    tables = [result.per_class_table()] if arguments.per_class else []
    emit(arguments, result.to_dict(), result, *tables)
