"""Timing boxscore beside its rivals, after checking that their results agree."""

import contextlib
import importlib
import os
import pickle
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

OURS = "boxscore"
DATA = Path(tempfile.gettempdir()) / f"boxscore-bench-{os.getuid()}"
"""Where suites keep generated files between runs."""

ROUNDS, ROUNDS_IN_NEW_PROCESSES = 15, 7
BATCH_SECONDS = 0.02
"""A quick call is repeated for about this long in each round."""
SLOW_SECONDS = 2.0
"""After this much time a contender stops at five rounds, or at once if it is far behind."""

Contender = Callable[[], Callable[[], Any]]
"""Does the untimed set-up, imports included, and returns the call to time."""


def close(ours: Any, theirs: Any) -> bool:
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=0, atol=1e-6)


@dataclass(frozen=True)
class Case:
    """One row of the table. Making a case must be cheap: set-up belongs in its contenders."""

    name: str
    contenders: Mapping[str, Contender]
    """By package name; one is `OURS`."""
    floor: float | None = 2.0
    """The lowest acceptable ratio of the fastest rival's time to ours.

    It is None for a row that is only reported: tiny inputs, KID, reading without scoring, start-up.
    """
    agree: Callable[[Any, Any], bool] = close
    fresh_process: bool = False
    """Time each run in a new process, and record its peak memory."""
    one_cpu: bool = False
    simd: str = ""
    """These confine such a process: any contender to one CPU, and boxscore to a SIMD target."""
    pause: float = 0.2
    """Seconds that a new process rests before the clock starts: OpenBLAS spins after its import."""
    slow: Collection[str] = ()
    """Contenders too far behind to decide the ratio; they run only on request."""
    context: Collection[str] = ()
    """Contenders that do another job, such as a bare read: shown, but not checked or ranked."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None
    agrees: bool = True


def cases(suite: str, seed: int) -> Iterator[Case]:
    return importlib.import_module(f"bench.suites.{suite}").cases(seed)


def measure(suite: str, case: Case, seed: int, *, with_slow: bool) -> dict[str, Timing]:
    """Take the median of shuffled rounds, so that drift falls on all contenders alike."""
    names = [name for name in case.contenders if with_slow or name not in case.slow]
    runners = {
        name: _in_new_process(suite, case, name, seed) if case.fresh_process else _here(case, name)
        for name in names
    }
    runs: dict[str, list[tuple[float, float | None]]] = {name: [] for name in names}
    results = {}
    order = random.Random(seed)  # what ran just before decides how warm the free memory is
    for _ in range(ROUNDS_IN_NEW_PROCESSES if case.fresh_process else ROUNDS):
        for name in order.sample(names, len(names)):
            times = [seconds for seconds, _ in runs[name]]
            if sum(times) > SLOW_SECONDS and (len(times) >= 5 or _far_behind(name, runs)):
                continue
            results[name], seconds, peak_mb = next(runners[name])
            runs[name].append((seconds, peak_mb))
    return {
        name: Timing(
            statistics.median(seconds for seconds, _ in runs[name]),
            runs[name][-1][1],
            name in (OURS, *case.context) or bool(case.agree(results[OURS], results[name])),
        )
        for name in names
    }


def _far_behind(name: str, runs: Mapping[str, list[tuple[float, float | None]]]) -> bool:
    rivals = [times[0][0] for other, times in runs.items() if other != OURS and times]
    ours = runs[OURS][0][0] if runs[OURS] else np.inf
    return runs[name][0][0] > min(1.5 * min(rivals, default=np.inf), 5 * ours)


def _here(case: Case, name: str) -> Iterator[tuple[Any, float, None]]:
    call = case.contenders[name]()
    result, seconds = _once(call)
    if seconds > SLOW_SECONDS:  # too long to spend on warming up
        yield result, seconds, None
    repeats = 1
    while True:
        with _silenced():
            seconds = timeit.timeit(call, number=repeats)
        if seconds < BATCH_SECONDS / 2:
            repeats = int(repeats * min(100, BATCH_SECONDS / seconds))
        else:
            yield result, seconds / repeats, None


def _in_new_process(
    suite: str, case: Case, name: str, seed: int
) -> Iterator[tuple[Any, float, float]]:
    confinement = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if case.one_cpu else []
    command = [*confinement, sys.executable, "-m", __name__, suite, case.name, name, str(seed)]
    environment = os.environ | ({"BOXSCORE_SIMD": case.simd} if case.simd else {})
    while True:
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment)
        yield pickle.loads(done.stdout)


def _once(call: Callable[[], Any]) -> tuple[Any, float]:
    with _silenced():
        start = time.perf_counter()
        result = call()
        return result, time.perf_counter() - start


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink):
        yield


def _peak_mb() -> float:
    """This process's own peak; `ru_maxrss` would include that of the parent before exec."""
    line = next(x for x in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in x)
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(int(line.split()[1]), children) / 1024


def _run_as_child(suite: str, case_name: str, name: str, seed: str) -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some rivals print from native code
    case = next(case for case in cases(suite, int(seed)) if case.name == case_name)
    call = case.contenders[name]()
    time.sleep(case.pause)
    result, seconds = _once(call)
    with answer:
        pickle.dump((result, seconds, _peak_mb()), answer)


if __name__ == "__main__":
    _run_as_child(*sys.argv[1:])
