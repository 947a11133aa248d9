"""Unchanged code under `install_as` or `boxscore run`, against the same code on pycocotools."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np

import boxscore
from bench.coco_data import Workload
from bench.harness import OURS, Case
from bench.suites.dropin import in_batches
from bench.suites.streaming import boxed_images

TITLE = "Unchanged code under the alias"


def cases(seed: int) -> Iterator[Case]:
    for name, set_up, floor in (
        ("torchvision's evaluator, batches of 1", _torchvision, 10),
        ("torchmetrics with class_metrics", _torchmetrics, 8),
    ):
        for images in 1000, 5000:
            contenders = {
                library: partial(set_up, library, seed, images) for library in (OURS, "pycocotools")
            }
            # An alias holds for a whole process.
            options = {"floor": floor, "agree": np.array_equal, "fresh_process": True}
            yield Case(f"{name}: {images:,} images", contenders, **options)


def _torchvision(library: str, seed: int, images: int) -> Callable[[], Any]:
    def evaluate(evaluation: Any) -> Any:
        with redirect_stdout(io.StringIO()):
            evaluation.evaluate()
        return evaluation.evalImgs

    return in_batches(1, evaluate, library, *Workload(images=images).files(seed))


def _torchmetrics(library: str, seed: int, images: int) -> Callable[[], Any]:
    if library == OURS:
        boxscore.install_as_pycocotools()
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    preds, targets = (
        [{key: torch.from_numpy(array) for key, array in image.items()} for image in column]
        for column in zip(*boxed_images(seed)[:images], strict=True)
    )

    def run() -> list[float]:
        metric = MeanAveragePrecision(box_format="xywh", class_metrics=True)
        metric.update(preds, targets)
        figures = metric.compute()
        return [figures["map"].item(), *figures["map_per_class"].tolist()]

    return run
