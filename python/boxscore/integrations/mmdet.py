"""`CocoMetric`, as in MMDetection 3, without its round trip through JSON files."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.evaluation import CocoMetric as MMDetCocoMetric
from mmdet.evaluation.functional import bbox_overlaps, print_recall_summary
from mmengine.fileio import get_local_path, load
from mmengine.logging import MMLogger
from terminaltables import AsciiTable

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import warn
from boxscore.cocoapi import COCO, COCOeval
from boxscore.cocoapi._coercion import column_id
from boxscore.cocoapi._lazy import LazyFile
from boxscore.cocoapi.coco import lazy_tables
from boxscore.detection.data.ids import sorted_ids
from boxscore.detection.engine.summary import mean_of_terms
from boxscore.detection.protocols import THRESHOLD_TOLERANCE
from boxscore.integrations._mmdet_samples import (
    Prediction,
    Target,
    read_detections,
    read_ground_truth,
)
from boxscore.integrations._proposals import proposal_recalls
from boxscore.integrations._results import Results, check_images
from boxscore.masks import encode

__all__ = ["CocoMetric"]

# mmdet's names for the twelve figures of `COCOeval.stats`. They do not follow `proposal_nums`.
_AP_NAMES = ("mAP", "mAP_50", "mAP_75", "mAP_s", "mAP_m", "mAP_l")
_AR_NAMES = ("AR@100", "AR@300", "AR@1000", "AR_s@1000", "AR_m@1000", "AR_l@1000")
_DIGITS = 3


class CocoMetric(MMDetCocoMetric):  # type: ignore[misc]
    """mmdet's `CocoMetric`, with its options, keys and figures.

    Args:
        ann_file: The COCO ground truth. Without it, the samples' `instances` are the ground truth.
        metric: "bbox", "segm", "proposal" or "proposal_fast", or a list of them.
        classwise: Whether to add each class's AP, under the key "<name>_precision".
        proposal_nums: The limits on detections.
        iou_thrs: The IoU thresholds; by default 0.5 to 0.95.
        metric_items: Which of the twelve figures to return, such as "mAP" or "AR@100".
        format_only: Whether to write the results files and score nothing.
        outfile_prefix: Where to write them. Without it, no file is written.
        file_client_args: Deprecated, and an error, as in mmdet.
        backend_args: The storage back end of `ann_file`.
        collect_device: Where the results of the ranks are gathered: "cpu" or "gpu".
        prefix: What stands before each key; by default "coco".
        sort_categories: Whether labels number the categories by id, not in the file's order.
        use_mp_eval: Has no effect, since the engine uses threads.

    Raises:
        KeyError: A `metric` or one of `metric_items` is unknown.
        InputError: `ann_file` is malformed.

    In a config, one line selects it and keeps the other options of the base config::

        val_evaluator = dict(type="boxscore.integrations.mmdet.CocoMetric")
    """

    def __init__(
        self,
        ann_file: str | None = None,
        metric: str | list[str] = "bbox",
        classwise: bool = False,
        proposal_nums: Sequence[int] = (100, 300, 1000),
        iou_thrs: float | Sequence[float] | None = None,
        metric_items: Sequence[str] | None = None,
        format_only: bool = False,
        outfile_prefix: str | None = None,
        file_client_args: Mapping[str, object] | None = None,
        backend_args: Mapping[str, object] | None = None,
        collect_device: str = "cpu",
        prefix: str | None = None,
        sort_categories: bool = False,
        use_mp_eval: bool = False,
    ) -> None:
        super().__init__(  # It does not get `ann_file`, which it would read with pycocotools.
            metric=metric,
            classwise=classwise,
            proposal_nums=proposal_nums,
            iou_thrs=iou_thrs,
            metric_items=metric_items,
            format_only=format_only,
            outfile_prefix=outfile_prefix,
            file_client_args=file_client_args,
            backend_args=backend_args,
            collect_device=collect_device,
            prefix=prefix,
            use_mp_eval=use_mp_eval,
        )
        for item in metric_items or ():
            if item not in _AP_NAMES + _AR_NAMES:
                raise KeyError(f'metric item "{item}" is not supported')
        self._sort_categories = sort_categories
        self.cat_ids: list[Any] | None = None
        self.img_ids: list[Any] | None = None
        self._coco_api: COCO | None = None
        if ann_file is not None:
            with get_local_path(ann_file, backend_args=backend_args) as path:
                self._coco_api = COCO(path)

    def process(self, data_batch: object, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Keep the predictions of a batch, with masks as run lengths. mmdet's loop calls this.

        Args:
            data_batch: Unused.
            data_samples: For each image, `img_id`, `ori_shape` and `pred_instances`, and without
                `ann_file` also `instances`.
        """
        super().process(data_batch, [_with_encoded_masks(sample) for sample in data_samples])

    def compute_metrics(self, results: Sequence[tuple[Target, Prediction]]) -> dict[str, float]:
        """Score what `process` has kept on all ranks. `evaluate` calls this on the first rank.

        Args:
            results: The ground truth and the predictions of each image.

        Returns:
            The figures under mmdet's keys, rounded as mmdet rounds them.

        Raises:
            InputError: A prediction is malformed, or its image or label is unknown.
        """
        targets = [target for target, _ in results]
        predictions = [prediction for _, prediction in results]
        truth = self._ground_truth(targets)
        names = {category["id"]: category.get("name") for category in _categories(truth)}
        if self.cat_ids is None:
            classes = self.dataset_meta["classes"]
            chosen = [key for key, name in names.items() if len(classes) == 0 or name in classes]
            self.cat_ids = sorted_ids(chosen) if self._sort_categories else chosen

        logger = MMLogger.get_current_instance()
        if self.outfile_prefix is not None:
            self.results2json(predictions, self.outfile_prefix)
        if self.format_only:
            logger.info(f"results are saved in {Path(self.outfile_prefix).parent}")
            return {}

        figures: dict[str, float] = {}
        for metric in self.metrics:
            logger.info(f"Evaluating {metric}...")
            if metric == "proposal_fast":
                figures |= self._fast_proposal_figures(truth, predictions, logger)
                continue
            evaluation = self._evaluate(truth, predictions, metric)
            if self.classwise and metric != "proposal":
                figures |= self._class_figures(evaluation, names, logger)
            figures |= self._summary_figures(evaluation, metric, logger)
        return figures

    def _ground_truth(self, targets: Sequence[Target]) -> COCO:
        if self._coco_api is not None:
            return self._coco_api
        if self.outfile_prefix is not None:
            self.gt_to_coco_json(targets, self.outfile_prefix)
        return read_ground_truth(targets, self.dataset_meta["classes"])

    def _image_ids(self, truth: COCO) -> list[Any]:
        return truth.getImgIds() if self.img_ids is None else self.img_ids

    def _evaluate(self, truth: COCO, predictions: Sequence[Prediction], metric: str) -> COCOeval:
        iou_type = "segm" if metric == "segm" else "bbox"
        evaluation = COCOeval(truth, self._load_results(truth, predictions, iou_type), iou_type)
        params = evaluation.params
        params.imgIds = self._image_ids(truth)
        params.catIds = list(self.cat_ids or ())
        params.maxDets = list(self.proposal_nums)
        params.iouThrs = np.atleast_1d(self.iou_thrs)
        params.useCats = int(metric != "proposal")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    def _load_results(self, truth: COCO, predictions: Sequence[Prediction], iou_type: str) -> COCO:
        """Return the detections, by way of a file only if a subclass writes that in its own way."""
        hooks = "results2json", "xyxy2xywh"
        if all(getattr(type(self), name) is getattr(MMDetCocoMetric, name) for name in hooks):
            return Results(truth, read_detections(predictions, iou_type, self.cat_ids or ()))
        with tempfile.TemporaryDirectory() as folder:
            records = load(self.results2json(predictions, f"{folder}/results")[iou_type])
        if iou_type == "segm":
            for record in records:
                record.pop("bbox", None)  # With a box, a mask would be sized by it.
        return truth.loadRes(records)

    def _summary_figures(
        self, evaluation: COCOeval, metric: str, logger: MMLogger
    ) -> dict[str, float]:
        stats = dict(zip(_AP_NAMES + _AR_NAMES, evaluation.stats, strict=True))
        default_items = _AR_NAMES if metric == "proposal" else _AP_NAMES
        items = default_items if self.metric_items is None else self.metric_items
        # As in mmdet, Python rounds these and numpy the others. They differ on some halves.
        if metric == "proposal":
            return {item: round(float(stats[item]), _DIGITS) for item in items}
        line = " ".join(f"{stats[name]:.{_DIGITS}f}" for name in _AP_NAMES)
        logger.info(f"{metric}_mAP_copypaste: {line}")
        return {f"{metric}_{item}": _rounded(stats[item]) for item in items}

    def _class_figures(
        self, evaluation: COCOeval, names: Mapping[Any, str | None], logger: MMLogger
    ) -> dict[str, float]:
        """Log the six kinds of AP of each class, and return the first."""
        evaluated = evaluation.params.catIds
        if self.cat_ids != evaluated:
            warn(
                "The categories are not listed in the order of their ids. Each class gets its own "
                "AP here. mmdet's own metric then mixes up the classes, so its figures differ"
            )
        figures, rows = {}, [["category", *_AP_NAMES]]
        for category_id in self.cat_ids or ():
            aps = _class_aps(evaluation, evaluated.index(category_id))
            figures[f"{names[category_id]}_precision"] = aps[0]
            rows.append([str(each) for each in (names[category_id], *aps)])
        logger.info(f"\n{AsciiTable(rows).table}")
        return figures

    def _fast_proposal_figures(
        self, truth: COCO, predictions: Sequence[Prediction], logger: MMLogger
    ) -> dict[str, float]:
        limits, thresholds = self.proposal_nums, np.atleast_1d(self.iou_thrs)
        overlaps = _proposal_overlaps(truth, self._image_ids(truth), predictions)
        recalls = proposal_recalls(overlaps, limits, thresholds)
        print_recall_summary(recalls, limits, thresholds, logger=logger)
        averages = zip(limits, recalls.mean(axis=1).tolist(), strict=True)
        figures = {f"AR@{limit}": average for limit, average in averages}
        logger.info("".join(f"\n{key}\t{average:.4f}" for key, average in figures.items()))
        return figures


