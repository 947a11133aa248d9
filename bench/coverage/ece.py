"""How often the 95% intervals of calibration hold the true value, and how wide they are.

Each population has a distribution of confidence and a known chance of being right at each
confidence, so its true figures come from an integral.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import boxscore
from bench.coverage.known_truth import judge
from bench.coverage.scoring import DRAWS

SIZES = (200, 5_000)
BINS = 15


class Population(NamedTuple):
    mean_confidence: float
    chance: Callable[[np.ndarray], np.ndarray]
    """The probability of being right at each confidence."""

    def confidence_at(self, rank: np.ndarray) -> np.ndarray:
        return rank ** (1 / self.mean_confidence - 1)

    def true_figures(self) -> dict[str, float]:
        confidence = self.confidence_at((np.arange(10**6) + 0.5) / 10**6)
        chance = self.chance(confidence)
        gaps = np.bincount((confidence * BINS).astype(int), chance - confidence)
        return {"ECE": abs(gaps).sum() / len(confidence), "accuracy": chance.mean()}

    def draw(self, size: int, rng: np.random.Generator) -> boxscore.CalibrationResult:
        confidence = self.confidence_at(rng.random(size))
        return boxscore.ece(confidence, rng.random(size) < self.chance(confidence), bins=BINS)


POPULATIONS = {
    "calibrated": Population(0.83, lambda c: c),
    "slightly overconfident": Population(0.83, lambda c: c**1.1),
    "overconfident": Population(0.83, lambda c: c**2),
    "wrong in the top bin": Population(0.83, lambda c: c - 0.1 * (c > 14 / 15)),
    "weak and underconfident": Population(0.5, lambda c: c**0.7),
    "accurate and calibrated": Population(0.99, lambda c: c),
    "accurate and overconfident": Population(0.995, lambda c: c**3),
}


def report(name: str) -> None:
    population = POPULATIONS[name]
    rng = np.random.default_rng(list(POPULATIONS).index(name))
    for size in SIZES:
        draws = [population.draw(size, rng).intervals(seed=seed) for seed in range(DRAWS)]
        for figure, truth in population.true_figures().items():
            summary = judge([intervals[figure] for intervals in draws], truth)
            print(f"{summary}  {figure}, {name}, {size:,} samples", flush=True)


if __name__ == "__main__":
    for name in POPULATIONS:
        report(name)
