"""Sorting errors into the six kinds of TIDE (Bolya et al., 2020).

An object is *close* to a detection if they overlap by the IoU threshold, and *near* it if they
overlap by the background threshold.
"""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.analysis.match_status import (
    MatchStatus,
    false_negatives,
    inputs_across_classes,
)
from boxscore.detection.engine.matching import overlapping_pairs

KINDS = ("class", "location", "both", "duplicate", "background", "missed")
CLASS, LOCATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(KINDS))
NO_ERROR = len(KINDS)
FALSE_POSITIVE_KINDS = KINDS[:MISSED]

_ORDER_OF_TESTS = (LOCATION, CLASS, DUPLICATE, BOTH)
"""A false positive with several objects near it gets the first of these kinds that fits."""


class ErrorPairs(NamedTuple):
    """False positives, each with an object near it and the kind of error that this makes it."""

    detection: Array
    object: Array
    overlap: Floats
    kind: Array

    def take(self, chosen: Array) -> "ErrorPairs":
        """Return the pairs that an array of indices or flags chooses."""
        return ErrorPairs(*(column[chosen] for column in self))


class ErrorKinds(NamedTuple):
    """The errors of a model. Detections and objects are given by their rows in the input."""

    of_detection: Array
    """The kind of error of each detection, or NO_ERROR."""
    pairs: ErrorPairs
    """Each false positive other than background, with the object that decided its kind."""
    fixable: ErrorPairs
    """The class and location errors that a fix turns into true positives. For each false
    negative, that is the highest-scoring one that points to it."""
    is_false_negative: Array
    """Whether each object counts and was not matched."""
    missed: Array
    """The false negatives to which no class or location error points."""


def classify_errors(status: MatchStatus, background_threshold: float) -> ErrorKinds:
    """Give each false positive its kind, and find the objects that were missed."""
    candidates = _objects_near_false_positives(status, background_threshold)
    pairs = _deciding_pairs(candidates, len(status.scores))
    of_detection = np.full(len(status.scores), NO_ERROR, np.uint8)
    of_detection[status.is_false_positive] = BACKGROUND
    of_detection[pairs.detection] = pairs.kind

    is_false_negative = false_negatives(status)
    is_class_or_location = (pairs.kind == CLASS) | (pairs.kind == LOCATION)
    fixable = pairs.take(is_class_or_location & is_false_negative[pairs.object])
    fixable = fixable.take(argmax_by_group(status.scores[fixable.detection], fixable.object))

    is_missed = is_false_negative.copy()
    is_missed[fixable.object] = False
    return ErrorKinds(of_detection, pairs, fixable, is_false_negative, np.flatnonzero(is_missed))


def _objects_near_false_positives(status: MatchStatus, background_threshold: float) -> ErrorPairs:
    """Pair each false positive with every object near it, of any class."""
    inputs = inputs_across_classes(status, status.is_counted, status.is_false_positive)
    pairs = overlapping_pairs(inputs, min(background_threshold, status.min_overlap))
    detections, objects = pairs["detection"].astype(np.intp), pairs["object"].astype(np.intp)
    is_same_class = status.detection_classes[detections] == status.object_classes[objects]
    is_close = pairs["overlap"] >= status.min_overlap

    kinds = np.full(len(pairs), BOTH, np.uint8)
    kinds[is_close] = CLASS
    kinds[is_same_class] = LOCATION
    kinds[is_same_class & is_close] = DUPLICATE
    return ErrorPairs(detections, objects, pairs["overlap"], kinds)


def _deciding_pairs(pairs: ErrorPairs, num_detections: int) -> ErrorPairs:
    """Keep one pair for each detection: of the first kind that fits, the largest overlap."""
    # It is a location error only if the best object of its class is not close.
    has_close_object = np.zeros(num_detections, bool)
    has_close_object[pairs.detection[pairs.kind == DUPLICATE]] = True
    is_possible = ~((pairs.kind == LOCATION) & has_close_object[pairs.detection])

    first_fit = np.full(num_detections, NO_ERROR, np.uint8)
    for kind in reversed(_ORDER_OF_TESTS):  # Earlier tests overwrite later ones.
        first_fit[pairs.detection[is_possible & (pairs.kind == kind)]] = kind
    pairs = pairs.take(np.flatnonzero(pairs.kind == first_fit[pairs.detection]))
    return pairs.take(argmax_by_group(pairs.overlap, pairs.detection))


def argmax_by_group(values: Floats, groups: Array) -> Array:
    """Return the index of each group's greatest value, the first of equals. NaN is the least."""
    num_groups = groups.max(initial=-1) + 1
    greatest = np.full(num_groups, np.nan)
    np.fmax.at(greatest, groups, values)
    is_greatest = (values == greatest[groups]) | np.isnan(greatest[groups])
    indices = np.flatnonzero(is_greatest)
    first = np.full(num_groups, len(values))
    np.minimum.at(first, groups[indices], indices)
    return first[first < len(values)]
