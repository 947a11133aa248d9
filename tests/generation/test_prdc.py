"""Precision, recall, density and coverage."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from boxscore import Dinov2, InputError, feature_statistics, prdc
from boxscore.generation import neighbors


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(neighbors, "BLOCK", 150)


def by_definition(real, generated, k):
    real_radii, generated_radii = (np.sort(cdist(x, x))[:, k] for x in (real, generated))
    distances = cdist(real, generated)
    in_real_ball = distances < real_radii[:, None]
    return {
        "precision": in_real_ball.any(axis=0).mean(),
        "recall": (distances < generated_radii).any(axis=1).mean(),
        "density": pytest.approx(in_real_ball.sum() / k / len(generated), abs=1e-14),
        "coverage": in_real_ball.any(axis=1).mean(),
    }


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("dimensions", "k"), [(3, 1), (70, 5), (300, 3)])
def test_it_equals_the_prdc_package(simd_target, dtype, dimensions, k):
    reference = pytest.importorskip("prdc")
    rng = np.random.default_rng(dimensions)
    real = rng.normal(5, 1, (400, dimensions)).astype(dtype)
    generated = rng.normal(5.05, 1, (333, dimensions)).astype(dtype)
    metrics = prdc(real, generated, k).metrics
    assert metrics == reference.compute_prdc(real, generated, k)
    assert 0.05 < metrics["precision"] < 1


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([2.0**-80, 1, 2.0**40]))
def test_ties_and_repeated_samples_at_any_scale(seed, k, scale):
    rng = np.random.default_rng(seed)
    real, generated = (scale * rng.integers(5, size=(rng.integers(7, 200), 4)) for _ in range(2))
    assert prdc(real, generated, k).metrics == by_definition(real, generated, k)


def test_clusters_too_tight_for_float32_products(monkeypatch, threads):
    monkeypatch.setattr(neighbors, "BLOCK", 500)
    rng = np.random.default_rng(0)
    modes = rng.normal(0, 1000, (4, 40))
    real, generated = modes[rng.integers(4, size=(2, 700))] + rng.normal(0, 1e-3, (2, 700, 40))
    metrics = prdc(real, generated).metrics
    assert metrics == by_definition(real, generated, 5)
    assert 0.3 < metrics["recall"] < 1


@pytest.mark.parametrize("k", [1, 20, 200])
def test_blocks_on_many_threads_with_a_last_one_smaller_than_k(monkeypatch, threads, k):
    monkeypatch.setattr(neighbors, "BLOCK", 1500)
    rng = np.random.default_rng(k)
    real, generated = rng.normal(0, 1, (1507, 9)), rng.normal(0.5, 0.5, (1501, 9))
    assert prdc(real, generated, k).metrics == by_definition(real, generated, k)


@pytest.mark.parametrize("extractor", ["dinov2", Dinov2])
def test_a_name_or_a_class_is_no_extractor(extractor):
    images = np.zeros((9, 3, 4, 4), np.uint8)
    with pytest.raises(InputError, match=r"callable on images.*boxscore.Dinov2\(\)"):
        prdc(images, images, extractor=extractor)


def test_a_collapsed_generator_is_precise_and_has_no_recall():
    real = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
    metrics = prdc(real, np.tile(real[0], (300, 1))).metrics
    assert (metrics["precision"], metrics["recall"]) == (1, 0)


def test_layouts_and_mixed_precisions_agree():
    real, generated = np.random.default_rng(0).normal(size=(2, 200, 6)).astype(np.float32)
    expected = by_definition(real, generated, 5)
    assert prdc(np.asfortranarray(real), generated.astype(float)[::-1]).metrics == expected


def test_memory_does_not_grow_with_the_number_of_pairs():
    real, generated = np.random.default_rng(0).normal(size=(2, 3000, 4))
    tracemalloc.start()
    prdc(real, generated)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(real) * len(generated) / 4


@pytest.mark.parametrize(
    ("generated", "k", "message"),
    [
        (np.eye(5), 5, "generated must have at least 6 samples for k = 5, got 5"),
        (np.eye(5), 0, "k must be an integer of at least 1, got 0"),
        (np.eye(5), 1001, "k must be at most 1,000"),
        (np.eye(9), 2, "same number of features, got 5 and 9"),
        (np.full((9, 5), np.nan), 2, r"generated must hold finite numbers.* at generated\[0, 0\]"),
        (feature_statistics(np.eye(5)), 2, "generated holds only statistics"),
    ],
)
def test_bad_input(generated, k, message):
    with pytest.raises(InputError, match=message):
        prdc(np.ones((20, 5)), generated, k)
