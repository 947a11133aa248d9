"""Odd input that pycocotools scores rightly gets the same figures."""

import uuid
from decimal import Decimal

import numpy as np
import pytest
from pycocotools import mask as reference_mask

from boxscore.cocoapi import COCO, COCOeval, mask
from cocoapi.driving import Stepwise, assert_same, expected, in_memory, recorded_warnings, run
from detection.synthetic import compressed, make_coco, uncompressed


def edit(section, field, change):
    """Return a function that applies `change` to a field of every record that has it."""

    def apply(truth, results):
        sections = {**truth, "results": results}
        for record in sections[section]:
            if field in record:
                record[field] = change(record[field])

    return apply


def put(section, every=1, **fields):
    """Return a function that sets fields in every record, or in every n-th."""

    def apply(truth, results):
        for record in {**truth, "results": results}[section][::every]:
            record.update(fields)

    return apply


def rename(noun, section, change):
    def apply(truth, results):
        edit(section, "id", change)(truth, results)
        for records in "annotations", "results":
            edit(records, f"{noun}_id", change)(truth, results)

    return apply


def each(change):
    return lambda values: [change(value) for value in values]


def polygons(change):
    return lambda shape: change(shape) if isinstance(shape, list) else shape


def as_list_of_rles(parts):
    return [uncompressed(compressed([part])) for part in parts]


def rles_in_images_of_size(**size):
    def apply(truth, results):
        edit("annotations", "segmentation", polygons(compressed))(truth, results)
        truth["annotations"] = [x for x in truth["annotations"] if not x["iscrowd"]]
        put("images", **size)(truth, results)

    return apply


def spoil_an_unlisted_image(truth, results):
    stray = {"id": 9999, "image_id": -5, "bbox": "none", "area": "big"}
    truth["annotations"].append({**truth["annotations"][0], **stray})


JSON_EDITS = {
    "quoted boxes": ("bbox", edit("annotations", "bbox", each(str))),
    "quoted polygons": ("segm", edit("annotations", "segmentation", polygons(each(each(str))))),
    "quoted counts of points": (
        "keypoints",
        edit("annotations", "num_keypoints", lambda n: n and str(n)),
    ),
    "boolean crowds": ("bbox", edit("annotations", "iscrowd", bool)),
    "boolean visibility": ("keypoints", edit("results", "keypoints", each(lambda x: x == 1 or x))),
    "NaN visibility": (
        "keypoints",
        edit("results", "keypoints", each(lambda x: np.nan if x == 1 else x)),
    ),
    "poses with a scored box": ("keypoints", put("results", bbox=[0, 0, 50, 60, 0.9])),
    "true poses with a long box": ("keypoints", edit("annotations", "bbox", lambda box: [*box, 1])),
    "fractional image ids": ("bbox", rename("image", "images", lambda n: n / 8)),
    "fractional category ids": ("segm", rename("category", "categories", lambda n: n / 8)),
    "huge image ids": ("bbox", rename("image", "images", lambda n: n + 10**30)),
    "negative category ids": ("bbox", rename("category", "categories", lambda n: -n - 2)),
    "text category ids": ("bbox", rename("category", "categories", "class {}".format)),
    "fractional annotation ids": ("bbox", edit("annotations", "id", lambda n: n / 8)),
    "negative annotation ids": ("bbox", edit("annotations", "id", lambda n: -n)),
    "objects without a category": ("bbox", put("annotations", every=4, category_id=None)),
    "a spoiled unlisted image": ("bbox", spoil_an_unlisted_image),
    "unused fields of objects": (
        "bbox",
        put("annotations", segmentation="", score="", ignore="no", keypoints="", num_keypoints=[]),
    ),
    "unused boxes of objects": ("segm", put("annotations", bbox="none")),
    "unused fields of results": (
        "bbox",
        put("results", segmentation="", keypoints={}, id=[], iscrowd="", area="", file_name=[]),
    ),
    "unused fields of images": ("bbox", put("images", width="wide", height=None, file_name=1.5)),
    "a list of RLEs": ("segm", edit("annotations", "segmentation", polygons(as_list_of_rles))),
    "an odd count of coordinates": (
        "segm",
        edit("annotations", "segmentation", polygons(each(lambda part: [*part, 1]))),
    ),
    "short later parts": (
        "segm",
        edit("annotations", "segmentation", polygons(lambda parts: [*parts, [1, 2], [1, 2, 3, 4]])),
    ),
    "RLEs unlike their images": ("segm", rles_in_images_of_size(width=7, height=9)),
    "RLEs in images of no size": ("segm", rles_in_images_of_size(width="?", height=None)),
    "RLEs in images of fractional size": ("segm", rles_in_images_of_size(width=20.5, height=-1)),
}
PYTHON_EDITS = {
    "Decimal boxes": ("bbox", edit("annotations", "bbox", each(Decimal))),
    "Decimal areas": ("bbox", edit("annotations", "area", Decimal)),
    "Decimal scores": ("bbox", edit("results", "score", Decimal)),
    "Decimal detections": ("bbox", edit("results", "bbox", each(Decimal))),
    "numpy crowds": ("bbox", edit("annotations", "iscrowd", np.bool_)),
    "array polygons": ("segm", edit("annotations", "segmentation", polygons(each(np.array)))),
    "UUID image ids": ("bbox", rename("image", "images", lambda n: uuid.UUID(int=n))),
    "bytes image ids": ("segm", rename("image", "images", lambda n: b"%d" % n)),
    "numpy text ids": ("bbox", rename("category", "categories", np.str_)),
}


