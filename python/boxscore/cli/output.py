"""Where a command's result goes."""

import argparse
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from boxscore._utils.errors import InputError
from boxscore._utils.files import is_stream, write_whole


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json",
        metavar="FILE",
        help="also write the result as JSON to FILE; '-' prints it in place of the tables",
    )


def check_outputs(
    arguments: argparse.Namespace, *others: str | None, inputs: Iterable[str | None]
) -> None:
    """Before the work, refuse a `--json` or other file that cannot or must not be written."""
    existing = [path for path in inputs if path and os.path.isfile(path)]
    taken = set()
    for path in (None if arguments.json == "-" else arguments.json), *others:
        if path is None or is_stream(path):
            continue
        target = os.path.realpath(path)
        if os.path.isdir(target) or not os.path.isdir(os.path.dirname(path) or "."):
            raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
        if target in taken:
            raise InputError(f"{path}: is named for two outputs")
        taken.add(target)
        for source in existing:
            if os.path.exists(path) and os.path.samefile(path, source):
                raise InputError(f"{path}: would replace the input {source}; name another file")


def emit(arguments: argparse.Namespace, document: Mapping[str, Any], *tables: object) -> None:
    """Print `tables`, and write `document` where `--json` says."""
    if arguments.json is not None:
        text = json.dumps(document, indent=2, allow_nan=False)
        if arguments.json == "-":
            print(text)
            return
        with write_whole(arguments.json) as stream:
            stream.write(f"{text}\n".encode())
    print(*tables, sep="\n\n")
