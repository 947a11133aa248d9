"""What a geometry returns, and the rules that all geometries share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from boxscore._core.geometries import OverlapFunction, RecordError
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.detection.data.areas import Areas
from boxscore.detection.data.columns import Origin
from boxscore.detection.data.pairing import Records
from boxscore.detection.protocols import Protocol


class Shapes(NamedTuple):
    """The areas of the objects and detections, and how their overlaps are computed."""

    object_areas: Floats
    detection_areas: Areas
    make_overlap_function: Callable[[], OverlapFunction]
    """Builds the core's overlap function. Stored as a factory so that results can be pickled."""
    is_unlabeled: Array | bool = False
    """The objects that cannot be scored in this geometry, and are ignored."""
    is_dropped: Array | None = None
    """The detections that are left out, if there is a rule for that."""


class NonFinite(NamedTuple):
    """The detections that have a NaN or an infinity in one field."""

    field: str
    rows: Array
    first_value: float
    requirement: str = "be finite"
    """What the field must do, in the words of an error."""


@dataclass
class Repairs:
    """What a geometry had to change in order to measure the shapes. `prepare` reports it."""

    non_finite: list[NonFinite] = field(default_factory=list)
    """Detections whose shapes were replaced by one that matches nothing."""
    negative_sides: list[tuple[Records, Array]] = field(default_factory=list)
    """The rows of boxes with a negative width or height, which count as empty."""
    negative_areas: Array | None = None
    """The objects whose `area` was negative, and was replaced by that of the shape."""


def finite_shapes(
    records: Records, name: str, shapes: Floats, empty: Sequence[float] | float, repairs: Repairs
) -> Floats:
    """Return `shapes`, with `empty` in place of each detection that has a NaN or an infinity.

    Raises:
        InputError: Such a value is in the ground truth.
    """
    if records.is_ground_truth:
        return records.columns.check_finite(name, shapes)
    is_finite = np.isfinite(shapes)
    if is_finite.all():
        return shapes
    rows = np.flatnonzero(~is_finite.all(axis=1))
    repairs.non_finite.append(NonFinite(name, rows, shapes[~is_finite][0]))
    shapes = shapes.copy()
    shapes[rows] = empty
    return shapes


def crowd_flags(objects: Records, protocol: Protocol) -> Array:
    """Flag the objects against which overlap is the share of the detection that lies inside."""
    if protocol.counts_crowds:
        return objects.columns.flags("iscrowd") | objects.columns.flags("is_group_of")
    if protocol.crowd_overlap:
        return objects.columns.flags("iscrowd")
    return np.zeros(objects.columns.size, bool)


def object_areas(objects: Records, measure: Callable[[Array], Floats], repairs: Repairs) -> Floats:
    """Return each object's `area` or, if that is absent or negative, what `measure(rows)` gives."""
    areas = objects.columns.optional_numbers("area")
    negative = np.flatnonzero(areas < 0)
    if negative.size:
        repairs.negative_areas = negative
    rows = np.concatenate([objects.columns.lacking("area"), negative])
    rows = rows[objects.is_scored[rows]]
    if rows.size:
        areas = areas.copy()
        areas[rows] = measure(rows)
    return areas


@contextmanager
def error_context(origin: Origin) -> Iterator[None]:
    """Add the file and record to an error that the core raises about a mask."""
    try:
        yield
    except RecordError as error:
        row, cause = error.args
        raise InputError(f"{origin.of(row)}: segmentation: {cause}") from None
