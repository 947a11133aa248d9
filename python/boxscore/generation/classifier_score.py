"""The Inception Score: how sure a classifier is of each image, and how varied its answers are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats, as_array, as_floats
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.generation import checks
from boxscore.generation.extractors import Extractor, ExtractorLike
from boxscore.generation.protocol import describe_samples, make_protocol
from boxscore.generation.sources import Source, SourceLike, as_extractor

# With these defaults, the splits are those that torch-fidelity makes.
SPLITS = 10
SEED = 2020

_IMPOSSIBLE_LOGIT = -checks.MAX_FEATURE / 2
"""A valid feature that stands for -inf: its softmax is exactly 0."""


class InceptionScoreResult(Result):
    """The result of `inception_score`. `float(result)` is the score.

    Attributes:
        metrics: `IS`, the mean over the splits, and `IS_std`, their standard deviation.
        protocol: The options, the numbers of samples and classes, and the extractor.

    >>> inception_score([[0.0, 0.0], [0.0, 0.0]], splits=1).metrics
    {'IS': 1.0, 'IS_std': 0.0}
    """

    def __init__(self, scores: Floats, protocol: dict[str, Any]) -> None:
        self.metrics = {"IS": float(scores.mean()), "IS_std": float(scores.std())}
        self.protocol = protocol

    def __float__(self) -> float:
        return self.metrics["IS"]

    def _tables(self) -> Sequence[Table]:
        title = f"{self.protocol['splits']} splits of {describe_samples(self.protocol)}"
        return [Table(("metric", "value"), list(self.metrics.items()), title, digits=4)]


def inception_score(
    logits_or_images: SourceLike,
    splits: int = SPLITS,
    *,
    seed: int | None = SEED,
    extractor: ExtractorLike | None = None,
    progress: bool = True,
) -> InceptionScoreResult:
    """Compute the Inception Score of generated images. Higher is better.

    On each split of the images, it is exp(mean(KL(p(y | x) ‖ p(y)))), where p(y | x) is the softmax
    of an image's logits and p(y) the mean of that over the split.

    Args:
        logits_or_images: Logits shaped (N, classes), a batch of images, or a folder of images.
            A logit of -inf gives its class a probability of 0.
        splits: The number of parts that are scored separately.
        seed: Shuffles the images before they are split, as torch-fidelity's `rng_seed` does. None
            keeps their order.
        extractor: By default `Inception()`, whose logits are taken without their bias, as in the
            original score. A function or network of your own must return logits.
        progress: Whether long work shows its progress on a terminal.

    Returns:
        The mean and the standard deviation over the splits.

    Raises:
        InputError: If there are fewer samples than splits, the extractor has no classifier, or a
            logit, image or option is invalid.

    >>> round(float(inception_score([[99.0, 0.0], [0.0, 99.0]], splits=1)), 6)
    2.0
    """
    name = "logits_or_images"
    samples = _with_finite_logits(logits_or_images, name)
    source = Source(samples, name, as_extractor(extractor), progress)
    return inception_score_of_source(source, splits, seed)


def _with_finite_logits(samples: SourceLike, name: str) -> SourceLike:
    """Replace -inf in a matrix of logits, since a `Source` takes only finite features.

    A row that is all -inf gives no probabilities, so it is left for the `Source` to reject.
    """
    if isinstance(samples, list | tuple):
        samples = as_array(samples, name)
    if getattr(samples, "ndim", None) != 2:
        return samples
    logits = as_floats(samples, name)
    is_impossible = logits == -np.inf
    is_impossible &= ~is_impossible.all(axis=1, keepdims=True)
    return np.where(is_impossible, _IMPOSSIBLE_LOGIT, logits) if is_impossible.any() else logits


def check_extractor(extractor: Extractor) -> None:
    """Raise an error if an extractor gives no logits. This loads no weights."""
    if not extractor.has_classifier:
        raise InputError("the Inception Score needs a classifier, which this extractor lacks")


def check_source(source: Source, splits: int) -> None:
    """Raise an error if the score cannot be computed. This scores no image."""
    if source.is_file or source.is_statistics:
        raise InputError(
            f"{source.name} holds features or their statistics, but the Inception Score needs "
            "images or an array of logits"
        )
    if source.is_images:
        check_extractor(source.extractor)
    splits = as_count(splits, "splits")
    checks.check_count(source.count, source.name, least=splits, reason=f" for {splits} splits")


def inception_score_of_source(
    source: Source, splits: int, seed: int | None = SEED
) -> InceptionScoreResult:
    """Compute the score of an opened source."""
    check_source(source, splits)
    seed = None if seed is None else checks.as_legacy_seed(seed)
    logits = source.required_features()
    if source.is_images:
        logits = source.extractor.logits(logits)
    checks.warn_if_not_logits(logits, source.name)

    count, classes = logits.shape
    order = np.arange(count) if seed is None else np.random.RandomState(seed).permutation(count)
    parts = np.split(order, np.arange(1, splits) * count // splits)
    scores = np.array([_score(logits[rows]) for rows in parts])
    protocol = make_protocol("IS", source.extractor_record, [count], classes)
    return InceptionScoreResult(scores, {**protocol, "splits": int(splits), "seed": seed})


def _score(logits: Array) -> float:
    """Return the score of one split. The mean KL divergence is H(y) - mean(H(y | x))."""
    shifted = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64)
    weights = np.exp(shifted)
    totals = weights.sum(axis=1)
    conditional_entropies = np.log(totals) - np.einsum("ij,ij->i", weights, shifted) / totals
    marginal = (1 / totals) @ weights / len(logits)
    marginal = marginal[marginal > 0]
    marginal_entropy = -(marginal * np.log(marginal)).sum()
    return float(np.exp(marginal_entropy - conditional_entropies.mean()))
