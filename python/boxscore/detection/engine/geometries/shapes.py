"""What a geometry returns, and the rules that all geometries share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from boxscore._core.geometries import OverlapFunction, RecordError
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, warn
from boxscore.detection.data.columns import Origin
from boxscore.detection.data.pairing import Records
from boxscore.detection.protocols import Protocol


class Shapes(NamedTuple):
    """The areas of the objects and detections, and how their overlaps are computed."""

    object_areas: Floats
    detection_areas: Floats
    make_overlap_function: Callable[[], OverlapFunction]
    """Builds the core's overlap function. Stored as a factory so that results can be pickled."""
    is_unlabelled: Array | bool = False
    """The objects that cannot be scored in this geometry, and are ignored."""


def crowd_flags(objects: Records, protocol: Protocol) -> Array:
    """Flag the objects against which overlap is the share of the detection that lies inside."""
    if protocol.crowd_overlap:
        return objects.columns.flags("iscrowd")
    return np.zeros(objects.columns.size, bool)


def object_areas(
    objects: Records, protocol: Protocol, measure: Callable[[Array], Floats]
) -> Floats:
    """Return each object's `area` field or, where it has none, what `measure(rows)` gives."""
    columns = objects.columns
    areas = columns.optional_numbers("area")
    negative = np.flatnonzero(areas < 0)
    if negative.size:
        warn(
            f"{columns.origin.of(negative[0])}: a negative area is replaced by that of "
            f"the shape ({negative.size} in all)"
        )
    rows = np.concatenate([columns.lacking("area"), negative])
    rows = rows[objects.is_scored[rows]]
    uses_areas = len(protocol.area_ranges) > 1 or protocol.iou_type == "keypoints"
    if uses_areas and not (rows.size or areas.any()):
        _warn_of_placeholders(objects, measure)
    if rows.size:
        areas = areas.copy()
        areas[rows] = measure(rows)
    return areas


def _warn_of_placeholders(objects: Records, measure: Callable[[Array], Floats]) -> None:
    """Some converters write 0 for every area. It is kept, as pycocotools keeps it."""
    if np.count_nonzero(measure(np.flatnonzero(objects.is_scored))) > 1:
        warn(
            f"{objects.dataset.source}: every area is 0, which makes all objects small and "
            "spoils OKS. Leave the field out to have them measured"
        )


@contextmanager
def error_context(origin: Origin) -> Iterator[None]:
    """Add the file and record to an error that the core raises about a mask."""
    try:
        yield
    except RecordError as error:
        row, cause = error.args
        raise InputError(f"{origin.of(row)}: segmentation: {cause}") from None
