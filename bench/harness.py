"""Timing boxscore beside its rivals, after checking that their results agree."""

import contextlib
import importlib
import math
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
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

OURS = "boxscore"
DATA = Path(tempfile.gettempdir()) / f"boxscore-bench-{os.getuid()}"
"""Where suites keep generated files between runs."""

ROUNDS, ROUNDS_IN_NEW_PROCESSES = 15, 7
BATCH_SECONDS = 0.02
"""A quick call is repeated for about this long in each round."""
SLOW_SECONDS = 2.0
"""After this much time a contender gets fewer rounds; see `_has_run_enough`."""
FAR_BEHIND = 1.5
"""A rival that takes this many times as long as another cannot decide the ratio."""

Contender = Callable[[], Callable[[], Any]]
"""Does the untimed set-up, imports included, and returns the call to time."""


def close(ours: Any, rival: Any) -> bool:
    """Return whether two results have one shape, and differ by at most 1e-6."""
    return np.shape(ours) == np.shape(rival) and np.allclose(ours, rival, rtol=0, atol=1e-6)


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
    """Confine each new process to one CPU."""
    simd: str = ""
    """Confine boxscore, in a new process, to this SIMD target."""
    pause: float = 0.2
    """Seconds that a new process rests before the clock starts: OpenBLAS spins after its import."""
    slow: Collection[str] = ()
    """Contenders too far behind to decide the ratio; they run only on request."""
    context: Collection[str] = ()
    """Contenders that do another job, such as a bare read: shown, but not checked or ranked."""
    memory_ceiling: float | None = None
    """The highest acceptable ratio of our peak memory to that of the leanest rival."""
    with_serial_share: bool = False
    """Also measure, in new processes, how much of our time is spent on one thread."""


@dataclass(frozen=True)
class Timing:
    """A contender's median time, its peak memory, and whether its result is boxscore's."""

    seconds: float
    peak_mb: float | None = None
    agrees: bool = True
    serial_share: float | None = None


class Run(NamedTuple):
    """What one timed call returned and took. Only a new process gives the last two."""

    result: Any
    seconds: float
    peak_mb: float | None = None
    cpu_seconds: float = math.nan


def cases(suite: str, seed: int) -> Iterator[Case]:
    """Yield the cases of a module in `bench.suites`."""
    return importlib.import_module(f"bench.suites.{suite}").cases(seed)


def measure(
    suite: str, case: Case, seed: int, *, with_slow: bool, rounds: int = ROUNDS
) -> dict[str, Timing]:
    """Take the median of shuffled rounds, so that drift falls on all contenders alike."""
    names = [name for name in case.contenders if with_slow or name not in case.slow]
    runners = {
        name: _run_in_new_processes(suite, case, name, seed, cpus=1 if case.one_cpu else None)
        if case.fresh_process
        else _run_here(case.contenders[name])
        for name in names
    }
    times: dict[str, list[float]] = {name: [] for name in names}
    last_run: dict[str, Run] = {}
    order = random.Random(seed)  # What ran just before decides how warm the free memory is.
    for _ in range(min(rounds, ROUNDS_IN_NEW_PROCESSES) if case.fresh_process else rounds):
        for name in order.sample(names, len(names)):
            if not _has_run_enough(case, name, times):
                last_run[name] = next(runners[name])
                times[name].append(last_run[name].seconds)

    timings = {}
    for name, run in last_run.items():
        is_checked = name != OURS and name not in case.context
        agrees = not is_checked or bool(case.agree(last_run[OURS].result, run.result))
        timings[name] = Timing(statistics.median(times[name]), run.peak_mb, agrees)
    if case.with_serial_share and len(os.sched_getaffinity(0)) > 1:
        timings[OURS] = replace(timings[OURS], serial_share=_serial_share(suite, case, seed))
    return timings


def _has_run_enough(case: Case, name: str, times: Mapping[str, list[float]]) -> bool:
    """Spend the rounds on what decides a row: boxscore, and a fastest rival near the floor."""
    runs, spent = len(times[name]), sum(times[name])
    if name == OURS or runs == 0:
        return runs >= 5 and spent > SLOW_SECONDS
    best = {other: min(each) for other, each in times.items()}
    rivals = [best[other] for other in best if other != OURS and other not in case.context]
    if name in case.context:
        return runs >= 3 and spent > SLOW_SECONDS / 2
    if best[name] > FAR_BEHIND * min(rivals):
        return runs >= 3 or spent > SLOW_SECONDS / 4
    is_clear = best[name] > 2 * (case.floor or 1) * best[OURS]
    return spent > (SLOW_SECONDS if is_clear or runs >= 3 else 4 * SLOW_SECONDS)


def _serial_share(suite: str, case: Case, seed: int) -> float:
    """Return the time in which only one of two CPUs works, as a share of the time on one CPU.

    That time is twice the elapsed time less the CPU time. It includes waiting for a last task.
    Unlike Amdahl's law on two timings, it does not take contention for memory to be serial work.
    Other processes can only add to either time, so the least of five runs counts.
    """
    on_one, on_two = (
        list(islice(_run_in_new_processes(suite, case, OURS, seed, cpus=cpus), 5))
        for cpus in (1, 2)
    )
    serial = min(2 * run.seconds - run.cpu_seconds for run in on_two)
    return serial / min(run.seconds for run in on_one)


def _run_here(contender: Contender) -> Iterator[Run]:
    """Yield runs in this process. A quick call is repeated, and its mean time taken."""
    call = contender()
    result, seconds = _once(call)
    if seconds > SLOW_SECONDS:  # That is too long to spend on warming up.
        yield Run(result, seconds)
    repeats = 1
    while True:
        with _silenced():
            seconds = timeit.timeit(call, number=repeats)
        if seconds < BATCH_SECONDS / 2:
            repeats = int(repeats * min(100, BATCH_SECONDS / seconds))
        else:
            yield Run(result, seconds / repeats)


def _run_in_new_processes(
    suite: str, case: Case, name: str, seed: int, *, cpus: int | None
) -> Iterator[Run]:
    """Yield runs, each from a process that calls `_run_as_child` on so many CPUs, or on all."""
    allowed = sorted(os.sched_getaffinity(0))[:cpus]
    confinement = ["taskset", "-c", ",".join(map(str, allowed))] if cpus else []
    command = [*confinement, sys.executable, "-m", __name__, suite, case.name, name, str(seed)]
    environment = os.environ | ({"BOXSCORE_SIMD": case.simd} if case.simd else {})
    while True:
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment)
        yield Run(*pickle.loads(done.stdout))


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
    """Return the peak memory of this process, or of a child if that is larger.

    For this process, `ru_maxrss` would include the peak of the parent before exec.
    """
    line = next(x for x in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in x)
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(int(line.split()[1]), children) / 1024


def _run_as_child(suite: str, case_name: str, name: str, seed: str) -> None:
    """Time one call, and pickle the fields of its `Run` to standard output."""
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Some rivals print from native code.
    case = next(case for case in cases(suite, int(seed)) if case.name == case_name)
    call = case.contenders[name]()
    warnings.simplefilter("ignore")  # They would be repeated in every round.
    time.sleep(case.pause)
    cpu_start = time.process_time()
    result, seconds = _once(call)
    cpu_seconds = time.process_time() - cpu_start
    with answer:
        pickle.dump((result, seconds, _peak_mb(), cpu_seconds), answer)


if __name__ == "__main__":
    _run_as_child(*sys.argv[1:])
