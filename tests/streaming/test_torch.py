"""MeanAveragePrecision among torch's tools: tensors, torchmetrics, loggers and a real model."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import boxscore
from detection.synthetic import make_coco
from streaming.batches import as_images, scored

torch = pytest.importorskip("torch")

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
GRIDS = {
    "iou_thresholds": np.linspace(0.5, 0.95, 10).tolist(),
    "rec_thresholds": np.linspace(0, 1, 101).tolist(),
}


def as_tensors(images, floats=torch.float32, device="cpu"):
    def tensor(key, value):
        dtype = {"masks": torch.bool, "boxes": floats, "scores": floats, "area": floats}
        return torch.tensor(value, dtype=dtype.get(key, torch.int64), device=device)

    return [{key: tensor(key, value) for key, value in image.items()} for image in images]


def boxes_and_masks(seed, box_format):
    """Half of the areas are left for the metric to find."""
    preds, target = as_images(*make_coco(seed, "segm", images=6), with_ids=False)
    for image in preds + target:
        image["boxes"] = boxscore.box_convert(
            boxscore.masks.bbox(image["masks"]) * 1.1, "xywh", box_format
        )
    for image in target:
        image["area"][::2] = 0
    return as_tensors(preds), as_tensors(target)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"box_format": "cxcywh", "class_metrics": True},
        {"box_format": "xywh", "average": "micro", "class_metrics": True},
        {"iou_type": ("bbox", "segm"), "class_metrics": True},
        {"iou_type": ("segm", "bbox"), "average": "micro", "extended_summary": True},
        {"extended_summary": True, "max_detection_thresholds": [2, 3, 100]},
        {"extended_summary": True, "iou_thresholds": [0.3, 0.5], "rec_thresholds": [0.1, 0.4, 1]},
    ],
    ids=str,
)
def test_equals_torchmetrics(options):
    detection = pytest.importorskip("torchmetrics.detection")
    batch = boxes_and_masks(len(str(options)), options.get("box_format", "xyxy"))
    metrics = [module.MeanAveragePrecision(**GRIDS | options) for module in (boxscore, detection)]
    for metric in metrics:
        metric.update(*batch)
    figures, expected = (metric.compute() for metric in metrics)

    assert [*figures] == [*expected]
    for key, value in figures.items():
        pairs = [(value, expected[key])]
        if key.endswith("ious"):
            assert value.keys() == expected[key].keys()
            pairs = [(matrix, expected[key][group]) for group, matrix in value.items()]
        for actual, reference in pairs:
            assert actual.squeeze().shape == np.squeeze(reference).shape, key  # It squeezes.
            np.testing.assert_allclose(actual, reference, atol=1e-6, err_msg=key)  # It has float32.
    assert figures["classes"].dtype == np.int32


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("floats", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_tensors_score_as_their_values_do(device, floats, iou_type):
    batch = [as_tensors(images, floats, device) for images in as_images(*make_coco(0, iou_type))]
    for image in batch[0]:
        image["scores"].requires_grad_()
    plain = [
        [{k: v.cpu().numpy() if k == "masks" else v.tolist() for k, v in i.items()} for i in images]
        for images in batch
    ]
    np.testing.assert_equal(
        *(scored(*each, iou_type=iou_type).compute() for each in (batch, plain))
    )


@pytest.mark.parametrize(
    "disguise",
    [
        lambda x: torch.stack([x + 1, x, x + 2], dim=-1)[..., 1],
        lambda x: x.t().contiguous().t(),
        lambda x: torch.complex(x.double(), -x.double()).conj().imag,
        lambda x: x if x.is_floating_point() else x.int(),
        lambda x: torch.nn.Parameter(x, x.is_floating_point()),
    ],
    ids=["strided", "by column", "lazily negated", "int32", "subclass"],
)
def test_tensors_in_any_layout(disguise):
    batch = [as_tensors(images) for images in as_images(*make_coco(0), with_ids=False)]
    disguised = [
        [{k: disguise(v) for k, v in image.items()} for image in images] for images in batch
    ]
    np.testing.assert_equal(scored(*disguised).compute(), scored(*batch).compute())


@pytest.mark.parametrize(
    "scores", [torch.ones(1, device="meta"), torch.ones(1).to_sparse(), torch.ones(1) * 1j]
)
def test_tensors_without_plain_numbers_raise(scores):
    truth = {"boxes": torch.ones(1, 4), "labels": torch.tensor([1])}
    with pytest.raises(boxscore.InputError, match=r"preds\[0\]: scores must"):
        scored([{**truth, "scores": scores}], [truth])


def test_scalars_log_to_lightning_and_tensorboard(tmp_path):
    lightning = pytest.importorskip("lightning")
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    from torch.utils.tensorboard import SummaryWriter

    scalars = scored(*as_images(*make_coco(0))).compute()
    del scalars["classes"]

    class Model(lightning.LightningModule):
        def validation_step(self, batch):
            pass

        def on_validation_epoch_end(self):
            self.log_dict(scalars)

    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    assert trainer.validate(Model(), [0], verbose=False) == [pytest.approx(scalars)]

    with SummaryWriter(tmp_path) as writer:
        for key, value in scalars.items():
            writer.add_scalar(key, value)
    log = events.EventAccumulator(str(tmp_path)).Reload()
    assert {key: log.Scalars(key)[0].value for key in scalars} == pytest.approx(scalars)


def test_the_detr_example(shared, tmp_path, monkeypatch, capsys):
    pytest.importorskip("transformers")
    photos, saved = shared / "data/coco-photos-ccby", tmp_path / "results.json"
    script = Path(__file__).parents[2] / "examples/detr_validation.py"
    truth = photos / "instances_val2017.json"
    arguments = [script, truth, photos / "images", "--limit", 2, "--save", saved]
    monkeypatch.setattr(sys, "argv", [*map(str, arguments)])
    runpy.run_path(str(script), run_name="__main__")

    assert "All 12 figures equal those of pycocotools" in capsys.readouterr().out
    images = {record["image_id"] for record in json.loads(saved.read_text())}
    assert len(images) == 2
    assert boxscore.evaluate(truth, saved, images=images).metrics["AP50"] > 0.4
