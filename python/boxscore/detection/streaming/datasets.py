"""Packed images as the two datasets that the evaluator takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from boxscore._core import streaming as core
from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import COMPRESSED, Columns, Id, Ids, Lists, Masks, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.engine.geometries.masks import measure_masks
from boxscore.detection.streaming.batches import Image, Rles


@dataclass(frozen=True)
class _ImageOrigin(Origin):
    """Batches are long gone, so a record is named by its image and its place there."""

    images: Ids

    def of(self, row: int) -> str:
        code = self.images.codes[row]
        place = row - self.images.first_row(code)
        return f"{self.source} of image {self.images.values[code]!r}: {self.section}[{place}]"


def as_datasets(images: Mapping[Id, Image]) -> tuple[Dataset, Dataset]:
    """Return the ground truth, which lists every image and every label, and the detections."""
    ids = [*images]
    detections, objects, detection_masks, object_masks = (
        tuple(map(itemgetter(part), images.values())) for part in range(4)
    )
    found = _table("preds", ids, detections, detection_masks, "score")
    truth = _table("target", ids, objects, object_masks, "area")
    listed = {"id": Ids(np.arange(len(ids), dtype=np.int32), ids)}
    labels = {label for side in (truth, found) for label in side.ids("category_id").values}
    return Dataset(
        _complete_areas(truth),
        Columns(Origin("target", "images"), len(ids), listed),
        [{"id": label} for label in sorted(labels)],
    ), Dataset(found)


def as_one_class(dataset: Dataset) -> Dataset:
    """Without labels to group them by, tied detections keep their order, as in torchmetrics."""
    table = dataset.annotations
    columns = {**table.columns, "category_id": Ids(np.zeros(table.size, np.int32), [0])}
    return Dataset(replace(table, columns=columns), dataset.images, [{"id": 0}])


def _table(
    source: str, ids: Sequence[Id], packed: tuple[Any, ...], masks: Sequence[Any], value_name: str
) -> Columns:
    image, label, labels, boxes, values, is_crowd = core.unpack(packed)
    columns: dict[str, Any] = {"image_id": Ids(image, ids), "category_id": Ids(label, labels)}
    if boxes.size:
        columns["bbox"] = Lists(boxes, np.broadcast_to(np.int32(4), len(image)))
    if values.size:
        columns[value_name] = values
    if is_crowd.size:
        columns["iscrowd"] = is_crowd
    if masks and masks[0] is not None:
        columns["segmentation"] = _mask_column(masks, image)
    return Columns(_ImageOrigin(source, "boxes", columns["image_id"]), len(image), columns)


def _mask_column(masks: Sequence[Rles], image: Array) -> Masks:
    counts = [text for rles in masks for text in rles.counts]
    lengths = np.fromiter(map(len, counts), np.int64, len(counts))
    sizes, ends = np.array([rles.size for rles in masks], np.int64)[image], lengths.cumsum()
    entries = np.column_stack([np.full(len(counts), COMPRESSED), sizes, ends - lengths, ends])
    return Masks(entries, np.empty(0), np.frombuffer(b"".join(counts), np.uint8))


def _complete_areas(truth: Columns) -> Columns:
    """An area that is not positive is that of the mask, as in COCO, or else left to the box."""
    areas = truth.optional_numbers("area").copy()
    unknown = np.flatnonzero(areas <= 0)
    areas[unknown] = 0
    if "segmentation" in truth:
        areas[unknown] = measure_masks(truth, truth.columns["segmentation"], unknown)[:, 0]
        unknown = unknown[:0]
    return replace(truth, columns={**truth.columns, "area": areas}, missing={"area": unknown})
