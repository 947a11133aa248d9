"""The Fréchet distance between two Gaussians.

Its hard term is tr √(Σ₁Σ₂). With Σ₁ = RᵀR, the product has the eigenvalues of RΣ₂Rᵀ, which is
symmetric: they are real, and far cheaper than a matrix square root. Nothing is added to a diagonal.
"""

import math

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.generation import checks
from boxscore.generation.statistics import FeatureStatistics, FewSamples, SampleStatistics

BLOCK = 256
"""Rows at a time in a triangular product: enough for BLAS's full speed, and few of 2,048."""


def frechet_distance(a: FeatureStatistics, b: FeatureStatistics) -> float:
    """Return |μ₁ - μ₂|² + tr Σ₁ + tr Σ₂ - 2 tr √(Σ₁Σ₂), clamped at zero."""
    shift = a.mean - b.mean
    of_covariances = total_variance(a) + total_variance(b) - 2 * _trace_of_root(a, b)
    return max(float(shift @ shift) + of_covariances, 0.0)


def total_variance(statistics: FeatureStatistics) -> float:
    """Return the trace of the covariance."""
    if isinstance(statistics, FewSamples):
        centered = statistics.centered
        return float(np.vdot(centered, centered)) / (statistics.count - 1)
    return float(statistics.covariance.trace())


def _trace_of_root(a: FeatureStatistics, b: FeatureStatistics) -> float:
    """Return tr √(Σ₁Σ₂)."""
    if _max_rank(b) < _max_rank(a):  # The lower rank gives the smaller product.
        a, b = b, a
    # The upper triangle in row order is the lower one in column order, which LAPACK takes fastest.
    eigenvalues: Array = np.linalg.eigvalsh(_symmetric_product(a, b).T)[::-1]
    if not isinstance(b, SampleStatistics):
        # The product of two nearly orthogonal covariances is all rounding, so it has a floor.
        scale = max(eigenvalues.max(initial=0), 1e-6 * total_variance(a) * total_variance(b))
        checks.check_eigenvalues(eigenvalues, scale)

    # A square root would raise an eigenvalue that is only rounding from 1e-16 to 1e-8.
    is_significant = eigenvalues > _rounding_error(eigenvalues)
    return float(np.sqrt(eigenvalues[is_significant][: _max_rank(a)]).sum())


def _max_rank(statistics: FeatureStatistics) -> int:
    dimensions = len(statistics.mean)
    return dimensions if statistics.count is None else min(dimensions, statistics.count - 1)


def _symmetric_product(a: FeatureStatistics, b: FeatureStatistics) -> Floats:
    """Return RΣ₂Rᵀ, or at least its upper triangle, for the cheapest R that `a` has."""
    if isinstance(a, FewSamples):
        root = a.centered / math.sqrt(a.count - 1)
    else:
        try:
            return _triangular_product(np.linalg.cholesky(a.covariance.T).T, b.covariance)
        except np.linalg.LinAlgError:
            root = _root_of_singular(a)
    if isinstance(b, FewSamples):
        cross = root @ b.centered.T
        return cross @ cross.T / (b.count - 1)
    return root @ b.covariance @ root.T


def _triangular_product(root: Array, matrix: Floats) -> Floats:
    """Return the upper triangle of root @ matrix @ root.T, for an upper triangular root.

    Skipping the zeros and the lower triangles saves most of the work, and a third of FID's time.
    """
    left_product = np.empty_like(matrix)
    product = np.zeros_like(matrix)
    for start in range(0, len(root), BLOCK):
        stop = start + BLOCK
        rows = root[start:stop, start:]
        left_product[start:stop, start:] = rows @ matrix[start:, start:]
        product[:stop, start:stop] = left_product[:stop, start:] @ rows.T
    return product


def _root_of_singular(statistics: FeatureStatistics) -> Floats:
    """Return an R with a row for each unit of the covariance's rank."""
    variances, axes = np.linalg.eigh(statistics.covariance)
    if not isinstance(statistics, SampleStatistics):
        checks.check_eigenvalues(variances, variances.max())
    is_significant = variances > _rounding_error(variances)
    return (axes[:, is_significant] * np.sqrt(variances[is_significant])).T


def _rounding_error(eigenvalues: Floats) -> float:
    """Estimate the error of a semidefinite matrix's eigenvalues from those that are negative."""
    return -2 * float(eigenvalues.min(initial=0))
