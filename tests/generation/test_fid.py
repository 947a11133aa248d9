import copy
import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxscore import InputError, InputWarning
from boxscore.generation import (
    FeatureStatistics,
    FrechetDistance,
    distance,
    feature_statistics,
    fid,
    kid,
    statistics,
    streaming,
)
from generation.samples import channel_means, exact_fid, features

pytestmark = pytest.mark.filterwarnings("ignore:.*too few for a covariance")


def foreign(rows, dtype=np.float64):
    """Statistics as other tools save them: without a count."""
    covariance = np.atleast_2d(np.cov(rows, rowvar=False))
    return FeatureStatistics(rows.mean(axis=0), covariance.astype(dtype))


@pytest.fixture
def small_blocks(monkeypatch):
    """Let a few samples cross every boundary between blocks."""
    monkeypatch.setattr(distance, "BLOCK", 4)
    monkeypatch.setattr(statistics, "CHUNK_VALUES", 64)
    monkeypatch.setattr(streaming, "PENDING_ROWS", 5)


def test_agreement_with_torch_fidelity():
    reference = pytest.importorskip("torch_fidelity.metric_fid")
    torch = pytest.importorskip("torch")
    a, b = features(900, 300), features(700, 300, seed=1)
    both = [reference.fid_features_to_statistics(torch.tensor(each)) for each in (a, b)]
    (expected,) = reference.fid_statistics_to_metric(*both, verbose=False).values()
    assert float(fid(torch.tensor(a).requires_grad_(), b)) == pytest.approx(expected, rel=1e-11)


@given(st.integers(2, 30), st.integers(2, 30), st.integers(1, 17), st.booleans(), st.booleans())
def test_every_form_of_either_set_gives_the_distance(small_blocks, n, m, size, save_a, save_b):
    a, b = features(n, size), features(m, size, seed=1)
    result = fid(foreign(a) if save_a else a, foreign(b) if save_b else b)
    # An eigenvalue that should be zero can survive as 1e-16, whose root is 1e-8.
    assert float(result) == pytest.approx(exact_fid(a, b), abs=1e-7)
    assert result.samples == (None if save_a else n, None if save_b else m)


@pytest.mark.parametrize("counts", [(40, 50), (280, 2000), (600, 600)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-5)])
def test_singular_covariances(counts, dtype, tolerance):
    a, b = features(counts[0], 300), features(counts[1], 300, seed=1)
    a[:, :10], b[:, 5:15] = 0, 1  # dead units
    a[:, -1] = a[:, -2]
    expected = pytest.approx(exact_fid(a, b), rel=tolerance)
    assert float(fid(a, b)) == expected
    assert float(fid(foreign(a, dtype), foreign(b, dtype))) == expected
    assert float(fid(foreign(b, dtype), a)) == expected


@pytest.mark.parametrize("count", [5, 200])
def test_a_set_is_at_no_distance_from_itself(count):
    a = features(count, 32)
    assert 0 <= float(fid(a, a[::-1])) < 1e-11
    assert float(fid(foreign(np.ones((count, 32))), np.zeros((count, 32)))) == 32


def test_a_large_mean_costs_no_precision():
    a, b = (features(300, 8, seed=seed).astype(np.float32) + 10_000 for seed in (0, 1))
    assert float(fid(a, b)) == pytest.approx(exact_fid(a, b), rel=1e-9)


def test_too_few_samples_draw_a_warning():
    with pytest.warns(InputWarning, match="8 samples are too few for a covariance of 8"):
        fid(features(8, 8), features(50, 8))


def test_a_result_prints_and_saves():
    result = fid([[0], [1], [2]], [[2], [4], [6], [4], [4]])
    document = json.loads(json.dumps(result.to_dict()))
    assert document["metrics"] == {"FID": pytest.approx(9 + (2**0.5 - 1) ** 2)}
    assert document["protocol"]["samples"] == [3, 5]
    assert str(result).startswith("3 and 5 samples")


@pytest.mark.parametrize(
    ("a", "message"),
    [
        ([[1, 2]], "features_a must have at least 2 samples, got 1"),
        (np.zeros((0, 2)), "at least 2 samples"),
        ([1, 2, 3], r"shape \(N, D\)"),
        (np.zeros((3, 8, 8), np.uint8), r"or four axes for a batch of images, got \(3, 8, 8\)"),
        ([[1, 2], [3, np.nan]], r"got nan at features_a\[1, 1\]"),
        ([[1, 2], [-1e200, 4]], r"at features_a\[1, 0\]"),
        (np.float32([[1, 2], [3, 1e30]]), r"at features_a\[1, 1\]"),
        (np.float32([[1, 2], [3, np.inf]]), r"got inf at features_a\[1, 1\]"),
        (np.eye(3), "same number of features, got 3 and 2"),
        (FeatureStatistics([0, 0], [[1, 2], [2, 1]]), "negative eigenvalue"),
    ],
)
def test_bad_input_is_named(a, message):
    for b in (features(9, 2), foreign(features(9, 2))):
        with pytest.raises(InputError, match=message):
            fid(a, b)


