"""Settings of the compiled core: threads and SIMD. Importing this applies the environment's."""

import os
import sys

from boxscore import _core
from boxscore._utils.cpu_quota import cpu_quota
from boxscore._utils.errors import InputError, as_count


def set_num_threads(n: int | None) -> None:
    """Set how many threads a call may use. The number of threads never changes a result.

    Args:
        n: The number of threads, or None for the default. The default is BOXSCORE_NUM_THREADS if
            that is set. Otherwise it is the number of CPUs that the process may run on, but no
            more than the container's CPU quota or OMP_NUM_THREADS allows.

    Raises:
        InputError: If `n` or BOXSCORE_NUM_THREADS is not a positive integer.

    >>> set_num_threads(2)
    >>> build_info()["threads"]
    2
    >>> set_num_threads(None)
    """
    if n is None:
        _core.set_default_thread_limit(_default_thread_limit())
        count = _threads_from_environment()
    else:
        count = as_count(n, "n")
    _core.set_num_threads(min(count, sys.maxsize))


def build_info() -> dict[str, object]:
    """Describe this build and its settings, for a bug report or a benchmark.

    Returns:
        The `version`, the `compiler`, the `simd` target in use, the targets that this CPU supports
        (`simd_available`), and the number of `threads` that a call may use.

    >>> "baseline" in build_info()["simd_available"]
    True
    """
    return {
        "version": _core.__version__,
        "compiler": _core.compiler,
        "simd": _core.simd_target(),
        "simd_available": _core.simd_targets(),
        "threads": _core.num_threads(),
    }


def _threads_from_environment() -> int:
    """Return BOXSCORE_NUM_THREADS, or 0, which the core takes as its default, if that is unset."""
    text = os.environ.get("BOXSCORE_NUM_THREADS", "").strip()
    if not text:
        return 0
    if not _is_positive_integer(text):
        raise InputError(f"BOXSCORE_NUM_THREADS must be an integer of at least 1, got {text!r}")
    return int(text)


def _default_thread_limit() -> int:
    """Return the most threads that both the CPU quota and OMP_NUM_THREADS allow."""
    limits = [sys.maxsize]
    quota = cpu_quota()
    if quota is not None:
        limits.append(max(1, int(quota)))
    # The variable may list a count for each level of nesting. OpenMP ignores a bad value too.
    openmp_threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if _is_positive_integer(openmp_threads):
        limits.append(int(openmp_threads))
    return min(limits)


def _is_positive_integer(text: str) -> bool:
    return text.isdecimal() and int(text) > 0


def _is_boxscore_command() -> bool:
    """Return whether this process was started as `boxscore` or as `python -m boxscore`."""
    if sys.argv[0] == "-m":  # Python has yet to find the module, whose name precedes its arguments.
        return sys.orig_argv[-len(sys.argv)].removeprefix("-m") == "boxscore"
    return os.path.basename(sys.argv[0]).removesuffix(".exe") == "boxscore"


def _apply_environment() -> None:
    try:
        set_num_threads(None)
        if forced_target := os.environ.get("BOXSCORE_SIMD"):
            _core.choose_simd_target(forced_target)
    except InputError as error:
        if not _is_boxscore_command():
            raise
        # The package is imported before any of the command's own code, which could catch this.
        print(f"boxscore: error: {error}", file=sys.stderr)
        sys.exit(2)


_apply_environment()
