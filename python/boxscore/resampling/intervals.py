"""Error bars, in the one form that every metric gives them."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import document
from boxscore._utils.tables import Table, Tabular


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Resampling(NamedTuple):
    """The options of a bootstrap."""

    resamples: int
    seed: int
    level: float

    @classmethod
    def checked(cls, resamples: int, seed: int, level: float) -> "Resampling":
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level must lie between 0 and 1, as 0.95 does, got {level!r}")
        resamples = as_count(resamples, "resamples", least=2)
        return cls(resamples, as_count(seed, "seed", least=0), float(level))

    def percentile_interval(self, estimate: float, samples: Floats) -> Interval:
        """The central share of `samples`, leaving out those where the figure was undefined."""
        defined = samples[~np.isnan(samples)]
        if defined.size == 0:
            return Interval(estimate, np.nan, np.nan)
        low, high = np.quantile(defined, [(1 - self.level) / 2, (1 + self.level) / 2])
        return Interval(estimate, float(low), float(high))


class Intervals(Tabular, Mapping[str, Interval]):
    """An interval for each figure, by name, and a `protocol` that says how they were made."""

    def __init__(
        self, intervals: Mapping[str, Interval], resampling: Resampling, method: str
    ) -> None:
        self._intervals = dict(intervals)
        self.protocol = {"method": method, **resampling._asdict()}

    def __getitem__(self, name: str) -> Interval:
        return self._intervals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def to_dict(self) -> dict[str, Any]:
        metrics = {name: interval._asdict() for name, interval in self.items()}
        return document(metrics=metrics, protocol=self.protocol)

    def _tables(self) -> Sequence[Table]:
        percent = 100 * self.protocol["level"]
        title = "{:g}% intervals: {method}, {resamples} resamples".format(percent, **self.protocol)
        rows = [(name, *interval) for name, interval in self.items()]
        return [Table(("metric", "value", "low", "high"), rows, title)]
