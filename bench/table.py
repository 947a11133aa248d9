"""The Markdown rows of the benchmark table."""

from collections.abc import Mapping

from bench.harness import OURS, Case, Timing

HEADER = "| Case | boxscore | Fastest rival | Ratio | Floor | Others |\n|---|--:|---|--:|--:|---|"


def row(case: Case, timings: Mapping[str, Timing]) -> str:
    ours = timings[OURS]
    others = sorted(set(timings) - {OURS}, key=lambda name: timings[name].seconds)
    best = next((name for name in others if name not in case.context), None)
    cells = [
        case.name,
        _figures(ours),
        f"{best} {_figures(timings[best])}" if best else "",
        f"**{timings[best].seconds / ours.seconds:.1f}x**" if best else "",
        f"{case.floor:g}x" if best and case.floor else "",
        ", ".join(f"{name} {_figures(timings[name])}" for name in others if name != best),
    ]
    return f"| {' | '.join(cells)} |"


def _figures(timing: Timing) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
    unit, scale = next((pair for pair in units if timing.seconds >= pair[1]), units[-1])
    memory = f" ({timing.peak_mb:.0f} MB)" if timing.peak_mb else ""
    return f"{timing.seconds / scale:.3g} {unit}{memory}{'' if timing.agrees else ' (differs)'}"
