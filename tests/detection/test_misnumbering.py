"""How often the checks take a weak model for a misnumbered one, and the reverse."""

import re

import numpy as np
import pytest

from boxscore import InputError, InputWarning, evaluate
from boxscore.detection.data.numbering import RENUMBERINGS

COCO_IDS = np.array([RENUMBERINGS["coco80-to-91"](index) for index in range(80)])
QUICK = {"iou_thresholds": 0.5, "protocol": "voc12"}
"""The checks do not depend on the protocol, and this one has the fewest curves."""


def log_uniform(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def draw_classes(rng, classes, count):
    """Draw from a distribution that is even in some datasets and has a long tail in others."""
    shares = rng.dirichlet(np.full(classes, rng.choice([0.5, 2, 50])))
    return rng.choice(classes, count, p=shares)


def draw_boxes(rng, count):
    return np.hstack([rng.uniform(0, 500, (count, 2)), rng.uniform(20, 140, (count, 2))])


def with_mistakes(rng, labels, classes, accuracy, *, takes_next=False):
    """Make some labels wrong: at random, or always in favor of the next class."""
    shift = 1 if takes_next else rng.integers(1, classes, len(labels))
    return np.where(rng.random(len(labels)) < accuracy, labels, (labels + shift) % classes)


def ground_truth(image_ids, labels, boxes, category_ids, stems):
    """`stems` names the images 1, 2, ... Without `category_ids`, no categories are listed."""
    truth = {
        "images": [{"id": i, "file_name": f"{stem:05}.jpg"} for i, stem in enumerate(stems, 1)],
        "annotations": {"image_id": image_ids, "category_id": labels, "bbox": boxes},
    }
    if category_ids is not None:
        truth["categories"] = [{"id": int(value)} for value in category_ids]
    return truth


def detections(rng, image_ids, labels, boxes):
    scores = rng.random(len(labels))
    return {"image_id": image_ids, "category_id": labels, "bbox": boxes, "score": scores}


def weak_model(rng, kind):
    """Draw a dataset, and a model that numbers it rightly but predicts it poorly."""
    classes, images = log_uniform(rng, 2, 80), log_uniform(rng, 1, 1000)
    count = images * log_uniform(rng, 1, 4)
    image_ids, boxes = rng.integers(1, images + 1, count), draw_boxes(rng, count)
    labels = draw_classes(rng, classes, count)
    predicted = {
        "random": rng.integers(classes, size=count),
        "constant": np.full(count, rng.integers(classes)),
        "60% right": with_mistakes(rng, labels, classes, 0.6, takes_next=rng.random() < 0.5),
    }[kind]
    detected_boxes = boxes if rng.random() < 0.8 else draw_boxes(rng, count)

    first = rng.integers(2)
    ids = COCO_IDS[:classes] if rng.random() < 0.2 else first + np.arange(classes)
    listed = [ids, np.union1d([0], ids), None][rng.integers(3)]
    stems = rng.permutation(images) + 1 if rng.random() < 0.3 else range(1, images + 1)
    truth = ground_truth(image_ids, ids[labels], boxes, listed, stems)
    return truth, detections(rng, image_ids, ids[predicted], detected_boxes)


@pytest.mark.filterwarnings("ignore:(?!.*another order):boxscore.InputWarning")
@pytest.mark.parametrize(
    ("kind", "draws"), [("random", 3400), ("constant", 3300), ("60% right", 3300)]
)
def test_a_weak_model_is_always_scored(kind, draws):
    """Nor is it said to have its classes in another order."""
    rng = np.random.default_rng([len(kind), draws])
    for _ in range(draws):
        assert 0 <= evaluate(*weak_model(rng, kind), **QUICK).metrics["AP"] <= 1 + 1e-12


def misnumbered_model(rng, mix_up):
    """Draw a model that finds 95% of the objects and names 95% rightly, under other ids."""
    classes = 80 if "coco" in mix_up else log_uniform(rng, 2, 80)
    count = log_uniform(rng, 30, 300)
    images = log_uniform(rng, 4 if mix_up == "stem" else 1, count)
    image_ids, boxes = rng.integers(1, images + 1, count), draw_boxes(rng, count)
    labels = draw_classes(rng, classes, count)
    labels[:3], labels[3:6] = 0, 1  # At least two classes have more than a stray object.
    predicted = with_mistakes(rng, labels, classes, 0.95)

    from_zero, from_one = np.arange(classes), np.arange(classes) + 1
    true_ids, own_ids = {
        "+1": (from_one, from_zero),
        "-1": (from_zero, from_one),
        "coco80-to-91": (COCO_IDS, from_zero),
        "coco91-to-80": (from_zero, COCO_IDS),
        "stem": (from_one, from_one),
    }[mix_up]
    # With an unused category 0, or without a list, every misnumbered id may be a valid one.
    listed = [true_ids, np.arange(true_ids.max() + 2), None][rng.integers(3)]
    stems = np.arange(images) + 1
    if mix_up == "stem":
        stems = np.roll(stems, rng.integers(1, images))
    truth = ground_truth(image_ids, true_ids[labels], boxes, listed, stems)

    kept = rng.random(count) < 0.95
    detected_boxes = boxes + rng.normal(0, 1, boxes.shape)
    results = detections(rng, stems[image_ids - 1], own_ids[predicted], detected_boxes)
    return truth, {name: column[kept] for name, column in results.items()}


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize("mix_up", ["+1", "-1", "coco80-to-91", "coco91-to-80", "stem"])
def test_a_good_model_that_is_misnumbered_is_caught(mix_up):
    option = "pair_images_by" if mix_up == "stem" else "class_map"
    rng = np.random.default_rng(list(mix_up.encode()))
    draws, caught = 300, 0
    for _ in range(draws):
        truth, results = misnumbered_model(rng, mix_up)
        try:
            evaluate(truth, results, **QUICK)
        except InputError as error:
            caught += option in str(error) and repr(mix_up) in str(error)
    assert caught >= 0.99 * draws
    assert evaluate(truth, results, **QUICK, **{option: mix_up}).metrics["AP"] > 0.6


def perfect_model(labels, predicted, stems=None, category_ids=range(5)):
    rng = np.random.default_rng(0)
    image_ids, boxes = np.arange(len(labels)) + 1, draw_boxes(rng, len(labels))
    stems = image_ids if stems is None else stems
    truth = ground_truth(image_ids, labels, boxes, category_ids, stems)
    return truth, detections(rng, stems, predicted, boxes)


def test_with_one_true_class_it_is_only_a_warning():
    truth, results = perfect_model(np.ones(100, int), np.zeros(100, int))
    with pytest.warns(InputWarning, match=re.escape("100 would under '+1'")):
        assert evaluate(truth, results).metrics["AP"] == 0


def test_a_constant_model_among_several_classes_draws_no_warning():
    truth, results = perfect_model(np.repeat([0, 1], [30, 70]), np.zeros(100, int))
    assert 0 < evaluate(truth, results).metrics["AP"] < 0.5


def test_stems_and_classes_from_zero_are_found_together():
    labels = np.arange(40) % 3 + 1
    truth, results = perfect_model(labels, labels - 1, stems=np.arange(40, 0, -1))
    with pytest.raises(InputError, match=r"by stem and '\+1' .* pair_images_by .* class_map"):
        evaluate(truth, results)
    metrics = evaluate(truth, results, pair_images_by="stem", class_map="+1").metrics
    assert metrics["AP"] == pytest.approx(1)


def test_the_options_also_confirm_the_ids_as_they_are():
    labels = np.arange(40) % 3 + 1
    assert evaluate(*perfect_model(labels, labels - 1), class_map="same").metrics["AP"] == 0
    reversed_stems = perfect_model(labels, labels, stems=np.arange(40, 0, -1))
    assert evaluate(*reversed_stems, pair_images_by="id").metrics["AP"] < 0.1


@pytest.mark.parametrize(("classes", "count"), [(2, 30), (6, 60), (20, 300), (80, 2000)])
def test_classes_in_another_order_draw_a_warning(classes, count):
    rng = np.random.default_rng(classes)
    shares = 1 / np.arange(1, classes + 1)
    labels = rng.choice(classes, count, p=shares / shares.sum())
    predicted = with_mistakes(rng, labels, classes, 0.9)
    reversed_order = {number: classes - 1 - number for number in range(classes)}
    truth, found = perfect_model(labels, classes - 1 - predicted, category_ids=range(classes))
    with pytest.warns(InputWarning, match=f"another order, which includes {{{classes - 1}: 0"):
        assert evaluate(truth, found).metrics["AP"] < 0.1
    assert evaluate(truth, found, class_map=reversed_order).metrics["AP"] > 0.6
    assert evaluate(truth, found, class_map="same").metrics["AP"] < 0.1
