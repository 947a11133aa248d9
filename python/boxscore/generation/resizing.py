"""How each FID tool brings an image to Inception's size and range, which changes the FID.

Each function takes a uint8 tensor shaped (3, H, W), and returns floats shaped (1, 3, 299, 299).
"""

import numpy as np

from boxscore._utils.errors import import_extra
from boxscore.generation.checks import Tensor

SIZE = (299, 299)


def like_tensorflow(image: Tensor, device: object) -> Tensor:
    """Resize bilinearly with TensorFlow 1's half-pixel shift, without antialiasing."""
    compat = import_extra("torch_fidelity.interpolate_compat_tensorflow", "fid")
    resize = compat.interpolate_bilinear_2d_like_tensorflow1x
    return (resize(image[None].to(device).float(), size=SIZE, align_corners=False) - 128) / 128


def like_pytorch_fid(image: Tensor, device: object) -> Tensor:
    """Resize bilinearly between pixel centers, without antialiasing."""
    resize = import_extra("torch", "fid").nn.functional.interpolate
    return 2 * resize(image[None].to(device).float() / 255, size=SIZE, mode="bilinear") - 1


def like_clean_fid(image: Tensor, device: object) -> Tensor:
    """Resize with Pillow's antialiased bicubic filter, on floats so that nothing is rounded."""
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
