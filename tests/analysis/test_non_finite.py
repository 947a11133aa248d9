"""Analyses and the report of a streaming result, which may hold NaN and infinite values."""

import json
import re

import numpy as np
import pytest

from boxscore import InputWarning, MeanAveragePrecision, report

TAME_SCORES = {"nan": -9.0, "neginf": -5.0, "posinf": 5.0}
"""Finite scores that rank as those do."""


def result_of(preds, targets, **options):
    metric = MeanAveragePrecision(**options)
    metric.update(preds, targets)
    return metric.result()


def non_finite_result(preds, targets, **options):
    with pytest.warns(InputWarning):
        return result_of(preds, targets, **options)


def random_images(seed):
    """Return predictions with non-finite scores and boxes, finite equivalents, and targets."""
    rng = np.random.default_rng(seed)
    preds, finite_preds, targets = [], [], []
    for _ in range(12):
        corners = rng.uniform(0, 60, (4, 2))
        truth = np.hstack([corners, corners + 30])
        boxes = np.tile(truth, (3, 1)) + rng.normal(0, 4, (12, 4))
        scores = rng.choice([np.nan, np.inf, -np.inf, *rng.random(6)], 12)
        labels = rng.integers(2, size=12)
        finite_boxes = boxes.copy()
        finite_boxes[:3] = 900, 900, 901, 901
        boxes[0, 0], boxes[1, 3], boxes[2] = np.nan, np.inf, 5
        finite_scores = np.nan_to_num(scores, **TAME_SCORES)
        preds.append({"boxes": boxes, "scores": scores, "labels": labels})
        finite_preds.append({"boxes": finite_boxes, "scores": finite_scores, "labels": labels})
        targets.append({"boxes": truth, "labels": labels[4:8]})
    return preds, finite_preds, targets


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [None, 0.5])
def test_analyses_equal_those_of_finite_values_that_rank_alike(seed, threshold):
    preds, finite_preds, targets = random_images(seed)
    result, expected = non_finite_result(preds, targets), result_of(finite_preds, targets)

    def figures(result):
        errors = result.errors(score_threshold=threshold)
        listed = [(row["detection"], row["kind"]) for row in errors.false_positives(None)]
        confusion = result.confusion_matrix(score_threshold=threshold)
        return errors.to_dict(), listed, confusion.to_dict(), result.operating_points(0.5).to_dict()

    assert figures(result) == figures(expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_best_threshold_is_the_best_of_those_that_are_numbers(seed):
    preds, _, targets = random_images(seed)
    result = non_finite_result(preds, targets)
    scores = np.concatenate([pred["scores"] for pred in preds])
    trials = [result.operating_points(score) for score in set(scores[~np.isnan(scores)])]

    assert float(result.operating_points("best")) == max(map(float, trials))
    for k, row in enumerate(result.operating_points().per_class):
        assert row["F1"] == max(trial.per_class[k]["F1"] for trial in trials)
    calibration = result.calibration(score_threshold=None)
    assert calibration.protocol["samples"] == np.isfinite(scores).sum()
    for analysis in result.operating_points(), result.calibration(), calibration:
        json.dumps(analysis.to_dict(), allow_nan=False)


@pytest.mark.parametrize("score", [np.nan, np.inf, -np.inf])
def test_the_only_true_positive_may_have_any_score(score):
    target = {"boxes": [[0, 0, 9, 9]], "labels": [0]}
    result = non_finite_result([{**target, "scores": [score]}], [target])
    assert result.errors().metrics["AP"] == pytest.approx(1)
    assert float(result.operating_points("best")) == (0 if np.isnan(score) else 1)
    assert np.isnan(float(result.calibration()))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "rotated"])
def test_the_report_draws_no_non_finite_outline(iou_type, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("jinja2")
    image = pytest.importorskip("PIL.Image")
    boxes = [[0, 0, 9, 9], [np.nan, 0, 9, 9], [0, 0, np.inf, 9], [5, 5, 5, 5]]
    masks = np.ones((4, 16, 16)) * np.reshape([1, np.nan, np.inf, 0], (4, 1, 1))
    if iou_type == "rotated":
        boxes = [[*box, 0.1] for box in boxes]
    keypoints = np.ones((4, 17, 3)) * np.reshape([1, np.nan, np.inf, 50], (4, 1, 1))
    shapes = {"boxes": boxes, "masks": masks, "keypoints": keypoints}
    scores = [-np.inf, np.inf, np.nan, 0.5]
    pred = {**shapes, "scores": scores, "labels": [0] * 4}
    target = {**{name: rows[:1] for name, rows in shapes.items()}, "labels": [0]}
    result = non_finite_result([pred], [target], iou_type=iou_type)
    image.new("RGB", (16, 16)).save(tmp_path / "0.png")

    report.write_report(result, tmp_path / "a.html", image_folder=tmp_path)
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "scores from -inf" in text
    drawings = re.findall(r' (?:d|viewBox)="([^"]*)', text)
    assert drawings
    assert not re.search("nan|inf", "".join(drawings))
