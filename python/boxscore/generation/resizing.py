"""How each FID tool brings an image to Inception's size and range. Their FIDs differ for it.

Each function takes a uint8 tensor shaped (3, H, W), and returns floats shaped (1, 3, 299, 299).
"""

from typing import Any

import numpy as np

from boxscore._utils.errors import import_extra

SIZE = (299, 299)


def like_tensorflow(image: Any, device: Any) -> Any:
    """Bilinear with TensorFlow 1's half-pixel shift, without antialiasing."""
    compat = import_extra("torch_fidelity.interpolate_compat_tensorflow", "fid")
    resize = compat.interpolate_bilinear_2d_like_tensorflow1x
    return (resize(image[None].to(device).float(), size=SIZE, align_corners=False) - 128) / 128


def like_pytorch_fid(image: Any, device: Any) -> Any:
    """Bilinear between pixel centres, without antialiasing."""
    resize = import_extra("torch", "fid").nn.functional.interpolate
    return 2 * resize(image[None].to(device).float() / 255, size=SIZE, mode="bilinear") - 1


def like_clean_fid(image: Any, device: Any) -> Any:
    """Pillow's antialiased bicubic, on floats so that the result is not rounded."""
    pillow = import_extra("PIL.Image", "fid")
    planes = [
        np.asarray(pillow.fromarray(plane).resize(SIZE, pillow.Resampling.BICUBIC))
        for plane in image.float().contiguous().numpy(force=True)
    ]
    resized = import_extra("torch", "fid").from_numpy(np.stack(planes).clip(0, 255))
    return (resized[None].to(device) - 128) / 128


RESIZERS = {
    "tensorflow": like_tensorflow,
    "pytorch-fid": like_pytorch_fid,
    "clean-fid": like_clean_fid,
}
