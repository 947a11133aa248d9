"""Scoring in a validation loop: all updates, then the result.

boxscore, torchmetrics and ultrafast-pycocotools get the same dicts. hotcoco and vernier take other
layouts, which are made for them before the clock starts.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import boxscore
from bench.coco_data import HEIGHT, WIDTH, Workload
from bench.harness import DATA, OURS, Case, close

TITLE = "Training loop"
DISTINCT_MASKED = 8
"""The dense masks of an image take 33 MB, so a loop over masks repeats this many images."""
CATEGORIES = [{"id": k, "name": str(k)} for k in range(1, Workload.classes + 1)]
COCO_GRIDS = {
    "iou_thresholds": np.linspace(0.5, 0.95, 10).tolist(),
    "rec_thresholds": np.linspace(0, 1, 101).tolist(),
}

ImageDict = dict[str, Any]


class Image(NamedTuple):
    pred: ImageDict
    target: ImageDict


@cache
def boxed_images(seed: int) -> list[Image]:
    """Return the 5,000 images of the COCO-like workload, with float32 xywh boxes."""
    path = DATA / f"streaming-{seed}.npz"
    if not path.exists():
        truth, results = Workload().records(seed)
        indices = {image["id"]: index for index, image in enumerate(truth["images"])}
        detections = _as_rows(results, "score", indices)
        objects = _as_rows(truth["annotations"], "iscrowd", indices)
        DATA.mkdir(exist_ok=True)
        np.savez(path.with_suffix(".part.npz"), detections, objects)
        path.with_suffix(".part.npz").replace(path)

    detections, objects = np.load(path).values()
    preds = _by_image(detections, "scores", np.float32)
    targets = _by_image(objects, "iscrowd", np.int64)
    return [Image(pred, target) for pred, target in zip(preds, targets, strict=True)]


def _as_rows(records: list[dict[str, Any]], field: str, indices: dict[int, int]) -> np.ndarray:
    """Return a row for each record: its image's index, its label, its `field` and its box."""
    rows = [[indices[r["image_id"]], r["category_id"], r[field], *r["bbox"]] for r in records]
    return np.array(rows, np.float32)


def _by_image(rows: np.ndarray, key: str, dtype: type) -> Iterator[ImageDict]:
    rows = rows[rows[:, 0].argsort(kind="stable")]
    for part in np.split(rows, rows[:, 0].searchsorted(range(1, Workload.images))):
        labels, values = part[:, 1].astype(np.int64), part[:, 2].astype(dtype)
        yield {"boxes": part[:, 3:].copy(), "labels": labels, key: values}


@cache
def masked_images(seed: int) -> list[Image]:
    """Return the first few images, with an ellipse as the mask of each box."""

    def with_ellipses(image: ImageDict) -> ImageDict:
        x, y, width, height = image["boxes"].T[..., None, None]
        across = ((np.arange(WIDTH, dtype=np.float32) - x) / width - 0.5) ** 2
        down = ((np.arange(HEIGHT, dtype=np.float32)[:, None] - y) / height - 0.5) ** 2
        return {**image, "masks": across < 0.25 - down}

    images = boxed_images(seed)[:DISTINCT_MASKED]
    return [Image(with_ellipses(pred), with_ellipses(target)) for pred, target in images]


def _as_tensors(image: ImageDict) -> ImageDict:
    import torch

    return {key: torch.from_numpy(array) for key, array in image.items()}


