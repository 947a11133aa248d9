"""The pixel counts of semantic segmentation, from which all its figures follow."""

from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore.segmentation.semantic.metrics import ClassPixels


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
    band_intersection: Array | None = None
    band_union: Array | None = None
    """The last two are there only if boundaries are scored."""

    @property
    def pixel_columns(self) -> list[Array]:
        """The columns that count pixels, in the order of the fields of `ClassPixels`."""
        return [column for column in self[2:] if column is not None]

    def as_rows(self) -> Array:
        """Return the columns side by side, as `BatchCounts` has them."""
        return np.column_stack([self.image, self.class_id, *self.pixel_columns])

    def of_images(self, images: Array) -> "ImageCounts":
        """Return the entries of the images with these rising indices, numbered anew from 0."""
        kept = ImageCounts(*self.as_rows()[np.isin(self.image, images)].T)
        return kept._replace(image=np.searchsorted(images, kept.image))

    def sum_by_class(self, num_classes: int) -> ClassPixels:
        """Add up the counts of all images."""
        sums = [np.bincount(self.class_id, column, num_classes) for column in self.pixel_columns]
        return ClassPixels(*(column.astype(np.int64) for column in sums))


class PixelCounts:
    """The counts of any number of images.

    Attributes:
        confusion: Pixels by true class (rows) and predicted class (columns). A last column holds
            the pixels that were predicted as an ignored label.
        has_confusion: False for a slice, since the matrix is not kept for each image.
        has_bands: Whether boundary bands are counted too.
        image_pixels: The pixels of each image, including those whose true label is ignored.
    """

    def __init__(self, num_classes: int, *, has_bands: bool = False) -> None:
        self.confusion = np.zeros((num_classes, num_classes + 1), np.int64)
        self.has_confusion = True
        self.has_bands = has_bands
        self.image_pixels: list[int] = []
        # For each batch, the number of its first image and its `class_pixels`. The arrays are never
        # changed, so copies share them.
        self._batches: list[tuple[int, Array]] = []

    @classmethod
    def from_images(
        cls,
        num_classes: int,
        by_image: ImageCounts,
        image_pixels: list[int],
        confusion: Array | None,
    ) -> "PixelCounts":
        """Put together the counts of a slice or of a saved result."""
        counts = cls(num_classes, has_bands=by_image.band_union is not None)
        counts.has_confusion = confusion is not None
        if confusion is not None:
            counts.confusion = confusion
        counts.image_pixels = image_pixels
        counts._batches = [(0, by_image.as_rows())]
        return counts

    @property
    def images(self) -> int:
        return len(self.image_pixels)

    @property
    def pixels(self) -> int:
        return sum(self.image_pixels)

    @property
    def num_classes(self) -> int:
        return len(self.confusion)

    def add_batch(self, batch: BatchCounts) -> None:
        """Append the images of a batch."""
        self.confusion[batch.confusion.true_classes] += batch.confusion.pixels
        self._batches.append((self.images, batch.class_pixels))
        self.image_pixels += [batch.pixels // max(batch.images, 1)] * batch.images

    def add(self, other: "PixelCounts") -> None:
        """Append the images of `other`, which may be this object."""
        self.confusion += other.confusion
        self._batches += [(self.images + first, rows) for first, rows in other._batches]
        self.image_pixels += other.image_pixels

    def remove_last_image(self, last_batch: BatchCounts) -> None:
        """Take back the last image, given the tracked batch that brought it."""
        self.confusion[last_batch.last_image.true_classes] -= last_batch.last_image.pixels
        self.image_pixels.pop()
        first, rows = self._batches[-1]
        is_kept = first + ImageCounts(*rows.T).image < self.images
        self._batches[-1] = (first, rows[is_kept])

    def copy(self, num_classes: int | None = None) -> "PixelCounts":
        """Return a copy, optionally with fewer classes. Those left out must have no pixels."""
        classes = self.num_classes if num_classes is None else num_classes
        counts = PixelCounts(classes, has_bands=self.has_bands)
        counts.confusion[:, :-1] = self.confusion[:classes, :classes]
        counts.confusion[:, -1] = self.confusion[:classes, -1]
        counts.image_pixels = self.image_pixels.copy()
        counts._batches = self._batches.copy()
        return counts

    def by_class(self) -> ClassPixels:
        """Return each class's pixels in all images."""
        if self.has_confusion and not self.has_bands:
            return ClassPixels.from_confusion(self.confusion)
        return self.by_image().sum_by_class(self.num_classes)

    def by_image(self) -> ImageCounts:
        """Return each image's pixels by class, with the images numbered in the order they came."""
        width = len(ImageCounts._fields) - (0 if self.has_bands else 2)
        no_rows = np.empty((0, width), np.int64)
        columns = ImageCounts(*np.concatenate([no_rows, *(rows for _, rows in self._batches)]).T)
        first_images = np.array([first for first, _ in self._batches], np.int64)
        lengths = [len(rows) for _, rows in self._batches]
        return columns._replace(image=columns.image + np.repeat(first_images, lengths))
