"""The pycocotools drop-in, driven as scripts and frameworks drive it."""

import copy
import gc
import io
import json
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.evaluators import FAST, SLOW, coco_api, coco_script, evaluator
from bench.harness import OURS, Case
from bench.suites.coco_boxes import MAIN
from bench.suites.geometries import KEYPOINTS, MASKS

TITLE = "The pycocotools drop-in"

_NATIVE = "boxscore.evaluate"
_FEW = Workload(images=200)
_BATCHED = Workload(images=100)  # pycocotools in batches takes minutes at the full size

SetUp = Callable[[str, Path, Path], Callable[[], Any]]
"""Takes a library and the paths of ground truth and results, and returns the call to time."""


class _WithBoxes(Workload):
    """Each mask or pose comes with its box, as from detectron2. vernier requires that."""

    def records(self, seed: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        truth, results = super().records(seed)
        dataset = coco_api("pycocotools")[0]()
        dataset.dataset = truth
        with redirect_stdout(io.StringIO()):
            dataset.createIndex()
            loaded = dataset.loadRes([{**record} for record in results]).anns.values()
        boxes = ([*map(float, record["bbox"])] for record in loaded)
        return truth, [{**record, "bbox": box} for record, box in zip(results, boxes, strict=True)]


def cases(seed: int) -> Iterator[Case]:
    def case(name: str, workload: Workload, set_up: SetUp, rivals: Any, **options: Any) -> Case:
        def contender(library: str) -> Callable[[], Any]:
            return set_up(library, *workload.files(seed))

        contenders = {library: partial(contender, library) for library in (OURS, *rivals)}
        return Case(name, contenders, agree=_agree, **options)

    # Only the rows whose set-up outlasts the call share a process between runs.
    fresh = partial(case, fresh_process=True)
    rivals, slow = (*FAST, *SLOW), ("vernier", *SLOW)
    boxes = partial(_from_files, "bbox")
    name = "Boxes from files: 5,000 images"
    yield fresh(name, MAIN, boxes, (*rivals, _NATIVE), floor=4, slow=slow, context=[_NATIVE])
    yield fresh("Boxes from files, reading eval too", MAIN, _reading_eval, FAST[:2])
    yield fresh("Boxes from files: 200 images", _FEW, boxes, rivals, slow=slow)
    for name, workload in ("Masks", MASKS), ("Keypoints", KEYPOINTS):
        set_up = partial(_from_files, workload.iou_type)
        rows = (*FAST[:2], *SLOW, _NATIVE)
        yield fresh(f"{name} from files", workload, set_up, rows, slow=SLOW, context=[_NATIVE])
        with_boxes = _WithBoxes(**asdict(workload))
        yield fresh(f"{name} with boxes, from files", with_boxes, set_up, FAST, slow=FAST[1:2])
    reference = ["pycocotools"]
    yield fresh("Load a file and walk its annotations", MAIN, _walk, reference, floor=1)

    in_memory = partial(case, workload=MAIN, rivals=rivals, slow=slow)
    yield in_memory("Boxes from a list of dicts: 5,000 images", set_up=_from_dicts, floor=3.5)
    yield in_memory("Boxes from createIndex: 5,000 images", set_up=_from_datasets)
    name = "DETR's steps by hand, batches of 2: 100 images"
    yield fresh(name, _BATCHED, partial(in_batches, 2, _drive_steps), reference)


def _agree(stats: Any, rival_stats: Any) -> bool:
    return np.allclose(stats, np.nan_to_num(rival_stats, nan=-1), rtol=0, atol=1e-12)


def _finish(evaluation: Any) -> list[float]:
    evaluation.accumulate()
    evaluation.summarize()
    return [*evaluation.stats]


def _from_files(iou_type: str, library: str, truth: Path, results: Any) -> Callable[[], Any]:
    """Rivals take their quickest way, which for vernier is not pycocotools' interface."""
    if library == OURS:
        score = coco_script(library, iou_type)
        return lambda: [*score(truth, results).stats]
    return partial(evaluator(OURS if library == _NATIVE else library, iou_type), truth, results)


def _reading_eval(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    score = coco_script(library, "bbox")
    return lambda: np.asarray(score(truth, results).eval["precision"])[0, 50]


def _from_dicts(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    return _from_files("bbox", library, truth, json.loads(results.read_bytes()))


def _from_datasets(library: str, truth: Path, results: Path) -> Callable[[], Any]:
    dataset_class, evaluation_class = coco_api(library)
    content, detections = json.loads(truth.read_bytes()), json.loads(results.read_bytes())
    for number, record in enumerate(detections, 1):
        record.update(id=number, area=record["bbox"][2] * record["bbox"][3], iscrowd=0)

    def run() -> list[float]:
        truth_dataset, results_dataset = dataset_class(), dataset_class()
        truth_dataset.dataset = content
        truth_dataset.createIndex()
        results_dataset.dataset = {**content, "annotations": detections}
        results_dataset.createIndex()
        evaluation = evaluation_class(truth_dataset, results_dataset, "bbox")
        evaluation.evaluate()
        return _finish(evaluation)

    return run


def _drive_steps(evaluation: Any) -> Any:
    p = evaluation.params
    p.imgIds, p.catIds = list(np.unique(p.imgIds)), list(np.unique(p.catIds))
    evaluation._prepare()
    evaluation.ious = {(i, k): evaluation.computeIoU(i, k) for i in p.imgIds for k in p.catIds}
    evaluation._paramsEval = copy.deepcopy(p)
    match, limit = evaluation.evaluateImg, p.maxDets[-1]
    return [match(i, k, bounds, limit) for k in p.catIds for bounds in p.areaRng for i in p.imgIds]


def in_batches(
    size: int, match: Callable[[Any], Any], library: str, truth: Path, results: Path
) -> Callable[[], Any]:
    """Evaluate batch by batch and merge, as `CocoEvaluator` of torchvision's references does."""
    dataset_class, evaluation_class = coco_api(library)
    records = sorted(json.loads(results.read_bytes()), key=itemgetter("image_id"))
    groups = groupby(records, itemgetter("image_id"))
    by_image = {image: list(group) for image, group in groups}
    images = [*np.unique([*by_image])]
    with redirect_stdout(io.StringIO()):
        dataset = dataset_class(str(truth))
    dataset.loadImgs(images[:1])  # In training, a data loader has built the dicts.
    gc.collect()  # Otherwise the collector's first pass over the dataset would be timed.

    def run() -> list[float]:
        evaluation = evaluation_class(copy.deepcopy(dataset), iouType="bbox")
        p, seen, blocks = evaluation.params, [], []
        for first in range(0, len(images), size):
            batch = list(np.unique(images[first : first + size]))
            seen += batch
            detections = [record for image in batch for record in by_image[image]]
            with redirect_stdout(io.StringIO()):
                evaluation.cocoDt = dataset_class.loadRes(evaluation.cocoGt, detections)
            p.imgIds = batch
            blocks.append(np.asarray(match(evaluation)).reshape(-1, len(p.areaRng), len(batch)))
        distinct, indices = np.unique(seen, return_index=True)
        evaluation.evalImgs = list(np.concatenate(blocks, 2)[..., indices].flatten())
        p.imgIds = list(distinct)
        evaluation._paramsEval = copy.deepcopy(p)
        return _finish(evaluation)

    return run


def _walk(library: str, truth: Path, _: Path) -> Callable[[], Any]:
    dataset_class = coco_api(library)[0]

    def run() -> float:
        dataset, total = dataset_class(str(truth)), 0.0
        for image in sorted(dataset.imgs):
            total += dataset.loadImgs(image)[0]["width"]
            total += sum(record["bbox"][2] for record in dataset.loadAnns(dataset.getAnnIds(image)))
        return total

    return run
