"""Convert RLEs and pixels to the core's masks."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from boxscore._core.masks import Masks, from_pixels, from_rles
from boxscore._utils.arrays import Array, ArrayLike, as_flags
from boxscore.masks.checks import check_not_polygons, check_pixel_shape

Rle: TypeAlias = dict[str, Any]
"""`size` is [height, width]; `counts` is a COCO string, as str or bytes, or a list of runs."""

MasksLike: TypeAlias = Rle | Sequence[Rle] | ArrayLike
"""One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W)."""


def as_masks(value: MasksLike, name: str) -> tuple[Masks, bool]:
    """Return the masks, and whether `value` was one mask rather than a list or stack."""
    if isinstance(value, dict):
        return from_rles((value,), name), True
    if isinstance(value, list | tuple) and (not value or isinstance(value[0], dict)):
        return from_rles(tuple(value), name), False
    check_not_polygons(value, name)
    pixels = as_flags(value, name)
    check_pixel_shape(pixels, name)
    is_single = pixels.ndim == 2
    return stack_as_masks(pixels[None] if is_single else pixels), is_single


def stack_as_masks(stack: Array) -> Masks:
    """Encode (N, H, W) integers. Bytes are not copied if each mask is in C or Fortran order."""
    pixels = (stack if stack.itemsize == 1 else stack != 0).view(np.uint8)
    by_column = abs(pixels.strides[1]) < abs(pixels.strides[2])
    return from_pixels(pixels.transpose(0, 2, 1) if by_column else pixels, by_column=by_column)
