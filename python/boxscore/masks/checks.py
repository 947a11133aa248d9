"""Checks for polygons and images that were passed as the pixels of masks.

The core checks RLEs and polygons while it reads them.
"""

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError

_MIN_POLYGON_NUMBERS = 6
_MIN_IMAGE_SIDE = 32
_MAX_CHANNELS = 4


def check_not_polygons(value: object, name: str) -> None:
    """Raise an error for nested lists that begin with coordinates rather than a row of pixels."""
    first_row, siblings = value, []
    while isinstance(first_row, list) and first_row and isinstance(first_row[0], list):
        first_row, siblings = first_row[0], first_row
    if not isinstance(first_row, list) or len(siblings) >= _MIN_IMAGE_SIDE:
        return
    if len(first_row) < _MIN_POLYGON_NUMBERS or len(first_row) % 2 != 0:
        return
    # A mask has one foreground value, such as 1 or 255, while coordinates vary.
    large_values = {item for item in first_row if isinstance(item, int | float) and item > 1}
    if len(large_values) > 1:
        raise InputError(
            f"{name} looks like polygons; turn them into RLEs with from_polygons, or pass pixels "
            "as an array"
        )


def check_pixel_shape(pixels: Array, name: str) -> None:
    """Raise an error unless `pixels` is one mask or a stack, and not an image with channels."""
    if pixels.ndim not in (2, 3):
        raise InputError(
            f"{name} must be RLEs or have shape (H, W) or (N, H, W), got {pixels.shape}"
        )
    has_channels = pixels.ndim == 3 and pixels.shape[2] <= _MAX_CHANNELS
    if has_channels and min(pixels.shape[:2]) >= _MIN_IMAGE_SIDE:
        raise InputError(
            f"{name} has shape {pixels.shape}, which looks like (H, W, channels); take one "
            "channel, or move the masks to the first axis"
        )
