"""Confidence intervals for FID.

FID falls as the sets grow, by far more than it varies, so there are two figures:

- `FID` is the mean over sets of these sizes. Its variance comes from the grouped jackknife.
- `FID_inf` is the distance between the populations. FID is a smooth function of 1 / N, so a
  parabola through the distances of the whole sets, of the sets less one group, and of random halves
  is extended to 1 / N = 0.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.progress import with_progress
from boxscore.generation import checks
from boxscore.generation.distance import frechet_distance
from boxscore.generation.resampling import (
    MIN_CLUSTERS,
    TOO_FEW,
    LabelsOfSets,
    SampleGroups,
    deal_samples,
    score_offsets,
    variance_and_quantile,
)
from boxscore.generation.statistics import (
    FeatureStatistics,
    ManySamples,
    compute_statistics,
    subtract,
)
from boxscore.resampling.intervals import Interval, Intervals, Resampling

METHOD = "grouped jackknife, and extrapolation in 1 / N"

SPLITS = 8
"""How often the groups are halved. Their mean then has an eighth of FID's variance."""


class SampleSet(NamedTuple):
    """One of the two sets that a distance was measured between."""

    statistics: FeatureStatistics
    features: Array | None
    was_streamed: bool = False
    """Whether the features were seen and discarded, as opposed to given as statistics."""


class _Subsets(NamedTuple):
    """The distances between some subsets of the two sets."""

    distances: Floats
    inverse_size: float
    """The mean of 1 / N over the subsets, in units of that of the whole sets."""


def frechet_intervals(
    sets: Sequence[SampleSet],
    name: str,
    distance: float,
    labels: LabelsOfSets | None,
    resampling: Resampling,
    progress: bool,
) -> Intervals:
    """Return the intervals of the figures `name` and `name_inf`."""
    if any(each.was_streamed for each in sets):
        raise InputError("intervals need the features: use FrechetDistance(keep_features=True)")
    counts = [None if each.features is None else len(each.features) for each in sets]
    if not any(counts):
        return _no_intervals(name, distance, resampling, "both sets are only statistics")
    groups = deal_samples(counts, labels, resampling)
    if groups.clusters < MIN_CLUSTERS:
        return _no_intervals(name, distance, resampling, TOO_FEW)
    for each in sets:
        if each.features is not None:
            checks.check_unchanged(each.features, each.statistics.mean)

    all_but_one = _measure(sets, groups, ~np.eye(groups.groups, dtype=bool), progress)
    halves = _measure(sets, groups, _random_halves(groups.groups, resampling.seed), progress)
    variance, t = variance_and_quantile(all_but_one.distances, resampling.level)
    intervals = {name: _interval_of_distance(distance, variance, t, halves)}

    limit_name = f"{name}_inf"
    limit, curvature = _extrapolate(distance, all_but_one, halves)
    reason = _reason_for_no_limit(sets, groups)
    if reason:
        intervals[limit_name] = Interval(max(limit, 0.0), math.nan, math.nan)
        return Intervals(intervals, resampling, METHOD, {limit_name: reason})
    # The terms of the series in 1 / N shrink by about this ratio at worst. That gives the size of
    # the first term that the parabola lacks.
    truncation = curvature * _dimensions_per_sample_of_half(sets)
    margin = math.hypot(t * math.sqrt(variance), truncation)
    intervals[limit_name] = _interval_of_limit(limit, margin, distance)
    return Intervals(intervals, resampling, METHOD)


def _interval_of_distance(distance: float, variance: float, t: float, halves: _Subsets) -> Interval:
    """Return the interval of FID, given the jackknife's variance.

    The jackknife counts twice the variance that comes from pairs of samples, which is all of it
    when the populations are equal. The mean of two halves varies between splits by just that part,
    so the lower end does without it. The upper end keeps it, because a sample that lacks the rare
    extremes of a heavy tail understates both the distance and its variance.
    """
    of_pairs = float(halves.distances.reshape(2, SPLITS).mean(axis=0).var(ddof=1))
    counted_once = max(variance - of_pairs, variance / 2)
    below, _ = score_offsets(t * math.sqrt(counted_once), distance)
    _, above = score_offsets(t * math.sqrt(variance), distance)
    return Interval(distance, max(distance - below, 0.0), distance + above)


