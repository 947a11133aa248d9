"""FID over batches."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.errors import InputError
from boxscore._utils.repeats import ROUNDING, Ends, Fingerprint, Share
from boxscore._utils.streaming import StreamingMetric
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord
from boxscore.generation.distance import total_variance
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.frechet import FrechetResult, fid_of_sets
from boxscore.generation.frechet_intervals import SampleSet
from boxscore.generation.sources import Source, SourceLike, as_extractor
from boxscore.generation.statistics import (
    FeatureStatistics,
    SampleStatistics,
    compute_statistics,
    pool,
)

PENDING_ROWS = 2048
"""Batches wait until they have this many rows: adding to a covariance costs as much as 500 rows."""

EXTRACTOR_ROUNDING = 1e-3
"""How far the features of one image move between GPUs or batch sizes, relative to the largest."""


class FrechetDistance(StreamingMetric[FrechetResult]):
    """`fid` over batches of features or images, in memory that does not grow with them.

    Args:
        reference: All real samples, in any form that `fid` takes. `reset` keeps them.
        extractor: A function or network from images to features; by default `Inception()`.
        keep_features: Keep every feature, the reference's too, which `intervals` needs.
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all.
        drop_repeats: Leave out the padding of `DistributedSampler`, and ranks that hold the same
            samples as another. Real and generated samples are examined separately.

    Raises:
        InputError: If the reference or the extractor is invalid.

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
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        self._keep_features = bool(keep_features)
        self._extractor = as_extractor(extractor)
        self._reference: SampleSet | None = None
        if reference is not None:
            source = Source(reference, "reference", self._extractor, progress=True)
            features = copy.copy(source.features) if keep_features else None
            self._reference = SampleSet(source.statistics, features)
        super().__init__(sync_on_compute, process_group, drop_repeats)

    def update(self, batch: ArrayLike, *, real: bool) -> None:
        """Add a batch.

        Args:
            batch: Features shaped (N, D), or images. Inception clips values outside its
                `value_range`, with a warning.
            real: Whether the samples are real or generated.

        Raises:
            InputError: If a feature is not finite, the batch does not fit the earlier ones, or it
                is real and there is a reference.

        >>> metric = FrechetDistance(reference=[[0.0], [1.0], [2.0]])
        >>> metric.update([[2.0], [4.0], [6.0]], real=False)
        >>> float(metric.compute())
        10.0
        """
        if real and self._reference is not None:
            raise InputError("the real samples are fixed by the reference; add only generated ones")
        if isinstance(batch, list | tuple) and len(batch) == 0:
            return
        samples = checks.as_features_or_images(batch, "batch")
        if len(samples) == 0:
            return
        if samples.ndim == 4:
            features = self._extractor.extract(samples, streaming=True, progress=False)
            addition = _Stream.of_batch(features, self._extractor.record)
        else:
            addition = _Stream.of_batch(samples.copy(), extractor=None)
        self._add({_stream_name(real): addition})

    def statistics(self, *, real: bool) -> FeatureStatistics:
        """Return the statistics so far. Like `compute`, this gathers the batches of all ranks.

        Args:
            real: Whether to describe the real or the generated samples.

        Returns:
            A copy, to save or to use as a reference.

        Raises:
            InputError: If there are fewer than two such samples.

        >>> metric = FrechetDistance()
        >>> metric.update([[0.0], [1.0], [2.0]], real=True)
        >>> metric.statistics(real=True).mean
        array([1.])
        """
        return copy.deepcopy(self._gathered()._sample_set(real).statistics)

    def reset(self) -> None:
        """Forget all batches, but not the reference.

        >>> metric = FrechetDistance(reference=[[0.0], [1.0], [2.0]])
        >>> metric.reset()
        >>> metric.statistics(real=True).count
        3
        """
        self._streams = {"real": _Stream(), "generated": _Stream()}

    def _add(self, additions: dict[str, "_Stream"]) -> None:
        """Append samples to the streams of these names, or raise an error and change nothing."""
        all_streams = [*self._streams.values(), *additions.values()]
        dimensions = [stream.pending[0].shape[1] for stream in all_streams if stream.pending]
        if self._reference is not None:
            reference = self._reference.statistics
            dimensions.append(len(reference.mean))
            for addition in additions.values():
                checks.common_extractor(reference.extractor, addition.extractor)
        checks.check_dimensions(*dimensions)

        streams = dict(self._streams)
        for name, addition in additions.items():
            stream = streams[name].followed_by(addition)
            if not self._keep_features and stream.pending_rows >= PENDING_ROWS:
                stream = stream.compacted()
            streams[name] = stream
        self._streams = streams

    def _sample_set(self, real: bool) -> SampleSet:
        if real and self._reference is not None:
            return self._reference
        name = _stream_name(real)
        stream = self._streams[name]
        checks.check_count(stream.ends.count, f"the {name} set")
        pending = np.concatenate(stream.pending)
        statistics = _pool(stream.summary, compute_statistics(pending))
        assert statistics is not None
        statistics.extractor = stream.extractor
        if self._keep_features:
            return SampleSet(statistics, pending)
        return SampleSet(statistics, None, was_streamed=True)

    def _settings(self) -> dict[str, object]:
        return {"keep_features": self._keep_features, "reference": self._reference is not None}

    def _merge(self, other: "FrechetDistance") -> None:
        if self._reference is not None and other._reference is not None:
            reference = _describe_reference(self._reference.statistics)
            if not reference.matches(_describe_reference(other._reference.statistics)):
                raise InputError("cannot merge metrics that differ in reference")
        self._add(other._streams)

    def _compute(self) -> FrechetResult:
        if self._reference is not None:
            saved = self._reference.statistics.extractor
            in_use = self._streams["generated"].extractor
            checks.warn_if_resize_is_unknown(saved, in_use, "reference")
        return fid_of_sets(self._sample_set(real=True), self._sample_set(real=False))

    def _shares(self) -> dict[str, Share]:
        return {name: stream.share() for name, stream in self._streams.items()}

    def _drop_last(self, name: str) -> None:
        self._streams[name] = self._streams[name].without_last()

    def _drop_all(self, name: str) -> None:
        self._streams[name] = _Stream()


