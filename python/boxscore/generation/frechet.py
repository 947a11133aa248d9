"""FID in one call, and its result."""

from collections.abc import Sequence
from typing import Any

from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.generation import checks
from boxscore.generation.distance import frechet_distance
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.frechet_intervals import SampleSet, frechet_intervals
from boxscore.generation.protocol import describe_samples, make_protocol
from boxscore.generation.resampling import LabelsOfSets
from boxscore.generation.sources import Source, SourceLike, open_pair
from boxscore.resampling.groups import DEFAULT_GROUPS
from boxscore.resampling.intervals import Intervals, Resampling


class FrechetResult(Result):
    """The result of `fid`. `float(result)` is the distance.

    Attributes:
        metrics: `FID`, or `FD` if the extractor is not Inception.
        samples: The number of samples in each set; None where statistics do not record it.
        statistics: The `FeatureStatistics` of each set.
        protocol: The numbers of samples and dimensions, and the extractor.

    >>> result = fid([[0.0], [1.0], [2.0]], [[2.0], [4.0], [6.0]])
    >>> result.metrics, result.samples
    ({'FID': 10.0}, (3, 3))
    """

    def __init__(
        self, distance: float, protocol: dict[str, Any], sets: tuple[SampleSet, SampleSet]
    ) -> None:
        self.metrics = {protocol["metric"]: distance}
        self.protocol = protocol
        self.samples = tuple(protocol["samples"])
        self.statistics = sets[0].statistics, sets[1].statistics
        self._sets = sets

    def __float__(self) -> float:
        return self.metrics[self.protocol["metric"]]

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: LabelsOfSets | None = None,
        progress: bool = True,
    ) -> Intervals:
        """Compute confidence intervals for FID, and for FID without its bias.

        This takes one more distance for each group, and 16 for random halves. A set that is only
        statistics is held fixed.

        Args:
            resamples: The most groups to leave out in turn.
            seed: Chooses the groups.
            level: The share of test sets for which an interval should hold the true value.
            groups: A pair that has for each set a label for each sample, or None. Samples with one
                label, such as the frames of a video, are left out together.
            progress: Whether long work shows its progress on a terminal.

        Returns:
            The intervals of `FID`, the mean over sets of these sizes, and of `FID_inf`, the
            distance between the populations. Where one is NaN, `reasons` says why.

        Raises:
            InputError: If an option is invalid, the features have changed since `fid`, or they were
                streamed without `keep_features`.

        >>> import numpy as np
        >>> real, generated = np.random.default_rng(0).normal(size=(2, 500, 8))
        >>> limit = fid(real, generated + 0.5).intervals()["FID_inf"]
        >>> limit.low < 8 * 0.5**2 < limit.high
        True
        """
        resampling = Resampling.checked(resamples, seed, level)
        name = self.protocol["metric"]
        return frechet_intervals(self._sets, name, float(self), groups, resampling, progress)

    def _tables(self) -> Sequence[Table]:
        rows = list(self.metrics.items())
        return [Table(("metric", "value"), rows, describe_samples(self.protocol), digits=4)]


def fid(
    features_a: SourceLike,
    features_b: SourceLike,
    *,
    extractor: ExtractorLike | None = None,
    progress: bool = True,
) -> FrechetResult:
    """Measure the Fréchet distance between Gaussians fitted to two sets of features.

    This is |μ₁ - μ₂|² + tr Σ₁ + tr Σ₂ - 2 tr √(Σ₁Σ₂). It falls as the sets grow, so compare
    distances only at equal numbers of samples.

    Args:
        features_a, features_b: Each is one of: features shaped (N, D), a batch of images, a
            folder of images, `FeatureStatistics`, or an .npz file of statistics or features.
        extractor: A function or network from images to features; by default `Inception()`.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        The distance. The result refers to the features, without a copy, for its `intervals`.

    Raises:
        InputError: If a set has fewer than two samples, a file or feature is invalid, or the sets
            have different dimensions or extractors.

    >>> float(fid([[0.0], [1.0], [2.0]], [[2.0], [4.0], [6.0]]))  # (4 - 1)² + (2 - 1)²
    10.0
    """
    return fid_of_sources(*open_pair(features_a, features_b, extractor, progress))


def fid_of_sources(a: Source, b: Source) -> FrechetResult:
    """Measure FID between two opened sources."""
    return fid_of_sets(SampleSet(a.statistics, a.features), SampleSet(b.statistics, b.features))


def fid_of_sets(a: SampleSet, b: SampleSet) -> FrechetResult:
    """Measure FID between two sets whose statistics are known."""
    first, second = a.statistics, b.statistics
    dimensions = len(first.mean)
    checks.check_dimensions(dimensions, len(second.mean))
    extractor = checks.common_extractor(first.extractor, second.extractor)
    distance = frechet_distance(first, second)
    counts = first.count, second.count
    checks.warn_if_few_samples(counts, dimensions)
    return FrechetResult(distance, make_protocol("FID", extractor, counts, dimensions), (a, b))
