"""`stats`, and the table that `summarize` prints."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.cocoapi._corrections import Correction, Notices
from boxscore.cocoapi._params import Params
from boxscore.detection.engine.summary import mean_of_terms
from boxscore.detection.protocols import THRESHOLD_TOLERANCE

ReadValues: TypeAlias = Callable[[str, int, int], Floats]
"""Takes a table's name and two indices, and gives `eval[table][..., area_range, limit]`."""

_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class Summary(NamedTuple):
    """The summary's figures, with -1 for those that are undefined, and their table."""

    stats: Floats
    text: str


class SummaryRow(NamedTuple):
    """One figure of a summary: which part of which table in `eval` it averages."""

    table: str
    max_detections: int
    iou_threshold: float | None = None
    """None for the mean over all thresholds."""
    area: str = "all"


def summarize(params: Params, read_values: ReadValues, notices: Notices) -> Summary:
    """Average the curves into the twelve figures of boxes and masks, or the ten of keypoints."""
    rows = summary_rows(params)
    stats = average_rows(rows, params, read_values, notices)
    labels = [row_label(row, params) for row in rows]
    lines = [f"{label} ] = {stat:0.3f}" for label, stat in zip(labels, stats, strict=True)]

    # With fewer than three limits for boxes or masks, pycocotools gives no figures at all.
    has_reference = params.iouType == "keypoints" or len(params.maxDets) >= 3
    if has_reference and stats[0] != -1 and _usual_limit(params) not in params.maxDets:
        notices.report(Correction.UNUSUAL_MAX_DETECTIONS)
    return Summary(stats, "\n".join(lines))


def average_rows(
    rows: Sequence[SummaryRow], params: Params, read_values: ReadValues, notices: Notices
) -> Floats:
    """Return the figure of each row, with -1 for those that are undefined."""
    thresholds = np.atleast_1d(params.iouThrs)
    stats = np.array([_mean(row, params, read_values) for row in rows], np.float64)
    for row, stat in zip(rows, stats, strict=True):
        if row.iou_threshold is not None and stat != -1 and row.iou_threshold not in thresholds:
            notices.report(Correction.INEXACT_THRESHOLD)
    return stats


def _mean(row: SummaryRow, params: Params, read_values: ReadValues) -> float:
    """Return the figure of one row. As in pycocotools, a repeated label or limit counts again."""
    labels = list(params.areaRngLbl)[: len(params.areaRng)]
    blocks = [
        read_values(row.table, range_index, limit_index)
        for range_index, label in enumerate(labels)
        if label == row.area
        for limit_index, limit in enumerate(params.maxDets)
        if limit == row.max_detections
    ]
    if not blocks:
        return -1
    values = blocks[0] if len(blocks) == 1 else np.stack(blocks, axis=-1)
    if row.iou_threshold is not None:
        distances = abs(np.atleast_1d(params.iouThrs) - row.iou_threshold)
        values = values[distances == 0 if 0 in distances else distances < THRESHOLD_TOLERANCE]
    mean = mean_of_terms(values[values > -1])
    return -1 if math.isnan(mean) else mean


def row_label(row: SummaryRow, params: Params, group: str = "area") -> str:
    """Return a row's line in the table, up to the closing bracket. `group` titles its `area`."""
    thresholds = np.atleast_1d(params.iouThrs)
    shown = [thresholds[0], thresholds[-1]] if row.iou_threshold is None else [row.iou_threshold]
    iou = ":".join(f"{threshold:0.2f}" for threshold in shown)
    return (
        f" {_TITLES[row.table]} @[ IoU={iou:<9} | {group}={row.area:>6} | "
        f"maxDets={int(row.max_detections):>3}"
    )


def summary_rows(params: Params) -> list[SummaryRow]:
    """List the rows of pycocotools' summary."""
    if params.iouType == "keypoints":
        return keypoint_rows(_headline_limit(params))
    return _detection_rows(params)


def _usual_limit(params: Params) -> int:
    return 20 if params.iouType == "keypoints" else 100


def _headline_limit(params: Params) -> int:
    usual = _usual_limit(params)
    return usual if usual in params.maxDets else max(params.maxDets)


def _detection_rows(params: Params) -> list[SummaryRow]:
    limits = list(params.maxDets)
    limits += [limits[-1]] * 2  # The last stands in for those that are missing.
    sizes = ("small", "medium", "large")
    return [
        SummaryRow("precision", _headline_limit(params)),
        *(SummaryRow("precision", limits[2], threshold) for threshold in (0.5, 0.75)),
        *(SummaryRow("precision", limits[2], area=size) for size in sizes),
        *(SummaryRow("recall", limit) for limit in limits[:3]),
        *(SummaryRow("recall", limits[2], area=size) for size in sizes),
    ]


def keypoint_rows(limit: int) -> list[SummaryRow]:
    """List the ten rows of a summary of poses."""
    rows = []
    for table in "precision", "recall":
        rows += [SummaryRow(table, limit, threshold) for threshold in (None, 0.5, 0.75)]
        rows += [SummaryRow(table, limit, area=size) for size in ("medium", "large")]
    return rows
