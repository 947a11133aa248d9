"""Cards for a detector's worst failures, and for the labels that it casts doubt on."""

import math
from operator import itemgetter

from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.error_kinds import FALSE_POSITIVE_KINDS
from boxscore.detection.result import DetectionResult
from boxscore.report.pictures.cards import Card, Gallery, Row, choose_varied
from boxscore.report.pictures.shapes import Painter, format_score

WHOLE_IMAGES = 6
SUSPECTED_LABELS = 24
CANDIDATES = 2000
"""The close-ups are chosen among this many of the worst failures of each kind."""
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


def failure_galleries(errors: ErrorBreakdown, painter: Painter, measure: str) -> list[Gallery]:
    """Show false positives, misses and whole images. `measure` names the overlap, such as IoU."""
    by_class, by_kind = itemgetter("name"), itemgetter("kind")
    wrong = [
        row
        for kind in FALSE_POSITIVE_KINDS
        for row in errors.false_positives(CANDIDATES, kind=kind)
    ]
    wrong.sort(key=lambda row: (math.isnan(row["score"]), -row["score"], row["detection"]))
    false_positives = choose_varied(wrong, by_class, by_kind)
    misses = choose_varied(errors.misses(CANDIDATES), by_class)
    images = errors.worst_images(WHOLE_IMAGES)
    return [
        Gallery(
            "Most confident false positives",
            [_false_positive(row, painter, measure) for row in false_positives],
        ),
        Gallery("Largest missed objects", [_miss(row, painter) for row in misses]),
        Gallery(
            "Images with the most errors", [_image(row, errors, painter) for row in images], "large"
        ),
    ]


def label_gallery(result: DetectionResult, painter: Painter, measure: str) -> Gallery:
    """Show the annotations that are most likely to be wrong."""
    rows = result.label_errors(SUSPECTED_LABELS)
    return Gallery("", [_label_error(row, painter, measure) for row in rows])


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
