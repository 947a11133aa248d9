"""Unpack the images that a metric has seen into the two datasets that the engine takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boxscore._core import streaming as core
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
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.engine.geometries.masks import measure_masks
from boxscore.detection.streaming.batches import EncodedMasks, PackedImage

_NAN_POLYGON = np.array([6, *[np.nan] * 6])
"""Stands in for a mask that is not finite, which run lengths cannot express: the number of
coordinates, then a triangle of NaNs. The engine scores and reports it as it does a NaN box."""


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


def as_datasets(images_by_id: Mapping[Id, PackedImage]) -> Datasets:
    """Unpack all images."""
    ids, images = list(images_by_id), list(images_by_id.values())
    detections = _unpack(
        "preds",
        ids,
        packed=[image.detections for image in images],
        masks=[image.detection_masks for image in images if image.detection_masks],
        value_field="score",
    )
    objects = _unpack(
        "target",
        ids,
        packed=[image.objects for image in images],
        masks=[image.object_masks for image in images if image.object_masks],
        value_field="area",
    )
    labels = {*objects.ids("category_id").values, *detections.ids("category_id").values}
    categories = [{"id": label} for label in sorted(labels)]
    ground_truth = Dataset(_with_areas(objects), _image_records(ids, images), categories)
    return Datasets(ground_truth, Dataset(detections))


def _unpack(
    source: str,
    ids: Sequence[Id],
    packed: Sequence[bytes],
    masks: Sequence[EncodedMasks],
    value_field: str,
) -> Columns:
    """Join the detections, or the objects, of all images. `masks` is empty if none are scored."""
    unpacked = core.unpack(tuple(packed))
    images = Ids(unpacked["image_indices"], ids)
    columns: dict[str, object] = {
        "image_id": images,
        "category_id": Ids(unpacked["label_codes"], unpacked["labels"]),
    }
    if unpacked["boxes_xywh"].size:
        columns["bbox"] = Lists.from_rows(unpacked["boxes_xywh"].reshape(-1, 4))
    if unpacked["values"].size:
        columns[value_field] = unpacked["values"]
    if unpacked["is_crowd"].size:
        columns["iscrowd"] = unpacked["is_crowd"]
    if masks:
        columns["segmentation"] = _mask_column(masks, images.codes)
    return Columns(_ImageOrigin(source, "boxes", images), len(images.codes), columns)


def _mask_column(masks: Sequence[EncodedMasks], image_indices: Array) -> Masks:
    strings = [string for image in masks for string in image.counts]
    lengths = np.array([len(string) for string in strings], np.int64)
    ends = lengths.cumsum()
    sizes = np.array([image.size for image in masks], np.int64)[image_indices]
    forms = np.full(len(strings), COMPRESSED, np.int64)
    entries = np.column_stack([forms, sizes, ends - lengths, ends])

    non_finite_rows = []
    first_row = 0
    for image in masks:
        non_finite_rows += [first_row + index for index in image.non_finite]
        first_row += len(image.counts)
    entries[non_finite_rows] = POLYGONS, 0, 0, 0, len(_NAN_POLYGON)
    numbers = _NAN_POLYGON if non_finite_rows else np.empty(0)
    return Masks(entries, numbers, np.frombuffer(b"".join(strings), np.uint8))


def _image_records(ids: Sequence[Id], images: Sequence[PackedImage]) -> Columns:
    """List every image, with the size of its predicted masks, or zeros where it has none."""
    columns: dict[str, object] = {"id": Ids(np.arange(len(ids), dtype=np.int32), ids)}
    sizes = [image.detection_masks.size for image in images if image.detection_masks]
    if sizes:
        columns["height"], columns["width"] = np.array(sizes, np.float64).T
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
        return replace(objects, columns=columns, missing={"area": missing})
    areas[missing] = measure_masks(objects, objects.masks("segmentation"), missing)[:, 0]
    return replace(objects, columns=columns)


def _with_one_label(dataset: Dataset) -> Dataset:
    labels = Ids(np.zeros(len(dataset), np.int32), [0])
    return replace(dataset.with_columns(category_id=labels), categories=[{"id": 0}])
