"""Pascal VOC: an XML file for each image, or the devkit's results with a file for each class."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._arrays import Floats
from boxscore._files import PathLike
from boxscore.detection.columns import Id
from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.files import (
    FileOrigin,
    Records,
    composed,
    encode,
    is_number,
    label_files,
    not_a_number,
    option,
    read_bytes,
    read_utf8,
    require_files,
    subfolder,
    suffix_of,
)
from boxscore.detection.formats.images import PHOTO_SUFFIXES, image_table
from boxscore.detection.formats.labels import annotation_table, corner_boxes, read_class_files
from boxscore.detection.formats.names import Names, as_categories, named_classes, read_names
from boxscore.errors import InputError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

RESULT_FILE = r"(?:.*?_)??det_[^_]+_(.+)"
"""Such as comp4_det_test_cat. The group is the class."""
MAX_XML_BYTES = 64 << 20

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": "0", "unspecified": "0", "false": "0", "true": "1"}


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
            files = _choose_split(files, Path(folder), split)
        return _read_annotations(path, files, read_names(names))

    files = label_files(folder, ".txt")
    require_files(files, folder, "XML files or result files")
    results = {stem: file for stem, file in files.items() if re.fullmatch(RESULT_FILE, stem)}
    return read_class_files(path, results or files, RESULT_FILE, 4, read_names(names), "voc")


def _choose_split(files: dict[str, str], folder: Path, split: PathLike | None) -> dict[str, str]:
    place = Path(os.path.abspath(folder))
    lists = place.parent / "ImageSets" / "Main"
    if split is None:
        usual = [lists / f"{name}.txt" for name in ("train", "val", "trainval", "test")]
        present = [file for file in usual if place.name.lower() == "annotations" and file.is_file()]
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
    texts: list[Any] = []
    counts, sizes = [], []
    file_names: dict[Id, str] = {}
    for stem, path in files.items():
        root = _parse(path)
        objects = [*root.iter("object")]  # some tools wrap them in <objects>
        for element in objects:
            texts += _object_texts(element)
        counts.append(len(objects))
        # Only the extension comes from <filename>, which goes stale when files are renamed.
        suffix = "." + root.findtext("filename", "").strip().rpartition(".")[2]
        if suffix.lower() in PHOTO_SUFFIXES:
            file_names[stem] = stem + suffix
        sizes.append(_size(root))

    file_of_row = np.repeat(np.arange(len(files), dtype=np.int32), counts)
    places = np.arange(len(file_of_row)) - np.searchsorted(file_of_row, file_of_row) + 1
    origin = FileOrigin(os.fspath(source), "object", [*files.values()], file_of_row, places)
    records, columns = _objects(origin, texts)
    return Dataset(
        annotation_table(records, files, named_classes(records.labels, names), columns),
        image_table(source, files, np.array(sizes), file_names),
        as_categories(names),
        "voc",
    )


def _parse(path: str) -> "Element":
    from xml.etree import ElementTree  # slow to import

    content = read_bytes(path, MAX_XML_BYTES)
    if b"<!ENTITY" in content.replace(b"\0", b""):  # without its zeros, UTF-16 reads as ASCII
        raise InputError(f"{path}: declares an XML entity, and those are never expanded")
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as XML in UTF-8: {error}") from None
    if root.tag != "annotation":
        raise InputError(f"{path}: Pascal VOC's root element is <annotation>, got <{root.tag}>")
    return root


def _object_texts(element: "Element") -> tuple[str | None, ...]:
    """Its own name, flag, score and corners: not those of its parts."""
    text, box = element.findtext, element.find("bndbox")
    corners = (None,) * 4 if box is None else map(box.findtext, _CORNERS)
    return text("name", ""), text("difficult", ""), text("score") or text("confidence"), *corners


def _objects(origin: FileOrigin, texts: list[Any]) -> tuple[Records, dict[str, Any]]:
    """`texts` has those of each object in turn."""
    names, flags, scores, *corners = (texts[start::7] for start in range(7))
    boxes = np.column_stack([*map(partial(_numbers, origin), _CORNERS, corners)])
    records = Records(origin, encode(names), boxes.reshape(-1), np.full(len(boxes), 4))
    is_blank = [not str(name).strip() for name in records.labels.values]
    records.refuse(records.labels.look_up(is_blank), "has no <name>")
    as_digits = {flag: _FLAGS.get(flag.strip().lower(), flag) for flag in {*flags}}
    difficult = _numbers(origin, "difficult", [*map(as_digits.get, flags)])
    columns = {**corner_boxes(boxes), "difficult": difficult}
    if any(scores):
        columns["score"] = _numbers(origin, "score", scores)
    return records, columns


def _numbers(origin: FileOrigin, tag: str, texts: list[Any]) -> Floats:
    try:
        return np.fromiter(map(float, texts), np.float64, len(texts))
    except (TypeError, ValueError):
        row, text = next((row, text) for row, text in enumerate(texts) if not is_number(text or ""))
    if text is not None:
        raise InputError(f"{origin.of(row)}: <{tag}>: {not_a_number(text.strip())}")
    where = " in a <bndbox>" if tag in _CORNERS else ", as other objects have"
    raise InputError(f"{origin.of(row)}: has no <{tag}>{where}")


def _size(root: "Element") -> list[float]:
    """A size that cannot be read is unknown, which matters only where it is needed."""
    size = root.find("size")
    sides = ["" if size is None else size.findtext(tag, "") for tag in ("width", "height")]
    return [float(side) if is_number(side) and 0 < float(side) < 2**31 else 0.0 for side in sides]
