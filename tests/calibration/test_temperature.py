import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from boxscore import InputError, InputWarning
from boxscore.calibration import apply_temperature, ece, fit_temperature
from calibration.predictions import classifier, softmax


@pytest.mark.parametrize("classes", [2, 10, 37])
@pytest.mark.parametrize("temperature", [0.01, 0.7, 2.5, 500])
def test_the_fit_agrees_with_scikit_learn(simd_target, classes, temperature):
    pytest.importorskip("sklearn", minversion="1.8")  # which Python 3.10 cannot have
    from sklearn.calibration import _TemperatureScaling

    logits, labels = classifier(400, classes, temperature=temperature, dtype=np.float32)
    expected = 1 / _TemperatureScaling().fit(logits.astype(np.float64), labels).beta_
    # Their search compares losses, which are flat to rounding within about 1e-7 of the optimum.
    assert fit_temperature(logits, labels) == pytest.approx(expected, rel=1e-6)


def test_a_fit_with_a_closed_form():
    expected = pytest.approx(2 / math.log(3), rel=1e-11)
    assert fit_temperature([[2, 0, -np.inf]] * 4, [0, 0, 0, 1]) == expected
    assert fit_temperature([2, 2, 2, 2, np.inf], [1, 1, 1, 0, 1]) == expected


@pytest.mark.parametrize(("labels", "bound"), [([0, 1], -10), ([1, 0], 10)])
def test_a_fit_without_an_optimum_warns(labels, bound):
    with pytest.warns(InputWarning, match="stopped at its bound"):
        temperature = fit_temperature([[3.0, 0.0], [0.0, 2.0]], labels)
    assert temperature == pytest.approx(math.exp(bound), rel=1e-4)


def test_logits_that_are_all_tied_need_no_scaling():
    assert fit_temperature(np.zeros((3, 5)), [0, 1, 2]) == 1


@pytest.mark.parametrize(
    ("logits", "labels", "message"),
    [
        (np.zeros((0, 2)), [], "at least one sample"),
        ([[0, np.nan]], [0], r"logits\[0, 1\]"),
        ([[0, 1], [0, -np.inf]], [0, 1], r"true class, got -inf at logits\[1\]"),
        ([[0, 1]], [2], r"labels\[0\]"),
        ([[-1e308, 1e308]], [0], "too large"),
    ],
)
def test_bad_input_is_named(logits, labels, message):
    with pytest.raises(InputError, match=message):
        fit_temperature(logits, labels)


def test_every_way_to_apply_a_temperature_agrees():
    logits, labels = classifier(500, 10, temperature=2)
    assert np.allclose(apply_temperature(logits, 2), softmax(logits / 2), rtol=1e-13, atol=0)
    margins, is_first = logits[:, 0], labels == 0
    for scores, truth in ((logits, labels), (margins, is_first)):
        expected = pytest.approx(ece(scores / 2, truth, logits=True).metrics, rel=1e-9)
        assert ece(scores, truth, logits=True, temperature=2).metrics == expected
        assert ece(apply_temperature(scores, 1), truth, temperature=2).metrics == expected
        assert ece(apply_temperature(scores, 2), truth).metrics == expected


@given(
    arrays(np.float64, (3, 4), elements=st.floats(-50, 50) | st.floats(-1e-17, 1e-17)),
    st.floats(1e-4, 1e4),
)
def test_the_predicted_class_never_changes(logits, temperature):
    top = logits.argmax(axis=1)
    assert apply_temperature(logits, temperature).argmax(axis=1).tolist() == top.tolist()
    assert ece(logits, top, logits=True, temperature=temperature).metrics["accuracy"] == 1
    positive = apply_temperature(logits.ravel(), temperature)
    assert np.sign(positive - 0.5).tolist() == np.sign(logits.ravel()).tolist()


@pytest.mark.parametrize("scores", [[0.0, 0.75], [[1.0, 0.0], [0.25, 0.75]]])
def test_a_temperature_keeps_the_floor_under_probabilities(scores):
    loss = ece(scores, [1, 1], temperature=1 + 1e-9).metrics["log_loss"]
    assert loss == pytest.approx((52 * math.log(2) - math.log(0.75)) / 2)


def test_a_vector_of_probabilities_given_as_logits_draws_a_warning():
    confidence = np.linspace(0.1, 0.9, 50)
    with pytest.warns(InputWarning, match="look like probabilities"):
        fit_temperature(confidence, np.arange(50) % 4 > 0)


def test_a_learned_temperature_may_be_an_array_of_one_element():
    logits, _ = classifier(9, 3)
    assert np.allclose(apply_temperature(logits, np.array([1.5])), softmax(logits / 1.5))
