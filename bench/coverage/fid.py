"""How often the 95% intervals of FID and KID hold the true value, and how wide they are.

Like a network's features, the samples are skewed and heavy-tailed, and their variances fall by a
power law. Each population's mean and covariance are known, so the true FID_inf is too. The targets
of FID and KID are their means over all draws.
"""

import warnings
from typing import NamedTuple

import numpy as np

import boxscore
from bench.coverage.known_truth import judge
from bench.coverage.scoring import DRAWS
from boxscore.resampling.intervals import Interval

DIMENSIONS = 32
SIZES = (32, 512)
KID_OPTIONS = {"subsets": 4, "subset_size": 256}


class Population(NamedTuple):
    mean: np.ndarray
    root: np.ndarray
    """The covariance is `root.T @ root`."""
    is_gaussian: bool = False

    def statistics(self) -> boxscore.FeatureStatistics:
        return boxscore.FeatureStatistics(self.mean, self.root.T @ self.root)

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if self.is_gaussian:
            return self.mean + rng.standard_normal((size, DIMENSIONS)) @ self.root
        scale = np.sqrt(rng.gamma(4, 1 / 4, (size, 1)))
        return self.mean + (scale * (rng.exponential(size=(size, DIMENSIONS)) - 1)) @ self.root


class Setting(NamedTuple):
    real: Population
    generated: Population
    is_real_saved: bool = False

    def draw(self, size: int, rng: np.random.Generator, seed: int) -> dict[str, Interval]:
        generated = self.generated.draw(size, rng)
        if self.is_real_saved:
            return dict(boxscore.fid(self.real.statistics(), generated).intervals(seed=seed))
        real = self.real.draw(size, rng)
        fid = boxscore.fid(real, generated)
        kid = boxscore.kid(real, generated, **KID_OPTIONS)
        return {**fid.intervals(seed=seed), **kid.intervals(seed=seed)}


def make_settings(rng: np.random.Generator) -> dict[str, Setting]:
    spread = np.diag(np.arange(1, DIMENSIONS + 1) ** -0.5)
    distortion = np.eye(DIMENSIONS) + rng.normal(0, 0.4 / np.sqrt(DIMENSIONS), spread.shape)
    real = Population(np.zeros(DIMENSIONS), spread)
    other = Population(rng.normal(0, 0.1, DIMENSIONS), spread @ distortion)
    gaussian = Population(np.zeros(DIMENSIONS), np.eye(DIMENSIONS), is_gaussian=True)
    return {
        "equal": Setting(real, real),
        "different": Setting(real, other),
        "different, one as statistics": Setting(real, other, is_real_saved=True),
        "equal Gaussians": Setting(gaussian, gaussian),
    }


def main() -> None:
    warnings.filterwarnings("ignore", ".*too few for a covariance")
    rng = np.random.default_rng(0)
    for name, setting in make_settings(rng).items():
        limit = float(boxscore.fid(setting.real.statistics(), setting.generated.statistics()))
        for size in SIZES:
            draws = [setting.draw(size, rng, seed) for seed in range(DRAWS)]
            for figure in draws[0]:
                intervals = [each[figure] for each in draws]
                truth = np.mean([interval.estimate for interval in intervals])
                if setting.real is setting.generated and figure != "FID":
                    truth = 0.0
                elif figure == "FID_inf":
                    truth = limit
                print(f"{judge(intervals, truth)}  {figure}, {name}, {size:,} samples", flush=True)


if __name__ == "__main__":
    main()
