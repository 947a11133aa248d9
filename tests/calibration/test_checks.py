import numpy as np
import pytest

from boxscore import CalibrationError, InputError, InputWarning, ece, fit_temperature


def logits_for(predicted, classes):
    return 3.0 * np.eye(classes)[predicted] - 1


def partly_right(labels, classes, accuracy, rng):
    guesses = rng.integers(classes, size=len(labels))
    return np.where(rng.random(len(labels)) < accuracy, labels, guesses)


@pytest.mark.filterwarnings("ignore:most top classes")  # One true class and a constant model.
def test_weak_models_are_always_scored():
    rng = np.random.default_rng(0)
    for draw in range(10_000):
        classes = round(2 * 40 ** rng.random())
        samples = round(1000 ** rng.random())
        shares = rng.dirichlet(np.full(classes, rng.choice([0.05, 1, 20])))
        labels = rng.choice(classes, samples, p=shares)
        if draw % 3 == 0:
            predicted = np.full(samples, rng.integers(classes))
        else:
            predicted = partly_right(labels, classes, 0.6 if draw % 3 == 1 else 0, rng)
        result = ece(logits_for(predicted, classes), labels, logits=True)
        assert result.metrics["accuracy"] == np.mean(predicted == labels)


def test_a_model_that_is_always_wrong_is_scored():
    labels = np.arange(100) % 4 == 0
    assert ece(logits_for(1 - labels, 2), labels, logits=True).metrics["accuracy"] == 0


@pytest.mark.parametrize(("offset", "advice"), [(1, r"labels \+ 1"), (-1, "labels - 1")])
def test_a_good_model_with_labels_off_by_one_is_caught(offset, advice):
    rng = np.random.default_rng(0)
    for _ in range(200):
        classes = rng.integers(4, 81)
        columns = rng.integers(classes - 1, size=rng.integers(30, 300)) + (offset > 0)
        logits = logits_for(partly_right(columns, classes, 0.9, rng), classes)
        with pytest.raises(InputError, match=f"Pass {advice}"):
            ece(logits, columns - offset, logits=True)
    with pytest.raises(InputError, match=f"Pass {advice}"):
        fit_temperature(logits, columns - offset)

    metric = CalibrationError(logits=True)
    with pytest.warns(InputWarning, match=f"Pass {advice}"):
        metric.update(logits, columns - offset)
    assert metric.compute().protocol["samples"] == len(columns)


def test_with_one_true_class_an_offset_is_only_a_suspicion():
    logits, labels = logits_for([1] * 50, 3), [0] * 50
    with pytest.warns(InputWarning, match=r"labels \+ 1"):
        assert ece(logits, labels, logits=True).metrics["accuracy"] == 0
