"""The option --csv, which writes the tables of detections, objects and images."""

import argparse
import os

from boxscore._utils.errors import InputError
from boxscore._utils.files import suffix_of
from boxscore.detection.result import DetectionResult

_TABLES = {
    "detections": DetectionResult.detection_table,
    "objects": DetectionResult.object_table,
    "images": DetectionResult.image_table,
}


def add_csv_option(parser: argparse.ArgumentParser) -> None:
    """Add --csv, which `csv_outputs` and `write_csv_files` read."""
    parser.add_argument(
        "--csv",
        metavar="PATH",
        help="also write a row for each detection, object and image: three files in the folder "
        "PATH or, if it is NAME.csv, that file, NAME.objects.csv and NAME.images.csv",
    )


def csv_outputs(arguments: argparse.Namespace) -> list[str]:
    """Return the paths to give `check_outputs`: the files, or a folder that is still to be made."""
    path = arguments.csv
    if path is None:
        return []
    if os.path.isdir(path) or _is_csv_file(path):
        return _files(path)
    if os.path.lexists(path) or path in ("", "-"):
        raise InputError(f"--csv writes three files, and needs a folder or NAME.csv, got {path!r}")
    return [os.path.normpath(path)]


def write_csv_files(arguments: argparse.Namespace, result: DetectionResult) -> None:
    """Write the tables, if --csv asks for them."""
    path = arguments.csv
    if path is None:
        return
    if not _is_csv_file(path):
        os.makedirs(path, exist_ok=True)
    for make_table, file in zip(_TABLES.values(), _files(path), strict=True):
        make_table(result).write_csv(file)


def _files(path: str) -> list[str]:
    """Return the file of each table. One that the user named gets the detections."""
    if not _is_csv_file(path):
        return [os.path.join(path, f"{name}.csv") for name in _TABLES]
    stem, suffix = os.path.splitext(path)
    return [path if name == "detections" else f"{stem}.{name}{suffix}" for name in _TABLES]


def _is_csv_file(path: str) -> bool:
    return suffix_of(path) == ".csv" and not os.path.isdir(path)
