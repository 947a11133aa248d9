from boxscore._utils.arrays import Array, Floats
from boxscore.generation.neighbors import Block

def cubic_kernel(products: Array, scale: float, /) -> Floats:
    """Return (products * scale + 1)³ in float64."""

def update_nearest(centers: Block, others: Block, products: Array, nearest: Floats, /) -> None:
    """Take `others` into each center's least squared distances, which are kept in rising order."""

def count_inside(
    centers: Block, others: Block, products: Array, radii: Array, /
) -> tuple[Array, Array]:
    """Count the others in each center's ball, and the balls that each of the others lies in."""
