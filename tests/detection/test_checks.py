"""Valid input that means something else: `evaluate` and the streaming metric both say so."""

import numpy as np
import pytest

from boxscore import (
    InputError,
    InputWarning,
    MeanAveragePrecision,
    evaluate,
    masks,
    read_coco,
    read_yolo,
)

RNG = np.random.default_rng(0)
BOXES = np.hstack([RNG.uniform(0, 400, (60, 2)), RNG.uniform(20, 99, (60, 2))])
LABELS = np.arange(60) % 4 + 1


def records(boxes=BOXES, labels=LABELS, **fields):
    rows = enumerate(zip(boxes.tolist(), labels.tolist(), strict=True))
    return [{"image_id": i, "category_id": k, "bbox": box, **fields} for i, (box, k) in rows]


def streamed(boxes=BOXES, labels=LABELS, box_format="xywh"):
    metric = MeanAveragePrecision(box_format)
    for box, label, true in zip(boxes, labels, LABELS, strict=True):
        pred = {"boxes": [box], "labels": [label], "scores": [0.9]}
        metric.update([pred], [{"boxes": [box], "labels": [true]}])
    return metric.compute()["map"]


def test_sound_input_draws_no_warning():
    assert streamed() == evaluate(records(), records(score=1)).metrics["AP"] == pytest.approx(1)


def test_fractions_in_both_datasets():
    datasets = records(BOXES / 500), records(BOXES / 500, score=1)
    with pytest.raises(InputError, match="Pascal VOC adds one pixel"):
        evaluate(*datasets, protocol="voc12")
    with pytest.warns(InputWarning, match="the figures by size"):
        assert evaluate(*datasets).metrics["AP"] == pytest.approx(1)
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


def test_keypoints_as_fractions_are_errors():
    truth = records(keypoints=[50, 60, 2] * 17)
    detections = records(keypoints=[0.1, 0.12, 0.9] * 17, score=1)
    with pytest.raises(InputError, match=r"detections.*keypoints must be in pixels"):
        evaluate(truth, detections, iou_type="keypoints")


@pytest.mark.parametrize("box", [[0, 0, 0.7, 1.3], [30, 30, 0, 0]])
def test_collapsed_boxes_are_an_error_except_in_training(box):
    with pytest.raises(InputError, match=r"collapsed .* \(60 in all, the first in image 0\)"):
        evaluate(records(), records(np.tile(box, (60, 1)), score=1))
    metric = MeanAveragePrecision("xywh")
    metric.update(
        [{"boxes": [box] * 10, "labels": [1] * 10, "scores": [0.1] * 10}],
        [{"boxes": BOXES[:1], "labels": [1]}],
    )
    with pytest.warns(InputWarning, match="collapsed") as warnings:
        assert metric.compute()["map"] == 0
    assert len(warnings) == 1


def test_degrees_need_more_than_one_unwrapped_angle():
    angles = np.linspace(-1.5, 1.5, 60)
    truth = records(np.c_[BOXES, angles])
    unwrapped = records(np.c_[BOXES, angles + 6 * np.pi * (np.arange(60) == 7)], score=1)
    assert evaluate(truth, unwrapped, iou_type="rotated").metrics["AP"] == pytest.approx(1)
    in_degrees = records(np.c_[BOXES, np.degrees(angles)], score=1)
    with pytest.raises(InputError, match=r"records\[0\]: .* radians, not degrees"):
        evaluate(truth, in_degrees, iou_type="rotated")
    with pytest.warns(InputWarning, match="radians, not degrees"):
        evaluate(truth[:1], in_degrees[:1], iou_type="rotated")


def test_rotated_boxes_as_fractions_are_errors():
    detections = records(np.c_[BOXES / 500, np.full(60, 3)], score=1)
    with pytest.raises(InputError, match="look like fractions"):
        evaluate(records(np.c_[BOXES, np.full(60, 3)]), detections, iou_type="rotated")


