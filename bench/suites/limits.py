"""How far the main jobs are from their limits, and how that of boxes grows."""

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.harness import OURS, Case
from bench.suites.geometries import KEYPOINTS, MASKS
from boxscore import evaluate
from boxscore._utils.files import map_in_threads
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.summary import summarize
from boxscore.detection.formats import load

TITLE = "The main jobs: stages and growth"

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


class _Job:
    """The stages of an evaluation, and the bare work that bounds each."""

    def __init__(self, workload: Workload, seed: int) -> None:
        self.iou_type = workload.iou_type
        self.truth_path, self.results_path = workload.files(seed)
        self.datasets = self.read_truth(), self.read_results()
        self.evaluation = self.score().evaluation
        self.scores = self.evaluation.inputs.detections.score

    def read_truth(self) -> Any:
        return load(self.truth_path, "", GEOMETRIES[self.iou_type].object_fields)

    def read_results(self) -> Any:
        return load(self.results_path, "", GEOMETRIES[self.iou_type].detection_fields)

    def score(self) -> Any:
        return evaluate(*self.datasets, iou_type=self.iou_type)

    def match(self) -> Any:
        return match_detections(self.evaluation.inputs)

    def summarize(self) -> Any:
        rules = self.evaluation.protocol
        curves = accumulate(self.evaluation.matches, rules.interpolation, rules.detection_limits)
        return summarize(self.evaluation._replace(curves=curves))

    def sort_scores(self) -> Any:
        return np.argsort(self.scores, kind="stable")


_READ, _SORT = "a bare read", "numpy's stable sort of the scores"
_STAGES: dict[str, dict[str, Callable[[_Job], Any]]] = {
    "reading the ground truth": {
        OURS: _Job.read_truth,
        _READ: lambda job: _bare_read(job.truth_path),
    },
    "reading the results": {
        OURS: _Job.read_results,
        _READ: lambda job: _bare_read(job.results_path),
    },
    "from columns to figures": {OURS: _Job.score, _SORT: _Job.sort_scores},
    "of that, matching and ranking": {OURS: _Job.match, _SORT: _Job.sort_scores},
    "of that, curves and figures": {
        OURS: _Job.summarize,
        "one running sum of the scores": lambda job: job.scores.cumsum(),
    },
}


def _stage_cases(title: str, workload: Workload, seed: int) -> Iterator[Case]:
    job = cache(partial(_Job, workload, seed))

    def contender(step: Callable[[_Job], Any]) -> Callable[[], Any]:
        return partial(step, job())

    for stage, steps in _STAGES.items():
        contenders = {name: partial(contender, step) for name, step in steps.items()}
        yield Case(f"{title}: {stage}", contenders, floor=None, context=[*steps][1:])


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
    for job, workload in {"Boxes": Workload(), "Masks": MASKS, "Keypoints": KEYPOINTS}.items():
        yield from _stage_cases(job, workload, seed)

    sizes = {"5,000 images": Workload(), "50,000 images": Workload(images=50_000)}
    for size, workload in sizes.items():
        for title, interface in ("`evaluate`", _evaluate), ("`COCOeval`", _drop_in):
            contenders = {OURS: partial(_from_files, interface, workload, seed)}
            yield Case(f"{title}: {size}", contenders, floor=None, fresh_process=True)
