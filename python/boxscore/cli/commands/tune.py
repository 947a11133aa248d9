"""Search the thresholds of NMS and of the score together, on detections from before NMS.

Each row gives AP over all scores, and the score threshold of best F1. Its verdict says whether the
setting is within the noise of the best one.

examples:
  boxscore tune truth.json raw.json
  boxscore tune truth.json raw.json --nms-thresholds 0.5 0.6 0.7 --metric AP
  boxscore tune truth.json tiles.json --overlap iou ios --method nms merge
"""

import argparse

from boxscore.boxes.checks import SUPPRESSION_OVERLAPS
from boxscore.cli.options.detection import add_scoring_options, score
from boxscore.cli.options.formats import files_in_options
from boxscore.cli.options.resampling import add_resampling_options, resampling
from boxscore.cli.output import add_json_option, add_markdown_option, check_outputs, emit
from boxscore.detection.analysis.nms_settings import DEFAULT_THRESHOLDS, METHODS, choose_settings
from boxscore.detection.analysis.nms_tuning import METRICS
from boxscore.detection.tune import tune_result

USAGE = "TRUTH RAW_DETECTIONS [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `boxscore tune`."""
    add = parser.add_argument
    add("truth", metavar="TRUTH", help="the ground truth")
    add("detections", metavar="RAW_DETECTIONS", help="the model's results from before NMS")
    add(
        "--nms-thresholds",
        nargs="+",
        type=float,
        default=DEFAULT_THRESHOLDS,
        metavar="T",
        help="the thresholds to try (default: 0.3 to 0.8 in steps of 0.05)",
    )
    add(
        "--overlap",
        nargs="+",
        choices=SUPPRESSION_OVERLAPS,
        default=["iou"],
        help="intersection over the union or over the smaller box, or both (default: iou)",
    )
    add(
        "--method",
        nargs="+",
        choices=METHODS,
        default=["nms"],
        help="suppress or merge overlapping boxes, or try both (default: nms)",
    )
    add("--metric", choices=METRICS, default="F1", help="chooses the best setting (default: F1)")
    add(
        "--f1-iou-threshold",
        type=float,
        metavar="T",
        help="the IoU threshold of F1 (default: the first of those evaluated)",
    )
    add_json_option(parser)
    add_markdown_option(parser)
    add_resampling_options(parser, with_groups=True)
    add_scoring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Score each setting, and print the table."""
    inputs = arguments.truth, arguments.detections, *files_in_options(arguments)
    check_outputs(arguments, inputs=inputs)
    settings = choose_settings(arguments.method, arguments.overlap, arguments.nms_thresholds)
    options = resampling(arguments)
    (raw,) = score(arguments, arguments.truth, arguments.detections, extra_fields=["bbox"])
    tuning = tune_result(
        raw, settings, arguments.metric, arguments.f1_iou_threshold, options, arguments.groups
    )
    emit(arguments, tuning.to_dict(), tuning)
