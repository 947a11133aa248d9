"""Optimal LRP, against its definition on pycocotools' matches and against vernier."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate, masks
from detection.reference import pycocotools
from detection.synthetic import make_coco


def matches_by_class(truth, results, kind, threshold_index):
    """Yield pycocotools' (score, IoU or None) of each detection that counts, and the objects."""
    evaluation = pycocotools(truth, results, kind)
    for category in evaluation.params.catIds:
        counted, objects = [], 0
        for group in evaluation.evalImgs:
            if not group or (group["category_id"], group["aRng"]) != (category, [0, 1e10]):
                continue
            key = group["image_id"], category
            object_ids = [each["id"] for each in evaluation._gts[key]]
            objects += np.count_nonzero(group["gtIgnore"] == 0)
            for row, score in enumerate(group["dtScores"]):
                match = group["dtMatches"][threshold_index, row]
                if not group["dtIgnore"][threshold_index, row]:
                    iou = evaluation.ious[key][row, object_ids.index(match)] if match else None
                    counted.append((score, iou))
        yield counted, objects


def lrp_at(counted, objects, score_threshold, iou_threshold):
    kept = [iou for score, iou in counted if score >= score_threshold]
    hits = [iou for iou in kept if iou is not None]
    fp, fn = len(kept) - len(hits), objects - len(hits)
    localization = sum((1 - iou) / (1 - iou_threshold) for iou in hits)
    return (localization + fp + fn) / (len(hits) + fp + fn)


@pytest.mark.parametrize("kind", ["bbox", "keypoints"])
@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from([0, 5]))
def test_it_is_the_least_error_of_any_threshold(kind, seed, index):
    truth, results = make_coco(seed, kind)
    overlap = 0.5 + index / 20
    rows = evaluate(truth, results, iou_type=kind).lrp(iou_threshold=overlap).per_class
    classes = matches_by_class(truth, results, kind, index)
    for row, (counted, objects) in zip(rows, classes, strict=True):
        if objects == 0:
            assert math.isnan(row["oLRP"])
            continue
        thresholds = {math.inf, *(score for score, _ in counted)}
        least = min(lrp_at(counted, objects, each, overlap) for each in thresholds)
        assert row["oLRP"] == pytest.approx(least, abs=1e-12)
        at_ours = lrp_at(counted, objects, row["score_threshold"], overlap)
        assert at_ours == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize("variant", ["bbox", "segm"])
def test_it_equals_vernier_given_every_score_as_a_threshold(variant):
    instance = pytest.importorskip("vernier.instance")
    truth, results, options = make_variant(variant)
    if variant == "segm":  # vernier needs a box in every record.
        results = [{"bbox": masks.bbox(each["segmentation"]).tolist(), **each} for each in results]
    expected = instance.optimal_lrp(
        json.dumps(truth).encode(),
        json.dumps(results).encode(),
        iou=instance.Segm() if variant == "segm" else instance.Bbox(),
        tau_grid=sorted({record["score"] for record in results}),
    )
    # vernier divides the localization part by 1 - iou_threshold, which the authors do not.
    assert [*evaluate(truth, results, **options).lrp().metrics.values()] == pytest.approx(
        [expected.olrp, expected.loc / 2, expected.fp, expected.fn], abs=1e-12
    )


@every_variant
def test_the_parts_are_the_operating_point_at_each_threshold(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    rows = [(k, row) for k, row in enumerate(result.lrp().per_class) if row["oLRP"] < 1]
    assert rows
    for index, row in rows:
        point = result.operating_points(row["score_threshold"]).per_class[index]
        assert row["oLRP_fp"] == pytest.approx(1 - point["precision"])
        assert row["oLRP_fn"] == pytest.approx(1 - point["recall"])
        assert -1e-12 <= row["oLRP_loc"] <= 1 - result.protocol["iou_thresholds"][0]


def test_a_threshold_cannot_split_tied_scores():
    detections = [box(0, score=0.5), box(50, score=0.5)]
    assert evaluate([box(0)], detections).lrp().metrics == {
        "oLRP": 0.5,
        "oLRP_loc": 0,
        "oLRP_fp": 0.5,
        "oLRP_fn": 0,
    }


def test_a_class_that_is_never_found_has_only_misses():
    lrp = evaluate([box(0), box(20, category=2)], [box(0, score=0.9)]).lrp()
    assert lrp.metrics == {"oLRP": 0.5, "oLRP_loc": 0, "oLRP_fp": 0, "oLRP_fn": 0.5}
    assert lrp.per_class[1]["score_threshold"] == math.inf


def test_an_iou_threshold_of_one_is_refused():
    result = evaluate([box(0)], [box(0, score=0.9)], iou_thresholds=[1])
    with pytest.raises(InputError, match="LRP needs an iou_threshold below 1, got 1"):
        result.lrp()
