"""Confidence intervals for the ECE and the accuracy of the population."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.calibration.bins import Bins, Outcomes
from boxscore.calibration.ece_bounds import ece_bounds
from boxscore.resampling.groups import ImageGroups
from boxscore.resampling.intervals import Interval, Intervals, Resampling
from boxscore.resampling.student import t_quantile

METHOD = "inverted simulation test for ECE, Clopper-Pearson for accuracy"


class DesignEffects(NamedTuple):
    """The factors by which dependence between the samples raises each metric's variance."""

    ece: float = 1.0
    accuracy: float = 1.0


def calibration_intervals(
    bins: Bins, metrics: Mapping[str, float], effects: DesignEffects, resampling: Resampling
) -> Intervals:
    """Return the intervals, as from independent samples that are fewer by the design effects."""
    ece, accuracy = metrics["ECE"], metrics["accuracy"]
    samples = bins.sums.samples.sum()
    if samples == 0 or math.isinf(effects.ece):
        reason = "there are no samples" if samples == 0 else "all samples are in one group"
        intervals = {name: Interval(metrics[name], np.nan, np.nan) for name in ("ECE", "accuracy")}
        return Intervals(intervals, resampling, METHOD, dict.fromkeys(intervals, reason))

    of_ece = ece_bounds(bins.sums, ece, effects.ece, resampling.level, resampling.seed)
    of_accuracy = clopper_pearson(accuracy, samples / effects.accuracy, resampling.level)
    intervals = {"ECE": Interval(ece, *of_ece), "accuracy": Interval(accuracy, *of_accuracy)}
    return Intervals(intervals, resampling, METHOD)


def clopper_pearson(share: float, trials: float, level: float) -> tuple[float, float]:
    """Return the exact interval of a binomial share. The number of trials need not be whole."""
    hits, misses = share * trials, (1 - share) * trials
    tail = (1 - level) / 2
    low = _beta_quantile(tail, hits, misses + 1) if hits > 0 else 0.0
    high = 1 - _beta_quantile(tail, misses, hits + 1) if misses > 0 else 1.0
    return low, high


def design_effects(
    outcomes: Outcomes, bins: Bins, closed: str, groups: ImageGroups, level: float
) -> DesignEffects:
    """Measure how much more the sums vary between groups than between independent samples."""
    if groups.groups < 2:
        return DesignEffects(math.inf, math.inf)
    confidence = outcomes.confidence.astype(np.float64)
    correct = outcomes.correct.astype(np.float64)
    in_bin = bins.edges[1:-1].searchsorted(confidence, "left" if closed == "right" else "right")
    residuals = correct - confidence
    gaps = bins.sums.hits - bins.sums.confidence
    if not np.allclose(np.bincount(in_bin, residuals, len(gaps)), gaps, atol=1e-9 * len(correct)):
        raise InputError("the scores or labels have changed since their ECE was measured")

    # Dependence raises both the noise in each bin, which biases ECE, and the noise of their sum.
    one_column = np.zeros_like(in_bin)
    of_each_bin = _design_effect(residuals, in_bin, groups)
    of_their_sum = _design_effect(np.sign(gaps)[in_bin] * residuals, one_column, groups)
    of_accuracy = _design_effect(correct, one_column, groups)

    # These variances are themselves estimates, which Student's t allows for.
    z = NormalDist().inv_cdf((1 + level) / 2)
    widening = (t_quantile(level, groups.groups - 1) / z) ** 2
    return DesignEffects(widening * max(of_each_bin, of_their_sum), widening * of_accuracy)


def _design_effect(values: Floats, columns: Array, groups: ImageGroups) -> float:
    """Return the variance of the columns' sums, as a multiple of that for independent samples."""
    samples = len(values)
    totals = np.bincount(columns, values)
    independent = values @ values - totals @ totals / samples
    if independent <= 1e-9 * (values @ values):  # Without any variance, a cluster is one trial.
        return samples / groups.clusters
    cells = groups.group * len(totals) + columns
    by_group = np.bincount(cells, values, groups.groups * len(totals)).reshape(groups.groups, -1)
    expected = np.outer(np.bincount(groups.group) / samples, totals)
    grouped = np.square(by_group - expected).sum() * groups.groups / (groups.groups - 1)
    return max(float(grouped / independent), 1.0)


def _beta_quantile(probability: float, a: float, b: float) -> float:
    """Return a quantile of the beta distribution, by integrating the density of its logit."""
    spread = math.sqrt(1 / a + 1 / b) + 1 / a + 1 / b  # Covers the normal and exponential tails.
    edges = math.log(a / b) + spread * np.linspace(-20, 20, 8001)
    logits = (edges[:-1] + edges[1:]) / 2
    log_density = a * logits - (a + b) * np.logaddexp(0, logits)
    mass = np.cumsum(np.exp(log_density - log_density.max()))
    logit = np.interp(probability * mass[-1], mass, edges[1:])
    return float(np.exp(-np.logaddexp(0, -logit)))
