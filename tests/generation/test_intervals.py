import math

import numpy as np
import pytest

from boxscore import InputError
from boxscore.generation import FeatureStatistics, FrechetDistance, feature_statistics, fid, kid
from boxscore.generation.statistics import compute_statistics, subtract
from generation.samples import features


def width(interval):
    return interval.high - interval.low


def test_the_bias_is_removed():
    rng = np.random.default_rng(0)
    population = FeatureStatistics(np.full(40, 0.1), np.eye(40))  # At a distance of 0.4.
    results = [fid(population, rng.standard_normal((400, 40))) for _ in range(20)]
    unbiased = [result.intervals(20)["FID_inf"] for result in results]
    assert min(map(float, results)) > 1.2
    assert np.mean([interval.estimate for interval in unbiased]) == pytest.approx(0.4, abs=0.05)
    assert sum(interval.low <= 0.4 <= interval.high < 1 for interval in unbiased) >= 18


@pytest.mark.parametrize(
    ("measure", "name"),
    [(fid, "FID"), (kid, "KID"), (lambda a, b: kid(a, b, subsets=3, subset_size=100), "KID")],
    ids=["FID", "KID", "KID of few subsets"],
)
def test_the_width_is_the_spread_between_samples(measure, name):
    rng = np.random.default_rng(0)
    results = [measure(*rng.normal([[[0]], [[0.7]]], 1, (2, 300, 4))) for _ in range(150)]
    widths = [width(result.intervals()[name]) for result in results[:15]]
    assert np.mean(widths) == pytest.approx(2 * 1.96 * np.std(list(map(float, results))), rel=0.25)


@pytest.mark.parametrize(("measure", "name"), [(fid, "FID"), (kid, "KID")])
def test_copies_of_a_sample_in_one_group_add_no_certainty(measure, name):
    a, b = features(100, 3), features(100, 3, seed=1) + 1
    labels = np.arange(100).repeat(5)
    repeated = measure(a.repeat(5, axis=0), b.repeat(5, axis=0))
    expected = width(measure(a, b).intervals()[name])
    assert width(repeated.intervals(groups=(labels, labels))[name]) == pytest.approx(expected, 0.1)
    assert width(repeated.intervals()[name]) < 0.6 * expected
    with pytest.raises(InputError, match="groups must be a pair"):
        repeated.intervals(groups=labels)


def test_subtracting_a_group_gives_the_statistics_of_the_rest():
    samples = features(50, 6) + 100
    rest = subtract(compute_statistics(samples), compute_statistics(samples[:3]))
    np.testing.assert_allclose(rest.mean, samples[3:].mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(rest.covariance, np.cov(samples[3:].T), atol=1e-13)


@pytest.mark.filterwarnings("ignore:.*too few for a covariance")
@pytest.mark.parametrize("resamples", [2, 3, 4, 64])
@pytest.mark.parametrize("count", [8, 13, 40])
def test_collapsed_and_small_sets_get_an_ordered_interval(resamples, count):
    collapsed = np.ones((count, 10))
    one_outlier = np.vstack([collapsed[1:], features(1, 10)])
    for a, b in (features(count, 10), collapsed), (collapsed, collapsed), (one_outlier, collapsed):
        for result, name in (fid(a, b), "FID"), (kid(a, b), "KID"):
            estimate, low, high = result.intervals(resamples)[name]
            assert low <= estimate <= high < math.inf


def test_a_stream_that_keeps_features_gives_the_same_intervals():
    a, b = features(60, 4), features(50, 4, seed=1)
    kept, dropped = FrechetDistance(keep_features=True), FrechetDistance()
    for metric in (kept, dropped):
        metric.update(a[:20], real=True)
        metric.update(a[20:], real=True)
        metric.update(b, real=False)
    assert kept.compute().intervals() == fid(a, b).intervals() != fid(a, b).intervals(seed=1)
    with pytest.raises(InputError, match="keep_features=True"):
        dropped.compute().intervals()


def test_what_cannot_support_an_interval_says_why():
    a, b = features(60, 4), features(50, 4, seed=1)
    for intervals, names, reason in [
        (fid(feature_statistics(a), feature_statistics(b)).intervals(), 2, "only statistics"),
        (fid(a, b[:7]).intervals(), 2, "fewer than 8"),
        (fid(a, b).intervals(groups=(None, np.arange(50) % 7)), 2, "fewer than 8"),
        (kid(a, b[:7]).intervals(), 1, "fewer than 8"),
        (fid(a, b[:8]).intervals(), 1, "twice as many samples as dimensions"),
        (fid(feature_statistics(a), b).intervals(), 1, "bias that cannot be measured"),
        (fid(a, b).intervals(3), 1, "at least 4 resamples"),
    ]:
        undefined = [name for name, interval in intervals.items() if math.isnan(interval.low)]
        assert list(intervals.reasons) == undefined
        assert len(undefined) == names
        assert reason in intervals.reasons[undefined[-1]]


def test_features_that_have_changed_are_an_error():
    a, b = features(60, 4), features(50, 4, seed=1)
    result = fid(a, b)
    b[0] += 1
    with pytest.raises(InputError, match="have changed"):
        result.intervals()


def test_a_reference_of_features_is_resampled_too():
    a, b = features(60, 4), features(50, 4, seed=1)
    expected = fid(a, b).intervals()
    metric = FrechetDistance(reference=a, keep_features=True)
    a[:] = 0
    metric.update(b, real=False)
    metric.update([], real=False)
    assert metric.compute().intervals() == expected


@pytest.mark.parametrize("progress", [False, True])
def test_every_long_step_can_show_progress(monkeypatch, capsys, progress):
    monkeypatch.setattr("boxscore._utils.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    a, b = features(60, 4), features(50, 4, seed=1)
    fid(a, b, progress=progress).intervals(progress=progress)
    kid(a, b, progress=progress)
    kid(a, b, subsets=2, subset_size=5, progress=progress)
    units = {line.split()[0] for line in capsys.readouterr().err.splitlines() if line.strip()}
    assert units == ({"chunk", "resample", "block", "subset"} if progress else set())
