"""Seeded ground truth, and detections in the form that a torchvision model returns them."""

import json

import numpy as np
import torch

from boxscore import masks
from detection.synthetic import HEIGHT, WIDTH, make_coco


def validation_set(seed, iou_type="bbox", **options):
    """Return ground truth, and a dict of tensors for each image id in the order of the file."""
    truth, results = make_coco(seed, iou_type, **options)
    rng = np.random.default_rng(seed)
    outputs = {}
    for image in truth["images"]:
        records = [record for record in results if record["image_id"] == image["id"]]
        outputs[image["id"]] = {
            "labels": torch.tensor([each["category_id"] for each in records], dtype=torch.int64),
            "scores": torch.tensor([each["score"] for each in records]),
            **_shapes(records, iou_type, rng),
        }
    return truth, outputs


def _shapes(records, iou_type, rng):
    if iou_type == "bbox":
        return {"boxes": _corners([each["bbox"] for each in records])}
    if iou_type == "keypoints":
        poses = torch.tensor([each["keypoints"] for each in records]).reshape(-1, 17, 3)
        # These boxes are of another size than the poses, and must not decide their area.
        return {"keypoints": poses.float(), "boxes": _corners([[0, 0, 200, 170]] * len(records))}
    rles = [each["segmentation"] for each in records]
    pixels = masks.decode(rles).reshape(-1, 1, HEIGHT, WIDTH)
    soft = np.where(pixels, 0.75, rng.choice([0.1, 0.5], pixels.shape))
    boxes = _corners(masks.bbox(rles))
    return {"masks": torch.tensor(soft, dtype=torch.float32), "boxes": boxes}


def _corners(boxes_xywh):
    boxes = np.array(boxes_xywh, np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return torch.from_numpy(boxes)


def write_json(path, content):
    path.write_text(json.dumps(content))
    return str(path)


def run(evaluator, outputs, batch_size=2):
    """Take a `CocoEvaluator` through a validation loop, and return its `coco_eval`."""
    items = list(outputs.items())
    for start in range(0, len(items), batch_size):
        evaluator.update(dict(items[start : start + batch_size]))
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.coco_eval
