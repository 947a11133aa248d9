"""The option --csv, which writes the tables of detections, objects and images."""

import argparse
import os

from boxscore._utils.errors import InputError
from boxscore.detection.result import DetectionResult

_TABLES = {
    "detections.csv": DetectionResult.detection_table,
    "objects.csv": DetectionResult.object_table,
    "images.csv": DetectionResult.image_table,
}


def add_csv_option(parser: argparse.ArgumentParser) -> None:
    """Add --csv, which `csv_outputs` and `write_csv_files` read."""
    parser.add_argument(
        "--csv",
        metavar="FOLDER",
        help=f"also write {', '.join(_TABLES)} into FOLDER, with a row for each",
    )


def csv_outputs(arguments: argparse.Namespace) -> list[str]:
    """Return the paths to give `check_outputs`: the files, or a folder that is still to be made."""
    folder = arguments.csv
    if folder is None:
        return []
    if os.path.isdir(folder):
        return [os.path.join(folder, name) for name in _TABLES]
    if os.path.lexists(folder):
        raise InputError(f"{folder}: is not a folder, and --csv writes three files into one")
    return [os.path.normpath(folder)]


def write_csv_files(arguments: argparse.Namespace, result: DetectionResult) -> None:
    """Write the tables, if --csv asks for them."""
    if arguments.csv is not None:
        os.makedirs(arguments.csv, exist_ok=True)
        for name, make_table in _TABLES.items():
            make_table(result).write_csv(os.path.join(arguments.csv, name))
