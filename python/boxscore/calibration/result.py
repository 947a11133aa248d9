"""The metrics of calibration, computed from the sums in each bin."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Rows, Table
from boxscore.calibration.bins import Bins, Outcomes, quantile_bins, uniform_edges
from boxscore.calibration.intervals import DesignEffects, calibration_intervals, design_effects
from boxscore.calibration.settings import CalibrationSettings
from boxscore.calibration.totals import CalibrationTotals
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels, deal_images
from boxscore.resampling.intervals import Intervals, Resampling


class Reliability(NamedTuple):
    """The reliability table, as one array for each column, with an entry for each bin.

    Attributes:
        low, high: The edges of the bin.
        samples: The number of samples in it.
        confidence, accuracy: Their mean confidence and outcome; NaN for an empty bin.

    >>> import boxscore
    >>> boxscore.ece([0.2, 0.8, 0.9], [0, 1, 0], bins=2).reliability.accuracy
    array([0. , 0.5])
    """

    low: Floats
    high: Floats
    samples: Array
    confidence: Floats
    accuracy: Floats


class CalibrationResult(Result):
    """The result of `ece`. `float(result)` is the ECE.

    Attributes:
        metrics: `ECE`, `MCE`, `brier`, `log_loss`, `accuracy` and the mean `confidence`.
        protocol: The options, and the numbers of samples and classes.

    >>> import boxscore
    >>> result = boxscore.ece([0.75, 0.75], [1, 0])
    >>> float(result), result.metrics["brier"]
    (0.25, 0.3125)
    """

    def __init__(
        self,
        metrics: dict[str, float],
        protocol: dict[str, Any],
        bins: Bins,
        outcomes: Outcomes | None,
    ) -> None:
        self.metrics = metrics
        self.protocol = protocol
        self._bins = bins
        self._outcomes = outcomes

    def __float__(self) -> float:
        return self.metrics["ECE"]

    @cached_property
    def reliability(self) -> Reliability:
        """Each bin's edges, number of samples, mean confidence and accuracy."""
        edges, sums = self._bins
        divisor = np.where(sums.samples > 0, sums.samples, np.nan)
        return Reliability(
            low=edges[:-1],
            high=edges[1:],
            samples=sums.samples.astype(np.int64),
            confidence=sums.confidence / divisor,
            accuracy=sums.hits / divisor,
        )

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: GroupLabels | None = None,
    ) -> Intervals:
        """Compute confidence intervals for the ECE and the accuracy of the population.

        Noise only ever adds to a measured ECE. Its interval allows for that, and starts at 0 when
        perfect calibration could have given this result.

        Args:
            resamples: The most groups to deal the labels of `groups` into.
            seed: Chooses the groups, and the simulated test sets.
            level: The share of test sets for which an interval should hold the true value.
            groups: A label for each sample. Samples with one label, such as the pixels of an image,
                may depend on each other. By default all are taken as independent.

        Returns:
            The intervals of `ECE` and `accuracy`. They are NaN without samples or with one group.

        Raises:
            InputError: If an option is invalid, or `groups` is given for the result of a stream
                with uniform bins, which keeps no samples.

        >>> import boxscore
        >>> intervals = boxscore.ece([0.99] * 100, [True] * 100).intervals()
        >>> intervals["ECE"].low, round(intervals["accuracy"].low, 3)
        (0.0, 0.964)
        """
        resampling = Resampling.checked(resamples, seed, level)
        effects = DesignEffects()
        if groups is not None:
            if self._outcomes is None:
                raise InputError("groups need the samples, which a stream does not keep: use ece")
            dealt = deal_images(range(self.protocol["samples"]), groups, resampling)
            closed = self.protocol["closed"]
            effects = design_effects(self._outcomes, self._bins, closed, dealt, resampling.level)
        return calibration_intervals(self._bins, self.metrics, effects, resampling)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for `json.dump`.

        Returns:
            What every result has, and `reliability` with a row for each bin. NaN becomes None.

        >>> import boxscore
        >>> boxscore.ece([0.75], [1], bins=1).to_dict()["reliability"]
        [{'low': 0.0, 'high': 1.0, 'samples': 1, 'confidence': 0.75, 'accuracy': 1.0}]
        """
        return {**super().to_dict(), "reliability": plain(self._reliability_rows())}

    def _reliability_rows(self) -> Rows:
        return Rows.from_columns(self.reliability._asdict())

    def _tables(self) -> Sequence[Table]:
        title = "Calibration of {samples:,} predictions in {bins} {strategy} bins"
        metrics = list(self.metrics.items())
        return [
            Table(("metric", "value"), metrics, title.format(**self.protocol), digits=4),
            self._reliability_rows().table(),
        ]


def summarize(
    totals: CalibrationTotals, outcomes: Outcomes | None, settings: CalibrationSettings
) -> CalibrationResult:
    """Compute the metrics. Only quantile bins need the `outcomes`."""
    if settings.strategy == "quantile" and totals.samples > 0:
        assert outcomes is not None
        bins = quantile_bins(outcomes, settings.bins, settings.closed)
    else:
        bins = Bins(uniform_edges(settings.bins), totals.uniform_bins)

    sums = bins.sums
    samples = totals.samples or math.nan
    is_filled = sums.samples > 0
    gaps = abs(sums.hits - sums.confidence)[is_filled]  # samples * |accuracy - confidence|
    metrics = {
        "ECE": float(gaps.sum()) / samples,
        "MCE": float((gaps / sums.samples[is_filled]).max()) if gaps.size else math.nan,
        "brier": totals.squared_error / samples,
        "log_loss": totals.log_loss / samples,
        "accuracy": float(sums.hits.sum()) / samples,
        "confidence": float(sums.confidence.sum()) / samples,
    }
    protocol = {
        "metric": "ECE",
        "version": __version__,
        "samples": totals.samples,
        "classes": totals.classes,
        **vars(settings),
    }
    return CalibrationResult(metrics, protocol, bins, outcomes)
