"""mmdet's own LVIS metrics give the same figures on the drop-in as on lvis."""

import numpy as np
import pytest

from boxscore.compat import lvis as drop_in
from compat.originals import make_lvis, write
from integrations.mmdet_setup import require_mmdet

pytest.importorskip("lvis")
require_mmdet()

import torch  # noqa: E402
from mmdet.evaluation.metrics import lvis_metric  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def as_samples(truth, results):
    """Return the model's output for each image. A detection's mask fills its box."""
    category_ids = [category["id"] for category in truth["categories"]]
    samples = []
    for image in truth["images"]:
        own = [result for result in results if result["image_id"] == image["id"]]
        boxes = torch.tensor([result["bbox"] for result in own]).reshape(-1, 4).float()
        boxes[:, 2:] += boxes[:, :2]
        size = image["height"], image["width"]
        masks = torch.zeros(len(own), *size, dtype=torch.bool)
        for mask, (x1, y1, x2, y2) in zip(masks, boxes.clamp(min=0).int(), strict=True):
            mask[y1:y2, x1:x2] = True
        predicted = {
            "bboxes": boxes,
            "masks": masks,
            "scores": torch.tensor([result["score"] for result in own]),
            "labels": torch.tensor([category_ids.index(each["category_id"]) for each in own]),
        }
        samples.append({"img_id": image["id"], "ori_shape": size, "pred_instances": predicted})
    return samples


@pytest.mark.parametrize(
    ("metric_name", "options"),
    [
        ("LVISMetric", {"metric": ["bbox", "segm", "proposal"], "classwise": True}),
        ("LVISFixedAPMetric", {"topk": 9}),
    ],
)
def test_metrics(metric_name, options, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)
    truth, results = make_lvis(2)
    truth_path, _ = write(tmp_path, truth, [])
    samples = as_samples(truth, results)

    def score():
        metric = getattr(lvis_metric, metric_name)(truth_path, **options)
        metric.dataset_meta = {"classes": [category["name"] for category in truth["categories"]]}
        metric.process({}, samples)
        return metric.evaluate(len(samples))

    expected = score()
    for name in drop_in.__all__:
        monkeypatch.setattr(lvis_metric, name, getattr(drop_in, name))
    assert score() == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert np.nanmax(list(expected.values())) > 0
