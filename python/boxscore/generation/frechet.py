"""FID, in one call and in batches."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.errors import InputError, warn
from boxscore._utils.results import Result
from boxscore._utils.streaming import STATE_LOCK, StreamingMetric
from boxscore._utils.tables import Table
from boxscore.generation import sources
from boxscore.generation.distance import frechet_distance
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.sources import Source, SourceLike
from boxscore.generation.statistics import FeatureStatistics, Record, pool, summarise
from boxscore.generation.uncertainty import Side, frechet_intervals
from boxscore.resampling.intervals import Intervals, Resampling

PENDING_ROWS = 2048
"""Batches wait until they have this many rows: a covariance is as slow to add as 500 rows."""


class FrechetResult(Result):
    """`metrics`, the `protocol`, and each side's `samples` and `statistics`. Works with `float`."""

    def __init__(self, a: Side, b: Side) -> None:
        self._sides = a, b
        self.statistics = a.statistics, b.statistics
        self.samples = a.statistics.count, b.statistics.count
        dimensions = len(a.statistics.mean)
        sources.check_dimensions(dimensions, len(b.statistics.mean))
        record = sources.common_record(a.statistics.extractor, b.statistics.extractor)
        self.protocol = {**sources.describe("FID", record, self.samples), "dimensions": dimensions}
        self.metrics = {self.protocol["metric"]: frechet_distance(*self.statistics)}
        fewest = min(count or np.inf for count in self.samples)
        if fewest <= dimensions:
            warn(
                f"{fewest} samples are too few for a covariance of {dimensions} dimensions: "
                "the distance comes out far too high, and compares only at equal sample counts"
            )

    def __float__(self) -> float:
        return self.metrics[self.protocol["metric"]]

    def intervals(
        self, resamples: int = 10, seed: int = 0, level: float = 0.95, *, progress: bool = False
    ) -> Intervals:
        """Return intervals for `FID` at these sample counts, and for `FID_inf`, at unlimited ones.

        Each resample takes six more distances. A side that is only statistics counts as exact.
        """
        resampling = Resampling.checked(resamples, seed, level)
        name = self.protocol["metric"]
        return frechet_intervals(self._sides, name, float(self), resampling, progress)

    def _tables(self) -> Sequence[Table]:
        rows = list(self.metrics.items())
        return [Table(("metric", "value"), rows, sources.title(self.protocol), digits=4)]


def fid(
    features_a: SourceLike,
    features_b: SourceLike,
    *,
    extractor: ExtractorLike | None = None,
    progress: bool = False,
) -> FrechetResult:
    """Measure the Fréchet distance between Gaussians fitted to two sets of features.

    Each side is one of: features shaped (N, D), `FeatureStatistics`, an .npz file of statistics,
    a batch of images, or a folder of images. Images go through `extractor`, by default
    `Inception()`, with a bar if `progress`. The result keeps the features, for `intervals`.

    >>> float(fid([[0.0], [1.0], [2.0]], [[2.0], [4.0], [6.0]]))  # (4 - 1)² + (2 - 1)²
    10.0
    """
    return fid_of(*sources.open_pair(features_a, features_b, extractor, progress))


def fid_of(a: Source, b: Source) -> FrechetResult:
    return FrechetResult(Side(a.statistics, a.features), Side(b.statistics, b.features))


class _Seen(NamedTuple):
    """The batches of one side so far. Nothing in it is ever changed, so merges can share it."""

    summary: FeatureStatistics | None = None
    rows: tuple[Array, ...] = ()
    """The batches that `summary` does not cover yet."""
    record: Record | None = None

    def dimensions(self) -> list[int]:
        summarised = [len(self.summary.mean)] if self.summary else []
        return summarised + [batch.shape[1] for batch in self.rows[:1]]

    def plus(self, other: "_Seen") -> "_Seen":
        record = sources.common_record(self.record, other.record)
        return _Seen(_pool(self.summary, other.summary), self.rows + other.rows, record)

    def summarised(self) -> "_Seen":
        latest = summarise(np.concatenate(self.rows), self.record) if self.rows else None
        return _Seen(_pool(latest, self.summary), (), self.record)

    def side(self, name: str, keep_features: bool) -> Side:
        features = np.concatenate(self.rows) if keep_features and self.rows else None
        summary = (
            (self if features is None else self._replace(rows=(features,))).summarised().summary
        )
        sources.check_count(summary.count if summary else 0, f"the {name} side")
        assert summary is not None
        return Side(summary, features, is_exact=False)


