"""The 2015 Inception network that defines FID, from torch-fidelity."""

import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array
from boxscore._utils.errors import InputError, as_count, check_choice, import_extra, warn
from boxscore._utils.files import PathLike
from boxscore.generation.extractors import Extractor, batched
from boxscore.generation.resizing import RESIZERS
from boxscore.generation.statistics import Record, as_features

NAME = "inception-v3-compat"


class Inception(Extractor):
    """The 2,048 pooled features of Inception v3. It needs the `fid` extra, and loads on first use.

    Call it on RGB images shaped (N, 3, H, W) or (N, H, W, 3), or grey ones shaped (N, 1, H, W).

    Args:
        weights: A local file of weights. By default the standard ones are downloaded once.
        device: A torch device. By default CUDA if there is one, and else the CPU.
        resize: Whose way to resize and scale the images: "tensorflow", as the original FID and
            torch-fidelity do, "pytorch-fid" or "clean-fid".
        value_range: Black and white in images of floats, such as (0, 1) or (-1, 1). They are
            rounded to 8 bits, as saving them would. Without it only uint8 is accepted.
        batch_size: By default 64 on a GPU, and 4 on a CPU, where that stays in the cache.
    """

    def __init__(
        self,
        *,
        weights: PathLike | None = None,
        device: Any = None,
        resize: str = "tensorflow",
        value_range: tuple[float, float] | None = None,
        batch_size: int | None = None,
    ) -> None:
        check_choice(resize, "resize", RESIZERS)
        self._weights = None if weights is None else os.path.abspath(weights)
        self._chosen_device = device
        self._resize = resize
        self._value_range = None if value_range is None else _as_range(value_range)
        self._batch_size = None if batch_size is None else as_count(batch_size, "batch_size")
        self._digest: str | None = None

    @property
    def record(self) -> Record:
        if self._digest is None:
            self._network  # noqa: B018 (loading takes the digest)
        return {"name": NAME, "weights": str(self._digest), "resize": self._resize}

    def __call__(self, images: ArrayLike) -> Array:
        batches = self.stream(_as_pixels(images, self._value_range))
        return np.concatenate([np.empty((0, 2048), np.float32), *batches])

    def stream(self, images: Iterable[Any]) -> Iterator[Array]:
        torch, network, device = _torch(), self._network, self._device
        resized = (RESIZERS[self._resize](torch.as_tensor(image), device) for image in images)
        for batch in batched(resized, self._batch_size or (4 if device.type == "cpu" else 64)):
            with torch.inference_mode(), torch.autocast(device.type, enabled=False):
                features = network(torch.cat(batch).contiguous(memory_format=torch.channels_last))
            yield as_features(features, "Inception's output")

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the path of the weights, and loads them again if it is given images."""
        return {
            key: value for key, value in vars(self).items() if key not in ("_network", "_device")
        }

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


def _reference() -> Any:
    return import_extra("torch_fidelity.feature_extractor_inceptionv3", "fid")


def _standard_weights() -> str:
    """Keep them where torch-fidelity and torchmetrics do, so that all share one download."""
    hub, url = _torch().hub, _reference().URL_INCEPTION_V3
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
    """Of the values, so that saving the same weights again does not change it."""
    import hashlib  # slow to import

    digest = hashlib.sha256()
    for name in sorted(weights, key=str):
        if weights[name].is_floating_point():
            digest.update(np.ascontiguousarray(as_array(weights[name], name), "<f4").data)
    return digest.hexdigest()[:16]


def _build(weights: Mapping[str, Any], path: str) -> Any:
    """Return the layers from resized image to pooled features, with batch norm folded in."""
    torch, reference = _torch(), _reference()
    # torch-fidelity unpickles without restriction, so it gets a copy of the checked tensors.
    checked = io.BytesIO()
    torch.save(weights, checked)
    checked.seek(0)
    try:
        with torch.random.fork_rng(devices=[]):  # Initialisation must not move the user's seed.
            model = reference.FeatureExtractorInceptionV3(
                NAME, ["2048"], feature_extractor_weights_path=checked
            )
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"{path}: not weights of the 2015 Inception: {reason}") from None
    for block in [part for part in model.modules() if isinstance(part, reference.BasicConv2d)]:
        block.conv = torch.nn.utils.fuse_conv_bn_eval(block.conv.eval(), block.bn.eval())
        block.bn = torch.nn.Identity()
    layers = [layer for layer in model.children() if layer is not model.fc]
    return torch.nn.Sequential(*layers, torch.nn.Flatten())


def _as_range(value_range: ArrayLike) -> tuple[float, float]:
    ends = as_array(value_range, "value_range")
    if ends.shape != (2,) or not -math.inf < ends[0] < ends[1] < math.inf:
        raise InputError(f"value_range must be (black, white), such as (0, 1), got {value_range!r}")
    return float(ends[0]), float(ends[1])


def _as_pixels(images: ArrayLike, value_range: tuple[float, float] | None) -> Any:
    """Return a uint8 tensor shaped (N, 3, H, W), on the device that the images are on."""
    torch = _torch()
    pixels = (
        images if torch.is_tensor(images) else torch.from_numpy(as_array(images, "images").copy())
    )
    shape = tuple(pixels.shape)
    if len(shape) == 4 and shape[1] not in (1, 3):
        pixels = pixels.permute(0, 3, 1, 2)
    if len(shape) != 4 or pixels.shape[1] not in (1, 3) or 0 in shape[1:]:
        raise InputError(f"images must have shape (N, 3, H, W) or (N, H, W, 3), got {shape}")
    if pixels.dtype != torch.uint8:
        if value_range is None:
            raise InputError(
                f"images must be uint8, got {pixels.dtype}; "
                "declare their range, as in Inception(value_range=(0, 1))"
            )
        black, white = value_range
        levels = ((pixels.detach().float() - black) * (255 / (white - black))).round()
        if not ((levels >= 0) & (levels <= 255)).all():
            found = f"{pixels.min().item():g} to {pixels.max().item():g}"
            raise InputError(f"images must lie within value_range {value_range}, got {found}")
        if white - black >= 2 and pixels.min() >= 0 and 0.5 < pixels.max() <= 1:
            warn(f"a whole batch of images lies from 0 to 1, but value_range is {value_range}")
        pixels = levels.to(torch.uint8)
    return pixels.expand(-1, 3, -1, -1)
