"""Reduce a batch of scores and labels to the totals from which the metrics are computed."""

import math
from dataclasses import dataclass

import numpy as np

from boxscore._core import calibration as core
from boxscore._utils.arrays import Array
from boxscore.calibration import checks
from boxscore.calibration.bins import BinSums, Outcomes, sum_uniform_bins
from boxscore.calibration.probabilities import sigmoid, to_logits
from boxscore.calibration.settings import CalibrationSettings


@dataclass(frozen=True)
class CalibrationTotals:
    """Sums over some predictions. The arrays are never changed, so copies can share them."""

    uniform_bins: BinSums
    squared_error: float
    log_loss: float
    classes: int | None
    """The number of columns of the scores, or None if they are a vector."""

    @classmethod
    def empty(cls, bins: int) -> "CalibrationTotals":
        """Return the totals of no predictions."""
        return cls(BinSums(*np.zeros((len(BinSums._fields), bins))), 0.0, 0.0, None)

    @property
    def samples(self) -> int:
        """The number of predictions."""
        return int(self.uniform_bins.samples.sum())

    def plus(self, other: "CalibrationTotals") -> "CalibrationTotals":
        """Return the totals of the predictions of both."""
        if self.samples == 0:
            return other
        if other.samples == 0:
            return self
        checks.check_same_classes(self.classes, other.classes)
        return CalibrationTotals(
            BinSums(*np.add(self.uniform_bins, other.uniform_bins)),
            self.squared_error + other.squared_error,
            self.log_loss + other.log_loss,
            self.classes,
        )

    def minus_repeat(self, repeat: "CalibrationTotals") -> "CalibrationTotals":
        """Return the totals without a sample that other totals hold too.

        An infinite loss stays, as it cannot be subtracted. The other copy of the sample has it too.
        """
        return CalibrationTotals(
            BinSums(*np.subtract(self.uniform_bins, repeat.uniform_bins)),
            self.squared_error - repeat.squared_error,
            self.log_loss if math.isinf(self.log_loss) else self.log_loss - repeat.log_loss,
            self.classes,
        )


def score_batch(
    scores: Array, labels: Array, settings: CalibrationSettings, *, streaming: bool
) -> tuple[CalibrationTotals, Outcomes]:
    """Return a batch's totals, and its outcomes, which may share memory with the arguments."""
    if settings.logits:
        checks.warn_if_probabilities(scores)
    if scores.ndim == 1:
        return _score_positive_class(scores, labels, settings)
    return _score_top_class(scores, labels, settings, streaming)


def _score_positive_class(
    scores: Array, correct: Array, settings: CalibrationSettings
) -> tuple[CalibrationTotals, Outcomes]:
    if _needs_logits(settings):
        logits = scores if settings.logits else to_logits(scores)
        checks.check_logits(logits)
        scaled = np.multiply(logits, 1 / settings.temperature, dtype=np.float64)
        outcomes = Outcomes(sigmoid(scaled), correct)
        sums, _ = sum_uniform_bins(outcomes, settings.bins, settings.closed)
        # The loss comes from the logits, because a probability near 1 has lost its digits.
        margins = np.where(correct, scaled, -scaled)
        losses = np.maximum(-margins, 0) + np.log1p(np.exp(-abs(margins)))
        log_loss = float(np.minimum(losses, _max_loss(settings)).sum())
    else:
        outcomes = Outcomes(scores, correct)
        sums, log_loss = sum_uniform_bins(outcomes, settings.bins, settings.closed)
        if math.isnan(log_loss):
            checks.check_probabilities(scores)

    # This expands the sum of (confidence - outcome)², which rounding could make negative.
    squared_errors = sums.squared_confidence - 2 * sums.confidence_of_hits + sums.hits
    squared_error = max(float(squared_errors.sum()), 0.0)
    return CalibrationTotals(sums, squared_error, log_loss, classes=None), outcomes


def _score_top_class(
    scores: Array, labels: Array, settings: CalibrationSettings, streaming: bool
) -> tuple[CalibrationTotals, Outcomes]:
    if _needs_logits(settings):
        logits = scores if settings.logits else to_logits(scores)
        top = core.top_of_logits(logits, labels, 1 / settings.temperature, _max_loss(settings))
    else:
        top = core.top_of_probabilities(scores, labels, checks.SUM_TOLERANCE)
    confidence, predicted, squared_error, log_loss = top
    if math.isnan(log_loss):
        check_scores = checks.check_logits if settings.logits else checks.check_probabilities
        check_scores(scores)
    classes = scores.shape[1]
    checks.check_numbering(predicted, labels, classes, streaming=streaming)

    outcomes = Outcomes(confidence, predicted == labels)
    sums, _ = sum_uniform_bins(outcomes, settings.bins, settings.closed)
    return CalibrationTotals(sums, squared_error, log_loss, classes), outcomes


def _needs_logits(settings: CalibrationSettings) -> bool:
    return settings.logits or settings.temperature != 1


def _max_loss(settings: CalibrationSettings) -> float:
    """Return the limit on one sample's log loss. Only probabilities have one."""
    return math.inf if settings.logits else core.MAX_LOSS
