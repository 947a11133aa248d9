"""Where a command's result goes."""

import argparse
import json
from collections.abc import Mapping
from typing import Any

from boxscore._files import write_whole


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json",
        metavar="FILE",
        help="also write the result as JSON to FILE; '-' prints it in place of the tables",
    )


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
