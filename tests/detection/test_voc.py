"""The Pascal VOC protocols against a plain loop that follows the devkit's description."""

import numpy as np
import pytest

import boxscore
from detection.synthetic import make_coco


def inclusive_iou(a, b):
    sides = [min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) + 1 for i in (0, 1)]
    shared = max(sides[0], 0) * max(sides[1], 0)
    return shared / ((a[2] + 1) * (a[3] + 1) + (b[2] + 1) * (b[3] + 1) - shared)


def devkit_ap(objects, results, threshold, protocol):
    total = sum(not record["difficult"] for record in objects)
    if total == 0:
        return np.nan
    taken, hits, curve = set(), [], []
    for detection in sorted(results, key=lambda r: (-r["score"], r["image_id"])):
        here = [record for record in objects if record["image_id"] == detection["image_id"]]
        best = max(
            here, key=lambda record: inclusive_iou(detection["bbox"], record["bbox"]), default=None
        )
        reaches = best is not None and inclusive_iou(detection["bbox"], best["bbox"]) >= threshold
        if reaches and best["difficult"]:
            continue
        hits.append(reaches and best["id"] not in taken)
        taken |= {best["id"]} if reaches else set()
        curve.append((sum(hits) / total, sum(hits) / len(hits)))
    recalls = np.arange(0, 1.1, 0.1) if protocol == "voc07" else np.arange(1, total + 1) / total
    return np.mean([max((p for r, p in curve if r >= recall), default=0) for recall in recalls])


@pytest.mark.parametrize("protocol", ["voc07", "voc12"])
@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_equals_the_devkit(seed, threshold, protocol):
    truth, results = make_coco(seed, images=20, objects=12, clutter=20)
    for record in truth["annotations"]:
        record["difficult"] = record.pop("iscrowd")
    result = boxscore.evaluate(truth, results, protocol=protocol, iou_thresholds=threshold)

    def of_class(records, row):
        return [record for record in records if record["category_id"] == row["id"]]

    expected = [
        devkit_ap(of_class(truth["annotations"], row), of_class(results, row), threshold, protocol)
        for row in result.per_class
    ]
    # The sums run in another order.
    np.testing.assert_allclose([row["AP"] for row in result.per_class], expected, atol=1e-14)
    assert result.metrics["AP"] == pytest.approx(np.nanmean(expected), abs=1e-14)


def record(box, **fields):
    return {"image_id": 1, "category_id": 1, "bbox": box, **fields}


def test_a_detection_whose_best_object_is_taken_is_a_duplicate():
    truth = [record([0, 0, 100, 100]), record([10, 0, 100, 100])]
    results = [record([0, 0, 100, 100], score=0.9), record([2, 0, 100, 100], score=0.8)]
    assert boxscore.evaluate(truth, results, protocol="voc12").metrics == {"AP": 0.5, "AR": 0.5}
    assert boxscore.evaluate(truth, results, iou_thresholds=0.5).metrics["AR100"] == 1


def test_sizes_are_inclusive_and_there_is_no_limit():
    misses = [record([50, 50, 5, 5], score=1)] * 199
    result = boxscore.evaluate(
        [record([0, 0, 3, 3])], [*misses, record([0, 0, 3, 1], score=0)], protocol="voc12"
    )
    assert result.metrics == {"AP": 1 / 200, "AR": 1}
    stated = {"inclusive_pixels": True, "matching_rule": "voc", "interpolation": "all-point"}
    assert stated.items() <= result.protocol.items()
