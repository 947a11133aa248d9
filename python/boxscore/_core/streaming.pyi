from collections.abc import Sequence
from typing import Any

from boxscore._utils.arrays import Array, Floats

def pack(
    preds: Sequence[Any], target: Sequence[Any], box_format: int | None, /
) -> list[tuple[bytes, bytes]]:
    """Check and pack each image. `box_format` is a place in BOX_FORMATS, or None for no boxes."""

def unpack(images: tuple[bytes, ...], /) -> tuple[Array, Array, list[int], Floats, Floats, Floats]:
    """Return the `Columns` of cpp/streaming/packing.hpp."""
