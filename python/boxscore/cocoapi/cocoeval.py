"""`COCOeval` and `Params`, as in `pycocotools.cocoeval`."""

import time
from collections import defaultdict
from operator import itemgetter
from typing import Any

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, check_choice
from boxscore.cocoapi import mask as maskUtils
from boxscore.cocoapi._curves import Accumulation, Subset
from boxscore.cocoapi._hooks import (
    Deferred,
    Deferring,
    built,
    defer,
    is_replaced,
    is_untouched,
    with_hooks,
)
from boxscore.cocoapi._matches import Matches, keypoint_similarities
from boxscore.cocoapi._params import Params, copy_params, ids_of
from boxscore.cocoapi._records import grouped_copies
from boxscore.cocoapi._results import Record
from boxscore.cocoapi._summary import summarize
from boxscore.detection.data.pairing import sorted_ids

__all__ = ["COCOeval", "Params"]

_STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
_PRODUCTS = ("_gts", "_dts", "ious", "evalImgs")
_SHAPES = {"bbox": "bbox", "segm": "segmentation"}
_OWN_IOU = maskUtils.iou


def _build(evaluation: "COCOeval", name: str) -> Any:
    matches, curves = evaluation._deferred_matches, evaluation._deferred_curves
    if name == "eval" and curves:
        return curves.to_dict()
    if name == "eval" or matches is None:
        raise AttributeError(f"{type(evaluation).__name__!r} object has no attribute {name!r}")
    if name in ("_gts", "_dts"):
        truth, results = evaluation._evaluated
        groups = grouped_copies(truth, results, evaluation._paramsEval, of_truth=name == "_gts")
        if not is_untouched(evaluation, "_gts", "_dts"):  # this is the second of the two
            built(evaluation).pop("_evaluated", None)
        return groups
    return matches.ious() if name == "ious" else matches.records()


