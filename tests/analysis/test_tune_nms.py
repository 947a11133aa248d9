"""Searching the thresholds of NMS and of the score."""

import copy
import json
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boxscore
from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate, masks, tune_nms
from boxscore.detection.analysis import nms_settings


def by_hand(raw, method, overlap, nms_threshold):
    """Apply a setting image by image, with the public functions."""
    by_image = defaultdict(list)
    for record in raw:
        by_image[record["image_id"]].append(record)
    kept = []
    for records in by_image.values():
        scores, labels = ([record[key] for record in records] for key in ("score", "category_id"))
        options = {"idxs": labels, "overlap": overlap}
        if "obb" in records[0]:
            boxes = [record["obb"] for record in records]
            rows = boxscore.rotated_nms(boxes, scores, nms_threshold, idxs=labels)
            kept += [records[row] for row in rows]
            continue
        boxes = np.array([record["bbox"] for record in records], float)
        options["box_format"] = "xywh"
        if method == "nms":
            rows = boxscore.batched_nms(boxes, scores, iou_threshold=nms_threshold, **options)
            kept += [records[row] for row in rows]
        else:
            boxes, scores, groups = boxscore.merge_boxes(boxes, scores, nms_threshold, **options)
            members = np.unique(groups, return_index=True)[1]
            for row, merged, score in zip(members, boxes.tolist(), scores.tolist(), strict=True):
                kept.append({**records[row], "bbox": merged, "score": score})
    return kept


def check_rows(tuning, truth, raw, iou_threshold=None, **options):
    for row in tuning.rows:
        kept = by_hand(raw, row["method"], row["overlap"], row["nms_threshold"])
        result = evaluate(truth, kept, **options)
        points = result.operating_points("best", iou_threshold=iou_threshold)
        expected = {**points.metrics, **points.protocol, "AP": result.metrics["AP"]}
        for name in "AP", "score_threshold", "precision", "recall", "F1":
            np.testing.assert_equal(row[name], expected[name])


def before_nms(results, seed=0):
    """Add a moved copy of each detection, and give each a box that is not that of its shape."""
    rng = np.random.default_rng(seed)
    raw = copy.deepcopy(results) + copy.deepcopy(results)
    for record in raw:
        if "bbox" not in record and "segmentation" in record:
            record["bbox"] = masks.bbox(record["segmentation"]).tolist()
        x, y, width, height = record.get("bbox", [0, 0, 50, 50])
        record["bbox"] = [x + round(width * rng.normal(0, 0.15)), y, width, height]
        record["score"] = round(record["score"] * rng.uniform(0.5, 1), 2)
        if "obb" in record:
            record["obb"][4] += rng.normal(0, 0.2)
    return raw


@every_variant
def test_it_equals_nms_and_evaluate_by_hand(variant):
    truth, results, options = make_variant(variant)
    raw = before_nms(results)
    overlap = "iou" if variant == "rotated" else ["iou", "ios"]
    tuning = tune_nms(truth, raw, nms_thresholds=[0.8, 0.3], overlap=overlap, **options)
    assert len({row["AP"] for row in tuning.rows}) > 1
    check_rows(tuning, truth, raw, **options)


@settings(max_examples=15)
@given(
    st.integers(0, 999), st.sampled_from(["coco", "lvis", "ultralytics"]), st.sampled_from([2, 9])
)
def test_merging_and_limits_equal_the_same_by_hand(seed, protocol, limit):
    truth, results, _ = make_variant("lvis", seed, 12)
    categories = [category["id"] for category in truth["categories"][:3]]
    options = {"protocol": protocol, "max_detections": [limit], "categories": categories}
    raw, search = before_nms(results, seed), {"method": ["nms", "merge"], "overlap": "ios"}
    given_raw = copy.deepcopy(raw)
    tuning = tune_nms(
        truth, raw, nms_thresholds=[0, 0.5, 1], iou_threshold=0.75, **search, **options
    )
    assert raw == given_raw
    check_rows(tuning, truth, raw, 0.75, **options)


def test_a_limit_over_all_images_counts_only_what_nms_keeps():
    clutter = [box(500, image=image, score=0.9) for image in range(1, 101) for _ in range(101)]
    truth = {"annotations": [box(0)], "categories": [{"id": 1, "frequency": "f"}]}
    labels = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth["images"] = [{"id": image, **labels} for image in range(1, 101)]
    raw = [*clutter, box(0, score=0.5)]
    tuning = tune_nms(truth, raw, nms_thresholds=[0.5, 1], protocol="lvis-fixed")
    assert [row["recall"] for row in tuning.rows] == [1, 0]


def test_many_thresholds_in_a_dense_image(threads):
    rng = np.random.default_rng(0)
    boxes = np.c_[rng.integers(300, size=(900, 2)), rng.integers(10, 40, size=(900, 2))].tolist()
    truth = [{**box(0), "bbox": each} for each in boxes[:300]]
    raw = [{**box(0), "bbox": each, "score": rng.integers(50) / 50} for each in boxes]
    options = {"protocol": "voc12"}
    tuning = tune_nms(truth, raw, nms_thresholds=np.linspace(0, 0.7, 71), **options)
    check_rows(tuning, truth, raw, **options)


