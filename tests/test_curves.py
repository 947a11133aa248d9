"""Precision-recall curves and average precision, from scores and hits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from detection.reference import pycocotools

detections = st.lists(
    st.tuples(st.integers(-3, 3) | st.floats(-1e9, 1e9), st.booleans()), min_size=1, max_size=60
)


def plain_curve(outcomes, num_truth):
    hits = [hit for _, hit in sorted(outcomes, key=lambda pair: -pair[0])]
    return [(sum(hits[:n]) / n, sum(hits[:n]) / num_truth) for n in range(1, len(hits) + 1)]


@given(detections, st.integers(1, 9))
def test_curve_and_voc_methods_equal_their_definitions(outcomes, missed):
    scores, hits = zip(*outcomes, strict=True)
    num_truth = sum(hits) + missed
    curve = plain_curve(outcomes, num_truth)
    precision, recall, ranked = boxscore.precision_recall_curve(scores, hits, num_truth)
    assert [*zip(precision, recall, strict=True)] == curve
    assert ranked.tolist() == sorted(scores, reverse=True)

    grids = {"all": np.arange(1, num_truth + 1) / num_truth, "voc07": np.arange(0, 1.1, 0.1)}
    for method, grid in grids.items():
        expected = np.mean([max((p for p, r in curve if r >= at), default=0) for at in grid])
        found_ap = boxscore.average_precision(scores, hits, num_truth, method=method)
        assert found_ap == pytest.approx(expected, abs=1e-15)


@given(detections, st.integers(1, 9))
def test_coco_method_equals_pycocotools(outcomes, missed):
    scores, hits = zip(*outcomes, strict=True)
    labels = {"image_id": 1, "category_id": 1, "iscrowd": 0, "area": 1}
    positions = [n for n, hit in enumerate([*hits, *[True] * missed]) if hit]
    objects = [{**labels, "id": n + 1, "bbox": [2 * n, 0, 1, 1]} for n in positions]
    results = [{**labels, "bbox": [2 * n, 0, 1, 1], "score": s} for n, s in enumerate(scores)]
    truth = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": objects}
    expected = pycocotools(truth, results, iouThrs=np.array([0.5])).stats[1]
    assert boxscore.average_precision(scores, hits, len(objects), method="coco") == expected


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.random(n),
        lambda rng, n: rng.random(n).round(2) - 0.5,
        lambda rng, n: rng.choice([-1, 1], n) * 10.0 ** rng.uniform(-300, 300, n),
        lambda rng, n: np.append(1 + rng.integers(0, 500, n - 2) * 2.0**-52, [0, 1e300]),
    ],
)
def test_ranking_is_stable_however_scores_are_spread(draw):
    rng = np.random.default_rng(0)
    scores, hits = draw(rng, 100_000), rng.random(100_000) < 0.5
    recall = boxscore.precision_recall_curve(scores, hits, 2**17).recall
    np.testing.assert_array_equal(
        recall * 2**17, np.cumsum(hits[np.argsort(-scores, kind="stable")])
    )


def test_worked_example():
    assert boxscore.average_precision([5, 4, 3, 2, 1], [1, 0, 1, 1, 0], 3) == pytest.approx(5 / 6)


@pytest.mark.parametrize("method", ["all", "voc07", "coco"])
def test_empty_input(method):
    assert boxscore.average_precision([], [], 2, method=method) == 0
    assert np.isnan(boxscore.average_precision([0.5], [0], 0, method=method))
    assert [part.size for part in boxscore.precision_recall_curve([], [], 0)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.nan], [1], 1), "scores must hold finite"),
        (([1, 2], [1], 1), r"both have shape \(N,\)"),
        (([1], [0.7], 1), "only 0 and 1"),
        (([1, 2], [1, 1], 1), "at least the 2 true positives"),
        (([1], [0], -1), "num_truth"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(boxscore.InputError, match=message):
        boxscore.average_precision(*arguments)
