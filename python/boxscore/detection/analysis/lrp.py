"""Optimal LRP: the least localization-recall-precision error that a score threshold gives.

The definition is that of Oksuz, Cam, Kalkan and Akbas, "One Metric to Measure them All" (2021).
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import MatchStatus, true_positive_pairs
from boxscore.detection.analysis.thresholds import distinct_scores, ratios_at, round_threshold

FIGURES = ("oLRP", "oLRP_loc", "oLRP_fp", "oLRP_fn")


class OptimalLRP(Result):
    """Optimal LRP and its three parts, all errors from 0 to 1. `float()` gives `oLRP`.

    `DetectionResult.lrp` returns it.

    Attributes:
        metrics: `oLRP`, and at the thresholds that give it: `oLRP_loc`, the mean of 1 - IoU over
            the true positives; `oLRP_fp`, which is 1 - precision; and `oLRP_fn`, which is
            1 - recall. Each is the mean over the classes in which it is defined.
        per_class: The same for each class, with its `score_threshold`.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> lrp = evaluate(truth, [{**truth[0], "bbox": [0, 0, 10, 7.5], "score": 0.9}]).lrp()
    >>> float(lrp), lrp.metrics["oLRP_loc"], lrp.per_class[0]["score_threshold"]
    (0.5, 0.25, 0.9)
    """

    def __init__(
        self, per_class: Rows, rounded_thresholds: list[float], protocol: dict[str, Any], title: str
    ) -> None:
        self.metrics = {
            name: _mean_of_defined([row[name] for row in per_class]) for name in FIGURES
        }
        self.per_class = per_class
        self.protocol = protocol
        self._rounded_thresholds = rounded_thresholds
        self._title = title

    def __float__(self) -> float:
        return self.metrics["oLRP"]

    def _tables(self) -> Sequence[Table]:
        classes = Rows(
            {**row, "score_threshold": threshold}
            for row, threshold in zip(self.per_class, self._rounded_thresholds, strict=True)
            if not math.isnan(row["oLRP"])
        )
        return [Rows([self.metrics]).table(self._title), classes.table()]


class _Optimum(NamedTuple):
    """The figures of one class, in the order of `FIGURES`, and the threshold that gives them."""

    error: float = math.nan
    localization: float = math.nan
    false_positives: float = math.nan
    false_negatives: float = math.nan
    score_threshold: float = math.nan


def optimal_lrp(status: MatchStatus) -> OptimalLRP:
    """Find the score threshold of least LRP error in each class."""
    if status.iou_threshold >= 1:
        raise InputError(f"LRP needs an iou_threshold below 1, got {status.iou_threshold}")
    matches = status.evaluation.matches
    pairs = true_positive_pairs(status)
    overlaps = np.zeros(len(status.scores))
    overlaps[pairs["detection"]] = pairs["overlap"]
    is_candidate = status.is_positive & ~np.isnan(status.scores)

    optima, rounded_thresholds = [], []
    for (start, end), num_truth in zip(pairwise(matches.starts), status.num_truth, strict=True):
        rows = matches.ranked["detection"][start:end]
        rows = rows[is_candidate[rows]]
        scores = status.scores[rows]
        optimum = _find_optimum(
            scores, status.is_true_positive[rows], overlaps[rows], num_truth, status.iou_threshold
        )
        optima.append(optimum)
        rounded_thresholds.append(round_threshold(optimum.score_threshold, scores))

    names = (*FIGURES, "score_threshold")
    columns = np.reshape(optima, (-1, len(names))).T
    return OptimalLRP(
        status.evaluation.class_rows(dict(zip(names, columns, strict=True))),
        rounded_thresholds,
        status.describe("optimal LRP", score_threshold="best_per_class"),
        f"Optimal LRP at {status.conditions.overlap}; lower is better",
    )


def _find_optimum(
    scores: Floats, is_true_positive: Array, overlaps: Floats, num_truth: int, iou_threshold: float
) -> _Optimum:
    """Minimize the LRP error of one class, whose true and false positives come by falling score."""
    if num_truth == 0:
        return _Optimum()
    if not is_true_positive.any():
        return _Optimum(error=1, false_negatives=1, score_threshold=math.inf)

    # A false positive never lowers the error, so only the scores of true positives are tried.
    thresholds = distinct_scores(scores[is_true_positive])
    ratios = ratios_at(thresholds, scores, is_true_positive, num_truth)
    tp, fp, fn = ratios["tp"], ratios["fp"], ratios["fn"]
    localization = np.cumsum(1 - overlaps[is_true_positive])[tp - 1]
    error = (localization / (1 - iou_threshold) + fp + fn) / (tp + fp + fn)

    best = error.argmin()
    return _Optimum(
        error=error[best],
        localization=localization[best] / tp[best],
        false_positives=fp[best] / (tp[best] + fp[best]),
        false_negatives=fn[best] / num_truth,
        score_threshold=float(thresholds[best]),
    )


def _mean_of_defined(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return float(np.mean(defined)) if defined else math.nan
