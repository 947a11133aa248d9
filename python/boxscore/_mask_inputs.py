"""Turning RLEs and pixels into the core's masks."""

from typing import Any, TypeAlias

import numpy as np

from boxscore._core.masks import Masks, from_pixels, from_rles
from boxscore._utils.arrays import Array, as_flags
from boxscore._utils.errors import InputError

Rle: TypeAlias = dict[str, Any]
"""`size` is [height, width]; `counts` is a COCO string, as str or bytes, or a list of runs."""

MasksLike: TypeAlias = Any
"""One RLE, a list of RLEs, or pixels of shape (H, W) or (N, H, W)."""


def as_masks(value: MasksLike, name: str) -> tuple[Masks, bool]:
    """Return the masks, and whether `value` was one mask rather than a list or stack."""
    if isinstance(value, dict):
        return from_rles((value,), name), True
    if isinstance(value, list | tuple) and (not value or isinstance(value[0], dict)):
        return from_rles(tuple(value), name), False
    if _is_polygon(value):
        raise InputError(f"{name} looks like polygons; turn them into RLEs with from_polygons")
    pixels = as_flags(value, name)
    if pixels.ndim not in (2, 3):
        raise InputError(
            f"{name} must be RLEs or have shape (H, W) or (N, H, W), got {pixels.shape}"
        )
    if pixels.ndim == 3 and pixels.shape[2] <= 4 and min(pixels.shape[:2]) >= 32:
        raise InputError(
            f"{name} has shape {pixels.shape}, which looks like (H, W, channels); take one "
            "channel, or move the masks to the first axis"
        )
    return stack_as_masks(pixels[None] if pixels.ndim == 2 else pixels), pixels.ndim == 2


def _is_polygon(value: object) -> bool:
    """Whether these are nested lists that begin with coordinates rather than a row of pixels."""
    while isinstance(value, list) and value and isinstance(value[0], list):
        value = value[0]
    if not isinstance(value, list) or len(value) < 6 or len(value) % 2:
        return False
    return len({number for number in value if isinstance(number, int | float) and number > 1}) > 1


def stack_as_masks(stack: Array) -> Masks:
    """Encode (N, H, W) integers, without a copy if they are bytes that lie by row or by column."""
    pixels = (stack if stack.itemsize == 1 else stack != 0).view(np.uint8)
    by_column = abs(pixels.strides[1]) < abs(pixels.strides[2])
    return from_pixels(pixels.transpose(0, 2, 1) if by_column else pixels, by_column=by_column)