@dataclass(frozen=True)
class _Stream:
    """The real or the generated samples so far. It is never changed, so metrics can share it."""

    summary: SampleStatistics | None = None
    pending: tuple[Array, ...] = ()
    """The batches that `summary` does not cover. The last sample is always among them."""
    pending_rows: int = 0
    extractor: ExtractorRecord | None = None
    ends: Ends = field(default_factory=Ends)

    @classmethod
    def of_batch(cls, features: Array, extractor: ExtractorRecord | None) -> "_Stream":
        first = _fingerprint(features[0].copy(), extractor)
        last = _fingerprint(features[-1].copy(), extractor)
        return cls(None, (features,), len(features), extractor, Ends(len(features), first, last))

    def followed_by(self, later: "_Stream") -> "_Stream":
        return _Stream(
            _pool(self.summary, later.summary),
            self.pending + later.pending,
            self.pending_rows + later.pending_rows,
            checks.common_extractor(self.extractor, later.extractor),
            self.ends.followed_by(later.ends),
        )

    def compacted(self) -> "_Stream":
        """Move the pending samples into the summary, except the last, which may be padding."""
        pending = np.concatenate(self.pending)
        summary = _pool(self.summary, compute_statistics(pending[:-1]))
        return replace(self, summary=summary, pending=(pending[-1:].copy(),), pending_rows=1)

    def without_last(self) -> "_Stream":
        return replace(
            self,
            pending=(*self.pending[:-1], self.pending[-1][:-1]),
            pending_rows=self.pending_rows - 1,
            ends=replace(self.ends, count=self.ends.count - 1),
        )

    def share(self) -> Share:
        """Describe the samples by their ends and their sum, so that repeats can be found."""
        sums = [batch.sum(axis=0, dtype=np.float64) for batch in self.pending]
        if self.summary is not None:
            sums.append(self.summary.mean * self.summary.count)
        return Share(self.ends, _fingerprint(np.sum(sums, axis=0), self.extractor))


def _stream_name(real: bool) -> str:
    return "real" if real else "generated"


def _pool(a: SampleStatistics | None, b: SampleStatistics | None) -> SampleStatistics | None:
    if a is None or b is None:
        return a or b
    return pool(a, b)


def _fingerprint(features: Array, extractor: ExtractorRecord | None) -> Fingerprint:
    tolerance = ROUNDING if extractor is None else EXTRACTOR_ROUNDING
    return Fingerprint(approximate=(features,), tolerance=tolerance)


def _describe_reference(statistics: FeatureStatistics) -> Fingerprint:
    """Describe a reference up to rounding, since each rank may have extracted it for itself."""
    spread = np.sqrt(total_variance(statistics) / len(statistics.mean))
    mean_and_spread = np.append(statistics.mean, spread)
    return Fingerprint(statistics.count, (mean_and_spread,), EXTRACTOR_ROUNDING)
