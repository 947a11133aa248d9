"""Score detections against ground truth: AP and AR.

By default the numbers are those of pycocotools for boxes.

examples:
  boxscore eval instances_val2017.json results.json
  boxscore eval instances_val2017.json results.json --iou-type segm --per-class --intervals
  boxscore eval truth.json results.json --protocol voc12 --json scores.json
  boxscore eval truth.json results.json --report report.html --image-folder val2017
  boxscore eval truth.json results.json --slice-by camera --save run.boxscore --fail-under AP=0.4
  boxscore eval data.yaml predictions.json --versus ultralytics
  boxscore eval Annotations detections --box-format xyxy --protocol voc12
"""

import argparse

from boxscore.cli.detection_options import add_scoring_options, score
from boxscore.cli.format_options import files_in_options
from boxscore.cli.output import add_json_option
from boxscore.cli.report_options import (
    add_report_options,
    check_report_options,
    write_result_report,
)
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.cli.result_options import add_result_options, check_result_outputs, finish
from boxscore.cli.table_options import add_csv_option, csv_outputs, write_csv_files
from boxscore.cli.versus import add_versus_option, versus_sections


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `boxscore eval`."""
    add = parser.add_argument
    add("truth", metavar="TRUTH", help="the ground truth")
    add("detections", metavar="DETECTIONS", help="the model's results")
    add("--per-class", action="store_true", help="also print a row for each class")
    add("--intervals", action="store_true", help="add error bars, from resampling the images")
    add_versus_option(parser)
    add_json_option(parser)
    add_result_options(parser)
    add_csv_option(parser)
    add_report_options(parser, for_detection=True)
    add_resampling_options(parser, with_groups=True)
    add_scoring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Score the detections, and print and write what the options ask for."""
    inputs = arguments.truth, arguments.detections, *files_in_options(arguments)
    check_result_outputs(arguments, arguments.report, *csv_outputs(arguments), inputs=inputs)
    check_report_options(arguments)
    options = resampling(arguments)
    (result,) = score(arguments, arguments.truth, arguments.detections)

    document = result.to_dict()
    tables: list[object] = [result]
    classes = result.per_class
    if arguments.intervals:
        intervals = result.intervals(*options, groups=arguments.groups)
        document["intervals"] = intervals.to_dict()
        tables.append(intervals)
        classes = intervals.beside(classes)
    if arguments.per_class:
        tables.append(classes)
    sections, explanations = versus_sections(arguments, result)

    write_csv_files(arguments, result)
    write_result_report(arguments, result)
    finish(arguments, result, document | sections, *tables, *explanations)
