"""Quadrilaterals of any shape, as the evaluator scores them, against shapely."""

import itertools

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

from boxscore._core import geometries
from boxscore.detection.engine.inputs import Detections, MatchInputs, Objects
from boxscore.detection.engine.matching import overlapping_pairs

SQUARE = [0, 0, 4, 0, 4, 4, 0, 4]


def overlaps(detections, objects, *, is_crowd=False):
    detections, objects = (np.reshape(x, (-1, 8)).astype(float) for x in (detections, objects))
    rows, columns = np.zeros(len(detections), np.int32), np.zeros(len(objects), np.int32)
    crowds = np.full(len(objects), is_crowd)
    inputs = MatchInputs(
        images=1,
        categories=1,
        objects=Objects(columns, columns, columns.astype(float), columns.astype(np.uint32), crowds),
        detections=Detections(rows, rows, rows.astype(float), rows.astype(float)),
        make_overlap_function=lambda: geometries.rotated(objects, crowds, detections),
        iou_thresholds=(0,),
    )
    return overlapping_pairs(inputs, 0)["overlap"].reshape(len(detections), len(objects))


def regions(corners):
    """What the edges enclose, without the lines that enclose nothing."""
    return shapely.make_valid(shapely.polygons(corners), method="structure", keep_collapsed=False)


def random_corners(rng):
    """About as many are convex, concave and crossed."""
    return rng.uniform(0, 50, (60, 4, 2))


def corners_on_a_grid(rng):
    """Corners repeat and lie on edges, and edges lie along each other."""
    return rng.integers(0, 4, (60, 4, 2)).astype(float)


@pytest.mark.parametrize("make", [random_corners, corners_on_a_grid])
@pytest.mark.parametrize("is_crowd", [False, True])
def test_equals_shapely(simd_target, make, is_crowd):
    rng = np.random.default_rng(0)
    a, b = make(rng), make(rng)
    areas, other_areas = shapely.area(regions(a)), shapely.area(regions(b))
    shared = shapely.area(shapely.intersection(regions(a)[:, None], regions(b)))
    whole = areas[:, None] + (0 if is_crowd else other_areas - shared)
    assert_allclose(geometries.measure_rotated(a.reshape(-1, 8)), areas, rtol=0, atol=1e-10)
    expected = shared / np.where(whole > 0, whole, 1)
    assert_allclose(overlaps(a, b, is_crowd=is_crowd), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shift", [0, 1e7])
def test_winding_and_first_corner_do_not_matter(shift):
    corners = random_corners(np.random.default_rng(1)) + shift
    for first, step in itertools.product(range(4), (1, -1)):
        relisted = np.roll(corners, first, axis=1)[:, ::step]
        assert_allclose(overlaps(corners, relisted).diagonal(), 1, rtol=0, atol=1e-12)
    assert_array_equal(overlaps(corners, corners).diagonal(), 1)


@pytest.mark.parametrize(
    ("corners", "share"),
    [
        pytest.param([0, 0, 4, 0, 1, 1, 0, 4], 1 / 4, id="concave"),
        pytest.param([0, 0, 4, 4, 4, 0, 0, 4], 1 / 2, id="first and third edges cross"),
        pytest.param([0, 0, 4, 0, 0, 4, 4, 4], 1 / 2, id="second and fourth edges cross"),
        pytest.param([0, 0, 4, 0, 4, 4, 4, 4], 1 / 2, id="triangle"),
        pytest.param([0, 0, 1, 1, 4, 4, 2, 2], 0, id="line"),
        pytest.param([2, 2] * 4, 0, id="point"),
    ],
)
def test_shapes_inside_a_square(corners, share):
    assert overlaps(corners, SQUARE) == overlaps(SQUARE, corners) == share
    assert overlaps(corners, corners) == (share > 0)
