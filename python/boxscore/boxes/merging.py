"""Non-maximum merging, which joins the pieces of objects that tiles have cut."""

from boxscore._core import suppression as _core
from boxscore._utils.arrays import Array, ArrayLike
from boxscore.boxes import checks
from boxscore.boxes.formats import as_xyxy, convert_boxes


def merge_boxes(
    boxes: ArrayLike,
    scores: ArrayLike,
    threshold: float,
    *,
    idxs: ArrayLike | None = None,
    overlap: str = "ios",
    box_format: str = "xyxy",
) -> tuple[Array, Array, Array]:
    """Merge each box, best first, with the remaining ones that overlap it, like SAHI's GREEDYNMM.

    A group is a box that `nms` would keep, with those that it would suppress. The merged box starts
    as the best one. It grows around each of the others, by descending score, if their overlap still
    reaches the threshold.

    Args:
        boxes: Shape (N, 4).
        scores: Shape (N,). Of equal scores, the earlier box counts as the better.
        threshold: Boxes are merged when their overlap is at least this.
        idxs: The class of each box, as any integers. Only boxes of one class are merged.
        overlap: "ios", the intersection over the smaller area, or "iou".
        box_format: "xyxy", "xywh" or "cxcywh", for `boxes` and the result.

    Returns:
        The (M, 4) merged boxes by descending score; their (M,) scores, each the highest in its
        group; and the (N,) int64 index of the merged box that each input belongs to.

    Raises:
        InputError: If a shape or an option is wrong, or a coordinate or score is not finite.

    >>> merged, scores, groups = merge_boxes(
    ...     [[0, 0, 6, 4], [20, 0, 24, 4], [3, 0, 8, 4]], [0.8, 0.7, 0.9], 0.5
    ... )
    >>> merged.tolist(), scores.tolist(), groups.tolist()
    ([[0.0, 0.0, 8.0, 4.0], [20.0, 0.0, 24.0, 4.0]], [0.9, 0.7], [0, 1, 0])
    """
    threshold = checks.as_number(threshold, "threshold", 0, 1, "a number from 0 to 1")
    overlap = checks.as_overlap(overlap)
    boxes = as_xyxy(boxes, "boxes", box_format)
    scores = checks.as_scores(scores, len(boxes))
    classes = None if idxs is None else checks.as_classes(idxs, len(boxes))
    merged, leaders, groups = _core.merge_boxes(boxes, scores, classes, overlap, threshold)
    return convert_boxes(merged, "xyxy", box_format), scores[leaders], groups
