"""Right and wrong at one threshold of overlap, which is where every analysis of errors starts."""

import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.inputs import NO_LABELS, MatchInputs, Selection
from boxscore.detection.engine.matching import (
    FALSE_POSITIVE,
    TRUE_POSITIVE,
    matched_pairs,
)
from boxscore.detection.protocols import overlap_name


class Verdicts:
    """The evaluation's own matches, for objects of all sizes. Arrays have an entry for each row.

    Matching goes by falling score, so leaving out low scores changes no other detection's fate.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        iou_threshold: float | None,
        score_threshold: float | None = None,
    ) -> None:
        index = evaluation.protocol.threshold_index(iou_threshold)
        self.evaluation, self.matches = evaluation, evaluation.matches
        self.iou_threshold = evaluation.protocol.iou_thresholds[index]
        self.score_threshold = None if score_threshold is None else as_score(score_threshold)
        self.scores = evaluation.inputs.detections.score
        self.status = self.matches.status(index, len(self.scores))
        if self.score_threshold is not None:
            self.status *= self.scores >= self.score_threshold
        self.object_classes = evaluation.inputs.classes_of(evaluation.inputs.objects)
        self.detection_classes = evaluation.inputs.classes_of(evaluation.inputs.detections)

    @property
    def least_overlap(self) -> float:
        """As in the matcher, a threshold of 1 leaves room for rounding."""
        return min(self.iou_threshold, 1 - 1e-10)

    @cached_property
    def is_counted(self) -> Array:
        """Whether an object is there to be found."""
        return self.evaluation.inputs.objects.scored_ranges & 1 > 0

    @cached_property
    def is_found(self) -> Array:
        # A ranking does not keep whom each hit found. Matching just the hits again is quick.
        hits = self._inputs(self.is_counted, self.status == TRUE_POSITIVE)
        classes = Selection(self.evaluation.protocol.class_agnostic)
        is_found = np.zeros(len(self.is_counted), bool)
        is_found[matched_pairs(hits._replace(selection=classes))["object"]] = True
        return is_found

    @property
    def is_unfound(self) -> Array:
        return self.is_counted & ~self.is_found

    @property
    def is_false(self) -> Array:
        return self.status == FALSE_POSITIVE

    def across_classes(self, objects: Array, detections: Array) -> MatchInputs:
        """A inputs of the flagged rows, in which all have one class."""
        inputs = self._inputs(objects, detections)
        return inputs._replace(
            categories=1,
            objects=inputs.objects._replace(category=np.zeros(len(objects), np.int32)),
            detections=inputs.detections._replace(category=np.zeros(len(detections), np.int32)),
        )

    def count_by_class(self, classes: Array) -> Array:
        return np.bincount(classes, minlength=len(self.evaluation.classes))

    def describe(self, metric: str, **options: Any) -> dict[str, Any]:
        """The `protocol` of a result that is made from these verdicts."""
        return {
            "metric": metric,
            "iou_threshold": self.iou_threshold,
            "score_threshold": self.score_threshold,
            **options,
            "evaluation": self.evaluation.protocol.to_dict(),
            "version": __version__,
        }

    def _inputs(self, objects: Array, detections: Array) -> MatchInputs:
        """Caps and the like have had their say in who is flagged, so they are left out."""
        inputs = self.evaluation.inputs
        return inputs._replace(
            objects=inputs.objects._replace(
                image=_only(objects, inputs.objects.image), ranges=inputs.objects.ranges & 1
            ),
            detections=inputs.detections._replace(image=_only(detections, inputs.detections.image)),
            iou_thresholds=(self.iou_threshold,),
            area_ranges=inputs.area_ranges[:1],
            selection=Selection(),
            absent=NO_LABELS,
            not_exhaustive=NO_LABELS,
        )


def as_score(value: object) -> float:
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"score_threshold must be a number, got {value!r}")
    return float(value)


def conditions(protocol: dict[str, Any]) -> str:
    """The thresholds of what `Verdicts.describe` gave, for a title."""
    words = f"{overlap_name(protocol['evaluation']['iou_type'])} {protocol['iou_threshold']:.2f}"
    score = protocol["score_threshold"]
    return f"{words}, scores from {score:.3g}" if isinstance(score, float) else words


def _only(flags: Array, images: Array) -> Array:
    """-1 where there is no flag. With scattered flags this is far quicker than `where`."""
    return images | (flags.view(np.int8) - np.int8(1))
