"""How much boxes overlap. The core checks the arguments, which keeps small calls quick."""

from boxscore._core import boxes as _core
from boxscore._utils.arrays import Array, ArrayLike


def box_iou(
    a: ArrayLike,
    b: ArrayLike,
    *,
    kind: str = "iou",
    box_format: str = "xyxy",
    paired: bool = False,
    out: Array | None = None,
) -> Array:
    """Return the overlap of each of the (N, 4) boxes `a` with each of the (M, 4) boxes `b`.

    Args:
        kind: "iou", "giou", "diou", "ciou", or "ioa": the intersection over the area in `a`.
        box_format: "xyxy", "xywh" or "cxcywh", for both `a` and `b`.
        paired: Compare only `a[i]` with `b[i]`.
        out: A C-contiguous array of the result's shape and dtype, to fill and return.

    Returns:
        Shape (N, M), or (N,) if paired; float32 if both inputs are float32 or half precision, else
        float64. A negative width or height counts as zero, and an empty union gives an IoU of 0.

    >>> box_iou([[0, 0, 6, 4]], [[2, 0, 8, 4], [9, 9, 10, 10]])
    array([[0.5, 0. ]])
    """
    return _core.box_iou(a, b, kind, box_format, paired, out)


def rotated_iou(
    a: ArrayLike, b: ArrayLike, *, paired: bool = False, out: Array | None = None
) -> Array:
    """Return the IoU of each of the (N, 5) rotated boxes `a` with each of the (M, 5) boxes `b`.

    A box is cx, cy, w, h and an angle in radians. A positive angle turns the x axis towards the y
    axis, which is clockwise in an image. The options and the result are as for `box_iou`.

    >>> from math import pi
    >>> rotated_iou([[0, 0, 4, 2, 0]], [[0, 0, 4, 2, pi / 2], [0, 0, 2, 4, pi / 2]]).round(3)
    array([[0.333, 1.   ]])
    """
    return _core.rotated_iou(a, b, paired, out)
