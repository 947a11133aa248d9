"""Nothing that a detector predicts makes MeanAveragePrecision raise."""

import warnings

import numpy as np
import pytest

from boxscore import InputWarning
from detection.synthetic import make_coco
from streaming.batches import as_images, scored
from streaming.ranks import gathered

BOX, FAR_BOX = [10, 10, 60, 60], [200, 200, 260, 260]
TARGET = {"boxes": [BOX], "labels": [1], "image_id": "kitchen"}


def figures_and_warning(metric):
    with pytest.warns(InputWarning) as caught:
        figures = metric.compute()
    (warning,) = caught
    return figures, str(warning.message)


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_box_that_is_not_finite_is_a_false_positive(value, dtype, box_format):
    boxes = np.array([BOX] * 5, dtype)
    boxes[range(4), range(4)] = value
    pred = {"boxes": boxes, "scores": [0.9, 0.8, 0.7, 0.6, 0.5], "labels": [1] * 5}
    figures, message = figures_and_warning(scored([pred], [TARGET], box_format=box_format))
    assert figures["map"] == pytest.approx(1 / 5)
    assert "'kitchen'" in message
    assert "4 in all" in message


@pytest.mark.parametrize(("score", "expected"), [(np.nan, 1), (-np.inf, 1), (np.inf, 0.5)])
def test_a_score_that_is_not_finite_has_its_rank(score, expected):
    pred = {"boxes": [FAR_BOX, BOX], "scores": [score, -1e30], "labels": [1, 1]}
    figures, message = figures_and_warning(scored([pred], [TARGET]))
    assert figures["map"] == pytest.approx(expected)
    assert "'kitchen'" in message


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_mask_that_is_not_finite_is_a_false_positive(value):
    masks = np.ones((2, 4, 5), np.float32)
    masks[0, 1, 1] = value
    pred = {"masks": masks, "scores": [0.9, 0.5], "labels": [1, 1]}
    alone = {"masks": masks[:1], "scores": [np.nan], "labels": [1]}
    target = [{**TARGET, "masks": masks[1:]}, {"masks": [], "labels": [], "image_id": "yard"}]
    figures, message = figures_and_warning(scored([pred, alone], target, iou_type="segm"))
    assert figures["map"] == pytest.approx(0.5)
    assert "'kitchen'" in message
    assert "2 in all" in message
    np.testing.assert_equal(masks[0, 1, 1], value)


@pytest.mark.parametrize("box", [[0, 0, 0, 0], [0, 0, 0.7, 0.9], [60, 60, 10, 10], [0, 0, 3e38, 9]])
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_collapsed_inverted_and_huge_boxes_score_zero(box):
    pred = {"boxes": np.float32([box] * 50), "scores": [0.5] * 50, "labels": [1] * 50}
    assert scored([pred], [TARGET], box_format="xyxy").compute()["map"] == 0


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": ("bbox", "segm")},
        {"average": "micro", "class_metrics": True},
        {"iou_type": ("segm", "bbox"), "average": "micro", "class_metrics": True},
    ],
)
def test_several_evaluations_give_one_warning(options):
    masks = np.ones((2, 4, 5), bool)
    pred = {"boxes": [[np.nan] * 4, BOX], "masks": masks, "scores": [np.nan, 1], "labels": [1, 1]}
    _, message = figures_and_warning(scored([pred], [{**TARGET, "masks": masks[:1]}], **options))
    assert "1 in all" in message


def test_padding_is_found_among_nans():
    preds = [{"boxes": [[np.nan, 0, 9, x]], "scores": [np.nan], "labels": [1]} for x in (1, 2, 3)]
    target = [{"boxes": [BOX], "labels": [1]}] * 2
    whole = gathered([scored([preds[0], preds[2]], target), scored([preds[1], preds[0]], target)])
    with pytest.warns(InputWarning, match="3 in all"):
        assert whole.result().protocol["images"] == 3


@pytest.mark.parametrize("seed", range(30))
def test_any_predictions_give_figures(seed):
    rng = np.random.default_rng(seed)
    preds, target = as_images(*make_coco(seed, images=6))
    extremes = [np.nan, np.inf, -np.inf, 0, -1, 1e-300, 1e19, 1e300, -1e308]
    share = rng.choice([0.05, 0.5, 1])
    for pred in preds:
        for key in "boxes", "scores":
            shape = pred[key].shape
            pred[key] = np.where(rng.random(shape) < share, rng.choice(extremes, shape), pred[key])
    metric = scored(
        preds,
        target,
        box_format=str(rng.choice(["xyxy", "xywh", "cxcywh"])),
        average=str(rng.choice(["macro", "micro"])),
        class_metrics=True,
        extended_summary=True,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        figures = metric.compute()
    assert 0 <= figures["map"] <= 1
    assert not np.isnan(figures["precision"]).any()
