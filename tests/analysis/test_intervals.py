import json
import pickle

import numpy as np
import pytest

import boxscore
from analysis.variants import box, every_variant, scene
from boxscore import InputError, evaluate
from boxscore._core.matching import RESAMPLES
from boxscore.detection.analysis.bootstrap import Resampler


def with_copies(truth, results, copies):
    """The dataset that holds each image, in order of id, so many times."""
    images = sorted(truth["images"], key=lambda image: image["id"])
    times = {image["id"]: count for image, count in zip(images, copies, strict=True)}

    def repeat(records, key):
        return [{**r, key: 100 * r[key] + copy} for r in records for copy in range(times[r[key]])]

    repeated = {
        "images": repeat(images, "id"),
        "annotations": repeat(truth["annotations"], "image_id"),
    }
    return {**truth, **repeated}, repeat(results, "image_id")


def score_copies(result, copies):
    return Resampler(result.evaluation).score(np.array(copies, np.uint32))


@every_variant
def test_a_resample_equals_a_full_evaluation_of_it(variant):
    truth, results, options = scene(variant)
    copies = np.random.default_rng(0).multinomial(30, [1 / 30] * 30, RESAMPLES)
    copies[1], copies[2] = 1, 9 * (np.arange(30) == 3)
    samples = score_copies(evaluate(truth, results, **options), copies)
    for column in 0, 1, 2, RESAMPLES - 1:
        full = evaluate(*with_copies(truth, results, copies[column]), **options)
        class_aps = [row["AP"] for row in full.per_class]
        np.testing.assert_allclose(samples.metrics[:, column], [*full.metrics.values()], atol=1e-13)
        np.testing.assert_allclose(samples.classes[:, column], class_aps, atol=1e-13)


def test_among_tied_scores_the_copies_of_a_detection_rank_together():
    result = evaluate([box(0)], [box(50, score=0.5), box(0, score=0.5)], protocol="voc12")
    assert score_copies(result, [[3]] * RESAMPLES).metrics[0, 0] == 0.5
    result = evaluate([box(0)], [box(0, score=0.5), box(50, score=0.5)], protocol="voc12")
    assert score_copies(result, [[3]] * RESAMPLES).metrics[0, 0] == 1  # in turns, it would be 0.76


def test_the_interval_of_a_share_is_the_binomial_one():
    truth = [box(0, image=image) for image in range(400)]
    result = evaluate(truth, [{**record, "score": 1} for record in truth[:120]])
    margin = 1.96 * np.sqrt(0.3 * 0.7 / 400)
    expected = (0.3, 0.3 - margin, 0.3 + margin)
    assert result.intervals(2000)["AR100"] == pytest.approx(expected, abs=0.004)


def test_the_interval_allows_for_the_bias_of_ap_in_small_classes():
    """Scores say nothing here and half of the detections are right, so the true AP is 0.5."""
    rng = np.random.default_rng(0)
    truth = [box(0, image=image, category=image // 30) for image in range(3000)]
    found = [{**r, "bbox": [x, 0, 10, 10], "score": rng.random()} for r in truth for x in (0, 50)]
    estimate, low, high = evaluate(truth, found, protocol="voc12").intervals(96)["AP"]
    assert low < 0.5 < 0.56 < estimate < high < estimate + 0.02


@every_variant
def test_every_figure_and_class_gets_an_interval(variant):
    truth, results, options = scene(variant)
    result = evaluate(truth, results, **options)
    intervals = result.intervals(50)
    np.testing.assert_equal({name: i.estimate for name, i in intervals.items()}, result.metrics)
    assert 0 <= intervals["AP"].low < result.metrics["AP"] < intervals["AP"].high <= 1
    for row, scored in zip(intervals.per_class, result.per_class, strict=True):
        assert (row["low"] <= scored["AP"] <= row["high"]) == (scored["objects"] > 0)
    json.dumps(intervals.to_dict(), allow_nan=False)


def test_the_seed_fixes_them_and_the_level_widens_them(threads):
    result = evaluate(*scene("bbox")[:2])
    first = result.intervals(100, seed=1)
    boxscore.set_num_threads(2)
    assert first == pickle.loads(pickle.dumps(result)).intervals(100, seed=1)
    assert first != result.intervals(100, seed=2)
    wide = result.intervals(100, seed=1, level=0.99)["AP"]
    assert wide.low < first["AP"].low < first["AP"].high < wide.high


def test_lvis_without_classes_has_no_intervals():
    lists = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = {"images": [{"id": n, **lists} for n in range(6)], "categories": [], "annotations": []}
    result = evaluate(truth, [], protocol="lvis")
    assert np.isnan(result.intervals()["APr"].low)
    assert np.isnan(boxscore.compare(result, result).metrics["APr"].low)


def test_a_figure_that_rests_on_few_images_gets_none():
    truth = [box(0, image=i) for i in range(9)] + [
        box(0, 999, image=i, category=2) for i in range(4)
    ]
    intervals = evaluate(truth, [{**record, "score": 1} for record in truth[::2]]).intervals(50)
    assert [np.isnan(row["low"]) for row in intervals.per_class] == [False, True]
    assert [np.isnan(intervals[name].low) for name in ("AP", "APs", "APl")] == [False, False, True]
    with pytest.raises(InputError, match="at least 5, got 4"):
        evaluate(truth[:4], []).intervals()


@pytest.mark.parametrize("options", [{"resamples": 1}, {"seed": -1}, {"level": 95}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        evaluate(*scene("bbox")[:2]).intervals(**options)
