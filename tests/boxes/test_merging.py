"""Intersection over the smaller box, and non-maximum merging."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boxes.generators import LENGTHS, clustered, greedy, on_grid, plain_ios, tied_scores
from boxscore import InputError, batched_nms, box_convert, box_iou, merge_boxes, nms, soft_nms

each_overlap = pytest.mark.parametrize("overlap", ["ios", "iou"])
seeds = st.integers(0, 2**32 - 1)


def tiled(seed, count):
    """Return whole-numbered boxes, a third of them cut short, with distinct scores and classes."""
    rng = np.random.default_rng(seed)
    boxes = clustered(seed, count)
    widths = boxes[:, 2] - boxes[:, 0]
    boxes[::3, 2] -= widths[::3] * rng.uniform(0, 0.8, len(widths[::3]))
    boxes = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]) + 1000
    return boxes, (rng.permutation(count) + 1) / 1024, rng.integers(2, size=count)


def members_of(groups):
    return {frozenset(np.flatnonzero(groups == group).tolist()) for group in np.unique(groups)}


@pytest.fixture
def sahi():
    combine = pytest.importorskip("sahi.postprocess.combine")
    from sahi.postprocess import backends

    before = backends.get_postprocess_backend()
    backends.set_postprocess_backend("numpy")  # The default one would first compile with numba.
    yield combine
    backends.set_postprocess_backend(before)


def merged_by_sahi(sahi, boxes, scores, classes, overlap, threshold):
    """Return sorted rows of a merged box and its score."""
    from sahi.prediction import ObjectPrediction

    predictions = [
        ObjectPrediction(bbox=box, score=score, category_id=label, category_name=str(label))
        for box, score, label in zip(boxes.tolist(), scores.tolist(), classes.tolist(), strict=True)
    ]
    merge = sahi.GreedyNMMPostprocess(threshold, overlap.upper(), class_agnostic=False)
    return sorted([*each.bbox.to_xyxy(), each.score.value] for each in merge(predictions))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ios_is_the_intersection_over_the_smaller_area(simd_target, dtype):
    for count in LENGTHS:
        a, b = on_grid(count, count, dtype=dtype), on_grid(count + 1, count, dtype=dtype)
        expected = plain_ios(a, b)
        assert_array_equal(box_iou(a, b, kind="ios"), expected, strict=True)
        assert_array_equal(box_iou(a, b, kind="ios", paired=True), expected.diagonal())


def test_ios_is_supervisions():
    supervision = pytest.importorskip("supervision")
    boxes = clustered(0, 300)
    expected = supervision.box_iou_batch(boxes, boxes, "IOS")
    assert_allclose(box_iou(boxes, boxes, kind="ios"), expected, atol=1e-7)  # Theirs is float32.


@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 1])
@pytest.mark.parametrize("inclusive", [False, True])
def test_nms_by_ios_is_the_plain_loop(simd_target, threshold, inclusive):
    for count in [*LENGTHS, 700]:
        boxes, scores = on_grid(count, count, side=count // 8 + 4), tied_scores(count, count)
        overlaps = plain_ios(boxes, boxes)
        suppresses = overlaps >= threshold if inclusive else overlaps > threshold
        kept = nms(boxes, scores, threshold, overlap="ios", inclusive=inclusive)
        assert kept.tolist() == greedy(suppresses, scores)


@pytest.mark.parametrize("seed", range(3))
def test_nms_by_ios_is_sahis(sahi, seed):
    boxes, scores, classes = tiled(seed, 600)
    expected = sahi.batched_nms(np.column_stack([boxes, scores, classes]), "IOS", 0.5)
    kept = batched_nms(boxes, scores, classes, 0.5, overlap="ios", inclusive=True)
    assert kept.tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_nms_by_ios_is_supervisions(seed):
    supervision = pytest.importorskip("supervision")
    boxes, scores, classes = tiled(seed, 600)
    detections = supervision.Detections(boxes, confidence=scores, class_id=classes)
    expected = detections.with_nms(0.5, overlap_metric=supervision.OverlapMetric.IOS)
    kept = batched_nms(boxes, scores, classes, 0.5, overlap="ios")
    assert_array_equal(boxes[np.sort(kept)], expected.xyxy)


@pytest.mark.parametrize("method", ["gaussian", "linear"])
def test_soft_nms_by_ios_is_the_plain_loop(method):
    boxes, scores, _ = tiled(0, 400)
    ios = plain_ios(boxes, boxes)
    factors = np.exp(-(ios**2) / 0.5) if method == "gaussian" else np.where(ios > 0.3, 1 - ios, 1)
    remaining, expected = scores.copy(), {}
    while remaining.max() >= 0.001:
        best = remaining.argmax()
        expected[best] = remaining[best]
        remaining *= factors[best]
        remaining[best] = 0

    kept, lowered = soft_nms(boxes, scores, overlap="ios", method=method)
    assert kept.tolist() == list(expected)
    assert_allclose(lowered, list(expected.values()), rtol=1e-12)


@each_overlap
@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 0.75])
def test_merged_boxes_are_sahis(sahi, overlap, threshold):
    boxes, scores, classes = tiled(1, 600)
    merged, best, _ = merge_boxes(boxes, scores, threshold, idxs=classes, overlap=overlap)
    expected = merged_by_sahi(sahi, boxes, scores, classes, overlap, threshold)
    assert sorted(np.column_stack([merged, best]).tolist()) == expected


def test_tied_scores_give_sahis_result_once_the_boxes_are_sorted(sahi):
    boxes, scores, classes = tiled(2, 300)
    scores = np.ceil(scores * 16) / 16
    order = np.lexsort(boxes.T[::-1])
    merged, best, _ = merge_boxes(boxes[order], scores[order], 0.5, idxs=classes[order])
    expected = merged_by_sahi(sahi, boxes, scores, classes, "ios", 0.5)
    assert sorted(np.column_stack([merged, best]).tolist()) == expected


@each_overlap
@pytest.mark.parametrize("threshold", [0.25, 0.5])
def test_groups_are_supervisions(overlap, threshold):
    supervision = pytest.importorskip("supervision")
    boxes, scores, classes = tiled(3, 600)
    rows = np.column_stack([boxes, scores, classes])
    metric = supervision.OverlapMetric(overlap.upper())
    expected = supervision.box_non_max_merge(rows, threshold, metric)
    _, _, groups = merge_boxes(boxes, scores, threshold, idxs=classes, overlap=overlap)
    assert members_of(groups) == set(map(frozenset, expected))


@each_overlap
@given(seeds, st.sampled_from([*LENGTHS, 900]), st.sampled_from([0, 0.3, 0.5, 1]))
def test_groups_form_around_the_boxes_that_nms_keeps(overlap, seed, count, threshold):
    boxes, scores = on_grid(seed, count, side=count // 8 + 4), tied_scores(seed, count)
    classes = np.random.default_rng(seed).integers(-1, 1, size=count)
    kept = batched_nms(boxes, scores, classes, threshold, overlap=overlap, inclusive=True)
    merged, best, groups = merge_boxes(boxes, scores, threshold, idxs=classes, overlap=overlap)

    assert_array_equal(groups[kept], np.arange(len(merged)))
    assert_array_equal(best, scores[kept])
    assert_array_equal(classes[kept][groups], classes)
    assert (box_iou(boxes, boxes[kept][groups], kind=overlap, paired=True) >= threshold)[
        np.setdiff1d(np.arange(count), kept)
    ].all()

    # With x2 and y2 negated, a box contains another if none of its numbers is greater.
    signs = [1, 1, -1, -1]
    hulls = np.full(merged.shape, np.inf)
    np.minimum.at(hulls, groups, boxes * signs)
    assert (hulls <= merged * signs).all()
    assert (merged * signs <= boxes[kept] * signs).all()


def test_a_member_that_the_grown_box_no_longer_matches_adds_nothing():
    boxes = [[4, 0, 8, 1], [6, 0, 30, 1], [0, 0, 6, 1]]
    merged, _, groups = merge_boxes(boxes, [3, 2, 1], 0.5)
    assert merged.tolist() == [[4, 0, 30, 1]]
    assert groups.tolist() == [0, 0, 0]


def test_an_overlap_equal_to_the_threshold_merges_in_float32_too():
    boxes = np.array([[0, 0, 10, 1], [3, 0, 13, 1]], np.float32)
    merged, best, _ = merge_boxes(boxes, np.ones(2, np.float32), 0.7)
    assert_array_equal(merged, np.array([[0, 0, 13, 1]], np.float32), strict=True)
    assert best.dtype == np.float32


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_merged_boxes_have_the_format_of_the_input(box_format):
    boxes, scores, _ = tiled(4, 100)
    merged, _, _ = merge_boxes(
        box_convert(boxes, "xyxy", box_format), scores, 0.5, box_format=box_format
    )
    assert_array_equal(box_convert(merged, box_format, "xyxy"), merge_boxes(boxes, scores, 0.5)[0])


def test_many_scattered_objects_are_each_put_together_again():
    corners = 20.0 * np.indices((250, 200)).reshape(2, -1).T
    objects = np.hstack([corners, corners + 10])
    pieces = np.concatenate([objects - [0, 0, 3, 0], objects + np.array([3, 0, 0, 0])])
    merged, _, groups = merge_boxes(pieces, np.random.default_rng(0).random(len(pieces)), 0.5)
    assert len(merged) == len(objects)
    assert_array_equal(merged[groups], np.concatenate([objects, objects]))


@pytest.mark.parametrize("function", [nms, merge_boxes])
def test_other_overlaps_are_refused(function):
    with pytest.raises(InputError, match=r"overlap must be .*'giou'"):
        function([[0, 0, 1, 1]], [1], 0.5, overlap="giou")


def test_the_threshold_is_checked_under_its_own_name():
    with pytest.raises(InputError, match=r"^threshold must be a number from 0 to 1, got 50"):
        merge_boxes([[0, 0, 1, 1]], [1], 50)
