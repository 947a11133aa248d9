"""Right and wrong at one threshold of overlap, which is where every analysis of errors starts."""

import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.detection.data.pairing import Labels
from boxscore.detection.engine.problem import Problem
from boxscore.detection.engine.ranking import FALSE_POSITIVE, TRUE_POSITIVE, Ranking
from boxscore.detection.engine.scene import NO_LABELS, Scene, Selection
from boxscore.detection.protocols import overlap_name


class Verdicts:
    """The evaluation's own matches, for objects of all sizes. Arrays have an entry for each row.

    Matching goes by falling score, so leaving out low scores changes no other detection's fate.
    """

    def __init__(
        self,
        problem: Problem,
        ranking: Ranking,
        iou_threshold: float | None,
        score_threshold: float | None = None,
    ) -> None:
        index = problem.protocol.threshold_index(iou_threshold)
        self.problem, self.ranking = problem, ranking
        self.iou_threshold = problem.protocol.iou_thresholds[index]
        self.score_threshold = None if score_threshold is None else as_score(score_threshold)
        self.scores = problem.scene.detections.score
        self.fates = ranking.fates(index, len(self.scores))
        if self.score_threshold is not None:
            self.fates *= self.scores >= self.score_threshold
        self.object_classes = classes_of(problem, problem.pairing.objects)
        self.detection_classes = classes_of(problem, problem.pairing.detections)

    @property
    def least_overlap(self) -> float:
        """As in the matcher, a threshold of 1 leaves room for rounding."""
        return min(self.iou_threshold, 1 - 1e-10)

    @cached_property
    def is_counted(self) -> Array:
        """Whether an object is there to be found."""
        return self.problem.scene.objects.scored_ranges & 1 > 0

    @cached_property
    def is_found(self) -> Array:
        # A ranking does not keep whom each hit found. Matching just the hits again is quick.
        hits = self._scene(self.is_counted, self.fates == TRUE_POSITIVE)
        classes = Selection(self.problem.protocol.class_agnostic)
        is_found = np.zeros(len(self.is_counted), bool)
        is_found[hits._replace(selection=classes).pairs()["object"]] = True
        return is_found

    @property
    def is_unfound(self) -> Array:
        return self.is_counted & ~self.is_found

    @property
    def is_false(self) -> Array:
        return self.fates == FALSE_POSITIVE

    def across_classes(self, objects: Array, detections: Array) -> Scene:
        """A scene of the flagged rows, in which all have one class."""
        scene = self._scene(objects, detections)
        return scene._replace(
            categories=1,
            objects=scene.objects._replace(category=np.zeros(len(objects), np.int32)),
            detections=scene.detections._replace(category=np.zeros(len(detections), np.int32)),
        )

    def count_by_class(self, classes: Array) -> Array:
        return np.bincount(classes, minlength=len(self.problem.classes))

    def describe(self, metric: str, **options: Any) -> dict[str, Any]:
        """The `protocol` of a result that is made from these verdicts."""
        return {
            "metric": metric,
            "iou_threshold": self.iou_threshold,
            "score_threshold": self.score_threshold,
            **options,
            "evaluation": self.problem.protocol.to_dict(),
            "version": __version__,
        }

    def _scene(self, objects: Array, detections: Array) -> Scene:
        """Caps and the like have had their say in who is flagged, so they are left out."""
        scene = self.problem.scene
        return scene._replace(
            objects=scene.objects._replace(
                image=_only(objects, scene.objects.image), ranges=scene.objects.ranges & 1
            ),
            detections=scene.detections._replace(image=_only(detections, scene.detections.image)),
            thresholds=(self.iou_threshold,),
            area_ranges=scene.area_ranges[:1],
            selection=Selection(),
            absent=NO_LABELS,
            not_exhaustive=NO_LABELS,
        )


def classes_of(problem: Problem, labels: Labels) -> Array:
    return np.zeros_like(labels.category) if problem.protocol.class_agnostic else labels.category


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