@pytest.mark.parametrize("count", [3, 50])
def test_saved_statistics_keep_everything(tmp_path, count):
    images = np.random.default_rng(0).integers(256, size=(count, 3, 2, 2), dtype=np.uint8)
    saved = feature_statistics(images, extractor=channel_means)
    saved.save(tmp_path / "a.npz")
    read = feature_statistics(tmp_path / "a.npz")
    assert (read.count, read.extractor) == (count, {"name": "channel_means"})
    assert np.array_equal(read.mean, saved.mean)
    assert np.allclose(read.covariance, np.cov(channel_means(images).T), rtol=1e-12)
    with pytest.raises(InputError, match="different extractors"):
        fid(read, images, extractor=lambda batch: channel_means(batch))


@pytest.mark.parametrize("extractor", ["inception", {"resize": "clean-fid"}, channel_means])
def test_statistics_take_no_record_that_their_file_could_not_hold(extractor):
    with pytest.raises(InputError, match='extractor must be a dict with a "name"'):
        FeatureStatistics([0, 0], np.eye(2), extractor=extractor)


def test_statistics_share_no_memory_with_the_caller_or_the_metric():
    mean, covariance = np.zeros(2), np.eye(2)
    statistics = FeatureStatistics(mean, covariance)
    mean += 1
    covariance *= 2
    assert float(fid(statistics, FeatureStatistics([0, 0], np.eye(2)))) == 0

    metric = FrechetDistance(reference=statistics)
    metric.statistics(real=True).mean[:] = 5
    assert metric.statistics(real=True).mean.tolist() == [0, 0]


def test_files_of_format_1_stay_readable(tmp_path):
    extractor = '{"name": "inception-v3-compat", "weights": "0123", "resize": "tensorflow"}'
    arrays = {"mu": [1.0], "sigma": [[4.0]], "count": 7, "extractor": extractor}
    np.savez(tmp_path / "a.npz", boxscore_format=1, added_later=0, **arrays)
    result = fid(tmp_path / "a.npz", [[0], [1], [2]])
    assert (float(result), result.samples) == (1, (7, 3))
    assert result.protocol["extractor"] == json.loads(extractor)


@pytest.mark.parametrize("name", ["a.npz", os.fsdecode(b"donn\xe9es.npz")])
def test_a_file_of_the_first_release_loads_whole(tmp_path, name):
    """These are the arrays, dtypes and shapes that boxscore 0.1.0 wrote."""
    record = '{"name": "inception-v3-compat", "weights": "0123456789abcdef", "resize": "clean-fid"}'
    first_release = {
        "mu": np.array([0.1, -2.0], "<f8"),
        "sigma": np.array([[4.0, 1 / 3], [1 / 3, 9.0]], "<f8"),
        "boxscore_format": np.array(1, "<i8"),
        "count": np.array(50_000, "<i8"),
        "extractor": np.array(record, f"<U{len(record)}"),
    }
    np.savez(tmp_path / name, **first_release)
    loaded = feature_statistics(tmp_path / name)
    assert loaded.mean.tolist() == first_release["mu"].tolist()
    assert loaded.covariance.tolist() == first_release["sigma"].tolist()
    assert (loaded.count, loaded.extractor) == (50_000, json.loads(record))

    loaded.save(tmp_path / name)
    with np.load(tmp_path / name) as saved:
        for key, array in first_release.items():
            np.testing.assert_array_equal(saved[key], array, strict=True)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"mu,sigma"])
def test_a_file_that_is_no_archive_is_named(tmp_path, content):
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.npz: not an \.npz file"):
        feature_statistics(tmp_path / "bad.npz")


def test_weak_generators_are_always_scored():
    rng = np.random.default_rng(0)
    for _ in range(300):
        dimensions, count = rng.integers(1, 12), rng.integers(2, 40)
        scale = 10.0 ** rng.integers(-6, 7)
        real = scale * rng.standard_normal((rng.integers(2, 40), dimensions))
        modes = scale * rng.standard_normal((rng.choice([1, 2, count]), dimensions))
        generated = modes[rng.integers(len(modes), size=count)].astype(rng.choice(["f4", "f8"]))
        expected = pytest.approx(exact_fid(real, generated), abs=1e-6 * scale**2)
        metric = FrechetDistance(reference=foreign(real))
        metric.update(generated, real=False)
        assert float(metric.compute()) == expected
        assert float(fid(real, generated)) == expected
        assert float(fid(real, foreign(generated.astype(float)))) == expected
        assert np.isfinite(float(kid(real, generated, subsets=2)))


