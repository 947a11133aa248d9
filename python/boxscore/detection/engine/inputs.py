"""The arrays that the core matches. cpp/detection/inputs.hpp reads them by name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from boxscore._core.geometries import OverlapFunction
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.areas import Areas
from boxscore.detection.data.columns import Origin
from boxscore.detection.protocol_options import NO_LIMIT


class Objects(NamedTuple):
    """The ground truth's objects. One whose image or category is -1 is not scored."""

    image: Array
    """int32 indices."""
    category: Array
    """int32 indices."""
    area: Floats
    ranges: Array
    """uint32, with a bit for each area range in which the object is not ignored."""
    is_reusable: Array
    """Whether the object may match any number of detections, as a crowd does."""

    @property
    def scored_ranges(self) -> Array:
        """`ranges`, with no bit set for the objects that are not scored."""
        return np.where((self.image >= 0) & (self.category >= 0), self.ranges, 0)


class Detections(NamedTuple):
    """The detections, with `image` and `category` as in `Objects`."""

    image: Array
    category: Array
    score: Floats
    area: Areas


class ImageLabels(NamedTuple):
    """Image-level labels: each row says something about one category in one image."""

    image: Array
    category: Array


NO_LABELS = ImageLabels(np.empty(0, np.int32), np.empty(0, np.int32))


class Selection(NamedTuple):
    """Which detections are scored, and which of them compete for the same objects."""

    class_agnostic: bool = False
    """Whether all categories form one class."""
    federated: bool = False
    """Whether a category is scored only in images that have it or are known to lack it."""
    max_per_class: int = NO_LIMIT
    """The most detections of one class in one image."""
    max_per_image: int = NO_LIMIT
    """The most detections in one image, applied first."""


class MatchInputs(NamedTuple):
    """Objects, detections and the rules by which they match. Every array is contiguous."""

    images: int
    categories: int
    objects: Objects
    detections: Detections
    make_overlap_function: Callable[[], OverlapFunction]
    """Builds the core's overlap function. Stored as a factory so that results can be pickled."""
    iou_thresholds: Sequence[float]
    area_ranges: Sequence[tuple[float, float]] = ((-np.inf, np.inf),)
    rule: str = "coco"
    selection: Selection = Selection()
    absent: ImageLabels = NO_LABELS
    """Categories that are known not to be in an image."""
    not_exhaustive: ImageLabels = NO_LABELS
    """Categories that are only partly labeled in an image."""
    object_origin: Origin = Origin("ground truth", "annotations")
    """Names an object whose mask turns out, during matching, to be invalid."""
    presence: Array | None = None
    """A uint32 for each detection, with a bit for each area range in which it exists at all. So
    equal ranges can score different subsets of the detections in one pass."""

    @property
    def classes(self) -> int:
        """The number of precision-recall curves for each threshold and area range."""
        return 1 if self.selection.class_agnostic else self.categories

    def classes_of(self, records: Objects | Detections) -> Array:
        """Return each record's class: its category, or 0 if categories are pooled."""
        return (
            np.zeros_like(records.category) if self.selection.class_agnostic else records.category
        )
