"""The shapes of objects and detections, as SVG paths in the pixels of their image."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from boxscore import masks
from boxscore._utils.arrays import Array, Floats
from boxscore.boxes import rotated_to_corners
from boxscore.detection.data.columns import COMPRESSED, POLYGONS, Columns, Masks
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries.boxes import boxes_and_areas
from boxscore.detection.engine.geometries.rotated import rotated_rows

MAX_MASK_CELLS = 160
"""A mask is traced on a grid of at most this many cells a side."""
MAX_MASK_PIXELS = 10**8
"""A mask in a larger image is drawn as its box."""

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class Outline(NamedTuple):
    """One shape, ready to draw."""

    path: str
    corners: Floats
    """Points of shape (N, 2), whose extent is the shape's."""
    dots: str = ""
    """The path of its keypoints."""


class Tracers(NamedTuple):
    """Functions that outline the object, and the detection, in a row of the input."""

    object: Callable[[int], Outline]
    detection: Callable[[int], Outline]


def make_tracers(evaluation: Evaluation) -> Tracers:
    """Choose how to outline the shapes that an evaluation compared."""
    protocol = evaluation.protocol
    objects, detections = evaluation.data.objects, evaluation.data.detections
    if protocol.iou_type == "rotated":
        return Tracers(
            partial(_rotated_box, rotated_rows(objects.columns)),
            partial(_rotated_box, rotated_rows(detections.columns)),
        )
    if protocol.iou_type in ("segm", "boundary"):
        return Tracers(
            partial(_mask, objects.columns.masks("segmentation", objects.is_scored)),
            partial(_mask, detections.columns.masks("segmentation", detections.is_scored)),
        )
    (object_boxes, _), (detection_boxes, _) = boxes_and_areas(evaluation.data)
    if protocol.iou_type == "bbox":
        return Tracers(partial(_box, object_boxes), partial(_box, detection_boxes))
    fields = protocol.poses.fields
    return Tracers(
        partial(_pose, object_boxes, objects.columns, fields, labeled_only=True),
        partial(_pose, detection_boxes, detections.columns, fields, labeled_only=False),
    )


def _polygons(parts: Iterable[Floats]) -> Outline:
    """Outline polygons of shape (N, 2). One with a NaN or infinite corner is left out."""
    parts = [part for part in parts if len(part) and np.isfinite(part).all()]
    path = "".join("M" + " ".join(f"{value:.6g}" for value in part.flat) + "Z" for part in parts)
    return Outline(path, np.vstack([np.empty((0, 2)), *parts]))


def _box(boxes_xywh: Floats, row: int) -> Outline:
    corner, size = boxes_xywh[row, :2], boxes_xywh[row, 2:]
    return _polygons([corner + size * _UNIT_SQUARE])


def _rotated_box(shapes: Floats, row: int) -> Outline:
    if not np.isfinite(shapes[row]).all():
        return _polygons([])
    is_corners = shapes.shape[1] == 8
    corners = shapes[row] if is_corners else rotated_to_corners(shapes[row : row + 1])
    return _polygons([corners.reshape(4, 2)])


def _pose(
    boxes_xywh: Floats, columns: Columns, fields: Sequence[str], row: int, *, labeled_only: bool
) -> Outline:
    points = np.empty((0, 3))
    for field in filter(columns.__contains__, fields):
        values, lengths = columns.columns[field]
        start = lengths[:row].sum()
        points = np.vstack([points, values[start : start + lengths[row] // 3 * 3].reshape(-1, 3)])
    points = points[np.isfinite(points[:, :2]).all(axis=1)]
    if labeled_only:
        points = points[points[:, 2] > 0]
    dots = "".join(f"M{x:.6g} {y:.6g}h0" for x, y, _ in points)
    return _box(boxes_xywh, row)._replace(dots=dots)


def _mask(column: Masks, row: int) -> Outline:
    form, height, width, begin, end = column.entries[row].tolist()
    if form == POLYGONS:
        return _polygons(_split_polygons(column.numbers[begin:end]))
    is_text = form == COMPRESSED
    counts = column.text[begin:end].tobytes() if is_text else column.numbers[begin:end].astype(int)
    rle = {"size": [height, width], "counts": counts}
    box_xywh = masks.bbox(rle)
    box = _box(box_xywh[None], 0)
    if height * width > MAX_MASK_PIXELS:
        return box

    x, y, w, h = box_xywh.astype(int).tolist()
    step = max(w, h) // MAX_MASK_CELLS + 1
    cells = np.pad(masks.decode(rle)[y : y + h : step, x : x + w : step], 1)
    across = [f"M{x + at} {y + line}h{length}" for line, at, length in step * _edges(cells)]
    down = [f"M{x + line} {y + at}v{length}" for line, at, length in step * _edges(cells.T)]
    return box._replace(path="".join(across + down))


def _split_polygons(numbers: Floats) -> list[Floats]:
    """Split a mask's polygons, each stored as its length and then its coordinates."""
    polygons = []
    start = 0
    while start < len(numbers):
        length = int(numbers[start])
        coordinates = numbers[start + 1 : start + 1 + length]
        polygons.append(coordinates[: length - length % 2].reshape(-1, 2))
        start += 1 + length
    return polygons


def _edges(cells: Array) -> Array:
    """Return the line, start and length of each stretch of edge between rows of padded cells."""
    is_edge = np.diff(cells, axis=0)
    lines, bounds = np.nonzero(np.diff(is_edge, axis=1))
    starts, ends = bounds[::2], bounds[1::2]
    return np.column_stack([lines[::2], starts, ends - starts])
