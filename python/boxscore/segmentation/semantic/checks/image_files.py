"""Checks of how image files store their labels."""

import os

import numpy as np

from boxscore._utils.errors import InputError, warn
from boxscore.segmentation.label_files import LabelImage
from boxscore.segmentation.semantic.checks.reporting import KEEP_NUMBERING
from boxscore.segmentation.semantic.counts import BatchCounts, ImageCounts
from boxscore.segmentation.semantic.labels import LabelRules, LabelTable

_PIXEL_VALUES_ADVICE = (
    "If the labels are the gray levels that a viewer shows, as after a PNG optimizer, pass "
    "pixel_values='displayed' (--pixel-values displayed); if they are the stored numbers, pass "
    "pixel_values='stored' (--pixel-values stored)"
)


def check_not_color(image: LabelImage) -> None:
    """Raise InputError for an RGB image."""
    if image.is_color:
        raise InputError(
            f"{image.path}: a color image does not say which class each color is. Give a table "
            "of the colors as colors (--colors FILE), and save all masks of the folder alike"
        )


def gray_depth(image: LabelImage) -> int | None:
    """Return what `DepthCheck` compares: the bits of a gray image, or None for a palette.

    A palette of black and white counts as one bit. A black image of few bits means the same however
    it is read, which is marked by a depth of 0.
    """
    bit_depth = image.bit_depth
    if len(image.palette):
        grays = image.displayed_grays()
        is_black_and_white = (
            grays is not None and grays[:2].tolist() == [0, 255] and not grays[2:].any()
        )
        if not is_black_and_white:
            return None
        bit_depth = 1
    return 0 if bit_depth < 8 and not image.values.any() else bit_depth


class DepthCheck:
    """Finds gray images of 1, 2 or 4 bits in a folder whose other images are stored otherwise.

    A lossless optimizer saves an image of 0 and 255 with one bit a pixel, so that a stored 1 means
    255. In a folder of plain binary masks, a stored 1 means 1. Only the other files can tell.
    """

    def __init__(self) -> None:
        self._first_path: dict[int | None, str] = {}

    def add(self, path: str, depth: int | None) -> None:
        """Note one more file of the folder, and raise InputError if the depths are now mixed."""
        if depth == 0:
            return
        self._first_path.setdefault(depth, path)
        low_depth = next((bits for bits in (1, 2, 4) if bits in self._first_path), None)
        if low_depth is None or len(self._first_path) == 1:
            return
        other_depth = next(bits for bits in self._first_path if bits != low_depth)
        other = "has a palette" if other_depth is None else f"is {other_depth}-bit"
        raise InputError(
            f"{self._first_path[low_depth]} is a {low_depth}-bit gray image, but "
            f"{self._first_path[other_depth]} {other}, so its white could be the label "
            f"{2**low_depth - 1} or 255. {_PIXEL_VALUES_ADVICE}"
        )


def check_low_depth_labels(image: LabelImage, table: LabelTable) -> None:
    """Raise InputError if a gray image of 1, 2 or 4 bits holds valid labels only as displayed."""
    grays = image.displayed_grays() if image.bit_depth < 8 and not len(image.palette) else None
    if grays is None:
        return
    stored = image.values.max()
    valid = table.valid_labels()
    if stored not in valid and grays[stored] in valid:
        raise InputError(
            f"{image.path} is a {image.bit_depth}-bit gray image that stores {stored}, which is "
            f"not a valid label, but shows it as {grays[stored]}. {_PIXEL_VALUES_ADVICE}"
        )


def check_gray_palette(image: LabelImage, table: LabelTable) -> None:
    """Report a palette whose gray levels may be the labels, as an optimizer leaves them.

    A palette that is only for display has colors, or runs evenly from black to white.
    """
    grays = image.displayed_grays() if len(image.palette) else None
    if grays is None:
        return
    levels = grays[: int(image.values.max()) + 1].tolist()
    if levels in ([0, 255], list(range(len(levels)))):
        return
    even_levels = np.linspace(0, 255, len(image.palette))
    if len(set(levels)) < len(levels) or np.allclose(grays, even_levels, atol=1):
        return
    if np.isin(levels, table.valid_labels()).all():
        raise InputError(
            f"{image.path}: both the palette indices and their gray levels could be the labels. "
            f"{_PIXEL_VALUES_ADVICE}"
        )
    warn(
        f"{os.path.dirname(image.path)}: palette indices were taken as the labels, but the "
        f"palettes hold other gray levels. {_PIXEL_VALUES_ADVICE}"
    )


def check_same_palette_order(
    truth: LabelImage, pred: LabelImage, counts: BatchCounts, rules: LabelRules
) -> None:
    """Raise InputError if a prediction has the truth's colors, but at other palette indices."""
    is_renumbered = rules.reduce_zero_label or rules.remap_target or rules.remap_pred
    has_palettes = len(truth.palette) > 0 and len(pred.palette) > 0
    if is_renumbered or not has_palettes or np.array_equal(truth.palette, pred.palette):
        return
    true_colors = [tuple(color) for color in truth.palette.tolist()]
    by_class = ImageCounts(*counts.class_pixels.T)
    indices = by_class.class_id[by_class.predicted > 0].tolist()
    if len(indices) < 2 or indices[-1] >= len(pred.palette):
        return
    colors = [tuple(color) for color in pred.palette[indices].tolist()]
    if len(set(colors)) < len(colors) or not set(colors) <= set(true_colors):
        return
    for index, color in zip(indices, colors, strict=True):
        if index >= len(true_colors) or true_colors[index] != color:
            raise InputError(
                f"{pred.path}: the color {color} has the palette index {index}, but "
                f"{true_colors.index(color)} in {truth.path}. Indices are the labels, so save both "
                f"with one palette, or as gray. If the indices are right, {KEEP_NUMBERING}"
            )
