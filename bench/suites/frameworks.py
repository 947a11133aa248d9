"""The evaluators of torchvision's reference scripts and of mmdet, for a whole validation loop.

The clock covers the constructor, every batch and the summary. Each `CocoEvaluator` gets a dataset
that has been loaded already, as in training. `CocoMetric` reads its annotation file on the clock.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from bench.coco_data import HEIGHT, WIDTH, Workload
from bench.harness import OURS, Case

TITLE = "torchvision and mmdet"
BATCH_SIZE = 2


@dataclass(frozen=True)
class Loop:
    """One validation loop. A method for each package prepares it, and returns the call to time."""

    seed: int
    image_count: int

    @cached_property
    def truth_file(self) -> str:
        return str(Workload(images=self.image_count).files(self.seed)[0])

    @cached_property
    def batches(self) -> list[dict[int, dict[str, Any]]]:
        """The output of a torchvision model, by image id."""
        import torch

        paths = Workload(images=self.image_count).files(self.seed)
        truth, results = (json.loads(path.read_text()) for path in paths)
        by_image: dict[int, list[Any]] = {image["id"]: [] for image in truth["images"]}
        for record in results:
            by_image[record["image_id"]].append(record)

        outputs = []
        for image_id, records in by_image.items():
            boxes = torch.tensor([record["bbox"] for record in records])
            boxes[:, 2:] += boxes[:, :2]
            scores = torch.tensor([record["score"] for record in records])
            labels = torch.tensor([record["category_id"] for record in records])
            outputs.append((image_id, {"boxes": boxes, "scores": scores, "labels": labels}))
        return [dict(outputs[i : i + BATCH_SIZE]) for i in range(0, len(outputs), BATCH_SIZE)]

    def our_evaluator(self):
        from pycocotools.coco import COCO

        from boxscore.integrations.torchvision import CocoEvaluator

        return self._evaluator_call(CocoEvaluator, COCO(self.truth_file))

    def faster_evaluator(self):
        from faster_coco_eval import COCO
        from faster_coco_eval.utils.pytorch import FasterCocoEvaluator

        return self._evaluator_call(FasterCocoEvaluator, COCO(self.truth_file))

    def our_metric(self):
        _stand_in_for_mmcv_operators()
        from boxscore.integrations.mmdet import CocoMetric

        return self._metric_call(CocoMetric)

    def mmdet_metric(self):
        _stand_in_for_mmcv_operators()
        from mmdet.evaluation import CocoMetric

        return self._metric_call(CocoMetric)

    def _evaluator_call(self, evaluator_class: Any, truth: Any):
        batches = self.batches

        def call():
            evaluator = evaluator_class(truth, ["bbox"])
            for batch in batches:
                evaluator.update(batch)
            evaluator.synchronize_between_processes()
            evaluator.accumulate()
            evaluator.summarize()
            return evaluator.coco_eval["bbox"].stats

        return call

    def _metric_call(self, metric_class: Any):
        from mmengine.logging import MMLogger

        MMLogger.get_instance("bench", log_level="ERROR")
        classes = [f"class {number}" for number in range(1, Workload.classes + 1)]
        batches = [[_as_sample(*item) for item in batch.items()] for batch in self.batches]

        def call():
            metric = metric_class(ann_file=self.truth_file)
            metric.dataset_meta = {"classes": classes}
            for batch in batches:
                metric.process({}, batch)
            return list(metric.evaluate(self.image_count).values())

        return call


def _as_sample(image_id: int, output: dict[str, Any]) -> dict[str, Any]:
    """Return an image's output as mmdet's loop passes it, with labels that count from 0."""
    labels = output["labels"] - 1
    instances = {"bboxes": output["boxes"], "scores": output["scores"], "labels": labels}
    return {"img_id": image_id, "ori_shape": (HEIGHT, WIDTH), "pred_instances": instances}


def _stand_in_for_mmcv_operators() -> None:
    """Make mmdet importable with mmcv-lite, which lacks compiled operators that no metric uses."""

    def missing_operator(name: str) -> None:
        if name.startswith("__"):
            raise AttributeError(name)

    operators = module_from_spec(ModuleSpec("mmcv._ext", None))
    operators.__getattr__ = missing_operator
    sys.modules.setdefault("mmcv._ext", operators)


def cases(seed: int) -> Iterator[Case]:
    for loop in Loop(seed, 1_000), Loop(seed, 5_000):
        size = f"{loop.image_count:,} images in batches of {BATCH_SIZE}"
        contenders = {OURS: loop.our_evaluator, "faster-coco-eval": loop.faster_evaluator}
        yield Case(f"CocoEvaluator, {size}", contenders, floor=30)
        contenders = {OURS: loop.our_metric, "mmdet": loop.mmdet_metric}
        yield Case(f"CocoMetric, {size}", contenders, floor=25)
