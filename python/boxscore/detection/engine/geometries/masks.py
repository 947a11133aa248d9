"""Masks, as polygons or run lengths (RLE), and their boundaries."""

from functools import partial

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, option
from boxscore._utils.stems import StemIndex
from boxscore.detection.data.columns import POLYGONS, Columns, Masks
from boxscore.detection.data.coordinates import packed_counts
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries.shapes import (
    NonFinite,
    Repairs,
    Shapes,
    crowd_flags,
    error_context,
    object_areas,
)
from boxscore.detection.protocols import Protocol

# The columns of `Masks.entries`.
_FORM, _HEIGHT, _WIDTH, _BEGIN, _END = range(5)
_SIZE = slice(_HEIGHT, _WIDTH + 1)

FARTHEST_COORDINATE = 1e12
"""The core draws no polygon that reaches further. In a detection, more counts as infinite."""

_EMPTY_POLYGON = (6, 0, 0, 0, 0, 0, 0)
"""One part, stored as its length and then its coordinates, which covers nothing."""


def mask_shapes(data: PairedData, protocol: Protocol, repairs: Repairs) -> Shapes:
    """Measure masks, which are compared by the IoU of their pixels or of their boundaries."""
    objects, detections = data.both
    true_masks = sized_masks(data, objects, objects.is_scored, repairs)
    masks = sized_masks(data, detections, detections.is_scored, repairs)

    # Measuring checks an RLE. True polygons are costly, and are drawn only when they are needed.
    is_rle = true_masks.entries[:, _FORM] != POLYGONS
    measure_objects = partial(measure_masks, objects.columns, true_masks)
    measure_objects(np.flatnonzero(objects.is_scored & is_rle))
    areas = object_areas(objects, lambda rows: measure_objects(rows)[:, 0], repairs)

    extents = mask_extents(detections.columns, masks, detections.is_scored)
    make_overlap_function = partial(
        geometries.masks,
        true_masks,
        crowd_flags(objects, protocol),
        masks,
        extents,
        protocol.dilation_ratio or 0.0,
    )
    return Shapes(areas, packed_counts(extents[:, 0]), make_overlap_function)


def measure_masks(columns: Columns, masks: Masks, rows: Array) -> Array:
    """Check the masks of `rows`, and return for each its area and corners x1, y1, x2, y2."""
    with error_context(columns.origin):
        return geometries.measure_masks(masks, rows)


def mask_extents(columns: Columns, masks: Masks, needed: Array) -> Array:
    """Return what `measure_masks` does for every row, with zeros where it is not `needed`."""
    measured = measure_masks(columns, masks, np.flatnonzero(needed))
    if len(measured) == columns.size:
        return measured
    extents = np.zeros((columns.size, 5), measured.dtype)
    extents[needed] = measured
    return extents


def sized_masks(data: PairedData, records: Records, needed: Array, repairs: Repairs) -> Masks:
    """Return the masks of `records`, with the size of its image on each polygon that is `needed`.

    Raises:
        InputError: The masks of an image differ in size, or a polygon's image has no size.
    """
    masks = records.columns.masks("segmentation", needed)
    images = np.where(needed, records.image, np.int32(-1))
    sizes = _listed_sizes(data)
    if geometries.find_misfit(masks, images, sizes) is not None:
        sizes = _sizes_from_masks(data, sizes)
        if (row := geometries.find_misfit(masks, images, sizes)) is not None:
            raise _size_error(data, records, row, sizes[images[row]])

    polygons = np.flatnonzero(needed & (masks.entries[:, _FORM] == POLYGONS))
    if not polygons.size:
        return masks
    sized_entries = masks.entries.copy()
    sized_entries[polygons, _SIZE] = sizes.take(images[polygons], axis=0)
    masks = masks._replace(entries=sized_entries)
    return masks if records.is_ground_truth else _drawable_polygons(masks, repairs)


