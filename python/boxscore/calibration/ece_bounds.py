"""The confidence interval of ECE.

ECE is the weighted mean of |gap|, where a bin's gap is its accuracy minus its confidence. The
absolute values turn noise into error, so the measured ECE is biased upwards, and resampling the
data would add that bias a second time. The interval therefore holds each true ECE under which
simulated test sets could have given the measured one. As the simulation draws from the candidate
accuracies and not the observed ones, it also works when no prediction is wrong.

The bias depends on how a true ECE is spread over the bins: noise adds most where a gap is zero.
Each end takes the cautious spread. The lower end keeps the clearest gaps and closes the others,
and the upper end spreads the gaps as evenly as the data allows.

The net gap, which is the accuracy minus the confidence of all samples, has no such bias and is
never larger than the ECE. It rules out low values sooner where a model errs one way throughout.
"""

import itertools
import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.progress import with_progress
from boxscore.calibration.bins import BinSums

SIMULATIONS = 1000
"""The test sets simulated for each candidate. Their noise moves an end by about 2% of the width."""

ROUNDING = 1e-12
"""Outcomes are discrete, so a simulated figure often equals the measured one but for this."""


def ece_bounds(
    sums: BinSums, measured: float, design_effect: float, level: float, seed: int
) -> tuple[float, float]:
    """Return the ends of the interval, which always holds the measured ECE.

    `design_effect` is the factor by which dependence between the samples raises the variance.
    """
    bins = _SimulatedBins(sums, design_effect, seed)
    tail = (1 - level) / 2
    critical_z = NormalDist().inv_cdf(1 - tail)
    measured_net_gap = abs(bins.shares @ bins.gaps)

    def is_too_low(gaps: Floats, tail_of_net_gap: float = tail) -> bool:
        simulated = bins.simulate(gaps)
        highest_ece = np.quantile(simulated.ece, 1 - tail)
        highest_net_gap = bins.ece(gaps) + np.quantile(simulated.net_noise, 1 - tail_of_net_gap)
        excess = max(measured - highest_ece, measured_net_gap - highest_net_gap)
        return bool(excess > ROUNDING)

    def lowest_ece(gaps: Floats) -> float:
        return float(np.quantile(bins.simulate(gaps).ece, tail)) - ROUNDING

    def is_too_high(gaps: Floats) -> bool:
        return lowest_ece(gaps) > measured

    low = 0.0
    # The net gap of a calibrated model can stray either way, so each way gets half the tail.
    if is_too_low(np.zeros_like(bins.gaps), tail_of_net_gap=tail / 2):
        low = bins.ece(_first_rejected(bins.concentrated_gaps, is_too_low, bins))

    widest = _first_rejected(lambda step: bins.spread_gaps(step, critical_z), is_too_high, bins)
    # Where every accuracy has reached 0 or 1, the gaps can still grow through the confidences.
    beyond_accuracies = max(measured - lowest_ece(widest), 0)
    high = min(bins.ece(widest) + beyond_accuracies, 1.0)
    return min(low, measured), max(high, measured)


class _Simulated(NamedTuple):
    """What is measured on each simulated test set."""

    ece: Floats
    net_noise: Floats
    """The error of the net gap, counted in the direction of the observed net gap."""


