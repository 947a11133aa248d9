"""One side of a comparison: features, images, a folder of images, or statistics."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, ArrayLike, as_array
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike, list_names, map_in_threads, with_progress
from boxscore._utils.images import IMAGE_SUFFIXES, PHOTO_SUFFIXES, open_image
from boxscore._utils.npz import open_npz
from boxscore.generation import inception
from boxscore.generation.extractors import CallableExtractor, Extractor, ExtractorLike
from boxscore.generation.statistics import (
    FeatureStatistics,
    Record,
    as_features,
    is_pooled,
    read_statistics,
    summarise,
)

SourceLike = ArrayLike | PathLike | FeatureStatistics


def extract_features(
    images: SourceLike, *, extractor: ExtractorLike | None = None, progress: bool = False
) -> Array:
    """Return the features, shaped (N, D), of a batch of images or of a folder in order of name."""
    return Source(images, "images", as_extractor(extractor), progress).required_features()


def feature_statistics(
    source: SourceLike, *, extractor: ExtractorLike | None = None, progress: bool = False
) -> FeatureStatistics:
    """Return the statistics of features, images or a folder, or read them from an .npz file.

    >>> feature_statistics([[1.0], [2.0], [3.0]]).covariance
    array([[1.]])
    """
    return Source(source, "source", as_extractor(extractor), progress).statistics


def as_extractor(extractor: ExtractorLike | None) -> Extractor:
    if extractor is None:
        return inception.Inception()
    return extractor if isinstance(extractor, Extractor) else CallableExtractor(extractor)


def as_batch(value: ArrayLike, name: str) -> Any:
    """Return checked features, or images as they are, so that a tensor stays on its device."""
    if not (hasattr(value, "ndim") or hasattr(value, "__array__") or isinstance(value, Sequence)):
        raise InputError(
            f"{name} must be one array of features or images, got a {type(value).__name__}; "
            "give batches to FrechetDistance.update in turn"
        )
    batch = value if hasattr(value, "ndim") else as_array(value, name)
    if batch.ndim not in (2, 4):
        raise InputError(
            f"{name} must have shape (N, D) for features, or four axes for a batch of images, "
            f"got {tuple(batch.shape)}"
        )
    is_images = batch.ndim == 4 and not is_pooled(batch)
    return batch if is_images else as_features(batch, name)


class Source:
    """Making one does the quick checks. Images are only scored when their features are needed."""

    def __init__(self, value: SourceLike, name: str, extractor: Extractor, progress: bool) -> None:
        self.name, self._extractor, self._progress = name, extractor, progress
        self._content: Any  # statistics, features, a batch of images, or the paths of images
        self.is_file = False
        if isinstance(value, str | os.PathLike):
            self.name, self.is_file = os.fspath(value), not os.path.isdir(value)
            self._content = _read_file(value) if self.is_file else _list_images(value)
        else:
            self._content = value if isinstance(value, FeatureStatistics) else as_batch(value, name)

    @property
    def is_statistics(self) -> bool:
        return isinstance(self._content, FeatureStatistics)

    @property
    def is_images(self) -> bool:
        return isinstance(self._content, list) or getattr(self._content, "ndim", None) == 4

    @property
    def count(self) -> int | None:
        return self._content.count if self.is_statistics else len(self._content)

    @property
    def record(self) -> Record | None:
        if self.is_statistics:
            return self._content.extractor
        return self._extractor.record if self.is_images else None

    @cached_property
    def features(self) -> Array | None:
        if not self.is_images:
            return None if self.is_statistics else self._content
        if not isinstance(self._content, list):
            return self._extractor(self._content)
        images = map_in_threads(_read_pixels, self._content)
        shown = with_progress(images, len(self._content), "image", show=self._progress)
        batches = list(self._extractor.stream(shown))
        check_dimensions(*(batch.shape[1] for batch in batches))
        return np.concatenate(batches)

    @cached_property
    def statistics(self) -> FeatureStatistics:
        check_count(self.count, self.name)
        return self._content if self.features is None else summarise(self.features, self.record)

    def check_has_features(self) -> None:
        if self.is_statistics:
            raise InputError(
                f"{self.name} holds only statistics, where images or features are needed"
            )

    def required_features(self) -> Array:
        self.check_has_features()
        assert self.features is not None
        return self.features


def open_pair(
    a: SourceLike, b: SourceLike, extractor: ExtractorLike | None, progress: bool
) -> tuple[Source, Source]:
    """Open both sides, and refuse what can be refused before the long work starts."""
    shared = as_extractor(extractor)
    pair = Source(a, "features_a", shared, progress), Source(b, "features_b", shared, progress)
    for source in pair:
        check_count(source.count, source.name)
    for source, other in (pair, pair[::-1]):
        if (source.is_statistics or source.is_file) and other.is_images:
            warn_if_unrecorded(source.record, other.record, source.name)
    common_record(pair[0].record, pair[1].record)
    return pair


def check_count(count: int | None, name: str) -> None:
    if count is not None and count < 2:
        raise InputError(f"{name} must have at least 2 samples, got {count}")


def check_dimensions(first: int, *others: int) -> None:
    for other in others:
        if other != first:
            raise InputError(
                f"all samples must have the same number of features, got {first} and {other}"
            )


def common_record(a: Record | None, b: Record | None) -> Record | None:
    """A record may lack the `weights`, which a function does not show."""
    if a is None or b is None:
        return a or b
    weights = {key: value for key, value in (a | b).items() if key == "weights"}
    if weights | a != weights | b:
        raise InputError(f"features from different extractors cannot be compared: {a} and {b}")
    return a | b


def warn_if_unrecorded(saved: Record | None, in_use: Record | None, name: str) -> None:
    if saved is None and in_use is not None and "resize" in in_use:
        warn(
            f"{name} does not record how its images were resized, and the others are resized as "
            f"by {in_use['resize']}; the result is only right if the resize option matches"
        )


def describe(metric: str, record: Record | None, counts: Sequence[int | None]) -> dict[str, Any]:
    """Start a protocol. The I of FID and KID is Inception, so other extractors lose it."""
    is_other = record is not None and record["name"] != inception.NAME
    return {
        "metric": metric.replace("I", "") if is_other else metric,
        "version": __version__,
        "samples": list(counts),
        "extractor": record,
    }


def title(protocol: dict[str, Any]) -> str:
    counts = (f"{count:,}" if count else "an unknown number of" for count in protocol["samples"])
    made_by = ", ".join(f"{key} {value}" for key, value in (protocol["extractor"] or {}).items())
    return "{} and {} samples".format(*counts) + (made_by and f"; extractor {made_by}")


def _read_file(path: PathLike) -> Array | FeatureStatistics:
    with open_npz(path) as arrays:
        if "feats" in arrays and "mu" not in arrays:  # what clean-fid saves for KID
            return as_features(arrays["feats"], "feats")
        return read_statistics(arrays)


def _list_images(folder: PathLike) -> list[Path]:
    """A folder without images of its own is taken to have them in subfolders, as by class."""
    photos = list_names(folder, PHOTO_SUFFIXES, nested=True)
    readable = [name for name in photos if name.lower().endswith(IMAGE_SUFFIXES)]
    names = [name for name in readable if "/" not in name] or readable
    paths = [Path(folder, name) for name in names]
    if not paths:
        raise InputError(f"{folder}: no images ({', '.join(IMAGE_SUFFIXES)}) in this folder")
    if others := sorted(Path(folder, name) for name in {*photos} - {*names}):
        warn(
            f"{folder}: took {len(paths)} images, and passed over {len(others)} that lie in "
            f"subfolders or have another format, such as {others[0]}"
        )
    return paths


def _read_pixels(path: Path) -> Array:
    """Return uint8 RGB, shaped (3, H, W). Pillow would clip deeper grey to white."""
    with open_image(path) as image:
        if image.mode.startswith("I;16"):
            return np.stack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        if image.mode in ("I", "F"):
            raise InputError(f"{path}: mode {image.mode} has no known range; save it with 8 bits")
        return np.array(image.convert("RGB")).transpose(2, 0, 1)
