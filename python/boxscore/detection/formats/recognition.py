"""Telling a path's format from what it holds, where that leaves no doubt."""

import os
import re
from collections.abc import Iterable, Iterator

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_files
from boxscore.detection.formats import dota, voc
from boxscore.detection.formats.files import (
    is_number,
    label_files,
    option,
    read_utf8,
    subfolder,
    suffix_of,
)
from boxscore.detection.formats.labels import are_fractions
from boxscore.detection.formats.yolo_folders import find_description, labels_folder


def by_content(path: PathLike, has_box_format: bool) -> str:
    """The format of a folder or a text file."""
    if not os.path.isdir(path):
        return _of_text(path, label_files(path, ".txt"), has_box_format)
    if find_description(path):
        return "yolo"
    annotations = subfolder(path, ["annotations"]) or path
    if any(suffix_of(name) == ".xml" and name[0] != "." for name in os.listdir(annotations)):
        return "voc"
    if subfolder(path, ["labeltxt"]):
        return "dota"
    folder = labels_folder(path)
    try:
        if files := label_files(folder, ".txt") or label_files(folder, ".txt", nested=True):
            return _of_text(path, files, has_box_format)
        cause = f"{path}: the folder holds no data.yaml, XML files or text files"
    except InputError as error:
        cause = str(error)
    if others := list_files(path, [".json"]):
        cause += f". For COCO JSON, give the file, such as {others[0]}"
    raise InputError(cause)


def _of_text(path: PathLike, files: dict[str, str], has_box_format: bool) -> str:
    if any(re.match(r"comp\d", stem) and re.fullmatch(voc.RESULT_FILE, stem) for stem in files):
        return "voc"
    if any(re.fullmatch(dota.RESULT_FILE, stem) for stem in files):
        return "dota"
    place, words = next(_lines(files.values()), ("", []))
    if not words:  # without a line, every format reads alike
        return "text" if has_box_format else "yolo"
    if words[0][0] in "[{" and not os.path.isdir(path):
        return "coco"
    is_numeric = [is_number(word) for word in words]
    if dota.is_header(words) or is_numeric[:9] == [True] * 8 + [False]:
        return "dota"
    if is_numeric == [False] + [True] * 9:
        raise InputError(
            f"{place}: if this is an image, a score and four corners, name the file as DOTA does: "
            "Task1_CLASS.txt"
        )
    if has_box_format:
        return "text"
    if len(words) == 6 and all(is_numeric[1:]):
        raise InputError(
            f"{path}: lines of six columns can be read in several ways. For `class score` and a "
            f"box, use read_text with {option('box_format')}; for YOLO's `class cx cy w h score`, "
            "read_yolo (--detections-format yolo); for a file of `image score` and a box for each "
            "class, read_voc (--detections-format voc)"
        )
    if len(words) > 4 and all(is_numeric):
        if len(words) > 6 or are_fractions(np.array(words[1:], np.float64)).all():
            return "yolo"
    elif len(words) < 5 or not all(is_numeric[-4:]):
        raise InputError(
            f"{place}: expected a class and numbers, with decimal points and spaces between them, "
            f"got {' '.join(words)[:80]!r}"
        )
    return "text"


def _lines(files: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    for file in files:
        for number, line in enumerate(read_utf8(file).splitlines(), 1):
            if words := line.split():
                yield f"{file}: line {number}", words
