"""Which detections are right and wrong at one IoU threshold. The analyses start from this."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.tables import format_exactly, format_iou_threshold
from boxscore.detection.analysis.thresholds import (
    NO_TARGETS,
    Conditions,
    Targets,
    as_score_threshold,
    best_threshold,
    round_threshold,
)
from boxscore.detection.data.columns import Id
from boxscore.detection.data.ids import format_ids
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import GEOMETRIES, Repairs
from boxscore.detection.engine.inputs import NO_LABELS, Detections, MatchInputs, Selection
from boxscore.detection.engine.matching import FALSE_POSITIVE, TRUE_POSITIVE, matched_pairs
from boxscore.detection.protocols import overlap_name

ScoreThreshold: TypeAlias = float | Mapping[int, float] | Mapping[str, float] | Mapping[Id, float]
"""One score threshold, or one for each class by its id or its name."""

GIVEN_PER_CLASS = "given_per_class"
"""What a `protocol` records as the `score_threshold` if each class was given its own."""


@dataclass(frozen=True, eq=False)
class MatchStatus:
    """An evaluation's matches at one IoU threshold, for objects of all sizes.

    Each array has an entry for every detection, or every object, in the order of the input. A
    detection that is ignored or under the score threshold is neither a true nor a false positive.
    """

    evaluation: Evaluation
    iou_threshold: float
    is_true_positive: Array
    is_false_positive: Array
    detection_classes: Array
    object_classes: Array
    is_counted: Array
    """Whether each object is to be found, rather than ignored."""
    is_matched: Array
    """The true positives of all scores."""
    score_threshold: float | None = None
    rounded_threshold: float | None = None
    """The form of `score_threshold` to print. It keeps the same detections."""
    class_thresholds: Floats | None = None
    """A score threshold for each class, in place of `score_threshold`."""

    @property
    def scores(self) -> Floats:
        """The score of each detection."""
        return self.evaluation.inputs.detections.score

    @property
    def reaches_threshold(self) -> Array:
        """Whether each detection's score reaches its threshold. Without one, all do."""
        if self.class_thresholds is not None:
            # A detection whose class is not scored has the index -1.
            return self.scores >= np.append(self.class_thresholds, np.inf)[self.detection_classes]
        if self.score_threshold is not None:
            return self.scores >= self.score_threshold
        return np.ones(len(self.scores), bool)

    @property
    def is_positive(self) -> Array:
        """Whether each detection counts, as a true or a false positive."""
        return self.is_true_positive | self.is_false_positive

    @property
    def num_truth(self) -> Array:
        """The number of objects to find in each class."""
        return self.evaluation.matches.object_counts[0]

    @property
    def min_overlap(self) -> float:
        """The overlap that a match needs. As in the matcher, 1 leaves room for rounding."""
        return min(self.iou_threshold, 1 - 1e-10)

    @property
    def conditions(self) -> Conditions:
        """The two thresholds in words."""
        name = overlap_name(self.evaluation.protocol.iou_type)
        overlap = f"{name} {format_iou_threshold(self.iou_threshold)}"
        if self.class_thresholds is not None:
            return Conditions(overlap, "scores from each class's threshold")
        if self.rounded_threshold is None:
            return Conditions(overlap, "all scores")
        return Conditions(overlap, f"scores from {format_exactly(self.rounded_threshold, 3)}")

    def count_by_class(self, classes: Array) -> Array:
        """Count how often each class of the evaluation occurs in `classes`."""
        return np.bincount(classes, minlength=len(self.evaluation.classes))

    def count_by_image(self) -> dict[str, Array]:
        """Count each image's `tp`, `fp` and `fn`."""
        inputs = self.evaluation.inputs
        tp = np.bincount(inputs.detections.image[self.is_true_positive], minlength=inputs.images)
        fp = np.bincount(inputs.detections.image[self.is_false_positive], minlength=inputs.images)
        objects = np.bincount(inputs.objects.image[self.is_counted], minlength=inputs.images)
        return {"tp": tp, "fp": fp, "fn": objects - tp}

    def describe(self, metric: str, **options: object) -> dict[str, Any]:
        """Return the `protocol` of an analysis of these matches."""
        is_shared = self.class_thresholds is None
        return {
            "metric": metric,
            "iou_threshold": self.iou_threshold,
            "score_threshold": self.score_threshold if is_shared else GIVEN_PER_CLASS,
            **options,
            "evaluation": self.evaluation.protocol.to_dict(),
            "version": __version__,
        }


def match_status(
    evaluation: Evaluation,
    iou_threshold: float | None,
    score_threshold: ScoreThreshold | None = None,
    *,
    subset: int = 0,
) -> MatchStatus:
    """Read an evaluation's matches at one of its IoU thresholds, by default the first.

    `subset` chooses among the subsets of the detections, where the inputs have a `presence`.
    """
    inputs = evaluation.inputs
    index = evaluation.protocol.threshold_index(iou_threshold)
    codes = evaluation.matches.status(index, len(inputs.detections.score), subset)
    is_true_positive = codes == TRUE_POSITIVE
    status = MatchStatus(
        evaluation,
        evaluation.protocol.iou_thresholds[index],
        is_true_positive=is_true_positive,
        is_false_positive=codes == FALSE_POSITIVE,
        detection_classes=inputs.classes_of(inputs.detections),
        object_classes=inputs.classes_of(inputs.objects),
        is_counted=(inputs.objects.scored_ranges & 1) != 0,
        is_matched=is_true_positive,
    )
    return status if score_threshold is None else keep_scores_from(status, score_threshold)


