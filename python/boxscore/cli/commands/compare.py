"""Compare two models' detections: is the difference more than noise?

The same groups of images are left out for both. Differences are B minus A.

examples:
  boxscore compare instances_val2017.json baseline.json candidate.json
  boxscore compare truth.json a.json b.json --iou-type segm --groups video_id --json -
"""

import argparse

from boxscore._utils.tables import printable
from boxscore.cli.detection_options import add_scoring_options, score
from boxscore.cli.format_options import files_in_options
from boxscore.cli.output import add_json_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.detection.compare import compare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", metavar="TRUTH", help="the ground truth")
    parser.add_argument("a", metavar="A", help="the results of the baseline")
    parser.add_argument("b", metavar="B", help="the results of the other model")
    add_json_option(parser)
    add_resampling_options(parser, with_groups=True)
    add_scoring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    inputs = arguments.truth, arguments.a, arguments.b, *files_in_options(arguments)
    check_outputs(arguments, inputs=inputs)
    options = resampling(arguments)
    a, b = score(arguments, arguments.truth, arguments.a, arguments.b)
    comparison = compare(a, b, *options, groups=arguments.groups)
    emit(
        arguments,
        comparison.to_dict(),
        f"A: {printable(arguments.a)}\nB: {printable(arguments.b)}",
        comparison,
    )
