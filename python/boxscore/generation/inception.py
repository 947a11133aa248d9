"""The 2015 Inception network that defines FID, from torch-fidelity."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array
from boxscore._utils.errors import InputError, as_count, check_choice, import_extra
from boxscore._utils.files import PathLike
from boxscore._utils.progress import with_progress
from boxscore.generation import checks
from boxscore.generation.checks import ExtractorRecord, Tensor
from boxscore.generation.extractors import Extractor, batched
from boxscore.generation.resizing import RESIZERS

if TYPE_CHECKING:
    import torch

NAME = "inception-v3-compat"
DIMENSIONS = 2048


class Inception(Extractor):
    """The 2,048 pooled features of Inception v3. It needs the `fid` extra, and loads on first use.

    Call it on RGB images shaped (N, 3, H, W) or (N, H, W, 3), or gray ones shaped (N, 1, H, W).

    Args:
        weights: A local file of weights. By default the standard ones are downloaded once.
        device: A torch device. By default CUDA if there is one, and else the CPU.
        resize: How to resize and scale the images: "tensorflow", as the original FID and
            torch-fidelity do, "pytorch-fid" or "clean-fid".
        value_range: Black and white in images of floats, such as (0, 1) or (-1, 1). They are
            rounded to 8 bits, as saving them would. Without it only uint8 is accepted.
        batch_size: By default 64 on a GPU, and 4 on a CPU, where that stays in the cache.

    Raises:
        InputError: If an option is invalid. Bad weights and devices are reported on first use.

    >>> import boxscore
    >>> metric = boxscore.FrechetDistance(extractor=Inception(value_range=(-1, 1)))
    """

    def __init__(
        self,
        *,
        weights: PathLike | None = None,
        device: "torch.device | str | int | None" = None,
        resize: str = "tensorflow",
        value_range: tuple[float, float] | None = None,
        batch_size: int | None = None,
    ) -> None:
        check_choice(resize, "resize", RESIZERS)
        self._weights = None if weights is None else os.path.abspath(weights)
        self._chosen_device = device
        self._resize = resize
        self._value_range = None if value_range is None else checks.as_value_range(value_range)
        self._batch_size = None if batch_size is None else as_count(batch_size, "batch_size")
        self._digest: str | None = None

    @property
    def record(self) -> ExtractorRecord:
        """The network's `name`, a digest of its `weights`, and `resize`. This loads the network."""
        if self._digest is None:
            self._network  # noqa: B018 (Loading sets the digest.)
        return {"name": NAME, "weights": str(self._digest), "resize": self._resize}

    def __call__(self, images: ArrayLike) -> Array:
        """Compute the features of a batch of images.

        Args:
            images: An array or tensor, in one of the shapes above.

        Returns:
            Shape (N, 2048), in float32.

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
            The features, of shape (N, 2048).
        """
        pixels = _as_uint8(images, self._value_range, streaming=streaming)
        batches = self.stream(with_progress(pixels, len(pixels), "image", show=progress))
        return np.concatenate([np.empty((0, DIMENSIONS), np.float32), *batches])

    def stream(self, images: Iterable[Array | Tensor]) -> Iterator[Array]:
        """Yield batches of the features of uint8 images shaped (3, H, W), whose sizes may vary.

        Args:
            images: The images, as arrays or tensors.

        Returns:
            An iterator over arrays of shape (batch, features).
        """
        torch = _torch()
        network, device = self._network, self._device
        resize = RESIZERS[self._resize]
        batch_size = self._batch_size or (4 if device.type == "cpu" else 64)
        resized = (resize(torch.as_tensor(image), device) for image in images)
        for batch in batched(resized, batch_size):
            with torch.inference_mode(), torch.autocast(device.type, enabled=False):
                features = network(torch.cat(batch).contiguous(memory_format=torch.channels_last))
            yield checks.as_features(features, "Inception's output")

    def __getstate__(self) -> dict[str, object]:
        """Leave the network out of a pickle. It is loaded again when it is next needed."""
        state = dict(vars(self))
        state.pop("_network", None)
        state.pop("_device", None)
        return state

    @cached_property
    def _device(self) -> Any:
        torch = _torch()
        device = self._chosen_device
        if device is None:
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            return torch.empty(0, device=device).device
        except Exception as error:  # Each backend that is missing fails in its own way.
            reason = str(error).partition("\n")[0]
            raise InputError(f"cannot use the device {device!r}: {reason}") from None

    @cached_property
    def _network(self) -> Any:
        device = self._device
        path = self._weights or _standard_weights()
        weights = _read_weights(path)
        digest = _digest(weights)
        if self._digest not in (None, digest):
            raise InputError(f"{path}: these are not the weights that this extractor first loaded")
        network = _build(weights, path).to(device, memory_format=_torch().channels_last)
        self._digest = digest
        return network


