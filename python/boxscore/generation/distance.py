"""The Fréchet distance between two Gaussians.

Its hard term is tr √(Σ₁Σ₂). With Σ₁ = RᵀR, the product has the eigenvalues of RΣ₂Rᵀ, which is
symmetric: they are real, and far cheaper than a matrix square root. Nothing is added to a diagonal.
"""

import math

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.generation import checks
from boxscore.generation.statistics import FeatureStatistics, FewSamples, SampleStatistics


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
    root = _covariance_root(a)
    if isinstance(b, FewSamples):
        cross = root @ _covariance_root(b).T
        product = cross @ cross.T
    else:
        product = root @ b.covariance @ root.T
    eigenvalues = np.linalg.eigvalsh(product)[::-1]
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


def _covariance_root(statistics: FeatureStatistics) -> Floats:
    """Return a matrix R for which RᵀR is the covariance."""
    if isinstance(statistics, FewSamples):
        return statistics.centered / math.sqrt(statistics.count - 1)
    try:
        return np.linalg.cholesky(statistics.covariance).T
    except np.linalg.LinAlgError:  # The covariance is singular.
        variances, axes = np.linalg.eigh(statistics.covariance)
    if not isinstance(statistics, SampleStatistics):
        checks.check_eigenvalues(variances, variances.max())
    is_significant = variances > _rounding_error(variances)
    return (axes[:, is_significant] * np.sqrt(variances[is_significant])).T


def _rounding_error(eigenvalues: Floats) -> float:
    """Estimate the error of a semidefinite matrix's eigenvalues from those that are negative."""
    return -2 * float(eigenvalues.min(initial=0))
