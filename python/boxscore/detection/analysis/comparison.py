"""Two models on the same data: by how much they differ, and whether that is more than noise."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.results import document
from boxscore._utils.tables import Rows, Table, Tabular
from boxscore.detection.analysis.bootstrap import METHOD, Scored, intervals_around, resample
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.formats.files import option
from boxscore.resampling.intervals import Resampling

CLASSES_SHOWN = 10
_ROUNDING = 1e-12  # Equal APs may have been summed in different orders.


class Difference(NamedTuple):
    """A figure of both models, `b - a`, and the interval of that."""

    a: float
    b: float
    difference: float
    low: float
    high: float

    @property
    def beyond_noise(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > _ROUNDING or self.high < -_ROUNDING

    @property
    def verdict(self) -> str:
        if self.beyond_noise:
            return "B is better" if self.difference > 0 else "A is better"
        if math.isnan(self.difference):
            return "undefined"
        return "too few images" if math.isnan(self.low) else "within the noise"

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "beyond_noise": self.beyond_noise, "verdict": self.verdict}


class Comparison(Tabular):
    """Paired differences between two results."""

    metrics: dict[str, Difference]
    per_class: Rows
    """The AP of each class that has objects: first those beyond the noise, largest move first."""
    protocol: dict[str, Any]

    def __init__(self, a: Scored, b: Scored, resampling: Resampling) -> None:
        _check_comparable(a.evaluation, b.evaluation)
        samples_a, samples_b = (resample(side, resampling) for side in (a, b))
        differences = _differences(
            np.array([*a.metrics.values()]),
            np.array([*b.metrics.values()]),
            samples_b.metrics - samples_a.metrics,
            resampling,
        )
        self.metrics = dict(zip(a.metrics, differences, strict=True))

        # If the ground truth lists no categories, each model may add some that have no objects.
        in_a, in_b = (np.flatnonzero(side.evaluation.matches.object_counts[0]) for side in (a, b))
        moves = _differences(
            a.class_aps[in_a],
            b.class_aps[in_b],
            samples_b.classes[in_b] - samples_a.classes[in_a],
            resampling,
        )
        labels = a.evaluation.class_rows({})
        self.per_class = Rows(
            {**labels[k], **m.to_dict()} for k, m in zip(in_a, moves, strict=True)
        )
        self.per_class.sort(key=lambda row: (not row["beyond_noise"], -abs(row["difference"])))
        self.protocol = {
            "metric": "comparison",
            "method": f"paired {METHOD}",
            **resampling._asdict(),
            "images": a.evaluation.inputs.images,
            "evaluation": a.evaluation.protocol.to_dict(),
            "version": __version__,
        }

    @property
    def statement(self) -> str:
        """What became of AP, in a sentence."""
        ap = self.metrics["AP"]
        if math.isnan(ap.difference):
            return "AP is undefined: there are no objects to find."
        side = "above" if ap.difference > 0 else "below"
        move = f"is {abs(ap.difference):.4f} {side}" if ap.difference else "equals"
        if math.isnan(ap.low):
            return f"B's AP {move} A's, but too few images have objects to measure the noise."
        return (
            f"B's AP {move} A's, which is {'beyond' if ap.beyond_noise else 'within'} the noise "
            f"({100 * self.protocol['level']:g}% interval {ap.low:+.4f} to {ap.high:+.4f})."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for `json.dump`. An undefined figure is None."""
        metrics = {name: difference.to_dict() for name, difference in self.metrics.items()}
        return document(
            statement=self.statement,
            metrics=metrics,
            per_class=self.per_class,
            protocol=self.protocol,
        )

    def _tables(self) -> Sequence[Table]:
        header = ("A", "B", "B - A", "low", "high", "verdict")
        metrics = [(name, *figure, figure.verdict) for name, figure in self.metrics.items()]
        classes = [
            [row[key] for key in ("name", *Difference._fields, "verdict")]
            for row in self.per_class[:CLASSES_SHOWN]
        ]
        tested = sum(not math.isnan(row["low"]) for row in self.per_class)
        title = (
            f"The classes whose AP moved most. Beyond the noise: "
            f"{sum(row['beyond_noise'] for row in self.per_class)} of {tested} with an interval, "
            f"where chance alone gives about {tested * (1 - self.protocol['level']):.1f}."
        )
        tables = [Table(("metric", *header), metrics, self.statement, digits=4)]
        if len(classes) > 1:
            tables.append(Table(("class", *header), classes, title, digits=4))
        return tables


def _differences(a: Floats, b: Floats, samples: Floats, resampling: Resampling) -> list[Difference]:
    intervals = intervals_around((b - a).tolist(), samples, resampling, least=-1)
    return [
        Difference(first, second, *interval)
        for first, second, interval in zip(a.tolist(), b.tolist(), intervals, strict=True)
    ]


def _check_comparable(a: Evaluation, b: Evaluation) -> None:
    refusal = "only results on the same data and protocol can be compared, but"
    rules_a, rules_b = a.protocol.to_dict(), b.protocol.to_dict()
    for key, value in rules_a.items():
        other = rules_b[key]
        if value != other or (isinstance(value, dict) and [*value] != [*other]):
            raise InputError(f"{refusal} the protocols differ in {key}: {value!r} and {other!r}")
    if odd := set(a.data.image_ids) ^ set(b.data.image_ids):
        raise InputError(
            f"{refusal} image {min(odd, key=str)!r} was scored in only one. Where the ground truth "
            f"does not list all images, give {option('images')} or {option('image_folder')}"
        )
    for (what, ours), (_, theirs) in zip(_ground_truth(a, b), _ground_truth(b, a), strict=True):
        if not np.array_equal(ours, theirs):
            raise InputError(f"{refusal} the ground truths differ in {what}")


def _ground_truth(evaluation: Evaluation, other: Evaluation) -> Iterator[tuple[str, Array]]:
    """What bears on the figures, in forms that are equal if it is."""
    inputs, categories = evaluation.inputs, evaluation.data.categories
    ids = np.array([*(repr(row["id"]) for row in categories), ""])
    yield "the number of objects", np.array(len(evaluation.data.objects.dataset))
    yield "the images or the order of the objects", inputs.objects.image
    yield "the categories of the objects, or those scored", ids[inputs.objects.category]
    yield "the sizes or flags of the objects", inputs.objects.scored_ranges
    yield "the flags of the objects", inputs.objects.is_reusable
    if evaluation.protocol.federated:
        yield "the categories' frequencies", np.array([row["frequency"] for row in categories])
        yield "the categories checked for in each image", _sorted_labels(*inputs.absent)
        yield "the categories that are not exhaustive", _sorted_labels(*inputs.not_exhaustive)
    ours, theirs = (
        evaluation.data.objects.dataset.annotations.columns,
        other.data.objects.dataset.annotations.columns,
    )
    for field in GEOMETRIES[evaluation.protocol.iou_type].object_fields:
        if field in ours and field in theirs:
            # Bytes, because a field that this geometry did not use may hold NaN.
            yield from ((f"the field {field}", part.ravel().view("u1")) for part in ours[field])


def _sorted_labels(image: Array, category: Array) -> Array:
    return np.sort(image.astype(np.int64) << 32 | category.view(np.uint32))
