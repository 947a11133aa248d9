"""Compare two models: is the difference more than noise?

Give two results that --save wrote, or the ground truth and two sets of predictions: detections,
folders of label maps, or panoptic files. The same groups of images are left out for both models.
Differences are B minus A.

examples:
  boxscore compare instances_val2017.json baseline.json candidate.json
  boxscore compare truth.json a.json b.json --iou-type segm --groups video_id --json -
  boxscore compare truth/ old/ new/ --num-classes 21
  boxscore compare main.boxscore branch.boxscore --slice-by weather --fail-if-worse 0.005 --markdown
"""

import argparse
import os

from boxscore._utils.tables import printable
from boxscore.cli.gates import (
    add_floor_option,
    enforce,
    floor_gates,
    gate_sections,
    regression_gate,
    share,
)
from boxscore.cli.options.report import (
    add_report_options,
    check_report_options,
    write_comparison_report,
)
from boxscore.cli.options.resampling import add_resampling_options, resampling
from boxscore.cli.options.result import add_slice_option
from boxscore.cli.output import add_json_option, add_markdown_option, check_outputs, emit
from boxscore.cli.tasks import add_task_options, files_in_options, load_or_score
from boxscore.resampling.compare import compare

USAGE = "(TRUTH A B | SAVED_A SAVED_B) [options]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first", metavar="TRUTH", help="the ground truth; omit it if both are saved"
    )
    parser.add_argument("second", metavar="A", help="the baseline's predictions or saved result")
    # With nargs="?", an option could not stand between the paths.
    third = parser.add_argument("third", metavar="B", help="the same for the other model")
    third.required = False
    add_slice_option(parser)
    add_json_option(parser)
    add_markdown_option(parser)
    add_report_options(parser, for_detection=True)
    gates = parser.add_argument_group("gates")
    gates.add_argument(
        "--metric", metavar="NAME", help="the figure to judge (default: AP, mIoU or PQ)"
    )
    gates.add_argument(
        "--fail-if-worse",
        nargs="?",
        const=0.0,
        type=_margin,
        metavar="MARGIN",
        help="exit with 1 if B is worse beyond the noise and MARGIN, and with 2 if the images are "
        "too few to tell",
    )
    add_floor_option(gates, "B's")
    add_resampling_options(parser, with_groups=True)
    add_task_options(parser)


def run(arguments: argparse.Namespace) -> None:
    given = arguments.first, arguments.second, arguments.third
    truth, *paths = (None, *given[:2]) if arguments.third is None else given
    inputs = [*given, arguments.slice_by, *files_in_options(arguments)]
    check_outputs(arguments, arguments.report, inputs=inputs)
    check_report_options(arguments)
    options = resampling(arguments)
    a, b = load_or_score(arguments, truth, paths)
    comparison = compare(
        a, b, *options, groups=arguments.groups, by=arguments.slice_by, metric=arguments.metric
    )

    gates = floor_gates(b, arguments.fail_under, comparison.headline)
    if arguments.fail_if_worse is not None:
        gates.insert(0, regression_gate(comparison, arguments.fail_if_worse))
    write_comparison_report(arguments, comparison, *paths)
    sections, gate_tables = gate_sections(gates)
    names = f"A: {printable(paths[0])}\nB: {printable(paths[1])}"
    emit(arguments, {**comparison.to_dict(), **sections}, names, comparison, *gate_tables)
    enforce(gates)


def _margin(text: str) -> float:
    """Read the margin of --fail-if-worse, which takes the next word even if that is a path."""
    try:
        return share(text)
    except argparse.ArgumentTypeError as error:
        if os.path.exists(text):
            message = f"{error}. Without a margin, the option goes after the paths"
            raise argparse.ArgumentTypeError(message) from None
        raise