def test_files_pass_to_and_from_pytorch_fid(tmp_path):
    reference = pytest.importorskip("pytorch_fid.fid_score")
    a, b = features(60, 8), features(70, 8, seed=1)
    feature_statistics(a).save(tmp_path / "ours.npz")
    mean, covariance = reference.compute_statistics_of_path(f"{tmp_path}/ours.npz", *[None] * 4)
    np.savez_compressed(tmp_path / "other.npz", mu=mean, sigma=covariance)  # and clean-fid's way
    assert float(fid(tmp_path / "other.npz", b)) == pytest.approx(exact_fid(a, b), rel=1e-11)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sigma": None}, "expected the arrays mu and sigma"),
        ({"sigma": np.eye(3)}, r"shapes \(D,\) and \(D, D\)"),
        ({"sigma": [[1, 1], [0, 1]]}, "symmetric"),
        ({"sigma": -np.eye(2)}, "negative variance"),
        ({"sigma": [[1, np.inf], [np.inf, 1]]}, r"got inf at covariance\[0, 1\]"),
        ({"mu": [0, np.nan]}, r"mean\[1\]"),
        ({"boxscore_format": 2}, "need a later release"),
        ({"count": 1.5}, "count must be an integer"),
        ({"extractor": "{"}, "JSON object"),
    ],
)
def test_a_bad_file_is_named(tmp_path, changes, message):
    arrays = {"boxscore_format": 1, "mu": [0, 0], "sigma": np.eye(2), **changes}
    np.savez(tmp_path / "bad.npz", **{k: v for k, v in arrays.items() if v is not None})
    with pytest.raises(InputError, match=rf"bad\.npz: .*{message}"):
        feature_statistics(tmp_path / "bad.npz")


@given(st.lists(st.integers(0, 30), max_size=12), st.sampled_from([1, 12, 40]), st.booleans())
def test_batches_and_merges_give_the_one_call_result(small_blocks, cuts, size, keep_features):
    a, b = features(30, size), features(30, size, seed=1)
    metrics = [FrechetDistance(keep_features=keep_features) for _ in range(2)]
    for turn, rows in enumerate(np.split(np.arange(30), sorted(cuts))):
        metrics[turn % 2].update(a[rows], real=True)
        metrics[turn % 3 % 2].update(b[rows], real=False)
    metrics[0].merge(pickle.loads(pickle.dumps(metrics[1])))
    result = metrics[0].compute()
    assert float(result) == pytest.approx(exact_fid(a, b), rel=1e-11)
    assert result.samples == (30, 30)


def test_a_reference_outlives_reset_and_a_bad_batch_changes_nothing():
    a, b = features(40, 4), features(40, 4, seed=1)
    expected = pytest.approx(exact_fid(a, b))
    metric = FrechetDistance(reference=a)
    metric.update(a, real=False)
    metric.reset()
    with pytest.raises(InputError, match="the generated set must have at least 2"):
        metric.compute()
    metric.update(b, real=False)
    b[:] = 0
    with pytest.raises(InputError, match="same number of features"):
        metric.update(np.eye(3), real=False)
    with pytest.raises(InputError, match="fixed by the reference"):
        metric.update(a, real=True)
    with pytest.raises(InputError, match="differ in reference"):
        metric.merge(FrechetDistance(reference=a + 1))
    metric.merge(FrechetDistance(reference=a))
    assert float(metric.compute()) == expected


def test_a_pickle_leaves_out_a_callable_and_a_copy_keeps_it():
    images = np.random.default_rng(0).random((9, 3, 2, 2))
    metric = FrechetDistance(extractor=lambda batch: channel_means(batch))
    metric.update(images, real=True)
    restored, copied = pickle.loads(pickle.dumps(metric)), copy.deepcopy(metric)
    with pytest.raises(InputError, match="pickling left out the extractor"):
        restored.update(images, real=False)
    copied.update(images + 1, real=False)
    copied.merge(restored)
    assert copied.compute().samples == (18, 9)
    assert list(copied.compute().metrics) == ["FD"]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(3, 1), (40, 7), (9, 17), (1000, 64), (600, 1100)])
def test_statistics_are_numpys_at_any_width(shape, dtype):
    samples = (np.random.default_rng(0).normal(size=shape) + 1000).astype(dtype)
    statistics, exact = feature_statistics(samples), samples.astype(float)
    np.testing.assert_allclose(statistics.mean, exact.mean(axis=0), rtol=1e-14)
    assert abs(statistics.covariance - np.cov(exact, rowvar=False)).max() < 1e-12


def test_a_loader_of_batches_is_told_where_to_go():
    with pytest.raises(InputError, match=r"got a generator; give batches to FrechetDistance"):
        fid((batch for batch in [np.eye(3)]), np.eye(3))
