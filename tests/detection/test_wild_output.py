"""Inside a training job, detections with a NaN or an infinity are scored, with one warning."""

import copy

import numpy as np
import pytest

from boxscore import InputError, InputWarning, evaluate, read_coco
from boxscore.detection.data.pairing import pair
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import summarize
from boxscore.detection.protocols import choose_protocol

SHAPES = {
    "bbox": ("bbox", [0, 0, 40, 40]),
    "rotated": ("bbox", [20, 20, 40, 10, 0.3]),
    "keypoints": ("keypoints", [10, 20, 2, 30, 40, 2] * 8 + [15, 25, 2]),
    "segm": ("segmentation", [[0, 0, 40, 0, 40, 40]]),
    "boundary": ("segmentation", [[0, 0, 40, 0, 40, 40]]),
}
NON_FINITE = [np.nan, np.inf, -np.inf]


def one_object(iou_type):
    """Return ground truth, and two detections of its object with the scores 0.5 and 0.9."""
    field, shape = SHAPES[iou_type]
    record = {"image_id": 7, "category_id": 1, field: shape}
    image = {"id": 7, "width": 64, "height": 64}
    image |= {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = {
        "images": [image],
        "annotations": [copy.deepcopy(record)],
        "categories": [{"id": 1, "frequency": "f"}],
    }
    return truth, [{**copy.deepcopy(record), "score": score} for score in (0.5, 0.9)]


def spoil(record, iou_type, value, index=0):
    shape = record[SHAPES[iou_type][0]]
    (shape[0] if isinstance(shape[0], list) else shape)[index] = value


def lenient_ap(truth, detections, iou_type, protocol="coco"):
    rules = choose_protocol(protocol, iou_type)
    data = pair(read_coco(truth), read_coco(detections))
    inputs = prepare(data, rules, strict=False)
    matches = match_detections(inputs)
    curves = accumulate(matches, rules.interpolation, rules.detection_limits)
    return summarize(Evaluation(data, rules, inputs, matches, curves))["AP"]


@pytest.mark.parametrize("protocol", ["coco", "voc12", "lvis"])
@pytest.mark.parametrize("iou_type", SHAPES)
@pytest.mark.parametrize("value", NON_FINITE)
@pytest.mark.parametrize("index", [0, 3])
def test_a_non_finite_shape_is_a_false_positive(protocol, iou_type, value, index):
    truth, detections = one_object(iou_type)
    spoil(detections[1], iou_type, value, index)
    with pytest.warns(InputWarning, match=r"image 7 .* \(1 in all\)") as warnings:
        assert lenient_ap(truth, detections, iou_type, protocol) == pytest.approx(0.5)
    assert len(warnings) == 1
    with pytest.raises(InputError, match=r"\[1\]: \w+ must be finite"):
        evaluate(truth, detections, iou_type=iou_type, protocol=protocol)


@pytest.mark.parametrize(("score", "expected"), [(np.nan, 1), (-np.inf, 1), (np.inf, 0.5)])
def test_a_nan_score_ranks_last_and_an_infinite_one_by_its_sign(score, expected):
    truth, detections = one_object("bbox")
    detections[1] |= {"bbox": [50, 50, 5, 5], "score": score}
    with pytest.warns(InputWarning, match="NaN or infinite score"):
        assert lenient_ap(truth, detections, "bbox") == pytest.approx(expected)


@pytest.mark.parametrize("iou_type", SHAPES)
def test_a_nan_in_the_ground_truth_stays_an_error(iou_type):
    truth, detections = one_object(iou_type)
    spoil(truth["annotations"][0], iou_type, np.nan)
    with pytest.raises(InputError, match=r"annotations\[0\].*nan"):
        lenient_ap(truth, detections, iou_type)


def test_the_confidence_of_a_detected_point_is_not_used():
    truth, detections = one_object("keypoints")
    spoil(detections[1], "keypoints", np.nan, 2)
    assert evaluate(truth, detections, iou_type="keypoints").metrics["AP"] == pytest.approx(1)
