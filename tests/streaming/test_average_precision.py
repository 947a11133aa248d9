"""MeanAveragePrecision against `evaluate` and pycocotools, and on the batches that users bring."""

import copy
import pickle
import subprocess
import sys
import tracemalloc
from collections import UserDict

import numpy as np
import pytest

import boxscore
from boxscore import InputError, InputWarning, MeanAveragePrecision
from detection.reference import assert_same_result, pycocotools
from detection.synthetic import make_coco
from streaming.batches import as_images, scored

BOX = [0, 0, 10, 10]
PRED = {"boxes": [BOX], "scores": [0.9], "labels": [1], "masks": np.ones((1, 4, 5), bool)}
TRUTH = {"boxes": [BOX], "labels": [1], "masks": np.ones((1, 4, 5), bool)}
NOTHING = {"boxes": [], "scores": [], "labels": [], "masks": []}
BOTH = ("bbox", "segm")


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("iou_type", BOTH)
@pytest.mark.parametrize("seed", range(4))
def test_equals_pycocotools_and_evaluate(seed, iou_type, with_ids):
    truth, results = make_coco(seed, iou_type)
    metric = MeanAveragePrecision("xywh", iou_type, extended_summary=True)
    preds, target = as_images(truth, results, with_ids=with_ids)
    for start in range(0, len(preds), seed + 1):
        metric.update(preds[start : start + seed + 1], target[start : start + seed + 1])
    figures, reference = metric.compute(), pycocotools(truth, results, iou_type)

    assert [*figures.values()][:12] == reference.stats.tolist()
    for name in "precision", "recall", "scores":
        np.testing.assert_array_equal(figures[name], reference.eval[name])
    assert_same_result(metric.result(), boxscore.evaluate(truth, results, iou_type=iou_type))
    for (key, matrix), (name, expected) in zip(
        figures["ious"].items(), reference.ious.items(), strict=True
    ):
        assert key == name or not with_ids
        np.testing.assert_array_equal(matrix, expected)


def test_many_detections_on_any_number_of_threads(threads):
    rng = np.random.default_rng(0)
    boxes, scores = rng.integers(1, 9, (70, 1000, 4)), rng.random((70, 1000), np.float32)
    labels = rng.integers(-3, 9, (70, 1000))
    preds = [{"boxes": boxes[i], "scores": scores[i], "labels": labels[i]} for i in range(70)]
    target = [{"boxes": image["boxes"][:9], "labels": image["labels"][:9]} for image in preds]
    image = np.repeat(np.arange(70), 1000).reshape(70, -1)
    truth, detections = (
        {
            "image_id": image[:, :count].ravel(),
            "category_id": labels[:, :count].ravel(),
            "bbox": boxes[:, :count].reshape(-1, 4),
            "score": scores[:, :count].ravel(),
        }
        for count in (9, 1000)
    )
    del truth["score"]
    assert_same_result(scored(preds, target).result(), boxscore.evaluate(truth, detections))


def test_detection_limits_name_the_keys_and_the_largest_applies():
    truth, results = make_coco(0)
    figures = scored(*as_images(truth, results), max_detection_thresholds=[300, 1, 2]).compute()
    expected = boxscore.evaluate(truth, results, max_detections=[1, 2, 300]).metrics
    assert [key for key in figures if key[4:5].isdigit()] == [
        *("map_50", "map_75", "mar_1", "mar_2", "mar_300", "mar_300_per_class")
    ]
    assert [*figures.values()][:12] == [*expected.values()]


@pytest.mark.parametrize(
    ("preds", "target", "expected"),
    [([], [], -1), ([NOTHING], [NOTHING], -1), ([PRED], [NOTHING], -1), ([NOTHING], [TRUTH], 0)],
)
@pytest.mark.parametrize("average", ["macro", "micro"])
def test_no_detections_or_no_objects(preds, target, expected, average):
    options = {"class_metrics": True, "extended_summary": True, "average": average}
    figures = scored(preds, target, iou_type=BOTH, **options).compute()
    assert figures["bbox_map"] == figures["segm_mar_100"] == expected
    assert figures["segm_map_per_class"].tolist() == [expected] * len(figures["classes"])


def test_an_untrained_model_scores_zero():
    figures = scored([{**PRED, "labels": [7]}], [TRUTH], class_metrics=True).compute()
    assert (figures["map"], figures["classes"].tolist()) == (0, [1, 7])
    assert figures["map_per_class"].tolist() == [0, -1]


