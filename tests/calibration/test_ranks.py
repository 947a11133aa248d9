import numpy as np
import pytest

from boxscore import CalibrationError, ece
from calibration.predictions import classifier, softmax
from streaming.ranks import gathered, sampler_shares


def on_ranks(scores, labels, shares, **options):
    metrics = [CalibrationError(**options) for _ in shares]
    for metric, rows in zip(metrics, shares, strict=True):
        for batch in np.array_split(np.array(rows, int), 3):
            metric.update(scores[batch], labels[batch])
    return gathered(metrics).compute()


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("kind", ["logits", "probabilities", "vector"])
@pytest.mark.parametrize(("samples", "ranks"), [(21, 2), (21, 4), (20, 4), (2, 5)])
def test_ranks_give_the_one_process_result(strategy, kind, samples, ranks):
    scores, labels = classifier(samples, 4)
    if kind != "logits":
        scores = softmax(scores)
    if kind == "vector":
        scores, labels = scores[:, 0], labels == 0
    options = {"strategy": strategy, "logits": kind == "logits"}
    expected = ece(scores, labels, **options)
    for shares in sampler_shares(samples, ranks), [range(samples)] * ranks:
        result = on_ranks(scores, labels, shares, **options)
        assert result.metrics == pytest.approx(expected.metrics, rel=1e-12)
        assert result.reliability.samples.tolist() == expected.reliability.samples.tolist()
        repeats = result.protocol.get("dropped_repeats", {"samples": {"samples": 0}})
        assert repeats["samples"]["samples"] == sum(map(len, shares)) - samples


def test_repeats_can_be_kept():
    logits, labels = classifier(5, 3)
    result = on_ranks(logits, labels, sampler_shares(5, 2), logits=True, drop_repeats=False)
    assert result.protocol["samples"] == 6


def test_confident_predictions_that_differ_all_count():
    confidence = np.array([1 - 1e-7, 0.5, 0.6, 1 - 2e-7])
    assert on_ranks(confidence, np.ones(4, bool), [[0, 1], [2, 3]]).protocol["samples"] == 4


def test_an_infinite_loss_in_the_padding_stays_infinite():
    logits, labels = np.array([[0, -np.inf], [1, 0], [2, 0]]), np.array([1, 0, 0])
    result = on_ranks(logits, labels, sampler_shares(3, 2), logits=True)
    assert (result.protocol["samples"], result.metrics["log_loss"]) == (3, np.inf)
