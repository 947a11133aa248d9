"""The pycocotools drop-in, driven as scripts and frameworks drive it."""

import copy
import importlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.evaluators import FAST, SLOW, evaluator
from bench.harness import OURS, Case
from bench.suites.coco_boxes import MAIN
from bench.suites.geometries import KEYPOINTS, MASKS

TITLE = "The pycocotools drop-in"

_NATIVE = "boxscore.evaluate"
_FEW = Workload(images=200)
_BATCHED = Workload(images=100)  # pycocotools in batches takes minutes at the full size
_APIS = {
    OURS: ("boxscore.cocoapi", "boxscore.cocoapi", "COCOeval"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "vernier": ("pycocotools.coco", "vernier", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
}

SetUp = Callable[[str, Path, Path], Callable[[], Any]]
"""Takes a library and the paths of ground truth and results, and returns the call to time."""


def cases(seed: int) -> Iterator[Case]:
    def case(name: str, workload: Workload, set_up: SetUp, rivals: Any, **options: Any) -> Case:
        def contender(library: str) -> Callable[[], Any]:
            return set_up(library, *workload.files(seed))

        contenders = {library: partial(contender, library) for library in (OURS, *rivals)}
        return Case(name, contenders, agree=_agree, **options)

    # Only the two rows whose set-up outlasts the call share a process between runs.
    fresh = partial(case, fresh_process=True)
    rivals, slow = (*FAST, *SLOW), ("vernier", *SLOW)
    boxes = partial(_from_files, "bbox")
    name = "Boxes from files: 5,000 images"
    yield fresh(name, MAIN, boxes, (*rivals, _NATIVE), slow=slow, context=[_NATIVE])
    yield fresh("Boxes from files, reading eval too", MAIN, _reading_eval, FAST[:2])
    yield fresh("Boxes from files: 200 images", _FEW, boxes, rivals, slow=slow)
    without_vernier = (*FAST[:2], *SLOW)  # it refuses results that have no bbox
    for name, workload in ("Masks from files", MASKS), ("Keypoints from files", KEYPOINTS):
        set_up = partial(_from_files, workload.iou_type)
        rows = (*without_vernier, _NATIVE)
        yield fresh(name, workload, set_up, rows, slow=slow, context=[_NATIVE])
    reference = ["pycocotools"]
    yield fresh("Load a file and walk its annotations", MAIN, _walk, reference, floor=1)

    for name, set_up in ("a list of dicts", _from_dicts), ("createIndex", _from_datasets):
        yield case(f"Boxes from {name}: 5,000 images", MAIN, set_up, rivals, slow=slow)
    for size in 1, 8:
        name = f"torchvision's batches of {size}: 100 images"
        yield fresh(name, _BATCHED, partial(_in_batches, size, _evaluate), reference, floor=5)
    name = "DETR's steps by hand, batches of 2: 100 images"
    yield fresh(name, _BATCHED, partial(_in_batches, 2, _drive_steps), reference)


def _agree(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, np.nan_to_num(theirs, nan=-1), rtol=0, atol=1e-12)


def _api(library: str) -> tuple[Any, Any]:
    datasets, evaluations, name = _APIS[library]
    return importlib.import_module(datasets).COCO, getattr(
        importlib.import_module(evaluations), name
    )


def _finish(evaluation: Any) -> list[float]:
    evaluation.accumulate()
    evaluation.summarize()
    return [*evaluation.stats]


def _score(library: str, iou_type: str, truth: Path, results: Any) -> Callable[[], Any]:
    dataset_class, evaluation_class = _api(library)

    def run() -> Any:
        dataset = dataset_class(str(truth))
        found = dataset.loadRes(str(results) if isinstance(results, Path) else results)
        evaluation = evaluation_class(dataset, found, iou_type)
        evaluation.evaluate()
        _finish(evaluation)
        return evaluation

    return run


def _from_files(iou_type: str, library: str, truth: Path, results: Any) -> Callable[[], Any]:
    """Rivals take their quickest way, which for vernier is not pycocotools' interface."""
    if library == OURS:
        run = _score(library, iou_type, truth, results)
        return lambda: [*run().stats]
    return partial(evaluator(OURS if library == _NATIVE else library, iou_type), truth, results)


def _reading_eval(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    run = _score(library, "bbox", truth, results)
    return lambda: np.asarray(run().eval["precision"])[0, 50]


def _from_dicts(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    return _from_files("bbox", library, truth, json.loads(results.read_bytes()))


def _from_datasets(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    dataset_class, evaluation_class = _api(library)
    objects, found = json.loads(truth.read_bytes()), json.loads(results.read_bytes())
    for number, record in enumerate(found, 1):
        record.update(id=number, area=record["bbox"][2] * record["bbox"][3], iscrowd=0)

    def run() -> list[float]:
        sides = dataset_class(), dataset_class()
        for side, content in zip(sides, (objects, {**objects, "annotations": found}), strict=True):
            side.dataset = content
            side.createIndex()
        evaluation = evaluation_class(*sides, "bbox")
        evaluation.evaluate()
        return _finish(evaluation)

    return run


def _evaluate(evaluation: Any) -> Any:
    evaluation.evaluate()
    return evaluation.evalImgs


def _drive_steps(evaluation: Any) -> Any:
    p = evaluation.params
    evaluation._prepare()
    evaluation.ious = {(i, k): evaluation.computeIoU(i, k) for i in p.imgIds for k in p.catIds}
    evaluation._paramsEval = copy.deepcopy(p)
    match, cap = evaluation.evaluateImg, p.maxDets[-1]
    return [match(i, k, ends, cap) for k in p.catIds for ends in p.areaRng for i in p.imgIds]


def _in_batches(
    size: int, match: Callable[[Any], Any], library: str, truth: Path, results: Path
) -> Callable[[], Any]:
    dataset_class, evaluation_class = _api(library)
    records = sorted(json.loads(results.read_bytes()), key=itemgetter("image_id"))
    by_image = {image: [*found] for image, found in groupby(records, itemgetter("image_id"))}
    images = [*by_image]
    dataset = dataset_class(str(truth))
    dataset.loadImgs(images[0])  # a data loader has used it

    def run() -> list[float]:
        evaluation = evaluation_class(dataset, iouType="bbox")
        p, blocks = evaluation.params, []
        for first in range(0, len(images), size):
            p.imgIds = images[first : first + size]
            evaluation.cocoDt = dataset.loadRes([x for image in p.imgIds for x in by_image[image]])
            blocks.append(np.asarray(match(evaluation)).reshape(-1, len(p.imgIds)))
        evaluation.evalImgs = list(np.concatenate(blocks, axis=1).flatten())
        p.imgIds = images
        evaluation._paramsEval = copy.deepcopy(p)
        return _finish(evaluation)

    return run


def _walk(library: str, truth: Path, _: Path) -> Callable[[], Any]:
    dataset_class = _api(library)[0]

    def run() -> float:
        dataset, total = dataset_class(str(truth)), 0.0
        for image in sorted(dataset.imgs):
            total += dataset.loadImgs(image)[0]["width"]
            total += sum(record["bbox"][2] for record in dataset.loadAnns(dataset.getAnnIds(image)))
        return total

    return run
