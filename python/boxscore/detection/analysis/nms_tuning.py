"""Scoring detections after NMS with each of several settings, and choosing the best."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.files import map_in_threads
from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import keep_best_scores, match_status
from boxscore.detection.analysis.nms_settings import NmsSetting, Postprocessor
from boxscore.detection.analysis.resampling import resample
from boxscore.detection.analysis.thresholds import ratios_and_counts
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import mean_average_precision, summarize
from boxscore.detection.protocols import Protocol
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.jackknife import ROUNDING, Replicates, describe_method, difference_bounds

METRICS = ("F1", "AP")
"""The figures by which the best setting can be chosen."""

_SETTINGS_AT_ONCE = 8
"""Each holds an evaluation in memory."""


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
    postprocessor = Postprocessor(raw, settings)
    try_setting = partial(_try_setting, postprocessor, _for_ap_alone(raw.protocol), criterion)
    trials = list(map_in_threads(try_setting, settings, _SETTINGS_AT_ONCE))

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


def _for_ap_alone(protocol: Protocol) -> Protocol:
    """Leave out the area ranges and the limits on detections that serve only other figures."""
    first_range = dict(islice(protocol.area_ranges.items(), 1))
    return replace(protocol, area_ranges=first_range, max_detections=protocol.max_detections[-1:])


def _try_setting(
    postprocessor: Postprocessor, protocol: Protocol, criterion: Criterion, setting: NmsSetting
) -> _Trial:
    evaluation = _evaluate(postprocessor.apply(setting), protocol)
    status = keep_best_scores(match_status(evaluation, criterion.iou_threshold))
    counts = status.count_by_image()
    ratios = ratios_and_counts(counts["tp"].sum(), counts["fp"].sum(), status.num_truth.sum())
    figures = {
        "AP": mean_average_precision(evaluation),
        "score_threshold": status.score_threshold,
        **{name: float(ratios[name]) for name in ("precision", "recall", "F1")},
    }
    if criterion.metric == "AP":
        resampled = resample(evaluation, summarize(evaluation), criterion.groups).metrics.values[0]
    else:
        resampled = _resample_f1(counts, criterion.groups)
    return _Trial(figures, status.rounded_threshold, resampled)


def _evaluate(data: PairedData, protocol: Protocol) -> Evaluation:
    """Run the steps of `evaluate`. The raw detections have been checked and warned of already."""
    inputs = prepare(data, protocol, strict=False, warn=lambda topic, message: None)
    matches = match_detections(inputs)
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
    return Evaluation(data, protocol, inputs, matches, curves)


def _resample_f1(counts_by_image: dict[str, Array], groups: ImageGroups) -> Floats:
    images = np.arange(len(groups.group))
    tp, fp, fn = (
        groups.resampled_sums(images, np.zeros_like(images), counts_by_image[name], 1)[0]
        for name in ("tp", "fp", "fn")
    )
    return ratios_and_counts(tp, fp, tp + fn)["F1"]
