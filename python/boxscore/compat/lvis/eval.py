"""`LVISEval` and `Params`, as in `lvis.eval`."""

import logging
import os
from collections import OrderedDict
from dataclasses import replace
from typing import Any

from boxscore import cocoapi
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import check_choice
from boxscore.cocoapi._attributes import (
    HasLazyAttributes,
    LazyAttribute,
    is_untouched,
    missing_attribute,
    reset,
)
from boxscore.cocoapi._curves import LazyCurves
from boxscore.cocoapi._matches import MatchedImages, match_images
from boxscore.cocoapi._overrides import overridable
from boxscore.cocoapi._params import copy_params, full_protocol, plain_ids
from boxscore.cocoapi._results import ResultsLike
from boxscore.cocoapi._summary import SummaryRow, average_rows, row_label
from boxscore.compat._datasets import frequency_groups
from boxscore.compat._evaluator import LibraryNotices
from boxscore.compat._frequencies import precision_by_frequency
from boxscore.compat._unsupported import Unsupported, check_not_overridden
from boxscore.compat.lvis.lvis import LVIS, as_ground_truth
from boxscore.compat.lvis.results import LVISResults
from boxscore.detection.data.ids import sorted_ids
from boxscore.detection.protocol_options import NO_LIMIT
from boxscore.detection.protocols import FREQUENCIES, PROTOCOLS

__all__ = ["LVISEval", "Params"]

_IOU_TYPES = ("bbox", "segm")
_SIZES = {"s": "small", "m": "medium", "l": "large"}
_STEPS = ("_prepare", "compute_iou", "evaluate_img", "_summarize")
_QUERIES = ("get_ann_ids", "load_anns", "ann_to_rle")


class Params:
    """The settings of an evaluation, under the names of lvis.

    Args:
        iou_type: "segm" or "bbox".

    Attributes:
        img_ids, cat_ids: The images and categories to evaluate. `LVISEval` sets them to all.
        iou_thrs, rec_thrs: The IoU thresholds, and the recalls at which precision is sampled.
        area_rng, area_rng_lbl: The area ranges, as pairs of inclusive bounds, and their names.
        use_cats: If 0, all categories are pooled into one class.
        max_dets: Only labels the figures. `LVISResults` applies the limit.

    >>> Params("bbox").max_dets
    300
    """

    def __init__(self, iou_type: str) -> None:
        coco = cocoapi.Params()
        self.iou_type = iou_type
        self.img_ids: list[Any] = []
        self.cat_ids: list[Any] = []
        self.iou_thrs, self.rec_thrs = coco.iouThrs, coco.recThrs
        self.area_rng, self.area_rng_lbl = coco.areaRng, coco.areaRngLbl
        self.use_cats = 1
        (self.max_dets,) = PROTOCOLS["lvis"].max_detections
        self.img_count_lbl = list(FREQUENCIES)


def _as_coco_params(params: Params) -> cocoapi.Params:
    """Return a copy of the settings under pycocotools' names."""
    check_choice(params.iou_type, "iou_type", _IOU_TYPES)
    coco = cocoapi.Params(params.iou_type)
    coco.imgIds, coco.catIds = params.img_ids, plain_ids(params.cat_ids)
    coco.iouThrs, coco.recThrs = params.iou_thrs, params.rec_thrs
    coco.areaRng, coco.areaRngLbl = params.area_rng, params.area_rng_lbl
    coco.useCats, coco.maxDets = params.use_cats, [NO_LIMIT]
    return copy_params(coco)


def _build_ious(evaluation: "LVISEval", name: str) -> dict[tuple[Any, Any], Any]:
    return {} if evaluation._matched is None else evaluation._matched.ious()


def _build_eval(evaluation: "LVISEval", name: str) -> dict[str, Any]:
    """Return pycocotools' `eval` without the axis of limits, which LVIS lacks."""
    if evaluation._curves is None:
        raise missing_attribute(evaluation, name)
    tables = evaluation._curves.to_dict()
    return {
        "params": evaluation.params,
        "counts": tables["counts"][:-1],
        "date": tables["date"],
        "precision": tables["precision"][..., 0],
        "recall": tables["recall"][..., 0],
    }


