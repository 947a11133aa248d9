from boxscore._utils.arrays import Array, Floats

MAX_LOSS: float
"""The log loss of a probability of 2⁻⁵², which smaller probabilities count as."""

def bin_confidences(
    confidence: Array, correct: Array, bins: int, right_closed: bool, /
) -> tuple[Floats, float]:
    """Return the sums of each uniform bin, and the summed log loss, which is NaN for bad values.

    The sums are shaped (bins, 2, 3). For the misses and then the hits, they are their number, the
    sum of their confidences and the sum of the squares.
    """

def top_of_probabilities(
    scores: Array, labels: Array, tolerance: float, /
) -> tuple[Floats, Array, float, float]:
    """Return each row's top probability and class, and the summed squared error and log loss."""

def top_of_logits(
    scores: Array, labels: Array, scale: float, max_loss: float, /
) -> tuple[Floats, Array, float, float]:
    """Return the same for softmax(scale * scores), with each row's loss at most `max_loss`."""

def loss_derivatives(scores: Array, labels: Array, scale: float, /) -> tuple[float, float, float]:
    """Return the slope, curvature and shortfall that cpp/counting/calibration.hpp defines."""
