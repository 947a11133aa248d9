"""Annotations that are likely to be wrong, because a detector confidently disagrees with them.

A suspicion is a product of factors from 0 to 1: how far the detection can be trusted, how well the
overlaps fit the kind of error, how little another detection supports the annotation as it is, and
how rare that kind of disagreement is. It ranks the suspects, and is not a probability.
bench/label_errors.py measures the ranking on planted errors.
"""

from typing import NamedTuple

import numpy as np

from boxscore._core import suppression
from boxscore._core.curves import order_by_score
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.column_tables import object_column
from boxscore._utils.errors import as_count
from boxscore._utils.tables import Rows
from boxscore.detection.analysis.error_kinds import argmax_by_group
from boxscore.detection.analysis.match_status import (
    MatchStatus,
    inputs_across_classes,
    inputs_among_objects,
    match_status,
)
from boxscore.detection.analysis.record_boxes import as_nms_boxes, box_rows, have_area
from boxscore.detection.analysis.tables import (
    NONE,
    annotation_ids,
    category_names,
    image_columns,
    optional_rows,
    optional_scores,
)
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import overlapping_pairs

KINDS = ("missing", "mislabeled", "misplaced", "duplicate")
MISSING, MISLABELED, MISPLACED, DUPLICATE = range(len(KINDS))

NEAR, SAME_PLACE, WELL_PLACED, IDENTICAL = 0.1, 0.5, 0.75, 0.9
"""Overlaps from which two shapes are related, show one object, agree on its outline, or are one."""

_EXPECTED_ERROR_RATE = 0.03
"""The share of the objects that is taken to have an error of one kind."""
_MIN_OBJECTS = 100
"""Shares are taken of at least so many objects, so that a few suspects never count as many."""
_MIN_TRUE_POSITIVES = 20
"""Ranks are measured against at least so many, so that trust falls slowly in a tiny dataset."""
_MISPLACED_WEIGHT = 0.5
"""A detector is less sure of an outline than its score says."""
_MIN_FALSE_POSITIVES = 1000
"""Only the best-scoring false positives are examined: one for each object, and at least these."""


class _Suspects(NamedTuple):
    """Suspected errors. Detections and objects are given by their rows in the input, or NONE."""

    kind: Array
    suspicion: Floats
    detection: Array
    object: Array
    overlap: Floats
    duplicate_of: Array

    @classmethod
    def of_kind(
        cls,
        kind: int,
        suspicion: Floats,
        detections: Array | int = NONE,
        objects: Array | int = NONE,
        overlaps: Floats | float = np.nan,
        duplicate_of: Array | int = NONE,
    ) -> "_Suspects":
        columns = kind, suspicion, detections, objects, overlaps, duplicate_of
        return cls(*np.broadcast_arrays(*columns)).take(np.flatnonzero(suspicion > 0))

    def take(self, chosen: Array | slice) -> "_Suspects":
        return _Suspects(*(column[chosen] for column in self))


class _Evidence(NamedTuple):
    """What the detections say about the annotations."""

    false_positives: Array
    """The rows of those that are examined."""
    trust: Floats
    """For each of those and each true positive, by row, how far its score can be trusted."""
    support: Floats
    """For each object, the most trust in a true positive that fits it best, times that fit."""
    detections: Array
    """With the next four: each pair of an examined detection and an object near it."""
    objects: Array
    overlaps: Floats
    is_same_class: Array
    is_best_fit: Array
    """Whether the object is the one of its class that the detection overlaps most."""


def find_label_errors(evaluation: Evaluation, limit: int | None) -> Rows:
    """Rank the suspected errors of all kinds together."""
    if limit is not None:
        limit = as_count(limit, "limit", least=0)
    thresholds = evaluation.protocol.iou_thresholds
    status = match_status(evaluation, min(thresholds, key=lambda each: abs(each - SAME_PLACE)))
    evidence = _gather_evidence(status)
    disagreements = _missing(status, evidence), *_mislabeled_and_misplaced(status, evidence)
    parts = [_discount_if_common(status, suspects) for suspects in disagreements]
    parts.append(_duplicates(status, evidence))

    # Each detection and each object is reported once, under its likeliest kind.
    suspects = _Suspects(*map(np.concatenate, zip(*parts, strict=True)))
    suspects = suspects.take(order_by_score(suspects.suspicion))
    suspects = suspects.take(_is_first(suspects.detection))
    suspects = suspects.take(_is_first(suspects.object))
    return _as_rows(status, suspects.take(slice(limit)))


