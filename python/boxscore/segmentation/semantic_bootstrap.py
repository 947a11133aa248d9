"""Pixel counts of datasets drawn, with replacement, from the images that were scored."""

from collections.abc import Iterator

import numpy as np

from boxscore._arrays import Floats
from boxscore.intervals import Resampling
from boxscore.segmentation.semantic_counts import PixelCounts

BATCH_VALUES = 1 << 19
"""Resamples are taken in batches of about this many weights, which stay in the cache."""


def resampled_counts(counts: PixelCounts, resampling: Resampling) -> Iterator[Floats]:
    """Yield `counts.by_class()` for batches of resamples, with shape (3, resamples, classes).

    The sums are of whole numbers below 2**53, so float64 holds them exactly in any order.
    """
    images, num_classes = counts.images, len(counts.confusion)
    rows = counts.by_image_and_class()
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    present, starts = np.unique(rows[:, 1], return_index=True)
    images_of_class = np.split(rows[:, 0].copy(), starts[1:])
    pixels_of_class = np.split(rows[:, 2:].astype(np.float64), starts[1:])

    generator = np.random.default_rng(resampling.seed)
    batch_size = max(8, BATCH_VALUES // max(images, num_classes))
    for done in range(0, resampling.resamples, batch_size):
        size = min(batch_size, resampling.resamples - done)
        draws = (generator.integers(images, size=images) for _ in range(size))
        copies = np.array([np.bincount(draw, minlength=images) for draw in draws])
        weights = copies.T.astype(np.float64, order="C")
        sums = np.zeros((3, size, num_classes))
        for label, held_by, pixels in zip(present, images_of_class, pixels_of_class, strict=False):
            sums[:, :, label] = pixels.T @ weights[held_by]
        yield sums
