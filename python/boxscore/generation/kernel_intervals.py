"""The confidence interval of KID. KID is unbiased, so it is for the distance of the populations."""

import math
from collections.abc import Sequence

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.generation.resampling import (
    MIN_CLUSTERS,
    TOO_FEW,
    LabelsOfSets,
    deal_samples,
    score_offsets,
    variance_and_quantile,
)
from boxscore.resampling.intervals import Interval, Intervals, Resampling

METHOD = "grouped jackknife"


def kernel_intervals(
    influence: Sequence[Floats],
    name: str,
    estimate: float,
    labels: LabelsOfSets | None,
    resampling: Resampling,
) -> Intervals:
    """Return the interval of `name`, given how far it would fall without each sample."""
    groups = deal_samples([len(each) for each in influence], labels, resampling)
    if groups.clusters < MIN_CLUSTERS:
        undefined = Interval(estimate, math.nan, math.nan)
        return Intervals({name: undefined}, resampling, METHOD, {name: TOO_FEW})

    falls = np.zeros(groups.groups)
    for group, of_samples in zip(groups.group, influence, strict=True):
        assert group is not None
        falls += np.bincount(group, of_samples, groups.groups)
    # Without a whole group, each of the other samples weighs a little more.
    left_out = estimate - falls * groups.groups / (groups.groups - 1)
    variance, t = variance_and_quantile(left_out, resampling.level)
    margin = t * math.sqrt(variance)

    # The variance has a constant part, and one in proportion to the distance. The ends are widest
    # if the lower allows for a constant part, and the upper for none once the distance is clear.
    below, _ = score_offsets(margin, max(estimate, 0) + margin)
    _, above = score_offsets(margin, max(estimate, margin))
    # The true distance is never negative, but the interval always holds the estimate.
    low = min(max(estimate - below, 0.0), estimate)
    high = max(estimate + above, 0.0)
    return Intervals({name: Interval(estimate, low, high)}, resampling, METHOD)
