"""Error bars, from datasets drawn with replacement from the images that were scored.

A match never leaves its image, so a resample needs no matching: each detection and object only
counts as many times as its image was drawn.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from boxscore._core.matching import RESAMPLES
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import map_in_threads
from boxscore._utils.results import plain
from boxscore._utils.tables import Rows
from boxscore.detection.engine.accumulation import accumulate_resampled
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.summary import SummaryMetric, summary_metrics
from boxscore.resampling.intervals import Interval, Intervals, Resampling

METHOD = "bootstrap over images, widened for bias"
LEAST_IMAGES = 5
"""A figure whose objects lie in fewer images gets no interval: its resamples hardly differ."""
BIAS_PER_DRIFT = 2.5
"""An estimate's bias, in units of how far the resamples' median lies above it.

A resample acts like a sample of half the size, so a bias that goes as size^(-1/2) gives
1 / (sqrt(2) - 1) = 2.4. On the populations of bench/coverage/ap.py it lies from 1.8 to 2.7.
"""


class Scored(NamedTuple):
    """An evaluation, with the figures that get intervals."""

    evaluation: Evaluation
    metrics: Mapping[str, float]
    class_aps: Floats


class Samples(NamedTuple):
    """With a column for each resample. NaN where a figure is undefined or has too few images."""

    metrics: Floats
    """A row for each summary figure."""
    classes: Floats
    """A row for each class: its AP."""


class DetectionIntervals(Intervals):
    """An interval for each summary figure, by name, and in `per_class` for the AP of each class."""

    def __init__(
        self, intervals: Mapping[str, Interval], per_class: Rows, resampling: Resampling
    ) -> None:
        super().__init__(intervals, resampling, METHOD)
        self.per_class = per_class

    def beside(self, per_class: Rows) -> Rows:
        """A result's `per_class`, with `low` and `high` after each AP."""
        return Rows(
            {**{key: row[key] for key in takewhile("AP".__ne__, row)}, **interval, **row}
            for row, interval in zip(per_class, self.per_class, strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "per_class": plain(self.per_class)}


def detection_intervals(scored: Scored, resampling: Resampling) -> DetectionIntervals:
    evaluation, metrics, class_aps = scored
    samples = resample(scored, resampling)
    summary = intervals_around([*metrics.values()], samples.metrics, resampling, least=0)
    by_class = intervals_around(class_aps.tolist(), samples.classes, resampling, least=0)
    ap, low, high = np.reshape(by_class, (-1, 3)).T
    per_class = evaluation.class_rows({"AP": ap, "low": low, "high": high})
    return DetectionIntervals(dict(zip(metrics, summary, strict=True)), per_class, resampling)


def intervals_around(
    estimates: Sequence[float], samples: Floats, resampling: Resampling, *, least: float
) -> list[Interval]:
    """An interval from each row of `samples`, within [least, 1].

    Interpolation takes the best of noisy precisions, so AP is too high on few objects, and higher
    still on a resample. That bias adds up over classes while the noise averages out, and plain
    percentiles then miss the true value more often than not. So the percentiles give only the
    spread around the estimate, and one end reaches further by the bias.
    """
    intervals = []
    for estimate, values in zip(estimates, samples, strict=True):
        defined = values[~np.isnan(values)]
        drift = np.median(defined) - estimate if defined.size else np.nan
        _, low, high = resampling.percentile_interval(estimate, defined - drift)
        bias = BIAS_PER_DRIFT * drift
        ends = np.clip([low - max(bias, 0), high - min(bias, 0)], least, 1)
        intervals.append(Interval(estimate, *ends.tolist()))
    return intervals


def resample(scored: Scored, resampling: Resampling) -> Samples:
    """The draws depend only on the seed and the number of images, which is what pairs them."""
    images = scored.evaluation.inputs.images
    if images < LEAST_IMAGES:
        raise InputError(
            f"error bars resample images, so they need at least {LEAST_IMAGES}, got {images}"
        )
    scorer = Resampler(scored.evaluation)
    batches = map_in_threads(scorer.score, _draw(images, resampling))
    metrics, classes = (
        np.hstack(parts)[:, : resampling.resamples] for parts in zip(*batches, strict=True)
    )
    metrics[scorer.images_by_figure() < LEAST_IMAGES] = np.nan
    classes[scorer.images_by_class() < LEAST_IMAGES] = np.nan
    return Samples(metrics, classes)


def _draw(images: int, resampling: Resampling) -> Iterator[Array]:
    generator = np.random.default_rng(resampling.seed)
    for _ in range(0, resampling.resamples, RESAMPLES):
        draws = generator.integers(images, size=(RESAMPLES, images))
        yield np.array([np.bincount(draw, minlength=images) for draw in draws], np.uint32)


class Resampler:
    """Scores datasets that hold each image any number of times."""

    def __init__(self, evaluation: Evaluation) -> None:
        ranking = evaluation.matches
        self._evaluation, self._ranking = evaluation, ranking
        self._figures = summary_metrics(evaluation.protocol)
        inputs = evaluation.inputs
        self._ranked_images = inputs.detections.image[ranking.ranked["detection"]].view("u4")

        # The objects of each area range and class, which make a cell, image by image.
        ranges, classes = ranking.object_counts.shape
        area_range, row = np.nonzero(inputs.objects.scored_ranges >> np.arange(ranges)[:, None] & 1)
        cell = area_range * classes + inputs.classes_of(inputs.objects)[row]
        keys, counts = np.unique(
            cell * inputs.images + inputs.objects.image[row], return_counts=True
        )
        self._cell, self._image = np.divmod(keys, inputs.images)
        self._objects = counts.astype(np.uint32)
        self._starts = np.flatnonzero(np.diff(self._cell, prepend=-1))

    def score(self, copies: Array) -> Samples:
        """`copies` is uint32, of shape (RESAMPLES, images)."""
        protocol = self._evaluation.protocol
        ranges, classes = self._ranking.object_counts.shape
        objects = np.zeros((RESAMPLES, ranges * classes), np.int64)
        drawn = copies.take(self._image, axis=1) * self._objects
        objects[:, self._cell[self._starts]] = np.add.reduceat(drawn, self._starts, 1, np.uint32)
        curves = accumulate_resampled(
            self._ranking,
            protocol.interpolation,
            protocol.detection_limits,
            self._ranked_images,
            copies.T,
            objects.reshape(RESAMPLES, ranges, classes).transpose(2, 1, 0),
        )
        average_precision = curves.ap_terms(curves.index).mean(axis=-2)

        def by_class(figure: SummaryMetric) -> Floats:
            table = curves.recall[figure.limit] if figure.is_recall else average_precision
            return _mean(table[:, figure.area_range, figure.threshold_indices(protocol)], axis=1).T

        metrics = [
            _mean(
                by_class(f)[:, np.ones(classes, bool) & f.includes(self._evaluation.classes)],
                axis=1,
            )
            for f in self._figures
        ]
        return Samples(np.array(metrics), by_class(SummaryMetric("AP")).T)

    def images_by_class(self) -> Array:
        """How many images hold objects of each."""
        classes = len(self._evaluation.classes)
        return np.bincount(self._cell, minlength=classes)[:classes]

    def images_by_figure(self) -> Array:
        area_range, class_index = np.divmod(self._cell, len(self._evaluation.classes))
        chosen = (
            (area_range == figure.area_range)
            & (
                np.ones(len(self._evaluation.classes), bool)
                & figure.includes(self._evaluation.classes)
            )[class_index]
            for figure in self._figures
        )
        return np.array([np.count_nonzero(np.bincount(self._image[rows])) for rows in chosen])


@np.errstate(invalid="ignore")
def _mean(values: Floats, axis: int) -> Floats:
    """The mean of those that are defined. None is negative, so `fmax` turns just NaN into 0."""
    return np.fmax(values, 0).sum(axis) / np.count_nonzero(values == values, axis)
