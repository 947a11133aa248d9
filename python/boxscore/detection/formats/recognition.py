"""Recognizing the format of a folder or a file by its content."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, takewhile
from operator import not_

import numpy as np

from boxscore._utils.csv_files import MAX_TITLE_LINES
from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, list_names, read_head, read_utf8
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.data.units import are_fractions
from boxscore.detection.formats.common.files import is_number, label_files, lists_images, subfolder
from boxscore.detection.formats.common.labels import holds_class_files
from boxscore.detection.formats.tables.headings import find_box_columns
from boxscore.detection.formats.text_files import dota, kitti
from boxscore.detection.formats.voc import reader as voc
from boxscore.detection.formats.yolo.folders import find_description, is_empty_labels_folder

_DEVKIT_RESULT_FILE = re.compile(r"(?=comp\d)" + voc.RESULT_FILE.pattern)
"""Without its prefix, such a name could as well be that of an image."""
_DARKNET = re.compile(rb'\W*\[\s*\{(?=.*"frame_id")[^\[]*"objects"\s*:\s*\[', re.DOTALL)
_DARKNET_LOG = re.compile(r"Enter Image Path:|: Predicted in |^CUDA-version:")
_LABELME = re.compile(rb'"(shapes|imageData|imagePath)"\s*:')
_CVAT = re.compile(rb"<annotations[\s>/]")
_SAMPLE_LINES = 1000
_SINGLE_FILES = {".json": "COCO JSON", ".jsonl": "JSON Lines", ".csv": "a table", ".tsv": "a table"}


def recognize_file(path: PathLike, suffix: str, has_box_format: bool) -> str:
    """Return the format of a file whose name and first keys do not settle it."""
    head = read_head(path)
    if suffix == ".xml":
        return "cvat" if _is_cvat(path) else "voc"
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"[", b"{")):
        if _DARKNET.match(head):
            return "darknet"
        return "labelme" if _LABELME.search(head) else "coco"
    if _has_header_of_boxes(head):
        return "table"
    if suffix != ".txt":
        return "coco"
    return (
        "yolo"
        if lists_images(path)
        else _recognize_text(path, label_files(path, ".txt"), has_box_format)
    )


def recognize_folder(path: PathLike, has_box_format: bool) -> str:
    """Return the format of a folder, or raise InputError if it is ambiguous."""
    if find_description(path):
        return "yolo"
    xml_files = list_names(path, [".xml"])
    if len(xml_files) == 1 and _is_cvat(os.path.join(path, xml_files[0])):
        return "cvat"
    if voc.holds_annotations(path):
        return "voc"
    if subfolder(path, "labelTxt"):
        return "dota"
    if kitti.find_root(path):
        return "kitti"
    folder = subfolder(path, "labels") or path
    if is_empty_labels_folder(folder):
        return "yolo"
    try:
        if files := label_files(folder, ".txt"):
            return _recognize_text(path, files, has_box_format)
        cause = f"{path}: the folder holds no data.yaml, XML files or text files"
    except InputError as error:
        cause = str(error)
    if any(_LABELME.search(read_head(file)) for file in label_files(path, ".json").values()):
        return "labelme"
    raise InputError(cause + _advice_on_folder(path))


def _advice_on_folder(path: PathLike) -> str:
    for suffix, kind in _SINGLE_FILES.items():
        if names := list_names(path, [suffix, f"{suffix}.gz"], nested=True):
            return f". For {kind}, give the file, such as {os.path.join(path, names[0])}"
    if list_names(path, PHOTO_SUFFIXES):
        return ". It holds images: give their labels. For label maps, there is `boxscore miou`"
    return ""


def _is_cvat(path: PathLike) -> bool:
    head = read_head(path).replace(b"\0", b"")  # Without its zeros, UTF-16 reads as ASCII.
    return _CVAT.search(head.partition(b"<annotation>")[0]) is not None


def _has_header_of_boxes(head: bytes) -> bool:
    lines = head.decode(errors="replace").splitlines()[: MAX_TITLE_LINES + 1]
    rows = [re.split("[,;\t|]", line) for line in lines if not line.startswith("#")]
    return any(find_box_columns(row) for row in rows if len(row) > 1)


def _recognize_text(path: PathLike, files: Mapping[str, str], has_box_format: bool) -> str:
    """Decide by the names of text files, or else by their first line."""
    if holds_class_files(files, _DEVKIT_RESULT_FILE):
        return "voc"
    if holds_class_files(files, dota.RESULT_FILE):
        return "dota"
    top_first = sorted(files, key=lambda stem: stem.count("/"))
    lines = _each_line(files[stem] for stem in top_first)
    position, words = next(lines, ("", []))
    if len(words) in (2, 4) and all(map(is_number, words)):  # YOLO's mask without points?
        polygons = (line for line in islice(lines, _SAMPLE_LINES) if len(line[1]) >= 8)
        position, words = next(polygons, (position, words))
    if not words:  # empty files read alike in every format
        return "text" if has_box_format else "yolo"
    if words[-1] == "difficult":
        return "text"

    is_numeric = [is_number(word) for word in words]
    name_length = len(list(takewhile(not_, is_numeric)))
    has_kitti_length = len(words) - name_length - kitti.FIELDS in (0, 1)
    if name_length and has_kitti_length and all(is_numeric[name_length:]):
        return "kitti"
    if _DARKNET_LOG.search(" ".join(words)):
        raise InputError(
            f"{position}: this seems to be what Darknet prints. Run it with `-out result.json`, "
            "and give that file"
        )
    if len(words) - kitti.FIELDS in (3, 4) and is_numeric.count(False) == 1 and not is_numeric[2]:
        raise InputError(
            f"{position}: this seems to be KITTI's format for tracking. Write a file for each "
            "frame, without the first two columns"
        )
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
            f"them, got {' '.join(words)[:80]!r}. A table needs a header row, and commas or tabs "
            "between its cells"
        )
    if not all(is_numeric):
        return "text"
    is_normalized = are_fractions(np.array(words[1:], np.float64)).all()
    return "yolo" if is_normalized or len(words) > 6 else "text"


def _each_line(paths: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the position and the words of each line that is not blank or a comment."""
    for path in paths:
        for number, line in enumerate(read_utf8(path).splitlines(), 1):
            if (words := line.split()) and not words[0].startswith("#"):
                yield f"{path}: line {number}", words
