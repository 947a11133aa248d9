"""Lightning with DDP on two gloo ranks: `torchmetrics_rank.py FOLDER` saves each rank's figures."""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.strategies import DDPStrategy
from torch.utils.data import DataLoader

from boxscore.integrations.torchmetrics import MeanAveragePrecision


class Detector(lightning.LightningModule):
    """Gives the stored predictions of each image. It has a weight, since DDP needs one."""

    def __init__(self, preds, target):
        super().__init__()
        self.preds, self.target = preds, target
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.metric = MeanAveragePrecision(iou_type=("bbox", "segm"), class_metrics=True)

    def images(self, numbers):
        return [self.preds[i] for i in numbers], [self.target[i] for i in numbers]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

    def training_step(self, batch):
        return self.weight.sum()

    def validation_step(self, batch):
        self.metric(*self.images(batch))

    def on_validation_epoch_end(self):
        self.figures = self.metric.compute()
        self.log("map", self.figures["bbox_map"], sync_dist=True)
        self.metric.reset()


def run(folder):
    model = Detector(*torch.load(folder / "images"))
    numbers = range(len(model.preds))
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy=DDPStrategy(process_group_backend="gloo"),
        max_epochs=2,
        logger=False,
        enable_progress_bar=False,
        default_root_dir=folder,
    )
    trainer.fit(model, DataLoader(numbers), DataLoader(numbers, batch_size=2))
    seen = {
        "lightning": model.figures,
        "logged": trainer.callback_metrics["map"],
        "padded_ranks": model.metric.dropped_repeats.padded_ranks,
    }

    if trainer.global_rank == 0:
        model.metric.update(*model.images(numbers))
    with torch.inference_mode():
        seen["one rank has all"] = model.metric.compute()
    seen["own images"] = len(model.metric.detection_labels)
    torch.save(seen, folder / str(trainer.global_rank))


if __name__ == "__main__":
    run(Path(sys.argv[1]))
