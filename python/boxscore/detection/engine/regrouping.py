"""Build other curves from an evaluation's matches: of pooled classes, or of some images."""

from dataclasses import replace

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.matching import count_objects, stable_order
from boxscore.detection.protocols import Protocol, has_crowding


def pooled(evaluation: Evaluation, frequency: str | None = None) -> Evaluation:
    """Rank the matches of all classes, or of those with one LVIS frequency, as one class.

    A detection still matches only objects of its own category. Ties go by image, then by class.
    """
    inputs, categories = evaluation.inputs, evaluation.data.categories
    is_chosen = np.array([frequency in (None, each["frequency"]) for each in categories], bool)
    ranked = evaluation.matches.of_classes(np.flatnonzero(is_chosen)).ranked
    ranked = ranked.take(stable_order(inputs.detections.image[ranked["detection"]]))
    starts = np.array([0, len(ranked)])

    inputs = _with_objects(inputs, np.isin(inputs.objects.category, np.flatnonzero(is_chosen)))
    inputs = inputs._replace(selection=inputs.selection._replace(class_agnostic=True))
    protocol = replace(evaluation.protocol, class_agnostic=True)
    return _rebuilt(evaluation, protocol, inputs, core.rank(ranked, starts), starts)


def of_crowding(evaluation: Evaluation, level: str) -> Evaluation:
    """Keep the matches of the images that have one of CrowdPose's levels of crowding."""
    inputs, matches = evaluation.inputs, evaluation.matches
    images = np.flatnonzero(has_crowding(crowd_indices(evaluation.data), level))
    kept = np.flatnonzero(np.isin(inputs.detections.image[matches.ranked["detection"]], images))
    return _rebuilt(
        evaluation,
        replace(evaluation.protocol, by_crowding=False),
        _with_objects(inputs, np.isin(inputs.objects.image, images)),
        matches.ranked.take(kept),
        np.searchsorted(kept, matches.starts),
    )


def crowd_indices(data: PairedData) -> Floats:
    """Return the `crowdIndex` of each scored image."""
    ground_truth = data.objects.dataset
    if ground_truth.images is None:
        raise InputError(
            f"{ground_truth.source}: CrowdPose needs a list of images, each with a crowdIndex"
        )
    return ground_truth.images.numbers("crowdIndex")[data.image_rows]


def _with_objects(inputs: MatchInputs, is_kept: Array) -> MatchInputs:
    images = np.where(is_kept, inputs.objects.image, -1)
    return inputs._replace(objects=inputs.objects._replace(image=images))


def _rebuilt(
    evaluation: Evaluation, protocol: Protocol, inputs: MatchInputs, ranked: Array, starts: Array
) -> Evaluation:
    matches = evaluation.matches._replace(
        ranked=ranked, starts=starts, object_counts=count_objects(inputs)
    )
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
    return Evaluation(evaluation.data, protocol, inputs, matches, curves)
