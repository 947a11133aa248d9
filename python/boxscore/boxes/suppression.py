"""Non-maximum suppression. The core checks most arguments, which keeps small calls quick."""

import sys

import numpy as np

from boxscore._core import suppression as _core
from boxscore._utils.arrays import Array, ArrayLike, as_integers
from boxscore._utils.errors import as_count


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """Keep each box, best first, unless it overlaps one that is already kept.

    Args:
        boxes: Shape (N, 4), as x1, y1, x2, y2.
        scores: Shape (N,).
        iou_threshold: A box is suppressed when its IoU with a kept box is greater than this.
        score_threshold: Boxes that score less are dropped first.
        max_output: Keep at most this many.
        inclusive: Also suppress at an IoU equal to the threshold.

    Returns:
        The int64 indices of the kept boxes by falling score, ties in input order.

    >>> nms([[0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 30, 10]], [0.8, 0.9, 0.7], 0.5)
    array([1, 2])
    """
    cap = _cap(max_output)
    return _core.nms(boxes, scores, None, iou_threshold, score_threshold, cap, inclusive)


def batched_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    idxs: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """`nms` in which a box suppresses only those with the same integer in `idxs`, of shape (N,).

    The order of the result and `max_output` span all classes.

    >>> batched_nms([[0, 0, 10, 10]] * 3, [0.8, 0.9, 0.7], [5, 5, 2], 0.5)
    array([1, 2])
    """
    classes, cap = _classes(idxs), _cap(max_output)
    return _core.nms(boxes, scores, classes, iou_threshold, score_threshold, cap, inclusive)


def rotated_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    idxs: ArrayLike | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """`nms` for (N, 5) boxes as in `rotated_iou`; with `idxs`, by class as in `batched_nms`.

    >>> rotated_nms([[0, 0, 9, 1, 0.8], [0, 0, 9, 1, -0.8], [0, 0, 8, 1, 0.8]], [3, 2, 1], 0.5)
    array([0, 1])
    """
    classes, cap = None if idxs is None else _classes(idxs), _cap(max_output)
    return _core.rotated_nms(boxes, scores, classes, iou_threshold, score_threshold, cap, inclusive)


def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    idxs: ArrayLike | None = None,
    score_threshold: float | None = 0.001,
    max_output: int | None = None,
) -> tuple[Array, Array]:
    """Keep the best box, lower the scores of those that it overlaps, and repeat.

    Args:
        boxes: Shape (N, 4), as x1, y1, x2, y2.
        scores: Shape (N,), none negative.
        method: "gaussian" multiplies a score by exp(-IoU**2 / sigma). "linear" multiplies it by
            1 - IoU if the IoU is greater than `iou_threshold`.
        idxs: Classes, as in `batched_nms`.
        score_threshold: A box is dropped once it scores less.
        max_output: Keep at most this many.

    Returns:
        The int64 indices of the kept boxes and their lowered scores, by falling lowered score, ties
        in input order.

    >>> soft_nms([[0, 0, 6, 4], [2, 0, 8, 4]], [0.9, 0.8], method="linear")
    (array([0, 1]), array([0.9, 0.4]))
    """
    classes, cap = None if idxs is None else _classes(idxs), _cap(max_output)
    return _core.soft_nms(
        boxes, scores, classes, method, iou_threshold, sigma, score_threshold, cap
    )


def _classes(idxs: ArrayLike) -> Array:
    return as_integers(idxs, "idxs").astype(np.int64, order="C", copy=False)


def _cap(max_output: int | None) -> int:
    if max_output is None:
        return sys.maxsize
    return min(as_count(max_output, "max_output", least=0), sys.maxsize)
