"""Recognizing the format of a folder or a text file by its content."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, list_files, read_utf8
from boxscore.detection.data.units import are_fractions
from boxscore.detection.formats import dota, voc
from boxscore.detection.formats.files import is_number, label_files, subfolder
from boxscore.detection.formats.labels import holds_class_files
from boxscore.detection.formats.yolo_folders import find_description, is_empty_labels_folder

_DEVKIT_RESULT_FILE = re.compile(r"(?=comp\d)" + voc.RESULT_FILE.pattern)
"""Without its prefix, such a name could as well be that of an image."""


def recognize_by_content(path: PathLike, has_box_format: bool) -> str:
    """Return the format of a folder or a text file, or raise InputError if it is ambiguous."""
    if not os.path.isdir(path):
        return _recognize_text(path, label_files(path, ".txt"), has_box_format)
    if find_description(path):
        return "yolo"
    if voc.holds_annotations(path):
        return "voc"
    if subfolder(path, "labelTxt"):
        return "dota"
    folder = subfolder(path, "labels") or path
    if is_empty_labels_folder(folder):
        return "yolo"
    try:
        if files := label_files(folder, ".txt"):
            return _recognize_text(path, files, has_box_format)
        cause = f"{path}: the folder holds no data.yaml, XML files or text files"
    except InputError as error:
        cause = str(error)
    if json_files := list_files(path, [".json"]):
        cause += f". For COCO JSON, give the file, such as {json_files[0]}"
    raise InputError(cause)


def _recognize_text(path: PathLike, files: Mapping[str, str], has_box_format: bool) -> str:
    """Decide by the names of text files, or else by their first line."""
    if holds_class_files(files, _DEVKIT_RESULT_FILE):
        return "voc"
    if holds_class_files(files, dota.RESULT_FILE):
        return "dota"
    top_first = sorted(files, key=lambda stem: stem.count("/"))
    position, words = next(_each_line(files[stem] for stem in top_first), ("", []))
    if not words:  # empty files read alike in every format
        return "text" if has_box_format else "yolo"
    if words[0][0] in "[{" and not os.path.isdir(path):
        return "coco"

    is_numeric = [is_number(word) for word in words]
    if dota.is_header(words) or is_numeric[:9] == [True] * 8 + [False]:
        return "dota"
    if is_numeric == [False] + [True] * 9:
        raise InputError(
            f"{position}: if this is an image, a score and four corners, name the file as DOTA "
            "does: Task1_CLASS.txt"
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
    if len(words) < 5 or not all(is_numeric[-4:]):
        raise InputError(
            f"{position}: expected a class and numbers, with decimal points and spaces between "
            f"them, got {' '.join(words)[:80]!r}"
        )
    if not all(is_numeric):
        return "text"
    is_normalized = are_fractions(np.array(words[1:], np.float64)).all()
    return "yolo" if is_normalized or len(words) > 6 else "text"


def _each_line(paths: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the position and the words of each line that is not blank."""
    for path in paths:
        for number, line in enumerate(read_utf8(path).splitlines(), 1):
            if words := line.split():
                yield f"{path}: line {number}", words
