"""Nothing that a detector predicts ends a job."""

import copy

import numpy as np
import pytest

from boxscore import InputError
from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import (
    Stepwise,
    assert_same,
    assigned,
    expected,
    finish,
    in_memory,
    recorded_warnings,
    run,
)
from detection.synthetic import compressed, make_coco

WILD = [np.nan, np.inf, -np.inf]
EMPTY_MASK = compressed([[0] * 6])


def assert_scored_with_one_warning(evaluation, tables, word):
    """Check the figures, both directly and after a round trip through `evalImgs`."""
    with recorded_warnings() as messages:
        assert_same(run(evaluation), tables)
        evaluation.evalImgs = copy.deepcopy(evaluation.evalImgs)
        assert_same(finish(evaluation), tables)
    assert [word in message for message in messages] == [True]


@pytest.mark.parametrize("value", WILD)
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_scores_rank_as_in_pycocotools(evaluator, iou_type, value):
    truth, results = make_coco(0, iou_type, images=5)
    for result in results[::3]:
        result["score"] = value
    tables = expected(truth, results, iou_type)
    assert_scored_with_one_warning(evaluator(truth, results, iou_type), tables, "score")


@pytest.mark.parametrize("value", WILD)
@pytest.mark.parametrize("position", [0, 3])
def test_a_box_is_a_false_positive(evaluator, position, value):
    truth, results = make_coco(1, images=5)
    tame = copy.deepcopy(results)
    for result, twin in zip(results[::3], tame[::3], strict=True):
        result["bbox"][position], twin["bbox"] = value, [0, 0, 0, 0]
    assert_scored_with_one_warning(evaluator(truth, results), expected(truth, tame), "bbox")


@pytest.mark.parametrize("value", WILD)
def test_a_pose_is_a_false_positive(evaluator, value):
    truth, results = make_coco(2, "keypoints", images=5)
    tame = copy.deepcopy(results)
    for result, twin in zip(results[::3], tame[::3], strict=True):
        result["keypoints"][4], twin["keypoints"] = value, [1e9, 1e9, 1] * 17
    tables = expected(truth, tame, "keypoints")
    assert_scored_with_one_warning(evaluator(truth, results, "keypoints"), tables, "keypoints")


@pytest.mark.parametrize("value", [*WILD, 3e12, -3e38])
@pytest.mark.parametrize("field", ["segmentation", "bbox"])
def test_a_polygon_is_a_false_positive(evaluator, field, value):
    truth, results = make_coco(3, "segm" if field == "segmentation" else "bbox", images=5)
    tame = copy.deepcopy(results)
    results[0][field] = [[0, 0, 50, value, 50, 50]] if field == "segmentation" else [value, 0, 9, 9]
    tame[0][field] = EMPTY_MASK if field == "segmentation" else [0, 0, 0, 0]
    tables = expected(truth, tame, "segm")
    assert_scored_with_one_warning(evaluator(truth, results, "segm"), tables, "segmentation")


@pytest.mark.parametrize("evaluator_class", [COCOeval, Stepwise])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_of_results(evaluator_class, dtype):
    truth, results = make_coco(4)
    rows = np.array([[x["image_id"], *x["bbox"], x["score"], x["category_id"]] for x in results])
    rows = rows.astype(dtype)
    rows[::5, 5] = np.nan
    tame = rows.copy()
    rows[::3, 1:5], tame[::3, 1:5] = [np.nan, -np.inf, np.inf, np.inf], 0
    evaluation = evaluator_class(*in_memory(COCO, truth, rows), "bbox")
    assert_scored_with_one_warning(evaluation, expected(truth, tame), "NaN")


@pytest.mark.parametrize("evaluator_class", [COCOeval, Stepwise])
def test_an_infinite_box_in_a_dataset_that_was_filled_by_hand(evaluator_class):
    truth, results = make_coco(5)
    results[0].update(bbox=[0, 0, 0, 0], score=2)
    tables = expected(truth, results)
    results[0]["bbox"] = [0, 0, np.inf, 5]
    for number, result in enumerate(results, 1):
        result.update(id=number, area=result["bbox"][2] * result["bbox"][3])
    datasets = assigned(COCO, truth), assigned(COCO, {**truth, "annotations": results})
    assert_scored_with_one_warning(evaluator_class(*datasets, "bbox"), tables, "bbox")


def test_a_nan_box_of_five_numbers_under_an_overriding_compute_iou():
    class Rotated(COCOeval):
        def computeIoU(self, imgId, catId):
            return np.zeros((len(self._dts[imgId, catId]), len(self._gts[imgId, catId])))

    truth, results = make_coco(5)
    for record in truth["annotations"]:
        record["bbox"] = [*record["bbox"], 15]
    for record in results:
        record["bbox"] = [np.nan] * 5
    with recorded_warnings() as messages:
        assert not run(Rotated(*in_memory(COCO, truth, results), "bbox"))["stats"].any()
    assert len(messages) == 1


@pytest.mark.parametrize(
    ("iou_type", "shape"),
    [
        ("bbox", {"bbox": [0, 0, 0.7, 0.3]}),
        ("bbox", {"bbox": [5, 5, 0, 0]}),
        ("segm", {"bbox": [0.1, 0.1, 0.2, 0.3]}),
        ("segm", {"segmentation": EMPTY_MASK}),
        ("segm", {"bbox": [3e38, -3e38, 3e38, 3e38]}),
        ("bbox", {"segmentation": [[0, 0, 1e300, 0, 0, 1e300]]}),
        ("keypoints", {"keypoints": [0.5, 0.25, 1] * 17}),
        ("bbox", {"bbox": [3e38, -3e38, 3e38, 3e38]}),
        ("keypoints", {"keypoints": [1e300, -1e300, 1] * 17}),
    ],
)
def test_collapsed_and_exploded_shapes_score_zero(evaluator, iou_type, shape):
    truth, results = make_coco(6, iou_type, images=5)
    kept = ("image_id", "category_id", "score")
    results = [{key: result[key] for key in kept} | shape for result in results]
    with recorded_warnings() as messages:
        assert run(evaluator(truth, results, iou_type))["stats"][0] == 0
    assert len(messages) <= 1


@pytest.mark.parametrize("change", [{"bbox": [np.nan, 0, 5, 5]}, {"area": np.nan}])
def test_nan_in_the_ground_truth_is_an_error(evaluator, change):
    truth, results = make_coco(7)
    truth["annotations"][0].update(change)
    with pytest.raises(InputError, match="must be finite"):
        run(evaluator(truth, results))


@pytest.mark.parametrize(
    "change", [{"score": np.nan}, {"bbox": [5, 5, -3, 9]}, {"bbox": [0, 0, 0.7, 0.3]}]
)
def test_an_evaluator_warns_once_for_all_its_batches(evaluator, change):
    truth, results = make_coco(8, images=5)
    evaluation = evaluator(truth, [result | change for result in results])
    with recorded_warnings() as messages:
        for image in truth["images"]:
            run(evaluation, imgIds=[image["id"]])
    assert len(messages) == 1


def test_a_small_dataset_gets_the_checks_that_a_batch_skips(evaluator):
    truth, results = make_coco(9, images=5)
    for annotation in truth["annotations"]:
        annotation["iscrowd"] = 1
    with recorded_warnings() as messages:
        run(evaluator(truth, results), imgIds=[image["id"] for image in truth["images"][:3]])
    assert not messages
    with recorded_warnings() as messages:
        run(evaluator(truth, results))
    assert ["every object has iscrowd" in message for message in messages] == [True]
