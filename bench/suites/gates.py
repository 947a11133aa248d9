"""Slices of a finished evaluation, and saving and loading it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import boxscore
from bench.coco_data import Workload
from bench.harness import DATA, OURS, Case

TITLE = "Slices and saved results"
SLICES = 10
SIZE = "500,000 detections"


def cases(seed: int) -> Iterator[Case]:
    slicing = {OURS: partial(_our_slices, seed), "hotcoco": partial(_hotcoco_slices, seed)}
    yield Case(f"{SLICES} slices, {SIZE}", slicing, floor=3)
    for name, set_up in ("save", _saving), ("load", _loading):
        contenders = {OURS: partial(set_up, seed), "boxscore.evaluate": partial(_evaluating, seed)}
        yield Case(f"{name} a result, {SIZE}", contenders, floor=1)


def _evaluate(seed: int) -> boxscore.DetectionResult:
    return boxscore.evaluate(*Workload().files(seed))


def _deal(image_ids: list[Any]) -> dict[str, list[Any]]:
    return {f"camera {index}": sorted(image_ids)[index::SLICES] for index in range(SLICES)}


def _our_slices(seed: int) -> Callable[[], Any]:
    whole = _evaluate(seed)
    by = _deal(list(whole.evaluation.data.image_ids))

    def run() -> list[list[float]]:
        result = boxscore.DetectionResult(whole.metrics, whole.evaluation)  # Nothing is cached.
        return [[*metrics.values()] for metrics in result.slices(by).metrics.values()]

    return run


def _hotcoco_slices(seed: int) -> Callable[[], Any]:
    import hotcoco

    truth, results = Workload().files(seed)
    dataset = hotcoco.COCO(str(truth))
    evaluation = hotcoco.COCOeval(dataset, dataset.loadRes(str(results)), "bbox")
    evaluation.evaluate()
    by, names = _deal(dataset.getImgIds()), list(_evaluate(seed).metrics)

    def run() -> list[list[float]]:
        slices = evaluation.slice_by(by)
        return [[slices[part][name] for name in names] for part in by]

    return run


def _saved_path(seed: int) -> Path:
    return DATA / f"result-{seed}.boxscore"


def _saving(seed: int) -> Callable[[], float]:
    result = _evaluate(seed)

    def run() -> float:
        result.save(_saved_path(seed))
        return float(result)

    return run


def _loading(seed: int) -> Callable[[], float]:
    _evaluate(seed).save(_saved_path(seed))
    return lambda: float(boxscore.load_result(_saved_path(seed)))


def _evaluating(seed: int) -> Callable[[], float]:
    files = Workload().files(seed)
    return lambda: float(boxscore.evaluate(*files))
