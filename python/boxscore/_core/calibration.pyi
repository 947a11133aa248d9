from boxscore._utils.arrays import Array, Floats

MOST_LOSS: float
"""The log loss of the least probability that counts."""

def are_scored_outcomes(confidence: object, outcome: object, /) -> bool:
    """Whether these are vectors of floats and booleans, of one length, that need no coercion."""

def bin_confidences(
    confidence: Array, outcome: Array, bins: int, right_closed: bool, /
) -> tuple[Floats, float]: ...
def mean_gap(cells: Floats, /) -> float:
    """The mean over samples of their bin's |accuracy - confidence|. NaN without samples."""

def top_of_probabilities(
    scores: Array, labels: Array, tolerance: float, /
) -> tuple[Floats, Array, float, float]: ...
def top_of_logits(
    scores: Array, labels: Array, scale: float, most_loss: float, /
) -> tuple[Floats, Array, float, float]: ...
def loss_derivatives(
    scores: Array, labels: Array, scale: float, /
) -> tuple[float, float, float]: ...
def sort_around(samples: Array, ranks: Array, /) -> None: ...
