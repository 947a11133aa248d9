"""A correction of pycocotools warns once if it changes a figure, and otherwise not at all."""

import copy

import numpy as np
import pytest

from boxscore.cocoapi import COCO, COCOeval
from cocoapi.driving import (
    REFERENCE,
    Stepwise,
    assert_same,
    assigned,
    expected,
    finish,
    in_memory,
    recorded_warnings,
    run,
)
from detection.synthetic import make_coco


def assert_one_notice(messages, topic):
    assert len(messages) == 1, messages
    assert topic in messages[0]
    assert "pycocotools" in messages[0]


def differ(ours, reference):
    return any(not np.array_equal(ours[key], reference[key]) for key in ("precision", "recall"))


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize("rename", [lambda n: n - 1, lambda n: 0, lambda n: n % 5, "a{}".format])
def test_annotation_ids_have_no_bearing(evaluator, rename):
    truth, results = make_coco(0)
    tables = expected(truth, results)
    for annotation in truth["annotations"]:
        annotation["id"] = rename(annotation["id"])
    evaluation = evaluator(truth, results)
    assert_same(run(evaluation), tables)
    evaluation.evalImgs = copy.deepcopy(evaluation.evalImgs)
    assert_same(finish(evaluation), tables)


def test_id_zero_warns_exactly_where_it_changes_a_figure(evaluator):
    truth, results = make_coco(0, images=4)
    outcomes = set()
    for annotation in truth["annotations"]:
        own_id, annotation["id"] = annotation["id"], 0
        evaluation = evaluator(truth, results)
        with recorded_warnings() as messages:
            run(evaluation)
            is_changed = differ(run(evaluation), expected(truth, results))
        if is_changed:
            assert_one_notice(messages, "id 0")
        else:
            assert messages == []
        outcomes.add(is_changed)
        annotation["id"] = own_id
    assert outcomes == {False, True}


def one_object(*boxes, ids):
    """Return ground truth with one object, and a dataset of detections with these boxes."""
    place = {"image_id": 1, "category_id": 1, "iscrowd": 0, "area": 100}
    sections = {"images": [{"id": 1}], "categories": [{"id": 1}]}
    detections = [
        {**place, "id": key, "bbox": box, "score": 1 - rank / 10}
        for rank, (key, box) in enumerate(zip(ids, boxes, strict=True))
    ]
    objects = [{**place, "id": 1, "bbox": [0, 0, 10, 10]}]
    return {**sections, "annotations": objects}, {**sections, "annotations": detections}


def run_both(evaluator_class, *contents):
    with recorded_warnings() as messages:
        ours = run(evaluator_class(*(assigned(COCO, each) for each in contents), "bbox"))
    datasets = [assigned(REFERENCE.COCO, each) for each in contents]
    return differ(ours, run(REFERENCE.COCOeval(*datasets, "bbox"))), messages


HIT, MISS = [0, 0, 10, 10], [50, 50, 10, 10]


@pytest.mark.parametrize("evaluator_class", [COCOeval, Stepwise])
@pytest.mark.parametrize(
    ("boxes", "ids", "topic"),
    [
        ([HIT, HIT], [0, 1], "id below 1"),
        ([HIT, HIT], [-7, 1], "id below 1"),
        ([HIT, HIT], [1, 0], None),
        ([HIT, MISS], [0, 1], None),
        ([HIT, MISS], [4, 4], "the same id"),
    ],
)
def test_the_ids_of_detections(evaluator_class, boxes, ids, topic):
    is_changed, messages = run_both(evaluator_class, *one_object(*boxes, ids=ids))
    assert is_changed == (topic is not None)
    if is_changed:
        assert_one_notice(messages, topic)
    else:
        assert messages == []


@pytest.mark.parametrize("evaluator_class", [COCOeval, Stepwise])
def test_a_detection_with_a_negative_area(evaluator_class):
    truth, results = one_object(MISS, HIT, ids=[1, 2])
    results["annotations"][0]["area"] = -1
    is_changed, messages = run_both(evaluator_class, truth, results)
    assert is_changed
    assert_one_notice(messages, "negative area")


