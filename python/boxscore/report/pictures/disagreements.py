"""Cards for the objects that one detector finds and another misses."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.column_tables import ColumnTable
from boxscore.detection.analysis.match_status import ScoreThreshold
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult
from boxscore.report.pictures.cards import Card, Gallery, Row, choose_varied
from boxscore.report.pictures.photos import PhotoFolder
from boxscore.report.pictures.shapes import Painter, format_score

_REASONS = {
    "missed": "{model} does not detect it",
    "low score": "{model} scores it {score}, under its threshold",
    "class": "{model} takes it for {detection_name}",
    "location": "{model} is off target, {measure} {overlap:.3f}",
}


class Detector(NamedTuple):
    """What became of each object in one model's result. The rows of two models agree."""

    name: str
    kept: ColumnTable
    """The `object_table` at the model's score threshold."""
    all_scores: ColumnTable
    painter: Painter
    measure: str

    @classmethod
    def of(
        cls,
        name: str,
        result: DetectionResult,
        threshold: ScoreThreshold | None,
        photos: PhotoFolder | None,
    ) -> "Detector":
        """Look up the objects of a result."""
        return cls(
            name,
            result.object_table(score_threshold=threshold),
            result.object_table(),
            Painter(result.evaluation, photos, prefix=f"{name}: "),
            overlap_name(result.protocol["iou_type"]),
        )

    @property
    def is_found(self) -> Array:
        """Flag the objects that the model finds at its threshold."""
        return self.kept["status"] == "tp"


def found_by_one(finder: Detector, other: Detector) -> Gallery:
    """Show the objects that only `finder` finds, first those on which the scores differ most."""
    indices = np.flatnonzero(finder.is_found & ~other.is_found)
    is_weak = other.all_scores["status"][indices] == "tp"
    other_scores = np.where(is_weak, other.all_scores["score"][indices], -np.inf)
    order = np.lexsort((-finder.kept["score"][indices], other_scores))
    indices, is_weak = indices[order], is_weak[order]

    kinds = other.kept["kind"][indices]
    kinds = np.where(is_weak & (kinds == "missed"), "low score", kinds)
    found = ColumnTable(finder.kept.take(indices), kind=kinds)
    chosen = choose_varied(found)
    cards = [
        _card(row, index, finder, other)
        for row, index in zip(found.take(chosen).rows(), indices[chosen], strict=True)
    ]
    return Gallery(f"Found by {finder.name} and not by {other.name}", cards, total=len(indices))


def _card(row: Row, index: int, finder: Detector, other: Detector) -> Card:
    """Show the object at `index` of the tables. The `kind` of its row says why `other` fails."""
    attempts = other.all_scores if row["kind"] == "low score" else other.kept
    (attempt,) = attempts.take(slice(index, index + 1)).rows()
    marks = [
        *finder.painter.objects(row["object"]),
        *finder.painter.detections("right", row["detection"]),
        *other.painter.detections("rival", attempt["detection"]),
    ]
    score = format_score(attempt["score"])
    fields = {**attempt, "model": other.name, "measure": other.measure, "score": score}
    reason = _REASONS[row["kind"]].format_map(fields)
    return Card(
        heading=row["name"],
        detail=f"{finder.name} scores it {format_score(row['score'])}. {reason}.",
        source=finder.painter.source(row["image_id"]),
        pictures=finder.painter.draw(row["image_id"], marks),
        classes=[row["name"]],
        kind=row["kind"],
    )
