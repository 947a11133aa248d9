"""Large files, whose coordinates are packed, against pycocotools and the same records as dicts."""

import json

import numpy as np
import pytest
from pycocotools import mask as reference_mask

import boxscore
from boxscore.cocoapi import COCO, COCOeval
from boxscore.detection.data.coordinates import Packed, packed_counts
from detection.reference import assert_same, pycocotools
from detection.synthetic import compressed, make_coco, outline

ROWS = 2500
WRITERS = {
    "float32": lambda values: values.astype(np.float32).tolist(),
    "rounded": lambda values: values.round(3).tolist(),
}


def make_data(write, scale=1):
    rng = np.random.default_rng(0)
    boxes = rng.uniform(5, 200, (ROWS, 4))
    poses = np.concatenate([rng.uniform(0, 200, (ROWS, 17, 2)), np.ones((ROWS, 17, 1))], axis=2)

    def records(noise, unit):
        noisy_boxes = write((boxes + rng.uniform(0, noise, boxes.shape)) * unit)
        noisy_poses = write((poses + rng.uniform(0, noise, poses.shape)).reshape(ROWS, -1) * unit)
        return [
            {"image_id": row // 10, "category_id": 1, "bbox": box, "keypoints": pose}
            for row, (box, pose) in enumerate(zip(noisy_boxes, noisy_poses, strict=True))
        ]

    truth = {
        "images": [{"id": image} for image in range(ROWS // 10)],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [
            {**record, "id": row + 1, "area": 4000, "iscrowd": 0, "num_keypoints": 17}
            for row, record in enumerate(records(0, 1))
        ],
    }
    return truth, [{**record, "score": rng.random()} for record in records(9, scale)]


def as_files(folder, *contents):
    paths = [folder / f"{number}.json" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(json.dumps(content))
    return paths


@pytest.mark.parametrize("writer", WRITERS)
def test_packed_coordinates_score_as_plain_ones(writer, tmp_path):
    truth, results = make_data(WRITERS[writer])
    truth_path, results_path = as_files(tmp_path, truth, results)
    columns = boxscore.read_coco(results_path).annotations.columns
    assert all(isinstance(columns[name].stored, Packed) for name in ("bbox", "keypoints"))

    for iou_type in "bbox", "keypoints":
        expected = boxscore.evaluate(truth, results, iou_type=iou_type).metrics
        assert 0.1 < expected["AP"] < 0.9
        metrics = boxscore.evaluate(truth_path, results_path, iou_type=iou_type).metrics
        np.testing.assert_equal(dict(metrics), dict(expected))

    def half_by_drop_in(given):
        dataset = COCO(truth_path)
        evaluation = COCOeval(dataset, dataset.loadRes(given), "bbox")
        evaluation.params.imgIds = evaluation.params.imgIds[::2]
        evaluation.evaluate()
        evaluation.accumulate()
        return evaluation.eval["precision"]

    np.testing.assert_array_equal(half_by_drop_in(results_path), half_by_drop_in(results))


@pytest.mark.parametrize("iou_type", ["bbox", "keypoints"])
def test_packed_coordinates_are_checked_for_their_unit(iou_type, tmp_path):
    paths = as_files(tmp_path, *make_data(WRITERS["rounded"], scale=1 / 256))
    with pytest.raises(boxscore.InputError, match=r"fractions of the image|within 0 to 1"):
        boxscore.evaluate(*paths, iou_type=iou_type)


@pytest.mark.parametrize("writer", WRITERS)
def test_packed_boxes_score_as_in_pycocotools(writer, simd_target, threads, tmp_path):
    """Some areas are on the end of a range, or beside it by a rounding of the product."""
    truth, results = make_coco(0, images=30, clutter=150)
    sides = [[25.6, 40], [10.24, 100], [0.128, 8000], [76.8, 120], [92.16, 100], [32.001, 31.999]]
    for record, size in zip(results, sides * 50, strict=False):
        record["bbox"] = [*record["bbox"][:2], *size]
    for record in truth["annotations"] + results:
        record["bbox"] = WRITERS[writer](np.array(record["bbox"], float))
    result = boxscore.evaluate(*as_files(tmp_path, truth, results))
    assert isinstance(result.evaluation.data.detections.columns.columns["bbox"].stored, Packed)
    assert_same(result, pycocotools(truth, results))


def make_polygons(scale=1):
    """Return ground truth with crowds, and results. Both have polygons of two decimals."""
    truth, results = make_coco(0, "segm", images=250, clutter=10)
    rng = np.random.default_rng(0)
    for record in results:
        parts = outline(rng, reference_mask.toBbox(record["segmentation"]))
        record["segmentation"] = [(np.array(part) * scale).round(2).tolist() for part in parts]
    for record in truth["annotations"]:
        if isinstance(parts := record["segmentation"], list):
            record["segmentation"] = [np.round(part, 2).tolist() for part in parts]
    return truth, results


def are_masks_packed(records):
    return isinstance(records.columns.masks("segmentation").numbers, Packed)


@pytest.mark.parametrize("last_x", [7.25, 7.251])
def test_packed_polygons_score_as_in_pycocotools(last_x, simd_target, threads, tmp_path):
    """One number with three decimals, at the end of the file, unpacks all before it."""
    truth, results = make_polygons()
    truth["annotations"][-1].update(segmentation=[[last_x, 5, 60, 5, 60, 70]], iscrowd=0)
    result = boxscore.evaluate(*as_files(tmp_path, truth, results), iou_type="segm")
    objects, detections = result.evaluation.data.both
    assert are_masks_packed(objects) == (last_x == 7.25)
    assert are_masks_packed(detections)

    for record in results:
        record["segmentation"] = compressed(record["segmentation"])
    assert_same(result, pycocotools(truth, results, "segm"))
    result.save(tmp_path / "saved.npz")
    loaded = boxscore.load_result(tmp_path / "saved.npz")
    assert loaded.errors().to_dict() == result.errors().to_dict()


def test_packed_polygons_are_checked_for_their_unit(tmp_path):
    paths = as_files(tmp_path, *make_polygons(scale=1 / 512))
    assert isinstance(
        boxscore.read_coco(paths[1]).annotations.masks("segmentation").numbers, Packed
    )
    with pytest.raises(boxscore.InputError, match=r"fractions of the image|within 0 to 1"):
        boxscore.evaluate(*paths, iou_type="segm")


def test_the_long_runs_of_a_crowd_leave_polygons_packed(tmp_path):
    truth, _ = make_polygons()
    truth["annotations"][-1]["segmentation"] = {"size": [640, 640], "counts": [409_599, 1]}
    masks = boxscore.read_coco(*as_files(tmp_path, truth)).annotations.masks("segmentation")
    assert isinstance(masks.numbers, Packed)
    assert masks.numbers[-2:].tolist() == [409_599, 1]


@pytest.mark.parametrize("largest", [2**24, 2**24 + 1, 2**32 - 1])
def test_mask_areas_are_packed_only_where_nothing_is_lost(largest):
    areas = np.array([0, 7, largest], np.uint32)
    assert np.asarray(packed_counts(areas)).tolist() == areas.tolist()
