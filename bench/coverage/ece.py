"""How often the 95% intervals of calibration hold the true value.

Each population is a distribution of confidence and a known chance of being right at each
confidence, so its true figures come from an integral.
"""

from collections.abc import Callable

import numpy as np

import boxscore

TRIALS = 400
SIZES = (200, 5_000)
CHANCES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "calibrated": lambda confidence: confidence,
    "slightly overconfident": lambda confidence: confidence**1.1,
    "overconfident": lambda confidence: confidence**2,
    "wrong in the top bin": lambda confidence: confidence - 0.1 * (confidence > 14 / 15),
}


def confidence_at(rank: np.ndarray) -> np.ndarray:
    """Half of the confidences lie above 0.87, as a good classifier's do."""
    return rank**0.2


def true_figures(chance: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
    confidence = confidence_at((np.arange(10**6) + 0.5) / 10**6)
    gaps = np.bincount((confidence * 15).astype(int), chance(confidence) - confidence)
    return {"ECE": abs(gaps).sum() / len(confidence), "accuracy": chance(confidence).mean()}


def simulate(seed: int, trials: int = TRIALS) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    coverage = {}
    for population, chance in CHANCES.items():
        truth = true_figures(chance)
        for size in SIZES:
            covered = dict.fromkeys(truth, 0)
            for trial in range(trials):
                confidence = confidence_at(rng.random(size))
                result = boxscore.ece(confidence, rng.random(size) < chance(confidence))
                for figure, interval in result.intervals(seed=trial).items():
                    covered[figure] += bool(interval.low <= truth[figure] <= interval.high)
            for figure, count in covered.items():
                coverage[f"{figure}, {population}, {size:,} samples"] = count / trials
    return coverage


if __name__ == "__main__":
    for name, share in sorted(simulate(0).items()):
        print(f"{share:6.1%}  {name}")
