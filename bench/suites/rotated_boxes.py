"""Overlap matrices and suppression of rotated boxes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import boxscore
from bench.harness import OURS, Case
from bench.suites.boxes import THRESHOLD, make_boxes, same_indices, same_overlaps

TITLE = "Rotated IoU and NMS"


def make_rotated_boxes(shape: str, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return boxes and scores. The angle follows the width, so one object's boxes nearly align."""
    boxes, scores = make_boxes(shape, count, seed)
    boxes = boxscore.box_convert(boxes, "xyxy", "cxcywh")
    angles = boxes[:, 2] % np.pi + np.random.default_rng(seed).normal(0, 0.1, count)
    return np.column_stack([boxes, angles]), scores


def in_degrees(boxes: np.ndarray, sign: int = 1) -> np.ndarray:
    return boxes * [1, 1, 1, 1, sign * 180 / np.pi]


def iou_case(shape: str, count: int, seed: int) -> Case:
    def data():
        return np.split(make_rotated_boxes(shape, 2 * count, seed)[0], 2)

    def powerboxes(name):
        import powerboxes

        return partial(getattr(powerboxes, name), *map(in_degrees, data()))

    def torchvision():
        import torch
        from torchvision import ops

        return partial(ops.box_iou, *(torch.tensor(in_degrees(x, -1)) for x in data()), "cxcywhr")

    return Case(
        f"rotated_iou {count:,} x {count:,}, {shape}",
        {
            OURS: lambda: partial(boxscore.rotated_iou, *data()),
            "powerboxes": partial(powerboxes, "rotated_iou_distance"),
            "powerboxes parallel": partial(powerboxes, "parallel_rotated_iou_distance"),
            "torchvision": torchvision,
        },
        agree=same_overlaps,
        slow=["torchvision"],
    )


def nms_case(shape: str, count: int, seed: int) -> Case:
    data = partial(make_rotated_boxes, shape, count, seed)

    def powerboxes(name):
        import powerboxes

        boxes, scores = data()
        return partial(getattr(powerboxes, name), in_degrees(boxes), scores, THRESHOLD, 0.0)

    def opencv():
        from cv2 import dnn

        boxes, scores = data()
        rectangles = [((x, y), (w, h), angle) for x, y, w, h, angle in in_degrees(boxes).tolist()]
        return partial(dnn.NMSBoxesRotated, rectangles, scores.astype(np.float32), 0, THRESHOLD)

    return Case(
        f"rotated_nms {count:,}, {shape}",
        {
            OURS: lambda: partial(boxscore.rotated_nms, *data(), THRESHOLD),
            "powerboxes": partial(powerboxes, "rotated_nms"),
            "powerboxes R-tree": partial(powerboxes, "rtree_rotated_nms"),
            "OpenCV": opencv,
        },
        agree=same_indices,
        slow=["OpenCV", "powerboxes"] if count > 2000 else [],
    )


def cases(seed: int) -> Iterator[Case]:
    for shape, count in [("clustered", 2000), ("none overlap", 2000)]:
        yield iou_case(shape, count, seed)
        yield nms_case(shape, count, seed)
    yield iou_case("all overlap", 300, seed)
    yield nms_case("large canvas", 50_000, seed)