@with_hooks
class COCOeval(Deferring):
    """Scores results against ground truth: `evaluate`, `accumulate`, then `summarize`.

    `evaluate` hands all images to the engine at once, and `evalImgs`, `ious` and `eval` are built
    when they are first read. If one of its steps is overridden or patched, it calls each in turn.
    """

    evalImgs: Any = Deferred(_build)
    ious: Any = Deferred(_build)
    eval: Any = Deferred(_build)
    _gts: Any = Deferred(_build)
    _dts: Any = Deferred(_build)
    _evaluated: tuple[Any, Any] = None, None
    _deferred_matches: Matches | None = None
    _deferred_curves: Accumulation | None = None

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self._gts, self._dts, self.evalImgs = (defaultdict(list) for _ in range(3))
        self.ious, self.eval = {}, {}
        self.stats: Any = []
        if cocoGt is not None:
            self.params.imgIds = sorted_ids(cocoGt.getImgIds())
            self.params.catIds = sorted_ids(cocoGt.getCatIds())

    def __str__(self) -> str:
        return self._summary()[1] if self._is_accumulated() else repr(self)

    def evaluate(self) -> None:
        """Match the detections of each image and category."""
        start = time.time()
        print("Running per image evaluation...")
        p = self.params
        if p.useSegm is not None:
            p.iouType = "segm" if p.useSegm == 1 else "bbox"
            print(f"useSegm (deprecated) is not None. Running {p.iouType} evaluation")
        print(f"Evaluate annotation type *{p.iouType}*")
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("evaluate() needs both cocoGt and cocoDt")
        p.imgIds = sorted_ids(set(ids_of(p, "imgIds")))
        categories = ids_of(p, "catIds")
        p.catIds = sorted_ids(set(categories)) if p.useCats else categories
        p.maxDets = sorted(p.maxDets)

        # If this run fails, nothing of the last one must pass for its result.
        self._deferred_matches = self._deferred_curves = None
        self._paramsEval, self.evalImgs, self.eval = {}, defaultdict(list), {}
        if is_replaced(self, *_STEPS, *_PRODUCTS) or maskUtils.iou is not _OWN_IOU:
            self._evaluate_in_steps()
        else:
            self._deferred_matches = Matches(self.cocoGt, self.cocoDt, p)
            self._evaluated = self.cocoGt, self.cocoDt
            defer(self, *_PRODUCTS)
        self._paramsEval = copy_params(self.params)
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def accumulate(self, p: Any = None) -> None:
        """Turn the matches into `eval`. `p`, by default `params`, may narrow what was evaluated."""
        print("Accumulating evaluation results...")
        start = time.time()
        if not self._paramsEval:
            raise RuntimeError("Please run evaluate() first")
        p = self.params if p is None else p
        subset, matches = Subset(p, self._paramsEval), self._deferred_matches
        is_as_matched = matches and subset.is_whole and subset.shape == matches.shape
        if matches and is_as_matched and is_untouched(self, "evalImgs"):
            self._deferred_curves = Accumulation([matches.ranking], p)
        else:
            self._deferred_curves = Accumulation(subset.rank(self.evalImgs), p)
        if is_replaced(self, "eval"):
            self.eval = self._deferred_curves.to_dict()
        else:
            defer(self, "eval")
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def summarize(self) -> None:
        """Print the summary table, and keep its figures in `stats`."""
        if not self._is_accumulated():
            raise RuntimeError("Please run accumulate() first")
        stats, text = self._summary()
        print(text)
        self.stats = stats

    def _prepare(self) -> None:
        """Fill `_gts` and `_dts` with copies of the annotations, by image and category."""
        self._gts = grouped_copies(self.cocoGt, self.cocoDt, self.params, of_truth=True)
        self._dts = grouped_copies(self.cocoGt, self.cocoDt, self.params, of_truth=False)
        self.evalImgs, self.eval = defaultdict(list), {}

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """The IoU of each detection, best first, with each object; [] if either is lacking."""
        objects, detections = _group(self, imgId, catId, self.params.maxDets[-1])
        if not objects or not detections:
            return []
        check_choice(self.params.iouType, "iouType", _SHAPES)
        shape_of = itemgetter(_SHAPES[self.params.iouType])
        is_crowd = [int(record.get("iscrowd", 0)) for record in objects]
        return maskUtils.iou([*map(shape_of, detections)], [*map(shape_of, objects)], is_crowd)

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """Like `computeIoU`, with object keypoint similarity."""
        objects, detections = _group(self, imgId, catId, self.params.maxDets[-1])
        if not objects or not detections:
            return []
        return keypoint_similarities(objects, detections, self.params)

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """Match one category in one image by the overlaps in `ious`: an entry of `evalImgs`."""
        objects, detections = _group(self, imgId, catId, maxDet)
        if not objects and not detections:
            return None
        return match_records.match_group(
            (imgId, catId, aRng, maxDet),
            np.asarray(self.params.iouThrs).tolist(),
            [(x["id"], x["area"], x["ignore"], x.get("iscrowd")) for x in objects],
            [(x["id"], x["area"], x["score"]) for x in detections],
            self.ious[imgId, catId],
        )

    def _evaluate_in_steps(self) -> None:
        self._prepare()
        p = self.params
        classes = p.catIds if p.useCats else [-1]
        overlaps = self.computeOks if p.iouType == "keypoints" else self.computeIoU
        self.ious = {(image, k): overlaps(image, k) for image in p.imgIds for k in classes}
        self.evalImgs = [
            self.evaluateImg(image, k, area_range, p.maxDets[-1])
            for k in classes
            for area_range in p.areaRng
            for image in p.imgIds
        ]

    def _pending_curves(self) -> Accumulation | None:
        is_pending = is_untouched(self, "eval") and not is_replaced(self, "eval")
        return self._deferred_curves if is_pending else None

    def _is_accumulated(self) -> bool:
        return bool(self._pending_curves() or self.eval)

    def _summary(self) -> tuple[Floats, str]:
        if curves := self._pending_curves():
            return summarize(self.params, curves.cells)
        return summarize(self.params, lambda table, area, cap: self.eval[table][..., area, cap])


def _group(
    evaluation: COCOeval, image: Any, category: Any, cap: int
) -> tuple[list[Record], list[Record]]:
    """The objects of a class in an image, and its best detections."""
    p, gts, dts = evaluation.params, evaluation._gts, evaluation._dts
    if p.useCats:
        objects, detections = gts.get((image, category), []), dts.get((image, category), [])
    else:
        objects, detections = (
            [record for k in p.catIds for record in groups.get((image, k), ())]
            for groups in (gts, dts)
        )
    if len(detections) > 1:
        detections = sorted(detections, key=itemgetter("score"), reverse=True)
    return objects, detections[:cap]
