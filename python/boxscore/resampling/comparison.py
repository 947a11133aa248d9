"""Two models on the same images: by how much they differ, and whether that is more than noise."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._utils.results import Result, document
from boxscore._utils.tables import Rows, Table
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.jackknife import (
    ROUNDING,
    Replicates,
    Resampled,
    describe_method,
    difference_bounds,
)

CLASSES_SHOWN = 10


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
        protocol: The method, its options, and the protocol of the two evaluations.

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
        metrics: dict[str, Difference],
        per_class: Rows,
        class_metric: str,
        protocol: dict[str, Any],
    ) -> None:
        self.metrics, self.per_class, self.protocol = metrics, per_class, protocol
        self._headline, self._class_metric = next(iter(metrics)), class_metric

    def __float__(self) -> float:
        return self.metrics[self._headline].difference

    @property
    def statement(self) -> str:
        """What became of the headline figure, in a sentence."""
        name, figure = self._headline, self.metrics[self._headline]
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
            protocol=self.protocol,
        )

    def _tables(self) -> Sequence[Table]:
        header = ("A", "B", "B - A", "low", "high", "verdict")
        metrics = [(name, *figure, figure.verdict) for name, figure in self.metrics.items()]
        tables = [Table(("metric", *header), metrics, self.statement, digits=4)]
        if len(self.per_class) > 1:
            keys = ("name", *Difference._fields, "verdict")
            classes = [[row[key] for key in keys] for row in self.per_class[:CLASSES_SHOWN]]
            tables.append(Table(("class", *header), classes, self._classes_title(), digits=4))
        return tables

    def _classes_title(self) -> str:
        tested = sum(not math.isnan(row["low"]) for row in self.per_class)
        beyond_noise = sum(row["beyond_noise"] for row in self.per_class)
        by_chance = tested * (1 - self.protocol["level"])
        return (
            f"The classes whose {self._class_metric} moved most. Beyond the noise: {beyond_noise} "
            f"of {tested} with an interval, where chance alone gives about {by_chance:.1f}."
        )


def compare_resampled(
    a: Resampled, b: Resampled, resampling: Resampling, evaluation: Mapping[str, Any]
) -> Comparison:
    """Compare two results that were scored on the same resamples.

    `evaluation` is the protocol that they share.
    """
    metrics = _differences(a.metrics, b.metrics, a, resampling.level)

    # If the ground truth lists no categories, each model may add some whose figure is undefined.
    in_a, in_b = (np.flatnonzero(~np.isnan(each.classes.estimates)) for each in (a, b))
    classes = _differences(a.classes.take(in_a), b.classes.take(in_b), a, resampling.level)
    per_class = Rows(
        {**a.class_labels[index], **difference.to_dict()}
        for index, difference in zip(in_a, classes, strict=True)
    )
    per_class.sort(key=lambda row: (not row["beyond_noise"], -abs(row["difference"])))

    protocol = {
        "metric": "comparison",
        "method": f"paired {describe_method(a.groups)}",
        **resampling._asdict(),
        "images": len(a.groups.group),
        "evaluation": evaluation,
        "version": __version__,
    }
    by_name = dict(zip(a.metric_names, metrics, strict=True))
    return Comparison(by_name, per_class, a.class_metric, protocol)


def _differences(
    a: Replicates, b: Replicates, resampled: Resampled, level: float
) -> list[Difference]:
    low, high, _ = difference_bounds(a, b, resampled, level)
    columns = a.estimates, b.estimates, b.estimates - a.estimates, low, high
    return [Difference(*row) for row in np.column_stack(columns).tolist()]
