"""From predictions to the sums that every calibration figure is made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from boxscore._core import calibration as core
from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore._utils.errors import InputError, as_count, check_choice
from boxscore.calibration import inputs
from boxscore.calibration.temperature import sigmoid

MAX_BINS = 10_000


class Settings:
    """The checked options of calibration, which `ece` describes."""

    def __init__(
        self, bins: int, strategy: str, closed: str, logits: bool, temperature: float
    ) -> None:
        self.bins = as_count(bins, "bins")
        if self.bins > MAX_BINS:
            raise InputError(f"bins must be at most {MAX_BINS}, got {bins}")
        check_choice(strategy, "strategy", ("uniform", "quantile"))
        check_choice(closed, "closed", ("right", "left"))
        self.strategy, self.closed, self.logits = strategy, closed, bool(logits)
        self.temperature = inputs.as_temperature(temperature)


@dataclass
class Tally:
    """All that is kept of some predictions. It is never changed, so merges can share it."""

    cells: Floats
    """Shaped (bins, 2, 3), in uniform bins: for the misses and then the hits, their number, the
    sum of their confidences and the sum of the squares."""
    squared_error: float | None
    """Summed over all classes. None for a vector of scores, whose cells tell it."""
    log_loss: float
    classes: int | None
    """The number of columns. None for a vector of scores."""
    samples: tuple[Array, ...] = ()
    """Quantile edges are only known at the end, so for them each sample is kept, packed."""

    @classmethod
    def empty(cls, bins: int) -> "Tally":
        return cls(np.zeros((bins, 2, 3)), None, 0.0, None)

    def plus(self, other: "Tally") -> "Tally":
        if not (self.cells.any() and other.cells.any()):
            return self if self.cells.any() else other
        if self.classes != other.classes:
            shapes = (f"(N, {t.classes})" if t.classes else "(N,)" for t in (self, other))
            raise InputError("cannot mix scores of shapes {} and {}".format(*shapes))
        errors = self.squared_error, other.squared_error
        return Tally(
            self.cells + other.cells,
            None if errors[0] is None or errors[1] is None else errors[0] + errors[1],
            self.log_loss + other.log_loss,
            self.classes,
            _join(self.samples, other.samples),
        )


def count_batch(confidence: ArrayLike, correct: ArrayLike, settings: Settings) -> Tally:
    scores, labels, classes = confidence, correct, None
    if not core.are_scored_outcomes(scores, labels):
        scores = inputs.as_scores(scores, "logits" if settings.logits else "confidence")
        labels = inputs.as_labels(labels, scores)
        classes = scores.shape[1] if scores.ndim == 2 else None

    squared_error = log_loss = None
    if settings.logits:
        inputs.warn_if_probabilities(scores)
    if settings.logits or settings.temperature != 1:
        logits = scores if settings.logits else inputs.to_logits(scores)
        scaling = 1 / settings.temperature, math.inf if settings.logits else core.MOST_LOSS
        if classes:
            scores, labels, squared_error, log_loss = core.top_of_logits(logits, labels, *scaling)
        else:
            scores, log_loss = _positive_class(logits, labels, *scaling)
        if math.isnan(log_loss):
            inputs.check_logits(logits)
    elif classes:
        matrix = scores
        scores, labels, squared_error, log_loss = core.top_of_probabilities(
            matrix, labels, inputs.SUM_TOLERANCE
        )
        if math.isnan(log_loss):
            inputs.check_probabilities(matrix)

    cells, loss = core.bin_confidences(scores, labels, settings.bins, settings.closed == "right")
    if math.isnan(loss):
        inputs.check_probabilities(scores)
    samples = (_pack(scores, labels),) if settings.strategy == "quantile" else ()
    return Tally(cells, squared_error, loss if log_loss is None else log_loss, classes, samples)


def quantile_bins(samples: Sequence[Array], settings: Settings) -> tuple[Floats, Floats]:
    """Return the edges and cells of bins that hold equal numbers, as far as ties allow."""
    packed = np.concatenate(samples)
    # As numpy.percentile places them, rounding included.
    ranks = (len(packed) - 1) * (np.linspace(0, 1, settings.bins + 1) * 100 / 100)
    below, above = ranks.astype(np.int64), np.ceil(ranks).astype(np.int64)
    core.sort_around(packed, np.sort(np.concatenate([below, above])))
    correct = (packed.astype(np.uint8) & 1).view(bool)
    confidence = np.right_shift(packed, 1, out=packed).view(np.float64)
    low, high, share = confidence[below], confidence[above], ranks % 1
    edges = np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))

    cuts = confidence.searchsorted(edges[1:-1], "right" if settings.closed == "right" else "left")
    spans = pairwise([0, *cuts, len(confidence)])
    cells = [core.bin_confidences(confidence[a:b], correct[a:b], 1, True)[0] for a, b in spans]
    return edges, np.concatenate(cells)


def _positive_class(
    logits: Array, correct: Array, scale: float, most_loss: float
) -> tuple[Floats, float]:
    """The loss comes from the logits, since a probability near 1 has lost its digits."""
    scaled = np.multiply(logits, scale, dtype=np.float64)
    against = np.where(correct, -scaled, scaled)
    losses = np.maximum(against, 0) + np.log1p(np.exp(-abs(scaled)))
    return sigmoid(scaled), float(np.minimum(losses, most_loss).sum())


def _pack(confidence: Array, correct: Array) -> Array:
    """Positive doubles sort as their bits do; dropping the sign makes room for the outcome."""
    packed = confidence.astype(np.float64).view(np.uint64)
    packed <<= 1
    packed |= correct
    return packed


def _join(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
    """Keep each part at least twice as long as the next, so that there are never many."""
    parts = list(first)
    for part in second:
        parts.append(part)
        while len(parts) > 1 and len(parts[-2]) < 2 * len(parts[-1]):
            parts[-2:] = [np.concatenate(parts[-2:])]
    return tuple(parts)
