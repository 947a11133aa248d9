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

from boxscore.cli.options.detection import add_scoring_options, score
from boxscore.cli.options.formats import files_in_options
from boxscore.cli.options.report import (
    add_report_options,
    check_report_options,
    write_result_report,
)
from boxscore.cli.options.resampling import add_resampling_options, resampling
from boxscore.cli.options.result import add_result_options, check_result_outputs, finish
from boxscore.cli.options.table import add_csv_option, csv_outputs, write_csv_files
from boxscore.cli.options.versus import add_versus_option, versus_sections
from boxscore.cli.other_task import suggesting_other_task
from boxscore.cli.output import add_json_option
from boxscore.detection.result import DetectionResult

USAGE = "TRUTH DETECTIONS [options]"

_SHAPES_WITHOUT_BOXES = ("segmentation", "masks", "segm"), ("keypoints", "poses", "keypoints")
"""A field of the detections, what it holds, and the IoU type that scores it."""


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
    with suggesting_other_task("detection", arguments.truth, arguments.detections):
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
    hints = _shape_hints(arguments, result)

    write_csv_files(arguments, result)
    write_result_report(arguments, result)
    finish(arguments, result, document | sections, *tables, *explanations, *hints)


def _shape_hints(arguments: argparse.Namespace, result: DetectionResult) -> list[str]:
    """Point to --iou-type if boxes were scored by default, but the detections have none."""
    if arguments.iou_type is not None or result.protocol["iou_type"] != "bbox":
        return []
    columns = result.evaluation.data.detections.columns
    if columns.has("bbox").any():
        return []
    return [
        f"These figures are for the boxes around the {shapes}. --iou-type {iou_type} scores the "
        f"{shapes} themselves."
        for field, shapes, iou_type in _SHAPES_WITHOUT_BOXES
        if columns.has(field).any()
    ]
