from boxscore._utils.arrays import Array, Floats

def cubic_kernel(products: Array, scale: float, /) -> Floats:
    """Return (products * scale + 1)³ in float64."""
