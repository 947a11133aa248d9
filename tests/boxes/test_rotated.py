import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from shapely import affinity

from boxes.generators import LENGTHS, clustered, greedy, on_grid, tied_scores
from boxscore import _core
from boxscore.boxes import (
    box_convert,
    box_iou,
    corners_to_rotated,
    nms,
    rotated_iou,
    rotated_nms,
    rotated_to_corners,
)


def turned(seed, count, **options):
    angles = np.random.default_rng(seed).uniform(-7, 7, count)
    upright = box_convert(clustered(seed, count, **options), "xyxy", "cxcywh")
    return np.column_stack([upright, angles])


def polygons(boxes):
    return np.array(
        [
            affinity.rotate(
                shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), angle, (x, y), True
            )
            for x, y, w, h, angle in boxes
        ]
    )


def shapely_iou(a, b):
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def test_equals_shapely(simd_target):
    a, b = np.split(turned(0, 100, per_object=12), [40])
    expected = shapely_iou(polygons(a)[:, None], polygons(b))
    ious = rotated_iou(a, b)
    assert_allclose(ious, expected, rtol=0, atol=1e-13)
    assert_array_equal(ious == 0, expected == 0)


def test_every_target_gives_the_same_bits(simd_target):
    boxes = turned(1, 80, per_object=20)
    ious = rotated_iou(boxes, boxes)
    _core.choose_simd_target("baseline")
    assert_array_equal(rotated_iou(boxes, boxes), ious)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_matrix_misses_no_pair(threads, dtype):
    for count in [*LENGTHS, 4100]:
        a, b = turned(1, 40).astype(dtype), turned(2, count).astype(dtype)
        pairs = rotated_iou(a.repeat(count, axis=0), np.tile(b, (40, 1)), paired=True)
        assert_array_equal(rotated_iou(a, b), pairs.reshape(40, count), strict=True)


@pytest.mark.parametrize("height", [30, 1e-3, 1e-8])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_identical_boxes_give_exactly_one(height, offset):
    boxes = turned(2, 5000) + np.array([offset, -offset, 0, 0, 0])
    boxes[:, 3] = height
    boxes[:17, 4] = np.arange(-8, 9) * np.pi / 4
    assert (rotated_iou(boxes, boxes, paired=True) == 1).all()


def test_the_same_box_written_another_way():
    boxes = turned(3, 2000)
    for other in (
        boxes[:, [0, 1, 3, 2, 4]] + [0, 0, 0, 0, np.pi / 2],
        boxes - np.eye(5)[4] * np.pi,
    ):
        assert_allclose(rotated_iou(boxes, other, paired=True), 1, rtol=0, atol=1e-13)


@given(st.floats(-7, 7), st.sampled_from([0, 0.25, 0.5, 1]), st.sampled_from([3, 1e-4]))
def test_sliding_along_shared_sides(angle, part, height):
    slid = [8 * part * np.cos(angle), 8 * part * np.sin(angle), 8, height, angle]
    iou = rotated_iou([[0, 0, 8, height, angle]], [slid]).item()
    assert iou == pytest.approx((1 - part) / (1 + part), rel=1e-9, abs=0)


@pytest.mark.parametrize("quarters", range(-2, 3))
def test_right_angles_are_upright_boxes(quarters):
    upright = on_grid(4, 200)
    boxes = box_convert(upright, "xyxy", "cxcywh")[
        :, [0, 1, 3, 2] if quarters % 2 else [0, 1, 2, 3]
    ]
    boxes = np.column_stack([boxes, np.full(200, quarters * np.pi / 2)])
    assert_allclose(rotated_iou(boxes, boxes), box_iou(upright, upright), rtol=1e-13)


def test_thin_boxes_that_cross():
    shared = 1e-6 / np.sin(0.9)
    iou = rotated_iou([[0, 0, 1000, 1e-3, 0.2]], [[1, 2, 1000, 1e-3, 1.1]])
    assert iou.item() == pytest.approx(shared / (2 - shared), rel=1e-3)


def test_large_coordinates_cost_no_digits():
    boxes = turned(5, 100, per_object=25).round()
    far = boxes + np.array([1e9, -1e9, 0, 0, 0])
    assert_array_equal(rotated_iou(far, far), rotated_iou(boxes, boxes))


def test_empty_boxes_overlap_nothing():
    boxes = [[0, 0, 0, 0, 0], [0, 0, 4, 0, 1], [0, 0, -4, -4, 1], [0, 0, 4, 4, 1]]
    assert_array_equal(rotated_iou(boxes, boxes), np.diag([0, 0, 0, 1]))


@pytest.mark.parametrize("threshold", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize("num_classes", [1, 4])
def test_nms_is_greedy_on_the_iou(simd_target, threshold, num_classes):
    for count in [0, 1, 17, 700]:
        boxes, scores = turned(6, count), tied_scores(6, count)
        boxes[count // 2 :: 9] = boxes[:1]
        classes = np.arange(count) % num_classes if num_classes > 1 else None
        ious = rotated_iou(boxes, boxes)
        kept = rotated_nms(boxes, scores, threshold, idxs=classes)
        assert kept.tolist() == greedy(ious > threshold, scores, classes)
        kept = rotated_nms(boxes, scores, threshold, idxs=classes, inclusive=True, max_output=300)
        assert kept.tolist() == greedy(ious >= threshold, scores, classes)[:300]


def test_nms_at_angle_zero_is_upright_nms():
    upright, scores = on_grid(7, 400), tied_scores(7, 400)
    boxes = np.column_stack([box_convert(upright, "xyxy", "cxcywh"), np.zeros(400)])
    assert_array_equal(rotated_nms(boxes, scores, 0.5), nms(upright, scores, 0.5))


def test_a_positive_angle_turns_x_towards_y():
    corners = rotated_to_corners([[0, 0, 10, 0, np.arctan2(3, 4)]])
    assert_allclose(corners, [[[-4, -3], [4, 3], [4, 3], [-4, -3]]])


def test_corners_and_back():
    boxes = turned(8, 300)
    boxes[:, 4] *= np.pi / 7
    corners = rotated_to_corners(boxes)
    assert shapely.hausdorff_distance(shapely.polygons(corners), polygons(boxes)).max() < 1e-12
    assert_allclose(corners_to_rotated(corners), boxes, rtol=0, atol=1e-12)
    assert_allclose(corners_to_rotated(corners.astype(np.float32)), boxes, rtol=0, atol=1e-4)


def test_any_corners_get_their_smallest_rectangle():
    corners = np.random.default_rng(9).integers(7, size=(500, 4, 2))
    boxes = corners_to_rotated(corners)
    smallest = shapely.oriented_envelope(shapely.multipoints(corners))
    assert_allclose(boxes[:, 2] * boxes[:, 3], shapely.area(smallest), rtol=0, atol=1e-12)
    rectangles = shapely.convex_hull(shapely.multipoints(rotated_to_corners(boxes)))
    assert shapely.distance(rectangles[:, None], shapely.points(corners)).max() < 1e-12
