"""The options of `evaluate` that depart from a protocol's conventions."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.variants import make_variant
from boxscore import evaluate, read_coco
from boxscore.detection.protocols import PROTOCOLS
from detection.reference import assert_same_curves, pycocotools
from detection.synthetic import make_coco


@pytest.mark.parametrize("seed", range(6))
def test_pooled_categories_break_ties_in_the_order_given(seed):
    truth, results = make_coco(seed)
    results = [{**record, "score": round(record["score"])} for record in results]
    ids = sorted((category["id"] for category in truth["categories"]), reverse=True)
    result = evaluate(truth, results, class_agnostic=True, categories=ids)
    assert_same_curves(result, pycocotools(truth, results, useCats=0, catIds=ids))


@pytest.mark.parametrize(
    ("protocol", "option", "is_ignored"),
    [("voc07", None, True), ("voc07", False, False), ("coco", None, False), ("coco", True, True)],
)
def test_difficult_objects_count_or_are_ignored(protocol, option, is_ignored):
    easy = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}
    truth = [easy, {**easy, "bbox": [50, 50, 10, 10], "difficult": 1}]
    result = evaluate(truth, [{**easy, "score": 1}], protocol=protocol, ignore_difficult=option)
    assert result.per_class[0]["AR"] == (1 if is_ignored else 0.5)
    assert result.protocol["ignore_difficult"] is is_ignored


def test_the_sigmas_of_the_ground_truth_hold_unless_others_are_given():
    truth, results = make_coco(1, "keypoints")
    with_sigmas = replace(read_coco(truth), sigmas=[0.02] * 17)
    own = evaluate(with_sigmas, results, iou_type="keypoints")
    expected = pycocotools(truth, results, "keypoints", kpt_oks_sigmas=np.full(17, 0.02))
    assert_same_curves(own, expected)
    given = evaluate(with_sigmas, results, iou_type="keypoints", sigmas=[0.5] * 17)
    assert given.protocol["sigmas"] == [0.5] * 17


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("class_agnostic", [False, True])
def test_each_protocol_scores_data_without_objects_or_detections(protocol, class_agnostic):
    truth, results, _ = make_variant("bbox" if protocol == "coco" else protocol)
    options = {"protocol": protocol, "class_agnostic": class_agnostic}

    undetected = evaluate(truth, [], **options)
    assert np.nanmax(list(undetected.metrics.values())) == 0
    assert undetected.intervals()["AP"].low == 0

    unlabeled = evaluate({**truth, "annotations": []}, results, **options)
    assert np.isnan(list(unlabeled.metrics.values())).all()
    assert np.isnan(unlabeled.intervals()["AP"].low)
    assert len(str(unlabeled).splitlines()) == 3 + len(unlabeled.metrics)
