"""Settings of the compiled core."""

import os

from boxscore import _core
from boxscore._utils.errors import as_count

if _forced_target := os.environ.get("BOXSCORE_SIMD"):
    _core.choose_simd_target(_forced_target)


def set_num_threads(n: int | None) -> None:
    """Let a call use up to `n` threads. None restores the default: every CPU the process may use.

    The number of threads never changes a result.
    """
    _core.set_num_threads(0 if n is None else as_count(n, "n"))


def build_info() -> dict[str, object]:
    """Describe this build: version, compiler, SIMD targets and number of threads."""
    return {
        "version": _core.__version__,
        "compiler": _core.compiler,
        "simd": _core.simd_target(),
        "simd_available": _core.simd_targets(),
        "threads": _core.num_threads(),
    }
