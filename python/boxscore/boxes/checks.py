"""Check the arguments of the box functions, and convert them to what the core takes."""

import math
import sys
from typing import Any

import numpy as np

from boxscore._core.boxes import LARGEST_COORDINATE, are_within, find_faults
from boxscore._core.suppression import MAX_BOXES
from boxscore._utils.arrays import (
    Array,
    ArrayLike,
    as_floats,
    as_integers,
    check_all,
    check_finite,
)
from boxscore._utils.errors import InputError, as_count, check_choice, warn

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
SUPPRESSION_OVERLAPS = ("iou", "ios")


def as_rows(value: ArrayLike, name: str, width: int) -> Array:
    """Return contiguous floats of shape (N, width), without looking at their values."""
    rows = np.asarray(as_floats(value, name), order="C")
    if rows.shape == (0,):
        return rows.reshape(0, width)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise InputError(f"{name} must have shape (N, {width}), got {rows.shape}")
    if len(rows) > MAX_BOXES:
        raise InputError(f"{name} must hold at most {MAX_BOXES} boxes, got {len(rows)}")
    return rows


def as_upright_boxes(value: ArrayLike, name: str, box_format: str) -> Array:
    """Return (N, 4) boxes, and warn if any has a negative side, as in a wrong `box_format`."""
    check_choice(box_format, "box_format", BOX_FORMATS)
    boxes = as_rows(value, name, 4)
    has_invalid_coordinate, has_negative_side = find_faults(boxes, box_format)
    if has_invalid_coordinate:
        check_coordinates(boxes, name)
    if has_negative_side:
        # The text is the same for all boxes, so that Python shows it once in a loop over images.
        warn(
            f"{name} has a negative width or height when read with box_format={box_format!r}, and "
            "such a box overlaps nothing. If the boxes are in another format, pass it as box_format"
        )
    return boxes


def as_rotated_boxes(value: ArrayLike, name: str) -> Array:
    """Return (N, 5) boxes of cx, cy, w, h and an angle."""
    boxes = as_rows(value, name, 5)
    if not are_within(boxes, LARGEST_COORDINATE):
        check_coordinates(boxes, name)
    return boxes


def is_valid_coordinate(values: Array) -> Array:
    """Return which values are small enough for areas to be finite. NaN is not."""
    return np.abs(values) <= LARGEST_COORDINATE


def check_coordinates(boxes: Array, name: str) -> None:
    """Raise an error that quotes the first coordinate that is not valid."""
    check_all(is_valid_coordinate(boxes), boxes, name, "finite numbers of magnitude at most 1e18")


def warn_if_degrees(angles: Array) -> None:
    """Warn if angles look like degrees: most lie beyond two turns in radians, and none beyond 360.

    Any angle is valid in radians, so one large value is not enough, unless it is a whole number.
    """
    magnitudes = np.abs(angles)
    large = magnitudes[magnitudes > 4 * math.pi]
    if len(large) <= np.count_nonzero(angles) / 2 or large.max() > 360:
        return
    if large.min() < large.max() or large[0] % 1 == 0:
        warn(
            "most angles lie beyond two turns and look like degrees, but were taken as radians. "
            "Convert degrees with np.radians"
        )


def as_scores(value: ArrayLike, count: int, name: str = "scores") -> Array:
    """Return one finite score for each of `count` boxes."""
    scores = np.asarray(as_floats(value, name), order="C")
    _check_one_for_each_box(scores, name, count)
    if not are_within(scores, math.inf):
        check_finite(scores, name)
    return scores


def as_classes(value: ArrayLike, count: int, name: str = "idxs") -> Array:
    """Return one int64 class for each of `count` boxes."""
    classes = as_integers(value, name)
    _check_one_for_each_box(classes, name, count)
    return np.ascontiguousarray(classes, np.int64)


def _check_one_for_each_box(array: Array, name: str, count: int) -> None:
    if array.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), got {array.shape}")


def as_number(value: Any, name: str, low: float, high: float, expectation: str) -> float:
    """Return an option that must be a number from `low` to `high`. A scalar tensor will do."""
    try:
        number = math.nan if isinstance(value, str) else float(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise InputError(f"{name} must be {expectation}, got {value!r}")
    return number


def as_iou_threshold(value: float) -> float:
    """Return an IoU threshold."""
    return as_number(value, "iou_threshold", 0, 1, "a number from 0 to 1")


def as_overlap(overlap: str) -> str:
    """Return the kind of overlap that suppression or merging compares with its threshold."""
    check_choice(overlap, "overlap", SUPPRESSION_OVERLAPS)
    return overlap


def as_min_score(score_threshold: float | None) -> float:
    """Return the lowest score that is kept."""
    if score_threshold is None:
        return -math.inf
    return as_number(score_threshold, "score_threshold", -math.inf, math.inf, "a number or None")


def as_max_output(max_output: int | None) -> int:
    """Return the most boxes that are kept."""
    if max_output is None:
        return sys.maxsize
    return min(as_count(max_output, "max_output", least=0), sys.maxsize)


def as_output(out: Array | None, a: Array, b: Array, *, paired: bool) -> Array:
    """Return the array for the overlaps of `a` and `b`: `out` if that is given, else a new one."""
    if paired and len(a) != len(b):
        raise InputError(
            f"with paired=True, a and b must hold equally many boxes, got {len(a)} and {len(b)}"
        )
    shape = (len(a),) if paired else (len(a), len(b))
    if out is None:
        return np.empty(shape, a.dtype)
    if not isinstance(out, np.ndarray):
        raise InputError(f"out must be a numpy array, got {type(out).__name__}")
    if out.shape != shape:
        raise InputError(f"out must have shape {shape}, got {out.shape}")
    if out.dtype != a.dtype:
        raise InputError(f"out must have dtype {a.dtype}, got {out.dtype}")
    if not (out.flags.writeable and out.flags.aligned and out.flags.c_contiguous):
        raise InputError("out must be writable, aligned and C-contiguous")
    if np.may_share_memory(out, a) or np.may_share_memory(out, b):
        raise InputError("out must not share memory with a or b")
    return out


def as_coco_boxes(value: ArrayLike, name: str, *, are_detections: bool) -> Array:
    """Return (N, 4) float64 boxes for the drop-in, which must not fail on a detector's output.

    An invalid detection becomes an empty box, with a warning. Invalid ground truth is an error.
    """
    boxes = as_rows(value, name, 4).astype(np.float64, copy=False)
    has_invalid_coordinate, _ = find_faults(boxes, "xywh")
    if not has_invalid_coordinate:
        return boxes
    if not are_detections:
        check_coordinates(boxes, name)
    is_valid = is_valid_coordinate(boxes).all(axis=1, keepdims=True)
    warn(
        f"{np.count_nonzero(~is_valid)} of the boxes in {name} hold NaN or infinity, and overlap "
        f"nothing. The first is {name}[{is_valid.argmin()}]"
    )
    return np.where(is_valid, boxes, 0.0)