def _pool(a: FeatureStatistics | None, b: FeatureStatistics | None) -> FeatureStatistics | None:
    return pool(a, b) if a and b else a or b


def _is_same(a: FeatureStatistics, b: FeatureStatistics) -> bool:
    """Processes that extract the same images on their own devices differ by rounding."""
    if (a.count, a.mean.shape) != (b.count, b.mean.shape):
        return False
    return bool(abs(a.mean - b.mean).max() <= 1e-3 * abs(a.mean).max())


class FrechetDistance(StreamingMetric[FrechetResult]):
    """`fid` over batches of features or images, in memory that does not grow with them.

    Args:
        reference: The whole real side, as anything that `fid` takes. `reset` keeps it.
        extractor: What images go through; by default `Inception()`.
        keep_features: Keep every feature, the reference's too, which `intervals` needs.

    >>> metric = FrechetDistance()
    >>> metric.update([[0.0], [1.0], [2.0]], real=True)
    >>> metric.update([[2.0], [4.0], [6.0]], real=False)
    >>> float(metric.compute())
    10.0
    """

    def __init__(
        self,
        *,
        reference: SourceLike | None = None,
        extractor: ExtractorLike | None = None,
        keep_features: bool = False,
        sync_on_compute: bool = True,
    ) -> None:
        self._keep_features = bool(keep_features)
        self._extractor = sources.as_extractor(extractor)
        self._reference, self._reference_features = None, None
        if reference is not None:
            source = Source(reference, "reference", self._extractor, False)
            self._reference = source.statistics
            self._reference_features = copy.copy(source.features) if keep_features else None
        super().__init__(sync_on_compute)

    def update(self, batch: ArrayLike, *, real: bool) -> None:
        """Add features shaped (N, D), or images, to the real side or the generated one."""
        if real and self._reference:
            raise InputError("the real side is fixed by the reference, and takes no batches")
        if isinstance(batch, list | tuple) and not batch:
            return
        batch = sources.as_batch(batch, "batch")
        if len(batch) == 0:
            return
        if batch.ndim == 4:
            seen = _Seen(rows=(self._extractor(batch),), record=self._extractor.record)
        else:
            seen = _Seen(rows=(batch.copy(),))
        self._add((seen, _Seen()) if real else (_Seen(), seen))

    def statistics(self, *, real: bool) -> FeatureStatistics:
        """Return one side's statistics so far, to save or to use as a reference.

        Like `compute`, this gathers the batches of all ranks.
        """
        return copy.deepcopy(self._gathered()._side(real).statistics)

    def reset(self) -> None:
        self._seen = _Seen(), _Seen()  # real, generated

    def _add(self, additions: tuple[_Seen, _Seen]) -> None:
        with STATE_LOCK:
            everything = [*self._seen, *additions, _Seen(self._reference)]
            if dimensions := [size for seen in everything for size in seen.dimensions()]:
                sources.check_dimensions(*dimensions)
            if self._reference:
                sources.common_record(self._reference.extractor, additions[1].record)
            real, generated = map(self._compact, map(_Seen.plus, self._seen, additions))
            self._seen = real, generated

    def _compact(self, seen: _Seen) -> _Seen:
        is_due = not self._keep_features and sum(map(len, seen.rows)) >= PENDING_ROWS
        return seen.summarised() if is_due else seen

    def _side(self, real: bool) -> Side:
        if real and self._reference:
            return Side(self._reference, self._reference_features)
        seen = self._seen[0 if real else 1]
        return seen.side("real" if real else "generated", self._keep_features)

    def _settings(self) -> dict[str, object]:
        return {"keep_features": self._keep_features, "reference": self._reference is not None}

    def _merge(self, other: "FrechetDistance") -> None:
        if self._reference and other._reference and not _is_same(self._reference, other._reference):
            raise InputError("cannot merge metrics that differ in reference")
        self._add(other._seen)

    def _compute(self) -> FrechetResult:
        if self._reference:
            sources.warn_if_unrecorded(self._reference.extractor, self._seen[1].record, "reference")
        return FrechetResult(self._side(real=True), self._side(real=False))
