"""The summary figures: which there are, and the mean that each is."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.ranking import Curves
from boxscore.detection.protocols import Protocol

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}
"""LVIS's groups of categories, by the value of a category's `frequency`."""

_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class Figure(NamedTuple):
    name: str
    is_recall: bool = False
    threshold: float | None = None
    """None for the mean over all."""
    area_range: int = 0
    cap: int = -1
    frequency: str | None = None

    def place(self, protocol: Protocol) -> tuple[int, Array | slice]:
        """Where its values stand in a table by area range, threshold and class."""
        if self.threshold is None:
            return self.area_range, slice(None)
        return self.area_range, protocol.threshold_rows(self.threshold)

    def takes_in(self, classes: Sequence[Mapping[str, Any]]) -> Array:
        """For each class, whether it belongs to the figure's group."""
        if self.frequency is None:
            return np.ones(len(classes), bool)
        return np.array([row["frequency"] == self.frequency for row in classes], bool)

    def mean(self, protocol: Protocol, curves: Curves, classes: Array) -> float:
        """One pairwise sum in the order threshold, recall, class gives pycocotools' last bit."""
        terms = self._terms(curves, lambda table: table[self.place(protocol)].take(classes, axis=1))
        return float(np.add.reduce(terms.ravel())) / terms.size if terms.size else math.nan

    def means_by_class(self, protocol: Protocol, curves: Curves) -> Floats:
        terms = self._terms(curves, lambda table: table[self.place(protocol)].T[..., None].copy())
        if terms.size == 0:
            return np.full(len(terms), np.nan)
        return terms.reshape(len(terms), -1).mean(axis=1)

    def _terms(self, curves: Curves, choose: Callable[[Array], Array]) -> Floats:
        if self.is_recall:
            return choose(curves.recall[self.cap])
        return curves.ap_terms(choose(curves.numbers))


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
    has_objects, metrics = ~np.isnan(curves.recall[0, :, 0]), {}
    for figure in figures(protocol):
        (counted,) = (has_objects[figure.area_range] & figure.takes_in(classes)).nonzero()
        metrics[figure.name] = figure.mean(protocol, curves, counted)
    return metrics


def summarize_classes(protocol: Protocol, curves: Curves) -> dict[str, Floats]:
    """AP, AP at each named threshold, and AR, for each class."""
    chosen = [f for f in figures(protocol) if not (f.is_recall or f.area_range or f.frequency)]
    return {f.name: f.means_by_class(protocol, curves) for f in (*chosen, Figure("AR", True))}
