"""Two datasets and a protocol, made ready for the core."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.pairing import Labels, Pairing, pair
from boxscore.detection.engine.geometries import GEOMETRIES, Shapes, Sides
from boxscore.detection.engine.geometries.shapes import blaming
from boxscore.detection.engine.ranking import Ranking
from boxscore.detection.engine.scene import (
    NO_LABELS,
    Detections,
    Objects,
    Scene,
    Selection,
    ranges_holding,
)
from boxscore.detection.engine.summary import FREQUENCIES
from boxscore.detection.protocols import NO_CAP, Protocol


class Problem(NamedTuple):
    """The rows of the scene's objects and detections are those of the datasets' annotations."""

    truth: Dataset
    detections: Dataset
    protocol: Protocol
    pairing: Pairing
    scene: Scene

    @classmethod
    def pose(
        cls,
        truth: Dataset,
        detections: Dataset,
        protocol: Protocol,
        images: Any = None,
        categories: Any = None,
    ) -> "Problem":
        """Check both sides, and apply the protocol to them."""
        pairing = pair(truth, detections, images, categories)
        sides = Sides.of(truth, detections, pairing, protocol)
        shapes = GEOMETRIES[protocol.iou_type].measure(sides)
        return cls(truth, detections, protocol, pairing, make_scene(sides, shapes))

    @property
    def sides(self) -> Sides:
        return Sides.of(self.truth, self.detections, self.pairing, self.protocol)

    @property
    def classes(self) -> Sequence[Mapping[str, Any]]:
        """What has a curve of its own: each category or, if they are pooled, all as one."""
        return (
            [{"id": None, "name": "all"}]
            if self.protocol.class_agnostic
            else self.pairing.categories
        )

    def rank(self) -> Ranking:
        with blaming(self.truth.annotations):
            return self.scene.rank()


def make_scene(sides: Sides, shapes: Shapes) -> Scene:
    protocol, pairing = sides.protocol, sides.pairing
    area_ranges = [*protocol.area_ranges.values()]
    object_image, cap = pairing.objects.image, protocol.caps[-1]
    absent = not_exhaustive = NO_LABELS
    if protocol.federated:
        absent, not_exhaustive = _federation(sides)
        object_image = np.where(shapes.object_areas > 0, object_image, np.int32(-1))
        area_ranges = [(max(least, math.ulp(0)), most) for least, most in area_ranges]

    is_flagged = np.any([sides.objects.flags(name) for name in protocol.ignore_flags], axis=0)
    ranges = ranges_holding(shapes.object_areas, area_ranges)
    ranges[is_flagged | shapes.is_unlabelled] = 0
    is_reusable = is_flagged & protocol.ignored_match_repeatedly
    return Scene(
        images=len(pairing.image_ids),
        categories=len(pairing.categories),
        objects=Objects(object_image, pairing.objects.category, ranges, is_reusable),
        detections=Detections(
            *pairing.detections, sides.detections.numbers("score"), shapes.detection_areas
        ),
        geometry=shapes.geometry,
        thresholds=protocol.iou_thresholds,
        area_ranges=area_ranges,
        rule=protocol.rule,
        selection=Selection(
            protocol.class_agnostic, protocol.federated, cap, cap if protocol.federated else NO_CAP
        ),
        absent=absent,
        not_exhaustive=not_exhaustive,
    )


def _federation(sides: Sides) -> tuple[Labels, Labels]:
    source = sides.objects.origin.source
    if sides.images is None:
        raise InputError(f"{source}: LVIS needs a list of images, each with neg_category_ids")
    lists = ("neg_category_ids", "not_exhaustive_category_ids")
    absent, not_exhaustive = (_image_labels(sides.images, name, sides.pairing) for name in lists)
    for category in sides.pairing.categories:
        if category.get("frequency") not in [*FREQUENCIES]:
            raise InputError(
                f"{source}: category {category['id']!r}: LVIS needs a frequency of 'r', 'c' or "
                f"'f', got {category.get('frequency')!r}"
            )
    return absent, not_exhaustive


def _image_labels(images: Columns, name: str, pairing: Pairing) -> Labels:
    values, lengths = images.lists(name)
    image = np.full(images.size, -1, np.int32)
    image[pairing.image_rows] = np.arange(len(pairing.image_rows))
    places = {category["id"]: place for place, category in enumerate(pairing.categories)}
    distinct, codes = np.unique(values, return_inverse=True)
    category = np.array([places.get(value, -1) for value in distinct.tolist()], np.int32)[codes]
    return Labels(np.repeat(image, lengths), category)
