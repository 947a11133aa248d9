"""Judging confidence intervals over many drawn test sets."""

from collections import defaultdict

import numpy as np

DRAWS = 500


class Coverage:
    """How often each figure's interval holds the figure's mean over all draws, and its width.

    The width is the mean, as a multiple of the ideal: the range of the central 95% of the draws'
    figures. Draws without an interval count towards the target, and are not judged.
    """

    def __init__(self) -> None:
        self._intervals: dict[str, list[tuple[float, float, float]]] = defaultdict(list)

    def add(self, name: str, estimate: float, low: float, high: float) -> None:
        self._intervals[name].append((estimate, low, high))

    def __str__(self) -> str:
        return "\n".join(f"{self._judge(name)}  {name}" for name in self._intervals)

    def _judge(self, name: str) -> str:
        estimates, low, high = np.array(self._intervals[name]).T
        target = np.nanmean(estimates)
        ideal_low, ideal_high = np.nanquantile(estimates, [0.025, 0.975])
        has_interval = ~np.isnan(low)
        low, high = low[has_interval], high[has_interval]
        holds = np.mean((low <= target) & (target <= high))
        return f"{holds:6.1%}  {np.mean(high - low) / (ideal_high - ideal_low):4.2f}x"
