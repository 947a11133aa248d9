"""Precision, recall and F1 at a score threshold. They come from counts, without interpolation."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import (
    MatchStatus,
    keep_best_scores,
    keep_scores_from,
)
from boxscore.detection.analysis.thresholds import Conditions, best_f1_threshold, round_threshold


class OperatingPoints(Result):
    """Precision, recall and F1 at a score threshold. `float()` gives the F1 over all classes.

    `DetectionResult.operating_points` returns it. Where no threshold gives a true positive, the
    best is to keep nothing, and the threshold is infinite.

    Attributes:
        metrics: `precision`, `recall` and `F1` of the pooled `tp`, `fp` and `fn`, and `macro_F1`,
            the mean F1 of the classes that have objects.
        per_class: Each class's `score_threshold`, ratios and counts.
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

    def _tables(self) -> Sequence[Table]:
        classes = Rows(
            {**row, "score_threshold": threshold}
            for row, threshold in zip(self.per_class, self.rounded_thresholds, strict=True)
            if row["tp"] or row["fp"] or row["fn"]
        )
        title = f"Operating point at {self.conditions}"
        return [Rows([self.metrics]).table(title), classes.table()]


class _ClassThresholds(NamedTuple):
    exact: Floats
    rounded: Floats


def find_operating_points(status: MatchStatus, score_threshold: float | str) -> OperatingPoints:
    """Choose each class's threshold, and count the detections that reach it."""
    if isinstance(score_threshold, str):
        check_choice(score_threshold, "score_threshold", ("best_per_class", "best"))

    if score_threshold == "best_per_class":
        thresholds = _best_threshold_by_class(status)
        protocol = status.describe("operating points", score_threshold=score_threshold)
        conditions = status.conditions._replace(scores="with the score of best F1 in each class")
    else:
        if isinstance(score_threshold, str):
            status = keep_best_scores(status)
        else:
            status = keep_scores_from(status, score_threshold)
        classes = len(status.num_truth)
        thresholds = _ClassThresholds(
            np.full(classes, status.score_threshold), np.full(classes, status.rounded_threshold)
        )
        protocol = status.describe("operating points")
        conditions = status.conditions

    tp = _count_kept(status, status.is_true_positive, thresholds.exact)
    fp = _count_kept(status, status.is_false_positive, thresholds.exact)
    by_class = _ratios_and_counts(tp, fp, status.num_truth)
    pooled = _ratios_and_counts(tp.sum(), fp.sum(), status.num_truth.sum())
    metrics = {name: value.item() for name, value in pooled.items()}
    class_f1 = by_class["F1"][status.num_truth > 0]
    metrics["macro_F1"] = float(class_f1.mean()) if class_f1.size else math.nan
    return OperatingPoints(
        metrics=metrics,
        per_class=status.evaluation.class_rows({"score_threshold": thresholds.exact, **by_class}),
        rounded_thresholds=thresholds.rounded.tolist(),
        protocol=protocol,
        conditions=conditions,
    )


def _best_threshold_by_class(status: MatchStatus) -> _ClassThresholds:
    matches = status.evaluation.matches
    is_candidate = status.is_positive & ~np.isnan(status.scores)
    exact, rounded = [], []
    for (start, end), num_truth in zip(pairwise(matches.starts), status.num_truth, strict=True):
        rows = matches.ranked["detection"][start:end]
        rows = rows[is_candidate[rows]]
        scores = status.scores[rows]
        threshold = best_f1_threshold(scores, status.is_true_positive[rows], num_truth)
        exact.append(threshold)
        rounded.append(round_threshold(threshold, scores))
    return _ClassThresholds(np.array(exact), np.array(rounded))


def _count_kept(status: MatchStatus, is_chosen: Array, thresholds: Floats) -> Array:
    """Count, by class, the chosen detections that reach their class's threshold."""
    classes = status.detection_classes[is_chosen]
    return status.count_by_class(classes[status.scores[is_chosen] >= thresholds[classes]])


def _ratios_and_counts(tp: Array, fp: Array, num_truth: Array) -> dict[str, Array]:
    fn = num_truth - tp
    with np.errstate(invalid="ignore"):  # An undefined ratio is 0 / 0, which gives NaN.
        precision = tp / (tp + fp)
        recall = tp / (tp + fn)
        f1 = 2 * tp / (2 * tp + fp + fn)
    return {"precision": precision, "recall": recall, "F1": f1, "tp": tp, "fp": fp, "fn": fn}
