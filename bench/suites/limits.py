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


def _bare_read(*paths: Path) -> None:
    """Copy the files out of the page cache as the reader does, in pieces and on all threads."""
    stretch, piece = 1 << 22, 1 << 18

    def read(task: tuple[Path, int]) -> None:
        buffer = bytearray(piece)
        with task[0].open("rb", buffering=0) as file:
            file.seek(task[1])
            for _ in range(stretch // piece):
                file.readinto(buffer)

    for _ in map_in_threads(
        read, [(p, at) for p in paths for at in range(0, p.stat().st_size, stretch)]
    ):
        pass


def _reading(name: str, side: int, seed: int) -> Callable[[], Any]:
    path = Workload().files(seed)[side]
    return (lambda: len(load(path, "", ["bbox"]))) if name == OURS else partial(_bare_read, path)


def _scoring(name: str, seed: int) -> Callable[[], Any]:
    sides = [load(path, "", ["bbox"]) for path in Workload().files(seed)]
    if name == OURS:
        return lambda: evaluate(*sides).metrics
    return partial(np.argsort, -sides[1].annotations.numbers("score"), kind="stable")


def _evaluate(truth: Any, results: Any, cap: int) -> Any:
    return evaluate(truth, results, max_detections=[1, 10, cap]).metrics


def _drop_in(truth: Any, results: Any, cap: int) -> Any:
    from boxscore.cocoapi import COCO, COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        dataset = COCO(truth)
        evaluation = COCOeval(dataset, dataset.loadRes(results), "bbox")
        evaluation.params.maxDets = [1, 10, cap]
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats


def _from_files(interface: Any, workload: Workload, seed: int) -> Callable[[], Any]:
    import boxscore.cocoapi  # noqa: F401 (imports are not timed)

    return partial(interface, *workload.files(seed), max(100, workload.detections))


def cases(seed: int) -> Iterator[Case]:
    for side, title in enumerate(["Reading the ground truth, 22 MB", "Reading the results, 78 MB"]):
        contenders = {name: partial(_reading, name, side, seed) for name in (OURS, "a bare read")}
        yield Case(title, contenders, context=["a bare read"])
    contenders = {
        name: partial(_scoring, name, seed) for name in (OURS, "numpy's stable sort of the scores")
    }
    yield Case("From columns to figures", contenders, context=[*contenders][1:])

    slide = Workload(images=1, classes=1, objects=20_000, detections=20_000, crowded=True)
    sizes = {
        "5,000 images": Workload(),
        "50,000 images": Workload(images=50_000),
        "one image, 20,000 objects and as many detections": slide,
    }
    for size, workload in sizes.items():
        for title, interface in ("`evaluate`", _evaluate), ("`COCOeval`", _drop_in):
            contenders = {OURS: partial(_from_files, interface, workload, seed)}
            yield Case(f"{title}: {size}", contenders, fresh_process=True)
