"""Pascal VOC: an XML file for each image, or the devkit's results with a file for each class."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from boxscore._core import folders
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.data.columns import Columns, Ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.files import (
    composed,
    label_files,
    option,
    read_utf8,
    require_files,
    subfolder,
    suffix_of,
)
from boxscore.detection.formats.images import image_table
from boxscore.detection.formats.labels import annotation_table, corner_boxes, read_class_files
from boxscore.detection.formats.names import Names, as_categories, named_classes, read_names
from boxscore.detection.formats.records import EMPTY, Sheet

RESULT_FILE = r"(?:.*?_)??det_[^_]+_(.+)"
"""Such as comp4_det_test_cat. The group is the class."""

_DOCUMENT = ("filename", "size/width", "size/height")
_CORNERS = ("bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax")
_OBJECT = ("name", "difficult", "score", "confidence", *_CORNERS)
"""The elements that are read. Those of an object's parts lie deeper, and are not."""
_NAME, _FLAG, _SCORE, _CONFIDENCE, _XMIN = range(5)
_FLAGS = {"": 0, "unspecified": 0, "false": 0, "true": 1}


def read_voc(
    path: PathLike, *, split: PathLike | None = None, names: Names | None = None
) -> Dataset:
    """Read Pascal VOC annotations or results.

    Args:
        path: A folder of XML files, a folder such as VOC2012 that holds `Annotations`, or a folder
            of result files such as `comp4_det_test_cat.txt` or `cat.txt`; or one such file.
        split: The XML files to read: a name in `ImageSets/Main`, such as "val", a file with a stem
            on each line, or "all".
        names: The list of classes, which also gives them numbers.
    """
    folder = subfolder(path, ["annotations"]) or path
    if suffix_of(path) != ".txt" and (files := label_files(folder, ".xml")):
        if split != "all":
            files = _choose_split(files, folder, split)
        return _read_annotations(path, files, read_names(names))

    files = label_files(folder, ".txt")
    require_files(files, folder, "XML files or result files")
    results = {stem: file for stem, file in files.items() if re.fullmatch(RESULT_FILE, stem)}
    return read_class_files(path, results or files, RESULT_FILE, 4, read_names(names), "voc")


def _choose_split(
    files: dict[str, str], folder: PathLike, split: PathLike | None
) -> dict[str, str]:
    parent, name = os.path.split(os.path.abspath(folder))
    if split is None and name.lower() != "annotations":
        return files
    lists = Path(parent, "ImageSets", "Main")
    if split is None:
        usual = [lists / f"{each}.txt" for each in ("train", "val", "trainval", "test")]
        present = [file for file in usual if file.is_file()]
        if any(files.keys() - _listed_stems(file) for file in present):
            raise InputError(
                f"{folder}: holds the images of several splits. Choose one with {option('split')}: "
                f"{', '.join(file.stem for file in present)} or all"
            )
        return files
    file = lists / f"{split}.txt"
    if not file.is_file():
        if not os.path.exists(split):
            raise InputError(f"split must be a file or name one in {lists}, got {str(split)!r}")
        file = Path(split)
    stems = _listed_stems(file)
    if not stems:
        raise InputError(f"{file}: lists no images")
    if lacking := [stem for stem in stems if stem not in files]:
        raise InputError(f"{file}: lists {lacking[0]!r}, which has no XML file in {folder}")
    return {stem: files[stem] for stem in stems}


def _listed_stems(file: Path) -> list[str]:
    return [stem for line in read_utf8(file).splitlines() if (stem := composed(line.strip()))]


def _read_annotations(
    source: PathLike, files: Mapping[str, str], names: Mapping[int, str]
) -> Dataset:
    paths = [*files.values()]
    raw = folders.read_xml(paths, ("annotation", _DOCUMENT), ("object", _OBJECT))
    documents, objects = (Sheet.from_core(each, source, "object", paths) for each in raw)
    labels, columns = _objects(objects)
    return Dataset(
        annotation_table(objects.origin, files, named_classes(labels, names), columns),
        _images(documents, [*files]),
        as_categories(names),
        "voc",
    )


def _images(documents: Sheet, stems: list[str]) -> Columns:
    """Only the extension comes from <filename>, which goes stale when files are renamed."""
    codes, written = documents.labels(0, 1)
    suffixes = ["." + str(written[code]).rpartition(".")[2] for code in codes.tolist()]
    file_names = [
        stem + suffix if suffix.lower() in PHOTO_SUFFIXES else ""
        for stem, suffix in zip(stems, suffixes, strict=True)
    ]
    # A size that cannot be read is unknown, which matters only where it is needed.
    sizes = documents.numbers.reshape(-1, len(_DOCUMENT))[:, 1:]
    sizes = np.where((sizes > 0) & (sizes < 2**31), sizes, 0)
    return image_table(documents.origin.source, stems, sizes, file_names)


def _objects(objects: Sheet) -> tuple[Ids, dict[str, Any]]:
    numbers = objects.numbers.reshape(-1, len(_OBJECT))
    names, flags, scores, confidences = numbers.T[:_XMIN]
    columns: dict[str, Any] = corner_boxes(_finite(objects, numbers[:, _XMIN:], _XMIN))
    objects.origin.refuse(names == EMPTY, "has no <name>")
    if not (is_number := np.isfinite(flags)).all():
        codes, words = objects.labels(_FLAG, _FLAG + 1)
        meanings = np.array([_FLAGS.get(str(word).lower(), np.nan) for word in words])
        flags = _finite(objects, np.where(is_number, flags, meanings[codes]), _FLAG)
    columns["difficult"] = flags.copy()
    is_confidence = (scores == EMPTY) & (confidences != EMPTY)
    if (is_confidence | (scores != EMPTY)).any():
        chosen = np.where(is_confidence, confidences, scores)
        columns["score"] = _finite(objects, chosen, np.where(is_confidence, _CONFIDENCE, _SCORE))
    return objects.labels(_NAME, _NAME + 1), columns


def _finite(objects: Sheet, numbers: Floats, cell: Array | int) -> Floats:
    """Return `numbers`, which stand for each object's cells from `cell` on, if all are finite."""
    if np.isfinite(numbers).all():
        return numbers
    rows = numbers.reshape(len(numbers), -1)
    row, column = np.argwhere(~np.isfinite(rows))[0]
    faulty = np.broadcast_to(cell, len(rows))[row] + column
    parent, _, tag = _OBJECT[faulty].rpartition("/")
    if rows[row, column] == EMPTY:
        cause = f"has no <{tag}>" + (f" in a <{parent}>" if parent else ", as other objects have")
    else:
        cause = f"<{tag}>: {objects.why_not_finite(row, faulty)}"
    raise InputError(f"{objects.origin.of(row)}: {cause}")
