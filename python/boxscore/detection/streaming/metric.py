"""`MeanAveragePrecision`: `evaluate` over batches, with the interface of torchmetrics."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.arrays import ArrayLike, as_array, check_all
from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.repeats import Share
from boxscore._utils.streaming import StreamingMetric
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.checks import check_evaluation
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.protocols import MAX_THRESHOLDS, Protocol, checked_limits, choose_protocol
from boxscore.detection.result import DetectionResult
from boxscore.detection.streaming import outputs
from boxscore.detection.streaming.batches import BatchReader, ImageDict
from boxscore.detection.streaming.datasets import Datasets, as_datasets
from boxscore.detection.streaming.images import SeenImages, in_dataset_order

Figures: TypeAlias = dict[str, Any]
"""The keys of torchmetrics. The key decides whether its value is a scalar, an array or a dict."""


class MeanAveragePrecision(StreamingMetric[Figures]):
    """COCO's average precision and recall over batches, equal to `evaluate` on the same data.

    `compute` returns a dict with the keys of torchmetrics, such as `map`, `map_50` and `mar_100`,
    in which an undefined figure is -1. `result` returns what `evaluate` would.

    Args:
        box_format: "xyxy", "xywh" or "cxcywh", in pixels.
        iou_type: "bbox", "segm", or both in a tuple, which prefixes the keys with their type.
        iou_thresholds: The IoU thresholds that AP is averaged over; by default COCO's ten.
        rec_thresholds: The rising recalls at which precision is sampled; by default COCO's 101.
        max_detection_thresholds: Limits on the detections of a class in an image; by default 1, 10
            and 100. Each gets a `mar` figure, and all other figures are taken at the largest.
        class_metrics: Fill `map_per_class` and `mar_100_per_class`, in the order of `classes`.
        extended_summary: Add `ious`, `precision`, `recall` and `scores`.
        average: "macro" averages over classes; "micro" takes all labels for one class.
        backend: Either name that torchmetrics takes. It has no effect.
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all.
        drop_repeats: Where images have no ids, leave out the padding of `DistributedSampler`, and
            ranks that hold the same images as another. Images with ids always count once.

    Raises:
        InputError: If an option is invalid.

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
        iou_thresholds: ArrayLike | None = None,
        rec_thresholds: ArrayLike | None = None,
        max_detection_thresholds: ArrayLike | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        sync_on_compute: bool = True,
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        check_choice(box_format, "box_format", BOX_FORMATS)
        check_choice(average, "average", ("macro", "micro"))
        check_choice(backend, "backend", ("pycocotools", "faster_coco_eval"))
        self._box_format = box_format
        self._iou_types = _checked_iou_types(iou_type)
        self._protocol = _protocol(iou_thresholds, rec_thresholds, max_detection_thresholds)
        self._class_metrics = bool(class_metrics)
        self._extended_summary = bool(extended_summary)
        self._average = average
        self._reader = BatchReader(box_format, self._iou_types)
        super().__init__(sync_on_compute, process_group, drop_repeats)

    def update(self, preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> None:
        """Add a batch: two lists with a dict for each image, of arrays or tensors on any device.

        Args:
            preds: Each holds `boxes` (N, 4) or `masks` (N, H, W), `scores` (N,) and `labels` (N,).
                NaN and infinite values are scored, and `compute` warns of them.
            target: Each holds the same without `scores`, and may hold `iscrowd` (N,), `area` (N,)
                and `image_id`. An image whose id comes again counts once.

        Raises:
            InputError: If a key is missing, a shape is wrong or a target is not finite. The metric
                is then unchanged.

        >>> metric = MeanAveragePrecision()
        >>> nothing = {"boxes": [], "scores": [], "labels": []}
        >>> metric.update([nothing], [{"boxes": [[0, 0, 10, 10]], "labels": [1], "image_id": 7}])
        >>> float(metric.compute()["map"])
        0.0
        """
        self._images.add(self._reader.read(preds, target), warn_of_changes=True)

    def reset(self) -> None:
        """Forget all batches, as is needed before each epoch.

        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [1]}
        >>> metric.update([image], [image])
        >>> metric.reset()
        >>> float(metric.compute()["map"])
        -1.0
        """
        self._images = SeenImages()

    def result(self, iou_type: str | None = None) -> DetectionResult:
        """Score all batches so far as `evaluate` would. As with `compute`, all ranks must call it.

        Args:
            iou_type: One of the metric's IoU types. It may be left out if there is only one.

        Returns:
            The figures, with those of each class, the curves and the protocol.

        Raises:
            InputError: If `iou_type` is not one of the metric's.

        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [1]}
        >>> metric.update([image], [image])
        >>> metric.result().protocol["images"]
        1
        """
        if iou_type is None and len(self._iou_types) == 1:
            iou_type = self._iou_types[0]
        check_choice(iou_type, "iou_type", self._iou_types)
        whole = self._gathered()
        result = whole._evaluate(as_datasets(whole._images.by_id), str(iou_type), self._average)
        whole._record_repeats(result)
        return result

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
        self._images.add(other._images.to_list())

    def _shares(self) -> dict[str, Share]:
        share = self._images.share()
        return {} if share is None else {"images": share}

    def _drop_last(self, name: str) -> None:
        self._images.drop_last()

    def _merge_ranks(self, later_ranks: Iterable["MeanAveragePrecision"]) -> None:
        ranks = [metric._images.to_list() for metric in (self, *later_ranks)]
        self.reset()
        self._images.add(in_dataset_order(ranks))

    def _compute(self) -> Figures:
        datasets = as_datasets(self._images.by_id)
        figures: Figures = {}
        for iou_type in self._iou_types:
            prefix = f"{iou_type}_" if len(self._iou_types) > 1 else ""
            for key, value in self._figures(datasets, iou_type).items():
                figures[prefix + key] = value
        labels = [category["id"] for category in datasets.ground_truth.categories or ()]
        figures["classes"] = np.array(labels, np.int32)
        return figures

    def _figures(self, datasets: Datasets, iou_type: str) -> Figures:
        """Compute all figures of one IoU type."""
        result = self._evaluate(datasets, iou_type, self._average)
        figures: Figures = outputs.summary(result.metrics)
        if self._extended_summary:
            figures |= outputs.extended_summary(result.evaluation)

        if not self._class_metrics:
            by_class = None
        elif self._average == "macro":
            by_class = result.evaluation
        else:
            by_class = self._evaluate(datasets, iou_type, "macro").evaluation
        return figures | outputs.per_class(by_class, self._protocol.detection_limits[-1])

    def _evaluate(self, datasets: Datasets, iou_type: str, average: str) -> DetectionResult:
        """Run the steps of `evaluate`, but let nothing that the detector predicted raise."""
        is_pooled = average == "micro"
        if is_pooled:
            datasets = datasets.as_one_class()
        protocol = replace(self._protocol, iou_type=iou_type, class_agnostic=is_pooled)
        data = pair(datasets.ground_truth, datasets.detections)

        inputs = prepare(data, protocol, strict=False)
        matches = match_detections(inputs)
        curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
        metrics = summarize(curves, protocol, data.categories)

        check_evaluation(
            data, protocol, inputs, metrics["AP"], strict=False, box_format=self._box_format
        )
        return DetectionResult(metrics, Evaluation(data, protocol, inputs, matches, curves))


def _checked_iou_types(iou_type: str | Sequence[str]) -> tuple[str, ...]:
    """Return the one or two IoU types that were given, each once."""
    is_several = isinstance(iou_type, list | tuple) and len(iou_type) > 0
    names = list(iou_type) if is_several else [iou_type]
    for name in names:
        check_choice(name, "iou_type", ("bbox", "segm"))
    return tuple(dict.fromkeys(map(str, names)))


def _protocol(
    iou_thresholds: ArrayLike | None,
    rec_thresholds: ArrayLike | None,
    max_detection_thresholds: ArrayLike | None,
) -> Protocol:
    """Return COCO's protocol, with those of the options that were given."""
    protocol = choose_protocol("coco", "bbox", iou_thresholds=iou_thresholds)
    if max_detection_thresholds is not None:
        limits = checked_limits(max_detection_thresholds, "max_detection_thresholds")
        protocol = replace(protocol, max_detections=limits)
    if rec_thresholds is not None:
        recalls = _checked_recalls(rec_thresholds)
        interpolation = replace(
            protocol.interpolation, description=f"{len(recalls)}-point", recall_thresholds=recalls
        )
        protocol = replace(protocol, interpolation=interpolation)
    return protocol


def _checked_recalls(rec_thresholds: ArrayLike) -> tuple[float, ...]:
    recalls = as_array(rec_thresholds, "rec_thresholds").astype(np.float64)
    if recalls.ndim != 1 or not 1 <= recalls.size <= MAX_THRESHOLDS:
        raise InputError(
            f"rec_thresholds must hold 1 to {MAX_THRESHOLDS} numbers, got shape {recalls.shape}"
        )
    is_valid = (np.diff(recalls, prepend=0) >= 0) & (recalls <= 1)
    check_all(is_valid, recalls, "rec_thresholds", "rising numbers from 0 to 1")
    return tuple(recalls.tolist())
