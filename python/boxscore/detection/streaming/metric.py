"""`MeanAveragePrecision`: `evaluate` over batches, with the interface of torchmetrics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore._utils.arrays import ArrayLike, as_array, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.streaming import StreamingMetric
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.protocols import MAX_THRESHOLDS, Protocol, checked_limits, choose_protocol
from boxscore.detection.result import DetectionResult
from boxscore.detection.streaming import outputs, slips
from boxscore.detection.streaming.batches import Batch, read_batch
from boxscore.detection.streaming.datasets import as_datasets, as_one_class
from boxscore.detection.streaming.images import SeenImages


class MeanAveragePrecision(StreamingMetric[dict[str, Any]]):
    """COCO's average precision and recall over batches, equal to `evaluate` on the same data.

    Args:
        box_format: "xyxy", "xywh" or "cxcywh", in pixels.
        iou_type: "bbox", "segm", or both in a tuple, which prefixes the keys with their type.
        iou_thresholds, rec_thresholds: By default COCO's 10 overlaps and 101 recalls.
        max_detection_thresholds: Caps on the detections of a class in an image; by default 1, 10
            and 100. Each gets a `mar` figure, and all other figures are taken at the largest.
        class_metrics: Fill `map_per_class` and `mar_100_per_class`, in the order of `classes`.
        extended_summary: Add `ious`, `precision`, `recall` and `scores`.
        average: "macro" averages over classes; "micro" takes all labels for one class.
        backend: Either name that torchmetrics takes. It has no effect.
        sync_on_compute: Gather the batches of all ranks under `torch.distributed`.

    >>> metric = MeanAveragePrecision()
    >>> metric.update(
    ...     [{"boxes": [[0, 0, 10, 8.2]], "scores": [0.9], "labels": [1]}],
    ...     [{"boxes": [[0, 0, 10, 10]], "labels": [1]}],
    ... )
    >>> print("{map:.3f} {map_50:.3f} {map_large}".format(**metric.compute()))
    0.700 1.000 -1.0
    """

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: ArrayLike = None,
        rec_thresholds: ArrayLike = None,
        max_detection_thresholds: ArrayLike = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        sync_on_compute: bool = True,
    ) -> None:
        check_choice(box_format, "box_format", BOX_FORMATS)
        check_choice(average, "average", ("macro", "micro"))
        check_choice(backend, "backend", ("pycocotools", "faster_coco_eval"))
        iou_types: Any = iou_type if isinstance(iou_type, list | tuple) and iou_type else [iou_type]
        for name in iou_types:
            check_choice(name, "iou_type", ("bbox", "segm"))
        self._iou_types = tuple(dict.fromkeys(iou_types))
        self._box_format = box_format if "bbox" in self._iou_types else None
        self._protocol = _protocol(iou_thresholds, rec_thresholds, max_detection_thresholds)
        self._class_metrics, self._extended_summary = bool(class_metrics), bool(extended_summary)
        self._average = average
        super().__init__(sync_on_compute)

    def update(self, preds: Batch, target: Batch) -> None:
        """Add a batch: two lists with a dict for each image, of arrays or tensors on any device.

        Predictions hold `boxes` (N, 4) or `masks` (N, H, W), `scores` (N,) and `labels` (N,).
        Targets hold the same without `scores`, and may hold `iscrowd` (N,), `area` (N,) and
        `image_id`. An image whose id comes again counts once.
        """
        ids, images = read_batch(preds, target, self._box_format, "segm" in self._iou_types)
        self._seen.add(ids, images, is_batch=True)

    def reset(self) -> None:
        self._seen = SeenImages()

    def result(self, iou_type: str | None = None) -> DetectionResult:
        """Return what `evaluate` would, for one IoU type. Gathers ranks as `compute` does."""
        if iou_type is None and len(self._iou_types) == 1:
            iou_type = self._iou_types[0]
        check_choice(iou_type, "iou_type", self._iou_types)
        whole = self._gathered()
        return whole._evaluate(as_datasets(whole._seen.snapshot()), str(iou_type), self._average)

    def _settings(self) -> dict[str, object]:
        return {
            "iou_type": self._iou_types,
            "iou_thresholds": self._protocol.iou_thresholds,
            "rec_thresholds": self._protocol.interpolation.recall_thresholds,
            "max_detection_thresholds": self._protocol.detection_limits,
            "class_metrics": self._class_metrics,
            "extended_summary": self._extended_summary,
            "average": self._average,
        }

    def _merge(self, other: "MeanAveragePrecision") -> None:
        self._seen.merge(other._seen)

    def _compute(self) -> dict[str, Any]:
        datasets = as_datasets(self._seen.snapshot())
        figures: dict[str, Any] = {}
        for iou_type in self._iou_types:
            prefix = f"{iou_type}_" if len(self._iou_types) > 1 else ""
            figures |= {prefix + key: v for key, v in self._figures(datasets, iou_type).items()}
        labels = [category["id"] for category in datasets[0].categories or ()]
        return {**figures, "classes": np.array(labels, np.int32)}

    def _figures(self, datasets: tuple[Dataset, Dataset], iou_type: str) -> dict[str, Any]:
        result, by_class = self._evaluate(datasets, iou_type, self._average), None
        if self._class_metrics:
            is_macro = self._average == "macro"
            by_class = result if is_macro else self._evaluate(datasets, iou_type, "macro")
        return {
            **outputs.summary(result),
            **(outputs.extended_summary(result) if self._extended_summary else {}),
            **outputs.per_class(by_class, self._protocol.detection_limits[-1]),
        }

    def _evaluate(
        self, datasets: tuple[Dataset, Dataset], iou_type: str, average: str
    ) -> DetectionResult:
        if iou_type == "bbox":
            slips.check_boxes(*datasets, self._protocol, str(self._box_format))
        is_pooled = average == "micro"
        truth, found = map(as_one_class, datasets) if is_pooled else datasets
        protocol = replace(self._protocol, iou_type=iou_type, class_agnostic=is_pooled)
        data = pair(truth, found)
        inputs = prepare(data, protocol)
        matches = match_detections(inputs)
        curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
        metrics = summarize(curves, protocol, data.categories)
        result = DetectionResult(metrics, Evaluation(data, protocol, inputs, matches, curves))
        slips.check_labels(truth, found, result.metrics["AP"])
        return result


def _protocol(iou_thresholds: ArrayLike, rec_thresholds: ArrayLike, caps: ArrayLike) -> Protocol:
    protocol = choose_protocol("coco", "bbox", iou_thresholds=iou_thresholds)
    if caps is not None:
        protocol = replace(
            protocol, max_detections=checked_limits(caps, "max_detection_thresholds")
        )
    if rec_thresholds is None:
        return protocol
    grid = as_array(rec_thresholds, "rec_thresholds").astype(np.float64)
    if grid.ndim != 1 or not 1 <= grid.size <= MAX_THRESHOLDS:
        raise InputError(
            f"rec_thresholds must hold 1 to {MAX_THRESHOLDS} numbers, got shape {grid.shape}"
        )
    is_valid = (np.diff(grid, prepend=0) >= 0) & (grid <= 1)
    check_all(is_valid, grid, "rec_thresholds", "rising numbers from 0 to 1")
    interpolation = replace(
        protocol.interpolation,
        description=f"{grid.size}-point",
        recall_thresholds=tuple(grid.tolist()),
    )
    return replace(protocol, interpolation=interpolation)
