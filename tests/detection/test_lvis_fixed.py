"""The protocol "lvis-fixed" and pooled AP (Dave et al., 2021), against the `lvis` package."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest

import boxscore
from boxscore.detection.protocols import PROTOCOLS
from compat.originals import make_lvis, write

lvis = pytest.importorskip("lvis")


@pytest.fixture
def limit(request, monkeypatch):
    """Lower the limit of 10,000 to one that small scenes reach."""
    monkeypatch.setattr(np, "float", float, raising=False)
    protocol = replace(PROTOCOLS["lvis-fixed"], max_per_category=request.param)
    monkeypatch.setitem(PROTOCOLS, "lvis-fixed", protocol)
    return request.param


def run_reference(folder, truth, results, iou_type, limit):
    ranked = sorted(copy.deepcopy(results), key=lambda each: -each["score"])
    kept = []
    for category in truth["categories"]:
        kept += [each for each in ranked if each["category_id"] == category["id"]][:limit]
    dataset = lvis.LVIS(write(folder, truth, [])[0])
    evaluator = lvis.LVISEval(dataset, lvis.LVISResults(dataset, kept, max_dets=-1), iou_type)
    evaluator.run()
    return evaluator


def pooled_ap(evaluator, category_ids):
    """Rank the package's own matches of some categories as one class."""
    cells = [
        cell
        for cell in evaluator.eval_imgs
        if cell and cell["category_id"] in category_ids and cell["area_rng"] == [0, 1e10]
    ]
    cells.sort(key=lambda cell: cell["image_id"])
    scores = np.concatenate([cell["dt_scores"] for cell in cells])
    matches, ignored = (
        np.hstack([cell[key] for cell in cells]) for key in ("dt_matches", "dt_ignore")
    )
    objects = sum(np.count_nonzero(cell["gt_ignore"] == 0) for cell in cells)
    return np.mean(
        [
            boxscore.average_precision(scores[counts], partners[counts] > 0, objects, method="coco")
            for partners, counts in zip(matches, ignored == 0, strict=True)
        ]
    )


@pytest.mark.parametrize("limit", [15, 10_000], indirect=True)
@pytest.mark.parametrize(("seed", "iou_type"), [(0, "bbox"), (1, "bbox"), (2, "segm")])
def test_the_figures_are_those_of_lvis_on_each_class_s_best(tmp_path, limit, seed, iou_type):
    assert_same_figures(tmp_path, *make_lvis(seed, iou_type, images=30), iou_type, limit)


@pytest.mark.parametrize("limit", [20], indirect=True)
def test_real_annotations(shared, tmp_path, limit):
    truth = json.loads((shared / "data/lvis-val-100/lvis_val_100.json").read_bytes())
    used = {each["category_id"] for each in truth["annotations"]}
    truth["categories"] = [each for each in truth["categories"] if each["id"] in used]
    rng = np.random.default_rng(0)
    results = [
        {
            "image_id": each["image_id"],
            "category_id": each["category_id"],
            "bbox": np.abs(each["bbox"] + rng.normal(0, 0.08, 4) * (each["bbox"][2:] * 2)).tolist(),
            "score": round(rng.random(), 2),
        }
        for each in truth["annotations"] * 2
    ]
    assert_same_figures(tmp_path, truth, results, "bbox", limit)


def assert_same_figures(folder, truth, results, iou_type, limit):
    reference = run_reference(folder, truth, results, iou_type, limit)
    metrics = boxscore.evaluate(truth, results, iou_type=iou_type, protocol="lvis-fixed").metrics

    expected = list(reference.results.values())
    for frequencies in "rcf", "r", "c", "f":
        ids = [each["id"] for each in truth["categories"] if each["frequency"] in frequencies]
        expected.append(pooled_ap(reference, ids) if ids else -1)
    assert list(metrics)[-4:] == ["AP_pooled", "APr_pooled", "APc_pooled", "APf_pooled"]
    assert np.nan_to_num(list(metrics.values()), nan=-1) == pytest.approx(expected, abs=1e-12)


def test_a_class_keeps_ten_thousand_detections_and_an_image_any_number():
    truth, results = make_lvis(0, images=1)
    target = {**truth["annotations"][0], "ignore": 0, "area": 100}
    truth["annotations"] = [target]
    wrong = {**target, "bbox": [500, 500, 9, 9], "score": 0.9}
    for before, recall in (9_999, 1), (10_000, 0):
        results = [wrong] * before + [{**target, "score": 0.1}]
        assert boxscore.evaluate(truth, results, protocol="lvis-fixed").metrics["AR"] == recall
