"""Reading a label map from an image file."""

import os
from collections.abc import Collection

import numpy as np

from boxscore._core.folders import read_file
from boxscore._utils.arrays import Array, as_array
from boxscore._utils.errors import InputError, warn
from boxscore._utils.images import open_image
from boxscore.segmentation import png
from boxscore.segmentation.maps import as_labels


def read_class_map(path: str) -> tuple[Array, Array]:
    """Read an image's grey levels or palette indices, and its palette. Alpha is passed over."""
    samples, palette = _read_samples(path)
    if samples.shape[2] > 2:
        raise InputError(
            f"{path}: a colour image does not say which class each colour is; "
            "save each pixel's class as its grey level or palette index"
        )
    if _may_hold_labels(palette, samples[:, :, 0]):
        warn(
            f"{os.path.dirname(path)}: palette indices were taken as the labels, but the palettes "
            "hold other grey levels, as an optimiser leaves them. If those are the labels, "
            "save them as grey"
        )
    return samples[:, :, 0], palette


def _may_hold_labels(palette: Array, indices: Array) -> bool:
    """A palette for display has colours, or else runs evenly from black to white."""
    if not len(palette) or np.ptp(palette, axis=1).any():
        return False
    levels = palette[: int(indices.max()) + 1, 0].tolist()
    is_ramp = np.allclose(palette[:, 0], np.linspace(0, 255, len(palette)), atol=1)
    return not is_ramp and len({*levels}) == len(levels) and levels != [*range(len(levels))]


def read_id_map(path: str, listed: Collection[int]) -> Array:
    """Read grey levels or palette indices, or else colours, as a void element a pixel.

    The core turns colours into ids as it counts, since a second map costs as much as decoding.
    An optimiser moves the colours into a palette, which shows in their being the ids `listed`.
    """
    samples, palette = _read_samples(path)
    if len(palette) and (indices := samples[:, :, 0]).max() < len(palette):
        ids = (palette @ [1, 256, 65536]).astype(np.int32)
        if {0, *ids.tolist()}.issuperset(listed):
            used = ids[np.flatnonzero(np.bincount(indices.ravel()))].tolist()
            if len({*used}) == len(used) and {0, *used} == {0, *listed}:
                return ids[indices]
    channels = samples.shape[2]
    if channels <= 2:
        return as_labels(as_array(samples[:, :, 0], path), path)
    return samples.view(f"V{channels}")[:, :, 0]


def _read_samples(path: str) -> tuple[Array, Array]:
    """Also return the palette, shaped (entries, 3), which may be empty."""
    data = read_file(path, None)  # `open` would hand the GIL to and fro five times
    if data.startswith(png.SIGNATURE):
        try:
            return png.decode_png(data), _as_colours(png.read_palette(data))
        except InputError as error:
            raise InputError(f"{path}: cannot read the image: {error}") from None
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression")):
            raise InputError(f"{path}: JPEG compression changes labels; save them as PNG")
        if (pages := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"{path}: a label file must hold one image, got {pages}")
        palette = image.getpalette() if image.mode in ("P", "PA") else None
        return np.atleast_3d(np.asarray(image)), _as_colours(bytes(palette or ()))


def _as_colours(palette: bytes) -> Array:
    return np.frombuffer(palette, np.uint8, len(palette) // 3 * 3).reshape(-1, 3)