def _size_error(data: PairedData, records: Records, row: int, image_size: Array) -> InputError:
    """Build the error for a mask that does not have `image_size`, or for an image without one."""
    entry = records.columns.columns["segmentation"].entries[row]
    image = data.image_ids[records.image[row]]
    if entry[_FORM] == POLYGONS:
        cause = f"a polygon needs the width and height of image {image!r}"
        return records.columns.error(row, f"{cause}, which the ground truth lacks")
    cause = (
        f"segmentation has size {entry[_SIZE].tolist()}, but image {image!r} has height and width "
        f"{image_size.tolist()}"
    )
    with_that_stem = StemIndex(file_names(data.objects.dataset)).find(image)
    if with_that_stem and image not in with_that_stem and not records.is_ground_truth:
        cause += f". If the ids are the stems of files, give 'stem' for {option('pair_images_by')}"
    return records.columns.error(row, cause)


def _drawable_polygons(masks: Masks, repairs: Repairs) -> Masks:
    """Return `masks`, with an empty polygon in place of each that has a NaN or reaches too far."""
    entries, numbers, text = masks.entries, np.asarray(masks.numbers), masks.text
    positions = np.flatnonzero(~(np.abs(numbers) <= FARTHEST_COORDINATE))
    first, last = np.searchsorted(positions, entries[:, [_BEGIN, _END]].T)
    rows = np.flatnonzero((entries[:, _FORM] == POLYGONS) & (first < last))
    if not rows.size:
        return masks
    value = numbers[positions[first[rows[0]]]]
    requirement = (
        f"lie within {FARTHEST_COORDINATE:g} of zero" if np.isfinite(value) else "be finite"
    )
    repairs.non_finite.append(NonFinite("segmentation", rows, value, requirement))
    entries = entries.copy()
    entries[rows, _BEGIN] = len(numbers)
    entries[rows, _END] = len(numbers) + len(_EMPTY_POLYGON)
    return Masks(entries, np.append(numbers, _EMPTY_POLYGON), text)


def _listed_sizes(data: PairedData) -> Array:
    """Return each image's height and width as the ground truth lists them, or else -1."""
    sizes = np.full((len(data.image_ids), 2), -1, np.int64)
    images = data.objects.dataset.images
    if images is not None and images.size:
        listed = np.column_stack([_pixels(images, "height"), _pixels(images, "width")])
        is_known = (data.image_rows >= 0) & (listed[data.image_rows] > 0).all(axis=1)
        sizes[is_known] = listed[data.image_rows[is_known]]
    return sizes


def _sizes_from_masks(data: PairedData, listed_sizes: Array) -> Array:
    """Return each image's listed size if one of its masks relies on it, or else its first RLE's.

    As in pycocotools, RLEs that agree with each other are scored whatever the image's record says.
    """
    with_masks = [records for records in data.both if "segmentation" in records.columns.columns]
    entries = np.concatenate([each.columns.columns["segmentation"].entries for each in with_masks])
    images = np.concatenate([each.image for each in with_masks])
    entries, images = entries[images >= 0], images[images >= 0]

    is_rle = entries[:, _FORM] > POLYGONS
    sizes = listed_sizes.copy()
    images_with_rle, first_rle = np.unique(images[is_rle], return_index=True)
    sizes[images_with_rle] = entries[is_rle][first_rle, _SIZE]

    listed = listed_sizes[images]
    is_drawn_in_listed = (entries[:, _FORM] == POLYGONS) & (listed[:, 0] >= 0)
    has_listed_size = is_rle & (entries[:, _SIZE] == listed).all(axis=1)
    confirmed = images[is_drawn_in_listed | has_listed_size]
    sizes[confirmed] = listed_sizes[confirmed]
    return sizes


def _pixels(images: Columns, name: str) -> Floats:
    """Return the width or the height of each image, or 0 where it has none."""
    pixels = images.optional_numbers(name)
    is_invalid = (pixels != np.floor(pixels)) | (pixels >= 2**32)
    if is_invalid.any():
        row = int(is_invalid.argmax())
        raise images.error(row, f"{name} must be a whole number below 2**32, got {pixels[row]}")
    return pixels
