"""The options that `eval`, `miou` and `panoptic` share: slices, saving, gates and Markdown."""

import argparse
from collections.abc import Iterable, Mapping

from boxscore.cli.gates import add_floor_option, enforce, floor_gates, gate_sections
from boxscore.cli.options.resampling import resampling
from boxscore.cli.output import add_markdown_option, check_outputs, emit
from boxscore.resampling.results import ImageSetResult


def add_result_options(parser: argparse.ArgumentParser) -> None:
    """Add --slice-by, --save, --fail-under and --markdown, which `finish` reads."""
    add_slice_option(parser)
    parser.add_argument(
        "--save", metavar="FILE", help="also save the result, for `compare` and `load_result`"
    )
    add_floor_option(parser)
    add_markdown_option(parser)


def add_slice_option(parser: argparse.ArgumentParser) -> None:
    """Add --slice-by."""
    parser.add_argument(
        "--slice-by",
        metavar="FIELD",
        help="also score slices of the images: by a field of their records, by objects, size or "
        "folder, or by a .csv file of images and labels",
    )


def check_result_outputs(
    arguments: argparse.Namespace, *others: str | None, inputs: Iterable[str | None]
) -> None:
    """Call `check_outputs`, with the files of these options too."""
    check_outputs(arguments, arguments.save, *others, inputs=[*inputs, arguments.slice_by])


def finish(
    arguments: argparse.Namespace,
    result: ImageSetResult,
    document: Mapping[str, object],
    *tables: object,
) -> None:
    """End a command: add the slices, save, print and write as `emit` does, and apply the gates."""
    gates = floor_gates(result, arguments.fail_under)
    if arguments.slice_by is not None:
        options = resampling(arguments)._asdict()
        slices = result.slices(arguments.slice_by, groups=arguments.groups, **options)
        document, tables = {**document, "slices": slices.to_dict()}, (*tables, slices)
    if arguments.save is not None:
        result.save(arguments.save)
    sections, gate_tables = gate_sections(gates)
    emit(arguments, {**document, **sections}, *tables, *gate_tables)
    enforce(gates)
