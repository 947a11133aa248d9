"""A row for each detection, object and image, with what became of it in the evaluation."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.column_tables import ColumnTable, id_column, object_column
from boxscore.detection.analysis.error_kinds import (
    KINDS,
    MISSED,
    NO_ERROR,
    ErrorPairs,
    classify_errors,
)
from boxscore.detection.analysis.match_status import MatchStatus, true_positive_pairs
from boxscore.detection.analysis.record_boxes import box_rows
from boxscore.detection.analysis.thresholds import as_background_threshold, ratios_and_counts
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.evaluation import Evaluation

NONE = -1
"""Stands for no row, such as the partner of a detection that is near no object."""

_KIND_NAMES = object_column([*KINDS, None])
_SHAPE_COLUMNS = {
    4: ("x", "y", "width", "height"),
    5: ("cx", "cy", "width", "height", "angle"),
    8: ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"),
}


class _Partners(NamedTuple):
    """For each detection or object, the row of its partner or NONE, and their overlap or NaN."""

    rows: Array
    overlaps: Floats


def detection_table(status: MatchStatus, background_threshold: float) -> ColumnTable:
    """List the detections of the scored images and categories, in the order of the input."""
    data = status.evaluation.data
    errors = classify_errors(status, as_background_threshold(background_threshold))
    partners = _partners(status, errors.pairs, "detection", "object", len(status.scores))

    rows = np.flatnonzero(data.detections.is_scored & status.reaches_threshold)
    return ColumnTable(
        detection=rows,
        **_describe_records(status.evaluation, data.detections, rows),
        score=status.scores[rows],
        status=_status_names(status.is_true_positive[rows], status.is_false_positive[rows], "fp"),
        kind=_KIND_NAMES[errors.of_detection[rows]],
        object=optional_rows(partners.rows[rows]),
        annotation_id=annotation_ids(data, partners.rows[rows]),
        object_name=category_names(data, data.objects, partners.rows[rows]),
        overlap=partners.overlaps[rows],
    )


def object_table(status: MatchStatus, background_threshold: float) -> ColumnTable:
    """List the objects of the scored images and categories, in the order of the input."""
    data = status.evaluation.data
    errors = classify_errors(status, as_background_threshold(background_threshold))
    partners = _partners(status, errors.fixable, "object", "detection", len(status.is_counted))
    kinds = np.full(len(status.is_counted), NO_ERROR)
    kinds[errors.missed] = MISSED
    kinds[errors.fixable.object] = errors.fixable.kind
    is_found = status.is_counted & ~errors.is_false_negative

    rows = np.flatnonzero(data.objects.is_scored)
    detections = partners.rows[rows]
    return ColumnTable(
        object=rows,
        annotation_id=annotation_ids(data, rows),
        **_describe_records(status.evaluation, data.objects, rows),
        area=status.evaluation.inputs.objects.area[rows],
        status=_status_names(is_found[rows], errors.is_false_negative[rows], "fn"),
        kind=_KIND_NAMES[kinds[rows]],
        detection=optional_rows(detections),
        detection_name=category_names(data, data.detections, detections),
        score=optional_scores(status, detections),
        overlap=partners.overlaps[rows],
    )


def image_table(status: MatchStatus) -> ColumnTable:
    """List the scored images in order of id, with their counts and ratios."""
    counts = status.count_by_image()
    ratios = ratios_and_counts(counts["tp"], counts["fp"], counts["tp"] + counts["fn"])
    return ColumnTable({**image_columns(status.evaluation.data), **counts, **ratios})


def image_columns(data: PairedData) -> ColumnTable:
    """Return the `image_id` and the `file_name` of each scored image. A name may be None."""
    truth = data.objects.dataset
    names = {**file_names(data.detections.dataset), **file_names(truth)}
    if truth.format not in ("coco", "ultralytics") and truth.images:
        # The ids are the stems of the files, and a reader may have found their full names.
        ids, known = truth.images.ids("id"), truth.images.optional_ids("file_name")
        pairs = zip(ids.tolist(), known.codes.tolist(), strict=True)
        names = {stem: stem if code < 0 else known.values[code] for stem, code in pairs}
    return ColumnTable(
        image_id=id_column(data.image_ids), file_name=object_column(map(names.get, data.image_ids))
    )


def category_names(data: PairedData, records: Records, rows: Array) -> Array:
    """Return the name of the category of each of `rows`, or its id as text, and None for NONE."""
    names = [
        str(each["id"] if each.get("name") is None else each["name"]) for each in data.categories
    ]
    return object_column([*names, None])[np.append(records.category, NONE)[rows]]


def annotation_ids(data: PairedData, rows: Array) -> Array:
    """Return the `id` of the objects in `rows`, and None for NONE or an object without one."""
    columns = data.objects.columns
    if "id" in columns.faults:  # Scoring does not use the ids, so they may hold anything.
        return np.full(len(rows), None)
    codes, ids = columns.optional_ids("id")
    return object_column([*ids, None])[np.append(codes, NONE)[rows]]


def optional_rows(rows: Array) -> Array:
    """Return `rows` as a column with None for NONE, which as an index would find the last row."""
    column = np.empty(len(rows), object)
    present = np.flatnonzero(rows != NONE)
    column[present] = rows[present]
    return column


def optional_scores(status: MatchStatus, rows: Array) -> Floats:
    """Return the score of each of `rows`, and NaN for NONE."""
    return np.append(status.scores, np.nan)[rows]


def _describe_records(evaluation: Evaluation, records: Records, rows: Array) -> dict[str, Array]:
    """Return the image, the category and the box of each of `rows`."""
    data = evaluation.data
    boxes = box_rows(evaluation, records).take(rows, axis=0)
    return {
        **image_columns(data).take(records.image[rows].astype(np.intp)),
        "category_id": id_column([each["id"] for each in data.categories])[records.category[rows]],
        "name": category_names(data, records, rows),
        **dict(zip(_SHAPE_COLUMNS[boxes.shape[1]], boxes.T, strict=True)),
    }


def _partners(
    status: MatchStatus, errors: ErrorPairs, own: str, other: str, size: int
) -> _Partners:
    """Find the partners of the detections or the objects, among the matches and then the `errors`.

    `own` and `other` are "detection" and "object", in either order.
    """
    partners = _Partners(np.full(size, NONE), np.full(size, np.nan))
    for pairs in true_positive_pairs(status), errors._asdict():
        partners.rows[pairs[own]] = pairs[other]
        partners.overlaps[pairs[own]] = pairs["overlap"]
    return partners


def _status_names(is_right: Array, is_wrong: Array, wrong: str) -> Array:
    return object_column(["ignored", "tp", wrong])[is_right + 2 * is_wrong]
