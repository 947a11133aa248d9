"""Rotated boxes (cx, cy, width, height, radians) and quadrilaterals (four corners)."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Floats
from boxscore.detection.data.columns import POLYGONS, Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import warn_of_empty_boxes
from boxscore.detection.engine.geometries.shapes import (
    Shapes,
    crowd_flags,
    object_areas,
)
from boxscore.detection.protocols import Protocol

_EXPECTATION = (
    "5 numbers (cx, cy, width, height, radians) or 8 (four corners), alike in all records"
)


def rotated_shapes(data: PairedData, protocol: Protocol) -> Shapes:
    objects, detections = rotated_rows(data.objects.columns), rotated_rows(data.detections.columns)
    negative = [
        (table, rows)
        for table, shapes in (
            (data.objects.columns, objects),
            (data.detections.columns, detections),
        )
        if shapes.shape[1] == 5 and (rows := np.flatnonzero(np.minimum(*shapes.T[2:4]) < 0)).size
    ]
    if negative:
        table, rows = negative[0]
        warn_of_empty_boxes(table.origin.of(rows[0]), sum(rows.size for _, rows in negative))
    areas = object_areas(
        data.objects, protocol, lambda rows: geometries.measure_rotated(objects[rows])
    )
    geometry = partial(geometries.rotated, objects, crowd_flags(data.objects, protocol), detections)
    return Shapes(areas, geometries.measure_rotated(detections), geometry)


def rotated_rows(table: Columns) -> Floats:
    """From `obb`, or else a `bbox` that is not upright, or else a polygon of four corners."""
    name = "obb" if "obb" in table else "bbox"
    length = table.columns[name].lengths[0] if table.size and name in table.columns else 0
    if name == "bbox" and length not in (5, 8) and "segmentation" in table:
        return table.check_finite("segmentation", _polygon_corners(table))
    shapes = table.check_finite(name, table.rows(name, 8 if length == 8 else 5, _EXPECTATION))
    if length == 5 and (is_wide := abs(shapes[:, 4]) > 4 * np.pi).any():
        row = int(is_wide.argmax())
        raise table.error(
            row, f"the angle of {name} must be in radians, not degrees, got {shapes[row, 4]}"
        )
    return shapes


def _polygon_corners(table: Columns) -> Floats:
    entries, numbers, _ = table.masks("segmentation")
    form, begin, end = entries[:, 0], entries[:, 3], entries[:, 4]
    is_quadrilateral = (form == POLYGONS) & (end - begin == 9)
    is_quadrilateral[is_quadrilateral] = numbers[begin[is_quadrilateral]] == 8
    if not is_quadrilateral.all():
        cause = (
            f"a rotated box needs obb or bbox with {_EXPECTATION}, or one polygon of four corners"
        )
        raise table.error(int(is_quadrilateral.argmin()), cause)
    return numbers[begin[:, None] + np.arange(1, 9)]
