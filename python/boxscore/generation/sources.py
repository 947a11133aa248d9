"""One set of samples in any form: features, images, a folder of images, or statistics."""

import os
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore._utils.npz import open_npz
from boxscore._utils.progress import with_progress
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord, Tensor
from boxscore.generation.extractors import CallableExtractor, Extractor, ExtractorLike
from boxscore.generation.folders import list_images, read_images
from boxscore.generation.inception import Inception
from boxscore.generation.statistics import FeatureStatistics, compute_statistics, read_statistics

SourceLike: TypeAlias = ArrayLike | PathLike | FeatureStatistics


def extract_features(
    images: SourceLike, *, extractor: ExtractorLike | None = None, progress: bool = True
) -> Array:
    """Compute the features of images.

    Args:
        images: A batch of images, or a folder of them.
        extractor: A function or network from images to features; by default `Inception()`.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        Shape (N, D). The images of a folder are in order of name.

    Raises:
        InputError: If an image cannot be read, or the extractor's output is not valid features.

    >>> images = np.ones((2, 3, 8, 8))
    >>> extract_features(images, extractor=lambda batch: batch.mean(axis=(2, 3)))
    array([[1., 1., 1.],
           [1., 1., 1.]])
    """
    return Source(images, "images", as_extractor(extractor), progress).required_features()


def feature_statistics(
    source: SourceLike, *, extractor: ExtractorLike | None = None, progress: bool = True
) -> FeatureStatistics:
    """Compute the mean and covariance of features, or read them from a file.

    Args:
        source: Features shaped (N, D), a batch of images, a folder of images, or an .npz file.
        extractor: A function or network from images to features; by default `Inception()`.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        Statistics that can be saved, and given to `fid` in place of the samples.

    Raises:
        InputError: If there are fewer than two samples, or a file or feature is invalid.

    >>> feature_statistics([[1.0], [2.0], [3.0]]).covariance
    array([[1.]])
    """
    return Source(source, "source", as_extractor(extractor), progress).statistics


def as_extractor(extractor: ExtractorLike | None) -> Extractor:
    """Return the extractor that the `extractor` option stands for."""
    if extractor is None:
        return Inception()
    return extractor if isinstance(extractor, Extractor) else CallableExtractor(extractor)


class Source:
    """A set of samples. It is checked at once, but images are only scored when that is needed."""

    def __init__(self, value: SourceLike, name: str, extractor: Extractor, progress: bool) -> None:
        self.name = name
        self.is_file = False
        self.extractor = extractor
        self._progress = progress
        self._content: FeatureStatistics | list[Path] | Array | Tensor
        if isinstance(value, FeatureStatistics):
            self._content = value
        elif isinstance(value, str | os.PathLike):
            self.name = os.fspath(value)
            self.is_file = not os.path.isdir(value)
            self._content = _read_file(value) if self.is_file else list_images(value)
        else:
            self._content = checks.as_features_or_images(value, name)

    @property
    def is_statistics(self) -> bool:
        """Whether only the mean and covariance are known."""
        return isinstance(self._content, FeatureStatistics)

    @property
    def is_images(self) -> bool:
        """Whether the samples still have to go through the extractor."""
        return isinstance(self._content, list) or getattr(self._content, "ndim", None) == 4

    @property
    def count(self) -> int | None:
        """The number of samples, which statistics may not record."""
        if isinstance(self._content, FeatureStatistics):
            return self._content.count
        return len(self._content)

    @property
    def extractor_record(self) -> ExtractorRecord | None:
        """What made the features, or will make them, if that is known."""
        if isinstance(self._content, FeatureStatistics):
            return self._content.extractor
        return self.extractor.record if self.is_images else None

    @cached_property
    def features(self) -> Array | None:
        """The features, or None if only their statistics are known."""
        if isinstance(self._content, FeatureStatistics):
            return None
        if isinstance(self._content, list):
            return self._extract_from_files(self._content)
        if self.is_images:
            return self.extractor.extract(self._content, streaming=False, progress=self._progress)
        return self._content

    @cached_property
    def statistics(self) -> FeatureStatistics:
        """The mean and covariance of the features."""
        if isinstance(self._content, FeatureStatistics):
            return self._content
        checks.check_count(self.count, self.name)
        features = self.required_features()
        return compute_statistics(features, self.extractor_record, progress=self._progress)

    def check_has_features(self) -> None:
        """Raise an error if only statistics are known."""
        if self.is_statistics:
            raise InputError(
                f"{self.name} holds only statistics, where images or features are needed"
            )

    def required_features(self) -> Array:
        """Return the features, and raise an error if only their statistics are known."""
        self.check_has_features()
        assert self.features is not None
        return self.features

    def _extract_from_files(self, paths: list[Path]) -> Array:
        images = with_progress(read_images(paths), len(paths), "image", show=self._progress)
        batches = list(self.extractor.stream(images))
        checks.check_dimensions(*(batch.shape[1] for batch in batches))
        return np.concatenate(batches)


def open_pair(
    a: SourceLike,
    b: SourceLike,
    extractor: ExtractorLike | None,
    progress: bool,
    names: tuple[str, str] = ("features_a", "features_b"),
) -> tuple[Source, Source]:
    """Open two sets of samples, and make every check that need not wait for their features."""
    shared = as_extractor(extractor)
    first = Source(a, names[0], shared, progress)
    second = Source(b, names[1], shared, progress)
    checks.check_count(first.count, first.name)
    checks.check_count(second.count, second.name)
    for source, other in (first, second), (second, first):
        if (source.is_statistics or source.is_file) and other.is_images:
            saved, in_use = source.extractor_record, other.extractor_record
            checks.warn_if_resize_is_unknown(saved, in_use, source.name)
    checks.common_extractor(first.extractor_record, second.extractor_record)
    return first, second


def _read_file(path: PathLike) -> Array | FeatureStatistics:
    with open_npz(path) as arrays:
        if "feats" in arrays and "mu" not in arrays:  # This is what clean-fid saves for KID.
            return checks.as_features(arrays["feats"], "feats")
        return read_statistics(arrays)
