"""Thresholds for a least precision or recall, thresholds by class, and the curves against score."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.test_thresholds import reference_matches
from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate
from detection.synthetic import make_coco

TARGETS = st.sampled_from([None, 0, 0.1, 0.25, 0.5, 0.8, 1])


def by_trial(scores, is_hit, objects, min_precision, min_recall):
    """Try every score, and return the highest of the best thresholds."""
    trials = []
    for threshold in np.unique(scores):
        tp, kept = is_hit[scores >= threshold].sum(), (scores >= threshold).sum()
        if tp and tp / kept >= (min_precision or 0):
            precision, recall, merit = tp / kept, tp / objects, 2 * tp / (kept + objects)
            if (min_precision is None) != (min_recall is None):
                merit = recall if min_recall is None else precision
            trials.append((min(recall, min_recall or 0), merit, threshold))
    return max(trials)[-1] if trials else np.inf


@settings(max_examples=25)
@given(st.integers(0, 999), TARGETS, TARGETS)
def test_targets_give_the_thresholds_found_by_trial(seed, min_precision, min_recall):
    truth, results = make_coco(seed)
    result, classes = evaluate(truth, results), [*reference_matches(truth, results, 0)]
    targets = {"min_precision": min_precision, "min_recall": min_recall}
    expected = [by_trial(*parts, **targets) for parts in classes]
    assert [*result.operating_points(**targets).thresholds.values()] == expected

    scores, is_hit = (np.concatenate([parts[i] for parts in classes]) for i in (0, 1))
    expected = by_trial(scores, is_hit, sum(parts[2] for parts in classes), **targets)
    assert result.operating_points("best", **targets).protocol["score_threshold"] == expected


@pytest.fixture
def pets():
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}, {"id": 3, "name": "eel"}]
    objects = [box(0), box(20), box(40, category=2), box(60, category=2)]
    detections = [box(0, score=0.9), box(80, score=0.8), box(20, score=0.7)]
    detections += [box(80, category=2, score=0.6), box(40, category=2, score=0.5)]
    return evaluate({"categories": categories, "annotations": objects}, detections)


def test_a_target_that_is_out_of_reach_is_reported(pets):
    precise, complete = pets.operating_points(min_precision=1), pets.operating_points(min_recall=1)
    assert precise.thresholds == {1: 0.9, 2: np.inf, 3: np.inf}
    assert complete.thresholds == {1: 0.7, 2: 0.5, 3: np.inf}
    for points in precise, complete:
        assert [row["meets_target"] for row in points.per_class] == [True, False, False]
    assert (precise.protocol["meets_target"], complete.protocol["meets_target"]) == (True, False)
    assert "best recall at a precision of 1 in each class\n" in str(precise)
    assert "the target is not met" in str(complete)
    json.dumps(precise.to_dict(), allow_nan=False)


def test_thresholds_by_id_or_name(pets):
    points = pets.operating_points({"cat": 0.8, 2: 0.5, "not in this data": 0.1})
    assert [(row["tp"], row["fp"]) for row in points.per_class] == [(1, 1), (1, 1), (0, 0)]
    stored = json.loads(json.dumps(points.thresholds))
    assert pets.operating_points(stored).metrics == points.metrics


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_threshold": {"cat": 0.5, "dgo": 0.5}}, "but lacks 'dog'"),
        ({"score_threshold": {1: 0.5, 2: None}}, r"score_threshold\[2\] must be a number"),
        ({"score_threshold": 0.5, "min_recall": 0.5}, "choose the threshold"),
        ({"min_precision": 95}, "min_precision must be a number from 0 to 1, got 95"),
        ({"min_recall": np.nan}, "min_recall must be a number from 0 to 1"),
    ],
)
def test_bad_options(pets, options, message):
    with pytest.raises(InputError, match=message):
        pets.operating_points(**options)


@every_variant
def test_thresholds_and_curves_give_the_same_counts_again(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    points = result.operating_points(min_precision=0.6)
    np.testing.assert_equal(result.operating_points(points.thresholds).metrics, points.metrics)

    name = result.per_class[0]["name"]
    for category in None, name:
        for row in result.score_curves(category).take(slice(None, None, 40)).rows():
            points = result.operating_points(row["score_threshold"])
            expected = points.metrics if category is None else points.per_class[0]
            assert all(row[key] == expected[key] for key in list(row)[1:])


def test_thresholds_from_json_are_not_taken_for_names_that_are_digits():
    objects = [box(0, category=k) for k in (1, 2, 3)]
    truth = {
        "annotations": objects,
        "categories": [{"id": k + 1, "name": str(k)} for k in range(3)],
    }
    result = evaluate(truth, [{**each, "score": each["category_id"] / 4} for each in objects])
    by_id = result.operating_points().thresholds
    assert by_id == {1: 0.25, 2: 0.5, 3: 0.75}
    for by_text in json.loads(json.dumps(by_id)), {"0": 0.25, "1": 0.5, "2": 0.75}:
        assert result.operating_points(by_text).thresholds == by_id


@every_variant
def test_every_analysis_takes_thresholds_by_class(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    points = result.operating_points()
    given, expected = points.thresholds, [points.metrics[key] for key in ("tp", "fp", "fn")]

    images = result.image_table(score_threshold=given)
    assert [images[key].sum() for key in ("tp", "fp", "fn")] == expected
    statuses = [
        *result.detection_table(score_threshold=given)["status"],
        *result.object_table(score_threshold=given)["status"],
    ]
    assert [statuses.count("tp") / 2, statuses.count("fp"), statuses.count("fn")] == expected
    errors = result.errors(score_threshold=given)
    assert [errors.counts["false positives"], errors.counts["false negatives"]] == expected[1:]
    assert errors.protocol["score_threshold"] == "given_per_class"
    assert result.confusion_matrix(score_threshold=given).matrix[:, :-1].sum() == sum(expected[:2])
    assert result.calibration(score_threshold=given).reliability.samples.sum() == sum(expected[:2])
