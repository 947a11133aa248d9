"""What the named extractors share: loading on first use, devices, batches and 8-bit pixels."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array
from boxscore._utils.errors import InputError, as_count, import_extra
from boxscore._utils.progress import with_progress
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord, Tensor
from boxscore.generation.extractors import Extractor, batched

if TYPE_CHECKING:
    import torch


class LoadedNetwork(NamedTuple):
    """A network that is ready to run on its device."""

    run: Callable[[Tensor], Tensor]
    """From a batch of preprocessed images to their features."""
    dimensions: int
    digest: str
    source: str
    """Where the weights came from, for messages."""
    classifier: Array | None = None
    """The matrix from features to logits, shaped (classes, dimensions), if there is one."""


class NamedExtractor(Extractor):
    """A published network with its own preprocessing. A subclass supplies those two."""

    _NAME: ClassVar[str]
    _EXTRA: ClassVar[str]
    """The extra that installs what the network needs."""

    def __init__(
        self,
        device: "torch.device | str | int | None",
        value_range: tuple[float, float] | None,
        batch_size: int | None,
    ) -> None:
        self._chosen_device = device
        self._value_range = None if value_range is None else checks.as_value_range(value_range)
        self._batch_size = None if batch_size is None else as_count(batch_size, "batch_size")
        self._digest: str | None = None

    @abstractmethod
    def _options(self) -> ExtractorRecord:
        """Return the options that change the features."""

    @abstractmethod
    def _load(self) -> LoadedNetwork:
        """Read the weights, and build the network on `_device`."""

    @abstractmethod
    def _preprocess(self, image: Tensor) -> Tensor:
        """Turn a uint8 image shaped (3, H, W) into a batch of one input, on `_device`."""

    @property
    def record(self) -> ExtractorRecord:
        """The network's `name`, a digest of its `weights`, and its options. This loads it."""
        digest = self._digest or self._network.digest
        return {"name": self._NAME, "weights": digest, **self._options()}

    def __call__(self, images: ArrayLike) -> Array:
        """Compute the features of a batch of images.

        Args:
            images: An array or tensor shaped (N, 3, H, W), (N, H, W, 3) or (N, 1, H, W).

        Returns:
            Shape (N, features), in float32.

        Raises:
            InputError: If the images have another shape, or are not uint8 and not within
                `value_range`.
        """
        return self.extract(images, streaming=False, progress=True)

    def extract(self, images: ArrayLike, *, streaming: bool, progress: bool) -> Array:
        """Compute the features of a batch of images.

        Args:
            images: The batch, of shape (N, 3, H, W).
            streaming: Whether values outside `value_range` are clipped, and not an error.
            progress: Whether long work shows its progress on a terminal.

        Returns:
            The features, of shape (N, features).
        """
        pixels = self._as_uint8(images, streaming=streaming)
        batches = self.stream(with_progress(pixels, len(pixels), "image", show=progress))
        return np.concatenate([np.empty((0, self._network.dimensions), np.float32), *batches])

    def stream(self, images: Iterable[Array | Tensor]) -> Iterator[Array]:
        """Yield batches of the features of uint8 images shaped (3, H, W), whose sizes may vary.

        Args:
            images: The images, as arrays or tensors.

        Returns:
            An iterator over arrays of shape (batch, features).
        """
        torch, network, device = self._torch, self._network, self._device
        batch_size = self._batch_size or (4 if device.type == "cpu" else 64)
        inputs = (self._preprocess(torch.as_tensor(image)) for image in images)
        for batch in batched(inputs, batch_size):
            with torch.inference_mode(), torch.autocast(device.type, enabled=False):
                features = network.run(torch.cat(batch))
            # A copy, since the features may be a view that keeps far more alive.
            yield checks.as_features(features, f"{type(self).__name__}'s output").copy()

    def __getstate__(self) -> dict[str, object]:
        """Leave the network out of a pickle. It is loaded again when it is next needed."""
        state = dict(vars(self))
        state.pop("_network", None)
        state.pop("_device", None)
        return state

    @property
    def _torch(self) -> Any:
        return import_extra("torch", self._EXTRA)

    @cached_property
    def _device(self) -> Any:
        torch = self._torch
        device = self._chosen_device
        if device is None:
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            return torch.empty(0, device=device).device
        except Exception as error:  # Each backend that is missing fails in its own way.
            reason = str(error).partition("\n")[0]
            raise InputError(f"cannot use the device {device!r}: {reason}") from None

    @cached_property
    def _network(self) -> LoadedNetwork:
        self._device  # noqa: B018 (A bad device is reported before any weights are fetched.)
        network = self._load()
        if self._digest not in (None, network.digest):
            raise InputError(
                f"{network.source}: these are not the weights that this extractor first loaded"
            )
        self._digest = network.digest
        return network

    def _as_uint8(self, images: ArrayLike, *, streaming: bool) -> Tensor:
        """Return a uint8 tensor shaped (N, 3, H, W), on the device that the images are on."""
        torch, value_range = self._torch, self._value_range
        if not torch.is_tensor(images):
            images = torch.from_numpy(as_array(images, "images").copy())
        pixels = checks.as_channels_first(images)
        if pixels.dtype != torch.uint8:
            if value_range is None:
                raise InputError(
                    f"images must be uint8, got {pixels.dtype}; "
                    f"declare their range, as in {type(self).__name__}(value_range=(0, 1))"
                )
            values = pixels.detach().float()
            if len(values) > 0:
                lowest, highest = values.min().item(), values.max().item()
                checks.check_value_range(lowest, highest, value_range, streaming=streaming)
            black, white = value_range
            levels = (values - black) * (255 / (white - black))
            pixels = levels.round().clamp(0, 255).to(torch.uint8)
        return pixels.expand(-1, 3, -1, -1)


def digest_weights(weights: Mapping[str, Any]) -> str:
    """Hash the values of the weights, which unlike the file stay the same when saved again."""
    digest = hashlib.sha256()
    for name in sorted(weights, key=str):
        if weights[name].is_floating_point():
            digest.update(np.ascontiguousarray(as_array(weights[name], name), "<f4").data)
    return digest.hexdigest()[:16]
