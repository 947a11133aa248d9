"""Check the options that change a protocol, and convert them to plain values."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from boxscore._core.matching import MAX_RANGES
from boxscore._utils.arrays import Array, ArrayLike, as_array, as_fraction, as_integers, check_all
from boxscore._utils.errors import InputError

MAX_THRESHOLDS = 1024
MAX_LIMITS = 64
NO_LIMIT = 2**31 - 1
"""Stands for no limit on the number of detections."""
_MAX_KEYPOINTS = 65536

AreaRanges: TypeAlias = Mapping[str, Sequence[float]] | ArrayLike
"""Pairs of a lower and an upper area, by name or in a list."""


def checked_thresholds(option: ArrayLike) -> tuple[float, ...]:
    """Return the option `iou_thresholds`."""
    values = _as_list(as_array(option, "iou_thresholds"), "iou_thresholds", MAX_THRESHOLDS)
    check_all((values >= 0) & (values <= 1), values, "iou_thresholds", "numbers from 0 to 1")
    return tuple(map(float, values))


def checked_limits(option: ArrayLike, name: str, max_count: int = MAX_LIMITS) -> tuple[int, ...]:
    """Return the distinct limits on detections in the option `name`, sorted."""
    values = _as_list(as_integers(option, name), name, max_count)
    check_all(values >= 1, values, name, "numbers of at least 1")
    return tuple(sorted({min(value, NO_LIMIT) for value in values.tolist()}))


def checked_ranges(pairs: ArrayLike, name: str) -> list[tuple[float, float]]:
    """Return the pairs of a lower and an upper area in the option `name`."""
    bounds = as_array(pairs, name).astype(np.float64)
    if bounds.ndim != 2 or bounds.shape[1] != 2 or not 1 <= len(bounds) <= MAX_RANGES:
        raise InputError(
            f"{name} must be 1 to {MAX_RANGES} pairs (low, high), counting that of all sizes, "
            f"got shape {bounds.shape}"
        )
    check_all(bounds[:, 0] <= bounds[:, 1], bounds, name, "pairs (low, high)")
    return [(low, high) for low, high in bounds.tolist()]


def named_ranges(
    option: AreaRanges, defaults: Mapping[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """Return the option `area_ranges` by name, beginning with the headline range "all"."""
    given = option if isinstance(option, Mapping) else _name_ranges(option, list(defaults))
    ranges = {"all": defaults["all"], **given}
    bounds = checked_ranges(list(ranges.values()), "area_ranges")
    return dict(zip(map(str, ranges), bounds, strict=True))


def _name_ranges(pairs: ArrayLike, default_names: list[str]) -> dict[str, Sequence[float]]:
    ranges = checked_ranges(pairs, "area_ranges")
    names = [f"{low:.12g}-{high:.12g}" for low, high in ranges]
    # In pycocotools' lists, the first range holds the others and gives the headline figures.
    if len(ranges) > 1 and ranges[0] == (np.min(ranges), np.max(ranges)):
        names = default_names if len(ranges) == len(default_names) else ["all", *names[1:]]
    return dict(zip(names, ranges, strict=True))


def checked_sigmas(option: ArrayLike) -> tuple[float, ...]:
    """Return the option `sigmas`."""
    values = _as_list(as_array(option, "sigmas"), "sigmas", _MAX_KEYPOINTS)
    check_all((values > 0) & np.isfinite(values), values, "sigmas", "positive numbers")
    return tuple(map(float, values))


def checked_dilation_ratio(option: float) -> float:
    """Return the option `dilation_ratio`."""
    return as_fraction(option, "dilation_ratio")


def _as_list(values: Array, name: str, max_count: int) -> Array:
    values = np.atleast_1d(values)
    if values.ndim != 1 or not 1 <= values.size <= max_count:
        raise InputError(
            f"{name} must be a list of 1 to {max_count} numbers, got shape {values.shape}"
        )
    return values
