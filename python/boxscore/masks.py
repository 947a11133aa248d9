"""Binary masks as COCO run-length encodings (RLEs), with the results of pycocotools.

Wherever a function takes `masks`, it takes one RLE, a list of RLEs, or pixels of shape (H, W) or
(N, H, W), in which nonzero is foreground. One mask gives one result, and a list or stack gives one
for each. RLEs come back with `counts` as str, ready for `json.dump`.
"""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from boxscore._core import masks as core
from boxscore._mask_inputs import MasksLike, Rle, as_masks
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array
from boxscore._utils.errors import InputError, check_choice

__all__ = ["area", "bbox", "boundary", "decode", "encode", "from_polygons", "mask_iou", "merge"]


def mask_iou(a: MasksLike, b: MasksLike, *, is_crowd: ArrayLike | None = None) -> Floats:
    """Return the (N, M) IoU of each mask of `a` with each of `b`; 0 where both are empty.

    `is_crowd` has a flag for each mask of `b`. Against a crowd, the result is the share of the
    mask of `a` that lies inside it.

    >>> left, both = [[1, 0]], [[1, 1]]
    >>> mask_iou([left], [both, both], is_crowd=[False, True])
    array([[0.5, 1. ]])
    """
    detections, objects = as_masks(a, "a")[0], as_masks(b, "b")[0]
    flags = [0] * len(objects) if is_crowd is None else as_array(is_crowd, "is_crowd")
    return detections.overlaps(objects, flags)


def encode(masks: MasksLike) -> Any:
    """Return the compressed RLE of each mask.

    >>> encode([[0, 1, 1], [0, 1, 0]])
    {'size': [2, 3], 'counts': '231'}
    """
    read, is_single = as_masks(masks, "masks")
    rles = read.to_rles(as_bytes=False)
    return rles[0] if is_single else rles


def decode(masks: MasksLike, *, order: str = "C", dtype: DTypeLike = bool) -> Array:
    """Return pixels of shape (H, W) or (N, H, W), each mask lying by row ("C") or column ("F").

    >>> decode({"size": [2, 3], "counts": [2, 3, 1]}, dtype="uint8")
    array([[0, 1, 1],
           [0, 1, 0]], dtype=uint8)
    """
    check_choice(order, "order", ("C", "F"))
    try:
        dtype = np.dtype(dtype)
    except (TypeError, ValueError):
        raise InputError(f"dtype must be a numpy dtype, got {dtype!r}") from None
    read, is_single = as_masks(masks, "masks")
    pixels = read.to_pixels(by_column=order == "F")
    stack = pixels.transpose(0, 2, 1) if order == "F" else pixels
    stack = stack.view(bool) if dtype.kind == "b" else stack.astype(dtype, copy=False)
    return stack[0] if is_single else stack


def from_polygons(polygons: Iterable[Any], height: int, width: int) -> list[Rle]:
    """Return an RLE for each polygon.

    A polygon is a list of parts, like the `segmentation` of a COCO annotation, and its mask is
    their union. A part is x, y, x, y, ... or has shape (K, 2).

    >>> square = [[1, 1, 3, 1, 3, 3, 1, 3]]
    >>> area(from_polygons([square], 4, 4))
    array([4])
    """
    if not hasattr(polygons, "__iter__"):
        raise InputError(f"polygons must be a list of polygons, got {type(polygons).__name__}")
    if not (hasattr(height, "__float__") and hasattr(width, "__float__")):
        raise InputError(f"height and width must be whole numbers, got {height!r} and {width!r}")
    return core.from_polygons(tuple(polygons), (height, width)).to_rles(as_bytes=False)


def merge(masks: MasksLike, *, intersect: bool = False) -> Rle:
    """Return the RLE of the union, or the intersection, of one or more masks.

    >>> decode(merge([[[1, 1, 0]], [[0, 1, 1]]], intersect=True))
    array([[False,  True, False]])
    """
    read, _ = as_masks(masks, "masks")
    if not read:
        raise InputError("masks must hold at least one mask, got none")
    return read.merged(intersect=bool(intersect)).to_rles(as_bytes=False)[0]


def area(masks: MasksLike) -> Any:
    """Return the number of foreground pixels of each mask, as int64.

    >>> int(area([[0, 1, 1], [0, 1, 0]]))
    3
    """
    read, is_single = as_masks(masks, "masks")
    areas = read.areas().astype(np.int64)
    return areas[0] if is_single else areas


def bbox(masks: MasksLike) -> Floats:
    """Return the x, y, width and height of the box around each mask; zeros for an empty one.

    >>> bbox([[0, 1, 1], [0, 1, 0]])
    array([1., 0., 2., 2.])
    """
    read, is_single = as_masks(masks, "masks")
    boxes = read.boxes_xywh()
    return boxes[0] if is_single else boxes


def boundary(masks: MasksLike, *, dilation_ratio: float = 0.02) -> Any:
    """Return the RLE of each mask's boundary band, as Boundary IoU (Cheng et al., 2021) takes it.

    The band is the mask less its erosion by a square of side 2d + 1, where d is `dilation_ratio`
    times the image's diagonal, rounded, and at least 1. Outside the image is background.

    >>> decode(boundary(np.ones((3, 4))), dtype="uint8")
    array([[1, 1, 1, 1],
           [1, 0, 0, 1],
           [1, 1, 1, 1]], dtype=uint8)
    """
    if not isinstance(dilation_ratio, Real):
        raise InputError(f"dilation_ratio must be a number, got {dilation_ratio!r}")
    read, is_single = as_masks(masks, "masks")
    rles = read.boundaries(dilation_ratio).to_rles(as_bytes=False)
    return rles[0] if is_single else rles
