"""The AP that a model would have without each kind of error."""

from dataclasses import replace

import numpy as np

from boxscore._core import matching
from boxscore._utils.arrays import Array
from boxscore.detection.analysis.diagnosis import (
    CLASS,
    KINDS,
    LOCATION,
    MISSED,
    NO_ERROR,
    Diagnosis,
)
from boxscore.detection.analysis.verdicts import Verdicts
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.matching import (
    RANKED_DETECTION,
    TRUE_POSITIVE,
    Matches,
)
from boxscore.detection.engine.summary import SummaryMetric, mean_over_classes

FIXES = (*KINDS, "false positives", "false negatives")
FALSE_POSITIVES, FALSE_NEGATIVES, NOTHING = range(len(KINDS), len(FIXES) + 1)


def fixed_aps(verdicts: Verdicts, diagnosis: Diagnosis) -> list[float]:
    """AP after each of FIXES alone, and last after none.

    Each fix is an area range of one ranking, since ranges already say which detections count as
    false positives and how many objects there are.
    """
    objects = np.tile(verdicts.matches.object_counts[0], (NOTHING + 1, 1))
    objects[MISSED] -= verdicts.count_by_class(verdicts.object_classes[diagnosis.missed])
    objects[FALSE_NEGATIVES] = verdicts.count_by_class(verdicts.object_classes[verdicts.is_found])

    every_fix = 2 ** len(objects) - 1
    outcomes = np.array([[every_fix, 0], [1 << LOCATION, 0], [1 << CLASS, 0]], np.uint64).ravel()
    hit, relocated, relabelled = range(3)
    still_false = [every_fix & ~(1 << kind | 1 << FALSE_POSITIVES) for kind in range(NO_ERROR)]
    rescuers = diagnosis.rescuers
    outcome = np.full(len(diagnosis.kinds), np.iinfo(np.uint8).max, np.uint8)  # no outcome
    outcome[verdicts.status == TRUE_POSITIVE] = hit
    outcome[rescuers.detection[rescuers.kind == LOCATION]] = relocated

    ranked = _as_bytes(verdicts.matches.ranked).copy().view(RANKED_DETECTION)[:, 0]
    rows = ranked["detection"].astype(np.intp)
    ranked["ranges"] = np.array([*still_false, 0], np.uint32).take(diagnosis.kinds.take(rows))
    ranked["outcome"] = outcome.take(rows)

    moved = np.zeros(np.count_nonzero(is_moved := rescuers.kind == CLASS), RANKED_DETECTION)
    moved["score"], moved["outcome"] = verdicts.scores[rescuers.detection[is_moved]], relabelled
    new_classes = verdicts.object_classes[rescuers.object[is_moved]]
    ranking = Matches(
        *_merge(ranked, verdicts.matches.starts, moved, new_classes), outcomes, objects, 1
    )

    protocol = replace(verdicts.evaluation.protocol, iou_thresholds=(verdicts.iou_threshold,))
    curves = accumulate(ranking, protocol.interpolation, protocol.detection_limits[-1:])
    return [
        mean_over_classes(
            SummaryMetric("AP", area_range=fix), curves, protocol, np.flatnonzero(counts)
        )
        for fix, counts in enumerate(objects)
    ]


def _merge(ranked: Array, starts: Array, extra: Array, classes: Array) -> tuple[Array, Array]:
    """A ranking's detections and starts, with `extra` ones in `classes`."""
    order = np.argsort(classes, kind="stable")
    extra_starts = np.searchsorted(classes[order], np.arange(len(starts)))
    sides = (_as_bytes(ranked), starts.tolist()), (_as_bytes(extra[order]), extra_starts.tolist())
    parts = [rows[ends[k] : ends[k + 1]] for k in range(len(starts) - 1) for rows, ends in sides]
    merged = np.concatenate(parts or [_as_bytes(ranked)])
    starts = starts + extra_starts
    return matching.rank(merged.view(RANKED_DETECTION)[:, 0], starts), starts


def _as_bytes(ranked: Array) -> Array:
    """numpy copies rows of bytes many times as fast as records."""
    return ranked.view(np.uint8).reshape(-1, RANKED_DETECTION.itemsize)
