"""The functions of `boxscore.masks`."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
from numpy.typing import DTypeLike

from boxscore._core import masks as core
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array
from boxscore._utils.errors import InputError, check_choice
from boxscore.masks.inputs import MasksLike, Rle, as_masks


def mask_iou(a: MasksLike, b: MasksLike, *, is_crowd: ArrayLike | None = None) -> Floats:
    """Return the IoU of each mask in `a` with each mask in `b`.

    Args:
        a: N masks, as RLEs or as pixels of shape (N, H, W). One RLE or (H, W) array is one mask.
        b: M masks of the same size.
        is_crowd: A flag for each mask in `b`. Against a crowd, the result is the fraction of the
            mask in `a` that lies inside it.

    Returns:
        Shape (N, M), as float64. Two empty masks have an IoU of 0.

    Raises:
        InputError: If a mask is malformed, or the masks differ in size.

    >>> left, both = [[1, 0]], [[1, 1]]
    >>> mask_iou([left], [both, both], is_crowd=[False, True])
    array([[0.5, 1. ]])
    """
    detections, _ = as_masks(a, "a")
    objects, _ = as_masks(b, "b")
    flags = [0] * len(objects) if is_crowd is None else as_array(is_crowd, "is_crowd")
    return detections.overlaps(objects, flags)


def encode(masks: MasksLike) -> Rle | list[Rle]:
    """Return the compressed RLE of each mask.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).

    Returns:
        One RLE for one mask, else a list. `counts` is a str.

    Raises:
        InputError: If a mask is malformed.

    >>> encode([[0, 1, 1], [0, 1, 0]])
    {'size': [2, 3], 'counts': '231'}
    """
    runs, is_single = as_masks(masks, "masks")
    rles = runs.to_rles(as_bytes=False)
    return rles[0] if is_single else rles


def decode(masks: MasksLike, *, order: str = "C", dtype: DTypeLike = bool) -> Array:
    """Return the pixels of each mask.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).
        order: How each mask lies in memory: by row ("C") or by column ("F").
        dtype: The dtype of the result.

    Returns:
        Zeros and ones, of shape (H, W) for one mask, else (N, H, W).

    Raises:
        InputError: If a mask is malformed, the masks differ in size, or an option is wrong.

    >>> decode({"size": [2, 3], "counts": [2, 3, 1]}, dtype="uint8")
    array([[0, 1, 1],
           [0, 1, 0]], dtype=uint8)
    """
    check_choice(order, "order", ("C", "F"))
    try:
        dtype = np.dtype(dtype)
    except (TypeError, ValueError):
        raise InputError(f"dtype must be a numpy dtype, got {dtype!r}") from None
    runs, is_single = as_masks(masks, "masks")
    pixels = runs.to_pixels(by_column=order == "F")
    stack = pixels.transpose(0, 2, 1) if order == "F" else pixels
    stack = stack.view(bool) if dtype.kind == "b" else stack.astype(dtype, copy=False)
    return stack[0] if is_single else stack


def from_polygons(polygons: Iterable[Iterable[ArrayLike]], height: int, width: int) -> list[Rle]:
    """Rasterize polygons, pixel for pixel as pycocotools does.

    Args:
        polygons: Each is a list of parts, like the `segmentation` of a COCO annotation, and its
            mask is their union. A part is x, y, x, y, ... or has shape (K, 2).
        height: The height of the image in pixels.
        width: Its width.

    Returns:
        A list with an RLE for each polygon.

    Raises:
        InputError: If a polygon or the size is malformed.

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
    """Combine masks into one.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).
        intersect: Take the intersection instead of the union.

    Returns:
        One RLE.

    Raises:
        InputError: If there is no mask, a mask is malformed, or the masks differ in size.

    >>> decode(merge([[[1, 1, 0]], [[0, 1, 1]]], intersect=True))
    array([[False,  True, False]])
    """
    runs, _ = as_masks(masks, "masks")
    if not runs:
        raise InputError("masks must hold at least one mask, got none")
    return runs.merged(intersect=bool(intersect)).to_rles(as_bytes=False)[0]


def area(masks: MasksLike) -> np.int64 | Array:
    """Count the foreground pixels of each mask.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).

    Returns:
        An int64 for one mask, else an array of shape (N,).

    Raises:
        InputError: If a mask is malformed.

    >>> int(area([[0, 1, 1], [0, 1, 0]]))
    3
    """
    runs, is_single = as_masks(masks, "masks")
    areas = runs.areas().astype(np.int64)
    return areas[0] if is_single else areas


def bbox(masks: MasksLike) -> Floats:
    """Return the tightest box around each mask.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).

    Returns:
        x, y, width and height, of shape (4,) for one mask, else (N, 4). An empty mask gives zeros.

    Raises:
        InputError: If a mask is malformed.

    >>> bbox([[0, 1, 1], [0, 1, 0]])
    array([1., 0., 2., 2.])
    """
    runs, is_single = as_masks(masks, "masks")
    boxes = runs.boxes_xywh()
    return boxes[0] if is_single else boxes


def boundary(masks: MasksLike, *, dilation_ratio: float = 0.02) -> Rle | list[Rle]:
    """Return the boundary band of each mask, as Boundary IoU (Cheng et al., 2021) defines it.

    The band is the mask minus its erosion by a square of side 2d + 1. Everything outside the image
    counts as background.

    Args:
        masks: One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W).
        dilation_ratio: d as a fraction of the image's diagonal. d is rounded, and at least 1.

    Returns:
        One RLE for one mask, else a list.

    Raises:
        InputError: If a mask is malformed, or `dilation_ratio` is negative or not a number.

    >>> decode(boundary(np.ones((3, 4))), dtype="uint8")
    array([[1, 1, 1, 1],
           [1, 0, 0, 1],
           [1, 1, 1, 1]], dtype=uint8)
    """
    if not isinstance(dilation_ratio, Real):
        raise InputError(f"dilation_ratio must be a number, got {dilation_ratio!r}")
    runs, is_single = as_masks(masks, "masks")
    rles = runs.boundaries(dilation_ratio).to_rles(as_bytes=False)
    return rles[0] if is_single else rles
