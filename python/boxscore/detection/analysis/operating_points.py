"""Precision, recall and F1 at a score threshold. They come from counts, without interpolation."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.column_tables import ColumnTable
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import (
    GIVEN_PER_CLASS,
    MatchStatus,
    ScoreThreshold,
    keep_best_scores,
    keep_scores_from,
)
from boxscore.detection.analysis.thresholds import (
    NO_TARGETS,
    Conditions,
    Targets,
    best_threshold,
    distinct_scores,
    ratios_and_counts,
    ratios_at,
    round_threshold,
)
from boxscore.detection.data.columns import Id


class OperatingPoints(Result):
    """Precision, recall and F1 at a score threshold. `float()` gives the F1 over all classes.

    `DetectionResult.operating_points` returns it. Where no threshold gives a true positive, the
    best is to keep nothing, and the threshold is infinite.

    Attributes:
        metrics: `precision`, `recall` and `F1` of the pooled `tp`, `fp` and `fn`, and `macro_F1`,
            the mean F1 of the classes that have objects.
        per_class: Each class's `score_threshold`, ratios and counts. If `min_precision` or
            `min_recall` was given, `meets_target` says whether a class reaches it, and `protocol`
            has the same for the pooled counts.
        rounded_thresholds: Each class's threshold as it is printed: rounded down, with as many
            digits as it takes to keep the same detections.
        conditions: The IoU and score thresholds, in words.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> detections = [{**truth[0], "score": score} for score in (0.9906, 0.3)]
    >>> points = evaluate(truth, detections).operating_points()
    >>> float(points), points.per_class[0]["score_threshold"], points.rounded_thresholds
    (1.0, 0.9906, [0.99])
    """

    def __init__(
        self,
        *,
        metrics: dict[str, float],
        per_class: Rows,
        rounded_thresholds: list[float],
        protocol: dict[str, Any],
        conditions: Conditions,
    ) -> None:
        self.metrics = metrics
        self.per_class = per_class
        self.rounded_thresholds = rounded_thresholds
        self.protocol = protocol
        self.conditions = conditions

    def __float__(self) -> float:
        return self.metrics["F1"]

    @property
    def thresholds(self) -> dict[Id, float]:
        """Each class's threshold by its id, as `operating_points` takes them for other data."""
        return {row["id"]: row["score_threshold"] for row in self.per_class}

    def _tables(self) -> Sequence[Table]:
        classes = Rows(
            {**row, "score_threshold": threshold}
            for row, threshold in zip(self.per_class, self.rounded_thresholds, strict=True)
            if row["tp"] or row["fp"] or row["fn"]
        )
        title = f"Operating point at {self.conditions}"
        if self.protocol.get("meets_target") is False:
            title += ". Over all classes, the target is not met"
        return [Rows([self.metrics]).table(title), classes.table()]


class _Choice(NamedTuple):
    """A score threshold for each class, and how they were chosen."""

    exact: Floats
    rounded: Floats
    setting: float | str | None
    """What `protocol` records as `score_threshold`."""
    description: str


def find_operating_points(
    status: MatchStatus,
    score_threshold: ScoreThreshold | str,
    min_precision: float | None = None,
    min_recall: float | None = None,
) -> OperatingPoints:
    """Choose each class's threshold, and count the detections that reach it."""
    targets = Targets.checked(min_precision, min_recall)
    choice = _choose_thresholds(status, score_threshold, targets)

    tp = _count_kept(status, status.is_true_positive, choice.exact)
    fp = _count_kept(status, status.is_false_positive, choice.exact)
    by_class = ratios_and_counts(tp, fp, status.num_truth)
    pooled = ratios_and_counts(tp.sum(), fp.sum(), status.num_truth.sum())
    metrics = {name: value.item() for name, value in pooled.items()}
    class_f1 = by_class["F1"][status.num_truth > 0]
    metrics["macro_F1"] = float(class_f1.mean()) if class_f1.size else math.nan

    protocol = status.describe("operating points", score_threshold=choice.setting)
    if targets != NO_TARGETS:
        by_class["meets_target"] = targets.are_met(by_class["precision"], by_class["recall"])
        meets_target = bool(targets.are_met(pooled["precision"], pooled["recall"]))
        protocol.update(targets._asdict(), meets_target=meets_target)
    return OperatingPoints(
        metrics=metrics,
        per_class=status.evaluation.class_rows({"score_threshold": choice.exact, **by_class}),
        rounded_thresholds=choice.rounded.tolist(),
        protocol=protocol,
        conditions=status.conditions._replace(scores=choice.description),
    )


def score_curves(status: MatchStatus, class_index: int | None) -> ColumnTable:
    """Compute the ratios and counts at each distinct score, of one class or of all pooled."""
    is_chosen, num_truth = status.is_positive, status.num_truth.sum()
    if class_index is not None:
        is_chosen &= status.detection_classes == class_index
        num_truth = status.num_truth[class_index]
    scores = status.scores[is_chosen]
    thresholds = distinct_scores(scores)
    ratios = ratios_at(thresholds, scores, status.is_true_positive[is_chosen], num_truth)
    return ColumnTable(score_threshold=thresholds, **ratios)


def _choose_thresholds(
    status: MatchStatus, score_threshold: ScoreThreshold | str, targets: Targets
) -> _Choice:
    if isinstance(score_threshold, str):
        check_choice(score_threshold, "score_threshold", ("best_per_class", "best"))
        if score_threshold == "best":
            return _shared_threshold(keep_best_scores(status, targets))
        return _best_by_class(status, targets)
    if targets != NO_TARGETS:
        raise InputError(
            "min_precision and min_recall choose the threshold, so score_threshold must be 'best' "
            "or 'best_per_class' with them"
        )
    kept = keep_scores_from(status, score_threshold)
    if (by_class := kept.class_thresholds) is not None:
        return _Choice(by_class, by_class, GIVEN_PER_CLASS, "with the score given for each class")
    return _shared_threshold(kept)


def _shared_threshold(status: MatchStatus) -> _Choice:
    classes = len(status.num_truth)
    return _Choice(
        np.full(classes, status.score_threshold),
        np.full(classes, status.rounded_threshold),
        status.score_threshold,
        status.conditions.scores,
    )


def _best_by_class(status: MatchStatus, targets: Targets) -> _Choice:
    matches, is_positive = status.evaluation.matches, status.is_positive
    exact, rounded = [], []
    for (start, end), num_truth in zip(pairwise(matches.starts), status.num_truth, strict=True):
        rows = matches.ranked["detection"][start:end]
        rows = rows[is_positive[rows]]
        scores = status.scores[rows]
        threshold = best_threshold(scores, status.is_true_positive[rows], num_truth, targets)
        exact.append(threshold)
        rounded.append(round_threshold(threshold, scores))
    description = f"with the score of {targets} in each class"
    return _Choice(np.array(exact), np.array(rounded), "best_per_class", description)


def _count_kept(status: MatchStatus, is_chosen: Array, thresholds: Floats) -> Array:
    """Count, by class, the chosen detections that reach their class's threshold."""
    classes = status.detection_classes[is_chosen]
    return status.count_by_class(classes[status.scores[is_chosen] >= thresholds[classes]])
