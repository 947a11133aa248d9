"""Confidence intervals, in the one form that every metric gives them."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from boxscore._core import __version__
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import Result, document
from boxscore._utils.tables import Rows, Table


class Interval(NamedTuple):
    """A figure, and the ends of its confidence interval. Both are NaN if it has none."""

    estimate: float
    low: float
    high: float


class Resampling(NamedTuple):
    """The options that every `intervals` method takes."""

    resamples: int
    seed: int
    level: float

    @classmethod
    def checked(cls, resamples: int, seed: int, level: float) -> "Resampling":
        """Return the options as plain numbers, or raise an InputError that names a bad one."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"level must lie between 0 and 1, as 0.95 does, got {level!r}")
        resamples = as_count(resamples, "resamples", least=2)
        return cls(resamples, as_count(seed, "seed", least=0), float(level))


class Intervals(Result, Mapping[str, Interval]):
    """A confidence interval for each figure of a result. It maps names to `(estimate, low, high)`.

    Attributes:
        metrics: The same intervals, as a dict.
        reasons: For each figure whose interval is NaN, why the data cannot support one.
        per_class: For a metric with classes, each class's figure with its `low` and `high`, and a
            `reason` where those are NaN.
        protocol: The `method` and the options.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(60)]
    >>> intervals = evaluate(truth, [{**record, "score": 1} for record in truth[:45]]).intervals()
    >>> [round(value, 2) for value in intervals["AR100"]]
    [0.75, 0.62, 0.85]
    >>> intervals.reasons["ARl"]
    'the figure is undefined'
    """

    metrics: dict[str, Interval]  # type: ignore[assignment]

    def __init__(
        self,
        intervals: Mapping[str, Interval],
        resampling: Resampling,
        method: str,
        reasons: Mapping[str, str] | None = None,
    ) -> None:
        self.metrics = dict(intervals)
        self.reasons = dict(reasons or {})
        self.per_class = Rows()
        self.protocol = {
            "metric": "intervals",
            "method": method,
            **resampling._asdict(),
            "version": __version__,
        }

    def __getitem__(self, name: str) -> Interval:
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def beside(self, per_class: Rows) -> Rows:
        """Add each class's `low` and `high` to a result's `per_class`, right after the figure.

        Args:
            per_class: The rows of the result that these intervals are for.

        Returns:
            New rows.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(9)]
        >>> result = evaluate(truth, [{**truth[0], "score": 1}])
        >>> list(result.intervals().beside(result.per_class)[0])[4:7]
        ['AP', 'low', 'high']
        """
        rows = Rows()
        for row, interval in zip(per_class, self.per_class, strict=True):
            names = list(row)
            end = max(names.index(name) for name in interval if name in row) + 1
            before = {name: row[name] for name in names[:end]}
            rows.append({**before, "low": interval["low"], "high": interval["high"], **row})
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for `json.dump`.

        Returns:
            Plain values, with None for a figure that is undefined.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(40)]
        >>> result = evaluate(truth, [{**record, "score": 0.9} for record in truth[:30]])
        >>> list(result.intervals().to_dict())
        ['format', 'metrics', 'reasons', 'per_class', 'protocol']
        """
        return document(
            metrics={name: interval._asdict() for name, interval in self.items()},
            reasons=self.reasons,
            per_class=self.per_class,
            protocol=self.protocol,
        )

    def _tables(self) -> Sequence[Table]:
        title = f"{100 * self.protocol['level']:g}% intervals: {self.protocol['method']}"
        header = ["metric", "value", "low", "high"]
        rows: list[list[object]] = [[name, *interval] for name, interval in self.items()]
        if self.reasons:
            header.append("why there is none")
            for name, row in zip(self, rows, strict=True):
                row.append(self.reasons.get(name, ""))
        return [Table(header, rows, title)]
