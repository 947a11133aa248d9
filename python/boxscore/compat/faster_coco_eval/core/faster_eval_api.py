"""`COCOeval_faster`, as in `faster_coco_eval.core.faster_eval_api`."""

import math
import time
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.errors import InputError
from boxscore.cocoapi._attributes import LazyAttribute, is_untouched, missing_attribute, reset
from boxscore.cocoapi._corrections import Correction
from boxscore.cocoapi._curves import LazyCurves
from boxscore.cocoapi._matches import MatchedImages
from boxscore.cocoapi._overrides import overridable
from boxscore.cocoapi._params import class_ids, plain_ids
from boxscore.compat._cells import Cell, cells_of, join_cells
from boxscore.compat._datasets import category_records
from boxscore.compat._unsupported import UnsupportedError
from boxscore.compat.faster_coco_eval.core import cocoeval
from boxscore.compat.faster_coco_eval.core._pairs import (
    mark_annotations,
    overlaps_by_ids,
    rate_categories,
)
from boxscore.compat.faster_coco_eval.core.coco import PrintFunction

__all__ = ["COCOeval", "COCOeval_faster"]


def _build_cells(evaluation: "COCOeval_faster", name: str) -> Array:
    """Return an array that is as long as the original's list, by category, area range and image.

    An image's first entry has all its matches, and its others are None, which is quick to pickle.
    """
    matched = evaluation._matched
    if matched is None:
        raise missing_attribute(evaluation, name)
    classes, ranges, images = matched.layout.shape
    entries = np.full((classes * ranges, images), None, object)
    entries[:1] = cells_of(matched)
    return entries.ravel()


def _build_eval(evaluation: "COCOeval_faster", name: str) -> dict[str, Any]:
    if evaluation._curves is None:
        raise missing_attribute(evaluation, name)
    tables = evaluation._curves.to_dict()
    if evaluation._merged_cells is None:
        tables["matched"] = overlaps_by_ids(evaluation._whole_evaluation(name))
    return tables


