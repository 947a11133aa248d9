"""Error bars for FID.

FID falls as samples grow, by far more than it varies. A bootstrap repeats samples, which acts like
having fewer and adds to that bias. So each resample here splits the samples into quarters instead,
and takes the distance within each quarter and each half:

- The difference between the halves gives the noise.
- The fall from quarters to halves to the whole is extrapolated twice. One line takes the bias to be
  proportional to 1 / N, as it is in the end. The other continues the ratio of the two falls. Where
  the first corrects too little the second corrects too much, so the interval spans both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import with_progress
from boxscore.generation.distance import frechet_distance
from boxscore.generation.statistics import FeatureStatistics, pool, summarise
from boxscore.resampling.intervals import Interval, Intervals, Resampling

METHOD = "extrapolation from random halves and quarters"
LEAST_SAMPLES = 8


class Side(NamedTuple):
    statistics: FeatureStatistics
    features: Array | None
    is_exact: bool = True
    """Whether, without features, the statistics stand for the population."""


def frechet_intervals(
    sides: Sequence[Side], name: str, distance: float, resampling: Resampling, progress: bool
) -> Intervals:
    _check(sides)
    rng, count = np.random.default_rng(resampling.seed), resampling.resamples
    rounds = with_progress(range(count), count, "resample", show=progress)
    found = np.array(
        [list(map(frechet_distance, *(_split(s, rng) for s in sides))) for _ in rounds]
    )
    quarters, halves = found[:, :4], found[:, 4:]

    fall, earlier_fall = halves.mean() - distance, quarters.mean() - halves.mean()
    linear = distance - fall
    geometric = linear
    if fall > 0:  # The falls to come sum to this, unless they do not shrink at all.
        geometric = distance - fall**2 / (earlier_fall - fall) if earlier_fall > fall else 0.0

    variance = np.mean((halves[:, 0] - halves[:, 1]) ** 2) / 4
    variance_of_fall = halves.mean(axis=1).var(ddof=1) / count
    spread = _student_quantile(resampling.level, count)
    noise, margin = spread * math.sqrt(variance), spread * math.sqrt(variance + variance_of_fall)
    figures = {
        name: (distance, distance - noise, distance + noise),
        f"{name}_inf": (linear, min(linear, geometric) - margin, max(linear, geometric) + margin),
    }
    clamped = {key: Interval(*np.maximum(ends, 0).tolist()) for key, ends in figures.items()}
    return Intervals(clamped, resampling, METHOD)


def check_enough(count: int | None) -> None:
    if count is not None and count < LEAST_SAMPLES:
        raise InputError(f"intervals need at least {LEAST_SAMPLES} samples, got {count}")


def _check(sides: Sequence[Side]) -> None:
    if any(side.features is None and not side.is_exact for side in sides):
        raise InputError("intervals need the features: use FrechetDistance(keep_features=True)")
    if all(side.features is None for side in sides):
        raise InputError("intervals need images or features on at least one side, not statistics")
    for statistics, features, _ in sides:
        if features is None:
            continue
        check_enough(len(features))
        if not np.allclose(features.mean(axis=0, dtype=np.float64), statistics.mean, 1e-9, 1e-12):
            raise InputError("the features have changed since their distance was measured")


def _split(side: Side, rng: "np.random.Generator") -> list[FeatureStatistics]:
    """Return the statistics of four random quarters, and of the two halves that they make."""
    if side.features is None:
        return [side.statistics] * 6
    order = rng.permutation(len(side.features))
    quarters = [summarise(side.features[rows]) for rows in np.array_split(order, 4)]
    return [*quarters, pool(*quarters[::2]), pool(*quarters[1::2])]


def _student_quantile(level: float, degrees: int) -> float:
    """The bound on |t| at this level. With t = √degrees tan θ, the density is a power of cos θ."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(level * mass[-1], mass, angles[1:]))
