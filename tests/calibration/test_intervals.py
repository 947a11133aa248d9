import math

import numpy as np
import pytest
from scipy import stats

from boxscore import CalibrationError, InputError, ece
from calibration.predictions import outcomes


@pytest.mark.parametrize("exponent", [1, 0.2, 0.005], ids=["uniform", "good", "accurate"])
def test_intervals_reach_zero_for_calibrated_predictions(exponent):
    rng = np.random.default_rng(0)
    confidence = rng.random((40, 300)) ** exponent
    results = [ece(row, rng.random(300) < row) for row in confidence]
    assert min(map(float, results)) > 0  # All of it is noise.
    assert sum(result.intervals()["ECE"].low == 0 for result in results) >= 37


def test_far_from_zero_they_match_a_bootstrap_of_the_samples():
    rng = np.random.default_rng(0)
    confidence = rng.random(2000)
    correct = rng.random(2000) < confidence / 2
    draws = rng.integers(2000, size=(2000, 2000))
    resampled = [ece(confidence[rows], correct[rows], bins=2).metrics for rows in draws]
    for name, interval in ece(confidence, correct, bins=2).intervals().items():
        expected = np.quantile([metrics[name] for metrics in resampled], [0.025, 0.975])
        assert interval[1:] == pytest.approx(expected, abs=0.003)  # The half-width is 0.02.


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("hits", "samples"), [(0, 1), (1, 2), (200, 200), (199, 200), (9, 10**5)])
def test_the_interval_of_accuracy_is_that_of_scipy(hits, samples, level):
    result = ece(np.full(samples, 0.9), np.arange(samples) < hits)
    expected = stats.binomtest(hits, samples).proportion_ci(level)
    assert result.intervals(level=level)["accuracy"][1:] == pytest.approx(expected, rel=1e-4)


def test_without_a_wrong_prediction_some_are_still_possible():
    intervals = ece([1.0] * 200, [True] * 200).intervals()
    most_errors = 1 - 0.025 ** (1 / 200)
    assert intervals["ECE"] == pytest.approx((0, 0, most_errors), rel=0.1)


def test_without_a_wrong_prediction_the_confidences_still_vary():
    confidence = np.random.default_rng(0).uniform(0.87, 0.93, 200_000)
    interval = ece(confidence, np.ones(200_000, bool)).intervals()["ECE"]
    margin = 1.96 * confidence.std() / math.sqrt(200_000)
    assert interval.high - interval.estimate == pytest.approx(margin, rel=0.2)


def test_the_seed_fixes_them_and_the_level_widens_them():
    result = ece(*outcomes(2000), strategy="quantile")
    assert result.intervals(seed=1) == result.intervals(seed=1) != result.intervals(seed=2)
    narrow, wide = (result.intervals(level=level)["ECE"] for level in (0.5, 0.99))
    assert wide.low < narrow.low <= float(result) <= narrow.high < wide.high
    with pytest.raises(InputError, match="level"):
        result.intervals(level=95)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_copies_of_a_sample_in_one_group_add_no_certainty(strategy):
    rng = np.random.default_rng(0)
    confidence = rng.random(500)
    correct = rng.random(500) < confidence / 2
    once = ece(confidence, correct, strategy=strategy, bins=5).intervals()
    repeated = ece(confidence.repeat(20), correct.repeat(20), strategy=strategy, bins=5)
    grouped = repeated.intervals(500, groups=np.arange(500).repeat(20))
    for name in once:
        assert grouped[name] == pytest.approx(once[name], abs=0.01)  # The half-width is 0.04.


def test_any_predictions_get_an_ordered_interval():
    rng = np.random.default_rng(0)
    for _ in range(100):
        samples = rng.choice([1, 2, 5, 50])
        confidence = rng.choice(rng.choice([0, 1e-300, 0.3, 0.5, 0.999, 1], 2), samples)
        correct = rng.random(samples) < rng.choice([0, 0.5, 1])
        groups = np.arange(samples) // 2 if samples > 2 and rng.random() < 0.5 else None
        result = ece(confidence, correct, bins=rng.choice([1, 15]))
        for estimate, low, high in result.intervals(groups=groups).values():
            assert 0 <= low <= estimate <= high <= 1
            assert low < high


def test_what_cannot_support_an_interval_says_why():
    assert ece([], []).intervals().reasons["ECE"] == "there are no samples"
    confidence, correct = outcomes(50)
    result = ece(confidence, correct)
    intervals = result.intervals(groups=["video"] * 50)
    assert math.isnan(intervals["accuracy"].low)
    assert intervals.reasons["accuracy"] == "all samples are in one group"

    metric = CalibrationError()
    metric.update(confidence, correct)
    with pytest.raises(InputError, match="a stream does not keep"):
        metric.compute().intervals(groups=range(50))
    confidence /= 2
    with pytest.raises(InputError, match="have changed"):
        result.intervals(groups=range(50))


def test_a_net_gap_rules_out_calibration_although_no_bin_is_clear():
    confidence = np.linspace(0.2, 0.8, 600)
    correct = np.diff(np.floor(np.cumsum(confidence - 0.06)), prepend=0) > 0
    interval = ece(confidence, correct, bins=50).intervals()["ECE"]
    assert interval.low == pytest.approx(0.06 - 1.96 * np.std(correct - confidence) / 600**0.5, 0.4)
