"""pycocotools' `stats`, and the table that it prints."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.detection.protocols import THRESHOLD_TOLERANCE

Cells = Callable[[str, int, int], Floats]
"""Gives `eval[table][..., area_range, cap]`."""

_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class _Row(NamedTuple):
    table: str
    cap: int
    """Its place in `maxDets`."""
    threshold: float | None = None
    area: str = "all"


def summarize(params: Any, cells: Cells) -> tuple[Floats, str]:
    thresholds = np.atleast_1d(params.iouThrs)
    labels = [*params.areaRngLbl][: len(params.areaRng)]
    stats, lines = [], []
    for table, cap, threshold, area in _rows(params):
        mean = -1.0
        if area in labels:
            values = cells(table, labels.index(area), cap)
            if threshold is not None:
                values = values[abs(thresholds - threshold) < THRESHOLD_TOLERANCE]
            # One pairwise sum in the order threshold, recall, class gives pycocotools' last bit.
            if (values := values[values > -1]).size:
                listed = [*params.maxDets].count(params.maxDets[cap])  # it sums each such cap
                mean = (values.repeat(listed) if listed > 1 else values).mean()
        shown = [thresholds[0], thresholds[-1]] if threshold is None else [threshold]
        overlap = ":".join(f"{value:0.2f}" for value in shown)
        stats.append(mean)
        lines.append(
            f" {_TITLES[table]} @[ IoU={overlap:<9} | area={area:>6} | "
            f"maxDets={int(params.maxDets[cap]):>3} ] = {mean:0.3f}"
        )
    return np.array(stats, np.float64), "\n".join(lines)


def _rows(params: Any) -> list[_Row]:
    caps = [*params.maxDets]

    def place_of(usual: int) -> int:
        return caps.index(usual if usual in caps else max(caps))

    if params.iouType == "keypoints":
        variants = (None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")
        return [_Row(table, place_of(20), *variant) for table in _TITLES for variant in variants]
    first, second, third = (min(place, len(caps) - 1) for place in range(3))
    sizes = ("small", "medium", "large")
    return [
        _Row("precision", place_of(100)),
        *(_Row("precision", third, threshold) for threshold in (0.5, 0.75)),
        *(_Row("precision", third, area=size) for size in sizes),
        *(_Row("recall", cap) for cap in (first, second, third)),
        *(_Row("recall", third, area=size) for size in sizes),
    ]