def _interval_of_limit(limit: float, margin: float, distance: float) -> Interval:
    """Return the interval of FID_inf. It leans upwards as far as the distance is not just bias."""
    below = above = margin
    if limit > 0:
        below, above = score_offsets(margin, distance * max(distance / limit, 1))
    return Interval(max(limit, 0.0), max(limit - below, 0.0), max(limit + above, 0.0))


def _no_intervals(name: str, distance: float, resampling: Resampling, reason: str) -> Intervals:
    intervals = {
        name: Interval(distance, math.nan, math.nan),
        f"{name}_inf": Interval(math.nan, math.nan, math.nan),
    }
    return Intervals(intervals, resampling, METHOD, dict.fromkeys(intervals, reason))


def _reason_for_no_limit(sets: Sequence[SampleSet], groups: SampleGroups) -> str | None:
    """Say why the distance between the populations can have no interval, if it cannot."""
    if groups.groups < 4:
        return "extrapolation needs at least 4 resamples"
    if _dimensions_per_sample_of_half(sets) >= 1:
        return "extrapolation needs more than twice as many samples as dimensions"
    if any(each.features is None and each.statistics.count is not None for each in sets):
        return "a sample that is only statistics has a bias that cannot be measured"
    return None


def _dimensions_per_sample_of_half(sets: Sequence[SampleSet]) -> float:
    """Return the ratio that is 1 or more if half of a set has a singular covariance."""
    fewest = min(len(each.features) for each in sets if each.features is not None)
    return len(sets[0].statistics.mean) / (fewest / 2)


def _extrapolate(distance: float, all_but_one: _Subsets, halves: _Subsets) -> tuple[float, float]:
    """Return the value at 0 of the parabola in 1 / N, and the part that its curvature adds."""
    near, far = all_but_one.inverse_size, halves.inverse_size
    near_slope = (all_but_one.distances.mean() - distance) / (near - 1)
    far_slope = (halves.distances.mean() - distance) / (far - 1)
    if len(all_but_one.distances) < 4:  # The halves are then no smaller than the other subsets.
        return float(distance - near_slope), 0.0
    curvature = near * (far_slope - near_slope) / (far - near)
    return float(distance - near_slope + curvature), float(curvature)


def _random_halves(groups: int, seed: int) -> Array:
    """Return which groups each half keeps: the first halves of all splits, then the second."""
    rng = np.random.default_rng(seed)
    first = np.array([rng.permutation(groups) < groups // 2 for _ in range(SPLITS)])
    return np.concatenate([first, ~first])


def _measure(
    sets: Sequence[SampleSet], groups: SampleGroups, kept_groups: Array, progress: bool
) -> _Subsets:
    """Measure the distance for each row of `kept_groups`, which flags the groups to keep."""
    distances, inverse_sizes = [], []
    for is_group_kept in with_progress(kept_groups, len(kept_groups), "resample", show=progress):
        statistics = []
        for sample_set, group in zip(sets, groups.group, strict=True):
            if group is None:
                statistics.append(sample_set.statistics)
            else:
                is_kept = is_group_kept[group]
                statistics.append(_statistics_of_subset(sample_set, is_kept))
                inverse_sizes.append(1 / is_kept.mean())
        distances.append(frechet_distance(*statistics))
    return _Subsets(np.array(distances), float(np.mean(inverse_sizes)))


def _statistics_of_subset(sample_set: SampleSet, is_kept: Array) -> FeatureStatistics:
    whole, features = sample_set.statistics, sample_set.features
    assert features is not None
    kept = np.count_nonzero(is_kept)
    if isinstance(whole, ManySamples) and kept > max(whole.count / 2, len(whole.mean)):
        return subtract(whole, compute_statistics(features[~is_kept]))
    return compute_statistics(features[is_kept])
