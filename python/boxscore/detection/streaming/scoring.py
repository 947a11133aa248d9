"""Score the datasets of a training loop with the steps of `evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.arrays import ArrayLike, as_array, check_all
from boxscore._utils.errors import InputError, WarnOnTopic, check_choice, warn_every_time
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.checks import check_evaluation
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.protocol_options import MAX_THRESHOLDS, checked_limits
from boxscore.detection.protocols import Protocol, choose_protocol
from boxscore.detection.result import DetectionResult
from boxscore.detection.streaming import outputs
from boxscore.detection.streaming.datasets import Datasets

Figures: TypeAlias = dict[str, Any]
"""The keys of torchmetrics. The key decides whether its value is a scalar, an array or a dict."""

_IOU_TYPES = ("bbox", "segm", "keypoints", "rotated")
_PROTOCOLS = ("coco", "voc07", "voc12", "ultralytics", "ultralytics-legacy")
"""Those that need no records of images or categories, which batches do not have."""


class Scorer:
    """The checked options of `MeanAveragePrecision`, which describes them, and their use."""

    def __init__(
        self,
        box_format: str,
        iou_type: str | Sequence[str],
        iou_thresholds: ArrayLike | None,
        rec_thresholds: ArrayLike | None,
        max_detection_thresholds: ArrayLike | None,
        class_metrics: bool,
        extended_summary: bool,
        average: str,
        backend: str,
        sigmas: ArrayLike | None = None,
        protocol: str = "coco",
    ) -> None:
        check_choice(protocol, "protocol", _PROTOCOLS)
        if protocol != "coco" and (extended_summary or rec_thresholds is not None):
            raise InputError(
                "extended_summary and rec_thresholds apply only to protocol 'coco', got "
                f"{protocol!r}. Under any protocol, result() has the curves"
            )
        check_choice(box_format, "box_format", BOX_FORMATS)
        check_choice(average, "average", ("macro", "micro"))
        check_choice(backend, "backend", ("pycocotools", "faster_coco_eval"))
        self.iou_types = _checked_iou_types(iou_type)
        if sigmas is not None and "keypoints" not in self.iou_types:
            raise InputError(f"sigmas must come with iou_type 'keypoints', got {iou_type!r}")
        self.protocols = {
            name: _protocol(
                protocol, name, iou_thresholds, rec_thresholds, max_detection_thresholds, sigmas
            )
            for name in self.iou_types
        }
        self.box_format = box_format
        self.class_metrics = bool(class_metrics)
        self.extended_summary = bool(extended_summary)
        self.average = average

    @property
    def sigmas(self) -> tuple[float, ...]:
        """The spread of each keypoint, or nothing if poses are not scored."""
        protocol = self.protocols.get("keypoints")
        return protocol.sigmas if protocol and protocol.sigmas else ()

    def settings(self) -> dict[str, object]:
        """Return the options on which two metrics must agree to merge."""
        first = self.protocols[self.iou_types[0]]
        return {
            "protocol": first.name,
            "iou_type": self.iou_types,
            "iou_thresholds": first.iou_thresholds,
            "rec_thresholds": first.interpolation.recall_thresholds,
            "max_detection_thresholds": [each.max_detections for each in self.protocols.values()],
            "class_metrics": self.class_metrics,
            "extended_summary": self.extended_summary,
            "average": self.average,
            "sigmas": self.sigmas,
        }

    def result(self, datasets: Datasets, iou_type: str | None) -> DetectionResult:
        """Return what `evaluate` would for one IoU type, which may be None if there is only one."""
        if iou_type is None and len(self.iou_types) == 1:
            iou_type = self.iou_types[0]
        check_choice(iou_type, "iou_type", self.iou_types)
        return self._evaluate(datasets, str(iou_type), self.average, warn_every_time)

    def figures(self, datasets: Datasets) -> Figures:
        """Compute the figures of all IoU types, under the keys of torchmetrics."""
        has_prefix = len(self.iou_types) > 1
        warn_once = _warn_once()
        figures: Figures = {}
        for iou_type in self.iou_types:
            for key, value in self._figures_of_type(datasets, iou_type, warn_once).items():
                figures[f"{iou_type}_{key}" if has_prefix else key] = value
        labels = [category["id"] for category in datasets.ground_truth.categories or ()]
        figures["classes"] = outputs.classes(labels)
        return figures

    def _figures_of_type(self, datasets: Datasets, iou_type: str, warn: WarnOnTopic) -> Figures:
        protocol = self.protocols[iou_type]
        result = self._evaluate(datasets, iou_type, self.average, warn)
        figures: Figures = outputs.summary(result.metrics, protocol)
        if self.extended_summary:
            figures |= outputs.extended_summary(result.evaluation)

        if not self.class_metrics:
            by_class = None
        elif self.average == "macro":
            by_class = result.evaluation
        else:
            by_class = self._evaluate(datasets, iou_type, "macro", warn).evaluation
        return figures | outputs.per_class(by_class, protocol)

    def _evaluate(
        self, datasets: Datasets, iou_type: str, average: str, warn: WarnOnTopic
    ) -> DetectionResult:
        """Run the steps of `evaluate`, but let nothing that the detector predicted raise."""
        is_pooled = average == "micro"
        if is_pooled:
            datasets = datasets.as_one_class()
        protocol = replace(self.protocols[iou_type], class_agnostic=is_pooled)
        data = pair(datasets.ground_truth, datasets.detections)

        inputs = prepare(data, protocol, strict=False, warn=warn)
        matches = match_detections(inputs)
        curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
        evaluation = Evaluation(data, protocol, inputs, matches, curves)
        metrics = summarize(evaluation)

        check_evaluation(
            data,
            protocol,
            inputs,
            metrics["AP"],
            strict=False,
            box_format=self.box_format,
            warn=warn,
        )
        return DetectionResult(metrics, evaluation)


def _warn_once() -> WarnOnTopic:
    """Return a function that warns without repeating itself, for several evaluations of one set."""
    given: set[str] = set()

    def warn_once(topic: str, message: str) -> None:
        # The warning on non-finite predictions names the fields of its own IoU type.
        key = topic if topic == "non-finite" else message
        if key not in given:
            given.add(key)
            warn_every_time(topic, message)

    return warn_once


def _checked_iou_types(iou_type: str | Sequence[str]) -> tuple[str, ...]:
    """Return the IoU types that were given, each once."""
    is_several = isinstance(iou_type, list | tuple) and len(iou_type) > 0
    given = list(iou_type) if is_several else [iou_type]
    for name in given:
        check_choice(name, "iou_type", _IOU_TYPES)
    names = tuple(dict.fromkeys(map(str, given)))
    if "rotated" in names and len(names) > 1:
        raise InputError(
            "iou_type must not join 'rotated' with another type, since the key 'boxes' then holds "
            f"rotated boxes, got {iou_type!r}"
        )
    return names


def _protocol(
    name: str,
    iou_type: str,
    iou_thresholds: ArrayLike | None,
    rec_thresholds: ArrayLike | None,
    max_detection_thresholds: ArrayLike | None,
    sigmas: ArrayLike | None,
) -> Protocol:
    """Return a protocol for one IoU type, with those of the options that were given."""
    if iou_type != "keypoints":
        sigmas = None
    protocol = choose_protocol(name, iou_type, iou_thresholds=iou_thresholds, sigmas=sigmas)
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