@dataclass(frozen=True)
class Loop:
    """One validation loop. A method for each package prepares it, and returns the call to time.

    Every call returns AP, except that of `ultrafast`.
    """

    seed: int
    image_count: int
    batch_size: int
    source: str = "numpy"
    iou_type: str = "bbox"

    def __str__(self) -> str:
        shapes = "Boxes" if self.iou_type == "bbox" else "Dense masks"
        return (
            f"{shapes}, {self.image_count:,} images from {self.source} "
            f"in batches of {self.batch_size}"
        )

    def images(self, source: str) -> list[Image]:
        images = boxed_images(self.seed) if self.iou_type == "bbox" else masked_images(self.seed)
        if source == "torch":
            images = [Image(_as_tensors(pred), _as_tensors(target)) for pred, target in images]
        return [images[number % len(images)] for number in range(self.image_count)]

    def batched(self, items: list[Any]) -> list[list[Any]]:
        size = self.batch_size
        return [items[start : start + size] for start in range(0, len(items), size)]

    def updates(self, make_metric: Any, source: str) -> Any:
        """Return a call that makes a metric, updates it with every batch and returns it."""
        images = self.images(source)
        preds = self.batched([image.pred for image in images])
        targets = self.batched([image.target for image in images])

        def call():
            metric = make_metric(box_format="xywh", iou_type=self.iou_type)
            for batch in zip(preds, targets, strict=True):
                metric.update(*batch)
            return metric

        return call

    def ours(self):
        updated = self.updates(boxscore.MeanAveragePrecision, self.source)
        return lambda: updated().compute()["map"]

    def torchmetrics(self, **options: Any):
        from torchmetrics.detection import MeanAveragePrecision

        make_metric = partial(MeanAveragePrecision, backend="faster_coco_eval", **options)
        updated = self.updates(make_metric, "torch")
        return lambda: updated().compute()["map"].item()

    def as_torchmetrics(self):
        """Prepare our `torchmetrics.Metric`, which has the default thresholds of torchmetrics."""
        from boxscore.integrations.torchmetrics import MeanAveragePrecision

        updated = self.updates(MeanAveragePrecision, "torch")
        return lambda: updated().compute()["map"].item()

    def ultrafast(self):
        """Prepare its metric, which gives only precision, recall and F1, at one threshold."""
        from ultrafast_pycocotools.metrics import DetectionMetrics

        updated = self.updates(partial(DetectionMetrics, batch_results=False), self.source)
        return lambda: updated().compute()

    def has_our_recall(self, _: float, ultrafast_figures: dict[str, Any]) -> bool:
        updated = self.updates(boxscore.MeanAveragePrecision, "numpy")
        recall = updated().result().recall
        return close(np.nanmean(recall[0, :, 0, -1]), ultrafast_figures["macro"]["recall"])

    def hotcoco(self):
        from hotcoco import StreamingEval, mask

        def encode(image_dicts: Iterable[ImageDict]) -> list[Any]:
            stacks = (image["masks"].transpose(1, 2, 0) for image in image_dicts)
            return [rle for stack in stacks for rle in mask.encode(stack)]

        images = self.images("numpy")
        batches = [
            (numbers, _coco_truth(images, numbers), _result_rows(images, numbers))
            for numbers in self.batched(list(range(self.image_count)))
        ]

        def call():
            stream = StreamingEval(CATEGORIES, self.iou_type)
            for numbers, truth, rows in batches:
                objects, detection_rles = truth["annotations"], None
                if self.iou_type == "segm":
                    detection_rles = encode(images[number].pred for number in numbers)
                    object_rles = encode(images[number].target for number in numbers)
                    pairs = zip(objects, object_rles, strict=True)
                    objects = [{**record, "segmentation": rle} for record, rle in pairs]
                stream.update(truth["images"], objects, rows, segmentation=detection_rles)
            evaluation = stream.finalize()
            evaluation.accumulate()
            evaluation.summarize()
            return evaluation.stats[0]

        return call

    def vernier(self):
        """Parse all ground truth before the clock starts, since it needs that beforehand."""
        from vernier.instance import CocoDataset, Evaluator

        images = self.images("numpy")
        document = _coco_truth(images, range(self.image_count))
        truth = CocoDataset.from_json(json.dumps(document).encode())
        preds = [
            {
                "image_id": number,
                "labels": pred["labels"],
                "boxes": pred["boxes"].astype(np.float64),
                "scores": pred["scores"].astype(np.float64),
            }
            for number, (pred, _) in enumerate(images)
        ]
        batches, threads = self.batched(preds), boxscore.build_info()["threads"]

        def call():
            stream = Evaluator().background(truth, num_threads=threads, worker_nice=0)
            for batch in batches:
                stream.submit(batch)
            return stream.finalize().stats[0]

        return call


def _coco_truth(images: list[Image], numbers: Iterable[int]) -> dict[str, Any]:
    """Return the COCO ground truth of the images with these numbers."""
    listed: list[dict[str, Any]] = []
    objects: list[dict[str, Any]] = []
    for number in numbers:
        listed.append({"id": number, "height": HEIGHT, "width": WIDTH})
        columns = (images[number].target[key].tolist() for key in ("boxes", "labels", "iscrowd"))
        for box, label, is_crowd in zip(*columns, strict=True):
            ids = {"id": len(objects) + 1, "image_id": number, "category_id": label}
            objects.append({**ids, "bbox": box, "area": box[2] * box[3], "iscrowd": is_crowd})
    return {"images": listed, "annotations": objects, "categories": CATEGORIES}


def _result_rows(images: list[Image], numbers: Iterable[int]) -> np.ndarray:
    """Return the detections of the images with these numbers as pycocotools' (N, 7) array."""
    parts = []
    for number in numbers:
        pred = images[number].pred
        image_ids = np.full(len(pred["labels"]), number)
        parts.append(np.column_stack([image_ids, pred["boxes"], pred["scores"], pred["labels"]]))
    return np.concatenate(parts)


def cases(seed: int) -> Iterator[Case]:
    for source in "numpy", "torch":
        for batch_size in 1, 16:
            loop = Loop(seed, 5_000, batch_size, source)
            contenders = {OURS: loop.ours, "hotcoco": loop.hotcoco, "vernier": loop.vernier}
            yield Case(str(loop), contenders, slow=["vernier"])
            contenders = {OURS: loop.ours, "ultrafast-pycocotools": loop.ultrafast}
            yield Case(f"{loop}, against F1 alone", contenders, floor=1, agree=loop.has_our_recall)

    # torchmetrics takes only tensors, and about a millisecond an image, so it gets a fifth of them.
    for loop in Loop(seed, 1_000, 1, "torch"), Loop(seed, 1_000, 16, "torch"):
        contenders = {OURS: loop.ours, "torchmetrics": partial(loop.torchmetrics, **COCO_GRIDS)}
        yield Case(f"{loop}, against torchmetrics", contenders, floor=30)

    for image_count, batch_size in (1_000, 2), (1_000, 16), (5_000, 16):
        loop = Loop(seed, image_count, batch_size, "torch")
        contenders = {OURS: loop.as_torchmetrics, "torchmetrics": loop.torchmetrics}
        yield Case(f"{loop}, as a torchmetrics.Metric", contenders, floor=30)

    for loop in Loop(seed, 16, 1, "torch", "segm"), Loop(seed, 16, 16, "numpy", "segm"):
        contenders = {
            OURS: loop.ours,
            "torchmetrics": partial(loop.torchmetrics, **COCO_GRIDS),
            "hotcoco": loop.hotcoco,
        }
        yield Case(str(loop), contenders, floor=3)

    # Time and memory at ten times the size. Both rows hold the same 5,000 images as input.
    for loop in Loop(seed, 5_000, 16), Loop(seed, 50_000, 16):
        contenders = {OURS: loop.ours, "hotcoco": loop.hotcoco}
        yield Case(f"{loop}, with memory", contenders, fresh_process=True, slow=["hotcoco"])
