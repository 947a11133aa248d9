"""Pairing predicted label maps with true ones, however they are batched."""

from typing import TypeAlias

import numpy as np

from boxscore._core.segmentation import are_label_maps
from boxscore._utils.arrays import Array, ArrayLike, as_array, as_integers
from boxscore._utils.errors import InputError

_LISTS = list, tuple

Batch: TypeAlias = tuple[Array, Array, int, str, str]
"""Predicted and true maps of one size, the number of their images, and the name of each side.

The maps are contiguous integers or colours. Any class would add 2% to the call on a small image.
"""


def as_batches(pred: ArrayLike, target: ArrayLike) -> list[Batch]:
    """Take arrays as one batch, and lists of maps, whose sizes may differ, as a batch a map."""
    has_list = isinstance(pred, _LISTS) or isinstance(target, _LISTS)
    if not (has_list and (_is_list_of_maps(pred) or _is_list_of_maps(target))):
        return [as_batch(pred, target, "pred", "target", stacked=True)]
    lengths = _length(pred), _length(target)
    if lengths[0] != lengths[1]:
        raise InputError("pred and target must hold as many maps, got {} and {}".format(*lengths))
    return [as_batch(pred[i], target[i], f"pred[{i}]", f"target[{i}]") for i in range(lengths[0])]


def as_batch(
    pred: ArrayLike, target: ArrayLike, pred_name: str, target_name: str, stacked: bool = False
) -> Batch:
    """Check one image's maps or, if `stacked`, those of the images along a leading axis."""
    if not are_label_maps(pred, target):
        pred, target = as_array(pred, pred_name), as_array(target, target_name)
        check_shapes(pred, target, pred_name, target_name)
        pred, target = as_labels(pred, pred_name), as_labels(target, target_name)
    is_stack = stacked and target.ndim > 2 and target.shape[2:] != (1,)  # (H, W, 1) is one image
    return pred, target, len(target) if is_stack else 1, pred_name, target_name


def check_shapes(pred: Array, target: Array, pred_name: str, target_name: str) -> None:
    if pred.shape != target.shape:
        has_class_axis = pred.ndim == target.ndim + 1 and pred.size > target.size
        raise InputError(
            f"{pred_name} has shape {pred.shape}, but {target_name} has shape {target.shape}"
            + ("; if it holds scores, take the argmax over classes" if has_class_axis else "")
        )


def as_labels(array: Array, name: str) -> Array:
    """Turn what `as_array` gave into contiguous integers."""
    return np.ascontiguousarray(array if array.dtype.kind in "iu" else as_integers(array, name))


def _length(maps: ArrayLike) -> int:
    return len(maps) if isinstance(maps, _LISTS) or getattr(maps, "ndim", 0) > 0 else 0


def _is_list_of_maps(maps: ArrayLike) -> bool:
    if not isinstance(maps, _LISTS) or not maps:
        return False
    first = maps[0]
    if isinstance(first, _LISTS):
        return bool(first) and hasattr(first[0], "__len__")
    return getattr(first, "ndim", 0) > 1 or hasattr(first, "getbands")  # or a Pillow image
