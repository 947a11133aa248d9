"""Valid input that means something else: `evaluate` and the streaming metric both say so."""

import numpy as np
import pytest

from boxscore import InputError, InputWarning, MeanAveragePrecision, evaluate

RNG = np.random.default_rng(0)
BOXES = np.hstack([RNG.uniform(0, 400, (60, 2)), RNG.uniform(20, 99, (60, 2))])
LABELS = np.arange(60) % 4 + 1


def records(boxes=BOXES, labels=LABELS, **fields):
    rows = enumerate(zip(boxes.tolist(), labels.tolist(), strict=True))
    return [{"image_id": i, "category_id": k, "bbox": box, **fields} for i, (box, k) in rows]


def streamed(boxes=BOXES, labels=LABELS, box_format="xywh"):
    metric = MeanAveragePrecision(box_format)
    for box, label, true in zip(boxes, labels, LABELS, strict=True):
        found = {"boxes": [box], "labels": [label], "scores": [0.9]}
        metric.update([found], [{"boxes": [box], "labels": [true]}])
    return metric.compute()["map"]


def test_sound_input_draws_no_word():
    assert streamed() == evaluate(records(), records(score=1)).metrics["AP"] == pytest.approx(1)


def test_fractions_on_both_sides():
    sides = records(BOXES / 500), records(BOXES / 500, score=1)
    with pytest.raises(InputError, match="Pascal VOC adds one pixel"):
        evaluate(*sides, protocol="voc12")
    with pytest.warns(InputWarning, match="the figures by size"):
        assert evaluate(*sides).metrics["AP"] == pytest.approx(1)
    with pytest.warns(InputWarning, match="the figures by size"):
        assert streamed(BOXES / 500) == pytest.approx(1)


@pytest.mark.parametrize("listed", [[1], [1, 2, 3, 4]])
def test_classes_from_zero_are_caught_when_some_are_chosen(listed):
    truth = {
        "images": [{"id": i} for i in range(60)],
        "annotations": [each for each in records() if each["category_id"] in listed],
        "categories": [{"id": k} for k in listed],
    }
    expect, kind = (pytest.raises, InputError) if len(listed) > 1 else (pytest.warns, InputWarning)
    with expect(kind, match=r"numbered otherwise .* under '\+1'"):
        evaluate(truth, records(labels=LABELS - 1, score=1), categories=[1])
    assert evaluate(truth, records(score=1), categories=[1]).metrics["AP"] == pytest.approx(1)


def test_streamed_classes_from_zero_draw_a_warning():
    with pytest.warns(InputWarning, match=r"numbered otherwise .* under '\+1'"):
        assert streamed(labels=LABELS - 1) == 0


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_streamed_corners_under_another_format_draw_a_warning(box_format):
    corners = np.hstack([BOXES[:, :2], BOXES[:, :2] + BOXES[:, 2:]])
    with pytest.warns(InputWarning, match="all boxes look like corners"):
        streamed(corners, box_format=box_format)


def test_areas_of_zero_are_kept_with_a_warning():
    with pytest.warns(InputWarning, match="every area is 0"):
        metrics = evaluate(records(area=0), records(score=1)).metrics
    assert metrics["APs"] == metrics["AP"]


def test_keypoints_as_fractions_are_refused():
    truth = records(keypoints=[50, 60, 2] * 17)
    found = records(keypoints=[0.1, 0.12, 0.9] * 17, score=1)
    with pytest.raises(InputError, match=r"detections.*keypoints must be in pixels"):
        evaluate(truth, found, iou_type="keypoints")
