"""Compare two models: is the difference more than noise?

Give the ground truth and two sets of predictions, or two results that --save wrote. The same groups
of images are left out for both. Differences are B minus A.

examples:
  boxscore compare instances_val2017.json baseline.json candidate.json
  boxscore compare truth.json a.json b.json --iou-type segm --groups video_id --json -
  boxscore compare main.boxscore branch.boxscore --slice-by weather --fail-if-worse 0.005 --markdown
"""

import argparse

from boxscore._utils.tables import printable
from boxscore.cli.detection_options import add_scoring_options, score
from boxscore.cli.format_options import files_in_options
from boxscore.cli.gates import (
    add_floor_option,
    enforce,
    floor_gates,
    gate_sections,
    regression_gate,
    share,
)
from boxscore.cli.output import add_json_option, add_markdown_option, check_outputs, emit
from boxscore.cli.resampling_options import add_resampling_options, resampling
from boxscore.cli.result_options import add_slice_option
from boxscore.loading import load_result
from boxscore.resampling.compare import compare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", nargs="?", metavar="TRUTH", help="the ground truth")
    parser.add_argument("a", metavar="A", help="the results of the baseline")
    parser.add_argument("b", metavar="B", help="the results of the other model")
    add_slice_option(parser)
    add_json_option(parser)
    add_markdown_option(parser)
    gates = parser.add_argument_group("gates")
    gates.add_argument("--metric", metavar="NAME", help="default: AP, mIoU or PQ")
    gates.add_argument(
        "--fail-if-worse",
        nargs="?",
        const=0.0,
        type=share,
        metavar="MARGIN",
        help="exit with 1 if B is worse beyond the noise and MARGIN, and with 2 if the images are "
        "too few to tell",
    )
    add_floor_option(gates, "B's")
    add_resampling_options(parser, with_groups=True)
    add_scoring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    inputs = arguments.truth, arguments.a, arguments.b, arguments.slice_by
    check_outputs(arguments, inputs=[*inputs, *files_in_options(arguments)])
    options = resampling(arguments)
    if arguments.truth is None:
        a, b = load_result(arguments.a), load_result(arguments.b)
    else:
        a, b = score(arguments, arguments.truth, arguments.a, arguments.b)
    comparison = compare(
        a, b, *options, groups=arguments.groups, by=arguments.slice_by, metric=arguments.metric
    )

    gates = floor_gates(b, arguments.fail_under, comparison.headline)
    if arguments.fail_if_worse is not None:
        gates.insert(0, regression_gate(comparison, arguments.fail_if_worse))
    sections, gate_tables = gate_sections(gates)
    names = f"A: {printable(arguments.a)}\nB: {printable(arguments.b)}"
    emit(arguments, {**comparison.to_dict(), **sections}, names, comparison, *gate_tables)
    enforce(gates)
