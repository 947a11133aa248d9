"""Sort confidences into bins, and keep the sums that the metrics need of each bin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._core import calibration as core
from boxscore._utils.arrays import Array, Floats


class Outcomes(NamedTuple):
    """What is binned: a confidence for each sample, and whether it came true."""

    confidence: Array
    correct: Array

    @classmethod
    def concatenate(cls, batches: Sequence["Outcomes"]) -> "Outcomes":
        """Join any number of batches."""
        confidence = np.concatenate([np.empty(0), *(batch.confidence for batch in batches)])
        correct = np.concatenate([np.empty(0, bool), *(batch.correct for batch in batches)])
        return cls(confidence, correct)


class BinSums(NamedTuple):
    """Sums over the samples of each bin. A hit is a sample whose outcome is true."""

    samples: Floats
    hits: Floats
    confidence: Floats
    squared_confidence: Floats
    confidence_of_hits: Floats


class Bins(NamedTuple):
    """The edges of the bins, and the sums between them."""

    edges: Floats
    sums: BinSums


def uniform_edges(bins: int) -> Floats:
    """Return the edges that the core uses for bins of equal width."""
    return np.linspace(0, 1, bins + 1)


def sum_uniform_bins(outcomes: Outcomes, bins: int, closed: str) -> tuple[BinSums, float]:
    """Return the sums in bins of equal width, and the summed log loss.

    The loss is NaN if a confidence is not a probability.
    """
    sums, log_loss = core.bin_confidences(*outcomes, bins, closed == "right")
    of_misses, of_hits = sums[:, 0], sums[:, 1]
    samples, confidence, squared_confidence = (of_misses + of_hits).T
    hits, confidence_of_hits, _ = of_hits.T
    return BinSums(samples, hits, confidence, squared_confidence, confidence_of_hits), log_loss


def quantile_bins(outcomes: Outcomes, bins: int, closed: str) -> Bins:
    """Return bins that hold equally many samples, as far as ties allow. There must be a sample."""
    confidence = np.sort(outcomes.confidence).astype(np.float64, copy=False)
    confidence_of_hits = np.sort(outcomes.confidence.compress(outcomes.correct))
    edges: Array = np.percentile(confidence, uniform_edges(bins) * 100)
    of_all = _split(confidence, edges, closed)
    of_hits = _split(confidence_of_hits.astype(np.float64, copy=False), edges, closed)
    sums = BinSums(
        samples=np.array([len(part) for part in of_all], np.float64),
        hits=np.array([len(part) for part in of_hits], np.float64),
        confidence=np.array([part.sum() for part in of_all]),
        squared_confidence=np.array([np.square(part).sum() for part in of_all]),
        confidence_of_hits=np.array([part.sum() for part in of_hits]),
    )
    return Bins(edges, sums)


def _split(ascending: Floats, edges: Floats, closed: str) -> list[Floats]:
    """Cut sorted confidences into one part for each bin."""
    cuts = ascending.searchsorted(edges[1:-1], "right" if closed == "right" else "left")
    return np.split(ascending, cuts)
