"""The tables of detections, objects and images, and choosing images by file name."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from analysis.variants import box, every_variant, make_variant
from boxscore import (
    InputError,
    InputWarning,
    MeanAveragePrecision,
    evaluate,
    load_result,
    read_coco,
)
from detection.reference import pycocotools
from detection.synthetic import make_coco

TRUTH = {
    "images": [
        {"id": 1, "file_name": "day/a.jpg"},
        {"id": 2, "file_name": "night/a.jpg"},
        {"id": 3, "file_name": "=b.jpg"},
        {"id": 4},
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "@dog"}],
    "annotations": [
        *[box(0), box(20), box(40, category=2), box(60)],
        *[box(0, image=2, iscrowd=1), box(30, image=2)],
    ],
}
DETECTIONS = [
    box(0, score=0.9),
    box(0, score=0.8),
    box(25, score=0.7),
    box(40, score=0.6),
    box(0, image=2, score=0.5),
    box(0, image=3, category=2, score=0.4),
]


def columns(table, *names):
    return list(zip(*(table[name].tolist() for name in names), strict=True))


def test_the_tables_by_hand():
    result = evaluate(TRUTH, DETECTIONS)
    detections, objects = result.detection_table(), result.object_table()
    assert columns(detections, "file_name", "name", "status", "kind", "object", "object_name") == [
        ("day/a.jpg", "cat", "tp", None, 0, "cat"),
        ("day/a.jpg", "cat", "fp", "duplicate", 0, "cat"),
        ("day/a.jpg", "cat", "fp", "location", 1, "cat"),
        ("day/a.jpg", "cat", "fp", "class", 2, "@dog"),
        ("night/a.jpg", "cat", "ignored", None, None, None),
        ("=b.jpg", "@dog", "fp", "background", None, None),
    ]
    np.testing.assert_allclose(detections["overlap"], [1, 1, 1 / 3, 1, np.nan, np.nan])
    assert columns(detections, "x", "y", "width", "height", "score")[2] == (25, 0, 10, 10, 0.7)
    assert columns(objects, "status", "kind", "detection") == [
        ("tp", None, 0),
        ("fn", "location", 2),
        ("fn", "class", 3),
        ("fn", "missed", None),
        ("ignored", None, None),
        ("fn", "missed", None),
    ]
    np.testing.assert_array_equal(objects["score"], [0.9, 0.7, 0.6, np.nan, np.nan, np.nan])
    assert columns(result.image_table(), "image_id", "file_name", "tp", "fp", "fn") == [
        (1, "day/a.jpg", 1, 3, 3),
        (2, "night/a.jpg", 0, 0, 1),
        (3, "=b.jpg", 0, 1, 0),
        (4, None, 0, 0, 0),
    ]


def test_rows_keep_their_indices_when_others_are_left_out():
    result = evaluate(TRUTH, DETECTIONS, images=[2, 3])
    assert result.detection_table()["detection"].tolist() == [4, 5]
    assert result.detection_table(score_threshold=0.5)["detection"].tolist() == [4]
    assert result.object_table()["object"].tolist() == [4, 5]


@pytest.mark.parametrize("seed", range(4))
def test_statuses_and_partners_are_those_of_pycocotools(seed):
    truth, results = make_coco(seed)
    expected = {}
    for group in pycocotools(truth, results).evalImgs:
        if group and group["aRng"] == [0, 1e10]:
            outcomes = zip(group["dtIds"], group["dtMatches"][5], group["dtIgnore"][5], strict=True)
            expected |= {i - 1: match for i, match, is_ignored in outcomes if not is_ignored}
    table = evaluate(truth, results).detection_table(iou_threshold=0.75)
    assert expected == {
        row: truth["annotations"][partner]["id"] if status == "tp" else 0
        for row, status, partner in columns(table, "detection", "status", "object")
        if status != "ignored"
    }


@every_variant
@pytest.mark.parametrize("threshold", [-np.inf, 0.4])
def test_the_tables_agree_with_each_other_and_with_the_errors(variant, threshold):
    truth, results, options = make_variant(variant)
    result, at = evaluate(truth, results, **options), {"score_threshold": threshold}
    detections, objects = result.detection_table(**at), result.object_table(**at)
    images, points = result.image_table(**at), result.operating_points(**at).metrics
    for status, table in ("tp", detections), ("fp", detections), ("tp", objects), ("fn", objects):
        by_image = Counter(table["image_id"][table["status"] == status].tolist())
        assert by_image == Counter(dict(columns(images, "image_id", status)))
        assert by_image.total() == points[status]

    one, other = (table.take(table["status"] == "tp") for table in (detections, objects))
    pair = "detection", "object", "overlap", "score"
    assert sorted(columns(one, *pair)) == sorted(columns(other, *pair))
    kinds = Counter(detections["kind"].tolist())
    kinds["missed"] = np.count_nonzero(objects["kind"] == "missed")
    assert all(kinds[kind] == count for kind, count in [*result.errors(**at).counts.items()][:6])
    assert ("angle" if variant == "rotated" else "x") in detections


@every_variant
def test_a_saved_result_gives_the_same_tables_and_label_errors(variant, tmp_path):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    result.save(tmp_path / "result.npz")
    loaded = load_result(tmp_path / "result.npz")
    for name in "detection_table", "object_table", "image_table":
        np.testing.assert_equal(*(getattr(each, name)().rows() for each in (loaded, result)))
    np.testing.assert_equal(loaded.label_errors(None), result.label_errors(None))


def test_a_streamed_result_with_wild_detections():
    metric = MeanAveragePrecision()
    boxes = np.array([[0, 0, 9, 9], [np.nan, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9]])
    scores, labels = np.array([0.9, 0.8, np.nan, np.inf]), np.zeros(4, int)
    target = {"boxes": boxes[:1], "labels": labels[:1]}
    metric.update([{"boxes": boxes, "scores": scores, "labels": labels}], [target])
    with pytest.warns(InputWarning, match="NaN or infinite"):
        result = metric.result()
    assert result.detection_table()["status"].tolist() == ["tp", "fp", "fp", "fp"]
    assert result.object_table()["detection"].tolist() == [0]
    assert columns(result.image_table(), "image_id", "tp", "fp", "fn") == [(0, 1, 3, 0)]
    assert result.score_curves()["fp"].tolist() == [1, 1, 2]
    assert [row["detection"] for row in result.label_errors()] == [3]


@pytest.mark.parametrize("objects", [[], [box(0)]])
@pytest.mark.parametrize("detections", [[], [box(50, score=0.5)]])
def test_empty_inputs(objects, detections):
    result = evaluate({"images": [{"id": 1}], "annotations": objects}, detections)
    assert result.detection_table().row_count == result.score_curves().row_count == len(detections)
    assert result.object_table().row_count == len(objects)
    assert result.image_table()["fn"].tolist() == [len(objects)]
    assert len(result.label_errors()) == len(detections)


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ("night/a.jpg", [2]),
        (Path("night/a.jpg"), [2]),
        ([Path("/data/day/a.jpg"), 4], [1, 4]),
        (["/data/day/a.jpg", "=b", 4], [1, 3, 4]),
        ([r"day\a.jpg", "day/a.png"], [1]),
    ],
)
def test_images_can_be_chosen_by_file_name(names, ids):
    assert evaluate(TRUTH, DETECTIONS, images=names).image_table()["image_id"].tolist() == ids


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.jpg", "may be any of 'day/a.jpg', 'night/a.jpg'"),
        ("dusk/a.jpg", "does not list"),
        ("c.jpg", "does not list"),
        ("4", "does not list"),
    ],
)
def test_a_file_name_must_name_one_image(name, message):
    with pytest.raises(InputError, match=message):
        evaluate(TRUTH, DETECTIONS, images=[name])


def test_a_yolo_dataset_has_file_names(shared):
    paths = shared / "data/yolo-catdog/data.yaml", shared / "data/yolo-catdog/predictions.json"
    images = evaluate(*paths).image_table().take(slice(3, 5))
    assert all(name.endswith(".jpg") for name in images["file_name"])
    chosen = evaluate(*paths, images=images["file_name"]).image_table()
    assert columns(chosen, "image_id", "tp", "fp") == columns(images, "image_id", "tp", "fp")


@pytest.fixture
def files(tmp_path):
    for name, content in ("truth.json", TRUTH), ("results.json", DETECTIONS):
        (tmp_path / name).write_text(json.dumps(content))
    return tmp_path / "truth.json", tmp_path / "results.json"


def test_the_command_writes_the_tables(command, files, tmp_path):
    for _ in range(2):
        assert command("eval", *files, "--csv", tmp_path / "out", "--images", "=b.jpg,1")[0] == 0
    rows = {}
    for name in "detections", "objects", "images":
        with open(tmp_path / "out" / f"{name}.csv", newline="") as stream:
            rows[name] = list(csv.DictReader(stream))
    assert [len(each) for each in rows.values()] == [5, 4, 2]
    last = rows["detections"][-1]
    assert (last["file_name"], last["name"], last["object"]) == ("'=b.jpg", "'@dog", "")


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("truth.json", "needs a folder"),
        ("a/b", "cannot be written"),
        ("a/b.csv", "cannot be written"),
    ],
)
def test_the_command_checks_the_folder_first(command, files, tmp_path, folder, message):
    status, output, errors = command("eval", *files, "--csv", tmp_path / folder)
    assert (status, output) == (2, "")
    assert message in errors


def test_the_command_takes_the_name_of_a_file(command, files, tmp_path):
    assert command("eval", *files, "--csv", tmp_path / "run.CSV")[0] == 0
    headings = {path.name: path.read_text().split(",")[0] for path in tmp_path.glob("run*")}
    assert headings == {
        "run.CSV": "detection",
        "run.objects.CSV": "object",
        "run.images.CSV": "image_id",
    }


def with_ids(ids):
    pairs = zip(TRUTH["annotations"], ids, strict=True)
    annotations = [record if id is None else {**record, "id": id} for record, id in pairs]
    return {**TRUTH, "annotations": annotations}


@pytest.mark.parametrize(
    "ids", [[9, 7, 2**60 + 1, 0, 3, 3], list("abcdeé"), [None, 5, "x", None, 1, 2], [None] * 6]
)
def test_objects_are_named_by_their_annotation_ids(ids, command, tmp_path):
    truth, path, saved = with_ids(ids), tmp_path / "truth.json", tmp_path / "saved"
    path.write_text(json.dumps(truth))
    (tmp_path / "results.json").write_text(json.dumps(DETECTIONS))
    assert command("eval", path, tmp_path / "results.json", "--save", saved)[0] == 0
    results = [evaluate(each, DETECTIONS) for each in (truth, path, read_coco(path))]
    for result in *results, load_result(saved):
        assert result.object_table()["annotation_id"].tolist() == ids
        partners = result.detection_table()["annotation_id"].tolist()
        assert partners == [ids[0], ids[0], ids[1], ids[2], None, None]


@pytest.mark.parametrize("odd", [1.5, [1], {}, 2**70, True, float("nan")])
def test_annotation_ids_may_hold_anything(odd):
    truth = with_ids([odd, 1, 2, 3, 4, 5])
    for source in truth, json.dumps(truth).encode():
        result = evaluate(source, DETECTIONS)
        assert float(result) == float(evaluate(TRUTH, DETECTIONS))
        assert result.object_table()["annotation_id"][0] in (None, odd)
