from collections.abc import Mapping, Sequence
from typing import Any

from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore.cocoapi._matches import RecordLayout
from boxscore.detection.engine.inputs import MatchInputs

MATCH_TO_ZERO: float
"""What `dtMatches` and `gtMatches` hold for a match to the id 0."""

def write_all(
    layout: RecordLayout,
    inputs: MatchInputs,
    object_ids: Sequence[object],
    detection_ids: Sequence[object],
    ranked: Array,
    pairs: Array,
    /,
) -> list[dict[str, Any] | None]:
    """Return `evalImgs` for the ranked detections and matched pairs that `inputs` gave."""

def best_detections(detections: list[dict[str, Any]], limit: int, /) -> list[dict[str, Any]]:
    """Return at most `limit` detections, in the engine's order of falling score."""

def match_group(
    image: object,
    category: object,
    area_range: Sequence[float],
    max_detections: int,
    thresholds: Sequence[float],
    objects: tuple[Mapping[str, Any], ...],
    detections: tuple[Mapping[str, Any], ...],
    overlaps: ArrayLike,
    /,
) -> dict[str, Any]:
    """Match ranked detections to objects by their overlaps, and return an entry of `evalImgs`."""

def read_all(records: list[Any], indices: Array, thresholds: int, /) -> list[dict[str, Array]]:
    """Return the arrays of the engine's `Matches`, by name, for each area range of `evalImgs`.

    `indices` has shape (class, image, area range). It holds indices into `records`, or -1.
    """

def ids_as_numbers(ids: tuple[object, ...], /) -> Floats:
    """Return annotation ids as floats, with NaN for those that are not numbers."""