def _torch() -> Any:
    return import_extra("torch", "fid")


def _inception_module() -> Any:
    return import_extra("torch_fidelity.feature_extractor_inceptionv3", "fid")


def _standard_weights() -> str:
    """Return the path of the standard weights, downloading them to where torchmetrics does too."""
    hub, url = _torch().hub, _inception_module().URL_INCEPTION_V3
    path = Path(hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            hub.download_url_to_file(url, str(path))
        except OSError as error:
            raise InputError(
                f"cannot download Inception's weights from {url} ({error}). "
                "Fetch that file another way and pass it as the weights option."
            ) from None
    return str(path)


def _read_weights(path: str) -> Mapping[str, Any]:
    torch = _torch()
    with open(path, "rb") as stream:
        try:
            weights = torch.load(stream, map_location="cpu", weights_only=True)
        except Exception:  # A damaged file can fail anywhere in the loader.
            weights = None
    if not isinstance(weights, Mapping) or not all(map(torch.is_tensor, weights.values())):
        raise InputError(f"{path}: weights must be a whole PyTorch file of named tensors only")
    return weights


def _digest(weights: Mapping[str, Any]) -> str:
    """Hash the values of the weights, which unlike the file stay the same when saved again."""
    digest = hashlib.sha256()
    for name in sorted(weights, key=str):
        if weights[name].is_floating_point():
            digest.update(np.ascontiguousarray(as_array(weights[name], name), "<f4").data)
    return digest.hexdigest()[:16]


def _build(weights: Mapping[str, Any], path: str) -> Any:
    """Return the layers from resized image to pooled features, with batch norm folded in."""
    torch, module = _torch(), _inception_module()
    # torch-fidelity unpickles without restriction, so it gets a copy of the checked tensors.
    checked = io.BytesIO()
    torch.save(weights, checked)
    checked.seek(0)
    try:
        with torch.random.fork_rng(devices=[]):  # Leave the user's random state alone.
            model = module.FeatureExtractorInceptionV3(
                NAME, ["2048"], feature_extractor_weights_path=checked
            )
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"{path}: not weights of the 2015 Inception: {reason}") from None
    for block in [part for part in model.modules() if isinstance(part, module.BasicConv2d)]:
        block.conv = torch.nn.utils.fuse_conv_bn_eval(block.conv.eval(), block.bn.eval())
        block.bn = torch.nn.Identity()
    layers = [layer for layer in model.children() if layer is not model.fc]
    return torch.nn.Sequential(*layers, torch.nn.Flatten())


def _as_uint8(
    images: ArrayLike, value_range: tuple[float, float] | None, *, streaming: bool
) -> Tensor:
    """Return a uint8 tensor shaped (N, 3, H, W), on the device that the images are on."""
    torch = _torch()
    if not torch.is_tensor(images):
        images = torch.from_numpy(as_array(images, "images").copy())
    pixels = checks.as_channels_first(images)
    if pixels.dtype != torch.uint8:
        if value_range is None:
            raise InputError(
                f"images must be uint8, got {pixels.dtype}; "
                "declare their range, as in Inception(value_range=(0, 1))"
            )
        values = pixels.detach().float()
        if len(values) > 0:
            lowest, highest = values.min().item(), values.max().item()
            checks.check_value_range(lowest, highest, value_range, streaming=streaming)
        black, white = value_range
        levels = (values - black) * (255 / (white - black))
        pixels = levels.round().clamp(0, 255).to(torch.uint8)
    return pixels.expand(-1, 3, -1, -1)
