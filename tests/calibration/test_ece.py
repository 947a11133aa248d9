import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, log_loss

import boxscore
from boxscore import InputError, InputWarning
from boxscore.calibration import CalibrationError, ece
from calibration.predictions import classifier, outcomes, plain_ece, softmax


def close(value):
    """Sums in another order differ in their last digits."""
    return pytest.approx(value, rel=1e-12, abs=1e-14, nan_ok=True)


def test_a_bin_adds_its_share_of_its_gap():
    confidence = [0.9] * 100 + [0.5] * 900
    correct = [1] * 70 + [0] * 30 + [1, 0] * 450
    result = ece(confidence, correct)
    assert float(result) == close(0.02)
    assert result.metrics["MCE"] == close(0.2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize(("samples", "bins"), [(7, 15), (129, 1), (1001, 10), (70_001, 30)])
def test_vectors_agree_with_scikit_learn(simd_target, dtype, strategy, samples, bins):
    confidence, correct = outcomes(samples, dtype=dtype)
    result = ece(confidence, correct, bins=bins, strategy=strategy)
    exact = confidence.astype(np.float64)
    accuracy, mean = calibration_curve(correct, exact, n_bins=bins, strategy=strategy)
    table = result.reliability
    filled = table.samples > 0
    assert table.accuracy[filled].tolist() == accuracy.tolist()
    assert table.confidence[filled] == close(mean)
    assert np.isnan(table.accuracy[~filled]).all()
    assert result.metrics == close(
        {
            "ECE": table.samples[filled] @ abs(accuracy - mean) / samples,
            "MCE": abs(accuracy - mean).max(),
            "brier": brier_score_loss(correct, exact),
            "log_loss": log_loss(correct, exact, labels=[False, True]),
            "accuracy": correct.mean(),
            "confidence": exact.mean(),
        }
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 3, 7, 8, 9, 17, 100])
def test_matrices_agree_with_scikit_learn(simd_target, dtype, classes):
    logits, labels = classifier(300, classes, temperature=1.3, dtype=dtype)
    probabilities = softmax(logits)
    every_class = range(classes)
    expected = {
        "ECE": plain_ece(probabilities.max(axis=1), logits.argmax(axis=1) == labels),
        "brier": brier_score_loss(
            labels,
            probabilities[:, 1] if classes == 2 else probabilities,
            labels=every_class,
            scale_by_half=False,
        ),
        "log_loss": log_loss(labels, probabilities, labels=every_class),
    }
    for result in (ece(logits, labels, logits=True), ece(probabilities, labels)):
        assert {name: result.metrics[name] for name in expected} == close(expected)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=40),
    st.integers(1, 120),
    st.sampled_from(["left", "right"]),
)
def test_every_edge_and_its_neighbors_fall_in_the_right_bin(samples, bins, closed):
    edges = np.linspace(0, 1, bins + 1)
    near = [edges, np.nextafter(edges, 0), np.nextafter(edges, 1), [c for c, _ in samples]]
    confidence = np.concatenate(near)
    correct = np.resize([hit for _, hit in samples], len(confidence))
    result = ece(confidence, correct, bins=bins, closed=closed)
    index = np.digitize(confidence, edges[1:-1], right=closed == "right")
    assert result.reliability.samples.tolist() == np.bincount(index, minlength=bins).tolist()
    assert float(result) == close(plain_ece(confidence, correct, bins, closed))


@pytest.mark.parametrize(("closed", "counts"), [("right", [6, 0, 2]), ("left", [1, 0, 7])])
def test_quantile_bins_keep_ties_together(closed, counts):
    confidence = [-0.0, 0.5, 0.5, 0.5, 0.5, 0.5, 0.7, 1.0]
    result = ece(confidence, [1] * 8, bins=3, strategy="quantile", closed=closed)
    assert result.reliability.samples.tolist() == counts


def test_quantile_edges_are_those_of_numpy_to_the_last_bit():
    for seed in range(400):
        confidence = np.random.default_rng(seed).random(37)
        table = ece(confidence, confidence > 0.5, strategy="quantile").reliability
        edges = np.percentile(confidence, np.linspace(0, 1, 16) * 100)
        assert [*table.low, table.high[-1]] == edges.tolist()


def test_the_first_class_wins_a_tie():
    tied = [[0.2, 0.4, 0.4]] * 3
    assert ece(tied, [1, 1, 2]).metrics["accuracy"] == 2 / 3
    assert ece(np.log(tied), [1, 1, 2], logits=True).metrics["accuracy"] == 2 / 3


def test_extreme_logits_keep_their_loss():
    masked = ece([[1000.0, 0.0, -np.inf]], [1], logits=True).metrics
    assert (masked["log_loss"], masked["confidence"], masked["brier"]) == (1000, 1, 2)
    assert ece([[0.0, -np.inf]], [1], logits=True).metrics["log_loss"] == math.inf
    assert ece([1000.0, -np.inf], [0, 0], logits=True).metrics["log_loss"] == 500


