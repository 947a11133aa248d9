import json
import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from boxscore import InputError, evaluate, masks
from masks.shapes import as_text, reference

on_x86 = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"),
    reason="pycocotools' Arm builds fuse multiply-adds, and draw a few polygons differently",
)


def drawn_by_reference(polygons, height, width):
    return as_text([reference.merge(reference.frPyObjects(p, height, width)) for p in polygons])


@on_x86
@pytest.mark.parametrize("size", [(1, 1), (7, 40), (40, 7), (120, 160)], ids=str)
@pytest.mark.parametrize("step", [1, 0.5, 0.1, 0.01])
@pytest.mark.parametrize("reach", [0.1, 0.6, 5])
def test_random_polygons_equal_pycocotools(size, step, reach, threads):
    rng = np.random.default_rng(0)

    def part():
        points = (0.5 + rng.uniform(-reach, reach, (rng.integers(3, 12), 2))) * size[::-1]
        return (np.round(points / step) * step).ravel().tolist()

    polygons = [[part() for _ in range(rng.integers(1, 5))] for _ in range(60)]
    assert masks.from_polygons(polygons, *size) == drawn_by_reference(polygons, *size)


@on_x86
def test_coco_polygons_equal_pycocotools(shared):
    dataset = json.loads((shared / "data/coco-val2014-100/instances_val2014_100.json").read_bytes())
    for image in dataset["images"]:
        size = image["height"], image["width"]
        polygons = [
            annotation["segmentation"]
            for annotation in dataset["annotations"]
            if annotation["image_id"] == image["id"] and not annotation["iscrowd"]
        ]
        assert masks.from_polygons(polygons, *size) == drawn_by_reference(polygons, *size)


@on_x86
def test_far_vertices_equal_pycocotools():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 60, (60, 4, 2))
    points[:, 0] *= rng.choice([-1000, 1, 1000], (60, 2))
    polygons = points.reshape(60, 1, 8).tolist()
    assert masks.from_polygons(polygons, 50, 60) == drawn_by_reference(polygons, 50, 60)


@pytest.mark.parametrize("far", [1e6, 1e9, 1e12])
def test_vertices_too_far_for_pycocotools(far):
    around = [-far, -far, far, -far, far, far, -far, far]
    rightwards, downwards = [2, 3, far, 4, 2, 6], [2, 3, 4, far, 6, 3]
    expected = np.zeros((3, 10, 12), bool)
    expected[0] = expected[1, 3:6, 2:] = expected[2, 3:, 2:6] = True
    drawn = masks.from_polygons([[around], [rightwards], [downwards]], 10, 12)
    assert_array_equal(masks.decode(drawn), expected)


def test_short_parts_cover_nothing():
    square = [1, 1, 3, 1, 3, 3, 1, 3]
    polygons = [[[0, 0, 4, 4]], [[0, 0, 4, 4], [], [2, 2], square], [[*square, 9]]]
    assert masks.area(masks.from_polygons(polygons, 4, 4)).tolist() == [0, 4, 4]


def test_parts_may_be_arrays_or_points():
    points = np.array([[1, 1], [8, 2], [5, 9]])
    forms = [points, points.ravel().astype("float32"), points.tolist(), tuple(points.ravel())]
    expected = drawn_by_reference([[points.ravel().tolist()]], 10, 10)
    assert masks.from_polygons([[part] for part in forms], 10, 10) == expected * len(forms)


def test_many_parts():
    pixels = np.argwhere(np.random.default_rng(0).random((200, 200)) < 0.5)
    parts = [[x, y, x + 1, y, x + 1, y + 1, x, y + 1] for y, x in pixels.tolist()]
    assert_array_equal(np.argwhere(masks.decode(masks.from_polygons([parts], 200, 200)[0])), pixels)


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        ([], "segmentation is empty"),
        (None, "list of parts, got NoneType"),
        ([1, 1, 3, 1, 3, 3], "each part of a polygon must be a list of numbers only, got int"),
        ([[1, 1], [3, 1], [3, 3]], "got a list of points"),
        (np.eye(10), "got 10 x 10 pixels"),
        ([[[1, 3, 3], [1, 1, 3]]], "rows of two numbers, got rows of 3"),
        ([[1, 1, 3, "x", 3, 3]], "numbers only"),
        ([[1, 1, 3, np.nan, 3, 3]], "got nan"),
        ([[1, 1, 3, -np.inf, 3, 3]], "got -inf"),
        ([[1, 1, 3, 1e13, 3, 3]], r"within 1e\+12 of zero"),
        ([[0, 0, 60000, 1] * 1000], "at most 33554432 times"),
    ],
)
def test_bad_polygons_raise(polygon, message):
    with pytest.raises(InputError, match=rf"polygons\[1\]: .*{message}"):
        masks.from_polygons([[[1, 1, 3, 1, 3, 3]], polygon], 10, 60000)


@pytest.mark.parametrize("argument", ["ground_truth", "detections"])
@pytest.mark.parametrize(
    ("lookalike", "message"),
    [
        ([[1, 1], [8, 1], [8, 8]], "a list of points"),
        (np.tri(10, 12, dtype=np.uint8), "10 x 12 pixels"),
        (np.tri(10, 12) * 255, "10 x 12 pixels"),
        (np.tri(8) * 0.9, "8 x 8 pixels"),
    ],
)
def test_points_and_pixels_are_not_scored_as_polygons(argument, lookalike, message):
    record = {"image_id": 1, "category_id": 1, "score": 1, "segmentation": [[1, 1, 8, 1, 8, 8]]}
    records = {"ground_truth": [record], "detections": [record]}
    records[argument] = [record, {**record, "segmentation": lookalike}]
    truth = {"images": [{"id": 1, "height": 10, "width": 12}]}
    truth["annotations"] = records["ground_truth"]
    with pytest.raises(InputError, match=rf"{argument}: \w+\[1\]: segmentation: .* got {message}"):
        evaluate(truth, records["detections"], iou_type="segm")
