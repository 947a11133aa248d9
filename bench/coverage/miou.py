"""How often the 95% intervals of mean IoU hold the true value.

A population of images stands for the world, so its figures are the true ones. Each trial scores a
sample of it.
"""

import warnings
from collections import Counter
from itertools import product

import numpy as np

import boxscore

REGIONS, PIXELS = 6, 128
POPULATION = 50_000
SAMPLE_SIZES = {19: (50, 500), 150: (200, 1000)}
"""By number of classes."""
TRIALS = 500


def population(rng: np.random.Generator, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Images of a few regions. Classes differ in frequency; they and images, in difficulty."""
    frequency = 1 / np.arange(1, classes + 1)
    true = rng.choice(classes, (POPULATION, REGIONS), p=frequency / frequency.sum())
    difficulty = rng.beta(2, 6, (POPULATION, 1)) * np.linspace(0.5, 1.5, classes)[true]
    guessed = np.where(
        rng.random(true.shape) < difficulty, rng.integers(classes, size=true.shape), true
    )
    borders = rng.uniform(0, PIXELS, (POPULATION, REGIONS - 1, 1))

    def painted(labels: np.ndarray, borders: np.ndarray) -> np.ndarray:
        regions = (np.arange(PIXELS) > borders).sum(1)
        return np.take_along_axis(labels.astype(np.uint8), regions, 1)[:, None]

    return painted(guessed, borders + rng.normal(0, 1.5, borders.shape)), painted(true, borders)


def simulate(seed: int) -> dict[str, float]:
    """Return the share of trials whose interval holds the true value, by figure and sample size."""
    rng = np.random.default_rng(seed)
    covered: Counter[str] = Counter()
    for classes, sizes in SAMPLE_SIZES.items():
        pred, target = population(rng, classes)
        true = boxscore.mean_iou(pred, target, num_classes=classes).metrics
        for size, trial in product(sizes, range(TRIALS)):
            sample = rng.integers(POPULATION, size=size)
            result = boxscore.mean_iou(pred[sample], target[sample], num_classes=classes)
            for name, (_, low, high) in result.intervals(seed=trial).items():
                covered[f"{name}, {classes} classes, {size} images"] += low <= true[name] <= high
    return {name: count / TRIALS for name, count in covered.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", boxscore.InputWarning)  # of rare classes
    for figure, coverage in simulate(0).items():
        print(f"{figure}: {coverage:.1%}")
