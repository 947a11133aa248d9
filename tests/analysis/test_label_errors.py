"""Finding wrong annotations."""

import copy
import importlib

import numpy as np
import pytest

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate

OBJECTS = [box(50 * i, category=1 + i % 2) for i in range(12)]


def detect(objects, score=0.9):
    return [{**record, "score": score} for record in objects]


def summary(rows):
    return [(row["kind"], row["object"], row["detection"], row["duplicate_of"]) for row in rows]


@pytest.mark.parametrize("scale", [1, -0.01, 1000])
def test_each_kind_is_found_once_on_any_scale_of_scores(scale):
    truth = [box(6), box(50), *OBJECTS[2:-1], box(100.5)]
    detections = [*detect(OBJECTS, scale), box(551, score=scale - 1), box(550, score=scale - 2)]
    assert sorted(summary(evaluate(truth, detections).label_errors())) == [
        ("duplicate", 11, None, 2),
        ("mislabeled", 1, 1, None),
        ("misplaced", 0, 0, None),
        ("missing", None, 11, None),
    ]


def test_the_detectors_usual_errors_are_not_held_against_the_labels():
    crowd = box(700, 100, iscrowd=1)
    extras = [box(0.5), box(50), box(710), box(700, 90, category=2)]
    rows = evaluate([*OBJECTS, crowd], detect(OBJECTS[:-1]) + detect(extras, 0.3)).label_errors()
    assert all(row["suspicion"] < 0.01 for row in rows)


def test_rows_give_the_ids_of_the_annotations():
    truth = [{**record, "id": 100 + row} for row, record in enumerate([*OBJECTS[1:], OBJECTS[3]])]
    rows = evaluate(truth, detect(OBJECTS)).label_errors()
    ids = {row["kind"]: (row["annotation_id"], row["duplicate_of_id"]) for row in rows}
    assert ids == {"duplicate": (111, 102), "missing": (None, None)}


def test_objects_that_the_model_never_finds_do_not_raise_its_weak_detections():
    """A confident false positive stays well ahead of a weak one, however low the recall is."""
    found = [box(0, image=image) for image in range(200)]
    unseen = [box(50 * (1 + i // 200), image=i % 200) for i in range(2000)]
    extras = [box(900, image=0, score=0.99), box(900, image=1, score=0.1)]
    confident, weak = evaluate(found + unseen, detect(found) + extras).label_errors()
    assert weak["suspicion"] == pytest.approx(confident["suspicion"] / 2, rel=0.01)


def test_a_higher_score_is_more_suspect():
    extras = [box(700 + 50 * i, score=score) for i, score in enumerate([0.2, 0.95, 0.5])]
    result = evaluate(OBJECTS, detect(OBJECTS) + extras)
    assert [row["score"] for row in result.label_errors(None)] == [0.95, 0.5, 0.2]
    assert (len(result.label_errors(2)), result.label_errors(0)) == (2, [])
    with pytest.raises(InputError, match="limit must be an integer of at least 0"):
        result.label_errors(-1)


@every_variant
def test_copied_and_removed_objects_are_found_in_any_geometry(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    objects = result.object_table()
    found = objects.take(objects["status"] == "tp")
    found = found.take(np.argsort(-found["score"] * found["overlap"])).rows()
    suspected = {row["object"] for row in result.label_errors(None)}
    copied = next(row["object"] for row in found if row["object"] not in suspected)

    truth = copy.deepcopy(truth)
    truth["annotations"].append({**truth["annotations"][copied], "id": 10**6})
    rows = evaluate(truth, results, **options).label_errors(None)
    pairs = [{row["object"], row["duplicate_of"]} for row in rows if row["kind"] == "duplicate"]
    assert {copied, len(truth["annotations"]) - 1} in pairs
    assert [row["suspicion"] for row in rows] == sorted(
        (r["suspicion"] for r in rows), reverse=True
    )

    image = found[0]["image_id"]
    truth["annotations"] = [each for each in truth["annotations"] if each["image_id"] != image]
    for each in truth["images"]:
        if each["id"] == image:
            each["neg_category_ids"] = [category["id"] for category in truth["categories"]]
            each["not_exhaustive_category_ids"] = []
    rows = evaluate(truth, results, **options).label_errors(None)
    assert {row["kind"] for row in rows if row["image_id"] == image} == {"missing"}


@pytest.mark.parametrize("rival", ["cleanlab", "hotcoco"])
def test_planted_errors_rank_at_least_as_well_as_with_a_rival(shared, rival, request, monkeypatch):
    pytest.importorskip(rival)
    monkeypatch.syspath_prepend(request.config.rootpath)
    planted = importlib.import_module("bench.label_errors")
    dataset = planted.read_dataset(shared / "data", "Pascal VOC")
    plantings = [planted.plant_errors(*dataset, planted.KINDS_OF_ALL, seed) for seed in (500, 501)]
    ours, theirs = np.reshape(planted.compare_with(rival, plantings), (-1, 2)).T
    assert (ours >= theirs).all()
    assert ours[1] >= 0.6
