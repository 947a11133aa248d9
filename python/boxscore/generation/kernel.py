"""KID: the squared maximum mean discrepancy under a cubic kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._utils.errors import as_count
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.generation import checks
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.kernel_intervals import kernel_intervals
from boxscore.generation.mmd import SubsetEstimates, estimate_on_subsets
from boxscore.generation.protocol import describe_samples, make_protocol
from boxscore.generation.resampling import LabelsOfSets
from boxscore.generation.sources import Source, SourceLike, open_pair
from boxscore.resampling.groups import DEFAULT_GROUPS
from boxscore.resampling.intervals import Intervals, Resampling

# With these defaults, the subsets are those that torch-fidelity draws.
SUBSETS = 100
SUBSET_SIZE = 1000
SEED = 2020


class KernelResult(Result):
    """The result of `kid`. `float(result)` is the KID.

    Attributes:
        metrics: `KID`, the mean over the subsets, and `KID_std`, their standard deviation. They
            are `KD` and `KD_std` if the extractor is not Inception. For an error bar, use
            `intervals`: the deviation falls to 0 as the subsets become the whole set.
        samples: The number of samples in each set.
        protocol: The options, the numbers of samples and dimensions, and the extractor.

    >>> kid([[0.0], [0.0]], [[1.0], [1.0]]).metrics
    {'KID': 7.0, 'KID_std': 0.0}
    """

    def __init__(self, on_subsets: SubsetEstimates, protocol: dict[str, Any]) -> None:
        name = protocol["metric"]
        estimates = on_subsets.estimates
        self.metrics = {name: float(estimates.mean()), f"{name}_std": float(estimates.std())}
        self.protocol = protocol
        self.samples = tuple(protocol["samples"])
        self._influence = on_subsets.influence

    def __float__(self) -> float:
        return self.metrics[self.protocol["metric"]]

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: LabelsOfSets | None = None,
    ) -> Intervals:
        """Compute a confidence interval for the distance between the populations.

        It allows for the noise of both the samples and the subsets, and takes no further pass.

        Args:
            resamples: The most groups to leave out in turn.
            seed: Chooses the groups.
            level: The share of test sets for which an interval should hold the true value.
            groups: A pair that has for each set a label for each sample, or None. Samples with one
                label, such as the frames of a video, are left out together.

        Returns:
            The interval of `KID`. If it is NaN, `reasons` says why.

        Raises:
            InputError: If an option is invalid.

        >>> real, generated = np.random.default_rng(0).normal(size=(2, 200, 8))
        >>> interval = kid(real, generated).intervals()["KID"]
        >>> interval.low <= 0 <= interval.high
        True
        """
        resampling = Resampling.checked(resamples, seed, level)
        name = self.protocol["metric"]
        return kernel_intervals(self._influence, name, float(self), groups, resampling)

    def _tables(self) -> Sequence[Table]:
        subsets = "{subsets} subsets of {subset_size:,}".format(**self.protocol)
        title = f"{subsets} from {describe_samples(self.protocol)}"
        return [Table(("metric", "value"), list(self.metrics.items()), title, digits=6)]


def kid(
    features_a: SourceLike,
    features_b: SourceLike,
    *,
    subsets: int = SUBSETS,
    subset_size: int = SUBSET_SIZE,
    seed: int = SEED,
    extractor: ExtractorLike | None = None,
    progress: bool = True,
) -> KernelResult:
    """Measure the kernel distance between two sets of features.

    This is the unbiased estimate of the squared maximum mean discrepancy with the kernel
    (x·y / D + 1)³, averaged over random subsets. It can be negative.

    Args:
        features_a, features_b: As in `fid`, except that statistics are not enough.
        subsets: How many times to draw a subset from each set and estimate the distance between
            the two. More subsets reduce the noise that drawing adds, and take longer.
        subset_size: The samples in a subset, drawn without replacement. It is lowered to the size
            of the smaller set.
        seed: Chooses the subsets, from 0 to 2³² - 1. They are those that torch-fidelity draws with
            this `rng_seed`, if `features_a` is its first input.
        extractor: A function or network from images to features; by default `Inception()`.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        The mean and the standard deviation over the subsets.

    Raises:
        InputError: If a set is only statistics or has fewer than two samples, a file, feature or
            option is invalid, or the sets have different dimensions.

    >>> float(kid([[0.0], [0.0]], [[1.0], [1.0]]))  # 1 + 8 - 2
    7.0
    """
    subsets = as_count(subsets, "subsets")
    subset_size = as_count(subset_size, "subset_size", least=2)
    seed = checks.as_legacy_seed(seed)
    a, b = open_pair(features_a, features_b, extractor, progress)
    return kid_of_sources(a, b, subsets, subset_size, seed, progress=progress)


def kid_of_sources(
    a: Source,
    b: Source,
    subsets: int = SUBSETS,
    subset_size: int = SUBSET_SIZE,
    seed: int = SEED,
    *,
    progress: bool = True,
) -> KernelResult:
    """Measure KID between two opened sources."""
    b.check_has_features()  # Fail before the images of `a` are scored.
    x, y = a.required_features(), b.required_features()
    checks.check_dimensions(x.shape[1], y.shape[1])
    size = min(subset_size, len(x), len(y))
    rng = np.random.RandomState(seed)
    draws = np.empty((subsets, 2, size), np.int64)
    for draw in draws:
        draw[0] = rng.choice(len(x), size, replace=False)
        draw[1] = rng.choice(len(y), size, replace=False)

    extractor = a.extractor_record or b.extractor_record
    protocol = make_protocol("KID", extractor, (len(x), len(y)), x.shape[1])
    protocol.update(subsets=subsets, subset_size=size, seed=seed)
    return KernelResult(estimate_on_subsets(x, y, draws, progress), protocol)
