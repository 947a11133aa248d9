"""The pixel counts of semantic segmentation: all that its metrics need to know."""

from typing import NamedTuple, TypeAlias

import numpy as np

from boxscore._arrays import Array
from boxscore._core.segmentation import add_rows, count_confusion
from boxscore.errors import InputError
from boxscore.segmentation.labels import LabelRules
from boxscore.segmentation.maps import Batch


class Tallies(NamedTuple):
    """What the bootstrap needs of one batch."""

    images: int
    pixels: int
    rows: Array
    """For each class in each image: image, class, pixels in both maps, in truth, in prediction."""


BatchCounts: TypeAlias = tuple[Array, Tallies]
"""The rows of the confusion matrix that hold pixels, as `add_rows` takes them, and the tallies."""


class PixelCounts:
    """Counts summed over batches."""

    def __init__(self, confusion: Array, tallies: list[Tallies]) -> None:
        self.confusion = confusion
        """True classes down, predicted ones across, and a last column for no predicted class."""
        self.tallies = tallies

    @classmethod
    def empty(cls, num_classes: int) -> "PixelCounts":
        return cls(np.zeros((num_classes, num_classes + 1), np.int64), [])

    def add(self, batch: BatchCounts) -> None:
        confusion_rows, tallies = batch
        add_rows(self.confusion, confusion_rows)
        self.tallies.append(tallies)

    def __add__(self, other: "PixelCounts") -> "PixelCounts":
        return PixelCounts(self.confusion + other.confusion, self.tallies + other.tallies)

    def copy(self) -> "PixelCounts":
        return PixelCounts(self.confusion.copy(), self.tallies.copy())

    @property
    def images(self) -> int:
        return sum(batch.images for batch in self.tallies)

    @property
    def ignored_pixels(self) -> int:
        return sum(batch.pixels for batch in self.tallies) - int(self.confusion.sum())

    def by_class(self) -> tuple[Array, Array, Array]:
        """Each class's pixels in both maps, in the truth and in the prediction."""
        return self.confusion.diagonal(), self.confusion.sum(1), self.confusion.sum(0)[:-1]

    def by_image_and_class(self) -> Array:
        """The rows of all tallies, with images numbered across batches."""
        rows = np.concatenate([batch.rows for batch in self.tallies])
        starts = np.cumsum([0, *(batch.images for batch in self.tallies[:-1])])
        rows[:, 0] += np.repeat(starts, [len(batch.rows) for batch in self.tallies])
        return rows


def count_batch(batch: Batch, rules: LabelRules, *, use_threads: bool = True) -> BatchCounts:
    tables = rules.target_table, rules.pred_table
    counted = count_confusion(
        batch.target, batch.pred, *tables, rules.num_classes, batch.images, use_threads
    )
    if counted is None:
        rules.check_labels(batch.target, rules.target_table, batch.target_name)
        rules.check_labels(batch.pred, rules.pred_table, batch.pred_name)
        raise InputError("the label maps changed while they were counted")
    confusion_rows, rows = counted
    return confusion_rows, Tallies(batch.images, batch.target.size, rows)


def binary_mask_doubt(counts: PixelCounts, rules: LabelRules) -> str | None:
    """Say so if a side looks like masks of 0 and 255, whose objects the default would ignore."""
    if rules.num_classes > 2 or not rules.ignores_by_default or rules.reduce_zero_label:
        return None
    if not (rules.remap_target or counts.confusion[1:].any()) and counts.ignored_pixels:
        return "the truth holds no label but 0 and 255"
    if not (rules.remap_pred or counts.confusion[:, 1:-1].any()) and counts.confusion[:, -1].any():
        return "the predictions hold no label but 0 and 255"
    return None
