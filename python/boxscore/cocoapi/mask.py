"""The functions of `pycocotools.mask`, with its names, shapes and dtypes.

A run-length encoding (RLE) is a dict with `size`, which is [H, W], and `counts`. Those are returned
as bytes, and may be given as bytes, text or a list. Boxes are x, y, width and height.
"""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from boxscore._core import masks as core
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, as_flags
from boxscore._utils.errors import InputError
from boxscore.boxes.overlap import coco_box_iou
from boxscore.masks.inputs import Rle, stack_as_masks

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]


def encode(bimask: ArrayLike) -> Any:
    """Encode masks as run lengths.

    Args:
        bimask: One (H, W) mask or an (H, W, N) stack, in any layout. Nonzero is foreground.

    Returns:
        An RLE for one mask, and a list of N for a stack.

    Raises:
        InputError: `bimask` has another shape, or does not hold whole numbers.

    >>> encode(np.array([[0, 1], [0, 1]], np.uint8))
    {'size': [2, 2], 'counts': b'22'}
    """
    pixels = as_flags(bimask, "bimask")
    if pixels.ndim == 2:
        return stack_as_masks(pixels[None]).to_rles(as_bytes=True)[0]
    if pixels.ndim != 3:
        raise InputError(f"bimask must have shape (H, W) or (H, W, N), got {pixels.shape}")
    return stack_as_masks(pixels.transpose(2, 0, 1)).to_rles(as_bytes=True)


def decode(rleObjs: Rle | Sequence[Rle]) -> Array:
    """Decode run lengths into pixels.

    Args:
        rleObjs: One RLE, or a list of N of the same size.

    Returns:
        uint8 pixels in Fortran order, of shape (H, W) for one RLE and (H, W, N) for a list.

    Raises:
        InputError: An RLE is malformed, or the sizes differ.

    >>> decode({"size": [2, 2], "counts": b"22"}).tolist()
    [[0, 1], [0, 1]]
    """
    pixels = _read(rleObjs).to_pixels(by_column=True).T
    return pixels[:, :, 0] if isinstance(rleObjs, dict) else pixels


@overload
def area(rleObjs: Rle) -> np.uint32: ...
@overload
def area(rleObjs: Sequence[Rle]) -> Array: ...
def area(rleObjs: Rle | Sequence[Rle]) -> np.uint32 | Array:
    """Count the foreground pixels of masks.

    Args:
        rleObjs: One RLE, or a list of N.

    Returns:
        A uint32 for one RLE, and an array of N for a list.

    Raises:
        InputError: An RLE is malformed.

    >>> area([{"size": [2, 2], "counts": b"22"}])
    array([2], dtype=uint32)
    """
    areas = _read(rleObjs).areas()
    return areas[0] if isinstance(rleObjs, dict) else areas


def toBbox(rleObjs: Rle | Sequence[Rle]) -> Floats:
    """Find the smallest box around each mask.

    Args:
        rleObjs: One RLE, or a list of N.

    Returns:
        Shape (4,) for one RLE, and (N, 4) for a list. An empty mask gives zeros.

    Raises:
        InputError: An RLE is malformed.

    >>> toBbox({"size": [2, 2], "counts": b"22"})
    array([1., 0., 1., 2.])
    """
    boxes = _read(rleObjs).boxes_xywh()
    return boxes[0] if isinstance(rleObjs, dict) else boxes


def merge(rleObjs: Sequence[Rle], intersect: int = 0) -> Rle:
    """Combine masks into one.

    Args:
        rleObjs: A list of RLEs of the same size.
        intersect: Whether to take their intersection. The default is their union.

    Returns:
        One RLE.

    Raises:
        InputError: An RLE is malformed, or the sizes differ.

    >>> left, right = encode(np.uint8([[1, 0]])), encode(np.uint8([[0, 1]]))
    >>> decode(merge([left, right])).tolist()
    [[1, 1]]
    """
    return _read(rleObjs).merged(intersect=bool(intersect)).to_rles(as_bytes=True)[0]


