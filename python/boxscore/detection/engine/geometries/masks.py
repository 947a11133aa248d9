"""Masks, as polygons or run lengths, and their boundaries."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.columns import POLYGONS, Columns, Masks
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries.shapes import (
    Shapes,
    crowd_flags,
    error_context,
    object_areas,
)
from boxscore.detection.protocols import Protocol

_FORM, _SIZE = 0, slice(1, 3)


def mask_shapes(data: PairedData, protocol: Protocol) -> Shapes:
    truth, found = data.both
    objects, detections = (sized_masks(data, records, records.is_scored) for records in data.both)
    _check_pixels((truth.columns, objects), (found.columns, detections))
    # Polygons of the ground truth are drawn only where a detection comes to need them.
    extents_of(truth.columns, objects, truth.is_scored & (objects.entries[:, _FORM] != POLYGONS))
    areas = object_areas(
        data.objects, protocol, lambda rows: measure_masks(truth.columns, objects, rows)[:, 0]
    )
    extents = extents_of(found.columns, detections, found.is_scored)
    ratio = protocol.dilation_ratio or 0.0
    geometry = partial(
        geometries.masks, objects, crowd_flags(data.objects, protocol), detections, extents, ratio
    )
    return Shapes(areas, extents[:, 0].astype(np.float64), geometry)


def measure_masks(table: Columns, masks: Masks, rows: Array) -> Array:
    """Check the masks of `rows`, and return for each its area and corners x1, y1, x2, y2."""
    with error_context(table.origin):
        return geometries.measure_masks(masks, rows)


def extents_of(table: Columns, masks: Masks, needed: Array) -> Array:
    """The same for every row, with zeros where it is not `needed`."""
    measured = measure_masks(table, masks, np.flatnonzero(needed))
    if len(measured) == table.size:
        return measured
    extents = np.zeros((table.size, 5), measured.dtype)
    extents[needed] = measured
    return extents


def sized_masks(data: PairedData, records: Records, needed: Array) -> Masks:
    """The masks of a side, where each that is `needed` has the size of its image."""
    table, image, rows = records.columns, records.image, np.flatnonzero(needed)
    masks = table.masks("segmentation", needed)
    own = masks.entries if len(rows) == table.size else masks.entries[rows]
    sizes = _image_sizes(data).take(image[rows], axis=0)
    is_polygon = own[:, _FORM] == POLYGONS

    is_wrong = ~is_polygon & ((own[:, 1] != sizes[:, 0]) | (own[:, 2] != sizes[:, 1]))
    if (is_faulty := is_wrong | (sizes[:, 0] < 0)).any():
        at = is_faulty.argmax()
        name = f"image {data.image_ids[image[rows[at]]]!r}"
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


def _check_pixels(*sides: tuple[Columns, Masks]) -> None:
    """Polygons that all lie in the first pixel of a larger image are fractions of its size."""
    for table, (entries, numbers, _) in sides:
        rows = np.flatnonzero((entries[:, _FORM] == POLYGONS) & (entries[:, 1] > 4))
        first_parts = (numbers[at + 1 : at + 1 + int(numbers[at])] for at in entries[rows, 3])
        is_fraction = (part.max(initial=0) < 1.5 for part in first_parts)
        if rows.size and all(is_fraction) and np.any(numbers % 1):
            cause = (
                "segmentation must be in pixels, but here and in every record it lies within 0 to 1"
            )
            raise table.error(rows[0], cause)


def _image_sizes(data: PairedData) -> Array:
    """Each image's height and width: as listed, or else as an RLE in it says, or else -1."""
    sizes = np.full((len(data.image_ids), 2), -1, np.int64)
    if data.objects.dataset.images:
        listed = np.column_stack(
            [
                _side(data.objects.dataset.images, "height"),
                _side(data.objects.dataset.images, "width"),
            ]
        )
        is_known = (data.image_rows >= 0) & (listed[data.image_rows] > 0).all(axis=1)
        sizes[is_known] = listed[data.image_rows[is_known]]
    for records in data.both:
        table, image = records.columns, records.image
        if (sizes[:, 0] < 0).any() and "segmentation" in table.columns:
            entries = table.columns["segmentation"].entries
            tells = (entries[:, _FORM] > POLYGONS) & (image >= 0) & (sizes[image, 0] < 0)
            sizes[image[tells][::-1]] = entries[tells, _SIZE][::-1]  # the first of an image wins
    return sizes


def _side(images: Columns, name: str) -> Floats:
    pixels = images.optional_numbers(name)
    if (is_wrong := (pixels != np.floor(pixels)) | (pixels >= 2**32)).any():
        row = int(is_wrong.argmax())
        raise images.error(row, f"{name} must be a whole number below 2**32, got {pixels[row]}")
    return pixels
