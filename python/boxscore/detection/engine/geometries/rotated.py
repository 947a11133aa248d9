"""Rotated boxes (cx, cy, width, height, radians) and quadrilaterals (four corners)."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Floats
from boxscore.detection.data.columns import POLYGONS, Columns
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries.shapes import (
    Repairs,
    Shapes,
    crowd_flags,
    finite_shapes,
    object_areas,
)
from boxscore.detection.protocols import Protocol

_EXPECTATION = (
    "5 numbers (cx, cy, width, height, radians) or 8 (four corners), alike in all records"
)


def rotated_shapes(data: PairedData, protocol: Protocol, repairs: Repairs) -> Shapes:
    """Measure rotated boxes, which are compared by the IoU of their quadrilaterals, or ProbIoU."""
    objects = _repaired_rows(data.objects, repairs)
    detections = _repaired_rows(data.detections, repairs)
    areas = object_areas(
        data.objects, lambda rows: geometries.measure_rotated(objects[rows]), repairs
    )
    if protocol.probabilistic_iou:
        make_overlap_function = partial(geometries.gaussians, objects, detections)
    else:
        is_crowd = crowd_flags(data.objects, protocol)
        make_overlap_function = partial(geometries.rotated, objects, is_crowd, detections)
    return Shapes(areas, geometries.measure_rotated(detections), make_overlap_function)


def rotated_rows(columns: Columns) -> Floats:
    """Return 5 or 8 numbers for each record, from the field that `rotated_field` names."""
    name = rotated_field(columns)
    if name == "segmentation":
        return _polygon_corners(columns)
    return columns.rows(name, 8 if _first_length(columns, name) == 8 else 5, _EXPECTATION)


def rotated_field(columns: Columns) -> str:
    """Choose `obb`, or else a `bbox` that is not upright, or else a polygon of four corners."""
    if "obb" in columns:
        return "obb"
    if "segmentation" in columns and _first_length(columns, "bbox") not in (5, 8):
        return "segmentation"
    return "bbox"


def _first_length(columns: Columns, name: str) -> int:
    return int(columns.columns[name].lengths[0]) if columns.size and name in columns.columns else 0


def _repaired_rows(records: Records, repairs: Repairs) -> Floats:
    columns = records.columns
    shapes = finite_shapes(records, rotated_field(columns), rotated_rows(columns), 0, repairs)
    if shapes.shape[1] == 5:
        shorter_side = np.minimum(shapes[:, 2], shapes[:, 3])
        repairs.negative_sides.append((records, np.flatnonzero(shorter_side < 0)))
    return shapes


def _polygon_corners(columns: Columns) -> Floats:
    entries, numbers, _ = columns.masks("segmentation")
    form, _, _, begin, end = entries.T
    # A polygon of one part is stored as its length and then its coordinates.
    is_quadrilateral = (form == POLYGONS) & (end - begin == 9)
    is_quadrilateral[is_quadrilateral] = numbers[begin[is_quadrilateral]] == 8
    if not is_quadrilateral.all():
        cause = (
            f"a rotated box needs obb or bbox with {_EXPECTATION}, or one polygon of four corners"
        )
        raise columns.error(int(is_quadrilateral.argmin()), cause)
    return numbers[begin[:, None] + np.arange(1, 9)]
