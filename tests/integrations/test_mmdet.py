"""`CocoMetric` gives the keys and figures of mmdet's own."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from integrations.mmdet_setup import require_mmdet

require_mmdet()

import mmdet.evaluation  # noqa: E402
import torch  # noqa: E402
from mmdet.evaluation.functional import recall  # noqa: E402
from mmdet.registry import METRICS  # noqa: E402
from mmdet.structures import DetDataSample  # noqa: E402
from mmdet.structures.mask import encode_mask_results  # noqa: E402
from mmengine.evaluator import Evaluator  # noqa: E402
from mmengine.structures import InstanceData  # noqa: E402

from boxscore import InputError, InputWarning  # noqa: E402
from boxscore.integrations.mmdet import CocoMetric  # noqa: E402
from detection.synthetic import HEIGHT, WIDTH  # noqa: E402
from integrations.model_outputs import validation_set, write_json  # noqa: E402

ALL_ITEMS = ["mAP", "mAP_50", "mAP_75", "mAP_s", "mAP_m", "mAP_l"]
ALL_ITEMS += ["AR@100", "AR@300", "AR@1000", "AR_s@1000", "AR_m@1000", "AR_l@1000"]


class ValidationSet:
    """An annotation file, and the samples that mmdet's loop would give to a metric."""

    def __init__(self, folder, seed, iou_type="bbox", *, sort_file=True, sort_labels=True):
        truth, outputs = validation_set(seed, iou_type)
        by_id = sorted(truth["categories"], key=lambda category: category["id"])
        assert by_id != truth["categories"] or sort_file
        labeled = by_id if sort_labels else truth["categories"]
        if sort_file:
            truth["categories"] = by_id
        self.file = write_json(folder / "truth.json", truth)
        self.classes = [category["name"] for category in labeled]
        labels = {category["id"]: label for label, category in enumerate(labeled)}
        self.samples = [
            {
                "img_id": image_id,
                "ori_shape": (HEIGHT, WIDTH),
                "pred_instances": _predicted_instances(output, labels),
                "instances": [
                    _true_instance(annotation, labels)
                    for annotation in truth["annotations"]
                    if annotation["image_id"] == image_id
                ],
            }
            for image_id, output in outputs.items()
        ]

    def score(self, metric):
        metric.dataset_meta = {"classes": self.classes}
        for sample in copy.deepcopy(self.samples):
            metric.process({}, [sample])
        return metric.evaluate(len(self.samples))

    def assert_same(self, **options):
        options = {"ann_file": self.file, **options}
        figures = self.score(CocoMetric(**options))
        original = self.score(mmdet.evaluation.CocoMetric(**options))
        np.testing.assert_equal(list(figures.items()), list(original.items()))
        assert any(figure > 0 for figure in figures.values())


def _predicted_instances(output, labels):
    instances = {
        "bboxes": output["boxes"],
        "scores": output["scores"],
        "labels": torch.tensor([labels[each] for each in output["labels"].tolist()]).long(),
    }
    if "masks" in output:
        instances["masks"] = output["masks"][:, 0] > 0.5
    return instances


def _true_instance(annotation, labels):
    x, y, width, height = annotation["bbox"]
    return {
        "bbox": [x, y, x + width, y + height],
        "bbox_label": labels[annotation["category_id"]],
        "ignore_flag": annotation["iscrowd"],
        "mask": annotation.get("segmentation"),
    }


@pytest.fixture
def ragged_arrays(monkeypatch):
    """Let mmdet's recall put matrices of several shapes in one array, as numpy did before 1.24."""

    class OldNumpy:
        def __getattr__(self, name):
            return getattr(np, name)

        def array(self, values, **options):
            if np.ndim(values[0]) < 2:
                return np.array(values, **options)
            return np.fromiter(values, object)

    monkeypatch.setattr(recall, "np", OldNumpy())


