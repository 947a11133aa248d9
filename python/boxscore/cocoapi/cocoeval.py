"""`COCOeval` and `Params`, as in `pycocotools.cocoeval`."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._core import match_records
from boxscore._core.matching import MAX_RANGES
from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, check_choice
from boxscore.cocoapi import mask as maskUtils
from boxscore.cocoapi._attributes import (
    HasLazyAttributes,
    LazyAttribute,
    is_untouched,
    missing_attribute,
    reset,
    stored_attributes,
)
from boxscore.cocoapi._corrections import Correction, Notices, report_low_ids
from boxscore.cocoapi._curves import LazyCurves, Subset
from boxscore.cocoapi._groups import (
    GroupedAnnotations,
    group_annotations,
    group_of,
    keypoint_similarities,
)
from boxscore.cocoapi._matches import MatchedImages, match_images
from boxscore.cocoapi._overrides import is_overridden, overridable
from boxscore.cocoapi._params import (
    Params,
    class_ids,
    copy_params,
    full_protocol,
    plain_ids,
    shape_protocol,
)
from boxscore.cocoapi._summary import Summary, summarize
from boxscore.cocoapi._types import CocoId, Groups, MatchRecord
from boxscore.cocoapi.coco import COCO
from boxscore.detection.data.ids import sorted_ids
from boxscore.detection.protocol_options import MAX_THRESHOLDS
from boxscore.detection.protocols import THRESHOLD_TOLERANCE

__all__ = ["COCOeval", "Params"]

_STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
_STEP_OUTPUTS = ("_gts", "_dts", "ious", "evalImgs")
_SHAPE_FIELDS = {"bbox": "bbox", "segm": "segmentation"}
_ORIGINAL_IOU = maskUtils.iou


def _build_groups(evaluation: "COCOeval", name: str) -> Groups:
    """Build `_gts` and `_dts` together, and return the one called `name`."""
    if evaluation._evaluated_datasets is None:
        raise missing_attribute(evaluation, name)
    groups = evaluation._group(*evaluation._evaluated_datasets, evaluation._paramsEval)
    attributes = stored_attributes(evaluation)
    attributes.setdefault("_gts", groups.objects)
    attributes.setdefault("_dts", groups.detections)
    evaluation._evaluated_datasets = None
    return attributes[name]


def _build_from_matches(evaluation: "COCOeval", name: str) -> Any:
    if evaluation._matched is None:
        raise missing_attribute(evaluation, name)
    return evaluation._matched.ious() if name == "ious" else evaluation._matched.records()


def _build_eval(evaluation: "COCOeval", name: str) -> dict[str, Any]:
    if evaluation._curves is None:
        raise missing_attribute(evaluation, name)
    return evaluation._curves.to_dict()


@overridable
class COCOeval(HasLazyAttributes):
    """Scores results against ground truth: call `evaluate`, `accumulate`, then `summarize`.

    The figures are those of pycocotools. Where one of its faults is corrected and that changes a
    figure, an `InputWarning` says so, once for each evaluator.

    Args:
        cocoGt: The ground truth. Its images and categories become the defaults in `params`.
        cocoDt: The results, as `cocoGt.loadRes` returns them. They may be assigned later.
        iouType: "segm", "bbox" or "keypoints".

    Attributes:
        params: The settings, which may be changed before `evaluate`.
        evalImgs: After `evaluate`, a dict of matches or None for each category, area range and
            image, in that order. It is built when first read, as are `ious` and `eval`.
        ious: After `evaluate`, the overlaps by image id and category id.
        eval: After `accumulate`, the arrays `precision`, `recall` and `scores`.
        stats: After `summarize`, the figures of its table.

    Raises:
        InputError: `iouType` is unknown.

    >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
    loading ...
    >>> evaluation = COCOeval(truth, iouType="bbox")
    >>> evaluation.params.catIds
    [1, 2, 3]
    """

    evalImgs: LazyAttribute[Any] = LazyAttribute(_build_from_matches)
    ious: LazyAttribute[dict[tuple[Any, Any], Any]] = LazyAttribute(_build_from_matches)
    eval = LazyAttribute(_build_eval)
    _gts = LazyAttribute(_build_groups)
    _dts = LazyAttribute(_build_groups)

    # These have defaults here, since some subclasses do not call `__init__`.
    _notices = LazyAttribute(lambda *_: Notices())
    _matched: MatchedImages | None = None
    _curves: LazyCurves | None = None
    _evaluated_datasets: tuple[COCO, COCO] | None = None
    _may_have_id_below_one = True
    _pooled_category_ids: list[Any] | None = None
    """The `catIds` that pycocotools would have overwritten in the last `accumulate`."""

    def __init__(
        self, cocoGt: COCO | None = None, cocoDt: COCO | None = None, iouType: str = "segm"
    ) -> None:
        self.cocoGt = cocoGt
        self.cocoDt = cocoDt
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self._gts = defaultdict(list)
        self._dts = defaultdict(list)
        self.evalImgs = defaultdict(list)
        self.ious = {}
        self.eval = {}
        self.stats: Floats | list[float] = []
        if cocoGt is not None:
            self.params.imgIds = sorted_ids(cocoGt.getImgIds())
            self.params.catIds = sorted_ids(cocoGt.getCatIds())

    def __str__(self) -> str:
        return self._summary().text if self._is_accumulated() else repr(self)

    def evaluate(self) -> None:
        """Match the detections of each image and category to the objects there.

        All images go to the engine at once. But if `_prepare`, `computeIoU`, `computeOks` or
        `evaluateImg` is overridden, those steps are called one by one, as in pycocotools.

        A detection with a NaN or infinite shape is a false positive, and a NaN score ranks last.

        Raises:
            InputError: A dataset is missing, or an annotation or a setting is malformed.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> results = truth.loadRes("examples/results.json")  # doctest: +ELLIPSIS
        Loading ...
        >>> evaluation = COCOeval(truth, results, "bbox")
        >>> evaluation.evaluate()  # doctest: +ELLIPSIS
        Running ...
        >>> evaluation.evalImgs[0]["dtScores"]
        [0.9298, 0.6464, 0.3525]
        """
        start = time.time()
        print("Running per image evaluation...")
        self._announce_type()
        params = self.params
        truth, results = self._datasets()
        self._normalize_params()

        # If this run fails, nothing of the last one may pass for its result.
        self._matched = self._curves = self._evaluated_datasets = None
        self._paramsEval = {}
        self.evalImgs = defaultdict(list)
        self.eval = {}
        if self._needs_steps():
            self._evaluate_in_steps()
        else:
            protocol = full_protocol(params)
            self._matched = match_images(truth, results, params, protocol, self._notices)
            self._evaluated_datasets = truth, results
            reset(self, *_STEP_OUTPUTS)
        self._paramsEval = copy_params(self.params)
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def accumulate(self, p: Params | None = None) -> None:
        """Turn the matches into precision-recall curves, and keep them in `eval`.

        `precision` and `scores` have the axes IoU threshold, recall threshold, category, area range
        and `maxDets`. `recall` lacks the second. A category without objects has -1.

        Args:
            p: The settings, by default `params`. They may narrow what was evaluated.

        Raises:
            RuntimeError: `evaluate` has not run.
            InputError: The settings go beyond what was evaluated, or `evalImgs` does not fit them.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> results = truth.loadRes("examples/results.json")  # doctest: +ELLIPSIS
        Loading ...
        >>> evaluation = COCOeval(truth, results, "bbox")
        >>> evaluation.evaluate(); evaluation.accumulate()  # doctest: +ELLIPSIS
        Running ...
        >>> evaluation.eval["precision"].shape
        (10, 101, 3, 4, 3)
        """
        print("Accumulating evaluation results...")
        start = time.time()
        if not self._paramsEval:
            raise RuntimeError("Please run evaluate() first")
        params = self.params if p is None else p
        subset, matched = Subset(params, self._paramsEval), self._matched
        if subset.differs_from_pycocotools:
            self._notices.report(Correction.NARROWED_PARAMS)

        is_as_matched = matched and subset.is_whole and subset.shape == matched.layout.shape
        if matched and is_as_matched and is_untouched(self, "evalImgs"):
            self._curves = matched.curves(params)
        else:
            self._curves = LazyCurves(subset.read(self.evalImgs), params, cache={})
        if not params.useCats:
            self._pooled_category_ids = params.catIds
            pools_poses = params.iouType == "keypoints" and not is_overridden(self, "computeOks")
            if pools_poses and self._curves.has_true_positives:
                self._notices.report(Correction.POOLED_KEYPOINTS)

        if is_overridden(self, "eval"):
            self.eval = self._curves.to_dict()
        else:
            reset(self, "eval")
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def summarize(self) -> None:
        """Print pycocotools' summary table, and keep its figures in `stats`.

        There are twelve figures for boxes and masks, and ten for keypoints. The first is AP. One
        that has no objects to average is -1.

        Raises:
            RuntimeError: `accumulate` has not run.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> results = truth.loadRes("examples/results.json")  # doctest: +ELLIPSIS
        Loading ...
        >>> evaluation = COCOeval(truth, results, "bbox")
        >>> evaluation.evaluate(); evaluation.accumulate()  # doctest: +ELLIPSIS
        Running ...
        >>> evaluation.summarize()  # doctest: +ELLIPSIS
         Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = ...
        >>> len(evaluation.stats)
        12
        """
        if not self._is_accumulated():
            raise RuntimeError("Please run accumulate() first")
        summary = self._summary()
        print(summary.text)
        self.stats = summary.stats

    def _prepare(self) -> None:
        """Fill `_gts` and `_dts` with copies of the annotations, by image and category."""
        self._gts, self._dts, self._may_have_id_below_one = self._group(
            *self._datasets(), self.params
        )
        self.evalImgs = defaultdict(list)
        self.eval = {}

    def computeIoU(self, imgId: CocoId, catId: CocoId) -> Floats | list[float]:
        """Return the IoU of the boxes or masks of one category in one image.

        Args:
            imgId, catId: The image and the category. `catId` is unused if `params.useCats` is 0.

        Returns:
            A row for each of the best `max(params.maxDets)` detections, by falling score, and a
            column for each object. It is [] if there are no detections or no objects.

        Raises:
            InputError: `params.iouType` is neither "bbox" nor "segm".

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> results = truth.loadRes("examples/results.json")  # doctest: +ELLIPSIS
        Loading ...
        >>> evaluation = COCOeval(truth, results, "bbox")
        >>> evaluation._prepare()
        >>> evaluation.computeIoU(1, 1).shape
        (3, 3)
        """
        params = self.params
        objects, detections = group_of(
            self._gts, self._dts, params, imgId, catId, params.maxDets[-1]
        )
        if not objects or not detections:
            return []
        check_choice(params.iouType, "iouType", _SHAPE_FIELDS)
        field = _SHAPE_FIELDS[params.iouType]
        return maskUtils.iou(
            [detection[field] for detection in detections],
            [annotation[field] for annotation in objects],
            [int(annotation.get("iscrowd", 0)) for annotation in objects],
        )

    def computeOks(self, imgId: CocoId, catId: CocoId) -> Floats | list[float]:
        """Return the object keypoint similarity (OKS) of the poses of one category in one image.

        Args:
            imgId, catId: The image and the category. `catId` is unused if `params.useCats` is 0.

        Returns:
            A matrix or [], as from `computeIoU`.

        Raises:
            InputError: A pose does not have one point for each of `params.kpt_oks_sigmas`.

        >>> pose = {"id": 1, "image_id": 1, "keypoints": [5, 5, 2] * 17, "area": 90, "score": 1}
        >>> evaluation = COCOeval(iouType="keypoints")
        >>> evaluation._gts[1, 1] = evaluation._dts[1, 1] = [pose]
        >>> evaluation.computeOks(1, 1)
        array([[1.]])
        """
        params = self.params
        group = group_of(self._gts, self._dts, params, imgId, catId, params.maxDets[-1])
        if not group.objects or not group.detections:
            return []
        return keypoint_similarities(group, shape_protocol(params))

    def evaluateImg(
        self, imgId: CocoId, catId: CocoId, aRng: Sequence[float], maxDet: int
    ) -> MatchRecord | None:
        """Match one category in one image, by the overlaps in `ious`.

        Args:
            imgId, catId: The image and the category.
            aRng: The inclusive bounds of the area range.
            maxDet: The most detections to match.

        Returns:
            An entry of `evalImgs`, or None if there are neither objects nor detections. Its
            `dtMatches` and `gtMatches` give the matched id at each threshold, and 0 for none.

        Raises:
            InputError: The overlaps in `ious` have the wrong shape.

        >>> evaluation = COCOeval(iouType="bbox")
        >>> evaluation._gts[1, 1] = [{"id": 7, "area": 100, "ignore": 0}]
        >>> evaluation._dts[1, 1] = [{"id": 1, "area": 100, "score": 0.9}]
        >>> evaluation.ious[1, 1] = [[0.62]]
        >>> evaluation.evaluateImg(1, 1, [0, 1e10], 100)["dtMatches"][:, 0]
        array([7., 7., 7., 0., 0., 0., 0., 0., 0., 0.])
        """
        objects, detections = group_of(self._gts, self._dts, self.params, imgId, catId, maxDet)
        if not objects and not detections:
            return None
        thresholds = np.asarray(self.params.iouThrs).tolist()
        overlaps = self.ious[imgId, catId]
        if len(overlaps) and np.isnan(overlaps := np.asarray(overlaps, np.float64)).any():
            self._notices.report(Correction.NAN_OVERLAPS)
            overlaps = np.where(np.isnan(overlaps), -1, overlaps)
        record = match_records.match_group(
            imgId, catId, aRng, maxDet, thresholds, tuple(objects), tuple(detections), overlaps
        )
        if self._may_have_id_below_one and len(overlaps):
            report_low_ids(record, overlaps, thresholds, self._notices)
        return record

    def _announce_type(self) -> None:
        """Apply the deprecated `useSegm`, and print the IoU type."""
        params = self.params
        if params.useSegm is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
            print(f"useSegm (deprecated) is not None. Running {params.iouType} evaluation")
        print(f"Evaluate annotation type *{params.iouType}*")

    def _datasets(self) -> tuple[COCO, COCO]:
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("evaluate() needs both cocoGt and cocoDt")
        return self.cocoGt, self.cocoDt

    def _normalize_params(self) -> None:
        """Sort the ids and limits in `params`, and drop repeated ids, as pycocotools does."""
        params = self.params
        if params.catIds is self._pooled_category_ids:
            self._notices.report(Correction.RUN_AFTER_POOLING)
        params.imgIds = sorted_ids(set(plain_ids(params.imgIds)))
        category_ids = plain_ids(params.catIds)
        params.catIds = sorted_ids(set(category_ids)) if params.useCats else category_ids
        params.maxDets = sorted(params.maxDets)
        if np.asarray(params.iouThrs).max(initial=0) > 1 + THRESHOLD_TOLERANCE:
            self._notices.warn("iouThrs", "iouThrs holds a number above 1, which acts as 1")

    def _needs_steps(self) -> bool:
        """Return whether a step is overridden, or the grid is too large to match at once."""
        return (
            is_overridden(self, *_STEPS, *_STEP_OUTPUTS)
            or maskUtils.iou is not _ORIGINAL_IOU
            or len(self.params.areaRng) > MAX_RANGES
            or np.size(self.params.iouThrs) > MAX_THRESHOLDS
        )

    def _evaluate_in_steps(self) -> None:
        self._prepare()
        params = self.params
        classes = class_ids(params)
        compute_overlaps = self.computeOks if params.iouType == "keypoints" else self.computeIoU
        self.ious = {
            (image, category): compute_overlaps(image, category)
            for image in params.imgIds
            for category in classes
        }
        self.evalImgs = [
            self.evaluateImg(image, category, area_range, params.maxDets[-1])
            for category in classes
            for area_range in params.areaRng
            for image in params.imgIds
        ]

    def _group(self, truth: COCO, results: COCO, params: Params) -> GroupedAnnotations:
        has_own_overlaps = (
            is_overridden(self, "computeIoU", "computeOks", "evaluateImg", "evaluate")
            or maskUtils.iou is not _ORIGINAL_IOU
        )
        protocol = shape_protocol(params)
        return group_annotations(
            truth, results, params, protocol, self._notices, has_own_overlaps=has_own_overlaps
        )

    def _unread_curves(self) -> LazyCurves | None:
        """Return the curves if `eval` has not been built, and so cannot have been edited."""
        is_unread = is_untouched(self, "eval") and not is_overridden(self, "eval")
        return self._curves if is_unread else None

    def _is_accumulated(self) -> bool:
        return bool(self._unread_curves() or self.eval)

    def _read_values(self, table: str, range_index: int, limit_index: int) -> Floats:
        """Return a part of `eval`, without building the whole of it."""
        if curves := self._unread_curves():
            return curves.values(table, range_index, limit_index)
        return self.eval[table][..., range_index, limit_index]

    def _summary(self) -> Summary:
        return summarize(self.params, self._read_values, self._notices)
