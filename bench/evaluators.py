"""Each library's quickest way from ground truth and results to the summary figures."""

import importlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.harness import OURS, Case, Contender

Evaluate = Callable[[Path, Any], list[float]]
"""Takes the path of the ground truth, and results as a path or in memory."""

FAST = ("hotcoco", "ultrafast-pycocotools", "vernier")
SLOW = ("faster-coco-eval", "pycocotools")

_COCO_APIS = {
    OURS: ("boxscore.cocoapi", "boxscore.cocoapi", "COCOeval"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "vernier": ("pycocotools.coco", "vernier", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
}


def evaluator(name: str, iou_type: str = "bbox", *, federated: bool = False) -> Evaluate:
    """Import a library, and return its way to evaluate."""
    if name == OURS:
        protocol = "lvis" if federated else "coco"
        score = partial(
            importlib.import_module("boxscore").evaluate, iou_type=iou_type, protocol=protocol
        )
        return lambda truth, results: [*score(truth, results).metrics.values()]
    if name == "vernier":
        importlib.import_module("vernier.instance")
        return _vernier_lvis if federated else partial(_vernier, iou_type)
    script = coco_script(name, iou_type, **({"lvis_style": True} if federated else {}))
    return lambda truth, results: [*script(truth, results).stats]


def coco_api(name: str) -> tuple[Any, Any]:
    """Import a library, and return its classes `COCO` and `COCOeval`."""
    datasets, evaluations, evaluation_class = _COCO_APIS[name]
    module = importlib.import_module
    return module(datasets).COCO, getattr(module(evaluations), evaluation_class)


def coco_script(name: str, iou_type: str, **options: Any) -> Callable[[Path, Any], Any]:
    """The usual script for pycocotools, on a library's classes. It returns the `COCOeval`."""
    dataset_class, evaluation_class = coco_api(name)
    options["iouType"] = "obb" if iou_type == "rotated" else iou_type

    def score(truth: Path, results: Any) -> Any:
        dataset = dataset_class(str(truth))
        detections = dataset.loadRes(str(results) if isinstance(results, Path) else results)
        evaluation = evaluation_class(dataset, detections, **options)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    return score


def evaluation_case(
    name: str,
    workload: Workload,
    seed: int,
    *,
    floor: float = 2.0,
    rivals: Iterable[str] = (*FAST, *SLOW),
    results_as: Callable[[Any], Any] | None = None,
) -> Case:
    """From paths to numbers; or with `results_as`, from what that makes of the parsed results."""

    def contender(library: str) -> Callable[[], list[float]]:
        evaluate = evaluator(library, workload.iou_type, federated=workload.federated)
        truth, results = workload.files(seed)
        given = results_as(json.loads(results.read_bytes())) if results_as else results
        return partial(evaluate, truth, given)

    contenders = {library: partial(contender, library) for library in (OURS, *rivals)}
    # Where masks come with boxes the rivals size them by those, so figures by size differ.
    agree = partial(_agree, 3 if workload.iou_type == "boundary" else None)
    return Case(name, contenders, floor, agree, fresh_process=True, slow=SLOW)


def headline(case: Case, *, floor: float, memory_ceiling: float) -> Case:
    """Give a case the floors of a main job, and have its serial share measured."""
    return replace(case, floor=floor, memory_ceiling=memory_ceiling, with_serial_share=True)


def with_imports(case: Case) -> Case:
    """Time the contenders' set-up too. From paths to numbers, that is only their imports."""

    def timed_whole(contender: Contender) -> Callable[[], Any]:
        return lambda: contender()()

    contenders = {name: partial(timed_whole, each) for name, each in case.contenders.items()}
    return replace(case, contenders=contenders)


def usable_cpus() -> int:
    """Return the number of threads for a rival that must be told."""
    return len(os.sched_getaffinity(0))


def _agree(first: int | None, ours: list[float], expected: list[float]) -> bool:
    ours = ours[:first]
    return np.allclose(np.nan_to_num(ours, nan=-1), expected[: len(ours)], rtol=0, atol=1e-12)


def _vernier(iou_type: str, truth: Path, results: Any) -> list[float]:
    from vernier import instance

    evaluation = instance.Evaluator(getattr(instance, iou_type.title())(), parity_mode="strict")
    detections = results.read_bytes() if isinstance(results, Path) else results
    return [*evaluation.evaluate(truth.read_bytes(), detections, num_threads=usable_cpus()).stats]


def _vernier_lvis(truth: Path, results: Path) -> list[float]:
    from vernier import _core

    dataset = _core.CocoDataset.from_lvis_json(truth.read_bytes())
    grid = _core.evaluate_bbox_grid(
        dataset,
        results.read_bytes(),
        parity_mode="strict",
        max_dets_per_image=300,
        use_cats=True,
        num_threads=usable_cpus(),
    )
    return [*grid.accumulate([300]).summarize_lvis(dataset, [300]).stats]
