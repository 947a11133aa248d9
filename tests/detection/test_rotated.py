"""Rotated evaluation against pycocotools' matching on shapely's overlaps."""

import numpy as np
import pytest
import shapely
from pycocotools.cocoeval import COCOeval

import boxscore
from detection.reference import assert_same, assert_same_result, pycocotools
from detection.synthetic import make_coco


class ShapelyEval(COCOeval):
    def _prepare(self):
        super()._prepare()
        for record in self.cocoDt.anns.values():
            record["area"] = record["shape"].area

    def computeIoU(self, image, category):
        detections = sorted(self._dts[image, category], key=lambda d: -d["score"])
        return np.array(
            [[self.overlap(d["shape"], o) for o in self._gts[image, category]] for d in detections]
        )

    @staticmethod
    def overlap(shape, record):
        whole = shape if record["iscrowd"] else shape | record["shape"]
        return (shape & record["shape"]).area / whole.area


def make_rotated(seed, skew=0.0):
    """Each record gets `obb`, its `corners`, moved by up to `skew`, and their `shape`."""
    truth, results = make_coco(seed)
    rng = np.random.default_rng(seed)
    for record in truth["annotations"] + results:
        x, y, w, h = record["bbox"] + rng.random(4)
        record["obb"] = [x + w / 2, y + h / 2, w, h, 0.01 * x + rng.normal(0, 0.05)]
        corners = boxscore.rotated_to_corners([record["obb"]])[0]
        corners += rng.uniform(-skew, skew, (4, 2)) * min(w, h)
        record.update(corners=corners.ravel().tolist(), shape=shapely.Polygon(corners))
    return truth, results


def as_field(records, name, make):
    kept = ("image_id", "category_id", "score", "area", "iscrowd")
    return [{**{k: r[k] for k in kept if k in r}, name: make(r)} for r in records]


@pytest.mark.parametrize("seed", range(3))
def test_rotated_boxes(seed):
    truth, results = make_rotated(seed)
    result = boxscore.evaluate(truth, results, iou_type="rotated")
    assert_same(result, pycocotools(truth, results, evaluator=ShapelyEval))
    in_bbox = as_field(results, "bbox", lambda r: r["obb"])
    assert_same_result(boxscore.evaluate(truth, in_bbox, iou_type="rotated"), result)


def test_quadrilaterals_are_scored_as_they_are():
    truth, results = make_rotated(4, skew=0.15)
    objects = as_field(truth["annotations"], "segmentation", lambda r: [r["corners"]])
    detections = as_field(results, "obb", lambda r: r["corners"])
    result = boxscore.evaluate({**truth, "annotations": objects}, detections, iou_type="rotated")
    assert_same(result, pycocotools(truth, results, evaluator=ShapelyEval))


def test_voc_rules_without_the_extra_pixel():
    labels = {"image_id": 1, "category_id": 1}
    truth = [{**labels, "obb": [0, 0, 4, 2, 0]}, {**labels, "obb": [9, 9, 4, 2, 1], "difficult": 1}]
    detections = [
        {**labels, "obb": [9, 9, 4, 2, 1], "score": 1},
        {**labels, "obb": [0, 0, 4, 2, np.pi / 2], "score": 0},
    ]
    scores = [
        boxscore.evaluate(truth, detections, iou_type="rotated", protocol="voc07", iou_thresholds=t)
        for t in (0.33, 0.34)
    ]
    assert [result.metrics["AP"] for result in scores] == [1, 0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"bbox": [1, 2, 3, 4]}, "bbox must hold 5 numbers"),
        ({"obb": [1, 2, 3, float("nan"), 0]}, "obb must be finite"),
        ({"segmentation": [[0, 0, 1, 0, 1, 1]]}, "one polygon of four corners"),
    ],
)
def test_faults_are_named(fields, cause):
    labels = {"image_id": 1, "category_id": 1}
    with pytest.raises(boxscore.InputError, match=rf"detections: records\[0\]: .*{cause}"):
        boxscore.evaluate(
            [{**labels, "obb": [0, 0, 1, 1, 0]}],
            [{**labels, "score": 1, **fields}],
            iou_type="rotated",
        )


def test_a_negative_side_makes_an_empty_box_and_a_warning():
    truth = [{"image_id": 1, "category_id": 1, "obb": [0, 0, 4, 2, 0]}]
    detections = [{**truth[0], "obb": [0, 0, -4, -2, 0], "score": 1}]
    with pytest.warns(boxscore.InputWarning, match=r"detections: records\[0\]: .*negative"):
        assert boxscore.evaluate(truth, detections, iou_type="rotated").metrics["AP"] == 0
