"""Keypoint evaluation against pycocotools."""

import copy
import json

import numpy as np
import pytest
from pycocotools.cocoeval import COCOeval

import boxscore
from detection.reference import assert_same, pycocotools
from detection.synthetic import make_coco


def evaluate(truth, results, **options):
    return boxscore.evaluate(truth, results, iou_type="keypoints", **options)


@pytest.mark.parametrize("seed", range(4))
def test_equals_pycocotools(seed, threads):
    truth, results = make_coco(seed, "keypoints", images=30, categories=2, clutter=40)
    result = evaluate(json.dumps(truth).encode(), results)
    assert_same(result, pycocotools(truth, results, "keypoints"))
    assert [*result.metrics] == [
        "AP",
        "AP50",
        "AP75",
        "APm",
        "APl",
        "AR",
        "AR50",
        "AR75",
        "ARm",
        "ARl",
    ]


def test_another_skeleton_and_low_thresholds():
    truth, results = make_coco(5, "keypoints", joints=5)
    sigmas, thresholds = [0.03, 0.05, 0.07, 0.09, 0.2], [0.01, 0.1, 0.5, 0.75]
    expected = pycocotools(
        truth, results, "keypoints", kpt_oks_sigmas=np.array(sigmas), iouThrs=np.array(thresholds)
    )
    assert_same(evaluate(truth, results, sigmas=sigmas, iou_thresholds=thresholds), expected)
    with pytest.raises(boxscore.InputError, match=r"annotations\[0\]: keypoints.*sigmas.*got 15"):
        evaluate(truth, results)


def test_a_box_sets_the_size_of_a_result():
    truth, results = make_coco(6, "keypoints")
    results = [{**record, "bbox": [0, 0, 20 + n, 40]} for n, record in enumerate(results)]
    assert_same(evaluate(truth, results), pycocotools(truth, results, "keypoints"))


def test_objects_need_neither_area_nor_count():
    truth, results = make_coco(7, "keypoints")
    bare = copy.deepcopy(truth)
    for full, sparse in zip(truth["annotations"], bare["annotations"], strict=True):
        full["area"] = full["bbox"][2] * full["bbox"][3]
        del sparse["area"]
        if sparse.pop("num_keypoints") == 0 and full["id"] % 2:
            del sparse["keypoints"]
    assert_same(evaluate(bare, results), pycocotools(truth, results, "keypoints"))


def test_pooled_classes():
    class Pooled(COCOeval):
        def computeOks(self, image, category):
            for groups in self._gts, self._dts:
                groups[image, category] = [r for c in self.params.catIds for r in groups[image, c]]
            return super().computeOks(image, category)

    truth, results = make_coco(8, "keypoints")
    expected = pycocotools(truth, results, "keypoints", evaluator=Pooled, useCats=0)
    assert_same(evaluate(truth, results, class_agnostic=True), expected)


def test_boxes_come_from_keypoints_where_results_have_none():
    truth, results = make_coco(9, "keypoints")
    assert_same(boxscore.evaluate(truth, results), pycocotools(truth, results))


def test_faults_are_named():
    truth, results = make_coco(10, "keypoints")
    with pytest.raises(
        boxscore.InputError, match=r"annotations\[0\]: the field keypoints is missing"
    ):
        evaluate(make_coco(10)[0], results)
    results[2]["keypoints"][4] = float("nan")
    with pytest.raises(boxscore.InputError, match=r"records\[2\]: keypoints must be finite"):
        evaluate(truth, results)


def test_unlabeled_points_may_be_nan():
    truth, results = make_coco(11, "keypoints")
    expected = pycocotools(truth, results, "keypoints")
    for record in truth["annotations"]:
        points = np.reshape(record["keypoints"], (-1, 3)).astype(float)
        points[points[:, 2] == 0, :2] = np.nan
        record["keypoints"] = points.ravel().tolist()
    assert_same(evaluate(truth, results), expected)


def test_a_class_that_is_not_scored_may_have_another_skeleton():
    truth, results = make_coco(12, "keypoints")
    other, *scored = (category["id"] for category in truth["categories"])
    expected = pycocotools(truth, results, "keypoints", catIds=scored)
    for record in truth["annotations"] + results:
        if record["category_id"] == other:
            record["keypoints"] = [1, 2, 2] * 21
    assert_same(evaluate(truth, results, categories=scored), expected)
