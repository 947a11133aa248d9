from boxscore._utils.arrays import Array, Floats

def sample_steps(
    starts: Array, recall: Floats, values: Floats, beyond: Floats, chosen: Array, grid: Floats, /
) -> Floats:
    """Evaluate step functions on a grid, as cpp/detection/steps.hpp describes."""

def mean_steps(
    starts: Array, recall: Floats, values: Floats, beyond: Floats, grid: Floats, /
) -> Floats:
    """Return the mean of each step function over a grid."""

def envelope_corners(false_positives: Array, /) -> Array:
    """Return rows of true and false positives, from the false positives before each true one."""

def order_by_score(scores: Floats, /) -> Array:
    """Return the indices that sort by falling score. Ties keep their order, and NaN is last."""
