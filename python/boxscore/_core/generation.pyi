from boxscore._utils.arrays import Array, Floats
from boxscore.generation.neighbors import Block

def cubic_kernel(products: Array, scale: float, /) -> Floats:
    """Return (products * scale + 1)³ in float64."""

def update_nearest(centers: Block, others: Block, products: Array, nearest: Floats, /) -> None:
    """Take `others` into each center's least squared distances, which are kept in rising order."""

def find_inside(centers: Block, others: Block, products: Array, radii: Array, /) -> Array:
    """Tell for each center and each of `others` whether that is nearer than the center's radius."""
