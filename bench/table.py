"""The Markdown rows of the benchmark table."""

from collections.abc import Mapping

from bench.harness import OURS, Case, Timing

HEADER = "| Case | boxscore | Fastest rival | Ratio | Floor | Others |\n|---|--:|---|--:|--:|---|"


def row(case: Case, timings: Mapping[str, Timing]) -> str:
    """Format a case's row. A case without a floor or without a rival leaves those cells empty."""
    ours = timings[OURS]
    others = sorted(set(timings) - {OURS}, key=lambda name: timings[name].seconds)
    rivals = [name for name in others if name not in case.context]
    fastest = ratio = floor = ""
    if rivals:
        name = rivals[0]
        others.remove(name)
        fastest = f"{name} {_format_timing(timings[name])}"
        ratio = f"**{timings[name].seconds / ours.seconds:.1f}x**"
        floor = "" if case.floor is None else f"{case.floor:g}x"
    rest = ", ".join(f"{name} {_format_timing(timings[name])}" for name in others)
    cells = case.name, _format_timing(ours), fastest, ratio, floor, rest
    return f"| {' | '.join(cells)} |"


def _format_timing(timing: Timing) -> str:
    if timing.seconds >= 1:
        text = f"{timing.seconds:.3g} s"
    elif timing.seconds >= 1e-3:
        text = f"{timing.seconds * 1e3:.3g} ms"
    else:
        text = f"{timing.seconds * 1e6:.3g} µs"
    if timing.peak_mb:
        text += f" ({timing.peak_mb:.0f} MB)"
    if not timing.agrees:
        text += " (differs)"
    return text
