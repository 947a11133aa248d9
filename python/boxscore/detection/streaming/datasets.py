"""Join the images that a metric has seen into the two datasets that the engine takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import (
    COMPRESSED,
    POLYGONS,
    Columns,
    Id,
    Ids,
    Lists,
    Masks,
    Origin,
)
from boxscore.detection.data.coordinates import packed_if_exact
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.engine.geometries.masks import measure_masks
from boxscore.detection.streaming.batches import EncodedMasks, Fields, ImageRecords

_NAN_POLYGON = np.array([6, *[np.nan] * 6])
"""Stands in for a mask that is not finite, which run lengths cannot express: the number of
coordinates, then a triangle of NaNs. The engine scores and reports it as it does a NaN box."""

_SHAPE_FIELDS = ("bbox", "obb", "keypoints")
_NUMBER_FIELDS = ("score", "area", "iscrowd", "num_keypoints")
_NO_NUMBERS = np.empty(0, np.int64)


class JoinedFields(NamedTuple):
    """The detections or the objects of all images, end to end."""

    counts: Array
    """The number of records in each image."""
    labels: Array
    """int64, for each record."""
    numbers: Mapping[str, Lists]
    """The other numeric fields, by name. A record that lacks one has an empty list there."""
    masks: Sequence[EncodedMasks]
    """For each image, or empty if masks are not scored."""


class Datasets(NamedTuple):
    """The ground truth, which lists every image and every label, and the detections."""

    ground_truth: Dataset
    detections: Dataset

    def as_one_class(self) -> "Datasets":
        """Give all records one label, so that tied detections keep their order, as in torchmetrics.

        Pooling the classes in the protocol alone would order them by label, as pycocotools does.
        """
        return Datasets(_with_one_label(self.ground_truth), _with_one_label(self.detections))


@dataclass(frozen=True)
class _ImageOrigin(Origin):
    """Names a record by its image and its index there, since its batch is no longer known."""

    images: Ids

    def of(self, row: int) -> str:
        code = self.images.codes[row]
        index = row - self.images.first_row(code)
        return f"{self.source} of image {self.images.values[code]!r}: {self.section}[{index}]"


def join_fields(images: Sequence[Fields]) -> JoinedFields:
    """Concatenate the detections, or the objects, of many images."""
    labels = [fields["category_id"] for fields in images]
    counts = np.array(list(map(len, labels)), np.int64)
    names = set().union(*images).intersection(_SHAPE_FIELDS + _NUMBER_FIELDS)
    numbers = {}
    for name in sorted(names):
        arrays = [fields.get(name, _NO_NUMBERS) for fields in images]
        widths = np.array([array.size for array in arrays]) // np.maximum(counts, 1)
        if name in _SHAPE_FIELDS:
            values = packed_if_exact(np.concatenate(arrays, axis=None))
        else:
            values = np.concatenate(arrays, axis=None, dtype=np.float64)
        numbers[name] = Lists(values, _lengths(widths.astype(np.int32), counts))
    masks = [fields["segmentation"] for fields in images if "segmentation" in fields]
    joined_labels = np.concatenate([_NO_NUMBERS, *labels], dtype=np.int64)
    return JoinedFields(counts, joined_labels, numbers, masks)


def _lengths(widths: Array, counts: Array) -> Array:
    """Give each record the width of its image. Where all are equal, this takes no memory."""
    distinct = np.unique(widths[counts > 0])
    return np.broadcast_to(distinct, counts.sum()) if distinct.size == 1 else widths.repeat(counts)


def images_as_datasets(images_by_id: Mapping[Id, ImageRecords]) -> Datasets:
    """Join all images into two datasets."""
    detections = join_fields([image.detections for image in images_by_id.values()])
    objects = join_fields([image.objects for image in images_by_id.values()])
    return as_datasets(list(images_by_id), detections, objects)


def as_datasets(ids: Sequence[Id], detections: JoinedFields, objects: JoinedFields) -> Datasets:
    """Make two datasets of the records of the images `ids`."""
    detection_columns = as_columns("preds", ids, detections)
    object_columns = as_columns("target", ids, objects)
    labels = {
        *detection_columns.ids("category_id").values,
        *object_columns.ids("category_id").values,
    }
    categories = [{"id": label} for label in sorted(labels)]
    images = _image_columns(ids, detections.masks)
    ground_truth = Dataset(_with_areas(object_columns), images, categories)
    return Datasets(ground_truth, Dataset(detection_columns))


def as_columns(source: str, ids: Sequence[Id], joined: JoinedFields) -> Columns:
    """Make a table of the records of the images `ids`. Messages call it `source`."""
    images = Ids(np.arange(len(ids), dtype=np.int32).repeat(joined.counts), ids)
    columns: dict[str, object] = {
        "image_id": images,
        "category_id": Ids(*reading.encode_ids(joined.labels)),
    }
    missing = {}
    for name, lists in joined.numbers.items():
        if name in _SHAPE_FIELDS:
            columns[name] = lists
        elif lists.values.size == lists.lengths.size:
            columns[name] = lists.values
        else:
            values = np.zeros(lists.lengths.size)
            values[lists.lengths > 0] = lists.values
            columns[name], missing[name] = values, np.flatnonzero(lists.lengths == 0)
    if joined.masks:
        columns["segmentation"] = _mask_column(joined.masks, images.codes)
    return Columns(_ImageOrigin(source, "boxes", images), len(images.codes), columns, missing)


def _mask_column(masks: Sequence[EncodedMasks], image_indices: Array) -> Masks:
    counts = [each for image in masks for each in image.counts]
    strings = [each or b"" for each in counts]
    lengths = np.array([len(string) for string in strings], np.int64)
    ends = lengths.cumsum()
    sizes = np.array([image.size for image in masks], np.int64)[image_indices]
    forms = np.full(len(strings), COMPRESSED, np.int64)
    entries = np.column_stack([forms, sizes, ends - lengths, ends])

    non_finite_rows = [row for row, each in enumerate(counts) if each is None]
    entries[non_finite_rows] = POLYGONS, 0, 0, 0, len(_NAN_POLYGON)
    numbers = _NAN_POLYGON if non_finite_rows else np.empty(0)
    return Masks(entries, numbers, np.frombuffer(b"".join(strings), np.uint8))


def _image_columns(ids: Sequence[Id], predicted_masks: Sequence[EncodedMasks]) -> Columns:
    """List every image, with the size of its predicted masks, or zeros where it has none."""
    columns: dict[str, object] = {"id": Ids(np.arange(len(ids), dtype=np.int32), ids)}
    if predicted_masks:
        sizes = np.array([masks.size for masks in predicted_masks], np.float64)
        columns["height"], columns["width"] = sizes.T
    return Columns(Origin("target", "images"), len(ids), columns)


def _with_areas(objects: Columns) -> Columns:
    """Treat an area that is not positive as missing, as torchmetrics does.

    The engine measures a missing area from the shape that it scores. Where there are masks, their
    areas must hold for the boxes too, as in COCO, so those are filled in here.
    """
    areas = np.maximum(objects.optional_numbers("area"), 0)
    missing = np.flatnonzero(areas == 0)
    columns = {**objects.columns, "area": areas}
    if "segmentation" not in objects:
        return replace(objects, columns=columns, missing={**objects.missing, "area": missing})
    areas[missing] = measure_masks(objects, objects.masks("segmentation"), missing)[:, 0]
    return replace(objects, columns=columns, missing={**objects.missing, "area": _NO_NUMBERS})


def _with_one_label(dataset: Dataset) -> Dataset:
    labels = Ids(np.zeros(len(dataset), np.int32), [0])
    return replace(dataset.with_columns(category_id=labels), categories=[{"id": 0}])
