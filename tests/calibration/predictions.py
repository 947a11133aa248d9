"""Seeded predictions, and ECE written straight from its definition."""

import numpy as np


def classifier(samples, classes, *, temperature=2.0, dtype=np.float64, seed=0):
    """Logits and labels for which the best temperature is about `temperature`."""
    rng = np.random.default_rng(seed)
    logits = 2 * rng.standard_normal((samples, classes))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return (temperature * logits).astype(dtype), labels


def outcomes(samples, *, dtype=np.float64, seed=0):
    """Confidences, many of them tied on the edges of bins, and whether each came true."""
    rng = np.random.default_rng(seed)
    confidence = rng.beta(4, 1, samples)
    on_edge = rng.random(samples) < 0.3
    confidence[on_edge] = rng.integers(0, 31, on_edge.sum()) / 30
    return confidence.astype(dtype), rng.random(samples) < 0.1 + 0.8 * confidence


def softmax(logits):
    weights = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def plain_ece(confidence, correct, bins=15, closed="right"):
    inner = np.linspace(0, 1, bins + 1)[1:-1]
    confidence = np.asarray(confidence, np.float64)
    index = np.digitize(confidence, inner, right=closed == "right")
    return abs(np.bincount(index, np.asarray(correct) - confidence)).sum() / len(confidence)
