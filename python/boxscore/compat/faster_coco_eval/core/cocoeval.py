"""`Params`, and the settings and summary of `faster_coco_eval.core.cocoeval.COCOeval`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore import cocoapi
from boxscore._utils.arrays import ArrayLike, Floats
from boxscore._utils.errors import check_choice
from boxscore.cocoapi._corrections import Correction
from boxscore.cocoapi._summary import Summary, SummaryRow, average_rows, keypoint_rows, row_label
from boxscore.compat._datasets import annotated_category_ids, frequency_groups
from boxscore.compat._evaluator import ForkedEvaluator, LibraryNotices
from boxscore.compat._frequencies import precision_by_frequency
from boxscore.compat.faster_coco_eval.core.coco import COCO, PrintFunction
from boxscore.detection.data.ids import sorted_ids
from boxscore.detection.protocol_options import checked_dilation_ratio
from boxscore.detection.protocols import BOX_AREA_FACTOR, FREQUENCIES, PoseRules, Protocol

__all__ = ["COCOeval", "Params"]

logger = logging.getLogger("faster_coco_eval.core.cocoeval")

_BASE_TYPES = {
    "segm": "segm",
    "bbox": "bbox",
    "boundary": "segm",
    "keypoints": "keypoints",
    "keypoints_crowd": "keypoints",
}
_UNSHARED_FAULTS = (Correction.REPEATED_IDS, Correction.RUN_AFTER_POOLING)
_POSE_LABELS = {
    "keypoints": (
        *("AP_all", "AP_50", "AP_75", "AP_medium", "AP_large"),
        *("AR_all", "AR_50", "AR_75", "AR_medium", "AR_large"),
    ),
    "keypoints_crowd": (
        *("AP_all", "AP_50", "AP_75", "AR_all", "AR_50", "AR_75"),
        *("AP_easy", "AP_medium", "AP_hard"),
    ),
}
_RECALL_LABELS = ("AR_all", "AR_second", "AR_third")
"""The names of recall at the first three limits, where those are COCO's or `lvis_style` is set."""


def _alias(name: str) -> property:
    return property(lambda params: getattr(params, name), doc=f"Another name for `{name}`.")


