"""Error bars for ECE.

ECE is the sum over bins of |gap|, where a bin's gap is (hits - summed confidence) / N. The gaps are
unbiased, but their absolute values turn noise into error, and a plain bootstrap adds that bias a
second time. So the bootstrap supplies only the noise, and the interval holds each true ECE which,
with that noise on top, could have given the measured one.
"""

from collections.abc import Mapping

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.resampling.intervals import Interval, Intervals, Resampling

METHOD = "inverted bootstrap test"


def calibration_intervals(
    cells: Floats, metrics: Mapping[str, float], resampling: Resampling
) -> Intervals:
    cells = cells[cells[:, :, 0].any(axis=1)]
    if len(cells) == 0:
        undefined = Interval(np.nan, np.nan, np.nan)
        return Intervals({"ECE": undefined, "accuracy": undefined}, resampling, METHOD)

    misses, hits = cells[:, 0], cells[:, 1]
    gaps = (hits[:, 0] - hits[:, 1] - misses[:, 1]) / cells[:, :, 0].sum()
    resampled_gaps, accuracies = _resample(cells, resampling)
    noise = resampled_gaps - gaps
    ece, tail = metrics["ECE"], (1 - resampling.level) / 2

    # Noise adds most where a bin's true gap is zero. The lower end must allow for the most bias,
    # so there the gaps that are within their noise count as zero.
    clarity = abs(gaps) / np.maximum(noise.std(axis=0), 1e-300)
    clear_gaps = np.where(clarity >= min(2, clarity.max()), gaps, 0)
    low = _true_ece(ece, clear_gaps, noise, 1 - tail)
    high = _true_ece(ece, gaps, noise, tail)
    intervals = {
        "ECE": Interval(ece, min(low, ece), max(high, ece)),
        "accuracy": resampling.percentile_interval(metrics["accuracy"], accuracies),
    }
    return Intervals(intervals, resampling, METHOD)


def _resample(cells: Floats, resampling: Resampling) -> tuple[Floats, Floats]:
    """Return the gaps and the accuracy of each resample.

    How many samples a resample draws from each cell is multinomial. The sum of their confidences,
    which lie close together, is taken as normal.
    """
    rng = np.random.default_rng(resampling.seed)
    count, total, squares = np.moveaxis(cells, -1, 0)
    mean = total / np.maximum(count, 1)
    variance = np.maximum(squares / np.maximum(count, 1) - mean**2, 0)
    size = int(count.sum())
    drawn = rng.multinomial(size, count.ravel() / size, resampling.resamples).reshape(
        -1, *count.shape
    )
    confidence = rng.normal(drawn * mean, np.sqrt(drawn * variance)).sum(axis=2)
    hits = drawn[:, :, 1]
    return (hits - confidence) / size, hits.sum(axis=1) / size


def _true_ece(measured: float, pattern: Floats, noise: Floats, quantile: float) -> float:
    """Find the ECE, of gaps in proportion to `pattern`, that has `measured` at this quantile."""
    pattern = pattern if pattern.any() else np.ones_like(pattern)
    unit = pattern / abs(pattern).sum()
    low, high = 0.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        if np.quantile(abs(middle * unit + noise).sum(axis=1), quantile) < measured:
            low = middle
        else:
            high = middle
    return low
