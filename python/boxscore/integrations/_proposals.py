"""The recall of region proposals, by the rule of mmdet's "proposal_fast".

This rule is not one of the engine's: it ignores scores and classes, and repeatedly pairs the object
and the proposal that overlap the most.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from boxscore._utils.arrays import Array, Floats


def proposal_recalls(
    overlaps_by_image: Iterable[Array], limits: Sequence[int], iou_thresholds: Floats
) -> Floats:
    """Return the recall with the first `limit` proposals of each image, by limit and threshold.

    Each image's overlaps have a row for each object and a column for each proposal. Without any
    objects, the recall is NaN.
    """
    paired: list[list[float]] = [[] for _ in limits]
    object_count = 0
    for overlaps in overlaps_by_image:
        object_count += len(overlaps)
        for paired_at_limit, limit in zip(paired, limits, strict=True):
            paired_at_limit += _paired_overlaps(overlaps[:, :limit], iou_thresholds.min())
    hits = [(np.array(each)[:, None] >= iou_thresholds).sum(axis=0) for each in paired]
    return np.array(hits) / (object_count or np.nan)


def _paired_overlaps(overlaps: Array, iou_threshold: float) -> list[float]:
    """Pair by falling overlap, down to the threshold. Ties go to the first row, then column."""
    rows, columns = np.nonzero(overlaps >= iou_threshold)
    order = np.argsort(-overlaps[rows, columns], kind="stable")
    paired, used_rows, used_columns = [], set(), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in used_rows and column not in used_columns:
            paired.append(float(overlaps[row, column]))
            used_rows.add(row)
            used_columns.add(column)
    return paired
