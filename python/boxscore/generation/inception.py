"""The 2015 Inception network that defines FID, from torch-fidelity."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxscore._utils.arrays import Array, to_numpy
from boxscore._utils.errors import InputError, check_choice, import_extra
from boxscore._utils.files import PathLike
from boxscore.generation.checks import ExtractorRecord, Tensor
from boxscore.generation.networks import LoadedNetwork, NamedExtractor, digest_weights
from boxscore.generation.resizing import RESIZERS

if TYPE_CHECKING:
    import torch

NAME = "inception-v3-compat"
DIMENSIONS = 2048


class Inception(NamedExtractor):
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

    _NAME = NAME
    _EXTRA = "fid"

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
        super().__init__(device, value_range, batch_size)
        self._weights = None if weights is None else os.path.abspath(weights)
        self._resize = resize

    def logits(self, features: Array) -> Array:
        """Classify images by their features, without the bias, as the Inception Score does.

        Args:
            features: This extractor's output, shaped (N, 2048).

        Returns:
            The logits, shaped (N, 1008).
        """
        assert self._network.classifier is not None
        return features @ self._network.classifier.T

    def _options(self) -> ExtractorRecord:
        return {"resize": self._resize}

    def _load(self) -> LoadedNetwork:
        path = self._weights or _standard_weights()
        weights = _read_weights(path)
        channels_last = _torch().channels_last
        layers = _build(weights, path).to(self._device, memory_format=channels_last)
        return LoadedNetwork(
            lambda batch: layers(batch.contiguous(memory_format=channels_last)),
            DIMENSIONS,
            digest_weights(weights),
            path,
            classifier=to_numpy(weights["fc.weight"].float()),
        )

    def _preprocess(self, image: Tensor) -> Tensor:
        return RESIZERS[self._resize](image, self._device)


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
