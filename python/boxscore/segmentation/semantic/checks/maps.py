"""Checks of one pair of label maps."""

from typing import Literal, NoReturn

import numpy as np

from boxscore._utils.arrays import Array, check_all
from boxscore._utils.errors import InputError
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.semantic.checks.reporting import MIN_PIXELS, report
from boxscore.segmentation.semantic.labels import LabelRules, LabelTable

MIN_DISTINCT_ROWS = 6
"""A mask with fewer different rows is simple enough to be the complement of another by chance."""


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
            report(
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
        looks_one_hot = truth_is_one_hot or (pred_has_several_classes and coverage > 0.5)
        # Slices that are each full or empty can avoid each other by chance.
        is_split = _splits_an_image(truth) or (pred_is_one_hot and _splits_an_image(pred))
        if looks_one_hot and is_split:
            return "strong"
        return "weak" if looks_one_hot or used >= 3 or pred_has_several_classes else None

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


def _splits_an_image(channels: Array) -> bool:
    """Return whether any image of an array (channels, images, ...) uses several channels."""
    is_used = channels.any(axis=tuple(range(2, channels.ndim)))
    return bool(is_used.sum(axis=0).max() >= 2)


def _distinct_rows(mask: Array) -> int:
    return len({row.tobytes() for row in mask.reshape(-1, mask.shape[-1])})
