"""Why each false positive is one, by the rules of TIDE (Bolya et al., 2020)."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.analysis.verdicts import Verdicts
from boxscore.detection.engine.matching import (
    overlapping_pairs,
)

KINDS = ("class", "location", "both", "duplicate", "background", "missed")
CLASS, LOCATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(KINDS))
NO_ERROR = len(KINDS)


class NearMisses(NamedTuple):
    """The false positives that overlap some object, each with the object that explains it."""

    detection: Array
    object: Array
    overlap: Floats
    kind: Array


class Diagnosis(NamedTuple):
    kinds: Array
    """For each detection, its kind of error or NO_ERROR."""
    near_misses: NearMisses
    rescuers: NearMisses
    """Those that would be hits if their class or location were right: the best for each object."""
    missed: Array
    """The rows of the objects that were not found and have no rescuer."""


def diagnose(verdicts: Verdicts, background_threshold: float) -> Diagnosis:
    near = _near_misses(verdicts, min(background_threshold, verdicts.least_overlap))
    kinds = NO_ERROR - verdicts.is_false * np.uint8(NO_ERROR - BACKGROUND)
    kinds[near.detection] = near.kind

    hopeful = np.flatnonzero((near.kind <= LOCATION) & ~verdicts.is_found[near.object])
    scores = verdicts.scores[near.detection[hopeful]]
    best = hopeful[_best_of_each(near.object[hopeful], scores, len(verdicts.is_found))]
    rescuers = NearMisses(*(column[best] for column in near))
    is_missed = verdicts.is_unfound
    is_missed[rescuers.object] = False
    return Diagnosis(kinds, near, rescuers, np.flatnonzero(is_missed))


def _near_misses(verdicts: Verdicts, least: float) -> NearMisses:
    pairs = overlapping_pairs(
        verdicts.across_classes(verdicts.is_counted, verdicts.is_false), least
    )
    detection, objects = pairs["detection"].astype(np.intp), pairs["object"].astype(np.intp)
    is_own = verdicts.detection_classes[detection] == verdicts.object_classes[objects]
    is_close = pairs["overlap"] >= verdicts.least_overlap

    # A detection's pairs stand together. TIDE's tests, in order: its best object of the same class
    # is too far off; one of another class is close; one of its own is close, and so was taken.
    group = np.cumsum(np.diff(detection, prepend=-1) != 0) - 1
    has_close_own = np.zeros(len(pairs), bool)
    has_close_own[group[is_own & is_close]] = True
    kind_by_case = np.array([BOTH, CLASS, LOCATION, DUPLICATE], np.uint8)
    kind = kind_by_case[2 * is_own.view(np.uint8) + is_close]
    priority = np.array([2.0, 3, 0, 1])[kind] * ~((kind == LOCATION) & has_close_own[group])

    foremost = np.zeros(len(pairs))
    np.maximum.at(foremost, group, priority)
    rows = np.flatnonzero(priority == foremost[group])
    rows = rows[_best_of_each(group[rows], pairs["overlap"][rows], len(pairs))]
    return NearMisses(detection[rows], objects[rows], pairs["overlap"][rows], kind[rows])


def _best_of_each(groups: Array, values: Floats, count: int) -> Array:
    """The place of each group's greatest value, the first of equals. Groups are below `count`."""
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, groups, values)
    winners = np.flatnonzero(values == greatest[groups])
    first = np.full(count, len(values))
    np.minimum.at(first, groups[winners], winners)
    return first[first < len(values)]
