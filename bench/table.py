"""The Markdown rows of the benchmark table."""

import math
from collections.abc import Mapping

from bench.harness import OURS, Case, Timing

HEADER = "| Case | boxscore | Fastest rival | Ratio | Floor | Others |\n|---|--:|---|--:|--:|---|"


def row(case: Case, timings: Mapping[str, Timing]) -> str:
    """Format a case's row. A case without a floor or without a rival leaves those cells empty."""
    others = sorted(set(timings) - {OURS}, key=lambda name: timings[name].seconds)
    fastest = ratio = floor = ""
    if rivals := _rivals(case, timings):
        others.remove(rivals[0])
        fastest = f"{rivals[0]} {_format_timing(timings[rivals[0]])}"
        ratio = f"**{_speedup(case, timings):.1f}x**"
        floor = "" if case.floor is None else f"{case.floor:.3g}x"
        if case.memory_ceiling is not None:
            ratio += f" in {_memory_ratio(case, timings):.2f}"
            floor += f" in {case.memory_ceiling:g}"
    rest = ", ".join(f"{name} {_format_timing(timings[name])}" for name in others)
    cells = case.name, _format_timing(timings[OURS]), fastest, ratio, floor, rest
    return f"| {' | '.join(cells)} |"


def misses_floor(case: Case, timings: Mapping[str, Timing]) -> bool:
    """Return whether boxscore is too slow, or takes too much memory."""
    if not _rivals(case, timings):
        return False
    if case.memory_ceiling is not None and _memory_ratio(case, timings) > case.memory_ceiling:
        return True
    return case.floor is not None and _speedup(case, timings) < case.floor


def _rivals(case: Case, timings: Mapping[str, Timing]) -> list[str]:
    """List the contenders that do our job, the fastest first."""
    names = set(timings) - {OURS, *case.context}
    return sorted(names, key=lambda name: timings[name].seconds)


def _speedup(case: Case, timings: Mapping[str, Timing]) -> float:
    return timings[_rivals(case, timings)[0]].seconds / timings[OURS].seconds


def _memory_ratio(case: Case, timings: Mapping[str, Timing]) -> float:
    leanest = min(timings[name].peak_mb or math.nan for name in _rivals(case, timings))
    return (timings[OURS].peak_mb or math.nan) / leanest


def _format_timing(timing: Timing) -> str:
    if timing.seconds >= 1:
        text = f"{timing.seconds:.3g} s"
    elif timing.seconds >= 1e-3:
        text = f"{timing.seconds * 1e3:.3g} ms"
    else:
        text = f"{timing.seconds * 1e6:.3g} µs"
    if timing.peak_mb:
        serial = "" if timing.serial_share is None else f", {timing.serial_share:.0%} serial"
        text += f" ({timing.peak_mb:.0f} MB{serial})"
    if not timing.agrees:
        text += " (differs)"
    return text
