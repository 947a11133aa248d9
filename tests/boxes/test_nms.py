import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from boxes.generators import LENGTHS, clustered, greedy, on_grid, plain_iou, tied_scores
from boxscore.boxes import batched_nms, box_iou, nms, soft_nms

both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def apart(count):
    x, y = np.divmod(np.arange(count), 1000)
    return np.stack([x, y, x + 1, y + 1], axis=1).astype(np.float32)


def test_worked_example():
    boxes = [[0, 0, 100, 1], [0, 0, 82, 1], [0, 0, 74, 1], [0, 0, 5, 1]]
    assert box_iou(boxes[:1], boxes[1:]).tolist() == [[0.82, 0.74, 0.05]]
    assert_array_equal(nms(boxes, [0.95, 0.9, 0.85, 0.8], 0.5), np.int64([0, 3]), strict=True)


@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 1])
@both_dtypes
def test_ious_on_the_threshold(simd_target, dtype, threshold):
    for count in [*LENGTHS, 600]:
        boxes, scores = on_grid(count, count, dtype=dtype), tied_scores(1, count)
        ious = plain_iou(boxes, boxes)
        assert nms(boxes, scores, threshold).tolist() == greedy(ious > threshold, scores)
        kept = nms(boxes, scores, threshold, inclusive=True)
        assert kept.tolist() == greedy(ious >= threshold, scores)


@pytest.mark.parametrize("tenths", range(1, 10))
@both_dtypes
def test_inclusive_meets_a_threshold_that_floats_cannot_hold(dtype, tenths):
    boxes = np.array([[0, 0, 10, 1], [0, 0, tenths, 1]], dtype)
    assert nms(boxes, [2, 1], tenths / 10, inclusive=True).tolist() == [0]


def awkward(shape, count):
    rng = np.random.default_rng(7)
    boxes = clustered(7, count)
    if shape == "huge among tiny":
        boxes[::20, 2:] += 3000
    elif shape == "every scale":
        boxes *= 10.0 ** rng.integers(-6, 9, (count, 1))
    elif shape == "far outlier":
        boxes[0] += 1e15
    elif shape == "strips":
        boxes[::2, 2] += 5000
        boxes[1::2, 3] += 5000
    elif shape == "one center":
        boxes = np.tile(rng.uniform(1, 1000, (count, 2)), 2) * [-1, -1, 1, 1]
    elif shape == "inverted":
        boxes = rng.uniform(0, 100, (count, 4))
    return boxes


@pytest.mark.filterwarnings("ignore:boxes has a negative width")
@pytest.mark.parametrize(
    "shape",
    [
        "clustered",
        "huge among tiny",
        "every scale",
        "far outlier",
        "strips",
        "one center",
        "inverted",
    ],
)
@both_dtypes
def test_equals_torchvision(simd_target, dtype, shape):
    torch, ops = pytest.importorskip("torch"), pytest.importorskip("torchvision.ops")
    for boxes, threshold in [
        (awkward(shape, 5000), 0.45),
        (awkward(shape, 900), 0.9),
        (on_grid(1, 900, side=40), 0.3),
        (on_grid(2, 900, side=40), 1 / 3),
    ]:
        boxes = torch.from_numpy(boxes.astype(dtype))
        scores = torch.from_numpy(tied_scores(2, len(boxes)).astype(dtype))
        assert_array_equal(nms(boxes, scores, threshold), ops.nms(boxes, scores, threshold))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=60), st.integers(1, 9))
def test_any_scores_are_ranked_stably(values, copies):
    scores = np.array(values * copies)
    assert_array_equal(nms(apart(len(scores)), scores, 0.5), np.argsort(-scores, kind="stable"))


def test_the_best_of_each_pair_among_very_many():
    scores = np.random.default_rng(0).random(200_000)
    best = np.arange(0, len(scores), 2) + scores.reshape(-1, 2).argmax(axis=1)
    kept = nms(apart(len(best)).repeat(2, axis=0), scores, 0.5)
    assert_array_equal(kept, best[np.argsort(-scores[best])])


@pytest.mark.parametrize("ids", [[0], [-3, 0, 7], [2**62, 2**62 + 1, -(2**63)], range(80)])
def test_classes_never_suppress_each_other(simd_target, ids):
    for count in [0, 1, 17, 1500]:
        boxes, scores = clustered(1, count, dtype=np.float32), tied_scores(1, count)
        classes = np.random.default_rng(1).choice(ids, count)
        expected = greedy(plain_iou(boxes, boxes) > 0.5, scores, classes)
        assert batched_nms(boxes, scores, classes, 0.5).tolist() == expected


@given(st.integers(0, 99), st.integers(0, 40), st.integers(1, 4))
def test_score_threshold_and_max_output_cut_the_same_list(seed, limit, num_classes):
    boxes, scores, classes = on_grid(seed, 40), tied_scores(seed, 40), np.arange(40) % num_classes
    everything = batched_nms(boxes, scores, classes, 0.2)
    kept = batched_nms(boxes, scores, classes, 0.2, score_threshold=scores[0], max_output=limit)
    assert_array_equal(kept, everything[scores[everything] >= scores[0]][:limit])


def test_a_float32_score_meets_the_threshold_it_was_written_as():
    assert nms(apart(2), np.float32([0.7, 0.6]), 0.5, score_threshold=0.7).tolist() == [0]


def plain_soft_nms(boxes, scores, classes, method, min_score):
    ious = plain_iou(boxes, boxes) * (classes[:, None] == classes)
    factors = np.exp(-(ious**2) / 0.4) if method == "gaussian" else 1 - ious * (ious > 0.25)
    scores, is_left, kept = scores.copy(), scores >= min_score, []
    while is_left.any():
        kept.append(np.where(is_left, scores, -1).argmax())
        is_left[kept[-1]] = False
        scores[is_left] *= factors[kept[-1], is_left]
        is_left &= scores >= min_score
    return kept, scores[kept]


@pytest.mark.parametrize("method", ["gaussian", "linear"])
@pytest.mark.parametrize(("num_classes", "min_score"), [(1, 0), (1, 0.05), (3, 0.001)])
def test_soft_nms_equals_the_plain_loop(simd_target, method, num_classes, min_score):
    for count in [0, 1, 16, 17, 600]:
        boxes, scores = clustered(count, count), tied_scores(3, count)
        classes = np.arange(count) % num_classes
        options = {
            "method": method,
            "sigma": 0.4,
            "iou_threshold": 0.25,
            "score_threshold": min_score,
        }
        options["idxs"] = classes if num_classes > 1 else None
        kept, lowered = soft_nms(boxes, scores, **options)
        expected, expected_scores = plain_soft_nms(boxes, scores, classes, method, min_score)
        assert kept.tolist() == expected
        assert_allclose(lowered, expected_scores, rtol=1e-13)  # exp differs in the last bit
        assert soft_nms(boxes, scores, max_output=9, **options)[0].tolist() == expected[:9]


def test_soft_nms_keeps_the_dtype_of_the_scores():
    assert soft_nms(apart(2), np.float32([1, 2]))[1].dtype == np.float32
    assert soft_nms(apart(2), [1, 2])[1].dtype == np.float64
