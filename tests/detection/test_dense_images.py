"""Images with so many objects that they are searched through an index, against brute force."""

import numpy as np
import pytest

import boxscore
from boxscore.detection.data.align import IdOptions, align
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.matching import overlapping_pairs
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.formats import load
from boxscore.detection.protocols import choose_protocol
from detection.reference import assert_same_curves, pycocotools
from detection.synthetic import compressed, make_coco

KINDS = {"boundary": "segm", "rotated": "bbox"}
THRESHOLDS = (1e-300, 0.01, 0.1, 0.5, 0.75, 1.0)


def dense_image(seed, iou_type):
    """About 350 objects of one class in one image, with crowds and unlabeled poses among them."""
    truth, results = make_coco(seed, KINDS.get(iou_type, iou_type), images=100, categories=1)
    assert len(truth["annotations"]) > 256
    results = results[:300]
    for record in truth["annotations"] + results:
        record["image_id"] = truth["images"][0]["id"]
        if iou_type == "rotated":
            x, y, w, h = record["bbox"]
            record["obb"] = [x + w / 2, y + h / 2, w, h, 0.01 * x]
    return truth, results


def assert_finds_every_pair(truth, results, iou_type="bbox", protocol="coco"):
    """At a threshold of 0 every pair is compared, and no index is used."""
    geometry = GEOMETRIES[iou_type]
    objects = load(truth, "ground_truth", geometry.object_fields)
    detections = load(results, "detections", geometry.detection_fields)
    aligned = align(objects, detections, IdOptions())
    data = pair(aligned.truth, aligned.detections, None, None)
    rules = choose_protocol(protocol, iou_type, max_detections=[len(results)])
    inputs = prepare(data, rules, strict=False, warn=lambda topic, message: None)

    all_pairs = overlapping_pairs(inputs, 0)
    assert np.count_nonzero(all_pairs["overlap"] >= 0.5) > 10
    for threshold in THRESHOLDS[rules.single_precision :]:  # In float32, the first is 0.
        expected = all_pairs[all_pairs["overlap"] >= threshold]
        assert np.array_equal(overlapping_pairs(inputs, threshold), expected)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "boundary", "keypoints", "rotated"])
def test_index_misses_no_pair(iou_type, simd_target):
    assert_finds_every_pair(*dense_image(0, iou_type), iou_type)


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e17, 1e150])
def test_odd_boxes(protocol, scale):
    truth, results = dense_image(1, "bbox")
    odd = [[8, 8, 0, 0], [8, 8, -4, 9], [-1e308, 0, 1e308, 9], [1e308, 0, 1e308, 9], [8, 8, 1, 1]]
    for records in truth["annotations"], results:
        for record in records:
            record["bbox"] = [scale * value for value in record["bbox"]]
        for record, box in zip(records, odd * 3, strict=False):
            record["bbox"] = box
    results[-1]["bbox"] = [np.nan, 0, np.inf, 9]
    assert_finds_every_pair(truth, results, protocol=protocol)


@pytest.mark.parametrize("protocol", ["coco", "voc12", "ultralytics"])
@pytest.mark.parametrize("offset", [-1e4, 2.0**24, 2.0**27, 2.0**53, -(2.0**56)])
def test_boxes_so_far_out_that_their_corners_round(protocol, offset):
    truth, results = dense_image(4, "bbox")
    for record in truth["annotations"][50:] + results[50:]:
        x, y, width, height = record["bbox"]
        record["bbox"] = [x + offset, y + offset, width, height]
    assert_finds_every_pair(truth, results, protocol=protocol)


@pytest.mark.parametrize("iou_type", ["segm", "boundary"])
def test_masks_that_fill_little_of_their_boxes(iou_type, simd_target):
    truth, results = dense_image(5, iou_type)
    rng = np.random.default_rng(0)
    for record in truth["annotations"] + results:
        x, y, length = (rng.integers(1, 5, 3) * [2, 2, 40]).tolist()
        diagonal = [x, y, x + 4, y, x + length + 4, y + length, x + length, y + length]
        record["segmentation"] = compressed([diagonal])
    assert_finds_every_pair(truth, results, iou_type)


def test_odd_poses():
    truth, results = dense_image(2, "keypoints")
    for record, area in zip(truth["annotations"], [0, 1e-30, 1e300] * 3, strict=False):
        record["area"] = area
    for record, value in zip(results, [np.nan, 1e300, -1e19, 0, 40], strict=False):
        record["keypoints"] = [value, value, 1] * 17
    assert_finds_every_pair(truth, results, "keypoints")


@pytest.mark.filterwarnings("ignore:.*only 100 detections are scored")
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.parametrize("lowest", [0, 0.3])
def test_same_as_pycocotools(iou_type, lowest):
    truth, results = dense_image(3, iou_type)
    thresholds = np.array([lowest, 0.5, 0.75])
    result = boxscore.evaluate(truth, results, iou_type=iou_type, iou_thresholds=thresholds)
    assert_same_curves(result, pycocotools(truth, results, iou_type, iouThrs=thresholds))


@pytest.mark.filterwarnings("ignore:.*only 20 detections are scored")
def test_poses_as_in_pycocotools(simd_target):
    truth, results = dense_image(6, "keypoints")
    result = boxscore.evaluate(truth, results, iou_type="keypoints")
    assert_same_curves(result, pycocotools(truth, results, "keypoints"))


@pytest.mark.parametrize("rule", ["coco", "voc", "best_iou"])
def test_match_on_a_large_grid(rule):
    rng = np.random.default_rng(0)
    corners = 20.0 * np.indices((200, 200)).reshape(2, -1).T
    truth = np.hstack([corners, corners + 12])
    order = rng.permutation(len(truth))
    result = boxscore.match(truth[order] + 1, rng.random(len(truth)), truth, rule=rule)
    np.testing.assert_array_equal(result.partner, order)
