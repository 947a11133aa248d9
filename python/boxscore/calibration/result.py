"""The figures of calibration, from the sums in each bin."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._core.calibration import mean_gap
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Table
from boxscore.calibration.tally import Settings, Tally, quantile_bins
from boxscore.calibration.uncertainty import calibration_intervals
from boxscore.resampling.intervals import Intervals, Resampling


class Reliability(NamedTuple):
    """The reliability table, as one array a column. An empty bin's means are NaN."""

    low: Floats
    high: Floats
    samples: Array
    confidence: Floats
    accuracy: Floats


class CalibrationResult(Result):
    """`metrics`, the `reliability` table and the `protocol`. `float(result)` is the ECE."""

    def __init__(self, tally: Tally, settings: Settings) -> None:
        self._settings = settings
        self._edges, self._cells = None, tally.cells
        if tally.samples and tally.cells.any():
            self._edges, self._cells = quantile_bins(tally.samples, settings)
            tally = replace(tally, samples=())
        self._tally = tally

    def __float__(self) -> float:
        return mean_gap(self._cells)

    @cached_property
    def metrics(self) -> dict[str, float]:  # type: ignore[override]
        """ECE, MCE, brier, log_loss, accuracy and (mean) confidence."""
        (misses, miss_sum, miss_squares), (hits, hit_sum, hit_squares) = self._cells.sum(0).tolist()
        count = misses + hits or math.nan
        squared_error = self._tally.squared_error
        if squared_error is None:
            squared_error = miss_squares + max(hits - 2 * hit_sum + hit_squares, 0)
        table = self.reliability
        return {
            "ECE": float(self),
            "MCE": float(np.fmax.reduce(abs(table.accuracy - table.confidence))),
            "brier": squared_error / count,
            "log_loss": self._tally.log_loss / count,
            "accuracy": hits / count,
            "confidence": (miss_sum + hit_sum) / count,
        }

    @cached_property
    def reliability(self) -> Reliability:
        """Each bin's edges, number of samples, mean confidence and accuracy."""
        edges = np.linspace(0, 1, len(self._cells) + 1) if self._edges is None else self._edges
        count, confidence, _ = self._cells.sum(axis=1).T
        divisor = np.where(count > 0, count, np.nan)
        hits = self._cells[:, 1, 0]
        return Reliability(
            edges[:-1], edges[1:], count.astype(np.int64), confidence / divisor, hits / divisor
        )

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        return {
            "metric": "ECE",
            "version": __version__,
            "samples": int(self.reliability.samples.sum()),
            "classes": self._tally.classes,
            **vars(self._settings),
        }

    def intervals(self, resamples: int = 1000, seed: int = 0, level: float = 0.95) -> Intervals:
        """Return intervals for the population's ECE and accuracy, given independent samples.

        Noise only ever adds to a measured ECE, and the interval allows for that: it reaches 0
        when perfect calibration could have given this result.
        """
        resampling = Resampling.checked(resamples, seed, level)
        return calibration_intervals(self._cells, self.metrics, resampling)

    def to_dict(self) -> dict[str, Any]:
        rows = [dict(zip(Reliability._fields, row, strict=True)) for row in self._rows()]
        return {**super().to_dict(), "reliability": plain(rows)}

    def _rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.tolist() for column in self.reliability), strict=True))

    def _tables(self) -> Sequence[Table]:
        title = "Calibration of {samples:,} predictions in {bins} {strategy} bins"
        metrics = list(self.metrics.items())
        return [
            Table(("metric", "value"), metrics, title.format(**self.protocol), digits=4),
            Table(Reliability._fields, self._rows()),
        ]
