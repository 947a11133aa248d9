"""KID: the squared maximum mean discrepancy under a cubic kernel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._core.generation import cubic_kernel
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.files import with_progress
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.generation import sources
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.sources import Source, SourceLike

SUBSETS, SUBSET_SIZE, SEED = 100, 1000, 2020
"""The defaults of torch-fidelity, which make the same draws."""

BLOCK = 1000
"""The side of the piece of a kernel matrix that exists at a time: all of a default subset's."""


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
    estimator = _Estimator(x, y, groups[0].size // 2)
    shown = with_progress(groups, len(groups), "subset", show=progress)
    estimates = np.concatenate([estimator.estimates(group) for group in shown])
    protocol = sources.describe("KID", a.record or b.record, (len(x), len(y)))
    protocol.update(dimensions=x.shape[1], subsets=subsets, subset_size=size, seed=int(seed))
    return KernelResult(estimates, protocol)


class _Drawn(NamedTuple):
    """The rows of one side that some subsets hold, and a 0/1 matrix of the subsets of each."""

    samples: Array
    is_member: Floats


class _Estimator:
    """Estimates groups of subsets in turn, reusing the memory of their samples and products."""

    def __init__(self, x: Array, y: Array, most_drawn: int) -> None:
        dtype = np.result_type(x, y)
        self._sides = [np.ascontiguousarray(side, dtype) for side in (x, y)]
        self._samples = [np.empty_like(side[:most_drawn]) for side in self._sides]
        self._products = np.empty(min(most_drawn, BLOCK) ** 2, dtype)

    def estimates(self, draws: Array) -> Floats:
        """The estimate of each subset. `draws` holds their rows, shaped (subsets, 2, size)."""
        x, y, size = self._take(0, draws[:, 0]), self._take(1, draws[:, 1]), draws.shape[2]
        within = self._kernel_sums(x, x) + self._kernel_sums(y, y)
        return within / (size * (size - 1)) - 2 * self._kernel_sums(x, y) / size**2

    def _take(self, side: int, draws: Array) -> _Drawn:
        rows, places = np.unique(draws, return_inverse=True)
        is_member = np.zeros((len(rows), len(draws)))
        is_member[places.reshape(draws.shape), np.arange(len(draws))[:, None]] = 1
        out = self._samples[side][: len(rows)]  # With mode="raise", it would be filled by a copy.
        return _Drawn(self._sides[side].take(rows, axis=0, out=out, mode="clip"), is_member)

    def _kernel_sums(self, a: _Drawn, b: _Drawn) -> Floats:
        """Sum the kernel over the pairs of each subset, but not that of a sample with itself."""
        sums, scale = np.zeros(a.is_member.shape[1]), 1 / a.samples.shape[1]
        for top in range(0, len(a.samples), BLOCK):
            for left in range(top if a is b else 0, len(b.samples), BLOCK):
                rows, in_rows = (whole[top : top + BLOCK] for whole in a)
                columns, in_columns = (whole[left : left + BLOCK] for whole in b)
                products = self._products[: len(rows) * len(columns)].reshape(len(rows), -1)
                kernel = cubic_kernel(np.matmul(rows, columns.T, out=products), scale)
                if a is b and left == top:
                    np.fill_diagonal(kernel, 0)
                copies = 2 if a is b and left > top else 1  # A block stands for its mirror image.
                sums += copies * (in_rows * (kernel @ in_columns)).sum(axis=0)
        return sums
