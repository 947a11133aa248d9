"""Non-maximum suppression of masks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from boxes.generators import LENGTHS, greedy, on_grid, tied_scores
from boxscore import InputError, mask_nms, masks, nms

each_overlap = pytest.mark.parametrize("overlap", ["iou", "ios"])


def rectangles(boxes, side):
    x1, y1, x2, y2 = boxes.T[:, :, None, None]
    y, x = np.indices((side, side))
    return (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2)


def ragged(seed, count):
    """Return small masks with holes, some of them empty."""
    side = count // 16 + 4
    pixels = rectangles(on_grid(seed, count, side=side), side + 3)
    return pixels & (np.random.default_rng(seed).random(pixels.shape) < 0.8)


def counted_overlaps(pixels, overlap):
    flat = pixels.reshape(len(pixels), pixels.shape[1] * pixels.shape[2]).astype(float)
    shared, areas = flat @ flat.T, flat.sum(axis=1)
    whole = areas[:, None] + areas - shared if overlap == "iou" else np.minimum.outer(areas, areas)
    return shared / np.maximum(whole, 1)


@each_overlap
@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 1])
def test_it_is_the_plain_loop_over_counted_pixels(simd_target, overlap, threshold):
    for count in [0, 1, 2, 17, 400]:
        pixels, scores, classes = ragged(count, count), tied_scores(0, count), np.arange(count) % 2
        overlaps = counted_overlaps(pixels, overlap)
        kept = mask_nms(pixels, scores, threshold, overlap=overlap)
        assert kept.tolist() == greedy(overlaps > threshold, scores)
        kept = mask_nms(
            masks.encode(pixels), scores, threshold, idxs=classes, overlap=overlap, inclusive=True
        )
        assert kept.tolist() == greedy(overlaps >= threshold, scores, classes)


@each_overlap
def test_it_is_supervisions(overlap):
    supervision = pytest.importorskip("supervision")
    pixels, scores = ragged(0, 200), np.random.default_rng(0).random(200)
    classes = np.arange(200) % 2
    detections = supervision.Detections(np.zeros((200, 4)), pixels, scores, classes)
    expected = detections.with_nms(0.25, overlap_metric=supervision.OverlapMetric(overlap.upper()))
    kept = mask_nms(pixels, scores, 0.25, idxs=classes, overlap=overlap)
    assert_array_equal(scores[np.sort(kept)], expected.confidence)


@each_overlap
@given(st.integers(0, 2**32 - 1), st.sampled_from(LENGTHS), st.floats(0, 1))
def test_rectangles_are_suppressed_like_their_boxes(overlap, seed, count, threshold):
    boxes, scores = on_grid(seed, count), tied_scores(seed, count)
    options = {"overlap": overlap, "score_threshold": 0.05, "max_output": 30}
    kept = mask_nms(rectangles(boxes, 18), scores, threshold, **options)
    assert_array_equal(kept, nms(boxes, scores, threshold, **options), strict=True)


def test_thin_masks_count_at_full_resolution():
    pixels = np.zeros((3, 1500, 2000), bool)
    pixels[0, ::2] = pixels[1, 1::2] = pixels[2, 1::2] = True
    assert mask_nms(pixels, [3, 2, 1], 0.5).tolist() == [0, 1]


def test_no_masks_keep_nothing():
    assert mask_nms([], [], 0.5).tolist() == []


def test_bad_input_is_named():
    small, large = masks.encode(np.ones((2, 2))), masks.encode(np.ones((2, 3)))
    with pytest.raises(InputError, match="masks must have one size, got 2 x 2 and 2 x 3"):
        mask_nms([small, large], [1, 2], 0.5)
    with pytest.raises(InputError, match=r"scores must have shape \(2,\), got \(1,\)"):
        mask_nms([small, small], [1], 0.5)
    with pytest.raises(InputError, match=r"got nan at scores\[1\]"):
        mask_nms([small, small], [1, np.nan], 0.5)
