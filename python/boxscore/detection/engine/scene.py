"""Plain arrays for the core to match, and what it finds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from boxscore._core import matching
from boxscore._core.geometries import Geometry
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.pairing import Labels
from boxscore.detection.engine.ranking import RANKED, Ranking
from boxscore.detection.protocols import NO_CAP

# These mirror the structs of cpp/detection, where the fields are explained.
PAIR = np.dtype(
    [("detection", "u4"), ("object", "u4"), ("word", "u8"), ("lanes", "u8"), ("overlap", "f8")]
)
OVERLAP = np.dtype([("detection", "u4"), ("object", "u4"), ("overlap", "f8")])

NO_LABELS = Labels(np.empty(0, np.int32), np.empty(0, np.int32))


class Objects(NamedTuple):
    image: Array
    category: Array
    ranges: Array
    is_reusable: Array

    @property
    def scored_ranges(self) -> Array:
        """For each object, a bit for each area range in which it is to be found."""
        return np.where(Labels(self.image, self.category).is_scored, self.ranges, 0)


class Detections(NamedTuple):
    image: Array
    category: Array
    score: Floats
    area: Floats


class Selection(NamedTuple):
    class_agnostic: bool = False
    federated: bool = False
    class_cap: int = NO_CAP
    image_cap: int = NO_CAP


class Scene(NamedTuple):
    """As in cpp/detection/scene.hpp, with the rules of the match. Every array is contiguous."""

    images: int
    categories: int
    objects: Objects
    detections: Detections
    geometry: Callable[[], Geometry]
    thresholds: Sequence[float]
    area_ranges: Sequence[tuple[float, float]] = ((-np.inf, np.inf),)
    rule: str = "coco"
    selection: Selection = Selection()
    absent: Labels = NO_LABELS
    not_exhaustive: Labels = NO_LABELS

    def rank(self) -> Ranking:
        """Match, and rank each class's detections."""
        ranked, starts, outcomes, _ = self._match(keep_pairs=False)
        return Ranking(
            ranked.view(RANKED)[:, 0], starts, outcomes, self._count_objects(), len(self.thresholds)
        )

    def pairs(self) -> Array:
        """Match, and return who matched whom, with dtype PAIR."""
        return self._match(keep_pairs=True)[3].view(PAIR)[:, 0]

    def overlaps(self, least: float) -> Array:
        """Each detection and object of one image and class that overlap by at least `least`."""
        return matching.overlaps(self, self.selection, self.geometry(), least).view(OVERLAP)[:, 0]

    def _match(self, *, keep_pairs: bool) -> tuple[Array, Array, Array, Array]:
        rules = self.rule, self.thresholds, self.area_ranges
        return matching.match(self, self.selection, self.geometry(), *rules, keep_pairs)

    def _count_objects(self) -> Array:
        category, ranges = self.objects.category, self.objects.scored_ranges
        counts = np.array(
            [
                np.bincount(category + 1, ranges >> index & 1, self.categories + 1)[1:]
                for index in range(len(self.area_ranges))
            ],
            np.int64,
        )
        return counts.sum(axis=1, keepdims=True) if self.selection.class_agnostic else counts


def ranges_holding(areas: Floats, area_ranges: Sequence[tuple[float, float]]) -> Array:
    """For each area, a bit for each range that holds it."""
    bits = np.zeros(len(areas), np.uint32)
    for index, (least, most) in enumerate(area_ranges):
        bits |= ((least <= areas) & (areas <= most)) * np.uint32(1 << index)
    return bits
