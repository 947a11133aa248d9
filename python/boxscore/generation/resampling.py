"""What the intervals of FID and KID share: groups of samples, and the ends of an interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.resampling.groups import GroupLabels, ImageGroups, deal_images
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.student import t_quantile

MIN_CLUSTERS = 8
"""A set with fewer independent samples gets no interval."""

TOO_FEW = f"a set has fewer than {MIN_CLUSTERS} independent samples"

LabelsOfSets: TypeAlias = tuple[GroupLabels | None, GroupLabels | None]
"""For each set, a label for each of its samples, or None if they are independent."""


class SampleGroups(NamedTuple):
    """The groups that a jackknife leaves out in turn. A group has samples of both sets."""

    group: list[Array | None]
    """For each set, the group of each sample; None for a set that is only statistics."""
    groups: int
    clusters: int
    """The number of distinct labels, or of samples if they have none, in the set with fewer."""


def deal_samples(
    counts: Sequence[int | None], labels: LabelsOfSets | None, resampling: Resampling
) -> SampleGroups:
    """Deal the samples of two sets into equally many groups. A count is None for statistics.

    Sets of one size are dealt alike, so a generated image stays with the real one it was made from.
    """
    if labels is None:
        labels = None, None
    if not (isinstance(labels, tuple | list) and len(labels) == 2):
        raise InputError("groups must be a pair: for each set, its samples' labels or None")

    def deal(options: Resampling) -> list[ImageGroups | None]:
        return [
            None if count is None else deal_images(range(count), own_labels, options)
            for count, own_labels in zip(counts, labels, strict=True)
        ]

    clusters = min(dealt.clusters for dealt in deal(resampling) if dealt is not None)
    groups = min(resampling.resamples, clusters)
    dealt_alike = deal(resampling._replace(resamples=groups))
    group = [None if dealt is None else dealt.group for dealt in dealt_alike]
    return SampleGroups(group, groups, clusters)


def variance_and_quantile(left_out: Floats, level: float) -> tuple[float, float]:
    """Return a distance's variance from its values without each group, and the quantile of t."""
    groups = len(left_out)
    squares = (left_out - left_out.mean()) ** 2
    variance = float((groups - 1) * squares.mean())

    # Satterthwaite's degrees of freedom: where a few groups make most of the variance, it is known
    # only as well as from a small sample.
    degrees_of_freedom = groups - 1
    if squares.var() > 0:
        effective = 2 * groups * squares.mean() ** 2 / squares.var()
        degrees_of_freedom = min(degrees_of_freedom, round(effective))
    return variance, t_quantile(level, degrees_of_freedom)


def score_offsets(margin: float, scale: float) -> tuple[float, float]:
    """Return how far below and above an estimate lie the true values within `margin` of it.

    A squared distance varies more the larger it is, so the margin that applies is that of the true
    value. Its variance is taken to grow linearly, and to vanish at `scale` below the estimate.
    """
    if margin == 0 or scale <= 0:
        return margin, margin
    lean = margin**2 / (2 * scale)
    half_width = math.hypot(lean, margin)
    return half_width - lean, half_width + lean
