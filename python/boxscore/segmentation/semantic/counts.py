"""The pixel counts of semantic segmentation, from which all its figures follow."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array


class ConfusionRows(NamedTuple):
    """The rows of a confusion matrix that hold any pixel."""

    true_classes: Array
    pixels: Array


class BatchCounts(NamedTuple):
    """What the core counted in one pair of label maps."""

    images: int
    pixels: int
    """Ignored pixels are included."""
    confusion: ConfusionRows
    class_pixels: Array
    """A row of the fields of `ImageCounts` for each class in each image."""
    checksums: Array
    """A hash of the classes of each image's pixels, if images were tracked."""
    last_image: ConfusionRows
    """The last image's part of `confusion`, if images were tracked."""


class ImageCounts(NamedTuple):
    """Columns with an entry for each class in each image, by image and then by class."""

    image: Array
    class_id: Array
    intersection: Array
    truth: Array
    predicted: Array


class PixelCounts:
    """The counts of any number of images.

    Attributes:
        confusion: Pixels by true class (rows) and predicted class (columns). A last column holds
            the pixels that were predicted as an ignored label.
        images: The number of images.
        pixels: The number of pixels, including those whose true label is ignored.
    """

    def __init__(self, num_classes: int) -> None:
        self.confusion = np.zeros((num_classes, num_classes + 1), np.int64)
        self.images = 0
        self.pixels = 0
        # For each batch, the number of its first image and its `class_pixels`. The arrays are never
        # changed, so copies share them.
        self._batches: list[tuple[int, Array]] = []

    @property
    def num_classes(self) -> int:
        return len(self.confusion)

    def add_batch(self, batch: BatchCounts) -> None:
        """Append the images of a batch."""
        self.confusion[batch.confusion.true_classes] += batch.confusion.pixels
        self._batches.append((self.images, batch.class_pixels))
        self.images += batch.images
        self.pixels += batch.pixels

    def add(self, other: "PixelCounts") -> None:
        """Append the images of `other`, which may be this object."""
        self.confusion += other.confusion
        self._batches += [(self.images + first, rows) for first, rows in other._batches]
        self.images += other.images
        self.pixels += other.pixels

    def remove_last_image(self, last_batch: BatchCounts) -> None:
        """Take back the last image, given the tracked batch that brought it."""
        self.confusion[last_batch.last_image.true_classes] -= last_batch.last_image.pixels
        self.images -= 1
        self.pixels -= last_batch.pixels // last_batch.images
        first, rows = self._batches[-1]
        is_kept = first + ImageCounts(*rows.T).image < self.images
        self._batches[-1] = (first, rows[is_kept])

    def copy(self, num_classes: int | None = None) -> "PixelCounts":
        """Return a copy, optionally with fewer classes. Those left out must have no pixels."""
        classes = self.num_classes if num_classes is None else num_classes
        counts = PixelCounts(classes)
        counts.confusion[:, :-1] = self.confusion[:classes, :classes]
        counts.confusion[:, -1] = self.confusion[:classes, -1]
        counts.images = self.images
        counts.pixels = self.pixels
        counts._batches = self._batches.copy()
        return counts

    def by_image(self) -> ImageCounts:
        """Return each image's pixels by class, with the images numbered in the order they came."""
        no_rows = np.empty((0, len(ImageCounts._fields)), np.int64)
        columns = ImageCounts(*np.concatenate([no_rows, *(rows for _, rows in self._batches)]).T)
        first_images = np.array([first for first, _ in self._batches], np.int64)
        lengths = [len(rows) for _, rows in self._batches]
        return columns._replace(image=columns.image + np.repeat(first_images, lengths))
