"""mmpose's own metrics give the same figures and tables on the drop-in as on xtcocotools."""

import copy

import numpy as np
import pytest

from boxscore.compat import xtcocotools as drop_in
from compat.originals import (
    CROWDPOSE_SIGMAS,
    PART_SIZES,
    import_xtcocotools,
    make_crowdpose,
    make_wholebody,
    without_times,
    write,
)
from detection.synthetic import make_coco
from integrations.mmdet_setup import require_mmdet

import_xtcocotools()
require_mmdet()
metrics = pytest.importorskip("mmpose.evaluation.metrics")

pytestmark = pytest.mark.filterwarnings("ignore:.*not found, use 'score' instead")

POINT_FIELDS = ("keypoints", *(f"{part}_kpts" for part in PART_SIZES))
SCENES = {
    "coco": (lambda: make_coco(1, "keypoints", categories=1), np.linspace(0.03, 0.1, 17)),
    "crowdpose": (lambda: make_crowdpose(1), CROWDPOSE_SIGMAS),
    "wholebody": (lambda: make_wholebody(1, images=6), np.linspace(0.03, 0.1, 133)),
}


def as_samples(truth, results):
    """Return what a top-down model hands to its metric: one sample for each person."""
    images = {image["id"]: image for image in truth["images"]}
    samples = []
    for number, result in enumerate(results):
        image = images[result["image_id"]]
        numbers = [value for field in POINT_FIELDS for value in result.get(field, ())]
        points = np.reshape(numbers, (1, -1, 3)).astype(np.float32)
        predicted = {
            "keypoints": points[..., :2],
            "keypoint_scores": points[..., 2] * 0.9,
            "bbox_scores": np.array([result["score"]]),
        }
        samples.append(
            {
                "id": number,
                "img_id": image["id"],
                "pred_instances": predicted,
                "gt_instances": {},
                "ori_shape": (image["height"], image["width"]),
                "crowd_index": image.get("crowdIndex"),
                "raw_ann_info": [a for a in truth["annotations"] if a["image_id"] == image["id"]],
            }
        )
    return samples


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize(
    ("scene", "metric_name", "options"),
    [
        ("coco", "CocoMetric", {}),
        ("coco", "CocoMetric", {"use_area": False, "nms_mode": "none"}),
        ("crowdpose", "CocoMetric", {"use_area": False, "iou_type": "keypoints_crowd"}),
        ("wholebody", "CocoWholeBodyMetric", {}),
    ],
)
def test_metrics(scene, metric_name, options, has_file, tmp_path, monkeypatch, capsys):
    make, sigmas = SCENES[scene]
    truth, results = make()
    truth["categories"][0]["id"] = 1  # mmpose gives every person this category.
    for annotation in truth["annotations"]:
        annotation["category_id"] = 1
    samples = as_samples(truth, results)
    truth_path, _ = write(tmp_path, truth, [])

    def score():
        metric = getattr(metrics, metric_name)(truth_path if has_file else None, **options)
        metric.dataset_meta = {
            "dataset_name": scene,
            "sigmas": sigmas,
            "num_keypoints": len(sigmas),
            "CLASSES": truth["categories"],
        }
        metric.process([], copy.deepcopy(samples))
        figures = metric.evaluate(len(samples))
        lines = without_times(capsys.readouterr().out)
        return type(metric.coco), figures, [line for line in lines if "mmengine" not in line]

    _, expected, expected_lines = score()
    monkeypatch.setattr(metrics.coco_metric, "COCO", drop_in.coco.COCO)
    for module in metrics.coco_metric, metrics.coco_wholebody_metric:
        monkeypatch.setattr(module, "COCOeval", drop_in.cocoeval.COCOeval)
    dataset_class, figures, lines = score()
    assert dataset_class is drop_in.coco.COCO
    assert figures == pytest.approx(expected, abs=1e-12)
    assert next(iter(figures.values())) > 0
    assert lines == expected_lines
