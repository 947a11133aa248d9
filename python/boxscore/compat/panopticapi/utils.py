"""Segment ids and their colors, as in `panopticapi.utils`. An id is R + 256 G + 65536 B."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.files import PathLike

__all__ = ["IdGenerator", "id2rgb", "rgb2id", "save_json"]

_VOID_COLOR = (0, 0, 0)
_COLOR_SPREAD = 30
"""How far each channel of a thing's color may be from that of its category."""


def rgb2id(color: Array | Sequence[int]) -> Array | int:
    """Convert colors to segment ids.

    Args:
        color: An image of shape (H, W, 3), or one color.

    Returns:
        A map of shape (H, W), which is int32 for an image of bytes, or one id.

    >>> rgb2id([1, 2, 0])
    513
    """
    if isinstance(color, np.ndarray) and color.ndim == 3:
        image = color.astype(np.int32) if color.itemsize < 4 else color
        return image[..., 0] + 256 * image[..., 1] + 65536 * image[..., 2]
    return int(color[0]) + 256 * int(color[1]) + 65536 * int(color[2])


def id2rgb(id_map: Array | int) -> Array | list[int]:
    """Convert segment ids to colors.

    Args:
        id_map: An array of ids, or one id.

    Returns:
        A uint8 array with a last axis of R, G and B, or a list of the three.

    >>> id2rgb(513)
    [1, 2, 0]
    """
    ids = np.asarray(id_map).astype(np.int64)
    colors = np.stack([(ids >> shift).astype(np.uint8) for shift in (0, 8, 16)], axis=-1)
    return colors if isinstance(id_map, np.ndarray) else colors.tolist()


class IdGenerator:
    """Gives the segments of one image ids whose colors are close to those of their categories.

    Stuff always has its category's color. Each thing gets a color of its own, drawn from numpy's
    global generator as in panopticapi.

    Args:
        categories: By category id, a dict with `isthing` and `color`.

    >>> generator = IdGenerator({17: {"isthing": 1, "color": [200, 0, 0]}})
    >>> generator.get_id(17) != generator.get_id(17)
    True
    """

    def __init__(self, categories: Mapping[int, Mapping[str, Any]]) -> None:
        self.categories = categories
        stuff = [category for category in categories.values() if not category["isthing"]]
        self.taken_colors = {_VOID_COLOR, *(tuple(category["color"]) for category in stuff)}

    def get_color(self, cat_id: int) -> Sequence[int]:
        """Choose the color of a new segment.

        Args:
            cat_id: Its category.

        Returns:
            R, G and B.

        >>> IdGenerator({17: {"isthing": 1, "color": [200, 0, 0]}}).get_color(17)
        (200, 0, 0)
        """
        category = self.categories[cat_id]
        if not category["isthing"]:
            return category["color"]
        color = tuple(category["color"])
        attempts = itertools.count()
        while color in self.taken_colors:
            spread = _COLOR_SPREAD + next(attempts) // 100  # Nearby colors can run out.
            offset = np.random.randint(-spread, spread + 1, size=3)  # noqa: NPY002
            color = tuple(np.clip(offset + category["color"], 0, 255).tolist())
        self.taken_colors.add(color)
        return color

    def get_id(self, cat_id: int) -> int:
        """Choose the id of a new segment.

        Args:
            cat_id: Its category.

        Returns:
            The id of the color that `get_color` chooses.

        >>> IdGenerator({17: {"isthing": 1, "color": [200, 0, 0]}}).get_id(17)
        200
        """
        return self.get_id_and_color(cat_id)[0]

    def get_id_and_color(self, cat_id: int) -> tuple[int, Sequence[int]]:
        """Choose the id and the color of a new segment.

        Args:
            cat_id: Its category.

        Returns:
            The id, and the color that stands for it.

        >>> IdGenerator({17: {"isthing": 1, "color": [200, 0, 0]}}).get_id_and_color(17)
        (200, (200, 0, 0))
        """
        color = self.get_color(cat_id)
        return int(rgb2id(color)), color


def save_json(d: object, file: PathLike) -> None:
    """Write a value as JSON.

    Args:
        d: The value.
        file: The path to write.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_json({"annotations": []}, f"{folder}/panoptic.json")
    """
    Path(file).write_text(json.dumps(d), encoding="utf-8")
