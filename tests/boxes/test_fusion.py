"""Weighted box fusion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boxes.generators import LENGTHS, clustered, on_grid, plain_iou
from boxscore import InputError, InputWarning, box_convert, weighted_box_fusion
from boxscore.boxes.fusion import CONF_TYPES

BOX = [0, 0, 4, 4]
seeds = st.integers(0, 2**32 - 1)


def ensemble(seed, count, *, classes=2):
    """Return the boxes, as fractions, and the scores and labels of three models."""
    rng = np.random.default_rng(seed)
    boxes = clustered(seed, count, per_object=8) / 2048 + 0.5
    columns = boxes, rng.random(count), rng.integers(classes, size=count)
    return [np.split(column, [count // 4, count // 2]) for column in columns]


def plain_fusion(boxes, scores, threshold):
    """Return the fused boxes of one class and model, and their total scores, as they started."""
    means, totals = np.empty((0, 4)), []
    for index in np.argsort(-scores, kind="stable"):
        ious = plain_iou(boxes[index, None], means)[0]
        if ious.max(initial=0) > threshold:
            best = ious.argmax()
            totals[best] += scores[index]
            means[best] += scores[index] / totals[best] * (boxes[index] - means[best])
        else:
            means = np.vstack([means, boxes[index]])
            totals.append(scores[index])
    return means, np.array(totals)


@pytest.mark.parametrize("conf_type", CONF_TYPES)
@pytest.mark.parametrize(
    ("weights", "iou_threshold", "score_threshold", "classes"),
    [(None, 0.55, 0, 1), ([2, 1, 0.5], 0.4, 0.2, 3), ([1, 3, 1], 0, 0, 2)],
)
def test_it_is_ensemble_boxes(conf_type, weights, iou_threshold, score_threshold, classes):
    reference = pytest.importorskip("ensemble_boxes").weighted_boxes_fusion
    models = ensemble(classes, 500, classes=classes)
    their_options = {"allows_overflow": True} if conf_type == "sum" else {"conf_type": conf_type}
    expected = reference(*models, weights, iou_threshold, score_threshold, **their_options)
    found = weighted_box_fusion(
        *models,
        iou_threshold,
        weights=weights,
        conf_type=conf_type,
        score_threshold=score_threshold,
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-6)  # They round their sums to float32.


@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 1])
def test_ties_and_thresholds_are_those_of_the_plain_loop(simd_target, threshold):
    for count in [*LENGTHS, 600]:
        boxes = on_grid(count, count, side=count // 16 + 4) + np.array([0, 0, 1, 1])
        scores = np.random.default_rng(count).integers(1, 9, size=count) / 8  # Sums are exact.
        means, totals = plain_fusion(boxes, scores, threshold)
        order = np.argsort(-totals, kind="stable")
        found = weighted_box_fusion([boxes], [scores], [[0] * count], threshold, conf_type="sum")
        assert_array_equal(found[0], means[order])
        assert_array_equal(found[1], totals[order])


def test_a_fused_box_is_found_after_it_has_drifted_from_its_first_member(simd_target):
    # Each box of the chain overlaps only the mean of those before it. The rest fill the tree.
    chain, mean = [], 0.0
    for count in range(1, 300):
        chain.append(mean + 9)
        mean += 9 / count
    starts = np.concatenate([chain, np.arange(-1000, 0, 0.5) * 40])
    boxes = starts[:, None] * [1, 0, 1, 0] + [0, 0, 10, 10]
    fused, _, _ = weighted_box_fusion([boxes], [np.ones(len(boxes))], [[0] * len(boxes)], 0.01)
    assert len(fused) == len(boxes) - len(chain) + 1
    assert_allclose(fused[0], [mean, 0, mean + 10, 10])


@given(seeds, st.sampled_from(LENGTHS), st.sampled_from(CONF_TYPES))
def test_units_and_the_scale_of_the_weights_do_not_matter(seed, count, conf_type):
    boxes, scores, labels = ensemble(seed, count)
    weights = np.array([2.0, 1, 3])
    expected = weighted_box_fusion(boxes, scores, labels, weights=weights, conf_type=conf_type)
    pixels = [each * [1024, 512, 1024, 512] for each in boxes]
    found = weighted_box_fusion(pixels, scores, labels, weights=4 * weights, conf_type=conf_type)
    assert_array_equal(found[0], expected[0] * [1024, 512, 1024, 512])
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[2], expected[2])


@given(seeds, st.sampled_from(LENGTHS))
def test_the_order_of_the_models_does_not_matter_and_no_score_is_lost(seed, count):
    models = ensemble(seed, count)
    expected = weighted_box_fusion(*models, conf_type="sum")
    found = weighted_box_fusion(*[column[::-1] for column in models], conf_type="sum")
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-12)
    assert found[1].sum() == pytest.approx(np.concatenate(models[1]).sum() / 3)


@pytest.mark.parametrize("conf_type", CONF_TYPES)
def test_models_that_agree_on_many_scattered_objects_give_those_objects(conf_type):
    corners = 20.0 * np.indices((150, 100)).reshape(2, -1).T
    objects, scores = np.hstack([corners, corners + 10]), np.linspace(1, 0.1, len(corners))
    labels = np.full(len(objects), 2**62 + 1)
    found = weighted_box_fusion([objects] * 3, [scores] * 3, [labels] * 3, conf_type=conf_type)
    assert_array_equal(found[0], objects)
    assert_allclose(found[1], scores)
    assert_array_equal(found[2], labels)


@pytest.mark.parametrize("conf_type", CONF_TYPES)
def test_scores_and_weights_of_zero_give_finite_results(conf_type):
    boxes = [[BOX, [0, 0, 4, 5]], [[9, 9, 12, 12]]]
    fused, scores, _ = weighted_box_fusion(
        boxes, [[0, 0], [1]], [[0, 0], [0]], weights=[1, 0], conf_type=conf_type
    )
    assert fused.tolist() == [BOX, [9, 9, 12, 12]]
    assert scores.tolist() == [0, 0]


@pytest.mark.parametrize("conf_type", CONF_TYPES)
def test_models_may_find_nothing(conf_type):
    fused, scores, labels = weighted_box_fusion([[], []], [[], []], [[], []], conf_type=conf_type)
    assert (fused.shape, scores.shape, labels.shape) == ((0, 4), (0,), (0,))
    assert (fused.dtype, scores.dtype, labels.dtype) == (np.float64, np.float64, np.int64)
    assert weighted_box_fusion([[], [BOX]], [[], [1]], [[], [7]])[1].tolist() == [0.5]


def test_boxes_without_area_are_left_out():
    with pytest.warns(InputWarning, match=r"boxes_by_model\[0\] has a negative width"):
        fused, _, _ = weighted_box_fusion([[[1, 1, 1, 5], [5, 5, 1, 1], BOX]], [[1] * 3], [[0] * 3])
    assert fused.tolist() == [BOX]


def test_a_float32_score_reaches_the_same_threshold():
    scores = [np.array([0.7], np.float32), [0.6]]
    _, fused, _ = weighted_box_fusion([[BOX]] * 2, scores, [[0]] * 2, score_threshold=0.7)
    assert fused == pytest.approx([0.35])


def test_fused_boxes_have_the_format_of_the_input():
    boxes, scores, labels = ensemble(0, 100)
    sized = [box_convert(each, "xyxy", "xywh") for each in boxes]
    fused, _, _ = weighted_box_fusion(sized, scores, labels, box_format="xywh")
    assert_allclose(
        box_convert(fused, "xywh", "xyxy"), weighted_box_fusion(boxes, scores, labels)[0]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores_by_model": [[1]]}, r"one length of at least 1, got lengths \[2, 1, 2\]"),
        ({"labels_by_model": None}, "must be lists with an array for each model"),
        ({"boxes_by_model": [BOX, BOX]}, r"boxes_by_model\[0\] must have shape \(N, 4\)"),
        ({"scores_by_model": [[1], [1, 1]]}, r"scores_by_model\[1\] must have shape \(1,\)"),
        ({"scores_by_model": [[1], [-1]]}, r"got -1.0 at scores_by_model\[1\]\[0\]"),
        ({"labels_by_model": [[0], [0.5]]}, r"labels_by_model\[1\] must hold whole numbers"),
        ({"weights": [1]}, r"weights must have shape \(2,\)"),
        ({"weights": [1, -1]}, r"got -1.0 at weights\[1\]"),
        ({"weights": [0, 0]}, "weights must not all be zero"),
        ({"conf_type": "mean"}, "conf_type must be"),
        ({"iou_threshold": 55}, "iou_threshold must be a number from 0 to 1"),
    ],
)
def test_bad_input_is_named(change, message):
    valid = {
        "boxes_by_model": [[BOX]] * 2,
        "scores_by_model": [[1]] * 2,
        "labels_by_model": [[0]] * 2,
    }
    with pytest.raises(InputError, match=message):
        weighted_box_fusion(**valid | change)