def neighbors(images):
    """Each image has two objects at an IoU of 0.43, and one has a second detection at 0.82."""
    truth = [box(x, image=i) for i in range(images) for x in (0, 4)]
    raw = [box(x, image=i, score=0.9 - abs(x) / 100) for i in range(images) for x in (0, -1, 4)]
    rare = [box(50, image=0), box(53, image=0)]  # at 0.54
    return truth + rare, raw + [{**record, "score": 0.9} for record in rare]


@pytest.mark.parametrize("metric", ["F1", "AP"])
def test_it_says_which_settings_are_within_the_noise(metric):
    tuning = tune_nms(*neighbors(60), nms_thresholds=[0.3, 0.5, 0.6, 0.7, 0.9], metric=metric)
    assert (tuning.best["nms_threshold"], float(tuning)) == (0.6, pytest.approx(1))
    assert [row["within_noise"] for row in tuning.rows] == [False, True, True, True, False]
    verdicts = [line.split("  ")[-1] for line in str(tuning).splitlines()[3:]]
    assert verdicts == ["worse", "within the noise", "best", "within the noise", "worse"]


@every_variant
def test_the_interval_of_two_settings_is_that_of_compare(variant):
    truth, results, options = make_variant(variant)
    raw = before_nms(results)
    tuning = tune_nms(truth, raw, nms_thresholds=[0.2, 0.7], metric="AP", seed=3, **options)
    (other,) = (row for row in tuning.rows if row is not tuning.best)
    a, b = (
        evaluate(truth, by_hand(raw, "nms", "iou", row["nms_threshold"]), **options)
        for row in (tuning.best, other)
    )
    expected = boxscore.compare(a, b, seed=3).metrics["AP"]
    assert (other["low"], other["high"]) == pytest.approx((expected.low, expected.high))


def test_too_few_images_or_groups_rule_out_nothing():
    few = tune_nms(*neighbors(3), nms_thresholds=[0.3, 0.6])
    dependent = tune_nms(*neighbors(60), nms_thresholds=[0.3, 0.6], groups=np.arange(60) // 20)
    for tuning in few, dependent:
        assert all(row["within_noise"] for row in tuning.rows)
        assert "too few images" in str(tuning)


@pytest.mark.parametrize("objects", [[], [box(0)]])
@pytest.mark.parametrize("raw", [[], [box(50, score=0.5)]])
def test_empty_inputs(objects, raw):
    truth = {"images": [{"id": 1}], "annotations": objects}
    tuning = tune_nms(truth, raw, nms_thresholds=0.5, method=["nms", "merge"])
    assert json.loads(json.dumps(tuning.to_dict(), allow_nan=False))["best"]["method"] == "nms"
    assert len(str(tuning).splitlines()) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nms_thresholds": []}, "nms_thresholds must be a list of numbers"),
        ({"nms_thresholds": [0.5, 50]}, r"numbers from 0 to 1, got 50.0 at nms_thresholds\[1\]"),
        ({"overlap": ["iou", "giou"]}, "overlap must be one of 'iou', 'ios', got 'giou'"),
        ({"method": []}, "method must be one of"),
        ({"metric": "AR"}, "metric must be one of 'F1', 'AP'"),
        ({"iou_threshold": 0.51}, "iou_threshold must be one of those evaluated"),
        ({"method": "merge", "iou_type": "rotated"}, "'merge' needs iou_type 'bbox'"),
        ({"overlap": "ios", "iou_type": "rotated"}, "'ios' needs upright boxes"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        tune_nms(*make_variant("rotated")[:2], **options)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_the_command(command, tmp_path, iou_type):
    truth, results, _ = make_variant(iou_type)
    paths = tmp_path / "truth.json", tmp_path / "raw.json"
    for path, content in zip(paths, (truth, before_nms(results)), strict=True):
        path.write_text(json.dumps(content))
    options = "--nms-thresholds", 0.4, 0.7, "--overlap", "ios", "--iou-type", iou_type
    status, output, _ = command("tune", *paths, *options, "--json", tmp_path / "tuning.json")
    expected = tune_nms(*paths, nms_thresholds=[0.4, 0.7], overlap="ios", iou_type=iou_type)
    assert (status, output) == (0, f"{expected}\n")
    assert json.loads((tmp_path / "tuning.json").read_text()) == expected.to_dict()


@pytest.mark.parametrize("threads", [2, 30])
def test_the_number_of_threads_changes_nothing(threads, monkeypatch):
    truth, results, _ = make_variant("lvis", 3, 12)
    raw = before_nms(results)
    np.random.default_rng(0).shuffle(raw)
    options = {"nms_thresholds": [0.3, 0.6], "method": ["nms", "merge"]}
    expected = tune_nms(truth, raw, **options).rows
    monkeypatch.setattr(nms_settings, "_DETECTIONS_PER_THREAD", 1)
    monkeypatch.setattr(nms_settings, "num_threads", lambda: threads)
    np.testing.assert_equal(tune_nms(truth, raw, **options).rows, expected)


def test_the_protocol_chooses_the_geometry_as_in_evaluate():
    pose = {"keypoints": [5, 5, 2] * 14, "num_keypoints": 14}
    truth = {"images": [{"id": 1, "crowdIndex": 0.5}], "annotations": [box(0, **pose)]}
    tuning = tune_nms(truth, [box(0, score=0.5, **pose)], protocol="crowdpose")
    assert tuning.protocol["evaluation"]["iou_type"] == "keypoints"
