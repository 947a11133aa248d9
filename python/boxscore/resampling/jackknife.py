"""Confidence intervals by the grouped jackknife, for any metric made of counts by image.

An interval is for the mean of a figure over test sets of the same size. The measured figure is an
unbiased estimate of that, so only its variance is needed, and the jackknife estimates the variance
from how the figure moves when groups of images are left out.

Each resample leaves out half of the groups. Leaving out one at a time moves a figure so little that
any roughness in it, such as AP's steps at 101 recalls, is mistaken for noise: intervals then come
out up to twice too wide, or too narrow.

A metric supplies `Resampled`, and `ImageGroups.resampled_sums` does most of that work.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.tables import Rows
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.intervals import Interval, Intervals, Resampling
from boxscore.resampling.student import t_quantile

IntervalsT = TypeVar("IntervalsT", bound=Intervals)

ROUNDING = 1e-12
"""Figures that differ by less are equal, and were only summed in different orders."""

MIN_PAIRED_SUPPORT = 5
"""A difference that rests on fewer clusters gets no interval, whatever the metric."""

MIN_CONSTANT_SUPPORT = 20
"""The same for a difference that is equal in all resamples, and so has no noise to measure."""


class Replicates(NamedTuple):
    """Some figures, on all images and on each resample."""

    estimates: Floats
    """Shape (figures,)."""
    values: Floats
    """Shape (figures, resamples). NaN where a figure is then undefined."""
    support: Array
    """For each figure, the number of clusters that it rests on, from `ImageGroups.support`."""
    jump_variance: Floats | float = 0.0
    """For a figure that moves in rare jumps, which the jackknife cannot measure, their variance."""
    trials: Floats | float = np.inf
    """For a figure made of hits and misses, the effective number of those."""

    def take(self, indices: Array) -> "Replicates":
        """Return the figures with these indices."""
        return Replicates(
            self.estimates[indices],
            self.values[indices],
            self.support[indices],
            np.broadcast_to(self.jump_variance, self.estimates.shape)[indices],
            np.broadcast_to(self.trials, self.estimates.shape)[indices],
        )


class Resampled(NamedTuple):
    """All that intervals and comparisons need of a result. Its figures lie from 0 to 1."""

    groups: ImageGroups
    metric_names: Sequence[str]
    """The names of the summary figures. The first is the headline."""
    metrics: Replicates
    class_labels: Rows
    """The `id` and `name` of each class."""
    class_metric: str
    """The name of the figure that each class has."""
    classes: Replicates
    min_support: int
    """A figure that rests on fewer clusters gets no interval. It is at least 2."""


class Bounds(NamedTuple):
    """The ends of some intervals. Where they are NaN there is a reason, and otherwise None."""

    low: Floats
    high: Floats
    reasons: list[str | None]


def jackknife_intervals(
    resampled: Resampled, resampling: Resampling, kind: type[IntervalsT]
) -> IntervalsT:
    """Return an interval for each summary figure and each class, as an instance of `kind`."""
    names = resampled.metric_names
    low, high, reasons = _share_bounds(resampled.metrics, resampled, resampling.level)
    ends = map(Interval, resampled.metrics.estimates.tolist(), low.tolist(), high.tolist())
    intervals = kind(
        dict(zip(names, ends, strict=True)),
        resampling,
        describe_method(resampled.groups),
        {name: reason for name, reason in zip(names, reasons, strict=True) if reason},
    )

    low, high, reasons = _share_bounds(resampled.classes, resampled, resampling.level)
    figure = {resampled.class_metric: resampled.classes.estimates}
    rows = Rows.from_columns({**figure, "low": low, "high": high, "reason": reasons})
    labeled = zip(resampled.class_labels, rows, strict=True)
    intervals.per_class = Rows({**labels, **row} for labels, row in labeled)
    return intervals


def are_equal(a: Replicates, b: Replicates) -> bool:
    """Return whether two models have the same figures, on all images and in every resample."""
    pairs = (a.estimates, b.estimates), (a.values, b.values)
    return all(np.allclose(*pair, rtol=0, atol=ROUNDING, equal_nan=True) for pair in pairs)


def bounds_of_unchanged(figures: Replicates, groups: ImageGroups) -> Bounds:
    """Return the intervals for the difference of a model from itself, which has no noise."""
    reasons = _reasons_for_none(figures, groups, MIN_PAIRED_SUPPORT)
    ends = np.where([reason is None for reason in reasons], 0.0, np.nan)
    return Bounds(ends, ends, reasons)


def difference_bounds(a: Replicates, b: Replicates, groups: ImageGroups, level: float) -> Bounds:
    """Return t intervals for `b - a`. Both must be of the same resamples."""
    differences = Replicates(
        b.estimates - a.estimates,
        b.values - a.values,
        np.minimum(a.support, b.support),
        a.jump_variance + b.jump_variance,
    )
    estimates = differences.estimates
    is_constant = ~(abs(differences.values - estimates[:, None]) > ROUNDING).any(axis=1)
    min_support = np.where(is_constant, MIN_CONSTANT_SUPPORT, MIN_PAIRED_SUPPORT)
    reasons = _reasons_for_none(differences, groups, min_support)
    variance, t = _variance_and_quantile(differences, groups, reasons, level)
    margin = t * np.sqrt(variance)

    # That these images all gave one difference does not rule out a share of others, as large as the
    # Wilson bound for none in so many, on which it is anything from -1 to 1.
    unseen = np.where(is_constant, t**2 / (differences.support + t**2), 0)
    low = estimates - np.maximum(margin, unseen * (1 + estimates))
    high = estimates + np.maximum(margin, unseen * (1 - estimates))
    return Bounds(np.maximum(low, -1), np.minimum(high, 1), reasons)


def describe_method(groups: ImageGroups) -> str:
    """Name the method, for a `protocol` and a table's title."""
    return f"jackknife that leaves out half of {groups.groups} groups of images"


