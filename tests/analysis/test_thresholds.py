"""The confusion matrix, operating points and calibration."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, compare, ece, evaluate
from detection.reference import pycocotools
from detection.synthetic import make_coco


def reference_matches(truth, results, threshold_index):
    """By class, from pycocotools: the scores that count, whether each is a hit, and the objects."""
    evaluation = pycocotools(truth, results)
    for category in evaluation.params.catIds:
        groups = [
            group
            for group in evaluation.evalImgs
            if group and (group["category_id"], group["aRng"]) == (category, [0, 1e10])
        ]
        counted = [
            (score, match > 0)
            for g in groups
            for score, match, is_ignored in zip(
                g["dtScores"],
                g["dtMatches"][threshold_index],
                g["dtIgnore"][threshold_index],
                strict=True,
            )
            if not is_ignored
        ]
        scores, is_hit = np.reshape(counted, (-1, 2)).T
        yield scores, is_hit > 0, sum(np.count_nonzero(g["gtIgnore"] == 0) for g in groups)


def best_by_trial(scores, is_hit, objects):
    def f1(threshold):
        return 2 * is_hit[scores >= threshold].sum() / ((scores >= threshold).sum() + objects)

    return max(sorted(scores, reverse=True), key=f1) if is_hit.any() else np.inf


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([0, 5]), st.integers(0, 11))
def test_counts_at_a_score_are_those_of_pycocotools(seed, index, elevenths):
    truth, results = make_coco(seed)
    result, threshold, overlap = evaluate(truth, results), elevenths / 11, 0.5 + index / 20
    classes = [*reference_matches(truth, results, index)]
    scores, is_hit = (np.concatenate([parts[i] for parts in classes]) for i in (0, 1))

    points = result.operating_points(threshold, iou_threshold=overlap)
    for row, (own_scores, own_hits, objects) in zip(points.per_class, classes, strict=True):
        kept = own_hits[own_scores >= threshold]
        assert (row["tp"], row["fp"], row["fn"]) == (sum(kept), sum(~kept), objects - sum(kept))

    best = result.operating_points(iou_threshold=overlap).per_class
    assert [row["score_threshold"] for row in best] == [best_by_trial(*parts) for parts in classes]
    pooled = result.operating_points("best", iou_threshold=overlap).protocol["score_threshold"]
    assert pooled == best_by_trial(scores, is_hit, sum(parts[2] for parts in classes))

    calibration = result.calibration(iou_threshold=overlap, score_threshold=threshold, bins=7)
    expected = ece(scores[scores >= threshold], is_hit[scores >= threshold], bins=7)
    assert calibration.metrics == pytest.approx(expected.metrics, nan_ok=True)


def test_ratios_come_from_the_counts():
    truth = [box(0), box(20), box(40), box(60, category=2)]
    points = evaluate(
        truth, [box(0, score=9), box(90, score=5), box(20, score=1)]
    ).operating_points(5)
    expected = {"precision": 1 / 2, "recall": 1 / 4, "F1": 1 / 3, "tp": 1, "fp": 1, "fn": 3}
    assert points.metrics == {**expected, "macro_F1": 0.2}
    assert np.isnan(points.per_class[1]["precision"])


def printed_thresholds(result):
    """Collect the best threshold of a result with one class from wherever it is printed."""
    per_class, pooled = result.operating_points(), result.operating_points("best")
    tables = per_class, pooled, per_class.per_class
    texts = [str(table).splitlines()[-1].split()[2] for table in tables]
    exact = pooled.protocol["score_threshold"]
    views = result.errors(score_threshold=exact), result.confusion_matrix(score_threshold=exact)
    texts += [re.search(r"scores from ([^,\s]+)", str(view))[1] for view in (pooled, *views)]
    return [float(text) for text in texts]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gap", [0, 1e-7, 1e-4, 0.1])
def test_a_printed_threshold_keeps_the_same_detections(dtype, gap):
    rng = np.random.default_rng(0)
    for score in np.array([0.9906, 0.9999, 0.3, 1, 3.6e-7, -2.7186, 12349, *rng.random(8)], dtype):
        lower = np.nextafter(score - dtype(gap) * abs(score), dtype(-np.inf))
        result = evaluate([box(0)], [box(0, score=float(score)), box(50, score=float(lower))])
        for threshold in printed_thresholds(result):
            assert result.operating_points(threshold).metrics["F1"] == 1
            assert (np.array([score, lower]) >= dtype(threshold)).tolist() == [True, False]


def test_a_threshold_is_printed_short_unless_the_caller_chose_it():
    result = evaluate([box(0)], [box(0, score=float(np.float32(0.7128))), box(50, score=0.5)])
    assert "scores from 0.712\n" in str(result.operating_points("best"))
    assert "scores from 0.61234\n" in str(result.operating_points(0.61234))
    assert "IoU 0.50, all scores" in str(result.errors())


def test_a_printed_iou_threshold_can_be_chosen():
    result = evaluate([box(0)], [box(0, score=1)], iou_thresholds=[0.525, 2 / 3])
    assert "0.525:0.666667" in str(result)
    assert "IoU 0.666667" in str(result.errors(iou_threshold=0.666667))


def test_a_confusion_matrix_by_hand():
    truth = [box(0), box(20), box(40, category=2), box(60, category=2)]
    detections = [
        box(0, category=2, score=0.9),  # outscores the hit on this object, but does not take it
        box(0, score=0.8),
        box(40, score=0.7),
        box(41, score=0.6),
        box(60, category=2, score=0.1),
    ]
    confusion = evaluate(truth, detections).confusion_matrix(score_threshold=0.5)
    assert confusion.names == ["1", "2", "background"]
    assert np.asarray(confusion).tolist() == [[1, 0, 1], [1, 0, 1], [1, 1, 0]]
    assert confusion.confusions() == [{"true": "2", "predicted": "1", "count": 1}]
    assert confusion.metrics == {
        "tp": 1,
        "confused": 1,
        "unmatched_objects": 2,
        "unmatched_detections": 2,
    }
    assert [row["confused"] for row in confusion.per_class] == [0, 1]
    assert confusion.to_dict()["cells"][:3] == [[0, 0, 1], [0, 2, 1], [1, 0, 1]]


def test_under_voc_a_duplicate_beside_a_free_object_is_no_hit():
    detections = [box(0, score=0.9), box(0, score=0.8)]
    confusion = evaluate([box(0), box(1)], detections, protocol="voc12").confusion_matrix()
    assert confusion.matrix.tolist() == [[1, 1], [1, 0]]


@every_variant
@pytest.mark.parametrize("threshold", [-np.inf, 0.4])
def test_every_view_adds_up_to_the_same_objects_and_detections(variant, threshold, threads):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    overlap = result.protocol["iou_thresholds"][-1 if variant == "many-thresholds" else 0]
    at = {"iou_threshold": overlap, "score_threshold": threshold}
    matrix, points = result.confusion_matrix(**at).matrix, result.operating_points(**at)
    tp, fp, fn = (np.array([row[key] for row in points.per_class]) for key in ("tp", "fp", "fn"))
    assert matrix.min() == matrix[-1, -1] == 0
    assert matrix.diagonal()[:-1].tolist() == tp.tolist()
    assert matrix.sum(axis=0)[:-1].tolist() == (tp + fp).tolist()
    assert matrix.sum(axis=1)[:-1].tolist() == [row["objects"] for row in result.per_class]
    counts = result.errors(**at).counts
    assert (counts["false positives"], counts["false negatives"]) == (fp.sum(), fn.sum())
    assert result.calibration(**at).reliability.samples.sum() == (tp + fp).sum()


def test_a_mass_of_low_scores_does_not_improve_the_default_calibration():
    truth = [box(20 * i) for i in range(10)]
    overconfident = [box(20 * i + 9 * (i % 2), score=0.95) for i in range(10)]
    padding = [box(500 + 20 * i, score=0.001) for i in range(90)]
    plain, padded = evaluate(truth, overconfident), evaluate(truth, overconfident + padding)
    assert float(padded.calibration()) == float(plain.calibration()) == pytest.approx(0.45)
    assert float(padded.calibration(score_threshold=None)) == pytest.approx(0.0459)
    assert padded.calibration().protocol["score_threshold"] == 0.95
    assert "at IoU 0.50, scores from 0.950" in str(padded.calibration())


def test_without_a_true_positive_calibration_is_over_all_scores():
    calibration = evaluate([box(0)], [box(50, score=0.75)]).calibration()
    assert (float(calibration), calibration.protocol["score_threshold"]) == (0.75, None)


def test_the_best_threshold_does_not_hide_logits_from_calibration():
    with pytest.raises(InputError, match="from 0 to 1, got -3"):
        evaluate([box(0)], [box(0, score=0.5), box(50, score=-3)]).calibration()


def test_calibration_names_a_score_that_is_no_probability():
    with pytest.raises(InputError, match=r"\[1\]: calibration needs scores from 0 to 1, got 7"):
        evaluate([box(0)], [box(0, score=0.5), box(0, score=7)]).calibration()


@pytest.mark.parametrize("objects", [[], [box(0)]])
@pytest.mark.parametrize("detections", [[], [box(50, score=0.5)]])
def test_empty_inputs_give_tables_and_json(objects, detections):
    result = evaluate({"images": [{"id": i} for i in range(6)], "annotations": objects}, detections)
    errors = result.errors()
    assert [errors.counts[kind] for kind in ("missed", "background")] == [
        len(objects),
        len(detections),
    ]
    views = result.confusion_matrix(), result.operating_points(), result.operating_points("best")
    for view in (
        *views,
        errors,
        result.calibration(),
        result.intervals(20),
        compare(result, result, 20),
    ):
        assert "<table>" in view._repr_html_()
        json.dumps(view.to_dict(), allow_nan=False)
