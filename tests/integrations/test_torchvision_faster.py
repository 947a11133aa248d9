"""The drop-in's `faster_coco_eval.utils.pytorch` gives the figures of the original."""

from unittest.mock import Mock

import numpy as np
import pytest

pytest.importorskip("torchvision", reason="needs torchvision")

import faster_coco_eval
from faster_coco_eval.utils import pytorch as original
from PIL import Image

from boxscore.compat import faster_coco_eval as drop_in
from boxscore.compat.faster_coco_eval.utils import pytorch
from integrations.model_outputs import run, validation_set, write_json

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def assert_same(file, outputs, iou_types, dataset_class=drop_in.COCO, **options):
    evaluator = pytorch.FasterCocoEvaluator(dataset_class(file), iou_types, **options)
    expected = original.FasterCocoEvaluator(faster_coco_eval.COCO(file), iou_types, **options)
    for each in evaluator, expected:
        each.cleanup()
        run(each, outputs)
    for name in iou_types:
        assert evaluator.stats_as_dict[name]["AP_all"] > 0
        assert evaluator.stats_as_dict[name] == pytest.approx(
            expected.stats_as_dict[name], abs=1e-12
        )
        for table in "precision", "recall":
            values, expected_values = (e.coco_eval[name].eval[table] for e in (evaluator, expected))
            np.testing.assert_allclose(values, expected_values, rtol=0, atol=1e-12)


@pytest.mark.parametrize("dataset_class", [drop_in.COCO, faster_coco_eval.COCO])
@pytest.mark.parametrize("iou_types", [["bbox"], ["bbox", "segm"], ["keypoints"]], ids=str)
def test_figures(iou_types, dataset_class, tmp_path):
    truth, outputs = validation_set(0, iou_types[-1])
    assert_same(write_json(tmp_path / "truth.json", truth), outputs, iou_types, dataset_class)


def test_area_ranges(tmp_path):
    truth, outputs = validation_set(1)
    ranges = {"tiny": [0, 400], "other": [400, 1e10]}
    assert_same(write_json(tmp_path / "truth.json", truth), outputs, ["bbox"], ranges=ranges)


@pytest.mark.parametrize("dataset_class", [drop_in.COCO, faster_coco_eval.COCO])
def test_lvis_style(dataset_class, tmp_path):
    truth, outputs = validation_set(2, images=30)
    rng = np.random.default_rng(2)
    for category, frequency in zip(truth["categories"], "rcfr", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        present = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        chosen = {category["id"] for category in truth["categories"] if rng.random() < 0.5}
        image["neg_category_ids"] = sorted(chosen - present)
        image["not_exhaustive_category_ids"] = sorted(chosen & present)
    file = write_json(tmp_path / "truth.json", truth)
    assert_same(file, outputs, ["bbox"], dataset_class, lvis_style=True)


def test_dataset(tmp_path, monkeypatch):
    install_alias = Mock()  # The real one would replace pycocotools for all later tests.
    monkeypatch.setattr(pytorch, "init_as_pycocotools", install_alias)
    truth, _ = validation_set(3)
    first = min(truth["images"], key=lambda image: image["id"])
    Image.new("RGB", (first["width"], first["height"])).save(tmp_path / first["file_name"])
    file = write_json(tmp_path / "truth.json", truth)
    dataset = pytorch.FasterCocoDetection(tmp_path, file, transform=lambda image: image.size)

    annotations = [each for each in truth["annotations"] if each["image_id"] == first["id"]]
    assert dataset[0] == ((first["width"], first["height"]), annotations)
    assert len(dataset) == len(truth["images"])
    assert isinstance(dataset.coco, drop_in.COCO)
    install_alias.assert_called_once()