@pytest.mark.parametrize("has_file", [True, False], ids=["file", "instances"])
@pytest.mark.parametrize("seed", range(3))
def test_every_metric_and_item(seed, has_file, tmp_path):
    data = ValidationSet(tmp_path, seed, "segm" if seed else "bbox")
    metrics = ["bbox", "segm", "proposal"] if seed else ["bbox", "proposal"]
    ann_file = data.file if has_file else None
    data.assert_same(ann_file=ann_file, metric=metrics, classwise=True, metric_items=ALL_ITEMS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "proposal"},
        {"prefix": "val", "metric_items": ["mAP_75", "AR@300"]},
        {"proposal_nums": (100, 1, 10), "metric_items": ALL_ITEMS},
        {"iou_thrs": np.array([0.3, 0.5, 0.6])},
    ],
    ids=str,
)
def test_options(options, tmp_path):
    ValidationSet(tmp_path, 3).assert_same(**options)


@pytest.mark.parametrize("has_file", [True, False], ids=["file", "instances"])
@pytest.mark.parametrize("seed", range(4))
def test_fast_proposal_recall(seed, has_file, tmp_path, ragged_arrays):
    data = ValidationSet(tmp_path, seed)
    options = {"proposal_nums": (1, 5, 100), "iou_thrs": [0.1, 0.5, 0.75] if seed % 2 else None}
    data.assert_same(ann_file=data.file if has_file else None, metric="proposal_fast", **options)


def test_fast_proposal_recall_pairs_images_by_id(tmp_path):
    data = ValidationSet(tmp_path, 4)
    in_order = data.score(CocoMetric(data.file, "proposal_fast"))
    data.samples.reverse()
    assert data.score(CocoMetric(data.file, "proposal_fast")) == in_order


@pytest.mark.parametrize("thresholds", [0.5, [0.5]])
def test_one_threshold_as_a_number_or_a_list(thresholds, tmp_path):
    data = ValidationSet(tmp_path, 4)
    figures = data.score(CocoMetric(data.file, iou_thrs=thresholds, classwise=True))
    original = data.score(mmdet.evaluation.CocoMetric(data.file))
    assert figures["coco/bbox_mAP"] == original["coco/bbox_mAP_50"]


def test_masks_as_run_lengths_with_their_own_scores(tmp_path):
    data = ValidationSet(tmp_path, 5, "segm")
    for sample in data.samples:
        instances = sample["pred_instances"]
        instances["masks"] = encode_mask_results(instances["masks"].numpy())
        instances["mask_scores"] = 1 - instances["scores"]
    data.assert_same(metric=["bbox", "segm"])


def test_some_classes_some_images_and_a_repeated_image(tmp_path):
    data = ValidationSet(tmp_path, 6)
    data.classes = data.classes[1:]
    for sample in data.samples:
        sample["pred_instances"]["labels"].sub_(1).clamp_(min=0)
    data.samples = data.samples[:8] + data.samples[:2]
    data.assert_same(classwise=True)


def test_sort_categories(tmp_path):
    data = ValidationSet(tmp_path, 7, sort_file=False)
    data.assert_same(sort_categories=True, classwise=True)


def test_each_class_gets_its_own_ap_if_the_file_is_not_sorted(tmp_path):
    data = ValidationSet(tmp_path, 7)
    expected = data.score(mmdet.evaluation.CocoMetric(data.file, classwise=True))
    data = ValidationSet(tmp_path, 7, sort_file=False, sort_labels=False)
    data.assert_same(metric=["bbox", "proposal"])
    with pytest.warns(InputWarning, match="Each class gets its own AP"):
        figures = data.score(CocoMetric(data.file, classwise=True))
    np.testing.assert_equal(figures, expected)


@pytest.mark.parametrize("format_only", [True, False])
def test_files_are_those_of_mmdet(format_only, tmp_path):
    data = ValidationSet(tmp_path, 8, "segm")
    outcomes = []
    for index, metric_class in enumerate([CocoMetric, mmdet.evaluation.CocoMetric]):
        prefix = f"{tmp_path}/{index}"
        metric = metric_class(metric="segm", format_only=format_only, outfile_prefix=prefix)
        figures = data.score(metric)
        names = [f"{index}.{kind}.json" for kind in ("bbox", "segm", "gt")]
        boxes, masks, truth = (json.loads((tmp_path / name).read_text()) for name in names)
        outcomes.append((figures, boxes, masks, truth["annotations"]))
    assert outcomes[0] == outcomes[1]


