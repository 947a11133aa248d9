"""Read irregular values as pycocotools does.

pycocotools passes values through numpy and dict keys, so it takes some that the core's reader does
not: quoted numbers in a box, `Decimal`, ids of any type. Records with those are converted here.
"""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from boxscore.cocoapi import mask
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.formats.coco.fields import IMAGE_LABELS

_SCALAR_FIELDS = ("score", "area", "iscrowd", "num_keypoints")
_USED_FIELDS = {"id", "image_id", "category_id", *_SCALAR_FIELDS, "bbox", "keypoints"}
_SIZE_FIELDS = ("height", "width")


def is_regular(annotations: Columns, iou_type: str) -> bool:
    """Return whether an evaluation can use the columns as they were read."""
    faulty = annotations.faults.keys()
    if not _USED_FIELDS.isdisjoint(faulty) or (iou_type == "segm" and "segmentation" in faulty):
        return False
    boxes = annotations.columns.get("bbox") if iou_type == "keypoints" else None
    if boxes is not None and boxes.lengths.max(initial=0) > 4:
        return False
    return annotations.lacking("category_id").size == 0


def are_regular_images(images: Columns, iou_type: str) -> bool:
    """Return whether an evaluation can use the images' columns. Only masks need their sizes."""
    size_fields = _SIZE_FIELDS if iou_type == "segm" else ()
    if not images.faults.keys().isdisjoint(["id", *size_fields]):
        return False
    sizes = [images.columns[name] for name in size_fields if name in images]
    return all(np.array_equal(pixels, np.floor(pixels)) for pixels in sizes)


def plain_id(value: Any) -> Any:
    """Return an id as a Python value, and a whole number of any type as an `int`."""
    if hasattr(value, "item"):
        value = value.item()
    with suppress(TypeError, ValueError, OverflowError):
        if int(value) == value:
            return int(value)
    return value


def column_id(value: Any) -> Id:
    """Return the integer or text that stands for an id in columns."""
    value = plain_id(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, int | str) else str(value)


def coerced_annotation(annotation: Mapping[str, Any], iou_type: str) -> JsonObject:
    """Return a copy with regular values. What cannot be converted is left as it is."""
    record = dict(annotation)
    for name in record.keys() & {"image_id", "category_id"}:
        record[name] = column_id(record[name])
    for name in _SCALAR_FIELDS:
        value = record.get(name)
        # pycocotools fails on the other fields as text, or takes "0" as true.
        if isinstance(value, Number | np.bool_) or name == "num_keypoints":
            with suppress(TypeError, ValueError):
                record[name] = float(record.get(name, ""))
    record.update(coerced_shapes(record, iou_type))
    return record


def coerced_shapes(annotation: Mapping[str, Any], iou_type: str) -> JsonObject:
    """Return those of an annotation's shapes that can be converted to regular values."""
    shapes: JsonObject = {}
    for name in "bbox", "keypoints":
        with suppress(KeyError, TypeError, ValueError):
            shapes[name] = _floats(annotation[name])
    if iou_type == "keypoints" and "bbox" in shapes:
        shapes["bbox"] = shapes["bbox"][:4]  # Pose estimators append the score of the box.

    parts = annotation.get("segmentation")
    if iou_type == "segm" and isinstance(parts, list | tuple) and parts:
        with suppress(TypeError, ValueError):
            if isinstance(parts[0], Mapping):
                shapes["segmentation"] = mask.merge(parts)
            else:
                shapes["segmentation"] = [_floats(part) for part in parts]
    return shapes


def coerced_image(image: Mapping[str, Any]) -> JsonObject:
    """Return an image's id and labels and, if they are whole numbers, its height and width."""
    record: JsonObject = {name: image[name] for name in IMAGE_LABELS if name in image}
    record["id"] = column_id(image.get("id"))
    for name in _SIZE_FIELDS:
        with suppress(KeyError, TypeError, ValueError):
            if (pixels := float(image[name])).is_integer():
                record[name] = pixels
    return record


def _floats(values: Any) -> list[float]:
    """Convert a flat list. Anything else raises TypeError or ValueError."""
    array = np.array(values, np.float64)
    if array.ndim != 1:
        raise ValueError("not a flat list")
    return array.tolist()
