"""The protocols "ultralytics" and "ultralytics-legacy"."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from analysis.variants import box
from detection.ultralytics_reference import imported_offline, make_scene, metric_step


@pytest.fixture
def ultralytics(tmp_path):
    with imported_offline(tmp_path):
        yield


@pytest.mark.usefixtures("ultralytics")
@pytest.mark.parametrize(
    ("iou_type", "options"),
    [
        ("bbox", {"images": 60}),
        ("bbox", {"images": 2, "categories": 1, "objects": 900}),
        ("segm", {}),
        ("keypoints", {}),
        ("keypoints", {"joints": 5}),
        ("rotated", {}),
        ("rotated", {"corners": True}),
        ("rotated", {"images": 2, "categories": 1, "objects": 900}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_the_figures_are_those_of_its_metric_step(iou_type, options):
    for seed in range(2):
        truth, results = make_scene(seed, iou_type, **options)
        expected = metric_step(truth, results, iou_type)
        result = boxscore.evaluate(truth, results, iou_type=iou_type, protocol="ultralytics")
        rows = [row for row in result.per_class if row["objects"]]
        assert list(result.metrics) == list(expected)
        assert 0.05 < result.metrics["AP"] < 0.95
        for name, by_class in expected.items():
            assert result.metrics[name] == pytest.approx(by_class.mean(), abs=1e-9)
            assert [row[name] for row in rows] == pytest.approx(by_class, abs=1e-9)


LEGACY_FIGURES = {
    "bbox": [0.24038071, 0.41979119, 0.21567508, 0.52241039, 0.436178],
    "segm": [0.22489563, 0.37805586, 0.22567129, 0.36093799, 0.5883366],
    "keypoints": [0.21025493, 0.25080311, 0.21901673, 0.30491394, 0.45269673],
    "rotated": [0.33210028, 0.47324541, 0.36014723, 0.55826374, 0.42321477],
}
"""What `metric_step` returns with Ultralytics 8.4.36 installed, as means over classes."""


@pytest.mark.parametrize("iou_type", LEGACY_FIGURES)
def test_the_legacy_figures_are_those_of_release_8_4_36(iou_type):
    truth, results = make_scene(2, iou_type, images=30)
    result = boxscore.evaluate(truth, results, iou_type=iou_type, protocol="ultralytics-legacy")
    assert list(result.metrics.values()) == pytest.approx(LEGACY_FIGURES[iou_type], abs=1e-8)


def test_the_published_figures_of_a_real_model(shared):
    paths = shared / "data/yolo-catdog/data.yaml", shared / "data/yolo-catdog/predictions.json"
    legacy = boxscore.evaluate(*paths, protocol="ultralytics-legacy")
    assert round(legacy.metrics["AP50"], 3) == 0.785
    assert [round(row["AP50"], 3) for row in legacy.per_class] == [0.710, 0.861]
    assert "Ultralytics 8.0 to 8.4.36" in str(legacy).splitlines()[0]

    newest = boxscore.evaluate(*paths, protocol="ultralytics").metrics
    expected = {"AP": 0.536799, "AP50": 0.759739, "precision": 0.799805, "recall": 0.664986}
    assert {name: newest[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_the_figures_of_a_real_model_on_small_objects(shared):
    paths = shared / "data/coco-sahi/dataset.json", shared / "data/coco-sahi/result.json"
    metrics = boxscore.evaluate(*paths, protocol="ultralytics").metrics
    # Two scores are tied. These are its figures when those two keep their order.
    expected = {"AP": 0.070975, "AP50": 0.182661, "precision": 0.451235, "recall": 0.186078}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(0, 30), st.booleans())
def test_ap_is_the_trapezoid_rule_on_the_interpolated_envelope(hits, missed, has_tail):
    num_truth = max(sum(hits) + missed, 1)
    found = np.cumsum(hits)
    points = [(0, 1), *zip(found / num_truth, found / np.arange(1, len(hits) + 1), strict=True)]
    points += [(1, 0)] if has_tail else [(points[-1][0], 0), (1, 0)]
    recall, precision = np.transpose(points)
    envelope = [precision[i:].max() for i in range(len(points))]
    samples = np.interp(np.linspace(0, 1, 101), recall, envelope)
    method = "ultralytics-legacy" if has_tail else "ultralytics"
    ap = boxscore.average_precision(-np.arange(len(hits)), hits, num_truth, method=method)
    assert ap == pytest.approx((samples[1:] + samples[:-1]).sum() / 200, abs=1e-12)


def test_the_tail_starts_at_the_last_detection_of_each_size_range_and_limit():
    truth, results = make_scene(1, "bbox", images=30, clutter=30)
    options = {"protocol": "ultralytics-legacy", "max_detections": [1, 4]}
    ranges = {"small": (0, 1000), "large": (1000, 1e9)}
    metrics = boxscore.evaluate(truth, results, area_ranges=ranges, **options).metrics
    for name, bounds in ranges.items():
        alone = boxscore.evaluate(truth, results, area_ranges={"all": bounds}, **options)
        assert metrics[f"AP{name[0]}"] == float(alone)

        table = alone.detection_table()
        for row in (row for row in alone.per_class if row["objects"]):
            counts = (table["category_id"] == row["id"]) & (table["status"] != "ignored")
            curve = table["score"][counts], table["status"][counts] == "tp", row["objects"]
            expected = boxscore.average_precision(*curve, method="ultralytics-legacy")
            assert row["AP50"] == pytest.approx(expected, abs=1e-12)


def test_of_equal_objects_the_first_is_taken():
    truth = [box(0), box(4)]
    detections = [box(2, score=0.9), box(5, score=0.8)]
    recalls = {
        name: boxscore.evaluate(truth, detections, protocol=name).recall[0, 0, 0, -1]
        for name in ("coco", "ultralytics")
    }
    assert recalls == {"coco": 0.5, "ultralytics": 1}


def test_a_quadrilateral_stands_for_the_smallest_rectangle_around_it():
    trapezoid = {"image_id": 1, "category_id": 1, "obb": [0, 0, 40, 0, 30, 10, 10, 10]}
    rectangle = {**trapezoid, "obb": [20, 5, 40, 10, 0], "score": 1}
    options = {"iou_type": "rotated", "protocol": "ultralytics", "iou_thresholds": 0.999}
    assert boxscore.evaluate([trapezoid], [rectangle], **options).metrics["recall"] == 1


def test_rotated_boxes_without_area_match_nothing():
    point = {"image_id": 1, "category_id": 1, "obb": [5, 5, 0, 0, 0]}
    truth = [point, {**point, "obb": [50, 50, 9, 9, 0]}]
    detections = [{**each, "score": 0.5} for each in truth]
    result = boxscore.evaluate(truth, detections, iou_type="rotated", protocol="ultralytics")
    assert result.per_class[0]["AR"] == 0.5


@pytest.mark.parametrize("protocol", ["ultralytics", "ultralytics-legacy", "voc12"])
def test_batches_give_the_figures_of_evaluate(protocol):
    truth, results = make_scene(3, "bbox")
    metric = boxscore.MeanAveragePrecision("xywh", class_metrics=True, protocol=protocol)
    for image in truth["images"]:
        found = [each for each in results if each["image_id"] == image["id"]]
        true = [each for each in truth["annotations"] if each["image_id"] == image["id"]]
        shared_keys = {"boxes": "bbox", "labels": "category_id"}
        metric.update(
            [_columns(found, **shared_keys, scores="score")],
            [_columns(true, **shared_keys, iscrowd="iscrowd")],
        )
    expected = boxscore.evaluate(truth, results, protocol=protocol)
    assert metric.result().metrics == pytest.approx(expected.metrics, abs=1e-12)

    figures = metric.compute()
    keys = (
        ["map", "mar"]
        if protocol == "voc12"
        else ["map", "map_50", "map_75", "precision", "recall"]
    )
    assert [figures[key] for key in keys] == pytest.approx(list(expected.metrics.values()))
    by_class = figures[f"{keys[-1]}_per_class"]
    assert by_class[by_class >= 0].mean() == pytest.approx(figures[keys[-1]])


def test_a_diverged_model_is_scored():
    metric = boxscore.MeanAveragePrecision(protocol="ultralytics-legacy")
    boxes = [[0, 0, 9, 9], [20, 20, 29, 29], [np.nan] * 4, [0, 0, 1e300, 1e300]]
    found = {"boxes": boxes, "labels": [0] * 4, "scores": [np.inf, 0.5, 0.1, np.nan]}
    metric.update([found], [{"boxes": boxes[:2], "labels": [0, 0]}])
    with pytest.warns(boxscore.InputWarning, match="NaN or infinite"):
        figures = metric.compute()
    assert figures["map"] == pytest.approx(0.995)
    assert figures["recall"] == 1


@pytest.mark.parametrize(
    "options", [{"protocol": "lvis"}, {"protocol": "ultralytics", "extended_summary": True}]
)
def test_batches_refuse_what_they_cannot_give(options):
    with pytest.raises(boxscore.InputError, match="protocol"):
        boxscore.MeanAveragePrecision(**options)


def _columns(records, **fields):
    return {key: [each[field] for each in records] for key, field in fields.items()}
