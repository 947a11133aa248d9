"""The unbiased estimate of the squared maximum mean discrepancy, on subsets of two sets.

For subsets of m samples, it is the sum over both of the mean of each sample's term: its mean kernel
value with the m - 1 others of its own subset, minus that with the m of the other subset.
"""

from typing import NamedTuple

import numpy as np

from boxscore._core.generation import cubic_kernel
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.progress import with_progress

BLOCK = 1000
"""The kernel matrix exists in squares of at most this side, which a default subset just fills."""


class SubsetEstimates(NamedTuple):
    """The estimate on each subset, and what each sample contributes to their mean."""

    estimates: Floats
    influence: tuple[Floats, Floats]
    """For each sample of each set, about how far the mean estimate would fall without it."""


class _Members(NamedTuple):
    """The samples of one set that belong to any of some subsets."""

    rows: Array
    features: Array
    is_member: Floats
    """Shaped (samples, subsets): 1 where the sample belongs to the subset, and else 0."""


def estimate_on_subsets(x: Array, y: Array, draws: Array, progress: bool) -> SubsetEstimates:
    """Estimate the squared MMD on each subset. `draws` holds rows, shaped (subsets, 2, size)."""
    subsets, _, size = draws.shape
    # Where subsets overlap much, one pass over all pairs of samples serves them all for less.
    is_one_pass_cheaper = (len(x) + len(y)) ** 2 < subsets * (2 * size) ** 2
    passes = [draws] if is_one_pass_cheaper else np.split(draws, subsets)
    show_blocks = progress and len(passes) == 1
    show_passes = progress and len(passes) > 1

    dtype = np.result_type(x, y)
    estimates = []
    influence = np.zeros(len(x)), np.zeros(len(y))
    for some_draws in with_progress(passes, len(passes), "subset", show=show_passes):
        of_x = _members(x, some_draws[:, 0], dtype)
        of_y = _members(y, some_draws[:, 1], dtype)
        estimate = np.zeros(len(some_draws))
        across = _kernel_sums(of_x, of_y, show_blocks)
        for members, to_other, own_influence in zip((of_x, of_y), across, influence, strict=True):
            to_own, _ = _kernel_sums(members, members, show_blocks)
            terms = to_own / (size - 1) - to_other / size
            mean_term = (members.is_member * terms).sum(axis=0) / size
            estimate += mean_term
            # A sample is one of the two in each of its pairs, so its term counts twice.
            excess = (members.is_member * (terms - mean_term)).sum(axis=1)
            own_influence[members.rows] += 2 * excess / (size - 1) / subsets
        estimates.append(estimate)
    return SubsetEstimates(np.concatenate(estimates), influence)


def _members(features: Array, draws: Array, dtype: np.dtype[np.floating]) -> _Members:
    rows = np.unique(draws)
    is_member = np.zeros((len(rows), len(draws)))
    for subset, drawn in enumerate(draws):
        is_member[rows.searchsorted(drawn), subset] = 1
    return _Members(rows, np.ascontiguousarray(features[rows], dtype), is_member)


def _kernel_sums(a: _Members, b: _Members, progress: bool) -> tuple[Floats, Floats]:
    """Sum the kernel between each sample of `a` and each subset of `b`, and the other way round.

    If `a` is `b`, no sample is paired with itself, and only half of the symmetric matrix is made.
    """
    sums_of_a = np.zeros(a.is_member.shape)
    sums_of_b = sums_of_a if a is b else np.zeros(b.is_member.shape)
    scale = 1 / a.features.shape[1]
    tops = range(0, len(a.rows), BLOCK)
    for top in with_progress(tops, len(tops), "block", show=progress):
        for left in range(top if a is b else 0, len(b.rows), BLOCK):
            rows, columns = slice(top, top + BLOCK), slice(left, left + BLOCK)
            kernel = cubic_kernel(a.features[rows] @ b.features[columns].T, scale)
            if a is b and left == top:
                np.fill_diagonal(kernel, 0)
            else:
                sums_of_b[columns] += kernel.T @ a.is_member[rows]
            sums_of_a[rows] += kernel @ b.is_member[columns]
    return sums_of_a, sums_of_b