def _with_encoded_masks(sample: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a sample whose masks are RLEs, which mmdet would make far more slowly."""
    instances = sample["pred_instances"]
    masks = instances.get("masks")
    if not isinstance(masks, torch.Tensor):
        return sample
    pixels = masks.byte() if masks.is_floating_point() else masks  # mmdet truncates too.
    rles = encode(pixels) if len(pixels) else []
    return {**sample, "pred_instances": {**dict(instances.items()), "masks": rles}}


def _categories(truth: COCO) -> Sequence[Mapping[str, Any]]:
    """Return the records of the categories, without building those of a file's annotations."""
    lazy = lazy_tables(truth)
    return lazy.categories if isinstance(lazy, LazyFile) else truth.dataset.get("categories", [])


def _class_aps(evaluation: COCOeval, class_index: int) -> list[float]:
    """Return the figures that `_AP_NAMES` lists for one class, with NaN for undefined ones."""
    precision = evaluation.eval["precision"][:, :, class_index, :, -1]
    any_size, *by_size = np.moveaxis(precision, -1, 0)
    thresholds = evaluation.params.iouThrs
    by_threshold = [any_size[abs(thresholds - at) < THRESHOLD_TOLERANCE] for at in (0.5, 0.75)]
    blocks: list[Floats] = [any_size, *by_threshold, *by_size]
    return [_rounded(mean_of_terms(block[block > -1])) for block in blocks]


def _rounded(figure: float) -> float:
    return float(np.round(figure, _DIGITS))


def _proposal_overlaps(
    truth: COCO, image_ids: Sequence[Any], predictions: Sequence[Prediction]
) -> Iterator[Array]:
    """Yield each image's IoU of objects (not crowds or ignored ones) and proposals, in float32."""
    proposals = {column_id(each["img_id"]): each["bboxes"] for each in predictions}
    check_images(truth, list(proposals))
    for image_id in image_ids:
        annotations = truth.imgToAnns.get(image_id, ())
        objects = [each for each in annotations if not (each.get("ignore") or each.get("iscrowd"))]
        corners = [[x, y, x + w, y + h] for x, y, w, h in (each["bbox"] for each in objects)]
        boxes = proposals.get(column_id(image_id), np.empty((0, 4)))
        with np.errstate(all="ignore"):  # A proposal that is not finite matches nothing.
            overlaps = bbox_overlaps(np.reshape(corners, (-1, 4)), boxes)
        yield overlaps
