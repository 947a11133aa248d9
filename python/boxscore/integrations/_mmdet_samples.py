"""Translate what mmdet's `CocoMetric.process` keeps of each image into COCO's terms."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.arrays import check_all
from boxscore._utils.errors import InputError
from boxscore.cocoapi import COCO
from boxscore.cocoapi._coercion import column_id
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.columns import Id
from boxscore.detection.streaming.batches import BatchReader, EncodedMasks, Fields
from boxscore.integrations._results import Detections, silenced

Prediction: TypeAlias = Mapping[str, Any]
"""`img_id`, `bboxes`, `scores` and `labels`, and maybe `masks` (as RLEs) and `mask_scores`."""

Target: TypeAlias = Mapping[str, Any]
"""`img_id`, `width` and `height`, and `anns` if there is no annotation file."""

_BOX_READER = BatchReader("xyxy", ["bbox"])
_SCORE_READER = BatchReader("xyxy", [])


def read_detections(
    predictions: Sequence[Prediction], iou_type: str, category_ids: Sequence[Any]
) -> Detections:
    """Check the boxes or the masks of all images. Labels are indices into `category_ids`."""
    read = _read_masks if iou_type == "segm" else _read_boxes
    image_ids: list[Id] = []
    images = []
    for prediction in predictions:
        if len(prediction["labels"]) == 0:
            continue
        image_ids.append(column_id(prediction["img_id"]))
        try:
            images.append(read(prediction))
            _check_labels(images[-1], len(category_ids))
        except InputError as error:
            raise InputError(f"pred_instances of image {image_ids[-1]!r}: {error}") from None
    return Detections(iou_type, image_ids, images, list(map(column_id, category_ids)))


def read_ground_truth(targets: Sequence[Target], class_names: Sequence[str]) -> COCO:
    """Build a dataset from the `instances` of the samples. Its category ids are their labels."""
    images: list[JsonObject] = []
    annotations: list[JsonObject] = []
    for target in targets:
        image_id = column_id(target["img_id"])
        images.append({"id": image_id, "height": target["height"], "width": target["width"]})
        for instance in target["anns"]:
            ids = {"id": len(annotations) + 1, "image_id": image_id}
            annotations.append({**ids, **_as_annotation(instance)})
    categories = [{"id": label, "name": name} for label, name in enumerate(class_names)]

    truth = COCO()
    truth.dataset = {"images": images, "annotations": annotations, "categories": categories}
    with silenced():
        truth.createIndex()
    return truth


def _as_annotation(instance: Mapping[str, Any]) -> JsonObject:
    left, top, right, bottom = instance["bbox"][:4]
    width, height = right - left, bottom - top
    return {
        "category_id": int(instance["bbox_label"]),
        "bbox": [left, top, width, height],
        "area": width * height,  # mmdet sizes an object by its box, even if it has a mask.
        "iscrowd": instance.get("ignore_flag", 0),
        "segmentation": instance.get("mask") or [],
    }


def _read_boxes(prediction: Prediction) -> Fields:
    # mmdet subtracts the corners as Python floats.
    boxes = np.asarray(prediction["bboxes"], np.float64)[..., :4]
    return _BOX_READER.read_detections({**prediction, "boxes": boxes})


def _read_masks(prediction: Prediction) -> Fields:
    if "masks" not in prediction:
        raise InputError("the metric 'segm' needs masks, and there are none")
    scores = prediction.get("mask_scores", prediction["scores"])
    fields = _SCORE_READER.read_detections({**prediction, "scores": scores})
    rles = prediction["masks"]
    if len(rles) != len(scores):
        raise InputError(f"masks must hold one for each of {len(scores)} labels, got {len(rles)}")
    return {**fields, "segmentation": _as_encoded_masks(rles)}


def _as_encoded_masks(rles: Sequence[Any]) -> EncodedMasks:
    sizes, strings = set(), []
    for rle in rles:
        counts = rle.get("counts") if isinstance(rle, Mapping) else None
        if not isinstance(counts, str | bytes):
            raise InputError(f"masks must be a tensor or compressed RLEs, got {rle!r:.60}")
        sizes.add(tuple(rle["size"]))
        strings.append(counts.encode() if isinstance(counts, str) else counts)
    if len(sizes) > 1:
        raise InputError(f"masks must have one size, got {sorted(sizes)}")
    return EncodedMasks(sizes.pop(), tuple(strings))


def _check_labels(fields: Fields, class_count: int) -> None:
    labels = fields["category_id"]
    expectation = f"indices of the {class_count} classes that the ground truth has by name"
    check_all((labels >= 0) & (labels < class_count), labels, "labels", expectation)
