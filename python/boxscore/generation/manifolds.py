"""Precision, recall, density and coverage, which tell realism from variety."""

from collections.abc import Sequence
from typing import Any

from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.generation import checks
from boxscore.generation.extractors import ExtractorLike
from boxscore.generation.neighbors import find_memberships
from boxscore.generation.protocol import describe_samples, make_protocol
from boxscore.generation.sources import Source, SourceLike, open_pair

NEIGHBORS = 5
MAX_NEIGHBORS = 1000


class ManifoldResult(Result):
    """The result of `prdc`. It has four figures, and no headline one.

    Attributes:
        metrics: `precision` and `density`, which measure realism, and `recall` and `coverage`,
            which measure variety. Higher is better, and only `density` can exceed 1.
        protocol: `k`, the numbers of samples and dimensions, and the extractor.

    >>> prdc([[0.0], [1.0]], [[0.5], [9.0]], k=1).metrics["precision"]
    0.5
    """

    def __init__(self, metrics: dict[str, float], protocol: dict[str, Any]) -> None:
        self.metrics = metrics
        self.protocol = protocol

    def _tables(self) -> Sequence[Table]:
        title = f"k = {self.protocol['k']} on {describe_samples(self.protocol)}"
        return [Table(("metric", "value"), list(self.metrics.items()), title, digits=4)]


def prdc(
    real: SourceLike,
    generated: SourceLike,
    k: int = NEIGHBORS,
    *,
    extractor: ExtractorLike | None = None,
    progress: bool = True,
) -> ManifoldResult:
    """Measure the precision, recall, density and coverage of generated samples.

    Each sample has a ball that reaches, but excludes, the k-th nearest other sample of its own set.
    Precision is the share of generated samples that lie in a real ball, and recall the share of
    real samples that lie in a generated ball. Density is the mean number of real balls that a
    generated sample lies in, over k. Coverage is the share of real balls that hold a generated
    sample.

    Args:
        real, generated: As the two sets of `fid`, except that statistics are not enough.
        k: Which neighbor gives a ball its radius, from 1 to 1,000.
        extractor: A function or network from images to features; by default `Inception()`.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        The four figures, equal to those of the `prdc` package.

    Raises:
        InputError: If a set is only statistics or has no more than k samples, a file, feature or
            option is invalid, or the sets have different dimensions.

    >>> prdc([[0.0], [1.0], [5.0]], [[0.4], [0.5]], k=1).metrics
    {'precision': 1.0, 'recall': 0.0, 'density': 2.0, 'coverage': 0.6666666666666666}
    """
    pair = open_pair(real, generated, extractor, progress, names=("real", "generated"))
    return prdc_of_sources(*pair, k, progress=progress)


def check_sources(real: Source, generated: Source, k: int) -> None:
    """Raise an error if the figures cannot be computed. This scores no image."""
    if as_count(k, "k") > MAX_NEIGHBORS:
        raise InputError(f"k must be at most {MAX_NEIGHBORS:,}, got {k}")
    for source in real, generated:
        source.check_has_features()
        checks.check_count(source.count, source.name, least=k + 1, reason=f" for k = {k}")


def prdc_of_sources(
    real: Source, generated: Source, k: int, *, progress: bool = True
) -> ManifoldResult:
    """Measure the four figures between two opened sources."""
    check_sources(real, generated, k)
    x, y = real.required_features(), generated.required_features()
    checks.check_dimensions(x.shape[1], y.shape[1])
    memberships = find_memberships(x, y, k, progress)
    metrics = {
        "precision": float(memberships.is_in_real_ball.mean()),
        "recall": float(memberships.is_in_generated_ball.mean()),
        "density": float((1 / k) * (memberships.generated_in_ball.sum() / len(y))),
        "coverage": float((memberships.generated_in_ball > 0).mean()),
    }
    extractor = real.extractor_record or generated.extractor_record
    protocol = make_protocol("PRDC", extractor, (len(x), len(y)), x.shape[1])
    return ManifoldResult(metrics, {**protocol, "k": int(k)})
