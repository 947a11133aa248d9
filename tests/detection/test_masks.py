"""Mask and boundary evaluation against pycocotools."""

import json

import numpy as np
import pytest
from pycocotools import mask as reference_mask
from pycocotools.cocoeval import COCOeval
from scipy import ndimage

import boxscore
from detection.reference import assert_same, assert_same_result, pycocotools
from detection.synthetic import HEIGHT, WIDTH, compressed, make_coco, outline, uncompressed


@pytest.mark.parametrize("seed", range(3))
def test_equals_pycocotools(seed, simd_target):
    truth, results = make_coco(seed, "segm")
    result = boxscore.evaluate(json.dumps(truth).encode(), results, iou_type="segm")
    assert_same(result, pycocotools(truth, results, "segm"))


def test_equals_pycocotools_where_the_work_is_split(threads):
    truth, results = make_coco(4, "segm", images=80, clutter=30)
    result = boxscore.evaluate(truth, json.dumps(results).encode(), iou_type="segm")
    assert_same(result, pycocotools(truth, results, "segm"))


def test_pooled_classes_and_a_threshold_of_zero():
    truth, results = make_coco(5, "segm")
    thresholds = np.array([0, 0.5, 0.75])
    result = boxscore.evaluate(
        truth, results, iou_type="segm", class_agnostic=True, iou_thresholds=thresholds
    )
    assert_same(result, pycocotools(truth, results, "segm", useCats=0, iouThrs=thresholds))


def test_results_may_mix_all_forms_and_their_boxes_have_no_bearing():
    truth, results = make_coco(6)
    rng = np.random.default_rng(6)
    mixed, plain = [], []
    for number, record in enumerate(results):
        polygons = outline(rng, record.pop("bbox"))
        rle = compressed(polygons)
        forms = [polygons, rle, uncompressed(rle), {**rle, "counts": rle["counts"].encode()}]
        mixed.append({**record, "segmentation": forms[number % 4], "bbox": [0, 0, 1, 1]})
        plain.append({**record, "segmentation": rle})
    assert_same(boxscore.evaluate(truth, mixed, iou_type="segm"), pycocotools(truth, plain, "segm"))


def test_boxes_come_from_masks_where_results_have_none():
    truth, results = make_coco(7, "segm")
    for detections in results, json.dumps(results).encode():
        assert_same(boxscore.evaluate(truth, detections), pycocotools(truth, results))


def test_objects_need_neither_box_nor_area():
    truth, results = make_coco(8, "segm")
    for record in truth["annotations"]:
        mask = record["segmentation"]
        rle = compressed(mask) if isinstance(mask, list) else mask
        rle = (
            reference_mask.frPyObjects(rle, HEIGHT, WIDTH)
            if isinstance(rle["counts"], list)
            else rle
        )
        record["area"] = float(reference_mask.area(rle))
    bare = [{k: v for k, v in a.items() if k not in ("area", "bbox")} for a in truth["annotations"]]
    result = boxscore.evaluate({**truth, "annotations": bare}, results, iou_type="segm")
    assert_same(result, pycocotools(truth, results, "segm"))


def test_an_rle_tells_the_size_of_an_image_that_has_none():
    truth, results = make_coco(9, "segm", clutter=40)
    sizeless = {**truth, "images": [{"id": image["id"]} for image in truth["images"]]}
    expected = boxscore.evaluate(truth, results, iou_type="segm")
    assert_same_result(boxscore.evaluate(sizeless, results, iou_type="segm"), expected)
    with pytest.raises(boxscore.InputError, match="a polygon needs the width and height of image"):
        boxscore.evaluate(sizeless, [], iou_type="segm")


def test_a_part_of_two_points_covers_nothing():
    truth, results = make_coco(10, "segm")
    expected = pycocotools(truth, results, "segm")
    for record in truth["annotations"]:
        if isinstance(record["segmentation"], list):
            record["segmentation"].insert(0, [1, 1, 90, 90])
    assert_same(boxscore.evaluate(truth, results, iou_type="segm"), expected)


def test_no_detections_score_zero():
    assert boxscore.evaluate(make_coco(0, "segm")[0], [], iou_type="segm").metrics["AP"] == 0


SIZE = [HEIGHT, WIDTH]
GOOD = compressed([[1, 1, 50, 1, 50, 50]])["counts"]


