"""The interface of a feature extractor, and the wrapper of a user's function or network."""

import hashlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, to_numpy
from boxscore._utils.errors import InputError
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord, Tensor

T = TypeVar("T")
ExtractorLike: TypeAlias = Callable[[Tensor], ArrayLike]
"""A function or `torch.nn.Module` from a batch of images to features shaped (N, D)."""

SIGNS_PER_TENSOR = 16_384
"""How many weights of each tensor go into a network's digest."""


class Extractor(ABC):
    """Turns images into features."""

    has_classifier = True
    """Whether `logits` means anything."""

    @property
    @abstractmethod
    def record(self) -> ExtractorRecord:
        """What two sets of features must have in common to be compared."""

    @abstractmethod
    def __call__(self, images: Array | Tensor) -> Array:
        """Return the features, shaped (N, D), of a batch of images."""

    @abstractmethod
    def stream(self, images: Iterable[Array]) -> Iterator[Array]:
        """Yield batches of the features of uint8 images shaped (3, H, W), whose sizes may vary."""

    def extract(self, images: Array | Tensor, *, streaming: bool, progress: bool) -> Array:
        """Return the features of a batch, heeding the options where this extractor can.

        `streaming` tolerates what a generator in training may produce.
        """
        return self(images)

    def logits(self, features: Array) -> Array:
        """Classify images by their features. By default the features are the logits already.

        Args:
            features: This extractor's output, shaped (N, D).

        Returns:
            The logits, shaped (N, classes).
        """
        return features


class CallableExtractor(Extractor):
    """A user's function or network. A copy shares it, and a pickle leaves it out."""

    BATCH_SIZE = 32

    def __init__(self, function: ExtractorLike) -> None:
        is_extractor_class = isinstance(function, type) and issubclass(function, Extractor)
        if is_extractor_class or not callable(function):
            raise InputError(
                "extractor must be callable on images, as a function, a network or "
                f"boxscore.Dinov2() is, got {function!r}"
            )
        checks.check_not_transformers_model(function)
        self._function: ExtractorLike | None = function
        self._name = str(getattr(function, "__name__", type(function).__name__))
        self._weights = {"weights": _sign_digest(function)} if _is_network(function) else {}
        self._last_batch_was_float: bool | None = None

    @property
    def record(self) -> ExtractorRecord:
        return {"name": self._name, **self._weights}

    def __call__(self, images: Array | Tensor) -> Array:
        if self._function is None:
            raise InputError(
                f"pickling left out the extractor {self._name}; "
                "merge this metric into a new one that has it"
            )
        is_float = "float" in str(images.dtype)
        if self._last_batch_was_float not in (None, is_float):
            checks.warn_of_mixed_dtypes(self._name)
        self._last_batch_was_float = is_float

        if _is_network(self._function):
            checks.check_eval_mode(self._function, self._name)
            output = _run_network(self._function, images)
        else:
            output = self._function(images)
        checks.check_one_output(output, self._name)
        features = checks.as_features(output, "the extractor's output")
        if len(features) != len(images):
            raise InputError(f"the extractor gave {len(features)} rows for {len(images)} images")
        return features.copy()  # The function may write to the same buffer again.

    def stream(self, images: Iterable[Array]) -> Iterator[Array]:
        for _, same_size in groupby(images, np.shape):
            for batch in batched(same_size, self.BATCH_SIZE):
                yield self(np.stack(batch))

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_function": None}

    def __deepcopy__(self, memo: object) -> "CallableExtractor":
        return self


def _is_network(function: object) -> bool:
    torch = sys.modules.get("torch")  # A program that has not imported torch has no network.
    return torch is not None and isinstance(function, torch.nn.Module)


def _run_network(network: Any, images: Array | Tensor) -> Tensor:
    """Run a `torch.nn.Module` on its own device, without gradients."""
    torch = sys.modules["torch"]
    if isinstance(images, np.ndarray):  # A tensor cannot have the negative strides of a flip.
        images = np.ascontiguousarray(images)
    device = next((weight.device for weight in network.parameters()), None)
    with torch.no_grad():
        return network(torch.as_tensor(images, device=device))


def _sign_digest(network: Any) -> str:
    """Hash the signs of a network's weights, which unlike their values survive a cast."""
    digest = hashlib.sha256()
    for parameter in network.parameters():
        weight = parameter.data
        # Offloaded and sharded weights have no values in this process.
        if type(weight) is sys.modules["torch"].Tensor and not weight.is_meta:
            digest.update(np.signbit(to_numpy(weight.flatten()[:SIGNS_PER_TENSOR])).data)
    return digest.hexdigest()[:16]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of `size` items, and a shorter last one."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
