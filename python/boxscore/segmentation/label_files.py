"""Reading a label map from an image file."""

from pathlib import Path

import numpy as np

from boxscore._arrays import Array, as_array
from boxscore._images import open_image
from boxscore.errors import InputError
from boxscore.segmentation import png
from boxscore.segmentation.maps import as_labels


def read_class_map(path: Path) -> Array:
    """Read the grey levels or palette indices of an image. Alpha is passed over."""
    samples = _read_samples(path)
    if samples.shape[2] > 2:
        raise InputError(
            f"{path}: a colour image does not say which class each colour is; "
            "save the labels as a grey or palette image"
        )
    return samples[:, :, 0]


def read_id_map(path: Path) -> Array:
    """Read grey levels or palette indices, or else colours, as a void element a pixel.

    The core turns colours into ids as it counts, since a second map costs as much as decoding.
    """
    samples = _read_samples(path)
    channels = samples.shape[2]
    if channels <= 2:
        return as_labels(as_array(samples[:, :, 0], str(path)), str(path))
    return samples.view(f"V{channels}")[:, :, 0]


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
