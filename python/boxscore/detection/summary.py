"""The summary figures: which there are, and the mean that each is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import empty
from boxscore.detection.protocols import Protocol
from boxscore.detection.ranking import Curves

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}
"""LVIS's groups of categories, by the value of a category's `frequency`."""

THRESHOLD_TOLERANCE = 1e-6
"""How far a threshold may be off, in a grid that was summed up or came through float32."""

_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class Figure(NamedTuple):
    name: str
    is_recall: bool = False
    threshold: float | None = None
    """None for the mean over all."""
    area_range: int = 0
    cap: int = -1
    frequency: str | None = None

    def cells(self, protocol: Protocol, curves: Curves) -> Floats:
        """The values that the figure averages, with classes on the last axis."""
        if self.is_recall:
            values = curves.recall[self.cap, self.area_range]
        else:
            values = (curves.precision if curves.area is None else curves.area)[self.area_range]
        return (
            values if self.threshold is None else values[threshold_rows(protocol, self.threshold)]
        )


def threshold_rows(protocol: Protocol, threshold: float) -> Array:
    return np.flatnonzero(abs(np.array(protocol.iou_thresholds) - threshold) < THRESHOLD_TOLERANCE)


def figures(protocol: Protocol) -> list[Figure]:
    """In the order of the reference's summary."""

    def by_threshold(prefix: str) -> Iterator[Figure]:
        for threshold in protocol.named_thresholds:
            yield Figure(f"{prefix}{threshold * 100:.0f}", prefix == "AR", threshold)

    def by_size(prefix: str) -> Iterator[Figure]:
        for index, name in enumerate([*protocol.area_ranges][1:], 1):
            yield Figure(prefix + _SUFFIXES.get(name, f"_{name}"), prefix == "AR", area_range=index)

    caps = protocol.max_detections
    if protocol.recall_by_threshold:  # where AR50 is a threshold, a cap needs another mark
        recalls = [Figure(f"AR@{cap}", True, cap=index) for index, cap in enumerate(caps[:-1])]
        recalls += [Figure("AR", True), *by_threshold("AR")]
    else:
        recalls = [Figure(f"AR{cap}", True, cap=index) for index, cap in enumerate(caps)]
    groups = FREQUENCIES if protocol.federated and not protocol.class_agnostic else ()
    return [
        Figure("AP"),
        *by_threshold("AP"),
        *by_size("AP"),
        *(Figure(f"AP{group}", frequency=group) for group in groups),
        *(recalls or [Figure("AR", True)]),
        *by_size("AR"),
    ]


def summarize(
    protocol: Protocol, curves: Curves, classes: Sequence[Mapping[str, Any]]
) -> dict[str, float]:
    metrics = {}
    for figure in figures(protocol):
        is_counted = ~np.isnan(curves.recall[0, figure.area_range, 0])
        if figure.frequency:
            is_counted &= np.array([row["frequency"] == figure.frequency for row in classes], bool)
        cells = figure.cells(protocol, curves)
        metrics[figure.name] = _mean(cells, np.flatnonzero(is_counted))
    return metrics


def _mean(cells: Floats, classes: Array) -> float:
    """One pairwise sum in the order threshold, recall, class gives pycocotools' last bit."""
    shape = (*cells.shape[:-1], len(classes))
    chosen = empty(math.prod(shape))
    by_threshold = zip(cells, chosen.reshape(shape), strict=True)
    for source, target in by_threshold:  # `take` first copies its source, so give it small ones
        source.take(classes, axis=-1, out=target, mode="clip")
    return float(chosen.mean()) if chosen.size else math.nan


def summarize_classes(protocol: Protocol, curves: Curves) -> dict[str, Floats]:
    """AP, AP at each named threshold, and AR, for each class."""
    chosen = [f for f in figures(protocol) if not (f.is_recall or f.area_range or f.frequency)]
    columns = {}
    for figure in *chosen, Figure("AR", True):
        cells = figure.cells(protocol, curves)
        classes = cells.shape[-1]
        by_class = np.ascontiguousarray(np.moveaxis(cells, -1, 0))
        columns[figure.name] = (
            by_class.reshape(classes, -1).mean(axis=1) if cells.size else np.full(classes, np.nan)
        )
    return columns
