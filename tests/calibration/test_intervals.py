import numpy as np
import pytest

from boxscore import InputError, ece
from calibration.predictions import outcomes


def test_intervals_reach_zero_for_calibrated_predictions():
    rng = np.random.default_rng(0)
    confidence = rng.random((40, 300))
    results = [ece(row, rng.random(300) < row) for row in confidence]
    assert min(map(float, results)) > 0.02  # all of it noise
    assert sum(result.intervals(200)["ECE"].low == 0 for result in results) >= 36


def test_far_from_zero_they_match_a_bootstrap_of_the_samples():
    rng = np.random.default_rng(0)
    confidence = rng.random(2000)
    correct = rng.random(2000) < confidence / 2
    draws = rng.integers(2000, size=(2000, 2000))
    resampled = [ece(confidence[rows], correct[rows], bins=2).metrics for rows in draws]
    for name, interval in ece(confidence, correct, bins=2).intervals(2000).items():
        expected = np.quantile([metrics[name] for metrics in resampled], [0.025, 0.975])
        assert interval[1:] == pytest.approx(expected, abs=0.002)  # a tenth of the half-width


def test_the_seed_fixes_them_and_the_level_widens_them():
    result = ece(*outcomes(2000), strategy="quantile")
    assert result.intervals(seed=1) == result.intervals(seed=1) != result.intervals(seed=2)
    narrow, wide = (result.intervals(level=level)["ECE"] for level in (0.5, 0.99))
    assert wide.low < narrow.low <= float(result) <= narrow.high < wide.high
    with pytest.raises(InputError, match="level"):
        result.intervals(level=95)


def test_perfect_predictions_have_no_spread():
    assert ece([1.0, 0.0], [1, 0]).intervals()["ECE"] == (0, 0, 0)
