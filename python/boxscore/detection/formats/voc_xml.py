"""Reading the XML files of Pascal VOC."""

import math
import os
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, read_bytes, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.data.columns import Columns, Ids
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.formats.labels import annotation_columns, corner_boxes
from boxscore.detection.formats.lines import FileOrigin, describe_bad_number
from boxscore.detection.formats.names import as_categories, named_classes
from boxscore.detection.formats.rotation import with_rotated_boxes

MAX_XML_BYTES = 64 << 20

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAG_WORDS = {"": 0.0, "unspecified": 0.0, "false": 0.0, "true": 1.0}


class _Object(NamedTuple):
    """An <object>. Its score and rotation are NaN if it has none."""

    name: str
    corners: list[float]
    difficult: float
    score: float
    rotation: float


def read_annotations(
    source: PathLike, files: Mapping[str, str], class_names: Mapping[int, str]
) -> Dataset:
    """Read XML files, which are given by their stems. `source` names them all in messages."""
    objects, file_indices, positions = [], [], []
    file_names, sizes = [], []
    for file_index, (stem, path) in enumerate(files.items()):
        root = _parse(path)
        file_names.append(_image_name(root, stem))
        sizes.append([_image_length(root, "width"), _image_length(root, "height")])
        for position, element in enumerate(root.iter("object"), 1):
            try:
                objects.append(_read_object(element))
            except InputError as error:
                raise InputError(f"{path}: object {position}: {error}") from None
            file_indices.append(file_index)
            positions.append(position)

    origin = FileOrigin(
        os.fspath(source),
        "object",
        paths=list(files.values()),
        files=np.array(file_indices, np.int64),
        positions=np.array(positions, np.int64),
    )
    return Dataset(
        _to_columns(objects, origin, list(files), class_names),
        image_columns(source, list(files), np.array(sizes), file_names),
        as_categories(class_names),
        "voc",
    )


def _parse(path: str) -> ElementTree.Element:
    content = read_bytes(path, max_bytes=MAX_XML_BYTES)
    # Entities can make a small file expand without limit. Without its zeros, UTF-16 reads as ASCII.
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise InputError(f"{path}: declares an XML entity, and those are never expanded")
    document = (
        content.lstrip()
    )  # XML forbids blank lines before its declaration, but files have them
    try:
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line, column = error.position
        line += content.count(b"\n", 0, len(content) - len(document))
        cause = f"{ErrorString(error.code)}: line {line}, column {column}"
        raise InputError(f"{path}: cannot be read as XML in UTF-8: {cause}") from None
    except (LookupError, ValueError) as error:  # it declares an encoding that expat cannot read
        raise InputError(f"{path}: cannot be read as XML in UTF-8: {error}") from None
    if root.tag.startswith("{"):  # a default namespace, which would be part of every tag
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != "annotation":
        raise InputError(f"{path}: the root element must be <annotation>, got <{root.tag}>")
    return root


def _image_name(root: ElementTree.Element, stem: str) -> str:
    """Add the extension in <filename> to `stem`. Its own stem goes stale when files are renamed."""
    written = _text(root, "filename")
    suffix = suffix_of(written)
    return stem + written[-len(suffix) :] if suffix in PHOTO_SUFFIXES else ""


def _image_length(root: ElementTree.Element, tag: str) -> float:
    """Read the width or height. A bad one is 0, for unknown, since it may never be needed."""
    length = _to_float(_text(root.find("size"), tag))
    return length if 0 < length < 2**31 else 0.0


def _read_object(element: ElementTree.Element) -> _Object:
    """Read an object's own children. Its parts, such as a person's head, lie deeper."""
    box = element.find("bndbox")
    corners = []
    for tag in _CORNERS:
        text = _text(box, tag)
        if not text:
            raise InputError(f"has no <{tag}> in a <bndbox>")
        corners.append(_finite_number(text, tag))

    name = _text(element, "name")
    if not name:
        raise InputError("has no <name>")
    flag = _text(element, "difficult").lower()
    difficult = _FLAG_WORDS[flag] if flag in _FLAG_WORDS else _finite_number(flag, "difficult")
    return _Object(name, corners, difficult, _read_score(element), _read_rotation(element))


def _read_score(element: ElementTree.Element) -> float:
    for tag in "score", "confidence":
        if text := _text(element, tag):
            return _finite_number(text, tag)
    return math.nan


def _read_rotation(element: ElementTree.Element) -> float:
    """Read the angle that CVAT puts among an object's attributes."""
    attributes = element.find("attributes")
    if attributes is not None:
        for attribute in attributes:
            if _text(attribute, "name") == "rotation":
                return _to_float(_text(attribute, "value"))
    return math.nan


def _text(parent: ElementTree.Element | None, tag: str) -> str:
    return "" if parent is None else parent.findtext(tag, "").strip()


def _to_float(text: str) -> float:
    """Convert text to a number, or to NaN if it is none."""
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def _finite_number(text: str, tag: str) -> float:
    number = _to_float(text)
    if not math.isfinite(number):
        raise InputError(f"<{tag}>: {describe_bad_number(text)}")
    return number


def _to_columns(
    objects: list[_Object], origin: FileOrigin, stems: list[str], class_names: Mapping[int, str]
) -> Columns:
    columns = corner_boxes(np.array([each.corners for each in objects]).reshape(-1, 4))
    columns["difficult"] = np.array([each.difficult for each in objects])

    scores = np.array([each.score for each in objects])
    if not np.isnan(scores).all():
        origin.raise_if_any(np.isnan(scores), "has no <score>, as other objects have")
        columns["score"] = scores
    rotations = np.array([each.rotation for each in objects])
    if not np.isnan(rotations).all():
        columns["attributes"] = np.where(np.isnan(rotations), 0.0, rotations)

    labels = Ids.from_values([each.name for each in objects])
    classes = named_classes(labels, class_names)
    return with_rotated_boxes(annotation_columns(origin, stems, classes, columns))
