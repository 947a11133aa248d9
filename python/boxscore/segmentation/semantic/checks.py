"""The checks of mean IoU, for labels that mean something other than the options say.

Malformed maps are always an error. Strong evidence of a mix-up is an error that names the option
which settles it, but only a warning in `MeanIoU`. A weaker suspicion is a warning. A weak model
is always scored.
"""

import os
from typing import Literal, NoReturn

import numpy as np

from boxscore._utils.arrays import Array, check_all
from boxscore._utils.errors import InputError, warn
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.label_files import LabelImage
from boxscore.segmentation.semantic.counts import BatchCounts, ImageCounts, PixelCounts
from boxscore.segmentation.semantic.labels import LabelRules, LabelTable
from boxscore.segmentation.semantic.metrics import ClassPixels

MIN_PIXELS = 64
"""Fewer pixels than this can look one-hot, or shifted, by chance."""

MIN_DISTINCT_ROWS = 6
"""A mask with fewer different rows is simple enough to be the complement of another by chance."""

MIN_SHIFTED_REGIONS = 10
"""The regions, beside those of the most frequent class, that must agree on a shift for an error."""

MIN_SOFT_LEVELS = 6
"""Doubling the size of a binary mask with bilinear interpolation already makes 7 new levels."""

_PIXEL_VALUES_ADVICE = (
    "If the labels are the gray levels that a viewer shows, as after a PNG optimizer, pass "
    "pixel_values='displayed' (--pixel-values displayed); if they are the stored numbers, pass "
    "pixel_values='stored' (--pixel-values stored)"
)

_BINARY_MASK_ADVICE = (
    "If 255 marks the object, pass {255: 1} as remap_target or remap_pred (--remap-truth 255=1, "
    "--remap-pred 255=1); if it marks no class, pass ignore_index=255 (--ignore-index 255)"
)

_KEEP_NUMBERING = "pass remap_pred={0: 0} (--remap-pred 0=0)"


def _report(message: str, *, is_error: bool) -> None:
    if is_error:
        raise InputError(message)
    warn(message)


# One pair of maps.


def raise_invalid_label(maps: MapPair, rules: LabelRules) -> NoReturn:
    """Raise an error that quotes the first label which is neither a class nor ignored."""
    _check_labels(maps.target, rules.target_table, maps.target_name)
    _check_labels(maps.pred, rules.pred_table, maps.pred_name)
    raise InputError("the label maps changed while they were counted")


