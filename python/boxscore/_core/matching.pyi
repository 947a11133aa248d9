from collections.abc import Sequence

from boxscore._core.geometries import Geometry
from boxscore._utils.arrays import Array, Floats

MAX_RANGES: int
NO_OUTCOME: int
RESAMPLES: int

def match(
    scene: object,
    selection: tuple[bool, bool, int, int],
    geometry: Geometry,
    rule: str,
    thresholds: Sequence[float],
    area_ranges: Sequence[tuple[float, float]],
    keep_pairs: bool,
    /,
) -> tuple[Array, Array, Array, Array]: ...
def overlaps(
    scene: object, selection: tuple[bool, bool, int, int], geometry: Geometry, least: float, /
) -> Array: ...
def rank(detections: Array, starts: Array, /) -> Array: ...
def count(
    detections: Array,
    starts: Array,
    outcomes: Array,
    ranges: int,
    thresholds: int,
    caps: Sequence[int],
    with_scores: bool,
    images_and_copies: tuple[Array, Array] | None,
    /,
) -> tuple[Array, Array, Array, Floats | None]: ...
def fates(
    detections: Array,
    starts: Array,
    outcomes: Array,
    ranges: int,
    thresholds: int,
    threshold: int,
    rows: int,
    /,
) -> Array: ...
def order_by_score(scores: Floats, /) -> Array: ...