def _share_bounds(replicates: Replicates, resampled: Resampled, level: float) -> Bounds:
    """Return Wilson intervals, at the sample size for which a share has the jackknife's variance.

    Away from 0 and 1 that is the t interval. Near them it leans inwards, as the noise does.
    """
    reasons = _reasons_for_none(replicates, resampled.groups, resampled.min_support)
    variance, t = _variance_and_quantile(replicates, resampled.groups, reasons, level)
    share = replicates.estimates

    # A figure that never varies has no variance to measure, so each cluster counts as one trial.
    is_constant = (share * (1 - share) < ROUNDING) | (variance < ROUNDING**2)
    one_over_size = np.where(
        is_constant,
        1 / np.maximum(replicates.support, 1),
        variance / np.maximum(share * (1 - share), ROUNDING),
    )
    pull = t**2 * one_over_size
    center = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)

    # A rare kind of miss, such as one in a rare class, may not occur in this test set at all. So an
    # interval reaches at least as far as it would from a figure of 0 or 1 on as many trials.
    unseen = t**2 / (replicates.trials + t**2)
    low = np.clip(center - margin, 0, share * (1 - unseen))
    high = np.clip(center + margin, share + (1 - share) * unseen, 1)
    return Bounds(low, high, reasons)


def _variance_and_quantile(
    replicates: Replicates, groups: ImageGroups, reasons: Sequence[str | None], level: float
) -> tuple[Floats, Floats]:
    """Return each figure's variance, and the quantile of t that allows for that being an estimate.

    Both are NaN for a figure that has a reason to get no interval.
    """
    variance, t = np.full((2, len(reasons)), np.nan)
    rows = np.flatnonzero([reason is None for reason in reasons])
    if rows.size == 0:
        return variance, t
    left_out = groups.groups // 2
    kept = groups.groups - left_out
    variance[rows] = kept / left_out * np.nanvar(replicates.values[rows], axis=1, ddof=1)
    variance += replicates.jump_variance

    # The variance is uncertain both because groups are few and because resamples are.
    of_groups = np.minimum(replicates.support[rows], groups.groups) - 1
    degrees_of_freedom = 1 / (1 / of_groups + 1 / (groups.resamples - 1))
    t[rows] = [t_quantile(level, round(count)) for count in degrees_of_freedom.tolist()]
    return variance, t


def _reasons_for_none(
    replicates: Replicates, groups: ImageGroups, min_support: Array | int
) -> list[str | None]:
    """Say for each figure why it can have no interval, or give None if it can."""
    needed = np.broadcast_to(min_support, replicates.support.shape)
    is_defined = ~np.isnan(replicates.estimates)
    has_support = replicates.support >= needed
    times_defined_without = ~np.isnan(replicates.values) @ (~groups.is_kept.T).astype(np.float32)
    survives_any_group = (times_defined_without > 0).all(axis=1)

    reasons: list[str | None] = [None] * len(is_defined)
    for index in np.flatnonzero(~(is_defined & has_support & survives_any_group)):
        if not is_defined[index]:
            reasons[index] = "the figure is undefined"
        elif not has_support[index]:
            reasons[index] = f"it rests on fewer than {needed[index]} {groups.unit}"
        else:
            reasons[index] = "its images were all dealt into one group"
    return reasons
