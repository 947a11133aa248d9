"""What the matches of panoptic segmentation mean."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from boxscore._core import __version__
from boxscore._utils.errors import warn
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.segmentation.panoptic_matching import ImageMatches
from boxscore.segmentation.panoptic_records import Category

FIGURES = ("PQ", "SQ", "RQ")
GROUPS = {"all": (True, False), "things": (True,), "stuff": (False,)}
"""The values of `isthing` that each group takes in."""


class PanopticResult(Result):
    """PQ, SQ and RQ for all categories, things, stuff and each category. `float(result)` is PQ."""

    def __init__(self, per_class: Sequence[Mapping[str, Any]], images: int) -> None:
        self.per_class = per_class
        self.metrics = {
            _key(figure, group): sum(row[figure] for row in rows) / len(rows) if rows else math.nan
            for group, rows in self._groups().items()
            for figure in FIGURES
        }
        self.protocol = {
            "metric": "PQ",
            "version": __version__,
            "iou_threshold": 0.5,
            "images": images,
            "categories": {group: len(rows) for group, rows in self._groups().items()},
        }

    def __float__(self) -> float:
        return self.metrics["PQ"]

    def _groups(self) -> dict[str, list[Mapping[str, Any]]]:
        """The rows that each group averages: those with any count."""
        counted = [row for row in self.per_class if not math.isnan(row["PQ"])]
        return {
            group: [row for row in counted if row["isthing"] in kinds]
            for group, kinds in GROUPS.items()
        }

    def _tables(self) -> Sequence[Table]:
        groups = self._groups()
        summary = [
            (group, *(self.metrics[_key(figure, group)] for figure in FIGURES), len(rows))
            for group, rows in groups.items()
        ]
        columns = (*FIGURES, "tp", "fp", "fn")
        classes = [(row["name"], *(row[column] for column in columns)) for row in groups["all"]]
        title = f"Panoptic quality (images: {self.protocol['images']})"
        return [
            Table(("group", *FIGURES, "categories"), summary, title, digits=4),
            Table(("category", *columns), classes, digits=4),
        ]


def summarise(images: Iterable[ImageMatches], categories: Mapping[int, Category]) -> PanopticResult:
    """Add up the matches of all images, and warn once of each kind of oddity in their truth."""
    ious: dict[int, list[float]] = defaultdict(list)
    false_positives: list[int] = []
    misses: list[int] = []
    doubts: dict[str, list[str]] = defaultdict(list)
    count = 0
    for image in images:
        count += 1
        for category, iou in image.matches:
            ious[category].append(iou)
        false_positives += image.false_positives
        misses += image.misses
        for kind, place in image.doubts.items():
            doubts[kind].append(place)
    for kind, places in doubts.items():
        warn(f"{places[0]}: {kind} ({len(places)} of {count} images)")

    fp, fn = Counter(false_positives), Counter(misses)
    per_class = [
        {"id": i, "name": name, "isthing": is_thing, **_quality(ious[i], fp[i], fn[i])}
        for i, (name, is_thing) in categories.items()
    ]
    return PanopticResult(per_class, count)


def _quality(ious: list[float], fp: int, fn: int) -> dict[str, float]:
    tp, iou = len(ious), sum(ious)
    weight = tp + fp / 2 + fn / 2
    pq, sq, rq = (iou / weight, iou / max(tp, 1), tp / weight) if weight else [math.nan] * 3
    return {"PQ": pq, "SQ": sq, "RQ": rq, "tp": tp, "fp": fp, "fn": fn}


def _key(figure: str, group: str) -> str:
    return figure if group == "all" else f"{figure}_{group}"
