"""Ultralytics' own metric step, on the shapes of COCO records."""

import importlib
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as reference_mask

from detection.synthetic import HEIGHT, WIDTH, make_coco

_VALIDATORS = {
    "bbox": ("detect.DetectionValidator", "tp"),
    "segm": ("segment.SegmentationValidator", "tp_m"),
    "keypoints": ("pose.PoseValidator", "tp_p"),
    "rotated": ("obb.OBBValidator", "tp"),
}


@contextmanager
def imported_offline(folder):
    """Import Ultralytics offline, and afterwards undo what that changes in other libraries."""
    torch = pytest.importorskip("torch")
    settings = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    with (
        mock.patch.object(torch, "save", torch.save),
        mock.patch.object(Image, "open", Image.open),
        mock.patch.dict(os.environ, settings),
        np.printoptions(),
    ):
        yield pytest.importorskip("ultralytics")


def make_scene(seed, iou_type, **sizes):
    """A scene without tied scores. With `corners`, rotated boxes are given by those."""
    has_corners = sizes.pop("corners", False)
    truth, results = make_coco(seed, "bbox" if iou_type == "rotated" else iou_type, **sizes)
    rng = np.random.default_rng(seed)
    for record in results:
        record["score"] = float(np.float32(0.7 * record["score"] + 0.3 * rng.random()))
    for record in truth["annotations"] + results if iou_type == "rotated" else ():
        # The noise keeps overlaps from being tied, which rounding would then decide.
        x, y, w, h = (record["bbox"] + rng.random(4)).tolist()
        cos, sin = np.cos(0.01 * x), np.sin(0.01 * x)
        corners = np.array([(-w, -h), (w, -h), (w, h), (-w, h)]) / 2
        corners = corners @ [[cos, sin], [-sin, cos]] + (x, y)
        record["obb"] = corners.ravel().tolist() if has_corners else [x, y, w, h, 0.01 * x]
    return truth, results


def metric_step(truth, results, iou_type):
    """Return AP, AP50, AP75, precision and recall, for each class that has objects."""
    import torch
    from ultralytics.utils import metrics

    path, key = _VALIDATORS[iou_type]
    module, name = path.split(".")
    validator_class = getattr(importlib.import_module(f"ultralytics.models.yolo.{module}"), name)
    validator = object.__new__(validator_class)
    validator.iouv, validator.niou = torch.linspace(0.5, 0.95, 10), 10
    points = len(results[0].get("keypoints", ())) // 3
    validator.sigma = metrics.OKS_SIGMA if points in (0, 17) else np.ones(points) / points

    # Ultralytics' converter leaves crowds out.
    objects = [each for each in truth["annotations"] if not each["iscrowd"]]
    ranked = sorted(results, key=lambda each: -each["score"])
    steps = []
    for image in truth["images"]:
        found = _tensors([each for each in ranked if each["image_id"] == image["id"]], iou_type)
        true = _tensors([each for each in objects if each["image_id"] == image["id"]], iou_type)
        is_right = validator._process_batch(found, true)[key]
        steps.append((is_right, found["conf"], found["cls"], true["cls"]))
    _, _, precision, recall, _, ap, *_ = metrics.ap_per_class(
        *map(np.concatenate, zip(*steps, strict=True))
    )
    by_threshold = {"AP": ap.mean(axis=1), "AP50": ap[:, 0], "AP75": ap[:, 5]}
    return by_threshold | {"precision": precision, "recall": recall}


def _tensors(records, iou_type):
    import torch
    from ultralytics.utils.ops import xyxyxyxy2xywhr

    def column(values):
        return torch.tensor(np.array(values), dtype=torch.float32)

    boxes = np.array([each.get("bbox", (0, 0, 1, 1)) for each in records]).reshape(-1, 4)
    tensors = {
        "cls": column([each["category_id"] for each in records]),
        "conf": column([each.get("score", 0) for each in records]),
        "bboxes": column(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])),
    }
    if records and iou_type == "segm":
        tensors["masks"] = column([_pixels(each["segmentation"]) for each in records])
    if records and iou_type == "keypoints":
        tensors["keypoints"] = column([np.reshape(each["keypoints"], (-1, 3)) for each in records])
    if records and iou_type == "rotated":
        shapes = column([each["obb"] for each in records])
        tensors["bboxes"] = shapes if shapes.shape[1] == 5 else xyxyxyxy2xywhr(shapes)
    return tensors


def _pixels(mask):
    if isinstance(mask, list):
        mask = reference_mask.merge(reference_mask.frPyObjects(mask, HEIGHT, WIDTH))
    return reference_mask.decode(mask)
