"""`evaluate`: the steps from ground truth and detections to a result."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import check_choice
from boxscore.detection.checks import check_evaluation
from boxscore.detection.checks.roles import check_roles
from boxscore.detection.data.align import IdOptions, align
from boxscore.detection.data.classes import ClassMap
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.pairing import ChosenIds, pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.geometries.keypoints import most_points
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.formats import load
from boxscore.detection.protocol_options import AreaRanges
from boxscore.detection.protocols import Protocol, choose_protocol, default_iou_type
from boxscore.detection.result import DetectionResult

Annotations: TypeAlias = (
    Dataset | str | os.PathLike[str] | bytes | Mapping[str, Any] | Iterable[Mapping[str, Any]]
)
"""Ground truth or detections, in any form but an array. A data frame counts as an iterable."""


def evaluate(
    ground_truth: Annotations,
    detections: Annotations | ArrayLike,
    *,
    iou_type: str | None = None,
    protocol: str = "coco",
    iou_thresholds: ArrayLike | None = None,
    max_detections: ArrayLike | None = None,
    area_ranges: AreaRanges | None = None,
    images: ChosenIds | None = None,
    categories: ChosenIds | None = None,
    class_map: ClassMap | None = None,
    pair_images_by: str | None = None,
    class_agnostic: bool = False,
    ignore_difficult: bool | None = None,
    sigmas: ArrayLike | None = None,
    dilation_ratio: float | None = None,
) -> DetectionResult:
    """Score detections against ground truth. By default the numbers are those of pycocotools.

    Args:
        ground_truth: A path, the bytes of a COCO file, parsed JSON, columns (a dict of arrays or a
            data frame), or what a `read_*` function returned. A path may hold COCO JSON, a CSV
            table, Pascal VOC, YOLO, CVAT XML, LabelMe, KITTI, DOTA or Darknet's results.
        detections: Any of the same forms, in the same format or another, or an (N, 7) array of
            image id, x, y, width, height, score and category id.
        iou_type: The shapes to compare: "bbox", "segm", "boundary", "keypoints" or "rotated".
            By default "bbox", or "keypoints" under "crowdpose".
        protocol: "coco", "voc07", "voc12", "lvis", "lvis-fixed", "ultralytics",
            "ultralytics-legacy", "open-images" or "crowdpose". It sets the defaults of the next
            three.
        iou_thresholds: The IoU thresholds (at most 1,024). AP is averaged over them.
        max_detections: Limits on the detections of a class in an image. Each gets an AR figure,
            and all other figures are taken at the largest.
        area_ranges: `{name: (low, high)}` in square pixels, to replace small, medium and large.
        images: The ids or file names of the images to score; by default all in the ground truth.
        categories: The ids or names of the categories to score; by default all.
        class_map: How the detections' classes become those of the ground truth: "same", "+1", "-1",
            "coco80-to-91", "coco91-to-80", or a dict of ids or names. By default they pair by name
            where both datasets have names, and otherwise by id.
        pair_images_by: "id", or "stem" for the stems of the images' files. By default, COCO results
            pair with COCO ground truth by id, and all else by stem.
        class_agnostic: Whether to pool the categories, as for region proposals.
        ignore_difficult: Whether objects marked `difficult` are ignored. By default they are under
            "voc07" and "voc12", and count under the others. DOTA 1.5 needs False.
        sigmas: For keypoints, the spread of each point. By default those that the ground truth
            gives (`kpt_oks_sigmas` in data.yaml), or else those of the protocol.
        dilation_ratio: For boundaries, the band's width in image diagonals; by default 0.02.

    Returns:
        AP and AR in `metrics` and by class in `per_class`, with the curves and the analyses.

    Raises:
        InputError: The input is malformed, or is mixed up so that the figures would be meaningless.
            The message names the file, the record and the cause, or the option that settles it.

    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> detections = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 8.2], "score": 0.9}]
    >>> round(evaluate(truth, detections).metrics["AP"], 3)
    0.7
    """
    iou_type = default_iou_type(protocol) if iou_type is None else iou_type
    check_choice(iou_type, "iou_type", GEOMETRIES)
    truth = load(ground_truth, "ground_truth", (*GEOMETRIES[iou_type].object_fields, "id"))
    results = load(detections, "detections", GEOMETRIES[iou_type].detection_fields)
    check_roles(truth, results, iou_type)
    rules = protocol_for(
        truth,
        protocol,
        iou_type,
        iou_thresholds=iou_thresholds,
        max_detections=max_detections,
        area_ranges=area_ranges,
        class_agnostic=class_agnostic,
        ignore_difficult=ignore_difficult,
        sigmas=sigmas,
        dilation_ratio=dilation_ratio,
    )

    id_options = IdOptions(images, categories, class_map, pair_images_by)
    aligned = align(truth, results, id_options, needs_pixels=rules.needs_pixels)
    data = pair(aligned.truth, aligned.detections, images, categories, pooled=rules.class_agnostic)
    inputs = prepare(data, rules)
    matches = match_detections(inputs)
    curves = accumulate(matches, rules.interpolation, rules.detection_limits)
    evaluation = Evaluation(data, rules, inputs, matches, curves)
    metrics = summarize(evaluation)

    check_evaluation(data, rules, inputs, metrics["AP"], alignment=aligned)
    return DetectionResult(metrics, evaluation)


def protocol_for(truth: Dataset, name: str, iou_type: str, **options: Any) -> Protocol:
    """Choose a protocol with the caller's options, and the defaults that the ground truth gives."""
    if iou_type == "keypoints" and options.get("sigmas") is None:
        options.update(sigmas=truth.sigmas, keypoint_count=most_points(truth.annotations))
    return choose_protocol(name, iou_type, **options)
