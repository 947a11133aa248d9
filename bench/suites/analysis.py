"""Error bars, comparison, errors, tables and the search for thresholds."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import boxscore
from bench.coco_data import Workload
from bench.harness import OURS, Case

TITLE = "Error bars and error analysis"
WORKLOADS = {
    "5,000 images": Workload(),
}
RESAMPLES = 64
NMS_THRESHOLDS = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 1)


def cases(seed: int) -> Iterator[Case]:
    for name, workload in WORKLOADS.items():
        yield _case(f"compare, {RESAMPLES} resamples, {name}", COMPARE, workload, seed, floor=3)
        yield _case(f"error breakdown, {name}", ERRORS, workload, seed)
        yield _case(f"confusion matrix, {name}", CONFUSION, workload, seed)
    contenders = {
        OURS: lambda: _ours(Workload(), seed).intervals,
        "boxscore.evaluate": lambda: partial(boxscore.evaluate, *Workload().files(seed)),
    }
    yield Case("intervals, 500,000 detections", contenders, None, context=["boxscore.evaluate"])
    name = "image table and label errors, 500,000 detections"
    yield _case(name, DIAGNOSTICS, Workload(), seed, floor=3)
    contenders = {
        OURS: lambda: partial(_tuned_aps, Workload(), seed),
        "boxscore.evaluate, 5 times": lambda: partial(_five_evaluations, Workload(), seed),
    }
    yield Case("ten NMS thresholds, 500,000 detections", contenders, 1, _same_ap_without_nms)
    contenders = {OURS: lambda: _ours(Workload(), seed).detection_table}
    contenders["boxscore.evaluate"] = lambda: partial(boxscore.evaluate, *Workload().files(seed))
    yield Case("detection table, 500,000 rows", contenders, None, context=["boxscore.evaluate"])


def _case(name: str, job: tuple[Any, Any], workload: Workload, seed: int, floor: float = 2) -> Case:
    libraries, agree = job
    contenders = {library: partial(set_up, workload, seed) for library, set_up in libraries.items()}
    return Case(name, contenders, floor, agree)


def _second_model(workload: Workload, seed: int) -> np.ndarray:
    """The same detections with noisier scores, as rows of image, box, score and category."""
    table = boxscore.read_coco(workload.files(seed)[1]).annotations
    image, category = (
        np.take(ids.values, ids.codes) for ids in map(table.ids, ("image_id", "category_id"))
    )
    scores = table.numbers("score") ** np.random.default_rng(seed).lognormal(0, 0.3, table.size)
    return np.c_[image, table.rows("bbox", 4, "a box"), scores, category]


@cache
def _ours(workload: Workload, seed: int, *, second: bool = False) -> boxscore.DetectionResult:
    truth, results = workload.files(seed)
    return boxscore.evaluate(truth, _second_model(workload, seed) if second else results)


@cache
def _hotcoco(workload: Workload, seed: int, *, second: bool = False) -> Any:
    import hotcoco

    truth, results = workload.files(seed)
    dataset = hotcoco.COCO(str(truth))
    detections = dataset.loadRes(_second_model(workload, seed) if second else str(results))
    evaluation = hotcoco.COCOeval(dataset, detections, "bbox")
    evaluation.evaluate()
    return evaluation


def _our_comparison(workload: Workload, seed: int) -> Callable[[], Any]:
    a, b = _ours(workload, seed), _ours(workload, seed, second=True)
    return lambda: boxscore.compare(a, b, RESAMPLES).metrics["AP"][2:]


def _hotcoco_comparison(workload: Workload, seed: int) -> Callable[[], Any]:
    import hotcoco

    a, b = _hotcoco(workload, seed), _hotcoco(workload, seed, second=True)

    def run() -> tuple[float, float, float]:
        comparison = hotcoco.compare(a, b, n_bootstrap=RESAMPLES)
        interval = comparison["ci"]["AP"]
        return comparison["deltas"]["AP"], interval["lower"], interval["upper"]

    return run


def _same_comparison(ours: Any, expected: Any) -> bool:
    """The difference is the same. The resamples are not, so widths agree only roughly."""
    widths = (ours[2] - ours[1]) / (expected[2] - expected[1])
    return abs(ours[0] - expected[0]) < 1e-12 and 0.5 < widths < 2


def _our_errors(workload: Workload, seed: int) -> Callable[[], Any]:
    result = _ours(workload, seed)
    return lambda: [*result.errors().costs.values()][:6]


def _hotcoco_errors(workload: Workload, seed: int) -> Callable[[], Any]:
    evaluation = _hotcoco(workload, seed)
    kinds = "Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"
    return lambda: [*map(evaluation.tide_errors()["delta_ap"].get, kinds)]


def _same_costs(ours: list[float], expected: list[float]) -> bool:
    """Without crowds they agree to 1e-15, but hotcoco lets a crowd explain a location error.

    Misses are left out: hotcoco goes on averaging over classes that have no objects left.
    """
    return np.allclose(ours[:-1], expected[:-1], rtol=0, atol=1e-4)


def _our_confusion(workload: Workload, seed: int) -> Callable[[], Any]:
    result = _ours(workload, seed)
    return lambda: result.confusion_matrix().matrix


def _hotcoco_confusion(workload: Workload, seed: int) -> Callable[[], Any]:
    evaluation = _hotcoco(workload, seed)
    return lambda: evaluation.confusion_matrix()["matrix"]


def _same_objects(ours: np.ndarray, expected: np.ndarray) -> bool:
    """hotcoco matches without regard to class from the start, so only the rows' sums are equal."""
    return np.array_equal(ours[:-1].sum(axis=1), expected[:-1].sum(axis=1))


def _our_diagnostics(workload: Workload, seed: int) -> Callable[[], Any]:
    result = _ours(workload, seed)
    return lambda: (result.image_table(), result.label_errors(1000))  # hotcoco lists about 90.


def _hotcoco_diagnostics(workload: Workload, seed: int) -> Callable[[], Any]:
    return _hotcoco(workload, seed).image_diagnostics


def _same_image_counts(ours: Any, expected: Any) -> bool:
    """The suspected labels differ by design; bench/label_errors.py judges those."""
    summaries = expected["img_summary"]
    return all(
        row[count] == summaries[row["image_id"]][count]
        for row in ours[0].rows()
        for count in ("tp", "fp", "fn")
    )


def _tuned_aps(workload: Workload, seed: int) -> list[float]:
    tuning = boxscore.tune_nms(*workload.files(seed), nms_thresholds=NMS_THRESHOLDS)
    return [row["AP"] for row in tuning.rows]


def _five_evaluations(workload: Workload, seed: int) -> list[float]:
    return [float(boxscore.evaluate(*workload.files(seed))) for _ in range(5)]


def _same_ap_without_nms(tuned: list[float], plain: list[float]) -> bool:
    """The last threshold is 1, which suppresses nothing."""
    return tuned[-1] == plain[0]


DIAGNOSTICS = {OURS: _our_diagnostics, "hotcoco": _hotcoco_diagnostics}, _same_image_counts
COMPARE = {OURS: _our_comparison, "hotcoco": _hotcoco_comparison}, _same_comparison
ERRORS = {OURS: _our_errors, "hotcoco": _hotcoco_errors}, _same_costs
CONFUSION = {OURS: _our_confusion, "hotcoco": _hotcoco_confusion}, _same_objects
