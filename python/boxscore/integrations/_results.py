"""Give a model's arrays to the drop-in's `COCOeval`, without building a dict for each detection."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from boxscore.cocoapi import COCO
from boxscore.cocoapi._columns import CocoColumns
from boxscore.cocoapi._lazy import TABLES, LazyTables
from boxscore.cocoapi._params import column_ids
from boxscore.cocoapi._types import JsonObject, MismatchError
from boxscore.detection.data.columns import Id, Ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import unknown_id_cause
from boxscore.detection.streaming.batches import Fields
from boxscore.detection.streaming.datasets import as_columns, join_fields

_SHAPE_FIELDS = {"bbox": "bbox", "segm": "segmentation", "keypoints": "keypoints"}


class Detections(NamedTuple):
    """A model's detections, with the one kind of shape that `iou_type` compares."""

    iou_type: str
    image_ids: Sequence[Id]
    """An id may repeat. The detections of all its entries then count."""
    images: Sequence[Fields]
    category_ids: Sequence[Id] | None = None
    """The category that each label stands for, unless the labels are category ids already."""

    def to_records(self) -> list[JsonObject]:
        """Return the records of a COCO results file."""
        field = _SHAPE_FIELDS[self.iou_type]
        records = []
        for image_id, image in zip(self.image_ids, self.images, strict=True):
            categories = self._categories(image["category_id"].tolist())
            rows = zip(
                categories, _plain_shapes(image, field), image["score"].tolist(), strict=True
            )
            records += [
                {"image_id": image_id, "category_id": category, field: shape, "score": score}
                for category, shape, score in rows
            ]
        return records

    def to_dataset(self) -> Dataset:
        """Return the same records as columns."""
        joined = join_fields(self.images)
        columns = as_columns("predictions", self.image_ids, joined)
        images = Ids.from_values(self.image_ids)
        labels = columns.ids("category_id")
        return Dataset(columns).with_columns(
            image_id=Ids(images.codes.repeat(joined.counts), images.values),
            category_id=Ids(labels.codes, self._categories(labels.values)),
        )

    def _categories(self, labels: Sequence[Any]) -> Sequence[Id]:
        if self.category_ids is None:
            return labels
        return [self.category_ids[label] for label in labels]


class Results(COCO):
    """What `truth.loadRes(detections.to_records())` returns, with dicts built only when read.

    Raises:
        InputError: The ground truth does not list one of the images.
    """

    def __init__(self, truth: COCO, detections: Detections) -> None:
        check_images(truth, detections.image_ids)
        self._lazy = _LazyDetections(truth, detections)


class _LazyDetections(LazyTables):
    def __init__(self, truth: COCO, detections: Detections) -> None:
        self._truth, self._detections = truth, detections
        dataset = detections.to_dataset()
        self._ready = CocoColumns(dataset, ids=range(1, len(dataset) + 1))

    def _columns(self, iou_type: str) -> CocoColumns | None:
        return self._ready if iou_type == self._detections.iou_type else None

    def _build_tables(self) -> dict[str, Any]:
        with silenced():
            results = self._truth.loadRes(self._detections.to_records())
        return {name: getattr(results, name) for name in TABLES}


def check_images(truth: COCO, image_ids: Sequence[Id]) -> None:
    """Raise the error of `loadRes` if the ground truth does not list one of these images."""
    known = set(column_ids(truth.getImgIds()))
    if unknown := [image_id for image_id in image_ids if image_id not in known]:
        cause = unknown_id_cause("image_id", unknown, known, "the ground truth")
        raise MismatchError(f"Results do not correspond to current coco set: {cause}")


def silenced() -> redirect_stdout[io.StringIO]:
    """Return a context in which the drop-in's messages of progress are not printed."""
    return redirect_stdout(io.StringIO())


def _plain_shapes(image: Fields, field: str) -> list[Any]:
    """Return the boxes, masks or poses of an image as JSON holds them."""
    if field == "segmentation":
        size, counts = image[field]
        return [{"size": list(size), "counts": each.decode()} for each in counts]
    return [shape.ravel().tolist() for shape in image[field]]
