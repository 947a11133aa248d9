"""Turn the arguments of both segmentation metrics into checked label maps and integers."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, as_array, as_integers
from boxscore._utils.errors import InputError

LabelMaps: TypeAlias = ArrayLike | Sequence[ArrayLike]
"""One map, a batch of maps along the first axis, or a list of maps of any sizes."""


class MapPair(NamedTuple):
    """Contiguous predicted and true label maps of one shape, with their names for messages."""

    pred: Array
    target: Array
    pred_name: str
    target_name: str
    images: int = 1
    """If it is not 1, the images lie along the first axis."""

    def split_images(self) -> list["MapPair"]:
        """Return a pair for each image."""
        if self.images == 1:
            return [self]
        return [
            MapPair(self.pred[i], self.target[i], f"pred[{i}]", f"target[{i}]")
            for i in range(self.images)
        ]


def as_map_pairs(pred: LabelMaps, target: LabelMaps) -> list[MapPair]:
    """Return one pair for two arrays, and one pair for each image for lists of maps."""
    if _is_list_of_maps(pred) or _is_list_of_maps(target):
        return _pair_lists(pred, target)
    maps = as_map_pair(pred, target, "pred", "target")
    shape = maps.target.shape
    is_batch = len(shape) > 2 and shape[2:] != (1,)  # (H, W, 1) is one image.
    return [maps._replace(images=shape[0]) if is_batch else maps]


def as_map_pair(pred: LabelMaps, target: LabelMaps, pred_name: str, target_name: str) -> MapPair:
    """Check the two maps of one image. Contiguous integers are not copied."""
    pred = as_array(pred, pred_name)
    target = as_array(target, target_name)
    check_same_shape(pred, target, pred_name, target_name)
    return MapPair(
        as_labels(pred, pred_name), as_labels(target, target_name), pred_name, target_name
    )


def check_same_shape(pred: Array, target: Array, pred_name: str, target_name: str) -> None:
    """Raise InputError unless the maps have one shape."""
    if pred.shape == target.shape:
        return
    message = f"{pred_name} has shape {pred.shape}, but {target_name} has shape {target.shape}"
    if pred.ndim == target.ndim + 1 and pred.size > target.size:
        message += "; if it holds scores, take the argmax over classes"
    raise InputError(message)


def as_labels(array: Array, name: str) -> Array:
    """Return the labels as contiguous integers, which is what the core reads."""
    return np.ascontiguousarray(as_integers(array, name))


def as_int64(value: Any, name: str) -> int:
    """Return an integer of any type, or a whole float, as an int that fits in 64 bits."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        integer = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, got {value!r}") from None
    if not -(2**63) <= integer < 2**63:
        raise InputError(f"{name} must fit in 64 bits, got {integer}")
    return integer


def _is_list_of_maps(maps: object) -> bool:
    """Tell a list of maps from one map that is written as a list of rows."""
    if not isinstance(maps, list | tuple) or not maps:
        return False
    first = maps[0]
    if isinstance(first, list | tuple):
        return len(first) > 0 and hasattr(first[0], "__len__")
    is_pillow_image = hasattr(first, "getbands")
    return is_pillow_image or getattr(first, "ndim", 0) > 1


def _pair_lists(pred: Any, target: Any) -> list[MapPair]:
    """Pair two sequences of maps, of which one may be an array."""
    images = _count_maps(target)
    if _count_maps(pred) != images:
        raise InputError(
            f"pred and target must hold as many maps, got {_count_maps(pred)} and {images}"
        )
    return [as_map_pair(pred[i], target[i], f"pred[{i}]", f"target[{i}]") for i in range(images)]


def _count_maps(maps: Any) -> int:
    is_sequence = isinstance(maps, list | tuple) or getattr(maps, "ndim", 0) > 0
    return len(maps) if is_sequence else 0
