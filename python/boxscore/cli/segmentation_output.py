"""What `miou` and `panoptic` print and write."""

import argparse
from collections.abc import Iterable

from boxscore.cli.options.report import (
    add_report_options,
    check_report_options,
    write_result_report,
)
from boxscore.cli.options.resampling import resampling
from boxscore.cli.options.result import add_result_options, check_result_outputs, finish
from boxscore.cli.output import add_json_option
from boxscore.segmentation import MeanIoUResult, PanopticResult


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `show_result` reads, apart from those for resampling."""
    add = parser.add_argument
    add("--intervals", action="store_true", help="add error bars, from resampling the images")
    add_json_option(parser)
    add("--csv", metavar="FILE", help="also write the figures of each image as CSV to FILE")
    add_result_options(parser)
    add_report_options(parser, for_detection=False)


def check_options(arguments: argparse.Namespace, inputs: Iterable[str | None]) -> None:
    """Check the outputs and the options for resampling, before any work is done."""
    check_result_outputs(arguments, arguments.csv, arguments.report, inputs=inputs)
    check_report_options(arguments)
    resampling(arguments)


def show_result(arguments: argparse.Namespace, result: MeanIoUResult | PanopticResult) -> None:
    """Print the result, write the files that were asked for, and apply the gates."""
    document = result.to_dict()
    tables: list[object] = [result]
    if arguments.intervals:
        intervals = result.intervals(*resampling(arguments), groups=arguments.groups)
        document["intervals"] = intervals.to_dict()
        tables.append(intervals)
    if arguments.csv is not None:
        result.image_table().write_csv(arguments.csv)
    write_result_report(arguments, result)
    finish(arguments, result, document, *tables)
