"""Scoring in a validation loop: all updates, then the result.

boxscore, torchmetrics and ultrafast-pycocotools get the same dicts. hotcoco and vernier take other
layouts, which are made for them before the clock starts.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

import boxscore
from bench.coco_data import HEIGHT, WIDTH, Workload
from bench.harness import DATA, OURS, Case, close

TITLE = "Training loop"
DISTINCT_MASKED = 8
"""The dense masks of an image take 33 MB, so a loop over masks repeats this many images."""
CATEGORIES = [{"id": k, "name": str(k)} for k in range(1, Workload.classes + 1)]

Pair = tuple[dict[str, Any], dict[str, Any]]


@cache
def boxed_images(seed: int) -> list[Pair]:
    """The 5,000 images of the COCO-like workload, with float32 xywh boxes."""
    path = DATA / f"streaming-{seed}.npz"
    if not path.exists():
        truth, found = Workload().records(seed)
        places = {image["id"]: place for place, image in enumerate(truth["images"])}
        rows = [
            [[places[r["image_id"]], r["category_id"], r[value], *r["bbox"]] for r in records]
            for records, value in ((found, "score"), (truth["annotations"], "iscrowd"))
        ]
        DATA.mkdir(exist_ok=True)
        np.savez(path.with_suffix(".part.npz"), *(np.array(side, np.float32) for side in rows))
        path.with_suffix(".part.npz").replace(path)

    def split(rows: np.ndarray, value: str, dtype: type) -> Iterator[dict[str, Any]]:
        rows = rows[rows[:, 0].argsort(kind="stable")]
        for own in np.split(rows, rows[:, 0].searchsorted(range(1, Workload.images))):
            labels, values = own[:, 1].astype(np.int64), own[:, 2].astype(dtype)
            yield {"boxes": own[:, 3:].copy(), "labels": labels, value: values}

    found, truth = np.load(path).values()
    return [
        *zip(split(found, "scores", np.float32), split(truth, "iscrowd", np.int64), strict=True)
    ]


@cache
def masked_images(seed: int) -> list[Pair]:
    def with_ellipses(side: dict[str, Any]) -> dict[str, Any]:
        x, y, width, height = side["boxes"].T[..., None, None]
        across = ((np.arange(WIDTH, dtype=np.float32) - x) / width - 0.5) ** 2
        down = ((np.arange(HEIGHT, dtype=np.float32)[:, None] - y) / height - 0.5) ** 2
        return {**side, "masks": across < 0.25 - down}

    return [(with_ellipses(a), with_ellipses(b)) for a, b in boxed_images(seed)[:DISTINCT_MASKED]]


@dataclass(frozen=True)
class Loop:
    """One validation loop, and each package's way through it. All but `ultrafast` return AP."""

    seed: int
    images: int
    batch: int
    source: str = "numpy"
    iou_type: str = "bbox"

    def __str__(self) -> str:
        shapes = "Boxes" if self.iou_type == "bbox" else "Dense masks"
        return f"{shapes}, {self.images:,} images from {self.source} in batches of {self.batch}"

    def pairs(self, source: str) -> list[Pair]:
        pairs = (boxed_images if self.iou_type == "bbox" else masked_images)(self.seed)
        if source == "torch":
            import torch

            pairs = [
                tuple({k: torch.from_numpy(v) for k, v in s.items()} for s in p) for p in pairs
            ]
        return [pairs[number % len(pairs)] for number in range(self.images)]

    def batched(self, items: list[Any]) -> list[list[Any]]:
        return [items[start : start + self.batch] for start in range(0, len(items), self.batch)]

    def prepare(self, make: Any, source: str) -> Any:
        batches = [[*map(list, zip(*b, strict=True))] for b in self.batched(self.pairs(source))]

        def call():
            metric = make(box_format="xywh", iou_type=self.iou_type)
            for preds, target in batches:
                metric.update(preds, target)
            return metric.compute(), metric

        return call

    def ours(self):
        call = self.prepare(boxscore.MeanAveragePrecision, self.source)
        return lambda: call()[0]["map"]

    def torchmetrics(self):
        from torchmetrics.detection import MeanAveragePrecision

        options = {
            "iou_thresholds": np.linspace(0.5, 0.95, 10).tolist(),
            "rec_thresholds": np.linspace(0, 1, 101).tolist(),
            "backend": "faster_coco_eval",
        }
        call = self.prepare(partial(MeanAveragePrecision, **options), "torch")
        return lambda: call()[0]["map"].item()

    def ultrafast(self):
        """Only precision, recall and F1, at one threshold."""
        from ultrafast_pycocotools.metrics import DetectionMetrics

        call = self.prepare(partial(DetectionMetrics, batch_results=False), self.source)
        return lambda: call()[0]

    def has_our_recall(self, _: float, theirs: dict[str, Any]) -> bool:
        recall = self.prepare(boxscore.MeanAveragePrecision, "numpy")()[1].result().recall
        return close(np.nanmean(recall[0, :, 0, -1]), theirs["macro"]["recall"])

    def hotcoco(self):
        from hotcoco import StreamingEval, mask

        def encode(stacks: list[np.ndarray]) -> list[Any]:
            return [rle for stack in stacks for rle in mask.encode(stack.transpose(1, 2, 0))]

        pairs, batches = self.pairs("numpy"), []
        for numbers in self.batched([*range(self.images)]):
            rows = [
                np.c_[np.full(len(p["labels"]), n), p["boxes"], p["scores"], p["labels"]]
                for n, (p, _) in ((n, pairs[n]) for n in numbers)
            ]
            batches.append((numbers, *_coco_truth(pairs, numbers), np.concatenate(rows)))

        def call():
            stream = StreamingEval(CATEGORIES, self.iou_type)
            for numbers, images, objects, rows in batches:
                rles = None
                if self.iou_type == "segm":
                    rles, truth = (encode([pairs[n][i]["masks"] for n in numbers]) for i in (0, 1))
                    objects = [
                        {**o, "segmentation": r} for o, r in zip(objects, truth, strict=True)
                    ]
                stream.update(images, objects, rows, segmentation=rles)
            evaluation = stream.finalize()
            evaluation.accumulate()
            evaluation.summarize()
            return evaluation.stats[0]

        return call

    def vernier(self):
        """It needs all ground truth beforehand, and has it parsed before the clock starts."""
        from vernier.instance import CocoDataset, Evaluator

        pairs = self.pairs("numpy")
        images, objects = _coco_truth(pairs, range(self.images))
        document = {"images": images, "annotations": objects, "categories": CATEGORIES}
        truth = CocoDataset.from_json(json.dumps(document).encode())
        found = [
            {**p, "image_id": n, **{key: p[key].astype(np.float64) for key in ("boxes", "scores")}}
            for n, (p, _) in enumerate(pairs)
        ]
        batches, threads = self.batched(found), boxscore.build_info()["threads"]

        def call():
            stream = Evaluator().background(truth, num_threads=threads, worker_nice=0)
            for batch in batches:
                stream.submit(batch)
            return stream.finalize().stats[0]

        return call