def iou(
    dt: Sequence[Rle] | Sequence[Sequence[float]] | Array,
    gt: Sequence[Rle] | Sequence[Sequence[float]] | Array,
    pyiscrowd: ArrayLike,
) -> Floats | list[float]:
    """Compute the IoU of each detection with each object.

    Args:
        dt, gt: The detections and the objects: two lists of RLEs, or two sets of boxes.
        pyiscrowd: A flag for each object. Against a crowd, the result is the share of the detection
            that lies inside it.

    Returns:
        Shape (len(dt), len(gt)), or [] if either is empty. A detected box with a NaN or an infinity
        overlaps nothing, and gives a warning.

    Raises:
        InputError: Masks are mixed with boxes, a shape is malformed, or flags are missing.

    >>> iou([[0, 0, 4, 4]], [[0, 0, 4, 8], [0, 0, 4, 8]], [0, 1])
    array([[0.5, 1. ]])
    """
    if len(dt) == 0 or len(gt) == 0:
        return []
    if _holds_rles(dt) != _holds_rles(gt):
        raise InputError("dt and gt must both be lists of RLEs, or both be boxes")
    if _holds_rles(dt):
        return np.asfortranarray(_read(dt, "dt").overlaps(_read(gt, "gt"), pyiscrowd))
    return coco_box_iou(_unquoted(dt), _unquoted(gt), pyiscrowd)


def frPyObjects(pyobj: Rle | Sequence[Any] | Array, h: int, w: int) -> Any:
    """Convert polygons, boxes or uncompressed run lengths to compressed RLEs.

    Args:
        pyobj: A list of polygon parts (x, y, x, y, ...), a list of RLEs, or an (N, 4) array of
            boxes. Or one of those: a flat list of numbers, or a dict.
        h, w: The height and width of the image. An RLE keeps its own size.

    Returns:
        A list with an RLE for each item, or one RLE for one item. `merge` unites a polygon's parts.

    Raises:
        InputError: `pyobj` is empty or malformed.

    >>> area(frPyObjects([[0, 0, 4, 0, 4, 2, 0, 2]], 10, 10))
    array([8], dtype=uint32)
    """
    if isinstance(pyobj, dict):
        return _read(pyobj, "pyobj").to_rles(as_bytes=True)[0]
    if isinstance(pyobj, np.ndarray):
        return _draw_parts(_rectangles(pyobj), h, w)
    if not isinstance(pyobj, list | tuple) or not pyobj:
        raise InputError(f"segmentation must be polygon parts, RLEs or boxes, got {pyobj!r:.60}")
    if _holds_rles(pyobj):
        return _read(pyobj, "pyobj").to_rles(as_bytes=True)
    if not hasattr(pyobj[0], "__len__"):
        is_box = len(pyobj) == 4
        return frPyObjects(np.array([pyobj]) if is_box else [pyobj], h, w)[0]
    if len(pyobj[0]) < 4:
        raise InputError(f"a polygon part must be x, y, x, y, ..., got {pyobj[0]!r:.60}")
    return _draw_parts(pyobj, h, w)


def _holds_rles(objects: object) -> bool:
    return isinstance(objects, list | tuple) and isinstance(objects[0], dict)


def _read(rles: Any, name: str = "rleObjs") -> core.Masks:
    return core.from_rles((rles,) if isinstance(rles, dict) else tuple(rles), name)


def _unquoted(numbers: Any) -> Any:
    """Convert with numpy, which like pycocotools reads "1.5". Later checks name any other fault."""
    if not isinstance(numbers, list):
        return numbers
    try:
        return np.array(numbers, np.float64)
    except (TypeError, ValueError, RuntimeError):
        return numbers


def _rectangles(boxes: Array) -> list[list[float]]:
    """Return the corners of each of the (N, 4) boxes as a polygon part."""
    boxes = as_array(boxes, "pyobj").astype(np.float64, copy=False)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"pyobj must be boxes of shape (N, 4), got {boxes.shape}")
    left, top, width, height = boxes.T
    right, bottom = left + width, top + height
    return np.stack([left, top, left, bottom, right, bottom, right, top], axis=1).tolist()


def _draw_parts(parts: Sequence[Any], height: int, width: int) -> list[Rle]:
    """Draw each part as a polygon of its own."""
    polygons = tuple((part,) for part in parts)
    return core.from_polygons(polygons, (height, width)).to_rles(as_bytes=True)
