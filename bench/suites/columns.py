"""RF-DETR's validation: boxes that are already columns in memory, with a limit of 500."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.evaluators import usable_cpus
from bench.harness import OURS, Case

TITLE = "COCO boxes from columns in memory"

WORKLOAD = Workload(detections=300)
LIMITS = [1, 10, 500]
CLASSES = list(range(1, WORKLOAD.classes + 1))

Columns = dict[str, np.ndarray]


def cases(seed: int) -> Iterator[Case]:
    state = cache(partial(_state, seed))

    def contender(score: Callable[[Columns, Columns], Any]) -> Callable[[], Any]:
        return partial(score, *state())

    ways = {OURS: _boxscore, "vernier": _vernier, "hotcoco": _hotcoco}
    contenders = {name: partial(contender, score) for name, score in ways.items()}
    name = "RF-DETR's job: 5,000 images, 300 detections each, a limit of 500"
    yield Case(name, contenders, floor=3, agree=_agree)


def _agree(ours: list[float], expected: list[float]) -> bool:
    """pycocotools and its followers give -1 for the first figure, unless a limit is 100."""
    return np.allclose(ours[1:], expected[1:], rtol=0, atol=1e-12)


def _state(seed: int) -> tuple[Columns, Columns]:
    """Return what a metric holds after an epoch: all rows end to end, and each image's count."""
    objects, detected = WORKLOAD.columns(seed)
    targets, detections = (
        {
            "boxes": rows["box"].astype(np.float32),
            "labels": rows["label"],
            "counts": np.bincount(rows["image"], minlength=WORKLOAD.images),
        }
        for rows in (objects, detected)
    )
    targets["area"] = targets["boxes"][:, 2:].prod(axis=1)
    targets["iscrowd"] = np.zeros_like(targets["labels"])
    detections["scores"] = detected["score"].astype(np.float32)
    return targets, detections


def _image_ids(rows: Columns) -> np.ndarray:
    return np.arange(WORKLOAD.images).repeat(rows["counts"])


def _boxscore(targets: Columns, detections: Columns) -> list[float]:
    from boxscore import evaluate

    truth, results = (
        {"image_id": _image_ids(rows), "category_id": rows["labels"], "bbox": rows["boxes"]}
        for rows in (targets, detections)
    )
    truth.update(area=targets["area"], iscrowd=targets["iscrowd"])
    results.update(score=detections["scores"])
    return [*evaluate(truth, results, max_detections=LIMITS).metrics.values()]


def _vernier(targets: Columns, detections: Columns) -> list[float]:
    from vernier import adapters, instance

    inputs = adapters.coco_inputs_from_columns(
        detections, targets, box_format="xywh", categories=CLASSES, area="auto"
    )
    grid = instance.evaluate_bbox_grid(
        *inputs,
        parity_mode="strict",
        max_dets_per_image=LIMITS[-1],
        use_cats=True,
        num_threads=usable_cpus(),
    )
    return [*grid.accumulate(LIMITS).summarize().stats]


def _hotcoco(targets: Columns, detections: Columns) -> list[float]:
    from hotcoco import COCO, COCOeval

    truth = COCO.from_arrays(
        [{"id": image} for image in range(WORKLOAD.images)],
        [{"id": k, "name": str(k)} for k in CLASSES],
        _image_ids(targets),
        targets["labels"],
        targets["boxes"],
        area=targets["area"],
        iscrowd=targets["iscrowd"],
    )
    columns = (detections[name] for name in ("boxes", "scores", "labels"))
    rows = np.column_stack([_image_ids(detections), *columns])
    evaluation = COCOeval(truth, truth.load_res(rows), "bbox")
    evaluation.params.maxDets = LIMITS
    evaluation.evaluate()
    evaluation.accumulate()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "hotcoco: max_dets differ")
        evaluation.summarize()
    return [*evaluation.stats]
