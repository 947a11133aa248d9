import json
from dataclasses import replace

import numpy as np
import pytest

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate
from boxscore.curves import Interpolation
from boxscore.detection.protocols import PROTOCOLS

TRUTH = [box(0), box(100), box(200, category=2), box(300, 20), box(400, 30), box(500, iscrowd=1)]
RESULTS = [
    box(0, score=0.5),
    box(1, score=0.4),  # a duplicate
    box(106, score=0.7),  # too far from the second object
    box(200, score=0.8),  # on the object of class 2
    box(6, category=2, score=0.6),  # both
    box(900, image=2, score=0.9),  # background
    box(500, score=1.0),  # ignored, since it lies in the crowd
]


@pytest.fixture
def result():
    return evaluate(TRUTH, RESULTS, images=[1, 2], protocol="voc12")


def test_one_error_of_each_kind(result):
    errors = result.errors()
    assert [*errors.counts.values()] == [1, 1, 1, 1, 1, 2, 5, 4]
    # Class 1 has four objects and its one hit comes fourth. Class 2 has one object and no hit.
    assert errors.metrics["AP"] == 1 / 32
    fixed = {kind: cost + 1 / 32 for kind, cost in errors.costs.items()}
    assert fixed == pytest.approx(
        {
            "class": (1 / 12 + 1) / 2,
            "location": 1 / 8,
            "both": 1 / 32,
            "duplicate": 1 / 32,
            "background": 1 / 24,
            "missed": 1 / 16,
            "false positives": 1 / 8,
            "false negatives": 1 / 4,
        }
    )
    assert [row["both"] for row in errors.per_class] == [0, 1]


def test_the_records_behind_the_errors(result):
    errors = result.errors()
    listed = [(r["kind"], r["detection"], r["object"]) for r in errors.false_positives()]
    assert listed == [
        ("background", 5, None),
        ("class", 3, 2),
        ("location", 2, 1),
        ("both", 4, 0),
        ("duplicate", 1, 0),
    ]
    (mislabeled,) = errors.false_positives(kind="class")
    assert [mislabeled[key] for key in ("name", "object_name", "overlap")] == ["1", "2", 1]
    assert errors.misses(1) == [{"image_id": 1, "name": "1", "area": 300, "object": 4}]
    assert [[*row.values()] for row in errors.worst_images()] == [[1, 1, 4, 4], [2, 0, 1, 0]]
    assert errors.of_image(1) == {"tp": [0], "fp": [3, 2, 4, 1], "fn": [1, 2, 3, 4]}
    assert "<table>" in errors.false_positives()._repr_html_()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [0.5, 0.75])
def test_counts_and_costs_are_those_of_tidecv(seed, threshold, monkeypatch):
    """With what the docs list as different taken away: crowds, empty classes, ties and the grid."""
    tidecv = pytest.importorskip("tidecv")
    hundredths = Interpolation("tidecv's", tuple(i / 100 for i in range(101)))
    monkeypatch.setitem(PROTOCOLS, "coco", replace(PROTOCOLS["coco"], interpolation=hundredths))
    truth, results, _ = make_variant("bbox", seed)
    rng = np.random.default_rng(seed)
    objects, results = (
        [{**r, "iscrowd": 0, "bbox": (r["bbox"] + rng.random(4)).tolist()} for r in records]
        for records in (truth["annotations"], results)
    )
    results = [r for r in results if r["category_id"] in {o["category_id"] for o in objects}]

    known, predicted = tidecv.Data("truth"), tidecv.Data("model")
    for image in truth["images"]:
        known.add_image(image["id"], "")
    for record in objects:
        known.add_ground_truth(record["image_id"], record["category_id"], record["bbox"])
    for record in results:
        predicted.add_detection(*map(record.get, ("image_id", "category_id", "score", "bbox")))
    run = tidecv.TIDE().evaluate(known, predicted, pos_threshold=threshold, mode=tidecv.TIDE.BOX)
    costs = [*run.fix_main_errors().values(), *run.fix_special_errors().values()]

    errors = evaluate({**truth, "annotations": objects}, results).errors(iou_threshold=threshold)
    assert [*errors.counts.values()][:6] == [*run.count_errors().values()]
    assert [*errors.metrics.values()] == pytest.approx(np.array([run.ap, *costs]) / 100, abs=1e-12)


@every_variant
def test_a_cost_is_the_gain_from_fixing_the_input(variant):
    truth, results, options = make_variant(variant)
    options = {**options, "iou_thresholds": [0.5]}
    result = evaluate(truth, results, **options)
    errors = result.errors()
    assert errors.metrics["AP"] == pytest.approx(result.metrics["AP"], abs=1e-13)

    def without(records, rows):
        return [record for row, record in enumerate(records) if row not in rows]

    for kind in "both", "duplicate", "background":
        rows = {record["detection"] for record in errors.false_positives(None, kind=kind)}
        gain = (
            evaluate(truth, without(results, rows), **options).metrics["AP"] - result.metrics["AP"]
        )
        assert (errors.counts[kind], errors.costs[kind]) == (len(rows), pytest.approx(gain))
    assert len(errors.misses(None)) == errors.counts["missed"] > 0
    json.dumps(errors.to_dict(), allow_nan=False)


@every_variant
def test_a_score_threshold_is_the_same_as_leaving_detections_out(variant):
    truth, results, options = make_variant(variant)
    errors = evaluate(truth, results, **options).errors(score_threshold=0.4)
    expected = evaluate(truth, [r for r in results if r["score"] >= 0.4], **options).errors()
    assert (errors.counts, errors.metrics) == (expected.counts, expected.metrics)


def test_classes_without_objects_stay_out_of_the_mean():
    errors = evaluate([box(0)], [box(0, score=0.5), box(50, category=2, score=0.9)]).errors()
    assert (errors.metrics["AP"], errors.costs["background"]) == (pytest.approx(1), 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda r: r.errors(iou_threshold=0.6), r"one of those evaluated \(0.5\), got 0.6"),
        (lambda r: r.errors(iou_threshold="0.5"), "iou_threshold"),
        (lambda r: r.errors(background_threshold=0), "background_threshold"),
        (lambda r: r.errors(score_threshold=np.nan), "score_threshold"),
        (lambda r: r.errors().false_positives(kind="missed"), "kind"),
        (lambda r: r.errors().misses(-1), "limit"),
        (lambda r: r.errors().of_image(7), "image_id"),
        (lambda r: r.operating_points("worst"), "score_threshold"),
    ],
)
def test_bad_options_are_named(result, call, cause):
    with pytest.raises(InputError, match=cause):
        call(result)
