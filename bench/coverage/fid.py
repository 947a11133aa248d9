"""How often the 95% intervals of FID hold the true value.

Like a network's features, the samples are skewed and heavy-tailed, and their variances fall by a
power law. Each population's mean and covariance are known, so the true distance is too.
"""

import warnings

import numpy as np

import boxscore

TRIALS = 200
DIMENSIONS = 64
SIZES = (32, 256, 2048)


class Population:
    def __init__(self, mean: np.ndarray, root: np.ndarray) -> None:
        self.mean, self.root = mean, root
        self.statistics = boxscore.FeatureStatistics(mean, root.T @ root)

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        loudness = np.sqrt(rng.gamma(4, 1 / 4, (size, 1)))
        return self.mean + (loudness * (rng.exponential(size=(size, DIMENSIONS)) - 1)) @ self.root


def simulate(seed: int, trials: int = TRIALS) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    spread = np.diag(np.arange(1, DIMENSIONS + 1) ** -0.5)
    distortion = np.eye(DIMENSIONS) + rng.normal(0, 0.4 / np.sqrt(DIMENSIONS), spread.shape)
    real = Population(np.zeros(DIMENSIONS), spread)
    other = Population(rng.normal(0, 0.05, DIMENSIONS), spread @ distortion)
    settings = {"same": (real, False), "different": (other, False), "saved": (other, True)}

    coverage = {}
    for setting, (fake, is_saved) in settings.items():
        for size in SIZES:
            found = []
            for trial in range(trials):
                reference = real.statistics if is_saved else real.draw(size, rng)
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", boxscore.InputWarning)  # few samples
                    result = boxscore.fid(reference, fake.draw(size, rng))
                found.append(result.intervals(seed=trial))
            truth = {
                "FID": np.mean([intervals["FID"].estimate for intervals in found]),
                "FID_inf": float(boxscore.fid(real.statistics, fake.statistics)),
            }
            for figure, value in truth.items():
                _, low, high = np.transpose([intervals[figure] for intervals in found])
                covered = (low <= value) & (value <= high)
                coverage[f"{figure}, {setting}, {size:,} samples"] = float(covered.mean())
    return coverage


if __name__ == "__main__":
    for name, share in simulate(0).items():
        print(f"{share:6.1%}  {name}")
