"""Convert normalized coordinates, which are fractions of the image's size, to pixels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, option
from boxscore.detection.data.columns import Columns, Id, Lists, Masks
from boxscore.detection.data.dataset import Dataset

ImageSizes: TypeAlias = Mapping[Id, tuple[float, float]]
"""The width and height of images, by id."""


def are_fractions(coordinates: Floats) -> Array:
    """Flag the coordinates that can be normalized. A shape may reach past its image's edge."""
    return (coordinates >= -1) & (coordinates < 2)


def size_rows(images: Columns) -> Floats:
    """Return the width and height of each listed image, or 0 where it has none."""
    return np.column_stack([images.optional_numbers("width"), images.optional_numbers("height")])


def sizes_by_id(images: Columns | None) -> ImageSizes:
    """Return the sizes of the listed images that have both a width and a height."""
    if images is None:
        return {}
    rows = zip(images.ids("id").tolist(), size_rows(images).tolist(), strict=True)
    return {image: (width, height) for image, (width, height) in rows if width > 0 and height > 0}


def to_pixels(
    truth: Dataset, detections: Dataset, *, needs_pixels: bool = True
) -> tuple[Dataset, Dataset]:
    """Scale two datasets with the same image ids, by the true sizes or else the detections'.

    Without `needs_pixels`, two normalized datasets stay as they are if a size is missing.

    Raises:
        InputError: A size is missing, or the datasets measure one image in different pixels.
    """
    if not (truth.normalized or detections.normalized or detections.images):
        return truth, detections
    true_sizes, detection_sizes = sizes_by_id(truth.images), sizes_by_id(detections.images)
    if not detections.normalized:
        for image, size in detection_sizes.items():
            if true_sizes.get(image, size) != size:
                raise InputError(
                    f"{detections.source}: the image {image!r} has the width and height {size}, "
                    f"but {true_sizes[image]} in {truth.source}, so the two do not measure in the "
                    "same pixels"
                )
    sizes = {**detection_sizes, **true_sizes}
    if not needs_pixels and truth.normalized and detections.normalized:
        images = (each.annotations.ids("image_id").values for each in (truth, detections))
        if not all(set(ids) <= sizes.keys() for ids in images):
            return truth, detections
    return _scaled(_with_sizes(truth, sizes), sizes), _scaled(detections, sizes)


def _with_sizes(truth: Dataset, sizes: ImageSizes) -> Dataset:
    """Write `sizes` into the list of images, where polygons will need them to be drawn."""
    if not truth.normalized or truth.images is None:
        return truth
    codes, ids = truth.images.ids("id")
    rows = np.array([sizes.get(image, (0.0, 0.0)) for image in ids]).reshape(-1, 2)[codes]
    columns = {**truth.images.columns, "width": rows[:, 0], "height": rows[:, 1]}
    return replace(truth, images=replace(truth.images, columns=columns))


def _scaled(dataset: Dataset, sizes: ImageSizes) -> Dataset:
    if not dataset.normalized or not len(dataset):
        return dataset
    annotations = dataset.annotations
    scale = _size_of_each_record(annotations, sizes)
    boxes = annotations.rows("bbox", 4, "4 numbers (x, y, width, height)")
    is_fraction = are_fractions(annotations.check_finite("bbox", boxes))
    if not is_fraction.all():
        row = int(is_fraction.all(axis=1).argmin())
        cause = f"a normalized bbox lies within 0 to 1, got {boxes[row].tolist()}"
        raise annotations.error(row, cause)

    columns: dict[str, Lists | Masks] = {"bbox": Lists.from_rows(boxes * np.tile(scale, 2))}
    if masks := annotations.columns.get("segmentation"):
        columns["segmentation"] = _scaled_polygons(masks, scale)
    if keypoints := annotations.columns.get("keypoints"):
        points = keypoints.values.reshape(annotations.size, -1, 3).copy()
        points[..., :2] *= scale[:, None]
        columns["keypoints"] = Lists(points.reshape(-1), keypoints.lengths)
    return replace(dataset.with_columns(**columns), normalized=False)


def _size_of_each_record(annotations: Columns, sizes: ImageSizes) -> Floats:
    ids = annotations.ids("image_id")
    for code, image in enumerate(ids.values):
        if image not in sizes:
            pattern = f"{image}.*"
            raise annotations.error(
                ids.first_row(code),
                f"normalized coordinates need the size of the image {image!r}, which neither the "
                f"ground truth nor the detections give. Give {option('image_size')}, or as "
                f"{option('image_folder')} the folder that holds {pattern!r}",
            )
    return np.array([sizes[image] for image in ids.values]).take(ids.codes, axis=0)


def _scaled_polygons(masks: Masks, scale: Floats) -> Masks:
    """Scale polygons of one part each, which are stored as a length and then the coordinates."""
    *_, begin, end = masks.entries.T
    point_counts = (end - begin) // 2
    coordinate_factors = np.repeat(scale, point_counts, axis=0).reshape(-1)
    first_coordinates = begin - np.arange(len(begin))
    factors = np.insert(coordinate_factors, first_coordinates, 1)  # The lengths stay as they are.
    return masks._replace(numbers=np.asarray(masks.numbers) * factors)
