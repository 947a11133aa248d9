"""Scoring detections after NMS with each of several settings, and choosing the best.

The engine scores every area range in one pass. So each setting takes the role of an area range, in
which only the detections that it keeps are present.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.files import map_in_threads
from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import keep_best_scores, match_status
from boxscore.detection.analysis.nms_settings import NmsSetting, Survivors, apply_settings
from boxscore.detection.analysis.resampling import resample
from boxscore.detection.analysis.thresholds import ratios_and_counts
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import (
    SummaryMetric,
    mean_over_classes,
    summarize,
    summary_metrics,
)
from boxscore.detection.protocols import Protocol
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.jackknife import ROUNDING, Replicates, describe_method, difference_bounds

METRICS = ("F1", "AP")
"""The figures by which the best setting can be chosen."""


class NmsTuning(Result):
    """The figures of each setting of NMS. `float()` gives that by which the best was chosen.

    `tune_nms` returns it.

    Attributes:
        rows: For each setting, its `method`, `overlap` and `nms_threshold`, the `AP` over all
            scores, and the `score_threshold` of best F1 with its `precision`, `recall` and `F1`.
            `low` and `high` bound the difference from the best setting, and `within_noise` says
            that it cannot be told from none.
        best: The row of the best setting, which is the first of equals.
        metrics: The `AP`, `precision`, `recall` and `F1` of that setting.

    >>> from boxscore import tune_nms
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 10, 10]} for x in (0, 4)]
    >>> raw = [{**record, "score": 0.9} for record in truth]
    >>> [row["recall"] for row in tune_nms(truth, raw, nms_thresholds=[0.3, 0.5]).rows]
    [0.5, 1.0]
    """

    def __init__(
        self,
        *,
        rows: Rows,
        best: dict[str, Any],
        rounded_thresholds: list[float | None],
        protocol: dict[str, Any],
        f1_overlap: str,
    ) -> None:
        self.rows = rows
        self.best = best
        self.metrics = {name: best[name] for name in ("AP", "precision", "recall", "F1")}
        self.protocol = protocol
        self._rounded_thresholds = rounded_thresholds
        self._f1_overlap = f1_overlap

    def __float__(self) -> float:
        return self.metrics[self.protocol["chosen_by"]]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            What every result has, `rows` and `best`.

        >>> from boxscore import tune_nms
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
        >>> tune_nms(truth, [{**truth[0], "score": 0.9}]).to_dict()["best"]["score_threshold"]
        0.9
        """
        return {**super().to_dict(), "rows": plain(self.rows), "best": plain(self.best)}

    def _tables(self) -> Sequence[Table]:
        printed = Rows()
        for row, threshold in zip(self.rows, self._rounded_thresholds, strict=True):
            cells = {**row, "score_threshold": threshold, "verdict": self._verdict(row)}
            del cells["within_noise"]
            cells["nms_threshold"] = round(row["nms_threshold"], 12)  # np.arange leaves noise.
            printed.append(cells)
        title = (
            f"AP over all scores, and the best F1 at {self._f1_overlap}. "
            f"low and high bound the difference from the best {self.protocol['chosen_by']}."
        )
        return [printed.table(title)._replace(digits=4)]

    def _verdict(self, row: dict[str, Any]) -> str:
        if math.isnan(float(self)):
            return "undefined"
        if row is self.best:
            return "best"
        if math.isnan(row["low"]):
            return "too few images"
        return "within the noise" if row["within_noise"] else "worse"


class Criterion(NamedTuple):
    """How settings are compared."""

    metric: str
    iou_threshold: float | None
    """That of F1."""
    groups: ImageGroups
    resampling: Resampling


class _Trial(NamedTuple):
    """What one setting achieved."""

    figures: dict[str, Any]
    rounded_threshold: float | None
    resampled: Floats
    """The criterion's metric on each resample."""


