"""The overlap of upright and rotated boxes."""

import numpy as np

from boxscore._core import boxes as _core
from boxscore._core.masks import box_overlaps
from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore._utils.errors import check_choice
from boxscore.boxes import checks

OVERLAP_KINDS = ("iou", "giou", "diou", "ciou", "ioa", "ios")


def box_iou(
    a: ArrayLike,
    b: ArrayLike,
    *,
    kind: str = "iou",
    box_format: str = "xyxy",
    paired: bool = False,
    out: Array | None = None,
) -> Array:
    """Return the overlap of each box in `a` with each box in `b`.

    A negative width or height counts as zero. It gives an InputWarning, because it usually means
    that `box_format` is wrong.

    Args:
        a: Boxes of shape (N, 4).
        b: Boxes of shape (M, 4).
        kind: "iou", "giou", "diou", "ciou", "ioa" (the intersection over the area in `a`) or "ios"
            (the intersection over the smaller area).
        box_format: "xyxy", "xywh" or "cxcywh", for both `a` and `b`.
        paired: Compare only `a[i]` with `b[i]`.
        out: A C-contiguous array of the result's shape and dtype, to fill and return.

    Returns:
        Shape (N, M), or (N,) if paired; float32 if both inputs are float32 or half precision, else
        float64. An empty union gives an IoU of 0.

    Raises:
        InputError: If a shape or an option is wrong, or a coordinate is not finite.

    >>> box_iou([[0, 0, 6, 4]], [[2, 0, 8, 4], [9, 9, 10, 10]])
    array([[0.5, 0. ]])
    """
    check_choice(kind, "kind", OVERLAP_KINDS)
    a = checks.as_upright_boxes(a, "a", box_format)
    b = checks.as_upright_boxes(b, "b", box_format)
    a, b = _with_common_dtype(a, b)
    overlaps = checks.as_output(out, a, b, paired=paired)
    _core.box_iou(a, b, kind, box_format, bool(paired), overlaps)
    return overlaps


def rotated_iou(
    a: ArrayLike, b: ArrayLike, *, paired: bool = False, out: Array | None = None
) -> Array:
    """Return the IoU of each rotated box in `a` with each rotated box in `b`.

    A box is cx, cy, w, h and an angle in radians. A positive angle turns the x axis towards the y
    axis, which is clockwise in an image. Angles that look like degrees give an InputWarning.

    Args:
        a: Boxes of shape (N, 5).
        b: Boxes of shape (M, 5).
        paired: Compare only `a[i]` with `b[i]`.
        out: A C-contiguous array of the result's shape and dtype, to fill and return.

    Returns:
        Shape (N, M), or (N,) if paired, with the dtype that `box_iou` would give.

    Raises:
        InputError: If a shape is wrong, or a value is not finite.

    >>> from math import pi
    >>> rotated_iou([[0, 0, 4, 2, 0]], [[0, 0, 4, 2, pi / 2], [0, 0, 2, 4, pi / 2]]).round(3)
    array([[0.333, 1.   ]])
    """
    a = checks.as_rotated_boxes(a, "a")
    b = checks.as_rotated_boxes(b, "b")
    checks.warn_if_degrees(np.concatenate([a[:, 4], b[:, 4]]))
    a, b = _with_common_dtype(a, b)
    overlaps = checks.as_output(out, a, b, paired=paired)
    _core.rotated_iou(a, b, bool(paired), overlaps)
    return overlaps


def coco_box_iou(dt: ArrayLike, gt: ArrayLike, is_crowd: ArrayLike) -> Floats:
    """Return the (len(dt), len(gt)) overlaps of xywh boxes, as `pycocotools.mask.iou` does."""
    detections = checks.as_coco_boxes(dt, "dt", are_detections=True)
    objects = checks.as_coco_boxes(gt, "gt", are_detections=False)
    return box_overlaps(detections, objects, is_crowd).T


def _with_common_dtype(a: Array, b: Array) -> tuple[Array, Array]:
    if a.dtype == b.dtype:
        return a, b
    return a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