def keep_scores_from(status: MatchStatus, score_threshold: ScoreThreshold) -> MatchStatus:
    """Leave out the detections that score less than a threshold, or NaN.

    The others keep their status. Where matching goes by falling score, that is also the status that
    they would get in an evaluation of them alone.
    """
    if isinstance(score_threshold, Mapping):
        status = replace(status, class_thresholds=_class_thresholds(status, score_threshold))
    else:
        threshold = as_score_threshold(score_threshold)
        rounded = round_threshold(threshold, status.scores.compress(status.is_positive))
        status = replace(status, score_threshold=threshold, rounded_threshold=rounded)
    is_kept = status.reaches_threshold
    return replace(
        status,
        is_true_positive=status.is_true_positive & is_kept,
        is_false_positive=status.is_false_positive & is_kept,
    )


def keep_best_scores(status: MatchStatus, targets: Targets = NO_TARGETS) -> MatchStatus:
    """Apply the `best_threshold` for all classes together."""
    rows = np.flatnonzero(status.is_positive)
    scores, is_true_positive = status.scores.take(rows), status.is_true_positive.take(rows)
    threshold = best_threshold(scores, is_true_positive, status.num_truth.sum(), targets)
    return keep_scores_from(status, threshold)


def true_positive_pairs(status: MatchStatus) -> Array:
    """Return the `matched_pairs` of the true positives."""
    # An evaluation does not keep which object each detection matched. Matching only the true
    # positives again is quick, and gives the same pairs.
    inputs = _select(status, status.is_counted, status.is_matched)
    selection = Selection(class_agnostic=status.evaluation.protocol.class_agnostic)
    pairs = matched_pairs(inputs._replace(selection=selection))
    return pairs[status.is_true_positive[pairs["detection"]]]


def false_negatives(status: MatchStatus) -> Array:
    """Flag the objects that count, and that no true positive matched."""
    is_false_negative = status.is_counted.copy()
    is_false_negative[true_positive_pairs(status)["object"]] = False
    return is_false_negative


def inputs_across_classes(
    status: MatchStatus, keep_objects: Array, keep_detections: Array
) -> MatchInputs:
    """Return the match inputs of the flagged objects and detections, all in one class."""
    inputs = _select(status, keep_objects, keep_detections)
    objects, detections = inputs.objects, inputs.detections
    return inputs._replace(
        categories=1,
        objects=objects._replace(category=np.zeros_like(objects.category)),
        detections=detections._replace(category=np.zeros_like(detections.category)),
    )


def inputs_among_objects(status: MatchStatus) -> MatchInputs:
    """Return match inputs in which the objects that count also take the role of the detections."""
    data, protocol = status.evaluation.data, status.evaluation.protocol
    both_objects = data._replace(detections=data.objects)
    shapes = GEOMETRIES[protocol.iou_type].measure(both_objects, protocol, Repairs())
    inputs = _select(status, status.is_counted, status.is_true_positive)
    objects = inputs.objects
    equal_scores = np.zeros(len(objects.image))
    return inputs._replace(
        detections=Detections(objects.image, objects.category, equal_scores, objects.area),
        make_overlap_function=shapes.make_overlap_function,
    )


def _class_thresholds(status: MatchStatus, given: Mapping[Any, float]) -> Floats:
    """Look up each class by id and then by name. One without detections needs no threshold."""
    evaluation = status.evaluation
    has_detections = status.count_by_class(status.detection_classes[status.is_positive]) > 0
    thresholds = np.full(len(has_detections), math.inf)
    lacking = []
    ids, names = [each["id"] for each in evaluation.classes], evaluation.class_names()
    # JSON turns ids into text, and names may be digits too. The reading that fits more keys wins.
    text_ids = list(map(str, ids))
    readings = sorted([names, text_ids], key=lambda keys: -len(given.keys() & keys))
    for k, name in enumerate(names):
        candidates = ids[k], *(reading[k] for reading in readings)
        if keys := [key for key in candidates if key in given]:
            thresholds[k] = as_score_threshold(given[keys[0]], f"score_threshold[{keys[0]!r}]")
        elif has_detections[k]:
            lacking.append(name)
    if lacking:
        raise InputError(
            "score_threshold must hold the id or name of each class that has detections, but lacks "
            f"{format_ids(lacking)}"
        )
    return thresholds


def _select(status: MatchStatus, keep_objects: Array, keep_detections: Array) -> MatchInputs:
    """Return the match inputs of the flagged rows, at one IoU threshold and for all sizes.

    Detection limits and image-level labels were applied during the evaluation's own matching, so
    they are not applied again.
    """
    inputs = status.evaluation.inputs
    objects, detections = inputs.objects, inputs.detections
    return inputs._replace(
        objects=objects._replace(
            image=np.where(keep_objects, objects.image, -1), ranges=objects.ranges & 1
        ),
        detections=detections._replace(image=np.where(keep_detections, detections.image, -1)),
        iou_thresholds=(status.iou_threshold,),
        area_ranges=inputs.area_ranges[:1],
        selection=Selection(),
        absent=NO_LABELS,
        not_exhaustive=NO_LABELS,
    )
