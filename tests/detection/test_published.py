"""Real datasets with known figures, and the outside collection of awkward cases."""

import json

import pytest

import boxscore
from detection.reference import assert_same, pycocotools

VAL2014 = "coco-val2014-100/instances_val2014_"


@pytest.mark.parametrize(
    ("truth", "results", "iou_type", "expected"),
    [
        (
            f"{VAL2014}100.json",
            f"{VAL2014}fakebbox100_results.json",
            "bbox",
            (0.504581, 0.696973, 0.572982),
        ),
        (
            f"{VAL2014}100.json",
            f"{VAL2014}fakesegm100_results.json",
            "segm",
            (0.319545, 0.562288, 0.298927),
        ),
        (
            "coco-roboflow-fasterrcnn/_annotations.coco.json",
            "coco-roboflow-fasterrcnn/coco_instances_results.json",
            "bbox",
            (0.217227, 0.454406, 0.177899),
        ),
        ("coco-sahi/dataset.json", "coco-sahi/result.json", "bbox", (0.071954, 0.184978, 0.069383)),
        (
            "coco-fce-masks/gt_dataset.json",
            "coco-fce-masks/dt_dataset.json",
            "segm",
            (0.694719,) * 3,
        ),
        (
            "coco-keypoints-fce/gt_dataset.json",
            "coco-keypoints-fce/dt_dataset.json",
            "keypoints",
            (0.504884, 0.722772, 0.633663),
        ),
    ],
)
def test_known_figures(shared, truth, results, iou_type, expected):
    paths = shared / "data" / truth, shared / "data" / results
    result = boxscore.evaluate(*paths, iou_type=iou_type)
    assert [*result.metrics.values()][:3] == pytest.approx(expected, abs=5e-7)

    dataset, records = (json.loads(path.read_bytes()) for path in paths)
    for number, record in enumerate(dataset["annotations"], 1):
        record["id"] = number
    if "fce-masks" not in truth:  # whose results have boxes, by which pycocotools sizes masks
        assert_same(result, pycocotools(dataset, records, iou_type))
