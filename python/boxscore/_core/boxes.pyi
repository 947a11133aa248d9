# Arrays are C-contiguous, and those of one call are all float32 or all float64.
from boxscore._utils.arrays import Array, Floats

LARGEST_COORDINATE: float

def are_within(values: Array, limit: float, /) -> bool:
    """Return whether all values are finite, and at most `limit` in magnitude."""

def find_faults(boxes: Array, box_format: str, /) -> tuple[bool, bool]:
    """Return whether any coordinate is invalid, and whether any side is negative."""

def convert(boxes: Array, in_fmt: str, out_fmt: str, out: Array, /) -> bool:
    """Fill `out`, and return whether all coordinates were valid."""

def box_iou(
    a: Array, b: Array, kind: str, box_format: str, paired: bool, out: Array, /
) -> None: ...
def rotated_iou(a: Array, b: Array, paired: bool, out: Array, /) -> None: ...
def rotated_corners(boxes: Floats, /) -> Floats: ...
