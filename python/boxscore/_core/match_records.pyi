from collections.abc import Sequence
from typing import Any

from boxscore._arrays import Array, ArrayLike

def match_group(
    records: list[dict[str, Any]],
    thresholds: Sequence[float],
    objects: Sequence[tuple[Any, ...]],
    detections: Sequence[tuple[Any, ...]],
    overlaps: ArrayLike,
    /,
) -> None:
    """An object is its id, area, ignore and iscrowd; a detection its id, area and score."""

def read(
    records: list[Any], places: Array, thresholds: int, /
) -> tuple[Array, Array, Array, Array]:
    """`places` is (class, image), with -1 for none. Gives detections, starts, outcomes, objects."""
