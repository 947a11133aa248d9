"""Reading a label map from an image file."""

import threading
from pathlib import Path

import numpy as np

from boxscore._arrays import Array
from boxscore._core.segmentation import colour_ids
from boxscore._images import open_image
from boxscore.errors import InputError
from boxscore.segmentation import png


def read_class_map(path: Path) -> Array:
    """Read the grey levels or palette indices of an image. Alpha is passed over."""
    samples = _read_samples(path)
    if samples.shape[2] > 2:
        raise InputError(
            f"{path}: a colour image does not say which class each colour is; "
            "save the labels as a grey or palette image"
        )
    return samples[:, :, 0]


class IdMapReader(threading.local):
    """Reads segment ids: R + 256 G + 65536 B, or else grey levels or palette indices.

    A map is valid until the same thread reads the next: fresh memory costs more than decoding.
    """

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.uint32)

    def read(self, path: Path) -> Array:
        samples = _read_samples(path)
        height, width, channels = samples.shape
        if channels <= 2:
            return samples[:, :, 0]
        if self._buffer.size < height * width:
            self._buffer = np.empty(height * width, np.uint32)
        ids = self._buffer[: height * width].reshape(height, width)
        colour_ids(samples, ids)
        return ids


def _read_samples(path: Path) -> Array:
    with open(path, "rb", buffering=0) as file:
        data = file.read()
    if data.startswith(png.SIGNATURE):
        try:
            return png.decode_png(data)
        except InputError as error:
            raise InputError(f"{path}: cannot read the image: {error}") from None
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression")):
            raise InputError(f"{path}: JPEG compression changes labels; save them as PNG")
        if (pages := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"{path}: a label file must hold one image, got {pages}")
        return np.atleast_3d(np.asarray(image))