def test_a_vector_of_logits_goes_through_a_sigmoid():
    logits = np.random.default_rng(0).normal(0, 3, 200)
    correct = np.arange(200) % 3 == 0
    expected = ece(1 / (1 + np.exp(-logits)), correct).metrics
    assert ece(logits, correct, logits=True).metrics == close(expected)
    assert ece(logits[:, None], correct[:, None], logits=True).metrics == close(expected)


def test_sums_do_not_saturate():
    assert float(ece(np.full(2**24 + 2**20, 0.75, "f4"), np.ones(2**24 + 2**20, bool))) == 0.25


def test_threads_never_change_a_result():
    vectors, (logits, labels) = outcomes(300_000), classifier(5000, 40)
    documents = []
    for threads in (1, 3):
        boxscore.set_num_threads(threads)
        documents.append([ece(*vectors).to_dict(), ece(logits, labels, logits=True).to_dict()])
    boxscore.set_num_threads(None)
    assert documents[0] == documents[1]


def test_any_layout_gives_the_same_result():
    logits, labels = classifier(50, 5, dtype=np.float16)
    expected = ece(logits.tolist(), labels.tolist(), logits=True).metrics
    for scores in (logits, np.asfortranarray(logits, "f4"), logits.astype(">f8")):
        for dtype in ("u1", "i2", "u8", "f4"):
            strided = np.repeat(labels, 2).astype(dtype)[::2]
            assert ece(scores, strided, logits=True).metrics == expected


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_true_may_be_any_byte_but_zero(simd_target, strategy):
    """In Pillow's arrays it is 255."""
    confidence, correct = outcomes(300)
    odd = (correct * np.resize(np.uint8([255, 2, 1]), 300)).view(bool)
    for scores in confidence, np.column_stack([1 - confidence, confidence]):
        expected = ece(scores, correct, strategy=strategy).to_dict()
        assert ece(scores, odd, strategy=strategy).to_dict() == expected


def test_tensors_agree_with_torchmetrics():
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchmetrics.functional.classification")
    logits, labels = map(torch.tensor, classifier(500, 10, temperature=1.2))
    logits = logits.bfloat16().requires_grad_()
    result = ece(logits, labels, logits=True, closed="left")
    for name, norm in (("ECE", "l1"), ("MCE", "max")):
        reference = functional.multiclass_calibration_error(logits.float(), labels, 10, norm=norm)
        assert result.metrics[name] == pytest.approx(reference.item(), abs=1e-6)  # float32


@pytest.mark.parametrize(
    ("name", "expected"),
    [("lenet-5", (0.5308, 0.107888)), ("wideresnet-16-4", (0.9109, 0.053716))],
)
def test_cifar10_networks(shared, name, expected):
    with np.load(shared / "data/calibration-cifar10" / f"{name}-cifar-10.npz") as arrays:
        metrics = ece(arrays["predictions"], arrays["ground_truth"]).metrics
    assert (metrics["accuracy"], round(metrics["ECE"], 6)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("snacks", 0.024427),
        ("probs_resnet110_c10_logits", 0.047504),
        ("probs_resnet110_c100_logits", 0.184805),
    ],
)
def test_top_class_tables(shared, name, expected):
    path = shared / "data/calibration-top1" / f"{name}.csv"
    truth, predicted, confidence = np.loadtxt(path, delimiter=",", skiprows=1).T
    assert round(float(ece(confidence, truth == predicted, bins=10)), 6) == expected


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_no_samples_leave_every_figure_undefined(strategy):
    results = [
        ece([], [], strategy=strategy),
        ece(np.zeros((0, 3)), [], logits=True, strategy=strategy),
        CalibrationError(strategy=strategy).compute(),
    ]
    for result in results:
        assert set(result.to_dict()["metrics"].values()) == {None}
        assert math.isnan(result.intervals()["ECE"].high)


def test_a_result_prints_and_saves():
    result = ece([0.25, 1.0], [0, 1], bins=3)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["protocol"]["samples"] == 2
    assert [row["confidence"] for row in document["reliability"]] == [0.25, None, 1.0]
    assert ["ECE", "0.1250"] in [line.split() for line in str(result).splitlines()]


