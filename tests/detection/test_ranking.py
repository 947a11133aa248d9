"""A class that is large enough to be ranked by several threads."""

import numpy as np
import pytest

from boxscore._core import matching as core
from boxscore.detection.engine.matching import RANKED_DETECTION

SIZE = 70_000
SCORES = {
    "distinct": lambda rng: rng.normal(size=SIZE),
    "few values": lambda rng: rng.choice([np.nan, -np.inf, -0.0, 0.0, 0.3, 0.7, np.inf], SIZE),
    "mostly tied": lambda rng: np.where(rng.random(SIZE) < 0.9, 0.5, rng.random(SIZE)),
    "all tied": lambda rng: np.ones(SIZE),
}


@pytest.mark.parametrize("kind", SCORES)
def test_ranking_is_numpys_stable_sort(kind, threads):
    detections = np.zeros(SIZE, RANKED_DETECTION)
    detections["score"] = scores = SCORES[kind](np.random.default_rng(0))
    detections["detection"] = np.arange(SIZE)
    ranked = core.rank(detections, np.array([0, 100, 100, SIZE]))
    expected = np.lexsort([-scores, np.arange(SIZE) >= 100])
    np.testing.assert_array_equal(ranked["detection"], expected)