def _check_labels(labels: Array, table: LabelTable, name: str) -> None:
    valid = table.valid_labels()
    spans = np.split(valid, np.flatnonzero(np.diff(valid) != 1) + 1)
    listed = [f"{span[0]} to {span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]
    # numpy 1.26 cannot look up uint64 among int64, so compare in the labels' own dtype.
    limits = np.iinfo(labels.dtype)
    representable = [label for label in valid.tolist() if limits.min <= label <= limits.max]
    is_valid = np.isin(labels, np.array(representable, labels.dtype))
    check_all(is_valid, labels, name, f"the labels {', '.join(listed)}")


def check_not_one_hot(maps: MapPair, num_classes: int) -> None:
    """Raise InputError for one-hot maps, which would be scored as the classes 0 and 1.

    A volume or a batch may also have as many slices as there are classes, and hold only 0 and 1.
    But there the slices overlap, or leave most pixels empty, whereas one-hot channels share the
    pixels out between them.
    """
    shape = maps.target.shape
    if len(shape) < 3 or num_classes < 2 or maps.target.size < MIN_PIXELS * num_classes:
        return
    axes = [axis for axis in (0, 1, len(shape) - 1) if shape[axis] == num_classes]
    if not axes or maps.target.max() > 1 or maps.pred.max() > 1:
        return
    for axis in axes:
        evidence = _one_hot_evidence(maps, axis)
        if evidence is not None:
            verb = "is" if evidence == "strong" else "may be"
            _report(
                f"{maps.target_name} has shape {shape} and {verb} one-hot along axis {axis}; take "
                "the argmax of pred and target over classes. If they do hold labels, pass them as "
                "lists of (H, W) maps",
                is_error=evidence == "strong",
            )


def _one_hot_evidence(maps: MapPair, axis: int) -> Literal["strong", "weak"] | None:
    """Judge whether maps of 0 and 1 are one-hot along `axis`."""
    truth = np.moveaxis(maps.target == 1, axis, 0)
    coverage = _disjoint_coverage(truth)
    if coverage == 0:
        return None
    # Ignored pixels, or a background without a channel, leave gaps. Two masks can avoid each other
    # by chance, so gaps are allowed only between three or more.
    used = _used_channels(truth)
    truth_is_one_hot = (coverage == 1 and used >= 2) or (coverage > 0.5 and used >= 3)
    pred = np.moveaxis(maps.pred == 1, axis, 0)
    pred_is_one_hot = _disjoint_coverage(pred) == 1
    pred_has_several_classes = pred_is_one_hot and _used_channels(pred) >= 2

    if truth.ndim > 3 and axis > 0:  # The usual axis of channels, so either map is evidence.
        if truth_is_one_hot or (pred_has_several_classes and coverage > 0.5):
            return "strong"
        return "weak" if used >= 3 or pred_has_several_classes else None

    # This may well be a batch, and two simple masks can be each other's complement.
    looks_one_hot = truth_is_one_hot and pred_is_one_hot
    if looks_one_hot and (len(truth) > 2 or _distinct_rows(truth[0]) >= MIN_DISTINCT_ROWS):
        return "strong"
    return "weak" if pred_has_several_classes else None


def _disjoint_coverage(channels: Array) -> float:
    """Return the share of pixels that are set in a channel, or 0 if any is set in several."""
    is_covered = channels.any(axis=0)
    covered = np.count_nonzero(is_covered)
    return covered / is_covered.size if covered == np.count_nonzero(channels) else 0


def _used_channels(channels: Array) -> int:
    return sum(1 for channel in channels if channel.any())


def _distinct_rows(mask: Array) -> int:
    return len({row.tobytes() for row in mask.reshape(-1, mask.shape[-1])})


# The counts of all images.


def check_array_counts(counts: PixelCounts, rules: LabelRules, *, is_streaming: bool) -> None:
    """Check the counts of arrays, which may be those of a single image with few classes."""
    if rules.num_classes <= 2 and (suspects := _binary_mask_suspects(counts, rules)):
        is_certain = len(suspects) == 2
        _report(_binary_mask_message(suspects), is_error=is_certain and not is_streaming)
    _check_class_shift(counts, rules, is_streaming=is_streaming)


def check_folder_counts(counts: PixelCounts, rules: LabelRules, *, classes_given: bool) -> None:
    """Check the counts of two folders, which stand for a whole dataset."""
    if not classes_given:
        _check_not_soft_masks(counts, rules)
    suspects = _binary_mask_suspects(counts, rules)
    if suspects and (rules.num_classes <= 2 or ("truth" in suspects and not classes_given)):
        raise InputError(_binary_mask_message(suspects))
    _check_class_shift(counts, rules, is_streaming=False)


def _binary_mask_suspects(counts: PixelCounts, rules: LabelRules) -> list[str]:
    """Name the inputs that look like masks of 0 and 255, whose objects the default ignores."""
    if not rules.ignore_index_is_auto or rules.reduce_zero_label:
        return []
    pixels = ClassPixels.from_confusion(counts.confusion)
    truth_has_255 = pixels.truth.sum() < counts.pixels
    pred_has_255 = counts.confusion[:, -1].any()
    suspects = []
    if truth_has_255 and not pixels.truth[1:].any() and not rules.remap_target:
        suspects.append("truth")
    if pred_has_255 and not pixels.predicted[1:].any() and not rules.remap_pred:
        suspects.append("predictions")
    return suspects


def _binary_mask_message(suspects: list[str]) -> str:
    verb = "holds" if suspects == ["truth"] else "hold"
    subject = " and the ".join(suspects)
    return f"the {subject} {verb} no label but 0 and 255, which is ignored. {_BINARY_MASK_ADVICE}"


def _check_not_soft_masks(counts: PixelCounts, rules: LabelRules) -> None:
    """Raise InputError for resized binary masks, whose edges' gray levels are not classes."""
    if counts.num_classes <= 200:
        return
    by_image = counts.by_image()
    for pixels in by_image.truth, by_image.predicted:
        is_level = (by_image.class_id > 1) & (pixels > 0)
        images = len(np.unique(by_image.image[is_level]))
        is_mostly_levels = pixels[is_level].sum() >= counts.pixels / 2
        if is_mostly_levels or is_level.sum() < MIN_SOFT_LEVELS * images:
            return
    truth_has_levels = by_image.truth[by_image.class_id > 1].any()
    truth_may_have_255 = by_image.truth.sum() < counts.pixels or bool(rules.remap_target)
    if truth_has_levels and not truth_may_have_255:
        return
    raise InputError(
        f"the labels run up to {counts.num_classes - 1}, but most are 0, 1 or 255, as in binary "
        "masks with soft edges. Threshold those; if they are classes, give num_classes "
        "(--num-classes)"
    )


def _check_class_shift(counts: PixelCounts, rules: LabelRules, *, is_streaming: bool) -> None:
    """Report it if most pixels, of several classes, are predicted as the class next to theirs.

    That happens when only the truth, or only the model, counts its classes from 1.
    """
    confusion = counts.confusion[:, :-1]
    true_pixels = counts.confusion.sum(axis=1)
    total = true_pixels.sum()
    if 2 * confusion.trace() >= total:
        return
    for shift in -1, 1:
        shifted = confusion.diagonal(shift)
        if shifted.sum() <= total / 2 or shifted.sum() < max(MIN_PIXELS, counts.pixels / 8):
            continue
        true_classes = np.arange(len(shifted)) + (1 if shift < 0 else 0)
        shifted_classes = true_classes[shifted > true_pixels[true_classes] / 2]
        if len(shifted_classes) < 2:  # A constant model explains one.
            continue
        vacated_class = -1 if shift < 0 else 0
        is_certain = (
            shifted.sum() > 2 / 3 * total
            and not confusion[:, vacated_class].any()
            and _independent_regions(counts.by_image(), shifted_classes) >= MIN_SHIFTED_REGIONS
            and not rules.remap_pred
        )
        _report(_class_shift_message(shift), is_error=is_certain and not is_streaming)


def _independent_regions(by_image: ImageCounts, classes: Array) -> float:
    """Estimate how many independent predictions these classes' pixels stand for.

    A model gives one answer for a whole region, so the pixels of one class in one image count
    once, and small regions count less (Kish's effective sample size). The class with the most
    regions is left out, since a constant model can explain it.
    """
    sizes = by_image.truth.astype(np.float64)
    sums = np.bincount(by_image.class_id, sizes)[classes]
    squares = np.bincount(by_image.class_id, sizes**2)[classes]
    regions = sums**2 / squares
    return regions.sum() - regions.max()


def _class_shift_message(shift: int) -> str:
    if shift < 0:
        direction = "below"
        advice = "If only the truth counts from 1, give reduce_zero_label (--reduce-zero-label)"
    else:
        direction = "above"
        advice = (
            "If only the predictions count from 1, lower them with remap_pred (--remap-pred); if "
            "the truth does too, add a class and give ignore_index=0 in place of reduce_zero_label"
        )
    return (
        f"most pixels are predicted as the class one {direction} the true one. {advice}. To score "
        f"the labels as they are, {_KEEP_NUMBERING}"
    )


def check_color_order(counts: PixelCounts) -> None:
    """Warn if most classes are predicted as each other, when only one folder is in color.

    A table of colors may well list the classes in another order than the model has them. A weak
    model is different: it mistakes rare classes for common ones, which it gets right.
    """
    confusion = counts.confusion[:, :-1]
    true_pixels = counts.confusion.sum(axis=1)
    classes = np.flatnonzero(true_pixels >= MIN_PIXELS)
    is_clear = confusion[classes].max(axis=1) > 2 / 3 * true_pixels[classes]
    clear_classes = classes[is_clear]
    predicted = confusion[clear_classes].argmax(axis=1)
    is_one_to_one = np.bincount(predicted)[predicted] == 1
    moved = np.flatnonzero(is_one_to_one & (predicted != clear_classes))
    if len(moved) >= max(2, len(classes) / 2):
        warn(
            f"{len(moved)} of {len(classes)} classes are mostly predicted as one other, such as "
            f"{clear_classes[moved[0]]} as {predicted[moved[0]]}. If colors (--colors) lists them "
            "in another order than the labels of the other folder, give each color its label"
        )


# Image files.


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
                f"with one palette, or as gray. If the indices are right, {_KEEP_NUMBERING}"
            )
