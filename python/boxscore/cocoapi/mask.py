"""The functions of `pycocotools.mask`, with its names, shapes and dtypes.

Stacks of pixels are (H, W, N), boxes are x, y, width and height, and `counts` come back as bytes.
"""

from typing import Any

import numpy as np

from boxscore._core import masks as core
from boxscore._utils.arrays import Array, ArrayLike, as_array, as_flags
from boxscore._utils.errors import InputError
from boxscore.boxes.overlap import coco_box_iou
from boxscore.masks.inputs import Rle, stack_as_masks

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]


def encode(bimask: ArrayLike) -> Any:
    """Return the RLE of an (H, W) mask, or a list of them for an (H, W, N) stack."""
    pixels = as_flags(bimask, "bimask")
    if pixels.ndim == 2:
        return stack_as_masks(pixels[None]).to_rles(as_bytes=True)[0]
    if pixels.ndim != 3:
        raise InputError(f"bimask must have shape (H, W) or (H, W, N), got {pixels.shape}")
    return stack_as_masks(pixels.transpose(2, 0, 1)).to_rles(as_bytes=True)


def decode(rleObjs: Any) -> Array:
    """Return uint8 pixels in Fortran order: (H, W) for an RLE, (H, W, N) for a list."""
    pixels = _read(rleObjs).to_pixels(by_column=True).T
    return pixels[:, :, 0] if isinstance(rleObjs, dict) else pixels


def area(rleObjs: Any) -> Any:
    """Return the number of foreground pixels of an RLE, or of each in a list, as uint32."""
    areas = _read(rleObjs).areas()
    return areas[0] if isinstance(rleObjs, dict) else areas


def toBbox(rleObjs: Any) -> Array:
    """Return the box around an RLE, or (N, 4) boxes for a list."""
    boxes = _read(rleObjs).boxes_xywh()
    return boxes[0] if isinstance(rleObjs, dict) else boxes


def merge(rleObjs: Any, intersect: int = 0) -> Rle:
    """Return the union, or the intersection, of a list of RLEs."""
    return _read(rleObjs).merged(intersect=bool(intersect)).to_rles(as_bytes=True)[0]


def iou(dt: Any, gt: Any, pyiscrowd: ArrayLike) -> Any:
    """Return the (len(dt), len(gt)) IoU of two lists of RLEs or of boxes; [] if either is empty.

    Against a crowd, the result is the share of the detection that lies inside it.
    """
    if len(dt) == 0 or len(gt) == 0:
        return []
    if _holds_rles(dt) != _holds_rles(gt):
        raise InputError("dt and gt must both be lists of RLEs, or both be boxes")
    if _holds_rles(dt):
        return np.asfortranarray(_read(dt, "dt").overlaps(_read(gt, "gt"), pyiscrowd))
    return coco_box_iou(dt, gt, pyiscrowd)


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """Return a compressed RLE for each part of a polygon, RLE in a list, or box in an (N, 4) array.

    One RLE, or one flat list of the numbers of a box or a part, gives one RLE.
    """
    if isinstance(pyobj, dict):
        return _read(pyobj, "pyobj").to_rles(as_bytes=True)[0]
    if isinstance(pyobj, np.ndarray):
        x1, y1, width, height = _as_boxes(pyobj, "pyobj").T
        x2, y2 = x1 + width, y1 + height
        pyobj = np.stack([x1, y1, x1, y2, x2, y2, x2, y1], axis=1).tolist()
    elif not isinstance(pyobj, list | tuple) or not pyobj:
        raise InputError(f"segmentation must be polygon parts, RLEs or boxes, got {pyobj!r:.60}")
    elif _holds_rles(pyobj):
        return _read(pyobj, "pyobj").to_rles(as_bytes=True)
    elif not hasattr(pyobj[0], "__len__"):
        return frPyObjects(np.array([pyobj]) if len(pyobj) == 4 else [pyobj], h, w)[0]
    elif len(pyobj[0]) < 4:
        raise InputError(f"a polygon part must be x, y, x, y, ..., got {pyobj[0]!r:.60}")
    return core.from_polygons(tuple(zip(pyobj, strict=True)), (h, w)).to_rles(as_bytes=True)


def _holds_rles(objects: Any) -> bool:
    return isinstance(objects, list | tuple) and isinstance(objects[0], dict)


def _read(rles: Any, name: str = "rleObjs") -> core.Masks:
    return core.from_rles((rles,) if isinstance(rles, dict) else tuple(rles), name)


def _as_boxes(value: ArrayLike, name: str) -> Array:
    boxes = as_array(value, name).astype(np.float64, copy=False)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(f"{name} must be boxes of shape (N, 4), got {boxes.shape}")
    return boxes
