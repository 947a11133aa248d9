"""Normalised coordinates become pixels, and pixels are checked to be pixels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, warn
from boxscore.detection.data.alignment.images import sizes_by_id
from boxscore.detection.data.columns import Columns, Id, Lists, Masks
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.files import option
from boxscore.detection.formats.labels import are_fractions
from boxscore.detection.protocols import Protocol

_Sizes = Mapping[Id, tuple[float, float]]
_GLANCE = 256
"""So many numbers almost always show pixels to be pixels, which spares a pass over the rest."""
_FEWEST_BOXES = 10
"""Fewer can look like corners by chance."""
_SAY_WHICH = (
    "Say whether they are with the option normalized of read_coco (--truth-normalized or "
    "--detections-normalized)"
)


def to_pixels(truth: Dataset, detections: Dataset) -> tuple[Dataset, Dataset]:
    """The sides have the same image ids. Sizes are the ground truth's, or else the detections'."""
    if truth.normalized or detections.normalized or detections.images:
        theirs, own = sizes_by_id(truth.images), sizes_by_id(detections.images)
        if not detections.normalized:
            _check_same_sizes(truth, detections, theirs, own)
        sizes = {**own, **theirs}
        truth, detections = _scaled(_with_sizes(truth, sizes), sizes), _scaled(detections, sizes)
    check_pixels(truth, detections, _SAY_WHICH)
    for side in truth, detections:
        _warn_of_corners(side, truth.images)
    return truth, detections


def _check_same_sizes(truth: Dataset, detections: Dataset, theirs: _Sizes, own: _Sizes) -> None:
    for image, size in own.items():
        if theirs.get(image, size) != size:
            raise InputError(
                f"{detections.source}: the image {image!r} has the width and height {size}, but "
                f"{theirs[image]} in {truth.source}, so the two do not measure in the same pixels"
            )


def _with_sizes(truth: Dataset, sizes: _Sizes) -> Dataset:
    if not truth.normalized or truth.images is None:
        return truth
    codes, ids = truth.images.ids("id")
    width, height = np.array([sizes.get(value, (0.0, 0.0)) for value in ids])[codes].T
    columns = {**truth.images.columns, "width": width, "height": height}
    return replace(truth, images=replace(truth.images, columns=columns))


def _scaled(dataset: Dataset, sizes: _Sizes) -> Dataset:
    if not dataset.normalized or not len(dataset):
        return dataset
    table = dataset.annotations
    ids = table.ids("image_id")
    for code, image in enumerate(ids.values):
        if image not in sizes:
            raise table.error(
                ids.first_row(code),
                f"normalised coordinates need the size of the image {image!r}, which neither side "
                f"has. Give {option('image_size')}, or as {option('image_folder')} the folder "
                f"that holds {f'{image}.*'!r}",
            )
    scale = np.array([sizes[image] for image in ids.values]).take(ids.codes, axis=0)
    boxes = table.rows("bbox", 4, "4 numbers (x, y, width, height)")
    if not (is_fraction := are_fractions(table.check_finite("bbox", boxes))).all():
        row = int(is_fraction.argmin()) // 4
        raise table.error(row, f"a normalised bbox lies within 0 to 1, got {boxes[row].tolist()}")

    columns: dict[str, Lists | Masks] = {"bbox": Lists.from_rows(boxes * np.tile(scale, 2))}
    if masks := table.columns.get("segmentation"):
        columns["segmentation"] = _scaled_polygons(masks, scale)
    if points := table.columns.get("keypoints"):
        triples = points.values.reshape(table.size, -1, 3).copy()
        triples[..., :2] *= scale[:, None]
        columns["keypoints"] = points._replace(values=triples.reshape(-1))
    return replace(dataset.with_columns(**columns), normalized=False)


def _scaled_polygons(masks: Masks, scale: Floats) -> Masks:
    """Each has one part, and so one length in front of its coordinates."""
    begin, end = masks.entries[:, 3], masks.entries[:, 4]
    factors = np.repeat(scale, (end - begin) // 2, axis=0).reshape(-1)
    return masks._replace(
        numbers=masks.numbers * np.insert(factors, begin - np.arange(len(begin)), 1)
    )


def check_pixels(truth: Dataset, detections: Dataset, advice: str) -> None:
    """Refuse boxes that all lie within an image's first pixel, if the other side's do not."""
    for dataset, other in (truth, detections), (detections, truth):
        if _holds_fractions(dataset) and _holds_pixels(other):
            raise InputError(
                f"{dataset.source}: the boxes all look like fractions of the image's size, but "
                f"those of {other.source} are in pixels. {advice}"
            )


def check_scale(truth: Dataset, detections: Dataset, protocol: Protocol) -> None:
    """Fractions on both sides have the right overlaps, unless the protocol adds a pixel to them."""
    if not (_holds_fractions(truth) and _holds_fractions(detections)):
        return
    cause = f"{truth.source}: the boxes of both sides look like fractions of the image's size"
    if protocol.inclusive_pixels:
        raise InputError(f"{cause}, but Pascal VOC adds one pixel to each side. {_SAY_WHICH}")
    if len(protocol.area_ranges) > 1 and truth.annotations.optional_numbers("area").max() < 4:
        warn(f"{cause}, so the figures by size, which go by pixels, mean nothing")


def _holds_fractions(dataset: Dataset) -> bool:
    boxes = dataset.annotations.columns.get("bbox")
    if dataset.normalized is not None or boxes is None:
        return False
    are_within = all(are_fractions(part).all() for part in (boxes.values[:_GLANCE], boxes.values))
    return are_within and bool(np.any(boxes.values % 1))


def _holds_pixels(dataset: Dataset) -> bool:
    boxes = dataset.annotations.columns.get("bbox")
    return boxes is not None and np.count_nonzero(boxes.values > 4) > boxes.values.size / 4


def may_be_corners(boxes: Floats, fewest: int) -> bool:
    """Corners have x2 >= x1 and y2 >= y1 throughout."""
    parts = boxes[:_GLANCE], boxes
    return len(boxes) >= fewest and all((part[:, 2:] >= part[:, :2]).all() for part in parts)


def _warn_of_corners(dataset: Dataset, images: Columns | None) -> None:
    """Read as sizes, many corners leave their image."""
    column = dataset.annotations.columns.get("bbox")
    if column is None or column.values.size != 4 * len(dataset):
        return
    boxes = column.values.reshape(-1, 4)
    if not may_be_corners(boxes, _FEWEST_BOXES):
        return
    try:
        known, ids = sizes_by_id(images), dataset.annotations.ids("image_id")
    except InputError:  # Boxes are scored without sizes, so those may hold anything.
        return
    sizes = np.array([known.get(image, (np.inf, np.inf)) for image in ids.values])[ids.codes]
    with np.errstate(all="ignore"):
        is_outside = (boxes[:, :2] + boxes[:, 2:] > 1.1 * sizes).any(axis=1)
    if is_outside.mean() > 0.1:
        warn(
            f"{dataset.source}: the boxes were read as x, y, width and height, which puts "
            f"{is_outside.mean():.0%} of them well outside their image. They look like the corners "
            "x1, y1, x2 and y2"
        )
