"""What turns images into features."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, to_numpy
from boxscore._utils.errors import InputError, warn
from boxscore.generation.statistics import Record, as_features

T = TypeVar("T")
ExtractorLike = Callable[[Any], ArrayLike]

SIGNS_PER_TENSOR = 16_384


class Extractor(ABC):
    @property
    @abstractmethod
    def record(self) -> Record:
        """What two sets of features must share to be compared."""

    @abstractmethod
    def __call__(self, images: ArrayLike) -> Array:
        """Return the features, shaped (N, D), of a batch of images."""

    @abstractmethod
    def stream(self, images: Iterable[Array]) -> Iterator[Array]:
        """Yield the features of batches of `images`, each uint8 (3, H, W) in a size of its own."""


class CallableExtractor(Extractor):
    """A user's function or network. A pickle leaves it out, with its weights; a copy shares it."""

    BATCH_SIZE = 32
    _had_floats: bool | None = None

    def __init__(self, function: ExtractorLike) -> None:
        if not callable(function):
            raise InputError(f"extractor must be callable, got {function!r}")
        self._function: ExtractorLike | None = function
        self._name = str(getattr(function, "__name__", type(function).__name__))
        self._weights = {"weights": _sign_digest(function)} if _is_network(function) else {}

    @property
    def record(self) -> Record:
        return {"name": self._name, **self._weights}

    def __call__(self, images: ArrayLike) -> Array:
        if self._function is None:
            raise InputError(
                f"pickling left out the extractor {self._name}; "
                "merge this metric into a new one that has it"
            )
        self._warn_of_mixed_ranges(images)
        if _is_network(self._function):
            output = self._through_network(sys.modules["torch"], self._function, images)
        else:
            output = self._function(images)
        features = as_features(output, "the extractor's output")
        if len(features) != len(images):
            raise InputError(f"the extractor gave {len(features)} rows for {len(images)} images")
        return features.copy()  # The function may write to the same buffer again.

    def stream(self, images: Iterable[Array]) -> Iterator[Array]:
        for _, same_size in groupby(images, np.shape):
            for batch in batched(same_size, self.BATCH_SIZE):
                yield self(np.stack(batch))

    def _through_network(self, torch: Any, network: Any, images: ArrayLike) -> ArrayLike:
        # An exported network has its mode built in, and an `eval` of its own that says so.
        modes = (getattr(part, "training", False) for part in network.modules())
        if "eval" not in vars(network) and any(modes):
            raise InputError(
                f"the extractor {self._name} is in training mode, where dropout and batch "
                "norm change its features; call its eval() first"
            )
        if isinstance(images, np.ndarray):  # A tensor cannot run backwards, as a flipped view does.
            images = np.ascontiguousarray(images)
        device = next((weight.device for weight in network.parameters()), None)
        with torch.no_grad():
            return network(torch.as_tensor(images, device=device))

    def _warn_of_mixed_ranges(self, images: ArrayLike) -> None:
        has_floats = "float" in str(images.dtype)
        if self._had_floats not in (None, has_floats):
            warn(
                f"the extractor {self._name} gets some images as floats and some as integers, as a "
                "folder's are; the result is only right if it brings both to one range"
            )
        self._had_floats = has_floats

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_function": None}

    def __deepcopy__(self, memo: object) -> "CallableExtractor":
        return self


def _is_network(function: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(function, torch.nn.Module)


def _sign_digest(network: Any) -> str:
    """Signs tell networks apart, and unlike values they survive a change of precision."""
    import hashlib  # slow to import

    digest = hashlib.sha256()
    for weight in (parameter.data for parameter in network.parameters()):
        # Offloaded and sharded weights have no values here.
        if type(weight) is sys.modules["torch"].Tensor and not weight.is_meta:
            digest.update(np.signbit(to_numpy(weight.flatten()[:SIGNS_PER_TENSOR])).data)
    return digest.hexdigest()[:16]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