def test_labels_beyond_int32_are_kept():
    figures = scored([{**PRED, "labels": [2**40]}], [{**TRUTH, "labels": [2**40]}]).compute()
    assert (figures["mar_1"], figures["classes"].tolist()) == (1, [2**40])


def test_images_may_differ_in_types_and_optional_keys():
    preds, target = as_images(*make_coco(1))
    for image in *preds, *target:
        image["boxes"] = image["boxes"].round()
    for image in target[::2]:
        image.update(iscrowd=0 * image["iscrowd"], area=image["boxes"][:, 2:].prod(axis=1))
    expected = scored(preds, target).compute()

    for image in target[::2]:
        image.update(iscrowd=None, area=-image["area"] if len(image["area"]) % 2 else None)
    types = ["f2", "f4", ">f8", "i2", "i8"]
    for index, image in enumerate(preds + target):
        image["boxes"] = np.asfortranarray(image["boxes"], types[index % 5])
        image["labels"] = image["labels"].astype(types[index % 4]).repeat(2)[::2]
    np.testing.assert_equal(scored(tuple(map(UserDict, preds)), target).compute(), expected)


def test_the_batch_is_copied_and_left_alone():
    preds, target = as_images(*make_coco(2))
    original = copy.deepcopy((preds, target))
    metric = scored(preds, target, box_format="cxcywh")
    before = metric.compute()
    np.testing.assert_equal((preds, target), original)
    for image in preds:
        image["boxes"][:] = image["scores"][:] = 0
    np.testing.assert_equal(metric.compute(), before)


