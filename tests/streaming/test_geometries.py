"""MeanAveragePrecision on poses and rotated boxes, against `evaluate` and pycocotools."""

import numpy as np
import pytest

import boxscore
from boxscore import InputError, InputWarning, MeanAveragePrecision
from detection.reference import assert_same_result, pycocotools
from detection.synthetic import make_coco
from streaming.batches import scored
from streaming.ranks import gathered, sampler_shares

KEYS = {"labels": "category_id", "scores": "score", "boxes": "bbox"}
POSE = np.array([[[10, 10, 2], [20, 30, 2]]], float)
PERSON = {"keypoints": POSE, "labels": [1], "scores": [0.9], "area": [400]}
TWO_POINTS = {"iou_type": "keypoints", "sigmas": [0.1, 0.1]}


def by_image(truth, records, *keys):
    """Return a dict for each image, with lists of the given fields."""
    images = []
    for image_id in sorted(image["id"] for image in truth["images"]):
        own = [record for record in records if record["image_id"] == image_id]
        fields = {key: [record[KEYS.get(key, key)] for record in own] for key in ("labels", *keys)}
        images.append({**fields, "image_id": image_id})
    return images


def without(records, *fields):
    return [{key: value for key, value in each.items() if key not in fields} for each in records]


@pytest.mark.parametrize("seed", range(4))
def test_poses_equal_pycocotools(seed):
    truth, results = make_coco(seed, "keypoints")
    preds = by_image(truth, results, "scores", "keypoints")
    target = by_image(truth, truth["annotations"], "keypoints", "boxes", "area", "iscrowd")
    metric = scored(preds, target, iou_type="keypoints")

    figures = metric.compute()
    assert [*figures.values()][:10] == pycocotools(truth, results, "keypoints").stats.tolist()
    assert [*figures][5:8] == ["mar_20", "mar_oks_50", "mar_oks_75"]
    assert_same_result(metric.result(), boxscore.evaluate(truth, results, iou_type="keypoints"))


@pytest.mark.parametrize("absent", [(), ("area",), ("area", "bbox"), ("num_keypoints",)])
def test_another_skeleton_equals_evaluate_whichever_fields_are_given(absent):
    truth, results = make_coco(1, "keypoints", joints=5)
    truth["annotations"][0]["num_keypoints"] = 0
    truth["annotations"] = without(truth["annotations"], "segmentation", *absent)
    keys = ["keypoints", "boxes", "area", "iscrowd", "num_keypoints"]
    keys = [key for key in keys if KEYS.get(key, key) not in absent]
    preds = by_image(truth, results, "scores", "keypoints")
    for image in preds:
        image["keypoints"] = np.reshape(image["keypoints"], (-1, 5, 3))[..., :2]
    options = {"iou_type": "keypoints", "sigmas": [0.03, 0.05, 0.1, 0.07, 0.2]}
    metric = scored(preds, by_image(truth, truth["annotations"], *keys), **options)
    assert_same_result(metric.result(), boxscore.evaluate(truth, results, **options))


def test_boxes_and_poses_together_keep_their_own_limits():
    person = {**PERSON, "boxes": [[10, 10, 10, 20]]}
    figures = scored(
        [person], [person], **TWO_POINTS | {"iou_type": ("bbox", "keypoints")}
    ).compute()
    assert figures["bbox_mar_100"] == figures["keypoints_mar_20"] == 1


def test_a_pose_that_is_not_finite_is_a_false_positive():
    pred = {"keypoints": [POSE[0] * np.nan, POSE[0]], "labels": [1, 1], "scores": [0.9, 0.5]}
    with pytest.warns(InputWarning, match="NaN or infinite keypoints"):
        assert scored([pred], [PERSON], **TWO_POINTS).compute()["map"] == 0.5


def test_an_unlabeled_point_may_be_nan_and_its_padding_is_found():
    def person(x):
        return {**PERSON, "keypoints": [[[x + 10, 10, 2], [np.nan, np.nan, 0]]]}

    ranks = [
        scored([PERSON] * 2, [person(x) for x in share], **TWO_POINTS)
        for share in sampler_shares(3, 2)
    ]
    assert gathered(ranks).result().protocol["images"] == 3


@pytest.mark.parametrize("as_corners", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_rotated_boxes_equal_evaluate(seed, as_corners):
    truth, results = make_coco(seed)
    rng = np.random.default_rng(seed)
    for record in *truth["annotations"], *results:
        box = [*record["bbox"], rng.normal(0.5, 0.1)]
        record["bbox"] = boxscore.rotated_to_corners([box]).ravel().tolist() if as_corners else box
    truth["annotations"] = without(truth["annotations"], "area")
    preds = by_image(truth, results, "scores", "boxes")
    target = by_image(truth, truth["annotations"], "boxes", "iscrowd")
    metric = scored(preds, target, iou_type="rotated", box_format="xyxy")
    assert metric.compute()["map"] > 0
    assert_same_result(metric.result(), boxscore.evaluate(truth, results, iou_type="rotated"))


@pytest.mark.parametrize("iou_type", ["keypoints", "rotated"])
def test_no_images_or_no_records(iou_type):
    nothing = {"boxes": [], "keypoints": [], "labels": [], "scores": []}
    assert MeanAveragePrecision(iou_type=iou_type).compute()["map"] == -1
    assert scored([nothing], [nothing], iou_type=iou_type).compute()["map"] == -1


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"iou_type": "keypoints"}, {}, r"preds\[0\]: .* \(1, 17, 3\).* give its sigmas"),
        (TWO_POINTS, {"keypoints": POSE[..., :2]}, r"target\[0\]: keypoints must have shape"),
        (TWO_POINTS, {"keypoints": POSE * np.inf}, r"target\[0\]: keypoints must hold finite"),
        ({"iou_type": "rotated"}, {"boxes": [[0, 0, 9, 9]]}, r"boxes must have shape \(1, 5\)"),
        ({"iou_type": "rotated"}, {"boxes": [[np.nan] * 5]}, r"target\[0\]: boxes must hold fin"),
    ],
)
def test_bad_shapes(options, change, message):
    with pytest.raises(InputError, match=message):
        scored([PERSON | change], [PERSON | change], **options)
