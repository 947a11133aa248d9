"""DINOv2, the network of FD-DINOv2, from Hugging Face's transformers."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike
from boxscore.generation.checks import ExtractorRecord, Tensor
from boxscore.generation.networks import LoadedNetwork, NamedExtractor, digest_weights

if TYPE_CHECKING:
    import torch

MODEL = "facebook/dinov2-large"
SIZE = 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""ImageNet's, for red, green and blue from 0 to 1."""


class Dinov2(NamedExtractor):
    """The class token of DINOv2, as in FD-DINOv2. It needs the `dinov2` extra.

    Call it on RGB images shaped (N, 3, H, W) or (N, H, W, 3), or gray ones shaped (N, 1, H, W).
    They are resized to 224 x 224 with Pillow's bicubic filter, without a crop. The network loads on
    first use.

    Args:
        weights: The name of a model on the Hugging Face Hub, or a folder that holds one. The
            default is ViT-L/14, which published figures use and which has 1,024 features.
        device: A torch device. By default CUDA if there is one, and else the CPU.
        value_range: Black and white in images of floats, such as (0, 1) or (-1, 1). They are
            rounded to 8 bits, as saving them would. Without it only uint8 is accepted.
        batch_size: By default 64 on a GPU, and 4 on a CPU.

    Raises:
        InputError: If an option is invalid. Bad weights and devices are reported on first use.

    >>> import boxscore
    >>> metric = boxscore.FrechetDistance(extractor=Dinov2(value_range=(-1, 1)))
    """

    _NAME = "dinov2"
    _EXTRA = "dinov2"
    has_classifier = False

    def __init__(
        self,
        *,
        weights: PathLike | None = None,
        device: "torch.device | str | int | None" = None,
        value_range: tuple[float, float] | None = None,
        batch_size: int | None = None,
    ) -> None:
        super().__init__(device, value_range, batch_size)
        model = MODEL if weights is None else os.fspath(weights)
        self._model = os.path.abspath(model) if Path(model).exists() else model

    def _options(self) -> ExtractorRecord:
        return {}

    def _load(self) -> LoadedNetwork:
        model = _read_model(self._model)
        digest = digest_weights(model.state_dict())
        _resize_position_embeddings(model)
        model.to(self._device)
        return LoadedNetwork(
            lambda batch: model(pixel_values=batch).pooler_output,
            model.config.hidden_size,
            digest,
            self._model,
        )

    def _preprocess(self, image: Tensor) -> Tensor:
        torch, pillow = self._torch, import_extra("PIL.Image", self._EXTRA)
        picture = pillow.fromarray(image.permute(1, 2, 0).numpy(force=True))
        resized = np.array(picture.resize((SIZE, SIZE), pillow.Resampling.BICUBIC))
        pixels = torch.from_numpy(resized).to(self._device).float() / 255
        normalized = (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(DEVIATION)
        return normalized.permute(2, 0, 1)[None]


def _read_model(name: str) -> Any:
    """Load a whole DINOv2 in float32, from safetensors only and without running code from it."""
    torch, transformers = import_extra("torch", "dinov2"), import_extra("transformers", "dinov2")
    try:
        with torch.random.fork_rng(devices=[]):  # Leave the user's random state alone.
            settings, _ = transformers.Dinov2Config.get_config_dict(name)
            kind = settings.get("model_type")
            if kind != "dinov2":
                raise ValueError(f"its model_type is {kind!r}")
            model, loading = transformers.Dinov2Model.from_pretrained(
                name, use_safetensors=True, output_loading_info=True
            )
    except Exception as error:  # The Hub, the reader of weights and torch each have their own.
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot load this as a DINOv2 model: {reason}") from None
    if loading["missing_keys"]:
        raise InputError(f"{name}: the weights lack {min(loading['missing_keys'])}")
    return model.float().eval()


def _resize_position_embeddings(model: Any) -> None:
    """Fit the position embeddings to the images, as DINOv2's own code does.

    That code scales their grid as if to 0.1 more patches than there are. transformers leaves the
    0.1 out, which changes the features, but it does not resize embeddings that already fit.
    """
    torch = import_extra("torch", "dinov2")
    stored = model.embeddings.position_embeddings.detach()
    of_class, of_patches = stored[:, :1], stored[:, 1:]
    stored_side, side = math.isqrt(of_patches.shape[1]), SIZE // model.config.patch_size
    if stored_side == side:
        return
    grid = of_patches.unflatten(1, (stored_side, stored_side)).permute(0, 3, 1, 2)
    scale = (side + 0.1) / stored_side
    resized = torch.nn.functional.interpolate(grid, scale_factor=scale, mode="bicubic")
    fitted = torch.cat([of_class, resized.flatten(2).transpose(1, 2)], dim=1)
    model.embeddings.position_embeddings = torch.nn.Parameter(fitted)
