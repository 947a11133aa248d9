"""Optimal LRP from files."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import boxscore
from bench.coco_data import Workload
from bench.harness import OURS, Case

TITLE = "Optimal LRP"


def _ours(workload: Workload, seed: int) -> Callable[[], float]:
    evaluate = partial(boxscore.evaluate, *workload.files(seed))
    return lambda: float(evaluate().lrp())


def _vernier(workload: Workload, seed: int) -> Callable[[], float]:
    from vernier.instance import optimal_lrp

    truth, results = workload.files(seed)
    return lambda: optimal_lrp(truth.read_bytes(), results.read_bytes()).olrp


def _agree(ours: float, rival: float) -> bool:
    """vernier tries 101 score thresholds where boxscore tries all, so it can only find more."""
    return bool(ours <= rival + 1e-12 and np.isclose(ours, rival, rtol=0, atol=2e-3))


def cases(seed: int) -> Iterator[Case]:
    workload = Workload(rounded=True)
    yield Case(
        f"Optimal LRP: {workload.images:,} images of {workload.detections} detections",
        {OURS: partial(_ours, workload, seed), "vernier": partial(_vernier, workload, seed)},
        agree=_agree,
        fresh_process=True,
    )
