"""The mean and covariance of a set of features, and the file that holds them."""

import json
from collections.abc import Mapping
from functools import cached_property, reduce
from operator import iadd
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from boxscore._core.generation import centre
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_floats, check_all
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.files import PathLike, write_whole

FILE_FORMAT = 1
"""Saved files must open in every later release: add arrays freely, and never redefine one."""

CHUNK_VALUES = 2**25
"""How many feature values are widened to float64 at a time."""

SMALL_PRODUCT = 400_000
"""Above this many multiplications OpenBLAS uses threads, which slows a narrow matrix."""

ROUNDING = 1e-3
"""How far, for its size, a covariance may be from a true one: it may be a sum in float32."""

Record: TypeAlias = dict[str, str]
"""What made some features: the extractor's `name`, a network's `weights`, Inception's `resize`."""


class FeatureStatistics:
    """The `mean` and `covariance` (ddof 1) of features; `count` and `extractor` if known.

    `feature_statistics` makes one from features, images or a file.
    """

    centred: Floats | None = None
    """The samples less their mean, kept while they are the smaller form of the covariance."""

    def __init__(
        self,
        mean: ArrayLike,
        covariance: ArrayLike,
        *,
        count: int | None = None,
        extractor: Record | None = None,
    ) -> None:
        self.mean: Floats = as_floats(mean, "mean").astype(np.float64)
        self.covariance: Floats = as_floats(covariance, "covariance").astype(np.float64)
        self.count = None if count is None else as_count(count, "count", least=2)
        self.extractor = extractor
        if extractor is not None and not _is_record(extractor):
            raise InputError(f'extractor must be a dict with a "name", got {extractor!r}')
        if (
            self.mean.ndim != 1
            or not self.mean.size
            or self.covariance.shape != self.mean.shape * 2
        ):
            raise InputError(
                "mean and covariance must have shapes (D,) and (D, D), "
                f"got {self.mean.shape} and {self.covariance.shape}"
            )
        _check_size(self.mean, "mean")
        _check_covariance(self.covariance)

    def save(self, path: PathLike) -> None:
        """Write an .npz file, which pytorch-fid and clean-fid can read too."""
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

    def _trace(self) -> float:
        return float(self.covariance.trace())

    def _scatter(self) -> Floats:
        assert self.count is not None
        return self.covariance * (self.count - 1)


class _ManySamples(FeatureStatistics):
    """Made from features that were checked, so it needs no checks. It takes `scatter` over."""

    def __init__(self, mean: Floats, scatter: Array, count: int, extractor: Record | None) -> None:
        self.mean, self.count, self.extractor = mean, count, extractor
        self.covariance = np.divide(scatter, count - 1, out=scatter)


class _FewSamples(FeatureStatistics):
    """No more samples than dimensions. FID does without the covariance, so it is made on demand."""

    centred: Floats
    count: int

    def __init__(self, mean: Floats, centred: Floats, extractor: Record | None) -> None:
        self.mean, self.centred, self.count, self.extractor = mean, centred, len(centred), extractor

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        return self._scatter() / (self.count - 1)

    def _trace(self) -> float:
        return float(np.vdot(self.centred, self.centred)) / (self.count - 1)

    def _scatter(self) -> Floats:
        return self.centred.T @ self.centred


def is_pooled(batch: ArrayLike) -> bool:
    """Whether this is (N, D, 1, 1), as a pooling layer leaves features. No image has D channels."""
    return tuple(batch.shape[2:]) == (1, 1) and batch.shape[1] > 4


def as_features(value: ArrayLike, name: str) -> Array:
    """Return a matrix of float32 or float64 in which no sum of products can overflow."""
    features = as_floats(value, name)
    if is_pooled(features):
        features = features[:, :, 0, 0]
    if features.ndim != 2 or features.shape[1] == 0:
        raise InputError(f"{name} must have shape (N, D), got {features.shape}")
    values = features.ravel("K")
    if not np.vdot(values, values) < 1e29:  # One quick pass clears all ordinary features.
        _check_size(features, name)
    return features