@pytest.mark.parametrize(
    ("scores", "labels", "options", "message"),
    [
        ([0.5, 1.5], [0, 1], {}, r"got 1.5 at confidence\[1\]"),
        ([0.5, np.nan], [0, 1], {}, r"got nan at confidence\[1\]"),
        ([-1e300, 0.5], [0, 1], {"strategy": "quantile"}, r"at confidence\[0\]"),
        ([0.5, 0.5], [0, 256], {}, r"got 256 at correct\[1\]"),
        ([0.5, 0.5], [-1, 1], {}, r"got -1 at correct\[0\]"),
        ([0.5, 0.5], np.uint8([0, 2]), {}, r"got 2 at correct\[1\]"),
        ([0.5, 0.5], [0, 0.5], {}, "whole numbers"),
        ([0.5, 0.5], [0], {}, r"shape \(2,\)"),
        (np.zeros(2), np.ones(3, bool), {}, r"shape \(2,\)"),
        (np.ma.masked_equal([7.0], 7), np.ones(1, bool), {}, r"got 7.0 at confidence\[0\]"),
        (0.5, 1, {}, r"shape \(N,\) or \(N, classes\)"),
        ([[0.5, 0.5]], [[0, 1]], {}, r"shape \(1,\)"),
        ([[0.5, 0.5]], [2], {}, r"from 0 to 1, got 2 at labels\[0\]"),
        ([[0.5, 0.5]], [-100], {"logits": True}, r"got -100 at labels\[0\]"),
        ([[0.5, 0.75]], [0], {}, r"sum to 1, got 1.25 at probabilities\[0\]"),
        ([[0.5, 0.75]], [0], {"temperature": 2}, "sum to 1"),
        ([[0.75, 0.5, -0.25]], [0], {}, r"probabilities\[0, 2\]"),
        ([[1.01, 0.0]], [0], {}, r"probabilities\[0, 0\]"),
        ([[1.0, np.nan]], [0], {}, r"probabilities\[0, 1\]"),
        ([[0.0, np.nan]], [0], {"logits": True}, r"got nan at logits\[0, 1\]"),
        ([[np.nan, 0.0]], [1], {"logits": True}, r"got nan at logits\[0, 0\]"),
        ([[0.0, np.inf]], [0], {"logits": True}, r"got inf at logits\[0, 1\]"),
        ([[-np.inf, -np.inf]], [0], {"logits": True}, "a finite number in each row"),
        ([np.nan], [0], {"logits": True}, r"at logits\[0\]"),
        ([0.5], [0], {"bins": 0}, "bins"),
        ([0.5], [0], {"bins": 10**9}, "at most 10000"),
        ([0.5], [0], {"strategy": "equal"}, "strategy"),
        ([0.5], [0], {"temperature": 0}, "temperature"),
    ],
)
def test_bad_input_is_named(simd_target, scores, labels, options, message):
    with pytest.raises(InputError, match=message):
        ece(scores, labels, **options)


def test_probabilities_declared_as_logits_draw_a_warning():
    logits, labels = classifier(20, 4)
    with pytest.warns(InputWarning, match="look like probabilities"):
        ece(softmax(logits), labels, logits=True)


@given(st.lists(st.integers(0, 200), max_size=8), st.sampled_from(["uniform", "quantile"]))
def test_batches_and_merges_give_the_one_call_result(cuts, strategy):
    logits, labels = classifier(200, 6)
    metrics = [CalibrationError(logits=True, strategy=strategy) for _ in range(2)]
    for turn, rows in enumerate(np.split(np.arange(200), sorted(cuts))):
        metrics[turn % 2].update(logits[rows], labels[rows])
    metrics[0].merge(pickle.loads(pickle.dumps(metrics[1])))
    result, expected = metrics[0].compute(), ece(logits, labels, logits=True, strategy=strategy)
    assert result.metrics == close(expected.metrics)
    assert result.reliability.samples.tolist() == expected.reliability.samples.tolist()
    assert result.protocol == expected.protocol


def test_a_stream_keeps_its_own_copy_and_survives_a_bad_batch():
    confidence, correct = outcomes(100)
    expected = ece(confidence, correct, strategy="quantile").metrics
    metric = CalibrationError(strategy="quantile")
    metric.update(confidence, correct)
    confidence[:] = 0
    with pytest.raises(InputError, match=r"cannot mix scores of shapes \(N,\) and \(N, 2\)"):
        metric.update([[0.5, 0.5]], [0])
    with pytest.raises(InputError, match="differ in bins"):
        metric.merge(CalibrationError(bins=3))
    assert metric.compute().metrics == expected
    metric.reset()
    assert metric.compute().protocol["samples"] == 0


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 15, 400]), st.sampled_from([1e-12, 1e-4, 1]))
def test_quantile_bins_of_crowded_confidences(seed, bins, spread):
    rng = np.random.default_rng(seed)
    confidence = 1 - spread * rng.random(rng.integers(1, 3000)) ** 4
    correct = rng.random(len(confidence)) < 0.5
    table = ece(confidence, correct, bins=bins, strategy="quantile").reliability
    accuracy, _ = calibration_curve(correct, confidence, n_bins=bins, strategy="quantile")
    assert table.accuracy[table.samples > 0].tolist() == accuracy.tolist()
