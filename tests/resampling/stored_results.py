"""The small results in `stored/`, which every later version must open with the same figures.

At a release, run `python tests/resampling/stored_results.py` to write the files of the current
version of the format. Those of a version that has been released are never written again.
"""

from pathlib import Path

import numpy as np

import boxscore
from boxscore._utils.result_files import VERSION

FOLDER = Path(__file__).with_name("stored")


def masks():
    """Has each kind of column: ids as numbers and as text, a missing number, and all masks."""
    images = [
        {"id": i, "file_name": f"{'ab'[i % 2]}/{i}.jpg", "width": 20, "height": 10, "night": i > 3}
        for i in range(6)
    ]
    shapes = [[[2, 2, 12, 2, 12, 8, 2, 8]], {"size": [10, 20], "counts": [20, 100, 80]}]
    objects = [
        {"image_id": i, "category_id": "cat", "segmentation": shapes[i % 2]} for i in range(6)
    ]
    objects[0] |= {"area": 60, "iscrowd": 1}
    found = np.zeros((10, 20), bool)
    found[1:9, 2:12] = True
    rle = boxscore.masks.encode(found)
    detections = [
        {"image_id": i, "category_id": "cat", "segmentation": rle, "score": i / 8} for i in range(5)
    ]
    truth = {"images": images, "annotations": objects, "categories": [{"id": "cat"}]}
    return boxscore.evaluate(truth, detections, iou_type="segm", area_ranges={"big": (80, np.inf)})


def boxes():
    truth = [{"image_id": i, "category_id": i % 2, "bbox": [0, 0, 9, 9]} for i in range(6)]
    found = [{**each, "bbox": [i + 0.1, 0, 9, 9], "score": i / 8} for i, each in enumerate(truth)]
    return boxscore.evaluate(truth, found, protocol="voc12")


def label_maps():
    target = np.arange(96).reshape(6, 4, 4) // 5 % 3
    return np.roll(target, 1), target


def semantic():
    return boxscore.mean_iou(*label_maps(), num_classes=3, class_names=["road", "car", "sky"])


def panoptic():
    segments = [[{"id": label, "category_id": label} for label in (1, 2)]] * 6
    categories = [{"id": label, "isthing": label == 1} for label in (1, 2)]
    return boxscore.panoptic_quality(
        *label_maps(), pred_segments=segments, target_segments=segments, categories=categories
    )


MAKERS = {make.__name__: make for make in (masks, boxes, semantic, panoptic)}

if __name__ == "__main__":
    for name, make in MAKERS.items():
        make().save(FOLDER / f"{name}-{VERSION}.boxscore")
