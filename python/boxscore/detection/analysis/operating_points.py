"""Precision and recall at a threshold of score, from counts: nothing is interpolated."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from boxscore._core.curves import order_by_score
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.verdicts import Verdicts, as_score, conditions
from boxscore.detection.engine.matching import (
    FALSE_POSITIVE,
    TRUE_POSITIVE,
)


class OperatingPoints(Result):
    """`per_class` has each class's threshold, counts and ratios. `metrics` pools the counts.

    Where no threshold gives a hit, the best is to keep nothing, and the threshold is infinite.
    """

    per_class: Rows

    def __init__(self, verdicts: Verdicts, score_threshold: float | str) -> None:
        objects = verdicts.matches.object_counts[0]
        rows = verdicts.matches.ranked["detection"]
        scores, fates = verdicts.matches.ranked["score"].copy(), verdicts.status[rows]
        starts = verdicts.matches.starts
        if isinstance(score_threshold, str):
            check_choice(score_threshold, "score_threshold", ("best_per_class", "best"))
        else:
            score_threshold = as_score(score_threshold)

        if score_threshold == "best":
            order = order_by_score(scores)
            score_threshold = _best_threshold(scores[order], fates[order], objects.sum())
        if score_threshold == "best_per_class":
            spans = (slice(*ends) for ends in pairwise(starts))
            best = (
                _best_threshold(scores[s], fates[s], n) for s, n in zip(spans, objects, strict=True)
            )
            thresholds = np.fromiter(best, np.float64)
        else:
            thresholds = np.full(len(objects), score_threshold)

        classes = np.repeat(np.arange(len(objects)), np.diff(starts))
        is_kept = scores >= thresholds[classes]
        tp, fp = (
            verdicts.count_by_class(classes[is_kept & (fates == fate)])
            for fate in (TRUE_POSITIVE, FALSE_POSITIVE)
        )
        by_class = _figures(tp, fp, objects)
        pooled = _figures(tp.sum(), fp.sum(), objects.sum())
        class_f1 = by_class["F1"][objects > 0]
        self.per_class = verdicts.evaluation.class_rows({"score_threshold": thresholds, **by_class})
        self.metrics = {name: value.item() for name, value in pooled.items()}
        self.metrics["macro_F1"] = float(class_f1.mean()) if class_f1.size else np.nan
        self.protocol = verdicts.describe("operating points", score_threshold=score_threshold)

    def _tables(self) -> Sequence[Table]:
        title = f"Operating point at {conditions(self.protocol)}"
        if self.protocol["score_threshold"] == "best_per_class":
            title += ", with the score of best F1 in each class"
        in_play = Rows(row for row in self.per_class if row["tp"] + row["fp"] + row["fn"])
        return [Rows([self.metrics]).table(title), in_play.table()]


@np.errstate(invalid="ignore")  # an undefined ratio is 0 / 0
def _figures(tp: Array, fp: Array, objects: Array) -> dict[str, Array]:
    ratios = {
        "precision": tp / (tp + fp),
        "recall": tp / objects,
        "F1": 2 * tp / (tp + fp + objects),
    }
    return {**ratios, "tp": tp, "fp": fp, "fn": objects - tp}


def _best_threshold(scores: Floats, fates: Array, objects: int) -> float:
    """The highest of the falling `scores` at which F1 is greatest. No threshold can part a tie."""
    if TRUE_POSITIVE not in fates:
        return np.inf
    ends = np.flatnonzero(np.diff(scores, append=-np.inf))
    tp, fp = (np.cumsum(fates == fate)[ends] for fate in (TRUE_POSITIVE, FALSE_POSITIVE))
    return float(scores[ends[np.argmax(tp / (tp + fp + objects))]])
