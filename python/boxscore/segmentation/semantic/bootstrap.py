"""The bootstrap of semantic segmentation: datasets drawn from the images that were scored."""

from collections.abc import Iterator, Sequence

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import warn
from boxscore.resampling.intervals import Interval, Resampling
from boxscore.segmentation.semantic.counts import PixelCounts

BATCH_VALUES = 1 << 19
"""Resamples are taken in batches of about this many weights, which stay in the cache."""

FEW_IMAGES = 3


def resampled_counts(counts: PixelCounts, resampling: Resampling) -> Iterator[Floats]:
    """Yield each class's pixels in both maps, the truth and the prediction, for some resamples.

    The shape is (3, resamples, classes). The sums are of whole numbers below 2**53, so float64
    holds them exactly in any order.
    """
    images, num_classes = counts.images, counts.num_classes
    rows = np.column_stack(counts.by_image())
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    present, starts = np.unique(rows[:, 1], return_index=True)
    images_of_class = np.split(rows[:, 0].copy(), starts[1:])
    pixels_of_class = np.split(rows[:, 2:].astype(np.float64), starts[1:])

    generator = np.random.default_rng(resampling.seed)
    batch_size = max(8, BATCH_VALUES // max(images, num_classes))
    for done in range(0, resampling.resamples, batch_size):
        size = min(batch_size, resampling.resamples - done)
        draws = generator.integers(images, size=(size, images))
        copies = np.bincount((draws * size + np.arange(size)[:, None]).ravel(), None, images * size)
        weights = copies.reshape(images, size).astype(np.float64)
        sums = np.zeros((3, size, num_classes))
        for label, held_by, pixels in zip(present, images_of_class, pixels_of_class, strict=False):
            sums[:, :, label] = pixels.T @ weights[held_by]
        yield sums


def warn_of_rare_classes(counts: PixelCounts, exclude: Sequence[int]) -> None:
    """Resampling cannot stand in for classes that were hardly seen: see bench/coverage/miou.py."""
    rows = np.column_stack(counts.by_image())
    in_truth = np.bincount(rows[rows[:, 3] > 0, 1], minlength=counts.num_classes)
    images = np.delete(in_truth, [*exclude])
    rare, present = ((images > 0) & (images <= FEW_IMAGES)).sum(), (images > 0).sum()
    if 4 * rare > present:
        warn(
            f"{rare} of {present} classes occur in at most {FEW_IMAGES} images, so the intervals "
            "of the means over classes may be too narrow"
        )


def widened_interval(estimate: float, samples: Floats, resampling: Resampling) -> Interval:
    """The percentile interval, stretched to hold its bias-corrected counterpart too.

    With rare classes, resamples lie off the estimate, and the estimate lies about as far off the
    true value again. Shifting by twice the bias corrects that, but overshoots where classes drop
    out of resamples, so the unshifted end is kept.
    """
    interval = resampling.percentile_interval(estimate, samples)
    if np.isnan(interval.low):
        return interval
    shift = 2 * (estimate - float(np.nanmean(samples)))
    low, high = interval.low + min(shift, 0), interval.high + max(shift, 0)
    return Interval(estimate, max(low, 0.0), min(high, 1.0))
