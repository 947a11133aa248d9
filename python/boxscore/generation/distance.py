"""The Fréchet distance between two Gaussians.

Its hard term is tr √(Σ₁Σ₂). With Σ₁ = RᵀR, the product has the eigenvalues of RΣ₂Rᵀ, which is
symmetric: they are real, and far cheaper than a matrix square root. Nothing is added to a diagonal.
"""

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.generation.statistics import ROUNDING, FeatureStatistics

BLOCK = 256
"""Rows at a time in the blocked steps: enough for BLAS's full speed, and few of 2,048."""


def frechet_distance(a: FeatureStatistics, b: FeatureStatistics) -> float:
    """|μ₁ - μ₂|² + tr Σ₁ + tr Σ₂ - 2 tr √(Σ₁Σ₂), clamped at zero."""
    a, b = sorted((a, b), key=lambda side: (side.centred is None, side.count or np.inf))
    eigenvalues = np.linalg.eigvalsh(_symmetric_product(a, b).T)
    lowest, highest = eigenvalues.min(initial=0), eigenvalues.max(initial=0)
    trace_a, trace_b = a._trace(), b._trace()
    _check_semidefinite(lowest, max(highest, 1e-6 * trace_a * trace_b))

    # The square root would raise an eigenvalue that is only rounding from 1e-16 to 1e-8. Counts
    # bound the rank; beyond that, rounding shows its size in the eigenvalues that it made negative.
    rank = min(side.count or len(eigenvalues) + 1 for side in (a, b)) - 1
    eigenvalues = eigenvalues[::-1][:rank]
    root_trace = np.sqrt(eigenvalues[eigenvalues > -2 * lowest]).sum()
    shift = a.mean - b.mean
    return max(float(shift @ shift + trace_a + trace_b - 2 * root_trace), 0.0)


def _symmetric_product(a: FeatureStatistics, b: FeatureStatistics) -> Floats:
    """Return RΣ₂Rᵀ, or at least its upper triangle. If one side has its samples, it is `a`.

    That is the lower triangle in column order, which LAPACK takes fastest.
    """
    if a.centred is not None:
        root = a.centred / np.sqrt(len(a.centred) - 1)
        if b.centred is not None:
            cross = root @ b.centred.T / np.sqrt(len(b.centred) - 1)
            return cross @ cross.T
        return root @ b.covariance @ root.T
    try:
        root, other = np.linalg.cholesky(a.covariance.T).T, b.covariance
    except np.linalg.LinAlgError:
        root, order = _pivoted_cholesky(a.covariance)
        other = b.covariance.take(order, axis=0).take(order, axis=1)
    return _triangular_product(root, other)


def _triangular_product(root: Floats, matrix: Floats) -> Floats:
    """The upper triangle of root @ matrix @ root.T, for a root that is zero below its diagonal.

    It needs only the upper triangle of root @ matrix: in all, half the work of a whole product.
    """
    rank = len(root)
    half, product = np.empty(root.shape), np.zeros((rank, rank))
    for at in range(0, rank, BLOCK):
        block = slice(at, at + BLOCK)
        np.matmul(root[block, at:], matrix[at:, at:], out=half[block, at:])
        np.matmul(half[: block.stop, at:], root[block, at:].T, out=product[: block.stop, block])
    return product


def _pivoted_cholesky(covariance: Floats) -> tuple[Floats, Array]:
    """Factor a singular covariance, always taking the dimension with the most variance left.

    Returns a root with a row for each unit of rank, and the order of its columns.
    """
    size, scale = len(covariance), covariance.diagonal().max()
    root, order = np.zeros((size, size)), np.arange(size)
    rest, rank = covariance, 0
    while True:
        panel, pivots, variances = _factor_panel(rest, size * np.finfo(float).eps * scale)
        _check_semidefinite(variances.min(initial=0), scale)
        others = np.setdiff1d(np.arange(len(rest)), pivots)
        moved = np.concatenate([pivots, others])
        root[rank : rank + len(pivots), rank:] = panel
        root[: rank + len(pivots), rank:] = root[: rank + len(pivots), rank:].take(moved, axis=1)
        order[rank:] = order[rank:][moved]
        rank += len(pivots)
        if len(pivots) < BLOCK or rank == size:
            return np.triu(root[:rank]), order
        panel = panel.take(others, axis=1)
        rest = rest.take(others, axis=0).take(others, axis=1)
        rest -= panel.T @ panel


def _factor_panel(matrix: Floats, negligible: float) -> tuple[Floats, Array, Floats]:
    """Return up to BLOCK rows of the root, their pivots, and the variances that they leave."""
    panel, variances = np.empty((BLOCK, len(matrix))), matrix.diagonal().copy()
    pivots: list[int] = []
    for done, row in enumerate(panel):
        pivot = int(variances.argmax())
        if variances[pivot] <= max(negligible, -variances.min()):  # only rounding is left
            break
        row[:] = (matrix[pivot] - panel[:done, pivot] @ panel[:done]) / np.sqrt(variances[pivot])
        variances -= row * row
        variances[pivot] = 0
        pivots.append(pivot)
    return panel[: len(pivots)], np.array(pivots, int), variances


def _check_semidefinite(lowest: float, scale: float) -> None:
    if lowest < -ROUNDING * scale:
        raise InputError("a covariance has a negative eigenvalue, so no features can have given it")
