"""Checks of the counts of all images."""

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.segmentation.semantic.checks.reporting import KEEP_NUMBERING, MIN_PIXELS, report
from boxscore.segmentation.semantic.counts import ImageCounts, PixelCounts
from boxscore.segmentation.semantic.labels import LabelRules
from boxscore.segmentation.semantic.metrics import ClassPixels

MIN_SHIFTED_REGIONS = 10
"""The regions, beside those of the most frequent class, that must agree on a shift for an error."""

MIN_SOFT_LEVELS = 6
"""Doubling the size of a binary mask with bilinear interpolation already makes 7 new levels."""

_BINARY_MASK_ADVICE = (
    "If 255 marks the object, pass {255: 1} as remap_target or remap_pred (--remap-truth 255=1, "
    "--remap-pred 255=1); if it marks no class, pass ignore_index=255 (--ignore-index 255)"
)


def check_array_counts(counts: PixelCounts, rules: LabelRules, *, is_streaming: bool) -> None:
    """Check the counts of arrays, which may be those of a single image with few classes."""
    if rules.num_classes <= 2 and (suspects := _binary_mask_suspects(counts, rules)):
        is_certain = len(suspects) == 2
        report(_binary_mask_message(suspects), is_error=is_certain and not is_streaming)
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
        report(_class_shift_message(shift), is_error=is_certain and not is_streaming)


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
        f"the labels as they are, {KEEP_NUMBERING}"
    )


def check_color_order(counts: PixelCounts, rules: LabelRules) -> None:
    """Report it if classes are predicted as each other, when only one folder is in color.

    A table of colors may well list the classes in another order than the model has them. A weak
    model is different: it mistakes rare classes for common ones, which it gets right.
    """
    confusion = counts.confusion[:, :-1]
    true_pixels = counts.confusion.sum(axis=1)
    classes = np.flatnonzero(true_pixels >= MIN_PIXELS)
    is_clear = confusion[classes].max(axis=1) > 2 / 3 * true_pixels[classes]
    clear_classes = classes[is_clear]
    predicted = confusion[clear_classes].argmax(axis=1)
    is_moved = (np.bincount(predicted)[predicted] == 1) & (predicted != clear_classes)
    moved, moved_to = clear_classes[is_moved], predicted[is_moved]
    most_are_moved = len(moved) >= max(2, len(classes) / 2)
    some_trade_places = np.isin(moved_to, moved).sum() >= 2
    if not (most_are_moved or some_trade_places):
        return
    is_certain = (
        most_are_moved
        and _independent_regions(counts.by_image(), moved) >= MIN_SHIFTED_REGIONS
        and not rules.remap_pred
    )
    report(
        f"{len(moved)} of {len(classes)} classes are mostly predicted as one other, such as "
        f"{moved[0]} as {moved_to[0]}. If colors (--colors) lists them in another order than the "
        "labels of the other folder, give each color its label, or give class_names "
        f"(--class-names) in the right order. To score the labels as they are, {KEEP_NUMBERING}",
        is_error=is_certain,
    )
