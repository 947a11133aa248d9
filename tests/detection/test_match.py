"""`match` against plain loops."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as reference_mask

import boxscore


def reference_partners(boxes, scores, truth, labels, truth_labels, is_crowd, threshold, rule):
    ious = reference_mask.iou(np.array(boxes, float), np.array(truth, float), is_crowd)
    order = sorted(range(len(boxes)), key=lambda d: -scores[d])
    partner = {}

    def options(d):
        return [
            o for o in range(len(truth)) if labels[d] == truth_labels[o] and ious[d, o] >= threshold
        ]

    def is_free(o):
        return is_crowd[o] or o not in partner.values()

    if rule == "best_iou":
        pairs = [(d, o) for d in order for o in reversed(options(d))]
        for d, o in sorted(pairs, key=lambda pair: (is_crowd[pair[1]], -ious[pair])):
            if d not in partner and is_free(o):
                partner[d] = o
    for d in order if rule != "best_iou" else ():
        if rule == "coco":
            best = max(
                filter(is_free, options(d)),
                key=lambda o: (not is_crowd[o], ious[d, o], o),
                default=None,
            )
        else:
            best = max(options(d), key=lambda o: ious[d, o], default=None)
        if best is not None and is_free(best):
            partner[d] = best
    return [partner.get(d, -1) for d in range(len(boxes))], ious


box = st.tuples(*[st.integers(0, 2)] * 2, *[st.integers(1, 4)] * 2)


@settings(max_examples=60)
@pytest.mark.parametrize("rule", ["coco", "voc", "best_iou"])
@given(
    detections=st.lists(
        st.tuples(box, st.integers(0, 3), st.integers(7, 8)), min_size=1, max_size=12
    ),
    objects=st.lists(
        st.tuples(box, st.integers(7, 8), st.sampled_from([0, 0, 0, 1])), min_size=1, max_size=19
    ),
    threshold=st.sampled_from([0, 0.25, 0.5, 1]),
)
def test_equals_plain_loops(rule, simd_target, detections, objects, threshold):
    boxes, scores, labels = zip(*detections, strict=True)
    truth, truth_labels, is_crowd = map(list, zip(*objects, strict=True))
    result = boxscore.match(
        boxes,
        scores,
        truth,
        iou_threshold=threshold,
        rule=rule,
        labels=labels,
        truth_labels=truth_labels,
        is_crowd=is_crowd,
        box_format="xywh",
    )
    partners, ious = reference_partners(
        boxes, scores, truth, labels, truth_labels, is_crowd, threshold, rule
    )
    assert result.partner.tolist() == partners
    assert result.iou.tolist() == [ious[d, o] if o >= 0 else 0 for d, o in enumerate(partners)]
    assert result.tp + result.fp + result.is_ignored.sum() == len(boxes)
    assert result.tp + result.fn == is_crowd.count(0)


def test_worked_example():
    boxes = [[0, 0, 10, 8], [0, 0, 10, 6], [50, 50, 60, 60]]
    result = boxscore.match(boxes, [0.9, 0.8, 0.7], [[0, 0, 10, 10], [20, 20, 30, 30]])
    assert (result.tp, result.fp, result.fn) == (1, 2, 1)
    assert (result.precision, result.recall) == (1 / 3, 1 / 2)
    assert result.iou.tolist() == [0.8, 0, 0]
    assert result.is_missed.tolist() == [False, True]


def test_best_iou_disregards_the_scores():
    arguments = [[0, 0, 10, 6], [0, 0, 10, 9]], [0.9, 0.1], [[0, 0, 10, 10]]
    assert boxscore.match(*arguments).partner.tolist() == [0, -1]
    assert boxscore.match(*arguments, rule="best_iou").partner.tolist() == [-1, 0]


def test_no_detections_or_no_objects():
    nothing = boxscore.match([], [], [[0, 0, 1, 1]], labels=[], truth_labels=[3])
    assert (nothing.tp, nothing.fp, nothing.fn, nothing.recall) == (0, 0, 1, 0)
    assert np.isnan(nothing.precision)
    assert boxscore.match([[0, 0, 1, 1]], [1], np.empty((0, 4))).fp == 1
    assert boxscore.match([], [], [], labels=[], truth_labels=[]).partner.shape == (0,)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"boxes": [[0, 0, 1]]}, r"boxes must have shape \(N, 4\)"),
        ({"truth": [[0, 0, 1, np.inf]]}, "truth must hold finite"),
        ({"scores": [np.nan]}, "scores must hold finite"),
        ({"scores": [1, 2]}, r"scores must have shape \(1,\)"),
        ({"labels": [1]}, "both labels and truth_labels"),
        ({"is_crowd": [0, 0]}, "is_crowd must have shape"),
        ({"iou_threshold": 1.5}, "iou_threshold"),
        ({"rule": "greedy"}, "rule must be one of"),
    ],
)
def test_faults_are_named(changes, message):
    arguments = {"boxes": [[0, 0, 1, 1]], "scores": [1], "truth": [[0, 0, 1, 1]], **changes}
    with pytest.raises(boxscore.InputError, match=message):
        boxscore.match(**arguments)


def test_negative_sides_point_to_the_box_format():
    boxes = [[100, 100, 50, 50]]
    with pytest.warns(boxscore.InputWarning, match="box_format"):
        assert boxscore.match(boxes, [1], boxes).tp == 0
    assert boxscore.match(boxes, [1], boxes, box_format="xywh").tp == 1


def test_the_result_is_like_that_of_any_metric():
    document = boxscore.match([], [], [[0, 0, 1, 1]], rule="voc").to_dict()
    assert document["metrics"] == {"tp": 0, "fp": 0, "fn": 1, "precision": None, "recall": 0}
    assert document["protocol"]["matching_rule"] == "voc"
