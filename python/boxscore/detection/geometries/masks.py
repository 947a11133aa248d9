"""Masks, as polygons or run lengths, and their boundaries."""

from functools import partial

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import geometries
from boxscore.detection.columns import POLYGONS, Masks, Table
from boxscore.detection.geometries.shapes import Shapes, Sides, blaming

_FORM, _SIZE = 0, slice(1, 3)


def mask_shapes(sides: Sides) -> Shapes:
    objects, detections = (
        sized_masks(sides, table, labels.image, np.arange(len(table.masks("segmentation").entries)))
        for table, labels in (
            (sides.objects, sides.pairing.objects),
            (sides.detections, sides.pairing.detections),
        )
    )
    # Polygons of the ground truth are drawn only where a detection comes to need them.
    measure_masks(sides.objects, objects, np.flatnonzero(objects.entries[:, _FORM] != POLYGONS))
    object_areas = sides.object_areas(
        lambda rows: measure_masks(sides.objects, objects, rows)[:, 0]
    )
    extents = measure_masks(sides.detections, detections, np.arange(sides.detections.size))
    ratio = sides.protocol.dilation_ratio or 0.0
    geometry = partial(geometries.masks, objects, sides.crowds(), detections, extents, ratio)
    return Shapes(object_areas, extents[:, 0].astype(np.float64), geometry)


def measure_masks(table: Table, masks: Masks, rows: Array) -> Array:
    """Check the masks of `rows`, and return for each its area and corners x1, y1, x2, y2."""
    with blaming(table):
        return geometries.measure_masks(masks, rows)


def sized_masks(sides: Sides, table: Table, image: Array, rows: Array) -> Masks:
    """The masks of a side, where each of `rows` has the size of its image."""
    masks = table.columns["segmentation"] if rows.size else table.masks("segmentation")
    rows = rows[image[rows] >= 0]
    own = masks.entries if len(rows) == table.size else masks.entries[rows]
    sizes = _image_sizes(sides).take(image[rows], axis=0)
    is_polygon = own[:, _FORM] == POLYGONS

    is_wrong = ~is_polygon & ((own[:, 1] != sizes[:, 0]) | (own[:, 2] != sizes[:, 1]))
    if (is_faulty := is_wrong | (sizes[:, 0] < 0)).any():
        at = is_faulty.argmax()
        name = f"image {sides.pairing.image_ids[image[rows[at]]]!r}"
        raise table.error(
            rows[at],
            f"segmentation has size {own[at, _SIZE].tolist()}, but {name} has height and width "
            f"{sizes[at].tolist()}"
            if is_wrong[at]
            else f"a polygon needs the width and height of {name}, which the ground truth lacks",
        )
    if not is_polygon.any():
        return masks
    entries = masks.entries.copy()
    entries[rows, _SIZE] = sizes
    return masks._replace(entries=entries)


def _image_sizes(sides: Sides) -> Array:
    """Each image's height and width: as listed, or else as an RLE in it says, or else -1."""
    pairing = sides.pairing
    sizes = np.full((len(pairing.image_ids), 2), -1, np.int64)
    if sides.images:
        listed = np.column_stack([_side(sides.images, "height"), _side(sides.images, "width")])
        is_known = (pairing.image_rows >= 0) & (listed[pairing.image_rows] > 0).all(axis=1)
        sizes[is_known] = listed[pairing.image_rows[is_known]]
    for table, image in (
        (sides.objects, pairing.objects.image),
        (sides.detections, pairing.detections.image),
    ):
        if (sizes[:, 0] < 0).any() and "segmentation" in table.columns:
            entries = table.columns["segmentation"].entries
            tells = (entries[:, _FORM] > POLYGONS) & (image >= 0) & (sizes[image, 0] < 0)
            sizes[image[tells][::-1]] = entries[tells, _SIZE][::-1]  # the first of an image wins
    return sizes


def _side(images: Table, name: str) -> Floats:
    pixels = images.optional_numbers(name)
    if (is_wrong := (pixels != np.floor(pixels)) | (pixels >= 2**32)).any():
        row = int(is_wrong.argmax())
        raise images.error(row, f"{name} must be a whole number below 2**32, got {pixels[row]}")
    return pixels
