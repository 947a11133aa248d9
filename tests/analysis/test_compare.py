import copy
import json

import numpy as np
import pytest

from analysis.variants import box, every_variant, make_variant
from boxscore import InputError, compare, evaluate, read_coco

TRUTH, RESULTS, _ = make_variant("bbox")


@every_variant
def test_a_model_does_not_differ_from_itself_however_it_was_read(variant, tmp_path):
    truth, results, options = make_variant(variant)
    (path := tmp_path / "truth.json").write_text(json.dumps(truth))
    a = evaluate(truth, results, **options)
    for source in path, read_coco(path):
        comparison = compare(a, evaluate(source, results[::-1], **options), 20)
        difference, low, high = comparison.metrics["AP"][2:]
        assert (difference, low) == (0, -high)
        assert not any(figure.beyond_noise for figure in comparison.metrics.values())
    assert "equals A's, which is within the noise" in str(comparison)


def test_pairing_finds_a_gain_that_separate_intervals_hide():
    truth = [box(0, image=image, category=image % 2) for image in range(400)]
    detections = [{**record, "score": 1} for record in truth]
    a, b = (
        evaluate(truth, detections[:200]),
        evaluate(truth, detections[:200] + detections[201:224:2]),
    )
    assert a.intervals()["AP"].high > b.intervals()["AP"].low

    comparison = compare(a, b)
    ap = comparison.metrics["AP"]
    assert (ap.a, ap.b, ap.difference) == (a.metrics["AP"], b.metrics["AP"], ap.b - ap.a)
    assert 0 < ap.low < ap.difference < ap.high
    assert "above A's, which is beyond the noise" in comparison.statement
    verdicts = [(row["id"], row["verdict"]) for row in comparison.per_class]
    assert verdicts == [(1, "B is better"), (0, "within the noise")]
    assert comparison.metrics["APl"].verdict == "undefined"

    mirrored = compare(b, a).metrics["AP"]
    assert mirrored[2:] == pytest.approx((-ap.difference, -ap.high, -ap.low))
    assert mirrored.verdict == "A is better"


def test_one_image_is_never_beyond_the_noise():
    truth = [box(0, image=image, category=int(image == 0)) for image in range(20)]
    detections = [{**record, "score": 1} for record in truth]
    moved = compare(evaluate(truth, detections[1:]), evaluate(truth, detections), 50).per_class[0]
    assert (moved["difference"], moved["verdict"]) == (pytest.approx(1), "too few images")


def test_classes_that_only_one_model_knows_do_not_shift_the_others():
    truth = [box(0, image=image, category=5) for image in range(29)]
    detections = [{**record, "score": 1} for record in truth]
    stray = box(0, category=2, score=1)
    (row,) = compare(
        evaluate(truth, detections), evaluate(truth, [stray, *detections]), 20
    ).per_class
    assert (row["id"], row["difference"], row["verdict"]) == (5, 0, "within the noise")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"protocol": "voc12"}, "differ in name"),
        ({"iou_thresholds": [0.5]}, "differ in iou_thresholds"),
        ({"class_agnostic": True}, "differ in class_agnostic"),
        ({"images": [image["id"] for image in TRUTH["images"][1:]]}, "scored in only one"),
        ({"categories": [row["id"] for row in TRUTH["categories"][1:]]}, "those scored"),
    ],
)
def test_another_protocol_or_subset_is_an_error(options, cause):
    with pytest.raises(InputError, match=cause):
        compare(evaluate(TRUTH, RESULTS), evaluate(TRUTH, RESULTS, **options))


@pytest.mark.parametrize(
    ("variant", "section", "change", "cause"),
    [
        ("bbox", "annotations", {"bbox": [1, 2, 3, 4]}, "field bbox"),
        ("bbox", "annotations", {"iscrowd": 1}, "flags"),
        ("segm", "annotations", {"segmentation": [[0, 0, 9, 0, 9, 9]]}, "field segmentation"),
        ("lvis", "images", {"neg_category_ids": []}, "checked for"),
    ],
)
def test_other_ground_truth_is_an_error(variant, section, change, cause):
    truth, results, options = make_variant(variant)
    edited = copy.deepcopy(truth)
    for record in edited[section][:5]:
        record.update(change)
    with pytest.raises(InputError, match=cause):
        compare(evaluate(truth, results, **options), evaluate(edited, results, **options))


def test_only_results_are_taken():
    with pytest.raises(InputError, match=r"b must be a result of detection, .* got list"):
        compare(evaluate(TRUTH, RESULTS), RESULTS)


def test_the_commands_give_what_python_does(command, tmp_path):
    paths = [tmp_path / name for name in ("truth.json", "a.json", "b.json")]
    for path, content in zip(paths, (TRUTH, RESULTS, RESULTS[::2]), strict=True):
        path.write_text(json.dumps(content))
    a, b = (evaluate(paths[0], path, protocol="voc12") for path in paths[1:])
    options = ["--protocol", "voc12", "--resamples", "40", "--seed", "3", "--level", "0.9"]

    expected = compare(a, b, 40, 3, 0.9)
    assert json.loads(command("compare", *paths, *options, "--json", "-")[1]) == expected.to_dict()
    assert str(expected) in command("compare", *paths, *options)[1]

    evaluation = "eval", *paths[:2], "--intervals", *options
    intervals = a.intervals(40, 3, 0.9)
    document = json.loads(command(*evaluation, "--json", "-")[1])
    assert document == {**a.to_dict(), "intervals": intervals.to_dict()}
    low = np.nanmin([row["low"] for row in intervals.per_class])
    assert f"{low:.3f}" in command(*evaluation, "--per-class")[1]
