"""Cards for a detector's worst failures, and for the labels that it casts doubt on."""

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.column_tables import ColumnTable
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.match_status import ScoreThreshold
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult
from boxscore.report.pictures.cards import Card, Gallery, Row, choose_varied
from boxscore.report.pictures.shapes import Painter, format_score

WHOLE_IMAGES = 6
SUSPECTED_LABELS = 24
MAX_OUTLINES = 30
"""The most outlines of each color on one photo."""

_FALSE_POSITIVES = {
    "class": "on {object_name}, {measure} {overlap:.3f}",
    "location": "off target, {measure} {overlap:.3f}",
    "both": "near {object_name}, {measure} {overlap:.3f}",
    "duplicate": "already found, {measure} {overlap:.3f}",
    "background": "near no labeled object",
}
_LABEL_ERRORS = {
    "missing": "detected with score {score}, but not labeled",
    "mislabeled": "detected as {detection_name} with score {score}",
    "misplaced": "detected at {measure} {overlap:.3f} with score {score}",
    "duplicate": "labeled twice, {measure} {overlap:.3f}",
}


def failure_galleries(
    result: DetectionResult,
    score_threshold: ScoreThreshold | None,
    errors: ErrorBreakdown,
    painter: Painter,
) -> list[Gallery]:
    """Show the false positives, the misses and the worst images at a score threshold.

    `errors` is the result's breakdown at that threshold.
    """
    detections = result.detection_table(score_threshold=score_threshold)
    objects = result.object_table(score_threshold=score_threshold)
    wrong = _largest_first(detections, detections["status"] == "fp", "score")
    missed = _largest_first(objects, objects["kind"] == "missed", "area")
    measure = overlap_name(result.protocol["iou_type"])

    wrong_rows, missed_rows = (each.take(choose_varied(each)).rows() for each in (wrong, missed))
    images = errors.worst_images(WHOLE_IMAGES)
    return [
        Gallery(
            "Most confident false positives",
            [_false_positive(row, painter, measure) for row in wrong_rows],
            total=wrong.row_count,
        ),
        Gallery(
            "Largest missed objects",
            [_miss(row, painter) for row in missed_rows],
            total=missed.row_count,
        ),
        Gallery(
            "Images with the most errors", [_image(row, errors, painter) for row in images], "large"
        ),
    ]


def label_gallery(result: DetectionResult, painter: Painter) -> Gallery:
    """Show the annotations that are most likely to be wrong."""
    rows = result.label_errors(SUSPECTED_LABELS)
    measure = overlap_name(result.protocol["iou_type"])
    return Gallery("", [_label_error(row, painter, measure) for row in rows])


def _largest_first(table: ColumnTable, is_chosen: Array, column: str) -> ColumnTable:
    rows = np.flatnonzero(is_chosen)
    return table.take(rows[np.argsort(-table[column][rows], kind="stable")])


def _false_positive(row: Row, painter: Painter, measure: str) -> Card:
    marks = painter.objects(row["object"]) + painter.detections("wrong", row["detection"])
    return Card(
        heading=f"{row['name']} {format_score(row['score'])}",
        detail=_FALSE_POSITIVES[row["kind"]].format(measure=measure, **row),
        source=painter.source(row["image_id"]),
        pictures=painter.draw(row["image_id"], marks),
        classes=_names(row["name"], row["object_name"]),
        kind=row["kind"],
    )


def _miss(row: Row, painter: Painter) -> Card:
    return Card(
        heading=row["name"],
        detail=f"area {row['area']:,.0f}",
        source=painter.source(row["image_id"]),
        pictures=painter.draw(row["image_id"], painter.objects(row["object"])),
        classes=[row["name"]],
        kind="missed",
    )


def _image(row: Row, errors: ErrorBreakdown, painter: Painter) -> Card:
    rows = errors.of_image(row["image_id"])
    right, wrong, unmatched = (rows[status][:MAX_OUTLINES] for status in ("tp", "fp", "fn"))
    marks = [
        *painter.detections("right", *right),
        *painter.objects(*unmatched),
        *painter.detections("wrong", *wrong),
    ]
    return Card(
        heading=f"{row['fp']:,} wrong, {row['fn']:,} not found",
        detail=f"{row['tp']:,} right",
        source=painter.source(row["image_id"]),
        pictures=painter.draw(row["image_id"], marks, whole=True),
        classes=_names(*map(painter.detection_name, wrong), *map(painter.object_name, unmatched)),
    )


def _label_error(row: Row, painter: Painter, measure: str) -> Card:
    marks = painter.objects(row["object"], row["duplicate_of"])
    marks += painter.detections("wrong", row["detection"])
    names = _names(row["object_name"], row["detection_name"])
    fields = {**row, "measure": measure, "score": format_score(row["score"])}
    return Card(
        heading=names[0],
        detail=_LABEL_ERRORS[row["kind"]].format_map(fields),
        source=painter.source(row["image_id"]),
        pictures=painter.draw(row["image_id"], marks),
        classes=names,
        kind=row["kind"],
    )


def _names(*names: str | None) -> list[str]:
    return [name for name in dict.fromkeys(names) if name is not None]
