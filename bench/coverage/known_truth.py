"""Judge confidence intervals whose target is a population's known figure."""

import numpy as np

from boxscore.resampling.intervals import Interval


def judge(intervals: list[Interval], truth: float) -> str:
    """Say how often the intervals hold `truth`, and their mean width as a multiple of the ideal.

    The ideal is the range of the central 95% of the estimates. An interval holds its estimate, so
    if the estimates are biased away from the truth, the ideal reaches to the truth.
    """
    estimates, low, high = np.transpose(intervals)
    if np.isnan(low).all():
        return "  no interval"
    ideal_low, ideal_high = np.quantile(estimates, [0.025, 0.975])
    ideal = max(ideal_high, truth) - min(ideal_low, truth)
    holds = np.mean((low <= truth) & (truth <= high))
    return f"{holds:6.1%}  {np.mean(high - low) / ideal:4.2f}x"
