"""Seeded data for each geometry and protocol."""

from functools import cache

import numpy as np
import pytest

from detection.synthetic import make_coco

VARIANTS = {
    "bbox": {},
    "segm": {"iou_type": "segm"},
    "boundary": {"iou_type": "boundary"},
    "keypoints": {"iou_type": "keypoints"},
    "rotated": {"iou_type": "rotated"},
    "voc07": {"protocol": "voc07"},
    "voc12": {"protocol": "voc12"},
    "lvis": {"protocol": "lvis"},
    "lvis-fixed": {"protocol": "lvis-fixed"},
    "ultralytics": {"protocol": "ultralytics"},
    "ultralytics-legacy": {"protocol": "ultralytics-legacy"},
    "open-images": {"protocol": "open-images"},
    "crowdpose": {"protocol": "crowdpose", "iou_type": "keypoints"},
    "agnostic": {"class_agnostic": True},
    "many-thresholds": {"iou_thresholds": np.linspace(0.3, 0.9, 70), "max_detections": [2, 30]},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS)


@cache
def make_variant(variant, seed=0, images=30):
    """Return ground truth, results whose scores are distinct, and the options of `evaluate`."""
    iou_type = VARIANTS[variant].get("iou_type")
    kind = {"segm": "segm", "boundary": "segm", "keypoints": "keypoints"}.get(iou_type, "bbox")
    joints = 14 if variant == "crowdpose" else 17
    truth, results = make_coco(seed, kind, images=images, joints=joints)
    rng = np.random.default_rng(seed)
    for record in results:
        record["score"] = 0.9 * record["score"] + 0.1 * rng.random()
    if variant == "rotated":
        for record in truth["annotations"] + results:
            x, y, w, h = record["bbox"]
            record["obb"] = [x + w / 2, y + h / 2, w, h, 0.01 * x]
    if variant == "crowdpose":
        for index, image in enumerate(truth["images"]):
            image["crowdIndex"] = index % 3 / 2
    if variant.startswith("lvis") or variant == "open-images":
        ids = [category["id"] for category in truth["categories"]]
        for category, frequency in zip(truth["categories"], "rcff", strict=True):
            category["frequency"] = frequency
        for image in truth["images"]:
            here = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
            image["neg_category_ids"] = [i for i in ids if i not in here and rng.random() < 0.6]
            image["not_exhaustive_category_ids"] = [i for i in here if rng.random() < 0.2]
    return truth, results, VARIANTS[variant]


def box(x, width=10, *, category=1, image=1, **fields):
    """A box of height 10 on one line, so that overlaps can be worked out by hand."""
    return {"image_id": image, "category_id": category, "bbox": [x, 0, width, 10], **fields}
