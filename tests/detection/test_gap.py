"""`explain_gap` and `boxscore eval --versus`."""

import json
from dataclasses import fields
from functools import cache
from itertools import product
from pathlib import Path

import pytest

import boxscore
from analysis.variants import box, make_variant
from boxscore.detection.gap.rules import RULES
from boxscore.detection.protocols import PROTOCOLS, Protocol
from compat.originals import CROWDPOSE_SIGMAS, make_lvis, write


@cache
def scene(iou_type):
    """Data on which every protocol can run, and every rule matters."""
    joints = {"joints": 14} if iou_type == "keypoints" else {}
    truth, results = make_lvis(1, iou_type, **joints)
    for index, annotation in enumerate(truth["annotations"]):
        annotation["difficult"] = int(index % 7 == 0)
    for image in truth["images"]:
        image["crowdIndex"] = 0.5
    options = {"iou_type": iou_type, "sigmas": CROWDPOSE_SIGMAS if joints else None}
    return boxscore.read_coco(truth), boxscore.read_coco(results), options


def assert_steps_lead_from_one_to_the_other(truth, results, first, last, **options):
    gap = boxscore.explain_gap(truth, results, first, last, **options)
    start, end = (
        boxscore.evaluate(truth, results, protocol=name, **options) for name in (first, last)
    )
    assert gap.metrics["from_AP"] == float(start)
    assert gap.metrics["to_AP"] == pytest.approx(float(end), abs=1e-15)
    assert sum(step["change"] for step in gap.steps) == float(gap)
    assert sum(step["change_AP50"] for step in gap.steps) == gap.metrics["gap_AP50"]
    assert float(gap) == pytest.approx(float(end) - float(start), abs=1e-15)
    assert gap.metrics["to_AP50"] == pytest.approx(end.metrics.get("AP50", float(end)), abs=1e-15)
    assert bool(gap.steps) == (first != last)
    assert all(step["before"] != step["after"] for step in gap.steps)


@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_any_two_protocols(iou_type):
    truth, results, options = scene(iou_type)
    names = [name for name in PROTOCOLS if PROTOCOLS[name].iou_type in ("bbox", iou_type)]
    for first, last in product(names, names):
        assert_steps_lead_from_one_to_the_other(truth, results, first, last, **options)


@pytest.mark.parametrize("variant", ["segm", "rotated", "agnostic"])
def test_other_shapes_and_options(variant):
    truth, results, options = make_variant(variant)
    images = [image["id"] for image in truth["images"][::2]]
    for ends in ("coco", "ultralytics"), ("ultralytics-legacy", "voc07"):
        assert_steps_lead_from_one_to_the_other(truth, results, *ends, images=images, **options)


@pytest.mark.parametrize("last", ["coco", "voc12"])
def test_crowdpose_lends_its_sigmas_to_a_protocol_without_any_for_its_skeleton(last):
    truth, results, options = scene("keypoints")
    gap = boxscore.explain_gap(truth, results, "crowdpose", last)
    end = boxscore.evaluate(truth, results, protocol=last, **options)
    assert gap.metrics["to_AP"] == pytest.approx(float(end), abs=1e-15)


def test_each_field_of_a_protocol_has_a_rule_or_leaves_the_gap_alone():
    labels = {"name", "reference", "named_thresholds", "recall_by_threshold"}
    other_figures = {"by_frequency", "with_pooled_ap", "by_crowding", "at_best_f1"}
    same_for_both = {"iou_type", "class_agnostic", "dilation_ratio", "score_field", "needs_pixels"}
    in_rules = {"ignore_flags", "uniform_sigmas", *(name for rule in RULES for name in rule.fields)}
    assert {
        field.name for field in fields(Protocol)
    } == labels | other_figures | same_for_both | in_rules
    flags = {flag for protocol in PROTOCOLS.values() for flag in protocol.ignore_flags}
    assert flags <= {rule.flag for rule in RULES}


def test_each_change_goes_to_its_cause():
    truth = [box(0), box(100, 50, iscrowd=1)]
    results = [box(110, score=0.9), box(0, score=0.8)]
    steps = boxscore.explain_gap(truth, results, "coco", "ultralytics").steps
    changes = {step["cause"]: step["change"] for step in steps}
    expected = {"crowds": -0.5, "detection limits": 0, "matching": 0, "interpolation": -0.0025}
    assert changes == pytest.approx(expected)


@pytest.mark.parametrize("misses", range(3, 40, 6))
def test_the_steps_sum_exactly_though_ap_swings(misses):
    truth = [
        box(0),
        box(100, 50, iscrowd=1),
        *(box(200 + 20 * i, difficult=1) for i in range(misses)),
    ]
    results = [box(110, score=0.9), box(2, score=0.8)]
    for ends in product(["coco", "voc07", "ultralytics-legacy"], repeat=2):
        assert_steps_lead_from_one_to_the_other(truth, results, *ends)


def test_fractions_without_sizes_get_no_extra_pixel(tmp_path):
    truth, results = tmp_path / "boxes.csv", tmp_path / "predictions.csv"
    truth.write_text("ImageID,LabelName,XMin,XMax,YMin,YMax\na,dog,0.1,0.5,0.1,0.5")
    results.write_text("ImageID,LabelName,Score,XMin,XMax,YMin,YMax\na,dog,1,0.1,0.2,0.1,0.2")
    assert boxscore.explain_gap(truth, results, "open-images", "coco").metrics["to_AP"] == 0
    for name in "voc12", "ultralytics":
        with pytest.raises(boxscore.InputError, match="need the size of the image 'a'"):
            boxscore.explain_gap(truth, results, "open-images", name)


def test_an_unknown_protocol_is_refused_before_any_reading():
    with pytest.raises(boxscore.InputError, match="protocol must be one of"):
        boxscore.explain_gap("absent.json", "absent.json", "coco", "yolo")


def test_the_command_prints_and_writes_the_steps(tmp_path, command):
    truth, results, _ = make_variant("bbox")
    paths = write(tmp_path, truth, results)
    options = "--versus", "voc12", "--iou-thresholds", 0.7, "--json", tmp_path / "out.json"
    status, output, _ = command("eval", *paths, *options)
    gap = boxscore.explain_gap(truth, results, "coco", "voc12", iou_thresholds=0.7)
    assert status == 0
    assert output.endswith(f"{gap}\n")
    assert json.loads((tmp_path / "out.json").read_text())["versus"] == gap.to_dict()


def test_only_a_yolo_dataset_without_a_protocol_draws_the_hint(tmp_path, command):
    examples = Path(__file__).parents[2] / "examples/formats"
    yolo = examples / "yolo/data.yaml", examples / "predictions.json"
    assert "--versus ultralytics" in command("eval", *yolo)[1].splitlines()[-1]
    assert "--versus" not in command("eval", *yolo, "--protocol", "coco")[1]
    assert json.loads(command("eval", *yolo, "--json", "-")[1])["format"] == 1
    assert "--versus" not in command("eval", *write(tmp_path, *make_variant("bbox")[:2]))[1]
