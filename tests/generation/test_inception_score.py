"""The Inception Score from logits. test_inception.py takes it from images."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr, softmax

from boxscore import Dinov2, InputError, InputWarning, inception_score


@pytest.mark.parametrize(("splits", "seed"), [(10, 2020), (7, 1), (1, None), (3, None)])
def test_it_equals_torch_fidelity(splits, seed):
    torch = pytest.importorskip("torch")
    reference = pytest.importorskip("torch_fidelity.metric_isc").isc_features_to_metric
    logits = np.random.default_rng(0).normal(0, 3, (503, 100)).astype(np.float32)
    expected = reference(torch.from_numpy(logits), splits, seed is not None, seed)
    metrics = inception_score(logits, splits, seed=seed).metrics
    assert [*metrics.values()] == pytest.approx([*expected.values()], abs=1e-12)


@given(st.integers(0, 999), st.sampled_from([0.1, 3, 1e4]))
def test_it_is_the_mean_divergence_also_where_probabilities_underflow(seed, scale):
    logits = np.random.default_rng(seed).normal(0, scale, (6, 9))
    probabilities = softmax(logits, axis=1)
    divergences = rel_entr(probabilities, probabilities.mean(axis=0) + 1e-300).sum(axis=1)
    assert float(inception_score(logits, 1)) == pytest.approx(np.exp(divergences.mean()))


@pytest.mark.parametrize("convert", [np.float32, np.float64, np.ndarray.tolist])
def test_the_logarithms_of_probabilities_may_hold_minus_infinity(convert):
    probabilities = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 0.25, 0.75]])
    with np.errstate(divide="ignore"):
        logits = np.log(probabilities)
    divergences = rel_entr(probabilities, probabilities.mean(axis=0)).sum(axis=1)
    assert float(inception_score(convert(logits), 1)) == pytest.approx(np.exp(divergences.mean()))
    assert logits[0, 1] == -np.inf


@pytest.mark.parametrize("row", [[-np.inf, -np.inf], [np.inf, 0], [np.nan, -np.inf]])
def test_a_row_that_gives_no_probabilities_is_an_error(row):
    with pytest.raises(InputError, match=r"logits_or_images\[1, 0\]"):
        inception_score([[0, -np.inf], row], 1)


def test_an_extractor_of_your_own_gives_the_logits():
    images = np.random.default_rng(0).normal(size=(20, 3, 2, 2))
    result = inception_score(images, extractor=lambda batch: batch.sum(axis=(2, 3)))
    assert result.metrics == inception_score(images.sum(axis=(2, 3))).metrics


def test_probabilities_and_features_draw_a_warning():
    values = np.random.default_rng(0).random((10, 2048))
    with pytest.warns(InputWarning, match="rows that sum to 1"):
        inception_score(softmax(values, axis=1))
    with pytest.warns(InputWarning, match="features, rather than logits"):
        inception_score(values)


def test_bad_input(tmp_path):
    with pytest.raises(InputError, match="at least 10 samples for 10 splits, got 9"):
        inception_score(-np.eye(9))
    with pytest.raises(InputError, match="needs a classifier"):
        inception_score(np.zeros((10, 3, 8, 8), np.uint8), extractor=Dinov2())
    np.savez(tmp_path / "real.npz", feats=np.eye(20))
    with pytest.raises(InputError, match=r"real\.npz holds features"):
        inception_score(tmp_path / "real.npz")
