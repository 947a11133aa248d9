from boxscore._utils.arrays import Array, Floats

def centre(features: Array, /) -> tuple[Floats, Floats]:
    """The mean of each column, and the features less those means."""

def cubic_kernel(products: Array, scale: float, /) -> Floats:
    """(products * scale + 1)³, in float64."""
