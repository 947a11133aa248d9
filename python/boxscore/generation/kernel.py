"""KID: the squared maximum mean discrepancy under a cubic kernel."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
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

BLOCK = 2000
"""The side of the piece of a kernel matrix that exists at a time: all of a default subset's."""

STRIP = 40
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
    estimator = _Estimator(x, y, groups[0].size)
    shown = with_progress(groups, len(groups), "subset", show=progress)
    estimates = np.concatenate([estimator.estimates(group) for group in shown])
    protocol = sources.describe("KID", a.record or b.record, (len(x), len(y)))
    protocol.update(dimensions=x.shape[1], subsets=subsets, subset_size=size, seed=int(seed))
    return KernelResult(estimates, protocol)


class _Estimator:
    """Pools the rows drawn from both sides, so that all their pairs are one symmetric product.

    It keeps its buffers from one subset to the next, because fresh pages would add 5%.
    """

    def __init__(self, x: Array, y: Array, most_drawn: int) -> None:
        dtype, rows = np.result_type(x, y), min(most_drawn, len(x) + len(y))
        self._x, self._y = np.ascontiguousarray(x, dtype), np.ascontiguousarray(y, dtype)
        self._pooled = np.empty((rows, x.shape[1]), dtype)
        self._products = np.empty((min(rows, BLOCK),) * 2, dtype)

    def estimates(self, draws: Array) -> Floats:
        """The estimate of each subset. `draws` holds their rows, shaped (subsets, 2, size)."""
        (rows_x, in_x), (rows_y, in_y) = _members(draws[:, 0]), _members(draws[:, 1])
        signs, split, size = np.concatenate([in_x, -in_y]), len(rows_x), draws.shape[2]
        pooled = self._pooled[: len(signs)]
        self._x.take(rows_x, axis=0, out=pooled[:split], mode="clip")  # "raise" would copy twice
        self._y.take(rows_y, axis=0, out=pooled[split:], mode="clip")

        sums = np.zeros(len(draws))
        for top, left, kernel in self._kernel_strips(pooled):
            across = kernel[: max(split - top, 0), max(split - left, 0) :]
            across *= (size - 1) / size  # These are averaged over size² pairs.
            rows, columns = signs[top : top + len(kernel)], signs[left : left + kernel.shape[1]]
            sums += (rows * (kernel @ columns)).sum(axis=0)
        return 2 * sums / (size * (size - 1))

    def _kernel_strips(self, samples: Array) -> Iterator[tuple[int, int, Floats]]:
        """Yield the kernel matrix above its diagonal, as first row, first column and values."""
        count, dimensions = samples.shape
        for top, left in combinations_with_replacement(range(0, count, BLOCK), 2):
            a, b = samples[top : top + BLOCK], samples[left : left + BLOCK]
            products = np.matmul(a, b.T, out=self._products[: len(a), : len(b)])
            for at in range(0, len(a), STRIP):
                skipped = at if top == left else 0
                base = np.divide(products[at : at + STRIP, skipped:], dimensions, dtype=np.float64)
                base += 1
                if top == left:
                    base[:, :STRIP] = np.triu(base[:, :STRIP], 1)
                kernel = base * base
                kernel *= base
                yield top + at, left + skipped, kernel


def _members(draws: Array) -> tuple[Array, Floats]:
    """The rows that were drawn, and a 0/1 matrix of the subsets that each is in."""
    rows, places = np.unique(draws, return_inverse=True)
    is_member = np.zeros((len(rows), len(draws)))
    is_member[places.reshape(draws.shape), np.arange(len(draws))[:, None]] = 1
    return rows, is_member
