"""The AP that a model would have with each kind of error fixed.

The engine builds a curve for every area range in one pass, where a range says which detections are
true or false positives and how many objects there are. A fix says just the same. So each fix takes
the role of an area range here, and is one bit in the masks of `Matches`.
"""

from dataclasses import replace

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array
from boxscore.detection.analysis.error_kinds import (
    CLASS,
    FALSE_POSITIVE_KINDS,
    KINDS,
    LOCATION,
    MISSED,
    NO_ERROR,
    ErrorKinds,
)
from boxscore.detection.analysis.match_status import MatchStatus
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.matching import RANKED_DETECTION, Matches
from boxscore.detection.engine.summary import SummaryMetric, mean_over_classes

FIXES = (*KINDS, "false positives", "false negatives")
_FALSE_POSITIVES, _FALSE_NEGATIVES = len(KINDS), len(KINDS) + 1
_CASES = (*FIXES, "nothing")
_EVERY_CASE = 2 ** len(_CASES) - 1

_ALWAYS_RIGHT, _RIGHT_IF_RELOCATED, _RIGHT_IF_RELABELED, _NEVER_RIGHT = range(4)
_OUTCOMES = np.array([[_EVERY_CASE, 0], [1 << LOCATION, 0], [1 << CLASS, 0], [0, 0]], np.uint64)
"""For each of those four, the cases in which a detection is a true positive, and is ignored."""


def ap_after_fixes(status: MatchStatus, errors: ErrorKinds) -> dict[str, float]:
    """Compute AP after each of `FIXES` alone, and with "nothing" fixed."""
    num_truth = _num_truth_by_case(status, errors)
    ranked, starts = _add_relabeled(_ranking_by_case(status, errors), status, errors)
    matches = Matches(ranked, starts, _OUTCOMES.ravel(), num_truth, threshold_count=1)

    protocol = replace(status.evaluation.protocol, iou_thresholds=(status.iou_threshold,))
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits[-1:])
    aps = {}
    for case, name in enumerate(_CASES):
        classes = np.flatnonzero(num_truth[case])
        metric = SummaryMetric("AP", area_range=case)
        aps[name] = mean_over_classes(metric, curves, protocol, classes)
    return aps


def _num_truth_by_case(status: MatchStatus, errors: ErrorKinds) -> Array:
    """Count the objects by case and class. Two of the fixes remove objects."""
    classes = status.object_classes
    num_truth = np.tile(status.num_truth, (len(_CASES), 1))
    num_truth[MISSED] -= status.count_by_class(classes[errors.missed])
    num_truth[_FALSE_NEGATIVES] -= status.count_by_class(classes[errors.is_false_negative])
    return num_truth


def _ranking_by_case(status: MatchStatus, errors: ErrorKinds) -> Array:
    """Copy the evaluation's ranking, and say in which cases each detection is right or wrong."""
    outcomes = np.full(len(status.scores), _NEVER_RIGHT, np.uint8)
    outcomes[status.is_true_positive] = _ALWAYS_RIGHT
    outcomes[errors.fixable.detection[errors.fixable.kind == LOCATION]] = _RIGHT_IF_RELOCATED

    # A false positive stays one, unless its own kind or all false positives are fixed.
    wrong_in_cases = np.zeros(NO_ERROR + 1, np.uint32)
    for kind in range(len(FALSE_POSITIVE_KINDS)):
        wrong_in_cases[kind] = _EVERY_CASE - (1 << kind) - (1 << _FALSE_POSITIVES)

    ranked = status.evaluation.matches.ranked.copy()
    rows = ranked["detection"].astype(np.intp)
    ranked["outcome"] = outcomes[rows]
    ranked["ranges"] = wrong_in_cases[errors.of_detection[rows]]
    return ranked


def _add_relabeled(ranked: Array, status: MatchStatus, errors: ErrorKinds) -> tuple[Array, Array]:
    """Add a copy of each fixable class error to the class of its object.

    Returns:
        The new `ranked` and `starts` of `Matches`.
    """
    relabeled = errors.fixable.take(errors.fixable.kind == CLASS)
    relabeled = relabeled.take(np.argsort(status.object_classes[relabeled.object], kind="stable"))
    classes = status.object_classes[relabeled.object]
    copies = np.zeros(len(classes), RANKED_DETECTION)
    copies["score"] = status.scores[relabeled.detection]
    copies["outcome"] = _RIGHT_IF_RELABELED

    # The copies go to the end of their classes, which are then sorted again.
    starts = status.evaluation.matches.starts
    merged = np.insert(ranked, starts[classes + 1], copies)
    new_starts = starts + np.searchsorted(classes, np.arange(len(starts)))
    return core.rank(merged, new_starts), new_starts
