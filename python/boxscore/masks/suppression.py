"""Non-maximum suppression of masks."""

from boxscore._core import suppression as _core
from boxscore._utils.arrays import Array, ArrayLike
from boxscore.boxes.checks import as_classes
from boxscore.boxes.suppression import suppress
from boxscore.masks.inputs import MasksLike, as_masks


def mask_nms(
    masks: MasksLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    idxs: ArrayLike | None = None,
    overlap: str = "iou",
    score_threshold: float | None = None,
    max_output: int | None = None,
    inclusive: bool = False,
) -> Array:
    """Run `nms` on masks, counting every pixel. An empty mask overlaps nothing.

    Args:
        masks: N masks of one size, as RLEs or as pixels of shape (N, H, W).
        scores: Shape (N,).
        iou_threshold: A mask is suppressed when its IoU with a kept mask is greater than this.
        idxs: The class of each mask, as in `batched_nms`.
        overlap: "iou", or "ios" to use the intersection over the smaller area in its place.
        score_threshold: Masks that score less are dropped first.
        max_output: Keep at most this many.
        inclusive: Also suppress at an IoU equal to the threshold.

    Returns:
        The int64 indices of the kept masks by descending score, ties in input order.

    Raises:
        InputError: If a mask is malformed, the masks differ in size, a shape or an option is wrong,
            or a score is not finite.

    >>> mask_nms([[[1, 1, 0, 0]], [[1, 1, 1, 0]], [[0, 0, 1, 1]]], [0.8, 0.9, 0.7], 0.5)
    array([1, 2])
    """
    runs, _ = as_masks(masks, "masks")
    classes = None if idxs is None else as_classes(idxs, len(runs))
    return suppress(
        _core.mask_nms,
        runs,
        scores,
        iou_threshold,
        overlap=overlap,
        classes=classes,
        score_threshold=score_threshold,
        max_output=max_output,
        inclusive=inclusive,
    )
