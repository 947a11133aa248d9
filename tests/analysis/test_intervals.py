import json
import pickle

import numpy as np
import pandas
import pytest
import scipy.stats

import boxscore
from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, evaluate
from boxscore.detection.analysis.resampling import resample
from boxscore.resampling.groups import deal_images
from boxscore.resampling.intervals import Resampling


@every_variant
def test_a_resample_equals_a_full_evaluation_of_its_images(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    groups = deal_images(result.evaluation.data.image_ids, None, Resampling(18, 0, 0.95))
    resampled = resample(result.evaluation, result.metrics, groups)
    image_ids = np.array(result.evaluation.data.image_ids)
    for column in 0, 17, 63:
        full = evaluate(
            truth, results, images=image_ids[groups.is_kept[groups.group, column]], **options
        )
        class_aps = [row["AP"] for row in full.per_class]
        metrics = list(full.metrics.values())
        np.testing.assert_allclose(resampled.metrics.values[:, column], metrics, atol=1e-13)
        np.testing.assert_allclose(resampled.classes.values[:, column], class_aps, atol=1e-13)


def test_blocks_of_classes_add_up_to_the_whole():
    truth = [box(0, image=i % 40, category=i % 700) for i in range(1400)]
    detections = [{**record, "score": i} for i, record in enumerate(truth[::3])]
    result = evaluate(truth, detections, categories=range(900))
    groups = deal_images(result.evaluation.data.image_ids, None, Resampling(4, 0, 0.95))
    values = resample(result.evaluation, result.metrics, groups).metrics.values
    full = evaluate(truth, detections, images=np.flatnonzero(groups.is_kept[groups.group, 3]))
    np.testing.assert_allclose(values[:, 3], list(full.metrics.values()), atol=1e-13)


def test_the_interval_of_a_share_is_the_binomial_one():
    truth = [box(0, image=image) for image in range(400)]
    result = evaluate(truth, [{**record, "score": 1} for record in truth[:120]])
    expected = scipy.stats.binomtest(120, 400).proportion_ci(method="wilson")
    assert result.intervals(400)["AR100"] == pytest.approx((0.3, *expected), abs=0.004)


def test_a_small_gain_on_many_images_is_not_hidden_by_the_steps_of_ap():
    """AP moves in steps of 1/101 here, and the true standard error of the gain is 0.0085."""
    truth = [box(0, image=image, category=image % 2) for image in range(400)]
    hits = [{**record, "score": 1} for record in truth]
    a, b = evaluate(truth, hits[:200]), evaluate(truth, hits[:200] + hits[201:224:2])
    gain = boxscore.compare(a, b, 400).metrics["AP"]
    assert gain.high - gain.difference == pytest.approx(1.96 * 0.0085, rel=0.2)


def test_a_class_within_one_group_gets_no_interval():
    labels = deal_images(range(20), None, Resampling(2, 0, 0.95)).group
    result = evaluate([box(0, image=i, category=int(label)) for i, label in enumerate(labels)], [])
    assert "one group" in result.intervals(2).per_class[0]["reason"]


def test_an_accurate_model_on_rare_classes_is_covered():
    """Many of these test sets have no miss in a rare class, and so look far too steady."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 81)
    intervals = []
    for _ in range(200):
        truth = {
            "image_id": np.arange(400) // 4,
            "category_id": rng.choice(80, 400, p=shares / shares.sum()),
            "bbox": np.array([[20 * (row % 4), 0, 10, 10] for row in range(400)]),
        }
        is_found = rng.random(400) < 0.98
        detections = {name: column[is_found] for name, column in truth.items()}
        detections["score"] = rng.random(is_found.sum())
        result = evaluate(truth, detections, images=range(100), protocol="voc12")
        intervals.append(result.intervals()["AP"])
    estimates, low, high = np.transpose(intervals)
    assert np.mean((low <= estimates.mean()) & (estimates.mean() <= high)) >= 0.92


def test_groups_that_all_score_alike_leave_room_for_others():
    truth = [box(0, image=image) for image in range(20)]
    result = evaluate(truth, [{**record, "score": 1} for record in truth[::2]])
    _, low, high = result.intervals(groups=np.arange(20) // 2)["AR100"]
    assert low < 0.3 < 0.7 < high


def test_a_model_without_mistakes_may_still_make_some():
    truth = [box(0, image=image) for image in range(50)]
    perfect = evaluate(truth, [{**record, "score": 1} for record in truth]).intervals()
    assert perfect["AP"] == pytest.approx((1, 0.925, 1), abs=0.004)
    assert evaluate(truth, []).intervals()["AP"] == pytest.approx((0, 0, 0.075), abs=0.004)


def test_copies_of_an_image_in_one_group_add_no_certainty():
    def half_found(frames):
        truth = [box(0, image=image) for image in range(20 * frames)]
        return evaluate(truth, [{**record, "score": 1} for record in truth[: 10 * frames]])

    expected, videos = half_found(1).intervals()["AR100"], half_found(9)
    labels = np.arange(180) // 9
    for groups in labels, [f"video {label}" for label in labels], dict(enumerate(labels)):
        assert videos.intervals(groups=groups)["AR100"] == pytest.approx(expected)
    assert videos.intervals()["AR100"].low > expected.low + 0.1


@pytest.mark.parametrize("form", ["file", "dicts", "columns", "frame"])
def test_groups_may_be_a_field_of_the_image_records(form, tmp_path):
    images = [{"id": i, "video": f"clip {i % 7}"} for i in reversed(range(42))]
    annotations = [box(0, image=i) for i in range(42)]
    detections = [{**record, "score": 1} for record in annotations if record["image_id"] % 7 < 3]
    frame = pandas.DataFrame(images)
    listed = {"columns": frame.to_dict("list"), "frame": frame}.get(form, images)
    truth = {"images": listed, "annotations": annotations}
    if form == "file":
        (tmp_path / "truth.json").write_text(json.dumps(truth))
        truth = tmp_path / "truth.json"
    result = evaluate(truth, detections, images=range(1, 42))
    images[0]["video"] = "edited later"
    by_field = result.intervals(groups="video")
    assert by_field["AP"] == result.intervals(groups=np.arange(1, 42) % 7)["AP"]
    assert "7 groups" in by_field.protocol["method"]
    with pytest.raises(InputError, match=r"'camera', which image 1 lacks.*'id', 'video'"):
        result.intervals(groups="camera")


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([0, 1], "each of the 3 images, got 2"),
        ({0: "a", 1: "b"}, "image 2 has None"),
        ([0, np.nan, 1], "image 1 has nan"),
        (7, "got 7"),
        ([[0], [1], [2]], "image 0 has"),
    ],
)
def test_every_image_needs_a_group(groups, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([box(0, image=image) for image in range(3)], []).intervals(groups=groups)


@every_variant
def test_every_figure_and_class_gets_an_interval(variant):
    truth, results, options = make_variant(variant)
    result = evaluate(truth, results, **options)
    intervals = result.intervals(50)
    np.testing.assert_equal({name: i.estimate for name, i in intervals.items()}, result.metrics)
    assert 0 <= intervals["AP"].low < result.metrics["AP"] < intervals["AP"].high <= 1
    for row, scored in zip(intervals.per_class, result.per_class, strict=True):
        assert (row["low"] <= scored["AP"] <= row["high"]) == (scored["objects"] > 0)
    json.dumps(intervals.to_dict(), allow_nan=False)


def test_the_seed_fixes_them_and_the_level_widens_them(threads):
    result = evaluate(*make_variant("bbox")[:2])
    first = result.intervals(10, seed=1)
    boxscore.set_num_threads(2)
    assert first == pickle.loads(pickle.dumps(result)).intervals(10, seed=1)
    assert first != result.intervals(10, seed=2)
    wide = result.intervals(10, seed=1, level=0.99)["AP"]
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
    assert intervals.reasons["APl"] == intervals.per_class[1]["reason"]
    too_few = evaluate(truth[:4], []).intervals()
    assert np.isnan(too_few["AP"].low)
    assert "fewer than 5 images" in str(too_few)


@pytest.mark.parametrize("options", [{"resamples": 1}, {"seed": -1}, {"level": 95}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        evaluate(*make_variant("bbox")[:2]).intervals(**options)
