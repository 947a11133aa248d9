"""Seeded features, and FID by a singular value decomposition."""

import numpy as np


def features(count, dimensions, *, seed=0):
    """Correlated and not negative, as pooled activations are."""
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((dimensions, dimensions)) / np.sqrt(dimensions)
    return np.maximum(rng.standard_normal((count, dimensions)) @ mixing + 0.3, 0)


def exact_fid(a, b):
    """This never forms a covariance, so it stays accurate when one is singular."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    x, y = ((features - features.mean(axis=0)) / np.sqrt(len(features) - 1) for features in (a, b))
    shift = a.mean(axis=0) - b.mean(axis=0)
    return shift @ shift + (x**2).sum() + (y**2).sum() - 2 * np.linalg.norm(x @ y.T, "nuc")


def channel_means(images):
    return np.asarray(images).mean(axis=(2, 3))
