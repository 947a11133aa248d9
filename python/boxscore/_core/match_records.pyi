from collections.abc import Sequence
from typing import Any, TypeAlias

from boxscore._utils.arrays import Array, ArrayLike

_Side: TypeAlias = tuple[Array, Array, list[Any]]

def write_scene(
    labels: tuple[list[Any], list[Any], list[Any], int],
    thresholds: int,
    objects: _Side,
    object_ranges: Array,
    detections: _Side,
    ranking: Array,
    pairs: Array,
    /,
) -> list[dict[str, Any] | None]:
    """`labels` are the images, classes, area ranges and cap; a side its labels and ids."""

def match_group(
    labels: tuple[Any, Any, Any, int],
    thresholds: Sequence[float],
    objects: Sequence[tuple[Any, ...]],
    detections: Sequence[tuple[Any, ...]],
    overlaps: ArrayLike,
    /,
) -> dict[str, Any]:
    """An object is its id, area, ignore and iscrowd; a detection its id, area and score."""

def read(
    records: list[Any], places: Array, thresholds: int, /
) -> list[tuple[Array, Array, Array, Array]]:
    """`places` is (class, image, area range), with -1 for none.

    Gives for each range its detections, starts, outcomes and objects.
    """
