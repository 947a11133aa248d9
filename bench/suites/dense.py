"""One image with very many scattered objects, as in aerial photos and microscopy.

Ten times the objects, on ten times the area, may take at most 15 times as long.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import boxscore
from bench.coco_data import JOINTS
from bench.harness import OURS, Case
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.formats import load

TITLE = "One dense image: 100,000 objects and as many detections, from columns"

SIZES = {OURS: 100_000, "a tenth of them": 10_000}
SPACING = 40
"""The side of the square that holds one object on average, in pixels."""

Job = Callable[[int, int], Callable[[], Any]]


def cases(seed: int) -> Iterator[Case]:
    jobs: dict[str, Job] = {
        "Boxes": _evaluation,
        "Boxes under `voc12`": partial(_evaluation, protocol="voc12"),
        "Masks": partial(_evaluation, iou_type="segm"),
        "Boundaries": partial(_evaluation, iou_type="boundary"),
        "Keypoints": partial(_evaluation, iou_type="keypoints"),
        "Rotated boxes": partial(_evaluation, iou_type="rotated"),
        "Error breakdown": partial(_analysis, "errors"),
        "Confusion matrix": partial(_analysis, "confusion_matrix"),
        "`match`": _match,
    }
    for name, job in jobs.items():
        contenders = {label: partial(job, count, seed) for label, count in SIZES.items()}
        yield Case(name, contenders, floor=None, context=[*SIZES][1:])


def _side(count: int) -> int:
    return round(SPACING * count**0.5)


def _scene(count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the objects' boxes as xywh, a detection near each, and the scores."""
    rng = np.random.default_rng(seed)
    truth = np.c_[rng.uniform(0, _side(count), (count, 2)), rng.lognormal(3, 0.3, (count, 2))]
    return truth, np.abs(truth + rng.normal(0, 2, truth.shape)), rng.random(count)


def _records(boxes: np.ndarray, iou_type: str) -> dict[str, Any]:
    count = len(boxes)
    corner, size = boxes[:, None, :2], boxes[:, None, 2:]
    columns: dict[str, Any] = {"image_id": np.ones(count, int), "bbox": boxes}
    columns["category_id"] = np.arange(count) % 2
    if iou_type in ("segm", "boundary"):
        diamond = corner + size * [[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]]
        columns["segmentation"] = diamond.reshape(count, 1, 8).tolist()
    if iou_type == "keypoints":
        points = corner + size * np.random.default_rng(0).random((JOINTS, 2))
        columns["keypoints"] = np.dstack([points, np.ones((count, JOINTS))])
    if iou_type == "rotated":
        columns["obb"] = np.c_[boxes, np.arange(count) % 3]
    return columns


def _evaluation(
    count: int, seed: int, iou_type: str = "bbox", protocol: str = "coco"
) -> Callable[[], Any]:
    objects, boxes, scores = _scene(count, seed)
    image = {"id": 1, "height": _side(count), "width": _side(count)}
    truth = {"images": [image], "annotations": _records(objects, iou_type)}
    results = {**_records(boxes, iou_type), "score": scores}
    return partial(
        boxscore.evaluate,
        load(truth, "truth", GEOMETRIES[iou_type].object_fields),
        load(results, "results", GEOMETRIES[iou_type].detection_fields),
        iou_type=iou_type,
        protocol=protocol,
        max_detections=[count] if protocol == "coco" else None,
        dilation_ratio=2 / _side(count) if iou_type == "boundary" else None,
    )


def _analysis(method: str, count: int, seed: int) -> Callable[[], Any]:
    return getattr(_evaluation(count, seed)(), method)


def _match(count: int, seed: int) -> Callable[[], Any]:
    truth, boxes, scores = _scene(count, seed)
    return partial(boxscore.match, boxes, scores, truth, box_format="xywh")