class _SimulatedBins:
    """The bins that are not empty, and test sets drawn from them with any given true gaps."""

    def __init__(self, sums: BinSums, design_effect: float, seed: int) -> None:
        filled = BinSums(*(column[sums.samples > 0] for column in sums))
        self.shares = filled.samples / filled.samples.sum()
        self.trials = np.maximum(filled.samples / design_effect, 1).round().astype(np.int64)
        self.confidence = np.clip(filled.confidence / filled.samples, 0, 1)
        self.accuracy = filled.hits / filled.samples
        self.gaps = self.accuracy - self.confidence
        midpoint = (self.accuracy + self.confidence) / 2
        noise = np.sqrt(midpoint * (1 - midpoint) / self.trials)
        self.z_scores = abs(self.gaps) / np.maximum(noise, np.finfo(float).tiny)

        # A bin's mean confidence varies too: partly along with its accuracy, partly on its own.
        self._confidence_slope, variance = _regress_confidence_on_outcome(filled)
        rng = np.random.default_rng(seed)
        shape = SIMULATIONS, len(self.shares)
        self._confidence_noise = rng.normal(0, np.sqrt(variance / self.trials), shape)
        self._share_noise = rng.normal(0, math.sqrt(1 / self.trials.sum()), SIMULATIONS)
        self._outcome_seed = rng.integers(2**63)

        # The simulation cannot tell apart two ECEs that are closer than this.
        noise_of_sum = max(math.hypot(*(self.shares * noise)), 1 / self.trials.sum())
        self.resolution = noise_of_sum / math.sqrt(SIMULATIONS)

    def ece(self, gaps: Floats) -> float:
        """Return the true ECE for these gaps."""
        return float(self.shares @ abs(gaps))

    def simulate(self, gaps: Floats) -> _Simulated:
        """Draw test sets with these true gaps."""
        accuracy = np.clip(self.confidence + gaps, 0, 1)
        rng = np.random.default_rng(self._outcome_seed)
        hits = rng.binomial(self.trials, accuracy, self._confidence_noise.shape)
        accuracy_noise = hits / self.trials - accuracy
        gap_noise = accuracy_noise * (1 - self._confidence_slope) - self._confidence_noise
        ece = abs(gaps + gap_noise) @ self.shares + self._noise_from_shares(abs(gaps))
        net_noise = gap_noise @ self.shares + self._noise_from_shares(gaps)
        return _Simulated(ece, np.sign(self.shares @ self.gaps) * net_noise)

    def _noise_from_shares(self, values: Floats) -> Floats:
        """Return how a mean over the bins varies because their numbers of samples do."""
        variance = self.shares @ (values - self.shares @ values) ** 2
        return math.sqrt(variance) * self._share_noise

    def concentrated_gaps(self, step: float) -> Floats:
        """Shrink the observed gaps, the least clear ones fastest, until none is left at step 1."""
        threshold = step * self.z_scores.max()
        is_kept = self.z_scores > threshold
        gaps = np.zeros_like(self.gaps)
        gaps[is_kept] = self.gaps[is_kept] * (1 - (threshold / self.z_scores[is_kept]) ** 2)
        return gaps

    def spread_gaps(self, step: float, critical_z: float) -> Floats:
        """Give every bin a gap of equally many standard errors, which grow with the step.

        At step 1 each accuracy is 0 or 1. A significant gap is never smaller than it was observed.
        """
        # Each gap opens to the side where the bin's interval for the accuracy reaches farthest.
        center, _ = _wilson(self.accuracy, self.trials, critical_z)
        sign = np.where(center > self.confidence, 1, -1)
        center, margin = _wilson(self.confidence, self.trials, math.tan(step * math.pi / 2))
        even = abs(center + sign * margin - self.confidence)
        significant = np.where(self.z_scores > critical_z, sign * self.gaps, 0)
        return sign * np.maximum(even, significant)


def _first_rejected(
    candidate: Callable[[float], Floats],
    is_rejected: Callable[[Floats], bool],
    bins: _SimulatedBins,
) -> Floats:
    """Bisect for the first step from 0 to 1 whose gaps are rejected, or else take the last."""
    accepted, rejected = 0.0, 1.0
    for _ in with_progress(itertools.count(), 0, "candidate", show=True):
        middle = (accepted + rejected) / 2
        bracket = abs(bins.ece(candidate(rejected)) - bins.ece(candidate(accepted)))
        if bracket <= bins.resolution or middle in (accepted, rejected):
            break
        if is_rejected(candidate(middle)):
            rejected = middle
        else:
            accepted = middle
    return candidate(rejected)


def _wilson(share: Floats, trials: Array, z: float) -> tuple[Floats, Floats]:
    """Return the center and half the width of the shares within z standard errors of `share`."""
    pull = z**2 / trials
    center = (share + pull / 2) / (1 + pull)
    return center, np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)


def _regress_confidence_on_outcome(sums: BinSums) -> tuple[Floats, Floats]:
    """Return for each bin the slope of that regression, and the variance that it leaves."""
    accuracy = sums.hits / sums.samples
    confidence = sums.confidence / sums.samples
    covariance = sums.confidence_of_hits / sums.samples - accuracy * confidence
    variance_of_outcome = accuracy * (1 - accuracy)
    slope = covariance / np.where(variance_of_outcome > 0, variance_of_outcome, np.inf)
    variance = sums.squared_confidence / sums.samples - confidence**2
    return slope, np.maximum(variance - slope * covariance, 0)
