"""Expected calibration error, in one call and in batches."""

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.streaming import STATE_LOCK, StreamingMetric
from boxscore.calibration.result import CalibrationResult
from boxscore.calibration.tally import Settings, Tally, count_batch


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
    """Measure the expected calibration error: the mean of |accuracy - confidence| over bins of
    confidence, each weighted by its number of samples.

    Args:
        confidence: Shape (N,), the probability that each outcome is 1; or shape (N, classes), of
            which the top class of each row is scored. The first class wins a tie.
        correct: Shape (N,): 0 or 1 beside a vector, the true class beside a matrix.
        bins: The number of bins.
        strategy: "uniform" for bins of equal width, "quantile" for bins of equal mass.
        closed: The side of a bin that includes its edge, "right" or "left". The end bins always
            include 0 and 1.
        logits: Whether the scores still need a softmax (a sigmoid, for a vector).
        temperature: Divides the logits first; see `fit_temperature`.

    Without samples, every figure is NaN.

    >>> result = ece([0.9, 0.9, 0.6, 0.6], [True, True, True, False])
    >>> round(float(result), 3), result.metrics["accuracy"]
    (0.1, 0.75)
    """
    settings = Settings(bins, strategy, closed, logits, temperature)
    return CalibrationResult(count_batch(confidence, correct, settings), settings)


class CalibrationError(StreamingMetric[CalibrationResult]):
    """`ece` over batches. Uniform bins take constant memory, quantile bins 8 bytes a sample.

    >>> metric = CalibrationError(bins=10)
    >>> metric.update([[0.8, 0.2], [0.2, 0.8]], [0, 1])
    >>> metric.update([[0.8, 0.2], [0.2, 0.8]], [0, 0])
    >>> round(float(metric.compute()), 3)
    0.05
    """

    def __init__(
        self,
        *,
        bins: int = 15,
        strategy: str = "uniform",
        closed: str = "right",
        logits: bool = False,
        temperature: float = 1.0,
        sync_on_compute: bool = True,
    ) -> None:
        self._options = Settings(bins, strategy, closed, logits, temperature)
        super().__init__(sync_on_compute)

    def update(self, confidence: ArrayLike, correct: ArrayLike) -> None:
        """Add a batch, given as to `ece`."""
        self._add(count_batch(confidence, correct, self._options))

    def reset(self) -> None:
        self._tally = Tally.empty(self._options.bins)

    def _add(self, tally: Tally) -> None:
        with STATE_LOCK:
            self._tally = self._tally.plus(tally)

    def _settings(self) -> dict[str, object]:
        return vars(self._options)

    def _merge(self, other: "CalibrationError") -> None:
        self._add(other._tally)

    def _compute(self) -> CalibrationResult:
        return CalibrationResult(self._tally, self._options)