@overridable
class LVISEval(HasLazyAttributes):
    """Scores results by LVIS's rules: call `run`, or the three steps that it takes.

    Args:
        lvis_gt: The ground truth, or its path.
        lvis_dt: The results, or a path or list from which each image's best 300 are taken.
        iou_type: "segm" or "bbox".

    Attributes:
        params: The settings, which may be changed before `evaluate`.
        ious: After `evaluate`, the overlaps by image id and category id.
        eval: After `accumulate`, the arrays `precision` and `recall`.
        results: After `summarize`, the figures by name.

    Raises:
        InputError: `iou_type` is unknown, or a file is malformed.

    >>> evaluation = LVISEval("examples/truth.json", "examples/results.json", "bbox")
    >>> evaluation.params.cat_ids
    [1, 2, 3]
    """

    logger = logging.getLogger("lvis.eval")
    ious = LazyAttribute(_build_ious)
    eval = LazyAttribute(_build_eval)
    _frequency_groups: dict[str, Array]
    _matched: MatchedImages | None
    _curves: LazyCurves | None

    _prepare = Unsupported()
    compute_iou = Unsupported()
    evaluate_img = Unsupported()
    _summarize = Unsupported()
    eval_imgs = Unsupported()

    def __init__(
        self,
        lvis_gt: LVIS | str | os.PathLike[str],
        lvis_dt: LVIS | ResultsLike,
        iou_type: str = "segm",
    ) -> None:
        check_choice(iou_type, "iou_type", _IOU_TYPES)
        self.lvis_gt = as_ground_truth(lvis_gt)
        self.lvis_dt = lvis_dt if isinstance(lvis_dt, LVIS) else LVISResults(self.lvis_gt, lvis_dt)
        self.params = Params(iou_type)
        self.params.img_ids = sorted_ids(self.lvis_gt.get_img_ids())
        self.params.cat_ids = sorted_ids(self.lvis_gt.get_cat_ids())
        self.results: OrderedDict[str, float] = OrderedDict()
        self._notices = LibraryNotices("lvis")
        self._forget()

    def run(self) -> None:
        """Call `evaluate`, `accumulate` and `summarize`."""
        self.evaluate()
        self.accumulate()
        self.summarize()

    def evaluate(self) -> None:
        """Match the detections of each image and category to the objects there.

        Raises:
            InputError: An annotation or a setting is malformed, or the ground truth lacks LVIS's
                labels of images or frequencies of categories.
        """
        self.logger.info("Evaluate annotation type *%s*", self.params.iou_type)
        check_not_overridden(self, *_STEPS)
        for dataset in self.lvis_gt, self.lvis_dt:
            check_not_overridden(dataset, *_QUERIES)
        self._forget()
        self.params.img_ids = sorted_ids(set(plain_ids(self.params.img_ids)))
        params = self._evaluated = _as_coco_params(self.params)
        self._frequency_groups = frequency_groups(self.lvis_gt, params.catIds)
        coco = full_protocol(params)
        protocol = replace(
            PROTOCOLS["lvis"],
            iou_type=coco.iou_type,
            iou_thresholds=coco.iou_thresholds,
            area_ranges=coco.area_ranges,
            class_agnostic=coco.class_agnostic,
            max_detections=(),
        )
        self._matched = match_images(self.lvis_gt, self.lvis_dt, params, protocol, self._notices)

    def accumulate(self) -> None:
        """Turn the matches into precision-recall curves, and keep them in `eval`.

        `precision` has the axes IoU threshold, recall threshold, category and area range. `recall`
        lacks the second. A category without objects has -1.

        Raises:
            RuntimeError: `evaluate` has not run.
        """
        self.logger.info("Accumulating evaluation results.")
        if self._matched is None:
            raise RuntimeError("Please run evaluate() first")
        self._evaluated.recThrs = self.params.rec_thrs
        self._curves = self._matched.curves(self._evaluated)
        reset(self, "eval")

    def summarize(self) -> None:
        """Keep the thirteen figures in `results`. One that has no objects to average is -1.

        Raises:
            RuntimeError: `accumulate` has not run.
        """
        if self._curves is None:
            raise RuntimeError("Please run accumulate() first")
        params, limit = self._evaluated, self.params.max_dets

        def keep(rows: dict[str, SummaryRow]) -> None:
            stats = average_rows(list(rows.values()), params, self._read_values, self._notices)
            self.results.update(zip(rows, stats, strict=True))

        precision, recall = SummaryRow("precision", NO_LIMIT), SummaryRow("recall", NO_LIMIT)
        keep({"AP": precision})
        keep({f"AP{iou}": precision._replace(iou_threshold=iou / 100) for iou in (50, 75)})
        keep({f"AP{key}": precision._replace(area=size) for key, size in _SIZES.items()})
        groups = self._frequency_groups
        by_frequency = precision_by_frequency(groups, params, self._read_values, self._notices)
        self.results.update((f"AP{key}", stat) for key, stat in by_frequency.items())
        keep({f"AR@{limit}": recall})
        keep({f"AR{key}@{limit}": recall._replace(area=size) for key, size in _SIZES.items()})

    def get_results(self) -> OrderedDict[str, float]:
        """Return `results`: AP, AP50, AP75, AP by size and by frequency, AR, and AR by size."""
        return self.results

    def print_results(self) -> None:
        """Print `results` as a table."""
        for name, stat in self.results.items():
            suffix = name.partition("@")[0][2:]
            row = SummaryRow(
                "precision" if name.startswith("AP") else "recall",
                self.params.max_dets,
                int(suffix) / 100 if suffix.isdigit() else None,
                suffix if suffix in _SIZES else "all",
            )
            categories = suffix if suffix in FREQUENCIES else "all"
            print(f"{row_label(row, self._evaluated)} catIds={categories:>3}] = {stat:0.3f}")

    def _forget(self) -> None:
        """Drop the last run, so that none of it passes for the result of one that fails."""
        self._evaluated = cocoapi.Params()
        self._frequency_groups = {}
        self._matched = self._curves = None
        self.eval = {}
        reset(self, "ious")

    def _read_values(self, table: str, range_index: int, limit_index: int) -> Floats:
        """Read the curves, which come from `eval` once a caller may have edited that."""
        if self._curves is not None and is_untouched(self, "eval"):
            return self._curves.values(table, range_index, limit_index)
        return self.eval[table][..., range_index]