def _gather_evidence(status: MatchStatus) -> _Evidence:
    false_positives = _best_false_positives(status)
    is_examined = status.is_true_positive.copy()
    is_examined[false_positives] = True
    trust = _trust(status, np.flatnonzero(is_examined))

    # An ignored object is labeled too, so a detection on it shows no missing label.
    is_labeled = status.evaluation.data.objects.is_scored
    pairs = overlapping_pairs(inputs_across_classes(status, is_labeled, is_examined), NEAR)
    detections, objects = pairs["detection"].astype(np.intp), pairs["object"].astype(np.intp)
    overlaps = pairs["overlap"].copy()
    is_same_class = status.detection_classes[detections] == status.object_classes[objects]

    fits = np.flatnonzero(is_same_class & status.is_counted[objects])
    best_fits = fits[argmax_by_group(overlaps[fits], detections[fits])]
    is_best_fit = np.zeros(len(pairs), bool)
    is_best_fit[best_fits] = True

    votes = best_fits[status.is_true_positive[detections[best_fits]]]
    strengths = trust[detections[votes]] * _ramp(overlaps[votes], NEAR, WELL_PLACED)
    support = np.zeros(len(status.is_counted))
    np.maximum.at(support, objects[votes], strengths)
    return _Evidence(
        false_positives, trust, support, detections, objects, overlaps, is_same_class, is_best_fit
    )


def _best_false_positives(status: MatchStatus) -> Array:
    rows = np.flatnonzero(status.is_false_positive & ~np.isnan(status.scores))
    count = max(int(status.num_truth.sum()), _MIN_FALSE_POSITIVES)
    if len(rows) <= count:
        return rows
    scores = status.scores.take(rows)
    return rows.compress(scores >= np.partition(scores, -count)[-count])


def _trust(status: MatchStatus, rows: Array) -> Floats:
    """Rate the scores of `rows` by their order alone, so that any scale of scores will do.

    Trust is 1 for the best, and 1/2 once there are as many better detections as true positives.
    Objects that the model never finds say nothing of its scores, so they are not counted.
    """
    rows = rows[order_by_score(status.scores[rows])]
    rising = -status.scores[rows]
    better = np.searchsorted(rising, rising)
    trust = np.zeros(len(status.scores))
    true_positives = max(int(np.count_nonzero(status.is_true_positive)), _MIN_TRUE_POSITIVES)
    trust[rows] = 1 / (1 + better / true_positives)
    return trust


def _discount_if_common(status: MatchStatus, suspects: _Suspects) -> _Suspects:
    """Lower the suspicions of a kind that has many strong ones, which show a habit of the model."""
    expected = _EXPECTED_ERROR_RATE * max(int(status.num_truth.sum()), _MIN_OBJECTS)
    observed = np.sum(suspects.suspicion**2)
    return suspects._replace(suspicion=suspects.suspicion * expected / (expected + observed))


def _missing(status: MatchStatus, evidence: _Evidence) -> _Suspects:
    """Suspect a missing label under each false positive that no object explains."""
    may_be_misplaced = evidence.is_same_class & (evidence.support[evidence.objects] == 0)
    explains = np.where(may_be_misplaced, 1, _ramp(evidence.overlaps, 0, SAME_PLACE))
    explained = np.zeros(len(status.scores))
    np.maximum.at(explained, evidence.detections, explains)

    rows = evidence.false_positives
    rows = _one_for_each_place(status, rows[explained[rows] < 1])
    return _Suspects.of_kind(MISSING, evidence.trust[rows] * (1 - explained[rows]), rows)


def _one_for_each_place(status: MatchStatus, rows: Array) -> Array:
    """Keep the best-scoring of the detections that lie on one spot, whatever their classes."""
    evaluation = status.evaluation
    boxes = as_nms_boxes(box_rows(evaluation, evaluation.data.detections).take(rows, axis=0))
    images = evaluation.inputs.detections.image[rows].astype(np.int64)
    scores = status.scores[rows]
    suppress = suppression.nms if boxes.shape[1] == 4 else suppression.rotated_nms
    kept = suppress(boxes, scores, images, -np.inf, len(rows), "iou", SAME_PLACE, False)
    return rows[kept[have_area(boxes[kept])]]


