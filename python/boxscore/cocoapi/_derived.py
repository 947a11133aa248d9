"""The fields that `loadRes` adds to results: `id`, `area`, and a box or mask where one lacks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._utils.errors import InputError, warn
from boxscore.cocoapi import mask
from boxscore.cocoapi._coercion import coerced_shapes
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.columns import Origin
from boxscore.detection.engine.geometries.masks import FARTHEST_COORDINATE

LARGEST_VALUES: dict[type, float] = {
    **{dtype: float(np.finfo(dtype).max) for dtype in (np.float16, np.float32)},
    **{dtype: np.iinfo(dtype).max for dtype in (np.int8, np.uint8, np.int16, np.uint16, np.int32)},
}
"""The types in which the product of a width and a height may overflow, and their limits."""


def add_derived_fields(
    results: Sequence[JsonObject], shape: str | None, images: Sequence[JsonObject], origin: Origin
) -> None:
    """Number the results from 1, and measure each by its field `shape`. Captions have none."""
    images_by_id = {image["id"]: image for image in images} if shape == "segmentation" else {}
    measure = _AreaCalculator()
    with np.errstate(all="ignore"):  # A detector's NaN or infinity is reported by `evaluate`.
        for row, result in enumerate(results):
            try:
                if shape == "bbox":
                    _derive_from_box(result, row + 1, measure)
                elif shape == "segmentation":
                    _derive_from_mask(result, row + 1, images_by_id[result["image_id"]])
                elif shape == "keypoints":
                    _derive_from_keypoints(result, row + 1, measure)
                else:
                    result["id"] = row + 1
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"{origin.of(row)}: like the first result, it needs a valid {shape} "
                    f"({type(error).__name__}: {error})"
                ) from None
    if measure.overflowed is not None:
        warn(
            f"The area of a result is too large for {measure.overflowed.__name__}, and is computed "
            "in float64. In pycocotools it overflows, which can hide a false positive"
        )


class _AreaCalculator:
    """Multiplies sides in their own type, as pycocotools does, unless that would overflow."""

    overflowed: type | None = None

    def area(self, width: Any, height: Any) -> Any:
        for dtype in type(width), type(height):
            if dtype in LARGEST_VALUES:
                exact = float(width) * float(height)
                if LARGEST_VALUES[dtype] < exact < math.inf:
                    self.overflowed = dtype
                    return exact
        return width * height


def _derive_from_box(result: JsonObject, number: int, measure: _AreaCalculator) -> None:
    x, y, width, height = result["bbox"][:4]
    if "segmentation" not in result:
        right, bottom = x + width, y + height
        result["segmentation"] = [[x, y, x, bottom, right, bottom, right, y]]
    if not (math.isfinite(x) and math.isfinite(y)):
        result["area"] = math.nan
    elif width < 0 or height < 0:
        result["area"] = 0
    else:
        result["area"] = measure.area(width, height)
    result["id"] = number
    result["iscrowd"] = 0


def _derive_from_mask(result: JsonObject, number: int, image: Mapping[str, Any]) -> None:
    rle = as_rle(drawable_segmentation(result), image)
    result["area"] = mask.area(rle)
    if "bbox" not in result:
        result["bbox"] = mask.toBbox(rle)
    result["id"] = number
    result["iscrowd"] = 0


def _derive_from_keypoints(result: JsonObject, number: int, measure: _AreaCalculator) -> None:
    xs, ys = result["keypoints"][0::3], result["keypoints"][1::3]
    x, y = min(xs), min(ys)
    width, height = max(xs) - x, max(ys) - y
    result["area"] = measure.area(width, height) if _is_finite(xs) and _is_finite(ys) else math.nan
    result["id"] = number
    result["bbox"] = [x, y, width, height]


def _is_finite(numbers: Sequence[float]) -> bool:
    """Return whether a short list has neither NaN nor an infinity."""
    return all(map(math.isfinite, numbers))


def drawable_segmentation(result: Mapping[str, Any]) -> Any:
    """Return a result's `segmentation`, or an empty polygon if it has a NaN or reaches too far."""
    segmentation = result["segmentation"]
    if isinstance(segmentation, Mapping):
        return segmentation
    parts = coerced_shapes(result, "segm").get("segmentation")
    if isinstance(parts, list) and not all(map(_is_drawable, parts)):
        return [[0] * 6]
    return segmentation


def _is_drawable(part: Sequence[float]) -> bool:
    return all(abs(coordinate) <= FARTHEST_COORDINATE for coordinate in part)


def as_rle(segmentation: Any, image: Mapping[str, Any]) -> JsonObject:
    """Return polygons, which are drawn at the size of `image`, or counts as a compressed RLE."""
    if not isinstance(segmentation, Mapping):
        return mask.merge(mask.frPyObjects(segmentation, image["height"], image["width"]))
    rle = segmentation if isinstance(segmentation, dict) else dict(segmentation)
    if isinstance(rle["counts"], str | bytes):
        return rle
    return mask.frPyObjects(rle, *rle["size"])
