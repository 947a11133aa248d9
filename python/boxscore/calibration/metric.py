"""Expected calibration error, in one call and in batches."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.repeats import Ends, Fingerprint, Share
from boxscore._utils.streaming import StreamingMetric
from boxscore.calibration import checks
from boxscore.calibration.bins import Outcomes
from boxscore.calibration.result import CalibrationResult, summarize
from boxscore.calibration.settings import CalibrationSettings
from boxscore.calibration.totals import CalibrationTotals, score_batch


def ece(
    confidence: ArrayLike,
    correct: ArrayLike,
    *,
    bins: int = 15,
    strategy: str = "uniform",
    closed: str = "right",
    logits: bool = False,
    temperature: float = 1.0,
) -> CalibrationResult:
    """Measure the expected calibration error (ECE).

    This is the mean of |accuracy - confidence| over bins of confidence, each weighted by its
    number of samples.

    Args:
        confidence: Shape (N,), the probability that each outcome is 1; or shape (N, classes), of
            which the top class of each row is scored. The first class wins a tie.
        correct: Shape (N,): 0 or 1 for a vector of scores, and the true class for a matrix.
        bins: The number of bins, at most 10,000.
        strategy: "uniform" for bins of equal width, "quantile" for bins of equal mass.
        closed: The side of a bin that includes its edge, "right" or "left". The end bins always
            include 0 and 1.
        logits: Whether the scores still need a softmax (a sigmoid, for a vector).
        temperature: Divides the logits first; see `fit_temperature`.

    Returns:
        ECE and related metrics, with the reliability table. Without samples, each metric is NaN.

    Raises:
        InputError: If a score, label or option is invalid, or if the labels are clearly numbered
            one above or below the columns.

    >>> result = ece([0.9, 0.9, 0.6, 0.6], [True, True, True, False])
    >>> round(float(result), 3), result.metrics["accuracy"]
    (0.1, 0.75)
    """
    settings = CalibrationSettings.checked(bins, strategy, closed, logits, temperature)
    scores, labels = _as_predictions(confidence, correct, settings)
    totals, outcomes = score_batch(scores, labels, settings, streaming=False)
    return summarize(totals, outcomes, settings)


class _Prediction(NamedTuple):
    """A batch of one sample."""

    scores: Array
    labels: Array


class CalibrationError(StreamingMetric[CalibrationResult]):
    """`ece` over batches. Uniform bins take constant memory, and quantile bins 9 bytes a sample.

    Args:
        bins, strategy, closed, logits, temperature: As in `ece`.
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all.
        drop_repeats: Leave out the padding of `DistributedSampler`, and ranks that hold the same
            samples as another. A sample is one row of scores.

    Raises:
        InputError: If an option is invalid.

    >>> metric = CalibrationError(bins=10)
    >>> metric.update([[0.8, 0.2], [0.2, 0.8]], [0, 1])
    >>> metric.update([[0.8, 0.2], [0.2, 0.8]], [0, 0])
    >>> round(float(metric.compute()), 3)
    0.05
    """

    _totals: CalibrationTotals
    _outcomes: list[Outcomes]  # Kept only for quantile bins, whose edges depend on all samples.
    _ends: Ends
    _last: _Prediction | None  # Kept because it may turn out to be a sampler's padding.

    def __init__(
        self,
        *,
        bins: int = 15,
        strategy: str = "uniform",
        closed: str = "right",
        logits: bool = False,
        temperature: float = 1.0,
        sync_on_compute: bool = True,
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        self._options = CalibrationSettings.checked(bins, strategy, closed, logits, temperature)
        super().__init__(sync_on_compute, process_group, drop_repeats)

    def update(self, confidence: ArrayLike, correct: ArrayLike) -> None:
        """Add a batch.

        Args:
            confidence, correct: As in `ece`. Labels that seem misnumbered only draw a warning.

        Raises:
            InputError: If a score or label is invalid, or the number of classes has changed.

        >>> metric = CalibrationError()
        >>> metric.update([0.75, 0.75], [1, 0])
        >>> float(metric.compute())
        0.25
        """
        scores, labels = _as_predictions(confidence, correct, self._options)
        totals, outcomes = score_batch(scores, labels, self._options, streaming=True)
        self._totals = self._totals.plus(totals)
        if len(scores) == 0:
            return
        if self._options.strategy == "quantile":
            self._outcomes.append(Outcomes(outcomes.confidence.copy(), outcomes.correct.copy()))
        first = _Prediction(scores[:1], labels[:1])
        self._last = _Prediction(scores[-1:].copy(), labels[-1:].copy())
        ends = Ends(len(scores), self._fingerprint(first), self._fingerprint(self._last))
        self._ends = self._ends.followed_by(ends)

    def reset(self) -> None:
        """Forget all batches.

        >>> metric = CalibrationError()
        >>> metric.update([0.75], [1])
        >>> metric.reset()
        >>> metric.compute().protocol["samples"]
        0
        """
        self._totals = CalibrationTotals.empty(self._options.bins)
        self._outcomes = []
        self._ends = Ends()
        self._last = None

    def _settings(self) -> dict[str, object]:
        return asdict(self._options)

    def _merge(self, other: "CalibrationError") -> None:
        self._totals = self._totals.plus(other._totals)
        self._outcomes = self._outcomes + other._outcomes
        self._ends = self._ends.followed_by(other._ends)
        if other._last is not None:
            self._last = other._last

    def _compute(self) -> CalibrationResult:
        has_outcomes = self._options.strategy == "quantile"
        outcomes = Outcomes.concatenate(self._outcomes) if has_outcomes else None
        return summarize(self._totals, outcomes, self._options)

    def _shares(self) -> dict[str, Share]:
        sums = self._totals.uniform_bins
        real_valued = [sums.confidence.sum()], [self._totals.squared_error], [self._totals.log_loss]
        total = Fingerprint(int(sums.hits.sum()), tuple(map(np.array, real_valued)))
        return {"samples": Share(self._ends, total)}

    def _drop_last(self, name: str) -> None:
        assert self._last is not None
        repeat, _ = score_batch(*self._last, self._options, streaming=True)
        self._totals = self._totals.minus_repeat(repeat)
        if self._outcomes:
            confidence, correct = self._outcomes[-1]
            self._outcomes[-1] = Outcomes(confidence[:-1], correct[:-1])

    def _fingerprint(self, prediction: _Prediction) -> Fingerprint:
        """Describe one prediction on the scale of logits, where confident ones still differ."""
        values = prediction.scores.astype(np.float64).ravel()
        if not self._options.logits:
            with np.errstate(divide="ignore"):
                values = np.log([values, 1 - values])
        return Fingerprint(int(prediction.labels[0]), (values,))


def _as_predictions(
    confidence: ArrayLike, correct: ArrayLike, settings: CalibrationSettings
) -> tuple[Array, Array]:
    scores = checks.as_scores(confidence, "logits" if settings.logits else "confidence")
    return scores, checks.as_labels(correct, scores)
