"""The shapes of objects and detections, as SVG paths in the pixels of their image."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from boxscore import masks
from boxscore._utils.arrays import Array, Floats
from boxscore.boxes import rotated_to_corners
from boxscore.detection.data.columns import COMPRESSED, POLYGONS, Columns, Masks
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries.boxes import boxes_and_areas
from boxscore.detection.engine.geometries.rotated import rotated_rows
from boxscore.detection.protocols import Protocol

MASK_CELLS = 160
"""A mask is traced on a grid of at most this many cells a side."""
MOST_MASK_PIXELS = 10**8
"""A mask in a larger image is drawn as its box."""


class Outline(NamedTuple):
    path: str
    corners: Floats
    """Points of shape (N, 2), whose extent is the shape's."""
    dots: str = ""


Tracer = Callable[[int], Outline]
"""Takes a row of the objects or of the detections."""


def tracers(data: PairedData, protocol: Protocol) -> list[Tracer]:
    """One for the objects, and one for the detections."""
    tables, iou_type = (data.objects.columns, data.detections.columns), protocol.iou_type
    if iou_type == "rotated":
        return [partial(_rotated, rotated_rows(table)) for table in tables]
    if iou_type in ("segm", "boundary"):
        return [
            partial(_mask, side.columns.masks("segmentation", side.is_scored)) for side in data.both
        ]
    boxes = [side for side, _ in boxes_and_areas(data)]
    if iou_type == "bbox":
        return [partial(_box, side) for side in boxes]
    return [
        partial(_pose, side, table, 3 * len(protocol.sigmas or ()), table is data.objects.columns)
        for side, table in zip(boxes, tables, strict=True)
    ]


def _polygons(parts: Iterable[Floats]) -> Outline:
    parts = [part for part in parts if len(part)]
    path = "".join("M" + " ".join(f"{value:.6g}" for value in part.flat) + "Z" for part in parts)
    return Outline(path, np.vstack([np.empty((0, 2)), *parts]))


def _box(boxes: Floats, row: int) -> Outline:
    return _polygons([boxes[row, :2] + boxes[row, 2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])])


def _rotated(shapes: Floats, row: int) -> Outline:
    corners = shapes[row] if shapes.shape[1] == 8 else rotated_to_corners(shapes[row : row + 1])
    return _polygons([corners.reshape(4, 2)])


def _pose(boxes: Floats, table: Columns, width: int, labelled_only: bool, row: int) -> Outline:
    values, lengths = table.columns["keypoints"]
    points = values[lengths[:row].sum() :][:width].reshape(-1, 3)
    dots = "".join(f"M{x:.6g} {y:.6g}h0" for x, y, flag in points if flag > 0 or not labelled_only)
    return _box(boxes, row)._replace(dots=dots)


def _mask(column: Masks, row: int) -> Outline:
    form, height, width, begin, end = column.entries[row].tolist()
    if form == POLYGONS:
        parts = []
        while begin < end:
            length = int(column.numbers[begin])
            parts.append(column.numbers[begin + 1 :][: length // 2 * 2].reshape(-1, 2))
            begin += 1 + length
        return _polygons(parts)

    is_text = form == COMPRESSED
    counts = column.text[begin:end].tobytes() if is_text else column.numbers[begin:end].astype(int)
    rle = {"size": [height, width], "counts": counts}
    extent = masks.bbox(rle)
    box = _box(extent[None], 0)
    if height * width > MOST_MASK_PIXELS:
        return box
    x, y, w, h = extent.astype(int).tolist()
    step = max(w, h) // MASK_CELLS + 1
    cells = np.pad(masks.decode(rle)[y : y + h : step, x : x + w : step], 1)
    across = (f"M{x + at} {y + line}h{length}" for line, at, length in step * _edges(cells))
    down = (f"M{x + line} {y + at}v{length}" for line, at, length in step * _edges(cells.T))
    return box._replace(path="".join([*across, *down]))


def _edges(cells: Array) -> Array:
    """The line, start and length of each stretch of edge between the rows of padded cells."""
    line, ends = np.nonzero(np.diff(np.diff(cells, axis=0), axis=1))
    return np.c_[line[::2], ends[::2], ends[1::2] - ends[::2]]