@overridable
class COCOeval_faster(cocoeval.COCOeval):
    """Scores results against ground truth: call `run`, or the three steps that it takes.

    The arguments are those of `faster_coco_eval.core.cocoeval.COCOeval`.

    Attributes:
        eval: The arrays `precision`, `recall` and `scores`, as in pycocotools. Its `matched` has
            the overlap of each pair that matches at any threshold, by "detection id_object id".
        matched: Whether `extra_calc` has marked the annotations.
        _evalImgs_cpp: After `evaluate`, the matches by category, area range and image, flattened.
            With `separate_eval`, those of several batches may be joined and assigned to it.

    >>> from boxscore.compat.faster_coco_eval import COCO
    >>> truth = COCO("examples/truth.json")
    >>> evaluation = COCOeval_faster(truth, truth.loadRes("examples/results.json"), "bbox")
    >>> evaluation.run()
    >>> list(evaluation.stats_as_dict)[:4]
    ['AP_all', 'AP_50', 'AP_75', 'AP_small']
    """

    eval = LazyAttribute(_build_eval)
    _evalImgs_cpp: LazyAttribute[Any] = LazyAttribute(_build_cells)
    matched = False
    _merged_cells: list[Cell] | None = None
    """The images that were accumulated, if they came from `_evalImgs_cpp`."""

    def run(self) -> None:
        """Call `evaluate`, `accumulate` and `summarize`."""
        self.evaluate()
        self.accumulate()
        self.summarize()

    def evaluate(self) -> None:
        """Match the detections of each image and category to the objects there.

        Without `separate_eval`, `eval` can be read at once.

        Raises:
            InputError: A dataset is missing, or an annotation or a setting is malformed.
        """
        start = time.time()
        self.print_function(f"Evaluate annotation type *{self.params.iouType}*")
        reset(self, "_evalImgs_cpp")
        matched = self._match()
        objects = matched.prepared.objects.records.columns
        if (
            matched.prepared.protocol.iou_type == "keypoints"
            and objects.lacking("num_keypoints").size
        ):
            self._notices.warn(
                "num_keypoints",
                "An object lacks num_keypoints, so its labeled points are counted. "
                "faster-coco-eval ignores such an object, so its figures differ",
            )
        if not self.separate_eval:
            self._build_curves()
        self.print_function("COCOeval_opt.evaluate() finished...")
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def accumulate(self) -> None:  # type: ignore[override]
        """Turn the matches into precision-recall curves, and keep them in `eval`.

        If `_evalImgs_cpp` has an image more than once, as under `DistributedSampler`, its first
        matches count.

        Raises:
            RuntimeError: `evaluate` has not run.
            InputError: `_evalImgs_cpp` does not fit `_paramsEval`.
        """
        self.print_function("Accumulating evaluation results...")
        start = time.time()
        if not self._paramsEval:
            raise RuntimeError("Please run evaluate() first")
        if self.separate_eval:
            self._build_curves()
        self.matched = False
        if self.extra_calc:
            self.math_matches()
            self.matched = True
        self.print_function("COCOeval_opt.accumulate() finished...")
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def summarize(self) -> None:
        """Pass each line of the summary to `print_function`, and keep the figures.

        Raises:
            RuntimeError: `accumulate` has not run.
            InputError: For "keypoints_crowd", an image lacks its `crowdIndex`.
        """
        super().summarize()
        if self.matched:
            self.all_stats = np.append(self.all_stats, [self.compute_mIoU(), self.compute_mAUC()])

    @property
    def stats_as_dict(self) -> dict[str, float]:
        """The figures of `summarize` by name, such as `AP_all`, `AP_50` and `AR_small`."""
        if not len(self.all_stats):
            raise RuntimeError("Please run summarize() first")
        labels = self._labels()
        if self.matched:
            labels += ["mIoU", f"mAUC_{int(self.params.iouThrs[0] * 100)}"]
        return dict(zip(labels, self.all_stats.tolist(), strict=True))

    @property
    def extended_metrics(self) -> dict[str, Any]:
        """AP at IoU 0.5 as `map`, and `precision` and `recall` where the mean F1 is best.

        `class_map` lists those figures for each category that has objects, and then for "all".
        """
        params, stats = self.params, self.stats_as_dict
        at_half = np.flatnonzero(np.isclose(params.iouThrs, 0.5))
        if not at_half.size:
            raise InputError(f"extended_metrics needs 0.5 among iouThrs, got {params.iouThrs}")
        rates = rate_categories(self._whole_evaluation("extended_metrics"))

        def row(
            name: str, ap: float, ap50: float, precision: float, recall: float
        ) -> dict[str, Any]:
            figures = {"map@50:95": ap, "map@50": ap50, "precision": precision, "recall": recall}
            return {"class": name, **{key: float(value) for key, value in figures.items()}}

        assert self.cocoGt is not None
        curves = self._read_values("precision", 0, len(params.maxDets) - 1)
        categories = category_records(self.cocoGt, params.catIds) if params.useCats else []
        rows = []
        for index, category in enumerate(categories):
            own = curves[..., index]
            if (own > -1).all():
                name = category.get("name", str(category["id"]))
                precision, recall = rates.precision[index], rates.recall[index]
                rows.append(row(name, own.mean(), own[at_half[0]].mean(), precision, recall))

        precision, recall = _mean_of_defined(rates.precision), _mean_of_defined(rates.recall)
        rows.append(row("all", stats["AP_all"], stats["AP_50"], precision, recall))
        return {"class_map": rows, "map": stats["AP_50"], "precision": precision, "recall": recall}

    def math_matches(self) -> None:
        """Mark the annotations of both datasets by the pairs in `eval["matched"]`.

        A detection gets `tp`, `gt_id` and `iou`, or `fp`. An object gets `dt_id`, or `fn`.
        """
        mark_annotations(self._whole_evaluation("extra_calc"), *self._datasets())

    def compute_mIoU(self) -> float:
        """Return the mean overlap of the pairs in `eval["matched"]`, or 0 if there are none."""
        overlaps = overlaps_by_ids(self._whole_evaluation("compute_mIoU")).values()
        return math.fsum(overlaps) / max(len(overlaps), 1)

    def compute_mAUC(self) -> float:
        """Return the original's mean of `calc_auc` over categories and area ranges.

        It is taken at the first IoU threshold, from the precisions of all `maxDets` interleaved. So
        it is the area under a precision-recall curve only if there is one limit.
        """
        precision = self.eval["precision"][0].transpose(1, 2, 0, 3)
        curves = precision.reshape(-1, math.prod(precision.shape[2:]))
        areas = [self.calc_auc(self.params.recThrs, curve) for curve in curves if curve[0] > -1]
        return math.fsum(areas) / max(len(areas), 1)

    @staticmethod
    def calc_auc(recall_list: ArrayLike, precision_list: ArrayLike, method: str = "c++") -> float:
        """Compute the area under the envelope of a precision-recall curve.

        Args:
            recall_list: Rising recalls.
            precision_list: The precision at each.
            method: Unused, since the original's two methods agree.

        Returns:
            The sum of each step in recall times the best precision from there on.

        >>> COCOeval_faster.calc_auc([0, 0.5, 1], [1, 1, 0.5])
        0.75
        """
        steps = np.diff(np.asarray(recall_list))
        envelope = np.maximum.accumulate(np.asarray(precision_list)[::-1])[::-1]
        return float(steps @ envelope[1 : len(steps) + 1])

    def _build_curves(self) -> None:
        """Do the work of `accumulate`."""
        params = self._paramsEval
        self._curves = self._merged_cells = None
        cells = None if is_untouched(self, "_evalImgs_cpp") else self._assigned_cells()
        if cells is None and self._matched is not None:
            self._curves = self._matched.curves(params)
        elif cells:
            matches = join_cells(cells)
            if matches.object_counts.shape != (len(params.areaRng), len(class_ids(params))):
                raise InputError("_evalImgs_cpp has other catIds or areaRng than _paramsEval")
            self._curves, self._merged_cells = LazyCurves([matches], params, cache={}), cells
        else:
            raise InputError("_evalImgs_cpp has no images")
        pools_poses = not params.useCats and params.iouType.startswith("keypoints")
        if pools_poses and self._curves.has_true_positives:
            self._notices.report(Correction.POOLED_KEYPOINTS)
        reset(self, "eval")

    def _assigned_cells(self) -> list[Cell]:
        """Return the first cell in `_evalImgs_cpp` of each image in `_paramsEval`, in its order."""
        cells = list(filter(None, self._evalImgs_cpp))
        if not all(isinstance(cell, Cell) for cell in cells):
            raise InputError(
                "_evalImgs_cpp must be a flat list of the entries that evaluate() gave"
            )
        first_by_image: dict[Any, Cell] = {}
        for cell in cells:
            first_by_image.setdefault(cell.image_id, cell)
        image_ids = plain_ids(self._paramsEval.imgIds)
        for image_id in image_ids:
            if image_id not in first_by_image:
                raise InputError(f"_evalImgs_cpp lacks image {image_id!r}, which _paramsEval has")
        if len(cells) > len(first_by_image):
            self._notices.warn(
                "repeated images",
                "_evalImgs_cpp has an image more than once, and its first matches count. "
                "faster-coco-eval reads the entries by position, so its figures differ",
            )
        chosen = set(image_ids)
        return [cell for image_id, cell in first_by_image.items() if image_id in chosen]

    def _cells(self) -> list[Cell]:
        return self._merged_cells or super()._cells()

    def _whole_evaluation(self, needed_by: str) -> MatchedImages:
        """Return the last run, if it is the one that was accumulated."""
        if self._matched is None or self._curves is None:
            raise RuntimeError("Please run evaluate() and accumulate() first")
        if self._merged_cells is not None:
            raise UnsupportedError(
                f"boxscore's drop-in does not support {needed_by} after _evalImgs_cpp has been "
                "merged, since the ids of detections repeat from batch to batch"
            )
        return self._matched


class COCOeval(COCOeval_faster):
    """`COCOeval_faster` under pycocotools' name. Like pycocotools, it prints by default.

    >>> COCOeval(iouType="bbox").print_function is print
    True
    """

    def __init__(self, *args: Any, print_function: PrintFunction = print, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.print_function = print_function


def _mean_of_defined(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else 0.0
