"""Printing a command's result, and writing it to files."""

import argparse
import json
import os
from collections.abc import Iterable, Mapping

from boxscore._utils.errors import InputError
from boxscore._utils.files import is_stream, write_whole
from boxscore.cli.markdown import to_markdown


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add --json, which `check_outputs` and `emit` read."""
    parser.add_argument(
        "--json",
        metavar="FILE",
        help="also write the result as JSON to FILE; '-' prints it in place of the tables",
    )


def add_markdown_option(parser: argparse.ArgumentParser) -> None:
    """Add --markdown, which `emit` reads."""
    parser.add_argument(
        "--markdown", action="store_true", help="print the tables as Markdown, for a pull request"
    )


def check_outputs(
    arguments: argparse.Namespace, *others: str | None, inputs: Iterable[str | None]
) -> None:
    """Check the --json file and the `others` to be written, before any work is done.

    Raises:
        InputError: An output has no folder, is named twice, or would replace one of `inputs`.
    """
    input_files = [path for path in inputs if path and os.path.isfile(path)]
    json_file = None if arguments.json == "-" else arguments.json
    targets = set()
    for path in json_file, *others:
        if path is None or is_stream(path):
            continue
        target = os.path.realpath(path)
        if os.path.isdir(target) or not os.path.isdir(os.path.dirname(path) or "."):
            raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
        if target in targets:
            raise InputError(f"{path}: is named for two outputs")
        targets.add(target)
        for source in input_files:
            if os.path.exists(path) and os.path.samefile(path, source):
                raise InputError(f"{path}: would replace the input {source}; name another file")


def emit(arguments: argparse.Namespace, document: Mapping[str, object], *tables: object) -> None:
    """Print `tables`, and write `document` where --json says."""
    if arguments.json is not None:
        # The text is ASCII, so it can be written whatever bytes a name or a path holds.
        text = json.dumps(document, indent=2, allow_nan=False)
        if arguments.json == "-":
            print(text)
            return
        with write_whole(arguments.json) as stream:
            stream.write(f"{text}\n".encode())
    if getattr(arguments, "markdown", False):
        tables = tuple(map(to_markdown, tables))
    print(*tables, sep="\n\n")