def test_an_overriding_conversion_is_called(tmp_path):
    class Inclusive:
        def xyxy2xywh(self, bbox):
            left, top, right, bottom = bbox.tolist()
            return [left, top, right - left + 4, bottom - top + 4]

    data = ValidationSet(tmp_path, 9, "segm")
    figures, original = (
        data.score(type("Subclass", (Inclusive, base), {})(data.file, ["bbox", "segm"]))
        for base in (CocoMetric, mmdet.evaluation.CocoMetric)
    )
    assert figures == original
    assert figures != data.score(CocoMetric(data.file, ["bbox", "segm"]))


def test_from_a_config_for_two_epochs(tmp_path):
    data = ValidationSet(tmp_path, 10, "segm")
    config = {"ann_file": data.file, "metric": ["bbox", "segm"]}
    evaluator = Evaluator(
        METRICS.build({**config, "type": "boxscore.integrations.mmdet.CocoMetric"})
    )
    assert isinstance(evaluator.metrics[0], CocoMetric)
    evaluator.dataset_meta = {"classes": data.classes}
    expected = data.score(mmdet.evaluation.CocoMetric(**config))
    for _ in range(2):
        for sample in data.samples:
            metainfo = {key: sample[key] for key in ("img_id", "ori_shape")}
            instances = InstanceData(**sample["pred_instances"])
            evaluator.process([DetDataSample(metainfo=metainfo, pred_instances=instances)])
        assert evaluator.evaluate(len(data.samples)) == expected


def test_a_model_that_detects_nothing_scores_zero(tmp_path):
    data = ValidationSet(tmp_path, 11, "segm")
    for sample in data.samples:
        sample["pred_instances"] = {k: v[:0] for k, v in sample["pred_instances"].items()}
    metrics = ["bbox", "segm", "proposal_fast"]
    figures = data.score(CocoMetric(data.file, metrics, metric_items=["mAP"]))
    assert figures["coco/bbox_mAP"] == figures["coco/segm_mAP"] == figures["coco/AR@100"] == 0


def test_a_box_that_is_not_finite_is_a_false_positive(tmp_path):
    data = ValidationSet(tmp_path, 12)
    boxes = max((sample["pred_instances"]["bboxes"] for sample in data.samples), key=len)
    boxes[0] = torch.tensor([900, 900, 901, 901])
    far_away = data.score(CocoMetric(data.file, ["bbox", "proposal_fast"]))
    boxes[0, 2] = torch.nan
    with pytest.warns(InputWarning, match="NaN or infinite"):
        assert data.score(CocoMetric(data.file, ["bbox", "proposal_fast"])) == far_away


def test_errors_name_the_image(tmp_path):
    data = ValidationSet(tmp_path, 13)
    sample = max(data.samples, key=lambda each: len(each["pred_instances"]["labels"]))
    with pytest.raises(InputError, match=r"image \d+: the metric 'segm' needs masks"):
        data.score(CocoMetric(data.file, "segm"))
    sample["pred_instances"]["labels"][0] = -1
    with pytest.raises(InputError, match=f"image {sample['img_id']}: labels must hold indices"):
        data.score(CocoMetric(data.file))
    sample["img_id"] = -5
    with pytest.raises(InputError, match="image_id -5 is not among the images"):
        data.score(CocoMetric(data.file, "proposal_fast"))


def test_an_unknown_item_is_an_error_before_the_loop():
    with pytest.raises(KeyError, match='metric item "AP" is not supported'):
        CocoMetric(metric_items=["AP"])


def test_the_original_under_the_alias(tmp_path):
    data = ValidationSet(tmp_path, 14, "segm")
    options = {"metric": ["bbox", "segm", "proposal"], "classwise": True, "metric_items": ALL_ITEMS}
    variants = [{**options, "ann_file": data.file, "sort_categories": True}, options]
    (tmp_path / "inputs.pickle").write_bytes(pickle.dumps((data.classes, data.samples, variants)))
    tests = Path(__file__).parents[1]
    subprocess.run(
        [sys.executable, "-m", "integrations.mmdet_alias", tmp_path], cwd=tests, check=True
    )
    expected = [data.score(mmdet.evaluation.CocoMetric(**each)) for each in variants]
    np.testing.assert_equal(pickle.loads((tmp_path / "figures.pickle").read_bytes()), expected)
