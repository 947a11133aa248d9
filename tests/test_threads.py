"""How many threads are used, and on which CPUs."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import boxscore
from boxscore._utils import runtime
from boxscore._utils.cpu_quota import cpu_quota

THREAD_VARIABLES = ("BOXSCORE_NUM_THREADS", "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES")
CPUS = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs Linux and two CPUs")


@pytest.fixture
def default_threads(monkeypatch):
    """Return a function that gives the default number of threads under a quota and variables."""

    def measure(quota=None, **variables):
        monkeypatch.setattr(runtime, "cpu_quota", lambda: quota)
        for name in THREAD_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        boxscore.set_num_threads(None)
        return boxscore.build_info()["threads"]

    yield measure
    monkeypatch.undo()
    boxscore.set_num_threads(None)


def test_set_num_threads(threads):
    assert boxscore.build_info()["threads"] == threads
    for count in 0, 2.0, True, "2", np.array([2, 2]), np.array(2.5):
        with pytest.raises(boxscore.InputError, match="an integer of at least 1"):
            boxscore.set_num_threads(count)


def test_the_default_keeps_within_the_quota_and_omp_num_threads(default_threads):
    cpus = default_threads()
    assert default_threads(quota=0.2) == default_threads(quota=1.9) == 1
    assert default_threads(quota=2.0) == min(cpus, 2)
    assert default_threads(OMP_NUM_THREADS="1") == default_threads(OMP_NUM_THREADS="1,8") == 1
    assert default_threads(quota=1.0, OMP_NUM_THREADS="2") == 1
    assert default_threads(quota=1e4, OMP_NUM_THREADS="10000") == cpus
    for value in ("", "0", "-1", "many"):
        assert default_threads(OMP_NUM_THREADS=value) == cpus


def test_boxscore_num_threads_overrides_the_default(default_threads):
    assert default_threads(quota=1.0, OMP_NUM_THREADS="1", BOXSCORE_NUM_THREADS=" 7 ") == 7
    boxscore.set_num_threads(3)
    assert boxscore.build_info()["threads"] == 3
    assert default_threads(quota=1.0, BOXSCORE_NUM_THREADS="") == 1


@pytest.mark.parametrize("value", ["0", "-2", "1.5", "all", "²"])
def test_a_bad_boxscore_num_threads_is_an_error(default_threads, value):
    with pytest.raises(boxscore.InputError, match=f"BOXSCORE_NUM_THREADS must be .* got '{value}'"):
        default_threads(BOXSCORE_NUM_THREADS=value)


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("group", "mounted_root", "quotas", "expected"),
    [
        ("/", "/", {".": 2.5}, 2.5),
        ("/", "/", {".": None}, None),
        ("/pod/box", "/", {"pod": 3, "pod/box": None}, 3),
        ("/pod/box", "/", {"pod": 3, "pod/box": 8, "other": 1}, 3),
        ("/pod/box", "/", {"pod": 3, "pod/box": 0.5}, 0.5),
        ("/docker/abc", "/docker/abc", {".": 4}, 4),
        ("/docker/abc/job", "/docker/abc", {".": 4, "job": 2}, 2),
        ("/", "/docker/abc", {".": 4}, 4),
    ],
)
def test_cpu_quota(tmp_path, version, group, mounted_root, quotas, expected):
    mount_point = tmp_path / "cgroups"
    for name, cpus in quotas.items():
        folder = mount_point / name
        folder.mkdir(parents=True, exist_ok=True)
        microseconds = None if cpus is None else int(cpus * 50_000)
        if version == 2:
            (folder / "cpu.max").write_text(f"{microseconds or 'max'} 50000\n")
        else:
            (folder / "cpu.cfs_quota_us").write_text(f"{microseconds or -1}\n")
            (folder / "cpu.cfs_period_us").write_text("50000\n")
    membership = f"0::{group}" if version == 2 else f"4:cpuset:/other\n3:cpu,cpuacct:{group}"
    filesystem = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,cpuacct"
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / "mountinfo").write_text(
        "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"37 25 0:33 {mounted_root} {mount_point} rw shared:4 - {filesystem}\n"
    )
    assert cpu_quota(str(tmp_path)) == expected


def test_there_is_no_quota_without_cgroups(tmp_path):
    assert cpu_quota(str(tmp_path)) is None


def run_with_bound_openmp(code):
    """Run code in a new interpreter, in which loading OpenMP binds the main thread to one CPU."""
    environment = {name: os.environ[name] for name in os.environ if name not in THREAD_VARIABLES}
    return subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(code)],
        text=True,
        timeout=120,
        env=environment | {"OMP_PROC_BIND": "true", "OPENBLAS_NUM_THREADS": "1"},
    ).strip()


LOAD_OPENMP = "import ctypes; ctypes.CDLL('libgomp.so.1')"  # as importing torch does


@needs_two_cpus
@pytest.mark.parametrize(
    "imports", [f"{LOAD_OPENMP}; import boxscore", f"import boxscore; {LOAD_OPENMP}"]
)
def test_threads_leave_the_cpu_that_openmp_binds_the_main_thread_to(imports):
    code = f"""
    import os, threading
    os.sched_setaffinity(0, {CPUS[:2]})
    {imports}
    import numpy as np
    print(boxscore._core.num_threads(), len(os.sched_getaffinity(0)))

    def watch_other_threads():
        known = {{os.getpid(), threading.get_native_id()}}
        while len(affinities) < 5:
            for thread in set(map(int, os.listdir("/proc/self/task"))) - known:
                try:
                    affinities[thread] = sorted(os.sched_getaffinity(thread))
                except ProcessLookupError:
                    pass

    # A new thread is kept off its parent's CPU for a moment, so one look is not enough.
    affinities = {{}}
    watcher = threading.Thread(target=watch_other_threads)
    watcher.start()
    boxscore.set_num_threads(2)
    while watcher.is_alive():
        boxscore.box_iou(np.ones((2000, 4)), np.ones((2000, 4)))
    print(max(affinities.values(), key=len), len(os.sched_getaffinity(0)))
    """
    threads = 2 if (cpu_quota() or 2) >= 2 else 1
    assert run_with_bound_openmp(code) == f"{threads} 1\n{CPUS[:2]} 1"


@needs_two_cpus
@pytest.mark.parametrize("steps", ["{confine}; {load}", "{load}; {confine}"])
def test_an_affinity_that_the_user_chose_is_respected(steps):
    steps = steps.format(confine=f"os.sched_setaffinity(0, [{CPUS[1]}])", load=LOAD_OPENMP)
    code = f"import os, boxscore; {steps}; print(boxscore.build_info()['threads'])"
    assert run_with_bound_openmp(code) == "1"


def peak_memory(job, threads):
    """Return the peak resident kilobytes of a new interpreter that runs `job`."""
    code = f"""
    import numpy as np, boxscore
    from boxscore import masks
    boxscore.set_num_threads({threads})
    rng = np.random.default_rng(0)
    {job}
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    return int(subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], timeout=120))


MEMORY_JOBS = {
    "box_iou": "boxscore.box_iou(np.ones((200, 4)), np.ones((50_000, 4)))",
    "rotated_iou": "boxscore.rotated_iou(*[np.ones((n, 5), 'f4') for n in (96, 40_000)])",
    "masks": "masks.merge(masks.boundary(rng.integers(2, size=(96, 400, 400), dtype='u1')))",
}


@pytest.mark.limits_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
@pytest.mark.parametrize("job", MEMORY_JOBS.values(), ids=MEMORY_JOBS)
def test_memory_does_not_grow_with_threads(job):
    assert peak_memory(job, threads=96) < 2 * peak_memory(job, threads=2)
