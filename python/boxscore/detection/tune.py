"""`tune_nms`: which thresholds of NMS and of the score suit a detector best?"""

from collections.abc import Sequence
from typing import Any

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import check_choice
from boxscore.detection.analysis.nms_settings import DEFAULT_THRESHOLDS, NmsSetting, choose_settings
from boxscore.detection.analysis.nms_tuning import METRICS, Criterion, NmsTuning, compare_settings
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.evaluate import Annotations, evaluate
from boxscore.detection.formats import load
from boxscore.detection.protocols import default_iou_type
from boxscore.detection.result import DetectionResult
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels, deal_images
from boxscore.resampling.intervals import Resampling


def tune_nms(
    ground_truth: Annotations,
    detections: Annotations | ArrayLike,
    *,
    nms_thresholds: ArrayLike = DEFAULT_THRESHOLDS,
    overlap: str | Sequence[str] = "iou",
    method: str | Sequence[str] = "nms",
    metric: str = "F1",
    iou_type: str | None = None,
    protocol: str = "coco",
    iou_threshold: float | None = None,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
    groups: str | GroupLabels | None = None,
    **options: object,
) -> NmsTuning:
    """Search the thresholds of NMS and of the score together.

    Each setting gets the figures of `batched_nms` within each image and class, followed by
    `evaluate` and `operating_points("best")`. Masks and poses are suppressed by their boxes, and
    rotated boxes as by `rotated_nms`.

    Args:
        ground_truth: As in `evaluate`.
        detections: As in `evaluate`, but from before NMS.
        nms_thresholds: The thresholds to try; by default 0.3 to 0.8 in steps of 0.05.
        overlap: "iou", "ios" (the intersection over the smaller box), or a list to try both.
        method: "nms", "merge" (`merge_boxes`, for upright boxes), or a list to try both.
        metric: What the best setting has most of: "F1" at its best score threshold, or "AP".
        iou_type, protocol: As in `evaluate`.
        iou_threshold: That of F1. It is one of those evaluated, and by default the first.
        resamples, seed, level, groups: As in `DetectionResult.intervals`.
        options: Any other options of `evaluate`, such as `images`.

    Returns:
        A row for each setting, which says whether it is within the noise of the `best`.

    Raises:
        InputError: An option is out of range, or `evaluate` refuses the input.

    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 10, 10]} for x in (0, 4)]
    >>> raw = [{**truth[0], "bbox": [x, 0, 10, 10], "score": 0.9 - x / 10} for x in (0, 1, 4)]
    >>> best = tune_nms(truth, raw, nms_thresholds=[0.3, 0.6, 0.9]).best
    >>> best["nms_threshold"], best["score_threshold"], best["F1"]
    (0.6, 0.5, 1.0)
    """
    check_choice(metric, "metric", METRICS)
    iou_type = default_iou_type(protocol) if iou_type is None else iou_type
    check_choice(iou_type, "iou_type", GEOMETRIES)
    settings = choose_settings(method, overlap, nms_thresholds)
    resampling = Resampling.checked(resamples, seed, level)

    with_boxes = load(detections, "detections", (*GEOMETRIES[iou_type].detection_fields, "bbox"))
    forwarded: dict[str, Any] = options
    raw = evaluate(ground_truth, with_boxes, iou_type=iou_type, protocol=protocol, **forwarded)
    return tune_result(raw, settings, metric, iou_threshold, resampling, groups)


def tune_result(
    raw: DetectionResult,
    settings: Sequence[NmsSetting],
    metric: str,
    iou_threshold: float | None,
    resampling: Resampling,
    groups: str | GroupLabels | None,
) -> NmsTuning:
    """Try checked settings on the result of the raw detections."""
    image_groups = deal_images(raw.evaluation.data.image_ids, raw._group_labels(groups), resampling)
    criterion = Criterion(metric, iou_threshold, image_groups, resampling)
    return compare_settings(raw.evaluation, settings, criterion)