def _check_size(values: Array, name: str) -> None:
    check_all(abs(values) < 1e15, values, name, "finite numbers of a size below 1e15")


def summarise(features: Array, extractor: Record | None = None) -> FeatureStatistics:
    """Return the statistics of at least one row of `as_features`.

    Centring comes before the products, and all is in float64. Products in float32 take half the
    time, but move the FID of rank-deficient features by about 0.1.
    """
    rows = max(CHUNK_VALUES // features.shape[1], features.shape[1])
    chunks = (features[at : at + rows] for at in range(0, len(features), rows))
    return reduce(pool, (_summarise_chunk(chunk, extractor) for chunk in chunks))


def _summarise_chunk(features: Array, extractor: Record | None) -> FeatureStatistics:
    count, dimensions = features.shape
    mean, centred = centre(features)
    if count <= dimensions:
        return _FewSamples(mean, centred, extractor)
    rows = SMALL_PRODUCT // dimensions**2
    if rows < dimensions:  # Adding up such flat blocks would cost more than the threads do.
        rows = count
    blocks = (centred[at : at + rows] for at in range(0, count, rows))
    return _ManySamples(mean, reduce(iadd, (block.T @ block for block in blocks)), count, extractor)


def pool(a: FeatureStatistics, b: FeatureStatistics) -> FeatureStatistics:
    """Return the statistics of the samples of both."""
    assert a.count is not None
    assert b.count is not None
    count, shift = a.count + b.count, b.mean - a.mean
    mean, extractor = a.mean + shift * (b.count / count), a.extractor or b.extractor
    if a.centred is not None and b.centred is not None and count <= len(mean):
        rows = [a.centred + (a.mean - mean), b.centred + (b.mean - mean)]
        return _FewSamples(mean, np.concatenate(rows), extractor)
    scatter = np.outer(shift, shift * (a.count * b.count / count))
    scatter += a._scatter()
    scatter += b._scatter()
    return _ManySamples(mean, scatter, count, extractor)


def read_statistics(arrays: Mapping[str, Array]) -> FeatureStatistics:
    """Read what `FeatureStatistics.save`, pytorch-fid or clean-fid wrote."""
    count = extractor = None
    if "boxscore_format" in arrays:
        version = as_count(arrays["boxscore_format"].tolist(), "boxscore_format")
        if version > FILE_FORMAT:
            raise InputError(f"statistics of format {version} need a later release of boxscore")
        count = arrays["count"].tolist() if "count" in arrays else None
        extractor = _read_record(arrays["extractor"]) if "extractor" in arrays else None
    if "mu" not in arrays or "sigma" not in arrays:
        raise InputError(f"expected the arrays mu and sigma, or else feats, got {list(arrays)}")
    return FeatureStatistics(arrays["mu"], arrays["sigma"], count=count, extractor=extractor)


def _read_record(text: Array) -> Record:
    try:
        record = json.loads(str(text))
    except (ValueError, RecursionError):
        record = None
    if not _is_record(record):
        raise InputError("the array extractor must hold a JSON object with a name")
    return record


def _is_record(value: object) -> TypeGuard[Record]:
    return isinstance(value, dict) and "name" in value


def _check_covariance(matrix: Floats) -> None:
    """A product from either side shows NaN and asymmetry in a tenth of a transpose's time."""
    probe = np.cos(np.arange(len(matrix)))
    with np.errstate(all="ignore"):
        asymmetry = abs(matrix @ probe - probe @ matrix).max()
    variances = matrix.diagonal()
    slack = ROUNDING * variances.max()
    if not (asymmetry <= slack < 1e100 and variances.min() >= -slack):
        check_all(abs(matrix) < 1e100, matrix, "covariance", "finite numbers of a size below 1e100")
        raise InputError("covariance must be symmetric, with no negative variance")
