"""Two models on the same images: by how much they differ, and whether that is more than noise."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from boxscore._utils.results import Result, document
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.jackknife import ROUNDING
from boxscore.resampling.results import ImageSetResult

CLASSES_SHOWN = 10
SLICES_NAMED = 5

_HEADER = ("A", "B", "B - A", "low", "high", "verdict")


class Difference(NamedTuple):
    """A figure of both models, `b - a`, and the confidence interval of that."""

    a: float
    b: float
    difference: float
    low: float
    high: float

    @property
    def beyond_noise(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > ROUNDING or self.high < -ROUNDING

    def is_worse(self, margin: float = 0.0) -> bool:
        """Return whether B is below A by more than `margin`, beyond the noise."""
        return self.high < -margin - ROUNDING

    @property
    def verdict(self) -> str:
        """Which model is better, or why that cannot be told."""
        if self.beyond_noise:
            return "B is better" if self.difference > 0 else "A is better"
        if math.isnan(self.difference):
            return "undefined"
        return "too few images" if math.isnan(self.low) else "within the noise"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with `beyond_noise` and `verdict`."""
        return {**self._asdict(), "beyond_noise": self.beyond_noise, "verdict": self.verdict}


class Comparison(Result):
    """Paired differences between two results. `float()` gives that of the headline figure.

    Attributes:
        metrics: For each summary figure, its `a`, `b`, `difference`, `low`, `high` and `verdict`.
        per_class: The same for each class that has objects. Those beyond the noise come first, by
            falling size of the difference.
        per_slice: With `by`, the same for the headline figure of each `slice`, with its `images`.
        protocol: The method, its options, and the protocol of the two evaluations. `support` is the
            number of images, or of `groups`, on which the headline figure rests. With `by`, it
            has the number of `tests` on slices and classes, and the `level_of_each`.
        headline: The name of the figure that `statement` and `per_slice` are about.
        class_metric: The name of the figure that `per_class` is about.
        a, b: The two results.

    >>> from boxscore import compare, evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(40)]
    >>> detections = [{**record, "score": 0.9} for record in truth]
    >>> comparison = compare(evaluate(truth, detections[:20]), evaluate(truth, detections[:21]))
    >>> round(float(comparison), 3), comparison.metrics["AP"].verdict
    (0.02, 'within the noise')
    """

    metrics: dict[str, Difference]  # type: ignore[assignment]

    def __init__(
        self,
        a: ImageSetResult,
        b: ImageSetResult,
        *,
        metrics: dict[str, Difference],
        per_class: Rows,
        per_slice: Rows,
        headline: str,
        class_metric: str,
        protocol: dict[str, Any],
    ) -> None:
        self.a, self.b = a, b
        self.metrics, self.per_class, self.per_slice = metrics, per_class, per_slice
        self.headline, self.class_metric = headline, class_metric
        self.protocol = protocol

    def __float__(self) -> float:
        return self.metrics[self.headline].difference

    @property
    def statement(self) -> str:
        """What became of the headline figure, in a sentence."""
        name, figure = self.headline, self.metrics[self.headline]
        if math.isnan(figure.difference):
            return f"{name} is undefined: there are no objects to find."
        direction = "above" if figure.difference > 0 else "below"
        move = f"is {abs(figure.difference):.4f} {direction}" if figure.difference else "equals"
        if math.isnan(figure.low):
            return f"B's {name} {move} A's, but too few images have objects to measure the noise."
        relation = "beyond" if figure.beyond_noise else "within"
        return (
            f"B's {name} {move} A's, which is {relation} the noise "
            f"({100 * self.protocol['level']:g}% interval {figure.low:+.4f} to {figure.high:+.4f})."
        )

    @property
    def worse_slices(self) -> list[Any]:
        """The names of the slices on which B is worse beyond the noise, the worst first."""
        worse = [row for row in self.per_slice if row["beyond_noise"] and row["difference"] < 0]
        return [row["slice"] for row in sorted(worse, key=lambda row: row["difference"])]

    @property
    def slice_statement(self) -> str:
        """On which slices B is worse, in a sentence. It is empty if there are no slices."""
        if not self.per_slice:
            return ""
        worse, tested = self.worse_slices, _count_tested(self.per_slice)
        if not tested:
            return f"No slice has enough images to tell whether B's {self.headline} is worse."
        names = [*map(str, worse[:SLICES_NAMED]), *["..."] * (len(worse) > SLICES_NAMED)]
        untested = len(self.per_slice) - tested
        return (
            f"B's {self.headline} is worse beyond the noise on {len(worse) or 'none'} of {tested} "
            f"slices{': ' if worse else ''}{', '.join(names)}."
            + (f" Slices with too few images to tell: {untested}." if untested else "")
        )

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for `json.dump`.

        Returns:
            Plain values, with None for a figure that is undefined.

        >>> from boxscore import compare, evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(40)]
        >>> result = evaluate(truth, [{**record, "score": 0.9} for record in truth])
        >>> compare(result, result).to_dict()["metrics"]["AP"]["difference"]
        0.0
        """
        return document(
            statement=self.statement,
            metrics={name: difference.to_dict() for name, difference in self.metrics.items()},
            per_class=self.per_class,
            per_slice=[{**row, "slice": str(row["slice"])} for row in self.per_slice],
            protocol=self.protocol,
        )

    def _tables(self) -> Sequence[Table]:
        keys = (*Difference._fields, "verdict")
        metrics = [(name, *figure, figure.verdict) for name, figure in self.metrics.items()]
        tables = [Table(("metric", *_HEADER), metrics, self.statement, digits=4)]
        if self.per_slice:
            header = (self.protocol["by"], "images", *_HEADER)
            slices = [
                [str(row["slice"]), row["images"], *(row[key] for key in keys)]
                for row in self.per_slice
            ]
            title = self.slice_statement
            if _count_tested(self.per_slice):
                title += f" {self._allowance()}"
            tables.append(Table(header, slices, title, digits=4))
        if len(self.per_class) > 1:
            shown = self.per_class[:CLASSES_SHOWN]
            classes = [[row["name"], *(row[key] for key in keys)] for row in shown]
            tables.append(Table(("class", *_HEADER), classes, self._classes_title(), digits=4))
        return tables

    def _classes_title(self) -> str:
        tested = _count_tested(self.per_class)
        beyond_noise = sum(row["beyond_noise"] for row in self.per_class)
        title = f"The classes whose {self.class_metric} moved most."
        if not tested:
            return f"{title} None is in enough images to have an interval."
        title += f" Beyond the noise: {beyond_noise} of {tested} with an interval"
        if self.per_slice:
            return f"{title}. {self._allowance()}"
        return (
            f"{title}, where chance alone gives about {tested * (1 - self.protocol['level']):.1f}."
        )

    def _allowance(self) -> str:
        return f"The intervals allow for {self.protocol['tests']} tests of slices and classes."


def _count_tested(rows: Rows) -> int:
    return sum(not math.isnan(row["low"]) for row in rows)
