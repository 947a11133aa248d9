"""KID: the squared maximum mean discrepancy under a cubic kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._files import with_progress
from boxscore._results import Result
from boxscore._tables import Table
from boxscore.errors import InputError, as_count
from boxscore.generation import sources
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.sources import Source, SourceLike

SUBSETS, SUBSET_SIZE, SEED = 100, 1000, 2020
"""The defaults of torch-fidelity, which make the same draws."""

BLOCK = 1024
"""The side of the piece of a kernel matrix that exists at a time."""

STRIP = 64
"""The rows of that piece that are widened to float64 at a time, so that they stay in the cache."""


class KernelResult(Result):
    """`metrics`, the `protocol`, and each side's `samples`. `float(result)` is the KID."""

    def __init__(self, estimates: Floats, protocol: dict[str, Any]) -> None:
        name = protocol["metric"]
        self.metrics = {name: float(estimates.mean()), f"{name}_std": float(estimates.std())}
        self.protocol = protocol
        self.samples = tuple(protocol["samples"])

    def __float__(self) -> float:
        return self.metrics[self.protocol["metric"]]

    def _tables(self) -> Sequence[Table]:
        title = "{subsets} subsets of {subset_size:,} from ".format(**self.protocol)
        rows = list(self.metrics.items())
        return [Table(("metric", "value"), rows, title + sources.title(self.protocol), digits=6)]


def kid(
    features_a: SourceLike,
    features_b: SourceLike,
    *,
    subsets: int = SUBSETS,
    subset_size: int = SUBSET_SIZE,
    seed: int = SEED,
    extractor: ExtractorLike | None = None,
    progress: bool = False,
) -> KernelResult:
    """Measure the unbiased squared MMD with the kernel (x·y / D + 1)³, averaged over subsets.

    The sides are as in `fid`, except that statistics are not enough. A subset is no larger than
    the smaller side, and is drawn as torch-fidelity draws it. The estimate can be negative.

    >>> float(kid([[0.0], [0.0]], [[1.0], [1.0]]))  # 1 + 8 - 2
    7.0
    """
    options = as_count(subsets, "subsets"), as_count(subset_size, "subset_size", least=2)
    if as_count(seed, "seed", least=0) >= 2**32:
        raise InputError(f"seed must be below 2**32, got {seed}")
    pair = sources.open_pair(features_a, features_b, extractor, progress)
    return kid_of(*pair, *options, seed, progress=progress)


def kid_of(
    a: Source,
    b: Source,
    subsets: int = SUBSETS,
    subset_size: int = SUBSET_SIZE,
    seed: int = SEED,
    *,
    progress: bool,
) -> KernelResult:
    a.check_has_features()
    b.check_has_features()
    x, y = a.required_features(), b.required_features()
    sources.check_dimensions(x.shape[1], y.shape[1])
    size = min(subset_size, len(x), len(y))
    rng = np.random.RandomState(seed)
    draws = [
        [rng.choice(len(side), size, replace=False) for side in (x, y)] for _ in range(subsets)
    ]

    # Where subsets overlap much, one pass over all pairs serves them all for less.
    is_shared = (len(x) + len(y)) ** 2 < subsets * (2 * size) ** 2
    groups = np.array(draws).reshape(1 if is_shared else subsets, -1, 2, size)
    shown = with_progress(groups, len(groups), "subset", show=progress)
    estimates = np.concatenate([_estimates(x, y, group) for group in shown])
    protocol = sources.describe("KID", a.record or b.record, (len(x), len(y)))
    protocol.update(dimensions=x.shape[1], subsets=subsets, subset_size=size, seed=int(seed))
    return KernelResult(estimates, protocol)


def _estimates(x: Array, y: Array, draws: Array) -> Floats:
    """The estimate of each subset. `draws` holds their rows, shaped (subsets, 2, size)."""
    size = draws.shape[2]
    a, b = _members(x, draws[:, 0]), _members(y, draws[:, 1])
    within = (_kernel_sums(a, a) + _kernel_sums(b, b)) / (size * (size - 1))
    return within - 2 * _kernel_sums(a, b) / size**2


def _members(features: Array, draws: Array) -> list[tuple[Array, Floats]]:
    """Blocks of the rows that were drawn, each with a 0/1 matrix of the subsets they are in."""
    rows, places = np.unique(draws, return_inverse=True)
    is_member = np.zeros((len(rows), len(draws)))
    is_member[places.reshape(draws.shape), np.arange(len(draws))[:, None]] = 1
    starts = range(0, len(rows), BLOCK)
    return [(features[rows[at : at + BLOCK]], is_member[at : at + BLOCK]) for at in starts]


def _kernel_sums(a: list[tuple[Array, Floats]], b: list[tuple[Array, Floats]]) -> Floats:
    """Sum the kernel over each subset's pairs. Within one side, a sample is no pair with itself."""
    sums = np.zeros(a[0][1].shape[1])
    for i, (x, in_x) in enumerate(a):
        for y, in_y in b[i:] if a is b else b:
            products, dimensions = x @ y.T, x.shape[1]
            if x is y:
                np.fill_diagonal(products, -dimensions)  # which makes the kernel 0
            mirrored = 2 if a is b and x is not y else 1
            for at in range(0, len(x), STRIP):
                base = np.divide(products[at : at + STRIP], dimensions, dtype=np.float64)
                base += 1
                kernel = base * base
                kernel *= base
                sums += mirrored * (in_x[at : at + STRIP] * (kernel @ in_y)).sum(axis=0)
    return sums
