"""The LVIS protocol against the lvis package, bit for bit."""

import copy
import json

import numpy as np
import pytest

import boxscore
from detection.reference import as_stats
from detection.synthetic import make_coco


@pytest.fixture
def assert_equals_lvis(monkeypatch, tmp_path):
    lvis = pytest.importorskip("lvis")
    monkeypatch.setattr(np, "float", float, raising=False)

    def check(truth, results, iou_type="bbox", limit=300):
        (path := tmp_path / "truth.json").write_text(json.dumps(truth))
        dataset = lvis.LVIS(str(path))
        detections = lvis.LVISResults(dataset, copy.deepcopy(results), max_dets=limit)
        expected = lvis.LVISEval(dataset, detections, iou_type)
        expected.run()
        max_detections = None if limit == 300 else limit
        result = boxscore.evaluate(
            path, results, protocol="lvis", iou_type=iou_type, max_detections=max_detections
        )
        np.testing.assert_array_equal(as_stats(result.precision), expected.eval["precision"])
        assert as_stats([*result.metrics.values()]).tolist() == [*expected.results.values()]
        return result

    return check


def make_federated(seed, kind, **options):
    truth, results = make_coco(seed, kind, categories=7, **options)
    rng = np.random.default_rng(seed)
    ids = [category["id"] for category in truth["categories"]]
    for number, category in enumerate(truth["categories"]):
        category["frequency"] = "rcf"[number % 3]
    for image in truth["images"]:
        present = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        image["neg_category_ids"] = [i for i in ids if i not in present and rng.random() < 0.5]
        image["not_exhaustive_category_ids"] = [i for i in present if rng.random() < 0.3]
    for record in truth["annotations"][::9]:
        record["ignore"] = 1
    for record in truth["annotations"][4::11]:
        record["area"] = 0
    return truth, results


@pytest.mark.parametrize("kind", ["bbox", "segm"])
@pytest.mark.parametrize("seed", range(2))
def test_equals_lvis(seed, kind, assert_equals_lvis):
    result = assert_equals_lvis(*make_federated(seed, kind, images=20), kind)
    assert [*result.metrics][6:] == ["APr", "APc", "APf", "AR300", "ARs", "ARm", "ARl"]


@pytest.mark.parametrize("limit", [300, 25])
def test_the_limit_is_on_a_whole_image_and_empty_boxes_count_only_towards_it(
    limit, assert_equals_lvis
):
    truth, results = make_federated(3, "bbox", images=6, clutter=600)
    for record in results[::7]:
        record["bbox"] = [5, 5, 0, 9]
    assert_equals_lvis(truth, results, limit=limit)


def test_real_annotations(shared, assert_equals_lvis):
    truth = json.loads((shared / "data/lvis-val-100/lvis_val_100.json").read_bytes())
    rng = np.random.default_rng(0)
    negatives = {image["id"]: image["neg_category_ids"] for image in truth["images"]}
    results = [
        {
            "image_id": a["image_id"],
            "category_id": int(rng.choice([a["category_id"]] * 20 + negatives[a["image_id"]])),
            "bbox": np.abs(a["bbox"] + rng.normal(0, 0.08, 4) * (a["bbox"][2:] * 2)).tolist(),
            "score": round(rng.random(), 2),
        }
        for a in truth["annotations"] * 2
    ]
    assert assert_equals_lvis(truth, results).metrics["AP"] > 0.2


def test_ground_truth_without_the_lists_is_an_error():
    with pytest.raises(boxscore.InputError, match=r"images\[0\]: the field neg_category_ids"):
        boxscore.evaluate(*make_coco(0), protocol="lvis")
    truth, results = make_federated(0, "bbox")
    del truth["categories"][0]["frequency"]
    with pytest.raises(boxscore.InputError, match="needs a frequency"):
        boxscore.evaluate(truth, results, protocol="lvis")
