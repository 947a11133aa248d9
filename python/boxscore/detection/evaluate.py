"""`evaluate`: from what users have to a result."""

from typing import Any

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import check_choice
from boxscore.detection.data.alignment import ClassMap, align
from boxscore.detection.data.alignment.units import check_scale
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.formats import load
from boxscore.detection.protocols import choose_protocol
from boxscore.detection.result import DetectionResult


def evaluate(
    ground_truth: Any,
    detections: Any,
    *,
    iou_type: str = "bbox",
    protocol: str = "coco",
    iou_thresholds: ArrayLike = None,
    max_detections: ArrayLike = None,
    area_ranges: Any = None,
    images: Any = None,
    categories: Any = None,
    class_map: ClassMap | None = None,
    class_agnostic: bool = False,
    sigmas: ArrayLike = None,
    dilation_ratio: float | None = None,
) -> DetectionResult:
    """Score detections against ground truth. By default the numbers are those of pycocotools.

    Args:
        ground_truth, detections: Each is a path, the bytes of a COCO file, parsed JSON, columns (a
            dict of arrays or a data frame), or what a `read_*` function returned. Detections may
            also be an (N, 7) array of image id, x, y, width, height, score and category id. A path
            holds COCO JSON, Pascal VOC, YOLO or DOTA, in any mix.
        iou_type: "bbox", "segm", "boundary", "keypoints" or "rotated".
        protocol: "coco", "voc07", "voc12" or "lvis". It sets the defaults of the next three.
        iou_thresholds: The least overlaps that make a match; AP is the mean over them.
        max_detections: Caps on the detections of a class in an image. Each gets an AR figure, and
            all other figures are taken at the largest.
        area_ranges: `{name: (least, most)}` in square pixels, to replace small, medium and large.
        images, categories: The ids to score; by default all that the ground truth lists.
            Categories may also be given by name.
        class_map: How the detections' classes become those of the ground truth: "same", "+1", "-1",
            "coco80-to-91", "coco91-to-80", or a dict of ids or names. By default they pair by name
            where both sides have names, and otherwise by id.
        class_agnostic: Pool the categories, as for region proposals.
        sigmas: For keypoints, the spread of each point; by default those of COCO's person.
        dilation_ratio: For boundaries, the band's width in image diagonals; by default 0.02.

    Raises:
        InputError: Something cannot be scored. The message names the file, record and cause.

    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> found = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 8.2], "score": 0.9}]
    >>> round(evaluate(truth, found).metrics["AP"], 3)
    0.7
    """
    check_choice(iou_type, "iou_type", GEOMETRIES)
    rules = choose_protocol(
        protocol,
        iou_type,
        iou_thresholds=iou_thresholds,
        max_detections=max_detections,
        area_ranges=area_ranges,
        class_agnostic=class_agnostic,
        sigmas=sigmas,
        dilation_ratio=dilation_ratio,
    )
    geometry = GEOMETRIES[iou_type]
    truth = load(ground_truth, "ground_truth", geometry.object_fields)
    found = load(detections, "detections", geometry.detection_fields)
    truth, found = align(truth, found, class_map, are_chosen=categories is not None)
    check_scale(truth, found, rules)
    data = pair(truth, found, images, categories)

    inputs = prepare(data, rules)
    matches = match_detections(inputs)
    curves = accumulate(matches, rules.interpolation, rules.detection_limits)
    metrics = summarize(curves, rules, data.categories)
    return DetectionResult(metrics, Evaluation(data, rules, inputs, matches, curves))
