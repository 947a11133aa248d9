"""Label maps that are valid, but seem to mean something other than the options say."""

import numpy as np

from boxscore._core.segmentation import PixelCounts
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, warn
from boxscore.segmentation.labels import LabelRules

_FEWEST_PIXELS = 64
"""Fewer can look like a slip by chance."""

_SHIFTS = {
    -1: ("below", "If only the truth counts from 1, give reduce_zero_label (--reduce-zero-label)"),
    1: ("above", "If both sides count from 1, add a class and ignore 0, without reduce_zero_label"),
}


def refuse_one_hot(pred: Array, target: Array, num_classes: int, pred_name: str) -> None:
    """One-hot maps would be scored as the classes 0 and 1. An ignored true pixel has no class."""
    if num_classes < 2 or pred.size < _FEWEST_PIXELS * num_classes:
        return
    for axis in [axis for axis in (0, 1, pred.ndim - 1) if pred.shape[axis] == num_classes]:
        # Thresholded scores, or those without the background, need not have one class a pixel.
        has_class_axis = num_classes > 2 and axis > 0 and pred.ndim > 3
        is_suspect = pred.max() <= 1 if has_class_axis else _picks_one(pred, axis)
        if is_suspect and target.sum(axis).max() == 1:
            raise InputError(
                f"{pred_name} has shape {pred.shape} and is one-hot along axis {axis}; take the "
                "argmax of both sides over classes"
            )


def _picks_one(maps: Array, axis: int) -> bool:
    """Whether each pixel has one 1 along `axis`, and not everywhere in the same place."""
    corner = maps[tuple(slice(None if each == axis else 4) for each in range(maps.ndim))]
    is_one = all((part.sum(axis) == 1).all() for part in (corner, maps))
    return is_one and np.ptp(maps.argmax(axis)) > 0


def refuse_soft_masks(counts: PixelCounts) -> None:
    """Resizing gives the edges of binary masks all levels, which would be taken for classes."""
    if counts.num_classes <= 200:
        return
    tallies = counts.tallies()
    in_levels = tallies[tallies[:, 1] > 1, 3:].sum(axis=0).max()  # on the side that has more
    if in_levels < counts.pixels / 2:
        raise InputError(
            f"the labels run up to {counts.num_classes - 1}, but most are 0, 1 or 255, as in "
            "binary masks with soft edges. Threshold those; if they are classes, give num_classes "
            "(--num-classes)"
        )


def binary_mask_doubt(counts: PixelCounts, rules: LabelRules) -> str | None:
    """Say so if a side looks like masks of 0 and 255, whose objects the default would ignore."""
    if not rules.ignores_by_default or rules.reduce_zero_label:
        return None
    confusion = counts.confusion().tolist()  # For two classes, numpy is the slower.
    background, *true_objects = map(sum, confusion)
    _, *predicted_objects, no_class = map(sum, zip(*confusion, strict=True))
    if not (rules.remap_target or any(true_objects)) and background < counts.pixels:
        return "the truth holds no label but 0 and 255"
    if not (rules.remap_pred or any(predicted_objects)) and no_class:
        return "the predictions hold no label but 0 and 255"
    return None


def warn_if_shifted(counts: PixelCounts) -> None:
    """One side counts from 1 if most pixels, of several classes, go to the class next to theirs."""
    if counts.pixels_one_off() < max(counts.pixels / 8, _FEWEST_PIXELS):
        return
    confusion = counts.confusion()
    classes, halves = len(confusion), confusion.sum(axis=1) / 2
    for shift, (direction, advice) in _SHIFTS.items():
        rows = np.arange(classes - 1) + (shift < 0)
        beside = confusion[rows, rows + shift]
        if np.count_nonzero(beside > halves[rows]) > 1 and beside.sum() > halves.sum():
            warn(f"most pixels are predicted as the class one {direction} the true one. {advice}")


def refuse_other_indices(
    palettes: tuple[Array, Array], predicted: Array, truth_path: str, pred_path: str
) -> None:
    """Refuse a prediction drawn in the truth's colours, if its palette lists them otherwise."""
    colours, own = ([*map(tuple, palette.tolist())] for palette in palettes)
    used = {own[index]: index for index in predicted.tolist() if index < len(own)}
    if len(used) < max(2, len(predicted)) or not used.keys() <= {*colours}:
        return
    for colour, index in used.items():
        if colours[index : index + 1] != [colour]:
            raise InputError(
                f"{pred_path}: the colour {colour} has the palette index {index}, but "
                f"{colours.index(colour)} in {truth_path}. Indices are the labels, so save both "
                "with one palette, or as grey"
            )