def compare_settings(
    raw: Evaluation, settings: Sequence[NmsSetting], criterion: Criterion
) -> NmsTuning:
    """Score each setting, and compare it with the best on the same resamples."""
    raw_status = match_status(raw, criterion.iou_threshold)
    trials = []
    for survivors in apply_settings(raw, settings):
        trials += _try_settings(_evaluate(survivors, raw.protocol), criterion)

    groups = criterion.groups
    support = groups.support(raw.inputs.objects.image[raw_status.is_counted])
    estimates = np.array([trial.figures[criterion.metric] for trial in trials])
    resampled = np.array([trial.resampled for trial in trials])
    each = Replicates(estimates, resampled, support.repeat(len(trials)))
    best = int(np.argmax(np.nan_to_num(estimates)))
    # Any of the other settings might seem worse by chance, so they share the risk of that.
    level = 1 - (1 - criterion.resampling.level) / max(len(trials) - 1, 1)
    low, high, _ = difference_bounds(each.take(np.full(len(trials), best)), each, groups, level)
    low[best] = high[best] = 0

    noise = Rows.from_columns({"low": low, "high": high, "within_noise": ~(high < -ROUNDING)})
    rows = Rows(
        {**setting._asdict(), **trial.figures, **bounds}
        for setting, trial, bounds in zip(settings, trials, noise, strict=True)
    )
    return NmsTuning(
        rows=rows,
        best=rows[best],
        rounded_thresholds=[trial.rounded_threshold for trial in trials],
        protocol=raw_status.describe(
            "NMS tuning",
            score_threshold="best",
            chosen_by=criterion.metric,
            method=f"paired {describe_method(groups)}",
            **criterion.resampling._asdict(),
        ),
        f1_overlap=raw_status.conditions.overlap,
    )


def _evaluate(survivors: Survivors, protocol: Protocol) -> Evaluation:
    """Run the steps of `evaluate`, with a copy of the headline area range for each setting."""
    all_sizes = next(iter(protocol.area_ranges.values()))
    protocol = replace(protocol, area_ranges={str(i): all_sizes for i in range(survivors.settings)})
    # The raw detections have been checked and warned of already.
    inputs = prepare(survivors.data, protocol, strict=False, warn=lambda topic, message: None)
    inputs = inputs._replace(presence=survivors.presence)
    matches = match_detections(inputs)

    # Matching has applied the limit on detections to each setting, and only AP is wanted.
    protocol = replace(protocol, max_detections=(), at_best_f1=False, by_crowding=False)
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
    return Evaluation(survivors.data, protocol, inputs, matches, curves)


def _try_settings(evaluation: Evaluation, criterion: Criterion) -> list[_Trial]:
    """Read each setting's figures from an evaluation that has an area range for each."""
    protocol, subsets = evaluation.protocol, range(len(evaluation.protocol.area_ranges))
    trials = list(map_in_threads(partial(_try_setting, evaluation, criterion), subsets))
    if criterion.metric == "F1":
        return trials
    resampled = resample(evaluation, summarize(evaluation), criterion.groups).metrics.values
    is_ap = [
        metric._replace(name="AP") == _ap(metric.area_range) for metric in summary_metrics(protocol)
    ]
    pairs = zip(trials, resampled[np.flatnonzero(is_ap)], strict=True)
    return [trial._replace(resampled=values) for trial, values in pairs]


def _try_setting(evaluation: Evaluation, criterion: Criterion, subset: int) -> _Trial:
    """Compute one setting's AP and best F1, and resample the F1."""
    status = keep_best_scores(match_status(evaluation, criterion.iou_threshold, subset=subset))
    counts = status.count_by_image()
    ratios = ratios_and_counts(counts["tp"].sum(), counts["fp"].sum(), status.num_truth.sum())
    classes = np.flatnonzero(status.num_truth)
    figures = {
        "AP": mean_over_classes(_ap(subset), evaluation.curves, evaluation.protocol, classes),
        "score_threshold": status.score_threshold,
        **{name: float(ratios[name]) for name in ("precision", "recall", "F1")},
    }
    return _Trial(figures, status.rounded_threshold, _resample_f1(counts, criterion.groups))


def _ap(subset: int) -> SummaryMetric:
    return SummaryMetric("AP", area_range=subset)


def _resample_f1(counts_by_image: dict[str, Array], groups: ImageGroups) -> Floats:
    images = np.arange(len(groups.group))
    tp, fp, fn = (
        groups.resampled_sums(images, np.zeros_like(images), counts_by_image[name], 1)[0]
        for name in ("tp", "fp", "fn")
    )
    return ratios_and_counts(tp, fp, tp + fn)["F1"]
