"""The functions of cpp/detection, whose headers describe the arrays that they return."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from boxscore._core.geometries import OverlapFunction
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.matching import Matches

MAX_RANGES: int
NO_OUTCOME: int
RESAMPLES: int

_CurveCounts: TypeAlias = tuple[Array, Array, Array, Floats]

def register_record_types() -> np.dtype[np.void]:
    """Make the core's records known to numpy, and return the dtype of a ranked detection."""

def ranges_holding(areas: Floats, area_ranges: Sequence[tuple[float, float]], /) -> Array:
    """Return a uint32 for each area, with a bit for each range that holds it."""

def match(
    inputs: MatchInputs, overlap_function: OverlapFunction, keep_pairs: bool, /
) -> tuple[Array, Array, Array, Array]:
    """Return the ranked detections, the classes' starts, the outcomes and the matched pairs."""

def count_objects(
    classes: Array, ranges: Array, class_count: int, range_count: int, /
) -> Array: ...
def count_groups(
    images: Array, categories: Array, chosen_images: Array, class_count: int, /
) -> Array:
    """Count the records of each of the sorted `chosen_images` by class, or all in one class."""

def overlaps(
    inputs: MatchInputs, overlap_function: OverlapFunction, threshold: float, /
) -> Array: ...
def rank(detections: Array, starts: Array, /) -> Array: ...
def count(
    matches: Matches, max_detections: Sequence[int], with_scores: bool, /
) -> _CurveCounts: ...
def count_resampled(
    matches: Matches, max_detections: Sequence[int], groups: Array, weights: Array, /
) -> _CurveCounts: ...
def count_false_positives(
    matches: Matches, max_detections: int, groups: Array | None, weights: Array | None, /
) -> Array:
    """Return each curve's total, as cpp/detection/false_positives.hpp describes."""

def sample_score_curves(
    matches: Matches, thresholds: Sequence[float], is_kept: Array | None, /
) -> tuple[Array, Array]:
    """Return precision and true positives, as cpp/detection/score_curves.hpp describes."""

def status(matches: Matches, criterion: int, rows: int, /) -> Array: ...
