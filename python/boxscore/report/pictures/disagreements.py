"""Cards for the objects that one detector finds and another misses."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.column_tables import ColumnTable
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult
from boxscore.report.pictures.cards import Card, Gallery, Row, choose_varied
from boxscore.report.pictures.failures import CANDIDATES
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
        cls, name: str, result: DetectionResult, threshold: float | None, photos: PhotoFolder | None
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
    chosen = indices[order[:CANDIDATES]]

    tables = finder.kept, other.kept, other.all_scores
    rows = [
        {**found, "attempt": _attempt(kept, at_any_score)}
        for found, kept, at_any_score in zip(
            *(table.take(chosen).rows() for table in tables), strict=True
        )
    ]
    varied = choose_varied(rows, itemgetter("name"), lambda row: row["attempt"]["kind"])
    heading = f"Found by {finder.name} and not by {other.name} ({len(indices):,})"
    return Gallery(heading, [_card(row, finder, other) for row in varied])


def _attempt(kept: Row, at_any_score: Row) -> Row:
    """Return what a model has in place of a match, with a `kind` that says why it is none."""
    if kept["kind"] == "missed" and at_any_score["status"] == "tp":
        return {**at_any_score, "kind": "low score"}
    return kept


def _card(row: Row, finder: Detector, other: Detector) -> Card:
    attempt = row["attempt"]
    marks = [
        *finder.painter.objects(row["object"]),
        *finder.painter.detections("right", row["detection"]),
        *other.painter.detections("rival", attempt["detection"]),
    ]
    score = format_score(attempt["score"])
    fields = {**attempt, "model": other.name, "measure": other.measure, "score": score}
    reason = _REASONS[attempt["kind"]].format_map(fields)
    return Card(
        heading=row["name"],
        detail=f"{finder.name} scores it {format_score(row['score'])}. {reason}.",
        source=finder.painter.source(row["image_id"]),
        pictures=finder.painter.draw(row["image_id"], marks),
        classes=[row["name"]],
        kind=attempt["kind"],
    )