def _mislabeled_and_misplaced(
    status: MatchStatus, evidence: _Evidence
) -> tuple[_Suspects, _Suspects]:
    """Suspect each object that a detection contradicts in its class, or in its outline."""
    _, trust, support, detections, objects, overlaps, is_same_class, is_best_fit = evidence

    # A detection that fits an object of its own class well says nothing against any other, and
    # a true positive speaks only of the object that it fits best.
    best_fit = np.zeros(len(status.scores))
    best_fit[detections[is_best_fit]] = overlaps[is_best_fit]
    is_relevant = (status.is_false_positive[detections] | is_best_fit) & status.is_counted[objects]
    misfit = 1 - _ramp(best_fit[detections], SAME_PLACE, WELL_PLACED)

    # Support for a label weighs more, the less the detection that contradicts it is trusted.
    against, in_favor = trust[detections], support[objects]
    doubt = (1 - in_favor) * against / (against + in_favor)
    conflict = np.where(is_relevant, against * misfit * doubt, 0)

    other_class = np.where(is_same_class, 0, conflict * _ramp(overlaps, NEAR, WELL_PLACED) ** 2)
    other_outline = np.where(is_same_class, conflict * _ramp(overlaps, 0, SAME_PLACE) ** 2, 0)
    other_outline *= _MISPLACED_WEIGHT
    return (
        _Suspects.of_kind(MISLABELED, other_class, detections, objects, overlaps),
        _Suspects.of_kind(MISPLACED, other_outline, detections, objects, overlaps),
    )


def _duplicates(status: MatchStatus, evidence: _Evidence) -> _Suspects:
    """Of two objects of one class on one spot, suspect the one with less support, or the later."""
    pairs = overlapping_pairs(inputs_among_objects(status), SAME_PLACE)
    copies, originals = pairs["detection"].astype(np.intp), pairs["object"].astype(np.intp)
    support = evidence.support
    is_tied = support[copies] == support[originals]
    is_weaker = np.where(is_tied, copies > originals, support[copies] < support[originals])
    likeness = _ramp(pairs["overlap"], SAME_PLACE, IDENTICAL)
    suspicion = np.where(is_weaker, likeness * (1 - support[copies]), 0)
    return _Suspects.of_kind(DUPLICATE, suspicion, NONE, copies, pairs["overlap"], originals)


def _ramp(overlaps: Floats, low: float, high: float) -> Floats:
    """Rise in a straight line from 0 at `low` to 1 at `high`."""
    return np.clip((overlaps - low) / (high - low), 0, 1)


def _is_first(rows: Array) -> Array:
    """Flag the first occurrence of each row, and every NONE."""
    positions = np.arange(len(rows))
    first = np.full(rows.max(initial=0) + 2, len(rows))  # The last entry is that of NONE.
    np.minimum.at(first, rows, positions)
    return (rows == NONE) | (first[rows] == positions)


def _as_rows(status: MatchStatus, suspects: _Suspects) -> Rows:
    data = status.evaluation.data
    is_missing = suspects.kind == MISSING
    images = np.empty(len(is_missing), np.intp)
    images[is_missing] = data.detections.image[suspects.detection[is_missing]]
    images[~is_missing] = data.objects.image[suspects.object[~is_missing]]
    columns = {
        "kind": object_column(KINDS)[suspects.kind],
        "suspicion": suspects.suspicion,
        **image_columns(data).take(images),
        "object": optional_rows(suspects.object),
        "annotation_id": annotation_ids(data, suspects.object),
        "object_name": category_names(data, data.objects, suspects.object),
        "detection": optional_rows(suspects.detection),
        "detection_name": category_names(data, data.detections, suspects.detection),
        "score": optional_scores(status, suspects.detection),
        "overlap": suspects.overlap,
        "duplicate_of": optional_rows(suspects.duplicate_of),
        "duplicate_of_id": annotation_ids(data, suspects.duplicate_of),
    }
    return Rows.from_columns(columns)
