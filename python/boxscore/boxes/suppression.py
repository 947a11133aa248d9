"""Non-maximum suppression (NMS) of upright and rotated boxes."""

import sys
from collections.abc import Callable, Sized
from typing import TypeVar

from boxscore._core import suppression as _core
from boxscore._utils.arrays import Array, ArrayLike, check_all
from boxscore._utils.errors import check_choice
from boxscore.boxes import checks
from boxscore.boxes.formats import as_xyxy

Shapes = TypeVar("Shapes", bound=Sized)


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    box_format: str = "xyxy",
    overlap: str = "iou",
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """Keep each box, best first, unless it overlaps one that is already kept.

    A box with a negative width or height overlaps nothing. It gives an InputWarning, because it
    usually means that `box_format` is wrong.

    Args:
        boxes: Shape (N, 4).
        scores: Shape (N,).
        iou_threshold: A box is suppressed when its IoU with a kept box is greater than this.
        box_format: "xyxy", "xywh" or "cxcywh".
        overlap: "iou", or "ios" to use the intersection over the smaller area in its place.
        score_threshold: Boxes that score less are dropped first.
        max_output: Keep at most this many.
        inclusive: Also suppress at an IoU equal to the threshold.

    Returns:
        The int64 indices of the kept boxes by descending score, ties in input order.

    Raises:
        InputError: If a shape or an option is wrong, or a coordinate or score is not finite.

    >>> nms([[0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 30, 10]], [0.8, 0.9, 0.7], 0.5)
    array([1, 2])
    """
    boxes = as_xyxy(boxes, "boxes", box_format)
    return suppress(
        _core.nms,
        boxes,
        scores,
        iou_threshold,
        overlap=overlap,
        classes=None,
        score_threshold=score_threshold,
        max_output=max_output,
        inclusive=inclusive,
    )


def batched_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    idxs: ArrayLike,
    iou_threshold: float,
    *,
    box_format: str = "xyxy",
    overlap: str = "iou",
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """Run `nms` for each class, so that a box suppresses only boxes of its own class.

    Args:
        boxes: Shape (N, 4).
        scores: Shape (N,).
        idxs: The class of each box, as any integers, of shape (N,).
        iou_threshold: A box is suppressed when its IoU with a kept box is greater than this.
        box_format: "xyxy", "xywh" or "cxcywh".
        overlap: "iou", or "ios" to use the intersection over the smaller area in its place.
        score_threshold: Boxes that score less are dropped first.
        max_output: Keep at most this many, over all classes together.
        inclusive: Also suppress at an IoU equal to the threshold.

    Returns:
        The int64 indices of the kept boxes of all classes by descending score, ties in input order.

    Raises:
        InputError: If a shape or an option is wrong, or a coordinate or score is not finite.

    >>> batched_nms([[0, 0, 10, 10]] * 3, [0.8, 0.9, 0.7], [5, 5, 2], 0.5)
    array([1, 2])
    """
    boxes = as_xyxy(boxes, "boxes", box_format)
    classes = checks.as_classes(idxs, len(boxes))
    return suppress(
        _core.nms,
        boxes,
        scores,
        iou_threshold,
        overlap=overlap,
        classes=classes,
        score_threshold=score_threshold,
        max_output=max_output,
        inclusive=inclusive,
    )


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
    """Run `nms` on rotated boxes.

    Args:
        boxes: Shape (N, 5), as cx, cy, w, h and an angle in radians; see `rotated_iou`.
        scores: Shape (N,).
        iou_threshold: A box is suppressed when its IoU with a kept box is greater than this.
        idxs: The class of each box, as in `batched_nms`.
        score_threshold: Boxes that score less are dropped first.
        max_output: Keep at most this many.
        inclusive: Also suppress at an IoU equal to the threshold.

    Returns:
        The int64 indices of the kept boxes by descending score, ties in input order.

    Raises:
        InputError: If a shape or an option is wrong, or a value is not finite.

    >>> rotated_nms([[0, 0, 9, 1, 0.8], [0, 0, 9, 1, -0.8], [0, 0, 8, 1, 0.8]], [3, 2, 1], 0.5)
    array([0, 1])
    """
    boxes = checks.as_rotated_boxes(boxes, "boxes")
    checks.warn_if_degrees(boxes[:, 4])
    classes = None if idxs is None else checks.as_classes(idxs, len(boxes))
    return suppress(
        _core.rotated_nms,
        boxes,
        scores,
        iou_threshold,
        overlap="iou",
        classes=classes,
        score_threshold=score_threshold,
        max_output=max_output,
        inclusive=inclusive,
    )


def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    box_format: str = "xyxy",
    overlap: str = "iou",
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    idxs: ArrayLike | None = None,
    score_threshold: float | None = 0.001,
    max_output: int | None = None,
) -> tuple[Array, Array]:
    """Keep the best box, lower the scores of those that it overlaps, and repeat.

    Args:
        boxes: Shape (N, 4).
        scores: Shape (N,), none negative.
        box_format: "xyxy", "xywh" or "cxcywh".
        overlap: "iou", or "ios" to use the intersection over the smaller area in its place.
        method: "gaussian" multiplies a score by exp(-IoU**2 / sigma). "linear" multiplies it by
            1 - IoU if the IoU is greater than `iou_threshold`.
        sigma: The width of the "gaussian" method. A smaller one lowers scores more.
        iou_threshold: The IoU up to which the "linear" method leaves a score unchanged.
        idxs: The class of each box, as in `batched_nms`.
        score_threshold: A box is dropped once it scores less.
        max_output: Keep at most this many.

    Returns:
        The int64 indices of the kept boxes and their lowered scores, by descending lowered score,
        ties in input order.

    Raises:
        InputError: If a shape or an option is wrong, a value is not finite, or a score is negative.

    >>> soft_nms([[0, 0, 6, 4], [2, 0, 8, 4]], [0.9, 0.8], method="linear")
    (array([0, 1]), array([0.9, 0.4]))
    """
    check_choice(method, "method", ("gaussian", "linear"))
    iou_threshold = checks.as_iou_threshold(iou_threshold)
    sigma = checks.as_number(
        sigma, "sigma", sys.float_info.min, sys.float_info.max, "a positive number"
    )
    boxes = as_xyxy(boxes, "boxes", box_format)
    scores = checks.as_scores(scores, len(boxes))
    check_all(scores >= 0, scores, "scores", "no negative numbers")
    classes = None if idxs is None else checks.as_classes(idxs, len(boxes))
    min_score = checks.as_min_score(score_threshold)
    max_output = checks.as_max_output(max_output)
    overlap = checks.as_overlap(overlap)
    is_gaussian = method == "gaussian"
    kept, lowered = _core.soft_nms(
        boxes, scores, classes, min_score, max_output, overlap, is_gaussian, iou_threshold, sigma
    )
    return kept, lowered.astype(scores.dtype, copy=False)


def suppress(
    run: Callable[[Shapes, Array, Array | None, float, int, str, float, bool], Array],
    shapes: Shapes,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    overlap: str,
    classes: Array | None,
    score_threshold: float | None,
    max_output: int | None,
    inclusive: bool,
) -> Array:
    """Check the remaining arguments, and call the core's NMS, `run`, on checked boxes or masks."""
    return run(
        shapes,
        checks.as_scores(scores, len(shapes)),
        classes,
        checks.as_min_score(score_threshold),
        checks.as_max_output(max_output),
        checks.as_overlap(overlap),
        checks.as_iou_threshold(iou_threshold),
        bool(inclusive),
    )
