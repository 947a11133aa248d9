"""torchmetrics and Ultralytics give the same figures on the drop-in as on faster-coco-eval."""

import importlib
import sys
from types import SimpleNamespace

import pytest

from boxscore.compat import faster_coco_eval as drop_in
from compat.originals import make_lvis, write
from detection.synthetic import make_coco
from detection.ultralytics_reference import imported_offline

pytest.importorskip("faster_coco_eval")
torch = pytest.importorskip("torch")


def use_drop_in(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_coco_eval", drop_in)
    monkeypatch.setitem(sys.modules, "faster_coco_eval.core", drop_in.core)


def as_tensors(records, image, names):
    own = [record for record in records if record["image_id"] == image["id"]]
    boxes = torch.tensor([record["bbox"] for record in own]).reshape(-1, 4).float()
    masks = torch.zeros(len(own), image["height"], image["width"], dtype=torch.bool)
    for mask, (x, y, width, height) in zip(masks, boxes.clamp(min=0).int(), strict=True):
        mask[y : y + height, x : x + width] = True
    tensors = {key: torch.tensor([record[field] for record in own]) for key, field in names.items()}
    return {**tensors, "labels": tensors["labels"].long(), "boxes": boxes, "masks": masks}


@pytest.mark.parametrize(
    "options",
    [
        {"iou_type": ("bbox", "segm"), "class_metrics": True},
        {"extended_summary": True, "max_detection_thresholds": [1, 3, 500]},
        {"average": "micro", "class_metrics": True, "iou_thresholds": [0.3, 0.5]},
    ],
)
def test_torchmetrics(options, monkeypatch):
    detection = pytest.importorskip("torchmetrics.detection")
    truth, results = make_coco(3)
    predicted, true = {"scores": "score"}, {"iscrowd": "iscrowd"}
    batch = [
        [
            as_tensors(records, image, {**names, "labels": "category_id"})
            for image in truth["images"]
        ]
        for records, names in ((results, predicted), (truth["annotations"], true))
    ]

    def score():
        metric = detection.MeanAveragePrecision("xywh", backend="faster_coco_eval", **options)
        metric.update(*batch)
        return metric._coco_backend.coco, metric.compute()

    _, expected = score()
    use_drop_in(monkeypatch)
    dataset_class, figures = score()
    assert dataset_class is drop_in.COCO
    torch.testing.assert_close(figures, expected, rtol=0, atol=1e-12)


@pytest.fixture
def validator_class(tmp_path):
    with imported_offline(tmp_path):
        yield importlib.import_module("ultralytics.models.yolo.detect").DetectionValidator


@pytest.mark.parametrize(
    ("kind", "is_lvis"), [("bbox", False), ("segm", False), ("keypoints", False), ("segm", True)]
)
def test_ultralytics(kind, is_lvis, tmp_path, monkeypatch, validator_class):
    truth, results = (make_lvis if is_lvis else make_coco)(2, kind)
    # Ultralytics writes a box beside each mask or pose.
    with_boxes = drop_in.COCO(truth).loadRes(results).anns.values()
    for result, loaded in zip(results, with_boxes, strict=True):
        result["bbox"] = list(map(float, loaded["bbox"]))
    truth_path, results_path = write(tmp_path, truth, results)
    images = SimpleNamespace(im_files=[image["file_name"] for image in truth["images"][1:]])
    iou_types = list(dict.fromkeys(["bbox", kind]))

    def score():
        validator = SimpleNamespace(
            args=SimpleNamespace(save_json=True),
            dataloader=SimpleNamespace(dataset=images),
            jdict=results,
            gdict=None,
            is_coco=not is_lvis,
            is_lvis=is_lvis,
            training=False,
        )
        stats = validator_class.coco_evaluate(
            validator, {}, results_path, truth_path, iou_types, ["Box", "Other"]
        )
        return type(validator._coco_api), stats

    _, expected = score()
    use_drop_in(monkeypatch)
    dataset_class, stats = score()
    assert dataset_class is drop_in.COCO
    # Ultralytics turns any exception into a warning, and then leaves figures out.
    assert expected["fitness"] > 0
    assert ("metrics/APr(O)" in expected) == is_lvis
    assert stats == pytest.approx(expected, abs=1e-12)
