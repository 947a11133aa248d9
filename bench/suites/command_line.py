"""The command as a whole process, with start-up and imports, beside a script for each rival."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

from bench.coco_data import Workload
from bench.harness import OURS, Case

TITLE = "COCO boxes: `boxscore eval`, as a whole process"

_COCO_API = """
import sys
from {} import COCO, COCOeval
truth = COCO(sys.argv[1])
evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluation.evaluate(); evaluation.accumulate(); evaluation.summarize()
print(float(evaluation.stats[0]))
"""
_SCRIPTS = {
    "hotcoco": _COCO_API.format("hotcoco"),
    "ultrafast-pycocotools": _COCO_API.format("ultrafast_pycocotools"),
}
_START_UP = "importing numpy"


def _contender(name: str, workload: Workload, seed: int) -> Callable[[], float]:
    files = workload.files(seed)
    start = ["-m", "boxscore", "eval", "--json", "-"] if name == OURS else ["-c", _SCRIPTS[name]]

    def run() -> float:
        output = subprocess.run(
            [sys.executable, *start, *files], capture_output=True, check=True
        ).stdout
        return json.loads(output)["metrics"]["AP"] if name == OURS else float(output.split()[-1])

    return run


def _import_numpy() -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, "-c", "import numpy"], check=True)


def cases(seed: int) -> Iterator[Case]:
    # On 100 images, starting Python and importing numpy take most of the time.
    for workload, floor in (Workload(), 2), (Workload(images=100), None):
        contenders = {name: partial(_contender, name, workload, seed) for name in (OURS, *_SCRIPTS)}
        contenders[_START_UP] = _import_numpy
        name = f"{workload.images:,} images, 100 detections each"
        yield Case(name, contenders, floor=floor, context=[_START_UP])
