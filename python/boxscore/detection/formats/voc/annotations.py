"""Reading the XML files of Pascal VOC."""

import math
import os
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Columns, Ids
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.formats.coco.rotation import with_rotated_boxes
from boxscore.detection.formats.common.files import to_float
from boxscore.detection.formats.common.images import known_length, name_with_extension
from boxscore.detection.formats.common.labels import annotation_columns, corner_boxes
from boxscore.detection.formats.common.lines import FileOrigin
from boxscore.detection.formats.common.names import as_categories, named_classes
from boxscore.detection.formats.common.xml_files import child_text, finite_number, read_xml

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
        root = read_xml(path, "annotation")
        file_names.append(name_with_extension(stem, child_text(root, "filename")))
        size = root.find("size")
        sizes.append([known_length(child_text(size, side)) for side in ("width", "height")])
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


def _read_object(element: ElementTree.Element) -> _Object:
    """Read an object's own children. Its parts, such as a person's head, lie deeper."""
    box = element.find("bndbox")
    if box is None and element.find("polygon/pt") is not None:
        raise InputError(
            "has a <polygon> and no <bndbox>, so the file seems to be from the LabelMe web tool. "
            "Export the labels as COCO JSON or Pascal VOC"
        )
    corners = []
    for tag in _CORNERS:
        text = child_text(box, tag)
        if not text:
            raise InputError(f"has no <{tag}> in a <bndbox>")
        corners.append(finite_number(text, f"<{tag}>"))

    name = child_text(element, "name")
    if not name:
        raise InputError("has no <name>")
    flag = child_text(element, "difficult").lower()
    difficult = _FLAG_WORDS[flag] if flag in _FLAG_WORDS else finite_number(flag, "<difficult>")
    return _Object(name, corners, difficult, _read_score(element), _read_rotation(element))


def _read_score(element: ElementTree.Element) -> float:
    for tag in "score", "confidence":
        if text := child_text(element, tag):
            return finite_number(text, f"<{tag}>")
    return math.nan


def _read_rotation(element: ElementTree.Element) -> float:
    """Read the angle that CVAT puts among an object's attributes."""
    attributes = element.find("attributes")
    if attributes is not None:
        for attribute in attributes:
            if child_text(attribute, "name") == "rotation":
                return to_float(child_text(attribute, "value"))
    return math.nan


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
