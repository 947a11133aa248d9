"""How far the main job is from its limits, and how it grows."""

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.harness import OURS, Case
from boxscore import evaluate
from boxscore._utils.files import map_in_threads
from boxscore.detection.formats import load

TITLE = "COCO boxes: stages and growth"

_BARE_READ, _BARE_SORT = "a bare read", "numpy's stable sort of the scores"
_TASK_BYTES, _BUFFER_BYTES = 1 << 22, 1 << 18


def _bare_read(path: Path) -> None:
    """Copy a file out of the page cache as the reader does, in pieces and on all threads."""

    def read_from(offset: int) -> None:
        buffer = bytearray(_BUFFER_BYTES)
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            for _ in range(_TASK_BYTES // _BUFFER_BYTES):
                file.readinto(buffer)

    list(map_in_threads(read_from, range(0, path.stat().st_size, _TASK_BYTES)))


def _reading(name: str, file_index: int, seed: int) -> Callable[[], Any]:
    path = Workload().files(seed)[file_index]
    if name == OURS:
        return lambda: len(load(path, "", ["bbox"]))
    return partial(_bare_read, path)


def _scoring(name: str, seed: int) -> Callable[[], Any]:
    truth, detections = (load(path, "", ["bbox"]) for path in Workload().files(seed))
    if name == OURS:
        return lambda: evaluate(truth, detections).metrics
    return partial(np.argsort, -detections.annotations.numbers("score"), kind="stable")


def _evaluate(truth: Any, results: Any, max_detections: int) -> Any:
    return evaluate(truth, results, max_detections=[1, 10, max_detections]).metrics


def _drop_in(truth: Any, results: Any, max_detections: int) -> Any:
    from boxscore.cocoapi import COCO, COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        dataset = COCO(truth)
        evaluation = COCOeval(dataset, dataset.loadRes(results), "bbox")
        evaluation.params.maxDets = [1, 10, max_detections]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats


def _from_files(interface: Any, workload: Workload, seed: int) -> Callable[[], Any]:
    import boxscore.cocoapi  # noqa: F401 (imports are not timed)

    return partial(interface, *workload.files(seed), max(100, workload.detections))


def cases(seed: int) -> Iterator[Case]:
    for index, title in enumerate(
        ["Reading the ground truth, 22 MB", "Reading the results, 78 MB"]
    ):
        contenders = {name: partial(_reading, name, index, seed) for name in (OURS, _BARE_READ)}
        yield Case(title, contenders, floor=None, context=[_BARE_READ])
    contenders = {name: partial(_scoring, name, seed) for name in (OURS, _BARE_SORT)}
    yield Case("From columns to figures", contenders, floor=None, context=[_BARE_SORT])

    sizes = {"5,000 images": Workload(), "50,000 images": Workload(images=50_000)}
    for size, workload in sizes.items():
        for title, interface in ("`evaluate`", _evaluate), ("`COCOeval`", _drop_in):
            contenders = {OURS: partial(_from_files, interface, workload, seed)}
            yield Case(f"{title}: {size}", contenders, floor=None, fresh_process=True)
