"""The calibration of a detector: whether a score is the chance that the detection is right."""

from collections.abc import Sequence

import numpy as np

from boxscore._utils.errors import check_choice
from boxscore._utils.tables import Table
from boxscore.calibration import CalibrationResult, ece
from boxscore.detection.analysis.match_status import (
    MatchStatus,
    ScoreThreshold,
    keep_best_scores,
    keep_scores_from,
)


class DetectionCalibration(CalibrationResult):
    """A result of `ece` that also says, in `protocol` and its title, which detections it covers."""

    def __init__(self, result: CalibrationResult, status: MatchStatus) -> None:
        vars(self).update(vars(result))
        self.protocol = {**result.protocol, **status.describe("detection ECE")}
        self.conditions = status.conditions

    def _tables(self) -> Sequence[Table]:
        first, *others = super()._tables()
        return [first._replace(title=f"{first.title}, at {self.conditions}"), *others]


def detection_calibration(
    status: MatchStatus, score_threshold: ScoreThreshold | str | None, bins: int, strategy: str
) -> DetectionCalibration:
    """Compute the ECE of the scores that reach a threshold, where right means true positive."""
    if isinstance(score_threshold, str):
        check_choice(score_threshold, "score_threshold", ("best",))
        _check_probabilities(status)  # The threshold must not hide that the scores are logits.
        if status.is_true_positive.any():  # Otherwise the best is to keep nothing.
            status = keep_best_scores(status)
    else:
        if score_threshold is not None:
            status = keep_scores_from(status, score_threshold)
        _check_probabilities(status)

    # A streaming metric scores NaN and infinite scores, with a warning. They belong to no bin.
    rows = np.flatnonzero(status.is_positive & np.isfinite(status.scores))
    result = ece(status.scores[rows], status.is_true_positive[rows], bins=bins, strategy=strategy)
    return DetectionCalibration(result, status)


def _check_probabilities(status: MatchStatus) -> None:
    """Raise an InputError that names the first finite score that does not lie from 0 to 1."""
    scores = status.scores
    is_outside = (scores < 0) | (scores > 1)
    rows = np.flatnonzero(is_outside & status.is_positive & np.isfinite(scores))
    if rows.size:
        cause = f"calibration needs scores from 0 to 1, got {scores[rows[0]]}"
        raise status.evaluation.data.detections.columns.error(rows[0], cause)