def test_repeated_ids(evaluator):
    truth, results = make_coco(1)
    annotations = truth["annotations"]
    annotations.append(dict(annotations[0]))
    assert_same(run(evaluator(truth, results)), expected(truth, results))

    first = annotations[1]
    last = next(each for each in annotations[2:] if each["image_id"] != first["image_id"])
    last["id"] = first["id"]
    others = [image["id"] for image in truth["images"] if image["id"] != first["image_id"]]
    assert_same(
        run(evaluator(truth, results), imgIds=others), expected(truth, results, imgIds=others)
    )
    with recorded_warnings() as messages:
        assert differ(run(evaluator(truth, results)), expected(truth, results))
    assert_one_notice(messages, "the same id")


@pytest.mark.parametrize(("iou_type", "limits"), [("bbox", [1, 10, 300]), ("keypoints", [30])])
def test_limits_without_the_usual_one(evaluator, iou_type, limits):
    data = make_coco(3, iou_type)
    evaluation = evaluator(*data, iou_type)
    with recorded_warnings() as messages:
        assert_same(run(evaluation, maxDets=limits)["stats"], expected(*data, iou_type)["stats"])
        evaluation.summarize()
    assert_one_notice(messages, "maxDets")


def test_thresholds_from_arange(evaluator):
    data, thresholds = make_coco(3), np.arange(0.5, 1.01, 0.05)
    reference = expected(*data, iouThrs=thresholds)
    assert reference["stats"][2] == -1
    at_75 = reference["precision"][5, :, :, 0, 2]
    with recorded_warnings() as messages:
        assert run(evaluator(*data), iouThrs=thresholds)["stats"][2] == at_75[at_75 > -1].mean()
    assert_one_notice(messages, "iouThrs")


def as_one_category(truth, results):
    def merged(records):
        ordered = sorted(records, key=lambda record: record["category_id"])
        return [{**record, "category_id": 1} for record in ordered]

    annotations = merged(truth["annotations"])
    return {**truth, "annotations": annotations, "categories": [{"id": 1}]}, merged(results)


def test_pooled_keypoints(evaluator):
    data = make_coco(4, "keypoints")
    with recorded_warnings() as messages:
        tables = run(evaluator(*data, "keypoints"), useCats=0)
    assert_same(tables, expected(*as_one_category(*data), "keypoints"))
    assert_one_notice(messages, "useCats")


def test_a_second_run_with_pooled_categories(evaluator):
    data = make_coco(4)
    evaluation, tables = evaluator(*data), expected(*data, useCats=0)
    assert_same(run(evaluation, useCats=0), tables)
    assert evaluation.eval["params"].catIds == [-1]
    assert_same(run(evaluation, catIds=evaluation.params.catIds), tables)
    with recorded_warnings() as messages:
        assert_same(run(evaluation), tables)
    assert_one_notice(messages, "catIds")


@pytest.mark.parametrize("name", ["catIds", "imgIds", "areaRng"])
@pytest.mark.parametrize("part", [slice(2), slice(1, None), slice(None, None, -1)])
def test_narrowing_before_accumulate_selects_by_value(evaluator, name, part):
    def narrowed(evaluation):
        evaluation.evaluate()
        setattr(evaluation.params, name, getattr(evaluation.params, name)[part])
        evaluation.params.areaRngLbl = evaluation.params.areaRngLbl[
            : len(evaluation.params.areaRng)
        ]
        return finish(evaluation)

    data = make_coco(5)
    with recorded_warnings() as messages:
        tables = narrowed(evaluator(*data))
    reference = REFERENCE.COCOeval(*in_memory(REFERENCE.COCO, *data), "bbox")
    if differ(tables, narrowed(reference)):
        assert_one_notice(messages, "by value")
    else:
        assert messages == []
    if name == "catIds" and part.step:  # `evaluate` would sort them.
        assert_same(tables["recall"][:, ::-1], expected(*data)["recall"])
    else:
        chosen = {key: getattr(reference.params, key) for key in (name, "areaRngLbl")}
        assert_same(tables, expected(*data, **chosen))


def test_nan_from_an_overriding_step_is_no_overlap():
    def with_first_row(value):
        class Custom(COCOeval):
            def computeIoU(self, imgId, catId):
                overlaps = super().computeIoU(imgId, catId)
                if len(overlaps):
                    overlaps[0] = value
                return overlaps

        return run(Custom(*in_memory(COCO, *make_coco(5)), "bbox"))

    with recorded_warnings() as messages:
        assert_same(with_first_row(np.nan), with_first_row(0))
    assert_one_notice(messages, "NaN")