def grid(count, classes=1, **fields):
    """Return records in one image, whose boxes do not overlap."""
    boxes = [[20 * (i % 20), 20 * (i // 20), 10, 10] for i in range(count)]
    return [
        {"image_id": 3, "category_id": i % classes, "bbox": box, **fields}
        for i, box in enumerate(boxes)
    ]


def test_a_limit_that_hides_objects_is_reported():
    with pytest.warns(InputWarning, match="image 3 has 150 objects .* 50 .* max_detections"):
        evaluate(grid(150), grid(150, score=1))
    with pytest.warns(InputWarning, match="max_detections"):
        evaluate(grid(150, 3), grid(150, 3, score=1), class_agnostic=True)
    assert evaluate(grid(150), grid(150, score=1), max_detections=150).metrics["AR150"] == 1


def test_a_limit_that_hides_nothing_is_not_reported():
    assert evaluate(grid(150, 3), grid(150, 3, score=1)).metrics["AR100"] == 1
    assert evaluate(grid(150), grid(100, score=1)).metrics["AR100"] == pytest.approx(2 / 3)
    assert evaluate(grid(50), grid(150, score=1)).metrics["AR100"] == 1


@pytest.mark.parametrize(("protocol", "flag"), [("coco", "iscrowd"), ("voc12", "difficult")])
def test_ground_truth_that_is_all_ignored_is_reported(protocol, flag):
    with pytest.warns(InputWarning, match=f"every object has {flag} set"):
        result = evaluate(records(**{flag: 1}), records(score=1), protocol=protocol)
    assert np.isnan(result.metrics["AP"])


def test_a_model_that_names_no_true_class_is_scored_if_none_are_listed():
    with pytest.warns(InputWarning, match="the classes 9 have no objects"):
        assert evaluate(records(), records(labels=0 * LABELS + 9, score=1)).metrics["AP"] == 0


def named_records(names, **fields):
    return [{"image_id": 1, "category_id": name, "bbox": [0, 0, 9, 9], **fields} for name in names]


@pytest.mark.parametrize("name", ["dog.", "'dog'", "\uff44\uff4f\uff47"])
def test_a_stray_spelling_of_a_class_is_reported(name):
    with pytest.warns(InputWarning, match="has no objects, but looks like 'dog'"):
        result = evaluate(named_records(["dog"]), named_records(["dog", name], score=1))
    assert len(result.per_class) == 2


@pytest.mark.parametrize(("true_name", "name"), [("car", "cart"), ("+", "-")])
def test_another_class_with_a_similar_name_is_not(true_name, name):
    result = evaluate(named_records([true_name]), named_records([true_name, name], score=1))
    assert len(result.per_class) == 2


def mask_record(image_id, height, **fields):
    mask = masks.encode(np.ones((height, 10), np.uint8))
    return {"image_id": image_id, "category_id": 1, "segmentation": mask, **fields}


def test_masks_that_agree_with_each_other_need_not_have_the_listed_size():
    images = [{"id": i, "width": 64, "height": 48} for i in (1, 2, 3)]
    truth = {"images": images, "annotations": [mask_record(1, 10), mask_record(2, 10)]}
    detections = [mask_record(1, 10, score=0.9), mask_record(3, 10, score=0.1)]
    assert evaluate(truth, detections, iou_type="segm").metrics["AR100"] == 0.5
    with pytest.raises(InputError, match=r"size \[12, 10\], but image 1 has .* \[10, 10\]"):
        evaluate(truth, [mask_record(1, 12, score=1)], iou_type="segm")


def test_masks_of_the_wrong_size_point_to_stems_where_those_fit():
    images = [{"id": 1, "file_name": "2.jpg"}, {"id": 2, "file_name": "1.jpg"}]
    truth = {"images": images, "annotations": [mask_record(1, 10), mask_record(2, 20)]}
    detections = [mask_record(2, 10, score=1), mask_record(1, 20, score=1)]
    with pytest.raises(InputError, match="'stem' for the option pair_images_by"):
        evaluate(truth, detections, iou_type="segm")
    assert evaluate(truth, detections, iou_type="segm", pair_images_by="stem").metrics["AR100"] == 1


def test_misnumbered_masks_are_caught():
    truth = [{**mask_record(i, 10), "category_id": 1 + i % 3} for i in range(30)]
    detections = [{**each, "category_id": each["category_id"] - 1, "score": 1} for each in truth]
    with pytest.raises(InputError, match=r"30 would under '\+1'"):
        evaluate(truth, detections, iou_type="segm")


def test_polygons_are_not_taken_for_poses(tmp_path):
    square = [[10, 10, 50, 10, 50, 50, 10, 50]]
    person = {"bbox": [10, 10, 40, 40], "segmentation": square, "keypoints": [20, 20, 2] * 17}
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}],
        "annotations": [{"image_id": 1, "category_id": 0, **person}],
    }
    (tmp_path / "a.txt").write_text("0 .1 .1 .5 .1 .5 .5 .1 .5 .9")
    for iou_type in "segm", "bbox":
        result = evaluate(read_coco(truth), read_yolo(tmp_path), iou_type=iou_type)
        assert result.metrics["AP"] == pytest.approx(1)
