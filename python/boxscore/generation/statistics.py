"""The mean and covariance of a set of features, and the file that holds them."""

import json
from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, Floats, as_floats
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.files import PathLike, write_whole
from boxscore._utils.progress import with_progress
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord

FILE_FORMAT = 1
"""Saved files must open in every later release: add arrays freely, and never redefine one."""

CHUNK_VALUES = 2**25
"""How many feature values are widened to float64 at a time."""


class FeatureStatistics:
    """The mean and covariance of a set of features. The arguments become attributes.

    `feature_statistics` makes one from features, images or a file.

    Args:
        mean: Shape (D,).
        covariance: Shape (D, D), with ddof 1.
        count: The number of samples, if known.
        extractor: What made the features, if known: a dict with at least a "name".

    Raises:
        InputError: If the shapes do not fit, a value is not finite, or the covariance is not
            symmetric.

    >>> FeatureStatistics([0.0, 0.0], [[1.0, 0.0], [0.0, 1.0]], count=100)
    <FeatureStatistics dimensions=2, count=100, extractor=None>
    """

    def __init__(
        self,
        mean: ArrayLike,
        covariance: ArrayLike,
        *,
        count: int | None = None,
        extractor: ExtractorRecord | None = None,
    ) -> None:
        self.mean: Floats = as_floats(mean, "mean").astype(np.float64)
        self.covariance: Floats = as_floats(covariance, "covariance").astype(np.float64)
        self.count = None if count is None else as_count(count, "count", least=2)
        self.extractor = extractor
        if extractor is not None and not checks.is_extractor_record(extractor):
            raise InputError(f'extractor must be a dict with a "name", got {extractor!r}')
        checks.check_moments(self.mean, self.covariance)

    def save(self, path: PathLike) -> None:
        """Write an .npz file, which pytorch-fid and clean-fid can read too.

        Args:
            path: The file. An existing one is replaced only once the new one is complete.

        Raises:
            OSError: If the file cannot be written.

        >>> import boxscore, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     FeatureStatistics([0.0], [[1.0]], count=100).save(f"{folder}/real.npz")
        ...     boxscore.feature_statistics(f"{folder}/real.npz").count
        100
        """
        arrays: dict[str, Any] = {"mu": self.mean, "sigma": self.covariance}
        arrays["boxscore_format"] = FILE_FORMAT
        if self.count is not None:
            arrays["count"] = self.count
        if self.extractor is not None:
            arrays["extractor"] = json.dumps(self.extractor)
        with write_whole(path) as stream:
            np.savez(stream, **arrays)

    def __repr__(self) -> str:
        known = f"dimensions={len(self.mean)}, count={self.count}, extractor={self.extractor}"
        return f"<FeatureStatistics {known}>"


class ManySamples(FeatureStatistics):
    """Statistics computed from more samples than dimensions. They need no checks."""

    count: int

    def __init__(
        self, mean: Floats, scatter: Floats, count: int, extractor: ExtractorRecord | None
    ) -> None:
        self.mean = mean
        self.covariance = scatter / (count - 1)
        self.count = count
        self.extractor = extractor

    def scatter(self) -> Floats:
        """Return the sum of the outer products of the centered samples."""
        return self.covariance * (self.count - 1)


class FewSamples(FeatureStatistics):
    """Statistics computed from no more samples than dimensions.

    They keep the samples minus their mean, which are smaller than the covariance and give FID
    faster and more precisely. The covariance is computed only on demand.
    """

    count: int

    def __init__(self, mean: Floats, centered: Floats, extractor: ExtractorRecord | None) -> None:
        self.mean = mean
        self.centered = centered
        self.count = len(centered)
        self.extractor = extractor

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        """The covariance, with ddof 1."""
        return self.scatter() / (self.count - 1)

    def scatter(self) -> Floats:
        """Return the sum of the outer products of the centered samples."""
        return self.centered.T @ self.centered


SampleStatistics = ManySamples | FewSamples


def compute_statistics(
    features: Array, extractor: ExtractorRecord | None = None, *, progress: bool = False
) -> SampleStatistics:
    """Return the statistics of at least one row of checked features.

    The features are centered before their products are taken, and all is in float64. Products in
    float32 take half the time, but move the FID of rank-deficient features by about 0.1.
    """
    dimensions = features.shape[1]
    rows = max(CHUNK_VALUES // dimensions, dimensions)
    starts = range(0, len(features), rows)
    shown = with_progress(starts, len(starts), "chunk", show=progress)
    chunks = (features[start : start + rows] for start in shown)
    return reduce(pool, (_statistics_of_chunk(chunk, extractor) for chunk in chunks))


def _statistics_of_chunk(features: Array, extractor: ExtractorRecord | None) -> SampleStatistics:
    count, dimensions = features.shape
    centered = features.astype(np.float64, order="C")
    mean = centered.mean(axis=0)
    centered -= mean
    if count <= dimensions:
        return FewSamples(mean, centered, extractor)
    return ManySamples(mean, centered.T @ centered, count, extractor)


def pool(a: SampleStatistics, b: SampleStatistics) -> SampleStatistics:
    """Return the statistics of the samples of both."""
    count = a.count + b.count
    shift = b.mean - a.mean
    mean = a.mean + shift * (b.count / count)
    extractor = a.extractor or b.extractor
    if isinstance(a, FewSamples) and isinstance(b, FewSamples) and count <= len(mean):
        centered = [a.centered + (a.mean - mean), b.centered + (b.mean - mean)]
        return FewSamples(mean, np.concatenate(centered), extractor)
    scatter: Array = np.outer(shift, shift * (a.count * b.count / count))
    scatter += a.scatter()
    scatter += b.scatter()
    return ManySamples(mean, scatter, count, extractor)


def subtract(whole: SampleStatistics, part: SampleStatistics) -> ManySamples:
    """Undo `pool`: return the statistics of the samples of `whole` that are not in `part`."""
    count = whole.count - part.count
    mean = whole.mean + (whole.mean - part.mean) * (part.count / count)
    shift = part.mean - mean
    scatter = whole.scatter()
    scatter -= part.scatter()
    scatter -= np.outer(shift, shift * (count * part.count / whole.count))
    return ManySamples(mean, scatter, count, whole.extractor)


def read_statistics(arrays: Mapping[str, Array]) -> FeatureStatistics:
    """Read what `FeatureStatistics.save`, pytorch-fid or clean-fid wrote."""
    count = extractor = None
    if "boxscore_format" in arrays:
        version = as_count(arrays["boxscore_format"].tolist(), "boxscore_format")
        if version > FILE_FORMAT:
            raise InputError(f"statistics of format {version} need a later release of boxscore")
        count = arrays["count"].tolist() if "count" in arrays else None
        extractor = _read_extractor(arrays["extractor"]) if "extractor" in arrays else None
    if "mu" not in arrays or "sigma" not in arrays:
        raise InputError(f"expected the arrays mu and sigma, or else feats, got {list(arrays)}")
    return FeatureStatistics(arrays["mu"], arrays["sigma"], count=count, extractor=extractor)


def _read_extractor(text: Array) -> ExtractorRecord:
    try:
        record = json.loads(str(text))
    except (ValueError, RecursionError):
        record = None
    if not checks.is_extractor_record(record):
        raise InputError("the array extractor must hold a JSON object with a name")
    return record