@pytest.mark.parametrize("section", ["annotations", "records"])
@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ([], "missing or empty"),
        (None, "missing or empty"),
        ("text", "must be a list of polygons"),
        ([1, 2, 3, 4, 5, 6], "a list that holds a number"),
        ({"size": SIZE}, "without counts"),
        ({"counts": GOOD}, "without a size"),
        ({"size": [WIDTH, HEIGHT], "counts": GOOD}, r"size \[208, 176\], but image"),
        ({"size": SIZE, "counts": [5, 5]}, "counts"),
        ({"size": SIZE, "counts": [-5, HEIGHT * WIDTH + 5]}, "counts"),
        ({"size": SIZE, "counts": GOOD[:-3]}, "counts"),
        ({"size": SIZE, "counts": repr(GOOD.encode())}, "counts"),
        ([[0, 0, 9, 0, float("nan"), 9]], "nan"),
        ([[0, 0, 9, 0, 1e300, 9]], "1e\\+300"),
    ],
    ids=str,
)
def test_a_faulty_mask_is_named(section, mask, cause):
    truth, results = make_coco(11, "segm")
    results.append({**truth["annotations"][3], "score": 1.0})
    (truth["annotations"] if section == "annotations" else results)[3]["segmentation"] = mask
    with pytest.raises(boxscore.InputError, match=rf"{section}\[3\]: .*segmentation.*{cause}"):
        boxscore.evaluate(truth, results, iou_type="segm")


def test_an_image_too_large_to_count_is_an_error():
    truth, _ = make_coco(12, "segm")
    truth["images"] = [{**image, "width": 2**17, "height": 2**17} for image in truth["images"]]
    truth["annotations"] = [{**truth["annotations"][0], "segmentation": [[0, 0, 9, 0, 9, 9]]}]
    with pytest.raises(boxscore.InputError, match=r"records\[0\]: segmentation: .*pixels"):
        boxscore.evaluate(truth, [{**truth["annotations"][0], "score": 1}], iou_type="segm")


@pytest.mark.parametrize("ratio", [None, 0.005])
def test_boundary_ap_follows_its_definition(ratio):
    width = round((ratio or 0.02) * np.hypot(HEIGHT, WIDTH))

    def band(record):
        mask = reference_mask.decode(record["segmentation"])
        core = ndimage.minimum_filter(mask, 2 * width + 1, mode="constant")
        return reference_mask.encode(np.asfortranarray(mask - core))

    class BoundaryEval(COCOeval):
        def computeIoU(self, image, category):
            ious = super().computeIoU(image, category)
            if len(ious) == 0:
                return ious
            objects = self._gts[image, category]
            ranked = sorted(self._dts[image, category], key=lambda d: -d["score"])
            bands = reference_mask.iou(
                [*map(band, ranked)], [*map(band, objects)], [0] * len(objects)
            )
            return np.where([o["iscrowd"] for o in objects], ious, np.minimum(ious, bands))

    truth, results = make_coco(13, "segm")
    result = boxscore.evaluate(truth, results, iou_type="boundary", dilation_ratio=ratio)
    assert_same(result, pycocotools(truth, results, "segm", evaluator=BoundaryEval))
    assert result.metrics["AP"] < boxscore.evaluate(truth, results, iou_type="segm").metrics["AP"]


def test_boundary_ap_equals_faster_coco_eval():
    rival = pytest.importorskip("faster_coco_eval")
    truth, results = make_coco(14, "segm")
    metrics = boxscore.evaluate(truth, results, iou_type="boundary").metrics
    dataset = rival.COCO(truth)
    evaluation = rival.COCOeval_faster(dataset, dataset.loadRes(results), "boundary")
    evaluation.run()
    np.testing.assert_allclose([*metrics.values()], evaluation.stats, rtol=0, atol=1e-12)


def test_a_class_that_is_not_scored_needs_no_masks():
    truth, results = make_coco(15, "segm")
    other, *scored = (category["id"] for category in truth["categories"])
    expected = pycocotools(truth, results, "segm", catIds=scored)
    for record in truth["annotations"] + results:
        if record["category_id"] == other:
            record.update(segmentation=[], area=None)
    assert_same(boxscore.evaluate(truth, results, iou_type="segm", categories=scored), expected)


def test_normalized_polygons_are_errors():
    truth, results = make_coco(16, "segm")
    results = [{**r, "segmentation": [[0.1, 0.1, 0.9, 0.1, 0.5, 1.0]]} for r in results]
    with pytest.raises(boxscore.InputError, match=r"records\[0\]: segmentation must be in pixels"):
        boxscore.evaluate(truth, results, iou_type="segm")
