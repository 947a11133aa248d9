"""Whether a detection's score is the chance that it is right."""

import numpy as np

from boxscore.calibration import CalibrationResult, ece
from boxscore.detection.analysis.verdicts import Verdicts
from boxscore.detection.engine.matching import (
    IGNORED,
    TRUE_POSITIVE,
)


def detection_calibration(verdicts: Verdicts, bins: int, strategy: str) -> CalibrationResult:
    rows = np.flatnonzero(verdicts.status != IGNORED)
    scores = verdicts.scores[rows]
    if (is_outside := (scores < 0) | (scores > 1)).any():
        cause = f"calibration needs scores from 0 to 1, got {scores[is_outside][0]}"
        raise verdicts.evaluation.data.detections.columns.error(rows[is_outside][0], cause)
    result = ece(scores, verdicts.status[rows] == TRUE_POSITIVE, bins=bins, strategy=strategy)
    result.protocol.update(verdicts.describe("detection ECE"))
    return result