def _coco_truth(pairs: list[Pair], numbers: Any) -> tuple[list[Any], list[Any]]:
    objects = []
    for number in numbers:
        columns = (pairs[number][1][key].tolist() for key in ("boxes", "labels", "iscrowd"))
        for box, label, is_crowd in zip(*columns, strict=True):
            record = {"bbox": box, "area": box[2] * box[3], "iscrowd": is_crowd}
            objects.append({**record, "image_id": number, "category_id": label})
    images = [{"id": number, "height": HEIGHT, "width": WIDTH} for number in numbers]
    return images, [{**record, "id": place} for place, record in enumerate(objects, 1)]


def cases(seed: int) -> Iterator[Case]:
    shapes = [(batch, source) for source in ("numpy", "torch") for batch in (1, 16)]
    for loop in [Loop(seed, 100, 16), *(Loop(seed, 5_000, *shape) for shape in shapes)]:
        contenders = {OURS: loop.ours, "hotcoco": loop.hotcoco, "vernier": loop.vernier}
        yield Case(str(loop), contenders, slow=["vernier"])
        contenders = {OURS: loop.ours, "ultrafast-pycocotools": loop.ultrafast}
        yield Case(f"{loop}, against F1 alone", contenders, floor=1, agree=loop.has_our_recall)

    # torchmetrics takes only tensors, and over a millisecond an image: it gets a fifth of them.
    for loop in Loop(seed, 1_000, 1, "torch"), Loop(seed, 1_000, 16, "torch"):
        contenders = {OURS: loop.ours, "torchmetrics": loop.torchmetrics}
        yield Case(f"{loop}, against torchmetrics", contenders, floor=30)

    for loop in Loop(seed, 16, 1, "torch", "segm"), Loop(seed, 16, 16, "numpy", "segm"):
        contenders = {OURS: loop.ours, "torchmetrics": loop.torchmetrics, "hotcoco": loop.hotcoco}
        yield Case(str(loop), contenders, floor=3)

    # Time and memory at ten times the size. Both rows hold the same 5,000 images as input.
    for loop in Loop(seed, 5_000, 16), Loop(seed, 50_000, 16):
        contenders = {OURS: loop.ours, "hotcoco": loop.hotcoco}
        yield Case(f"{loop}, with memory", contenders, fresh_process=True, slow=["hotcoco"])