class Params(cocoapi.Params):
    """The settings of `boxscore.cocoapi.Params`, which can also be read under snake-case names.

    Args:
        iouType: "segm", "bbox", "boundary", "keypoints" or "keypoints_crowd".
        kpt_sigmas: For keypoints, the OKS constant of each point. The default is COCO's.
        ranges: For other types, the area ranges that follow "all", by name. The default is COCO's.

    Raises:
        InputError: `iouType` is unknown.

    >>> Params("boundary", ranges={"tiny": [0, 64]}).area_rng_lbl
    ['all', 'tiny']
    """

    iou_type = _alias("iouType")
    img_ids = _alias("imgIds")
    cat_ids = _alias("catIds")
    iou_thrs = _alias("iouThrs")
    rec_thrs = _alias("recThrs")
    max_dets = _alias("maxDets")
    area_rng = _alias("areaRng")
    area_rng_lbl = _alias("areaRngLbl")
    use_cats = _alias("useCats")
    img_count_lbl = _alias("imgCountLbl")

    def __init__(
        self,
        iouType: str = "segm",
        kpt_sigmas: ArrayLike | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        check_choice(iouType, "iouType", _BASE_TYPES)
        super().__init__(_BASE_TYPES[iouType])
        self.iouType = iouType
        self.imgCountLbl = list(FREQUENCIES)
        if iouType in _POSE_LABELS and kpt_sigmas is not None:
            self.kpt_oks_sigmas = np.array(kpt_sigmas)
        if iouType not in _POSE_LABELS and ranges is not None:
            self.areaRng[1:] = map(list, ranges.values())
            self.areaRngLbl[1:] = ranges

    @property
    def useSegm(self) -> int | None:
        """Deprecated: 1 if `iouType` is "segm". Assigning 1 selects "segm", and 0 "bbox"."""
        return int(self.iouType == "segm")

    @useSegm.setter
    def useSegm(self, value: int | None) -> None:
        if value is not None:
            self.iouType = "segm" if value == 1 else "bbox"


class COCOeval(ForkedEvaluator):
    """The settings and the summary of `COCOeval_faster`, which is the class to use.

    Args:
        cocoGt: The ground truth. Its images and categories become the defaults in `params`.
        cocoDt: The results, as `cocoGt.loadRes` returns them. They may be assigned later.
        iouType, ranges, kpt_oks_sigmas: As in `Params`.
        print_function: Receives each line of the summary, and the messages of progress.
        extra_calc: Whether `accumulate` marks the annotations by their matches, and the summary
            adds `mIoU` and `mAUC`.
        use_area: If false, OKS is scaled by 0.53 of an object's box, and not by its `area`.
        lvis_style: Whether to use LVIS's image labels and report `APr`, `APc` and `APf`. Unlike in
            LVIS's protocol, the limit on detections stays one for each category and image.
        separate_eval: Whether `accumulate` is a step of its own, which reads `_evalImgs_cpp`.
        boundary_dilation_ratio: For boundaries, the width of the band in image diagonals.
        boundary_cpu_count, rle_iou_max_workers: Unused. See `boxscore.set_num_threads`.

    Attributes:
        stats: After `summarize`, the figures that pycocotools has.
        all_stats: After `summarize`, all the figures, in the order of `stats_as_dict`.

    Raises:
        InputError: `iouType` is unknown.

    >>> COCOeval(COCO("examples/truth.json"), iouType="bbox").params.cat_ids
    [1, 2, 3]
    """

    _BASE_TYPES = _BASE_TYPES

    def __init__(
        self,
        cocoGt: cocoapi.COCO | None = None,
        cocoDt: cocoapi.COCO | None = None,
        iouType: str = "segm",
        ranges: Mapping[str, Sequence[float]] | None = None,
        print_function: PrintFunction = logger.info,
        extra_calc: bool = False,
        kpt_oks_sigmas: ArrayLike | None = None,
        use_area: bool = True,
        lvis_style: bool = False,
        separate_eval: bool = False,
        boundary_dilation_ratio: float = 0.02,
        boundary_cpu_count: int = 4,
        rle_iou_max_workers: int = 8,
    ) -> None:
        notices = LibraryNotices("faster-coco-eval", _UNSHARED_FAULTS)
        super().__init__(cocoGt, cocoDt, Params(iouType, kpt_oks_sigmas, ranges), notices)
        self.print_function = print_function
        self.extra_calc = extra_calc
        self.use_area = use_area
        self.lvis_style = bool(lvis_style) and iouType != "keypoints"
        self.separate_eval = separate_eval
        self.boundary_dilation_ratio = boundary_dilation_ratio
        self.all_stats: Floats = np.empty(0)
        if cocoGt is not None and iouType == "keypoints":
            self.params.catIds = sorted_ids(annotated_category_ids(cocoGt))
        for dataset in cocoGt, cocoDt:
            if print_function is print and isinstance(dataset, COCO):
                dataset.print_function = print

    def summarize(self) -> None:
        """Pass each line of the summary to `print_function`, and keep the figures.

        Raises:
            RuntimeError: `accumulate` has not run.
            InputError: For "keypoints_crowd", an image lacks its `crowdIndex`.
        """
        if not self._is_accumulated():
            raise RuntimeError("Please run accumulate() first")
        summary = self._summary()
        for line in summary.text.splitlines():
            self.print_function(line)
        self.all_stats = self.stats = summary.stats
        if self.params.iouType not in _POSE_LABELS:
            additions = 2 + len(FREQUENCIES) * self.lvis_style  # AR_50, AR_75 and LVIS's groups.
            self.stats = summary.stats[:-additions]

    def _protocol(self, coco_protocol: Protocol) -> Protocol:
        changes: dict[str, Any] = {"federated": bool(self.lvis_style)}
        if self.params.iouType == "boundary":
            changes["iou_type"] = "boundary"
            changes["dilation_ratio"] = checked_dilation_ratio(self.boundary_dilation_ratio)
        if not self.use_area:
            changes["poses"] = PoseRules(box_area_factor=BOX_AREA_FACTOR)
        return replace(coco_protocol, **changes)

    def _labels(self) -> list[str]:
        """Return the name of each figure of the summary."""
        params = self.params
        if params.iouType in _POSE_LABELS:
            return list(_POSE_LABELS[params.iouType])
        recalls = [f"AR_{limit}" for limit in params.maxDets]
        if self.lvis_style or params.maxDets == [1, 10, 100]:
            recalls[:3] = _RECALL_LABELS
        sizes = params.areaRngLbl[1:]
        return [
            *("AP_all", "AP_50", "AP_75"),
            *(f"AP_{size}" for size in sizes),
            *recalls,
            *(f"AR_{size}" for size in sizes),
            *("AR_50", "AR_75"),
            *(f"AP{key}" for key in FREQUENCIES if self.lvis_style),
        ]

    def _summary(self) -> Summary:
        params, limit = self.params, self.params.maxDets[-1]
        if params.iouType == "keypoints_crowd":
            return self._crowdpose_summary(limit, "0.3f")
        if params.iouType == "keypoints":
            return self._summarize_rows(keypoint_rows(limit))

        def by_threshold(table: str) -> list[SummaryRow]:
            return [SummaryRow(table, limit, threshold) for threshold in (0.5, 0.75)]

        def by_size(table: str) -> list[SummaryRow]:
            return [SummaryRow(table, limit, area=size) for size in params.areaRngLbl[1:]]

        overall = SummaryRow("precision", limit)
        by_limit = [SummaryRow("recall", each) for each in params.maxDets]
        precisions = self._summarize_rows(
            [overall, *by_threshold("precision"), *by_size("precision")]
        )
        recalls = self._summarize_rows([*by_limit, *by_size("recall"), *by_threshold("recall")])
        if not self.lvis_style:
            stats = np.concatenate([precisions.stats, recalls.stats])
            return Summary(stats, f"{precisions.text}\n{recalls.text}")

        assert self.cocoGt is not None
        groups = frequency_groups(self.cocoGt, params.catIds)
        by_frequency = precision_by_frequency(groups, params, self._read_values, self._notices)
        label = row_label(overall, params)
        lines = [f"{label} catIds={key:>3}] = {ap:0.3f}" for key, ap in by_frequency.items()]
        # The original keeps three places for recall by limit, with 0 in those that it lacks.
        padding = np.zeros(max(0, len(_RECALL_LABELS) - len(by_limit)))
        recall_stats = np.insert(recalls.stats, len(by_limit), padding)
        stats = np.concatenate([precisions.stats, recall_stats, list(by_frequency.values())])
        return Summary(stats, "\n".join([precisions.text, *lines, recalls.text]))

    def _summarize_rows(self, rows: Sequence[SummaryRow]) -> Summary:
        stats = average_rows(rows, self.params, self._read_values, self._notices)
        categories = "catIds=all" if self.lvis_style else ""
        lines = [
            f"{row_label(row, self.params)} {categories}] = {stat:0.3f}"
            for row, stat in zip(rows, stats, strict=True)
        ]
        return Summary(stats, "\n".join(lines))