@pytest.mark.parametrize(
    ("detections", "objects", "message"),
    [
        ({"scores": None}, {}, r"preds\[1\]: the key 'scores' is missing"),
        ({}, {"boxes": None}, r"target\[1\]: the key 'boxes' is missing"),
        ({"masks": None}, {}, r"preds\[1\]: the key 'masks' is missing"),
        ({"boxes": [[*BOX, 1]]}, {}, r"boxes must have shape \(1, 4\), .* got \(1, 5\)"),
        ({"boxes": [BOX, BOX[:2]]}, {}, r"preds\[1\]: boxes must be a rectangular array"),
        ({}, {"boxes": [[0, 0, np.nan, 1]]}, r"target\[1\]: .* got nan at boxes\[0, 2\]"),
        ({}, {"boxes": [[0, 0, 1, np.inf]]}, r"target\[1\]: boxes must hold finite numbers"),
        ({}, {"masks": np.full((1, 4, 5), np.nan)}, r"target\[1\]: masks must hold whole numbers"),
        ({"scores": [1, 1]}, {}, r"scores must have shape \(1,\), one for each label"),
        ({"labels": []}, {}, r"boxes must have shape \(0, 4\)"),
        ({"labels": [0.5]}, {}, r"preds\[1\]: labels must hold whole numbers"),
        ({"labels": ["cat"]}, {}, r"labels must hold numbers"),
        ({"labels": [[1]]}, {}, r"labels must have shape \(N,\)"),
        ({}, {"iscrowd": 0}, r"iscrowd must have shape \(1,\)"),
        ({}, {"area": [np.nan]}, r"area must hold finite numbers"),
        ({"masks": np.full((1, 4, 5), 0.7)}, {}, r"preds\[1\]: masks must hold whole numbers"),
        ({"masks": np.ones((2, 4, 5), bool)}, {}, r"masks must have shape \(1, H, W\)"),
        ({"masks": np.ones((1, 5, 4), bool)}, {}, r"\(5, 4\), but those of target\[1\] have"),
        ({}, {"image_id": [1, 2]}, r"target\[1\]: image_id must be one integer or text"),
        ({}, {"image_id": 1.5}, r"image_id must be one integer or text"),
        ({}, {"image_id": 3}, r"every target must have an image_id, or none"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(detections, objects, message):
    metric = scored([PRED], [TRUTH], iou_type=BOTH)
    before = pickle.dumps(metric)
    with pytest.raises(InputError, match=message):
        metric.update([PRED, {**PRED, **detections}], [TRUTH, {**TRUTH, **objects}])
    assert pickle.dumps(metric) == before


@pytest.mark.parametrize(
    ("preds", "target", "message"),
    [
        (PRED, [TRUTH], "preds must be a list with a dict for each image, got dict"),
        ([PRED], [TRUTH, TRUTH], "the same images, got 1 and 2"),
        ([PRED], [[BOX]], r"target\[0\]: an image must be a dict, got list"),
        ([TRUTH], [PRED], r"preds\[0\]: the key 'scores' is missing"),
    ],
)
def test_bad_lists(preds, target, message):
    with pytest.raises(InputError, match=message):
        scored(preds, target)


@pytest.mark.parametrize(
    "option",
    [
        {"box_format": "yxyx"},
        {"iou_type": "boundary"},
        {"iou_type": ("bbox", "rotated")},
        {"sigmas": [0.1]},
        {"iou_type": ()},
        {"iou_thresholds": [50]},
        {"rec_thresholds": [0.5, 0.2]},
        {"rec_thresholds": []},
        {"max_detection_thresholds": [0, 10]},
        {"average": "weighted"},
        {"backend": "other"},
    ],
)
def test_bad_options(option):
    with pytest.raises(InputError, match=f"{next(iter(option))} must"):
        MeanAveragePrecision(**option)


def test_a_result_needs_one_iou_type():
    metric = scored([PRED], [TRUTH], iou_type=BOTH)
    assert metric.result("segm").protocol["iou_type"] == "segm"
    with pytest.raises(InputError, match="iou_type must be one of 'bbox', 'segm', got None"):
        metric.result()


def test_an_inverted_box_is_traced_to_its_image():
    inverted = {"boxes": [BOX, [9, 9, 1, 1]], "scores": [1, 1], "labels": [1, 1]}
    target = [{**TRUTH, "image_id": name} for name in "ab"]
    with pytest.warns(InputWarning, match=r"preds of image 'b': boxes\[1\]"):
        scored([PRED, inverted], target, box_format="xyxy").compute()


@pytest.mark.parametrize("same", [5, 5.0, [5], np.array([5]), np.uint8(5)])
def test_a_repeated_image_counts_once(same):
    metric = scored([PRED, PRED], [{**TRUTH, "image_id": 5}, {**TRUTH, "image_id": same}])
    metric.update([PRED], [{**TRUTH, "image_id": same}])
    assert metric.result().protocol["images"] == metric.result().protocol["detections"] == 1


def test_a_repeat_with_other_predictions_keeps_the_first():
    target = [{**TRUTH, "image_id": 5}]
    metric = scored([PRED], target)
    metric.merge(scored([NOTHING], target))
    with pytest.warns(InputWarning, match=r"call reset\(\) first"):
        metric.update([NOTHING], target)
    assert metric.compute()["mar_1"] == 1


def test_two_images_may_not_share_an_id():
    metric = scored([PRED], [{**TRUTH, "image_id": 5}])
    others = [PRED, PRED], [{**TRUTH, "image_id": 4}, {**TRUTH, "labels": [2], "image_id": 5}]
    for add in lambda: metric.update(*others), lambda: metric.merge(scored(*others)):
        with pytest.raises(InputError, match="image_id 5 came twice, with different ground truth"):
            add()
    assert metric.result().protocol["images"] == 1


@pytest.mark.parametrize(("dtype", "most_bytes"), [("f4", 48), ("f8", 72)])
def test_bytes_of_state_for_a_box(dtype, most_bytes):
    detections = {
        "boxes": np.ones((100, 4), dtype),
        "scores": np.ones(100, dtype),
        "labels": [1] * 100,
    }
    truth = {"boxes": np.ones((7, 4), dtype), "labels": [1] * 7, "area": np.ones(7, dtype)}
    metric = scored([detections], [truth])
    tracemalloc.start()
    for _ in range(500):
        metric.update([detections], [truth])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 20 < held / (500 * 100) < most_bytes


def test_masks_are_not_kept_dense():
    masks = np.zeros((1, 1, 1000, 1000), bool)
    masks[..., 10:60, 10:60] = True
    metric = scored([{**PRED, "masks": masks}], [{**TRUTH, "masks": masks[0]}], iou_type="segm")
    assert metric.compute()["mar_medium"] == 1
    assert len(pickle.dumps(metric)) < 5000


def test_torch_is_not_imported():
    code = "import sys, boxscore as b; b.MeanAveragePrecision().compute(); print(*sys.modules)"
    assert b"torch" not in subprocess.check_output([sys.executable, "-c", code]).split()


@pytest.mark.parametrize("argument", ["preds", "target"])
def test_fractions_of_the_image_beside_pixels_draw_a_warning(argument):
    batch = {name: [{**PRED, "boxes": [[32, 64, 320, 480]]}] for name in ("preds", "target")}
    batch[argument][0]["boxes"] = [[0.05, 0.1, 0.5, 0.75]]
    metric = MeanAveragePrecision()
    metric.update(**batch)
    with pytest.warns(InputWarning, match=f"{argument}: .* fractions"):
        assert metric.compute()["map"] == 0