@pytest.mark.parametrize("name", JSON_EDITS)
def test_odd_json(evaluator, name):
    iou_type, change = JSON_EDITS[name]
    data = make_coco(0, iou_type, images=5)
    change(*data)
    evaluation, tables = evaluator(*data, iou_type), expected(*data, iou_type)
    assert tables["stats"][0] > 0
    assert_same(run(evaluation), tables)
    assert evaluation.evalImgs
    assert_same(run(evaluation), tables)


@pytest.mark.parametrize("evaluator_class", [COCOeval, Stepwise])
@pytest.mark.parametrize("name", PYTHON_EDITS)
def test_odd_python_values(evaluator_class, name):
    iou_type, change = PYTHON_EDITS[name]
    data = make_coco(0, iou_type, images=5)
    change(*data)
    tables = expected(*data, iou_type)
    assert tables["stats"][0] > 0
    assert_same(run(evaluator_class(*in_memory(COCO, *data), iou_type)), tables)


@pytest.mark.parametrize(
    "params",
    [
        {"maxDets": [0, 10, 100]},
        {"maxDets": [10, 100, 100]},
        {"maxDets": [100, 100, 100]},
        {"maxDets": list(range(31, 101)), "iouThrs": np.array([0.5])},
        {"maxDets": np.array([1, 100, 10**12])},
        {"iouThrs": np.array([-0.5, 0.5, 0.5, 0.75])},
        {"iouThrs": np.float32([0.5, 0.75])},
        {"iouThrs": np.linspace(0, 1, 1025), "recThrs": np.array([0.5]), "maxDets": [1, 2, 100]},
        {"recThrs": np.array([-1, 0.5, 0.5, 2])},
        {"areaRng": [[0, 1e10]] + [[n * 400, n * 400 + 400] for n in range(40)]},
        {"areaRng": np.array([[-np.inf, np.inf], [0, 0], [1, 1e4], [1e4, np.inf]])},
        {"areaRngLbl": ["all", "small", "small", "large"]},
        {"useCats": False},
    ],
    ids=lambda params: f"{params!s:.40}",
)
def test_odd_params(params):
    data = make_coco(1, images=3, categories=2)
    evaluation = COCOeval(*in_memory(COCO, *data), "bbox")
    assert_same(run(evaluation, **params), expected(*data, **params))


def test_a_threshold_above_one_acts_as_one(evaluator):
    data, thresholds = make_coco(1), np.array([0.5, 1.05])
    with recorded_warnings() as messages:
        assert_same(run(evaluator(*data), iouThrs=thresholds), expected(*data, iouThrs=thresholds))
    assert len(messages) == 1


@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_fractions_of_the_image_in_both_datasets(evaluator, iou_type):
    truth, results = make_coco(2, iou_type, images=5)
    for record in truth["annotations"] + results:
        for field in record.keys() & {"bbox", "keypoints"}:
            record[field] = [value / 256 for value in record[field]]
    edit("annotations", "area", lambda area: area / 256**2)(truth, results)
    with recorded_warnings():
        assert_same(run(evaluator(truth, results, iou_type)), expected(truth, results, iou_type))


@pytest.mark.parametrize("dtype", [np.float32, object])
def test_large_ids_that_an_array_holds_exactly(dtype):
    truth, results = make_coco(3)
    rename("image", "images", lambda n: 2**24 + 2 * n)(truth, results)
    rows = [[x["image_id"], *x["bbox"], x["score"], x["category_id"]] for x in results]
    rows = np.array(rows, dtype)
    assert_same(run(COCOeval(*in_memory(COCO, truth, rows), "bbox")), expected(truth, rows))


def test_quoted_numbers_in_the_mask_functions():
    boxes, parts = [["0", "0", "4", "4"], [1, 1, "3.5", 4]], [["0", "0", "6.5", "0", "6", "6"]]
    assert_same(mask.iou(boxes, boxes, [0, 1]), reference_mask.iou(boxes, boxes, [0, 1]))
    assert_same(mask.frPyObjects(parts, 9, 9), reference_mask.frPyObjects(parts, 9, 9))


def test_detected_polygons_are_drawn_in_the_true_images_when_boxes_are_missing(evaluator):
    truth, results = make_coco(4, images=3)
    for result in results:
        x, y, width, height = result.pop("bbox")
        result["segmentation"] = [[x, y, x + width, y, x + width, y + height, x, y + height]]
    as_rles = [{**x, "segmentation": compressed(x["segmentation"])} for x in results]
    assert_same(run(evaluator(truth, results)), expected(truth, as_rles))


def test_a_single_sigma_holds_for_every_point(evaluator):
    truth, results = make_coco(0, "keypoints", images=5)
    # pycocotools fails on a single sigma if an object has no labeled point.
    truth["annotations"] = [each for each in truth["annotations"] if any(each["keypoints"][2::3])]
    params = {"kpt_oks_sigmas": np.array([0.1])}
    tables = expected(truth, results, "keypoints", **params)
    assert tables["stats"][0] > 0
    assert_same(run(evaluator(truth, results, "keypoints"), **params), tables)
