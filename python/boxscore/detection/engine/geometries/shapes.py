"""What a geometry is given, and what it gives back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from boxscore._core.geometries import Geometry, RecordError
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import warn
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.pairing import Labels, Pairing
from boxscore.detection.protocols import Protocol


class Side(NamedTuple):
    table: Columns
    labels: Labels
    is_truth: bool

    @property
    def is_scored(self) -> Array:
        """Records of other images and categories need no shape, or may have another kind."""
        return self.labels.is_scored


class Sides(NamedTuple):
    objects: Columns
    detections: Columns
    images: Columns | None
    pairing: Pairing
    protocol: Protocol

    @classmethod
    def of(
        cls, truth: Dataset, detections: Dataset, pairing: Pairing, protocol: Protocol
    ) -> "Sides":
        return cls(truth.annotations, detections.annotations, truth.images, pairing, protocol)

    @property
    def both(self) -> tuple[Side, Side]:
        objects = Side(self.objects, self.pairing.objects, is_truth=True)
        return objects, Side(self.detections, self.pairing.detections, is_truth=False)

    def crowds(self) -> Array:
        """The objects against which overlap is a share of the detection."""
        if self.protocol.crowd_overlap:
            return self.objects.flags("iscrowd")
        return np.zeros(self.objects.size, bool)

    def object_areas(self, measure: Callable[[Array], Floats]) -> Floats:
        """Each object's `area` field or, where it has none, what `measure(rows)` gives."""
        areas = self.objects.optional_numbers("area")
        negative = np.flatnonzero(areas < 0)
        if negative.size:
            warn(
                f"{self.objects.origin.of(negative[0])}: a negative area is replaced by that of "
                f"the shape ({negative.size} in all)"
            )
        rows = np.concatenate([self.objects.lacking("area"), negative])
        rows = rows[self.pairing.objects.is_scored[rows]]
        uses_areas = len(self.protocol.area_ranges) > 1 or self.protocol.iou_type == "keypoints"
        if uses_areas and not (rows.size or areas.any()):
            self._warn_of_placeholders(measure)
        if rows.size:
            areas = areas.copy()
            areas[rows] = measure(rows)
        return areas

    def _warn_of_placeholders(self, measure: Callable[[Array], Floats]) -> None:
        """Some converters write 0 for every area. It is kept, as pycocotools keeps it."""
        if np.count_nonzero(measure(np.flatnonzero(self.pairing.objects.is_scored))) > 1:
            warn(
                f"{self.objects.origin.source}: every area is 0, which makes all objects small and "
                "spoils OKS. Leave the field out to have them measured"
            )


class Shapes(NamedTuple):
    object_areas: Floats
    detection_areas: Floats
    geometry: Callable[[], Geometry]
    """Makes the core's geometry. Unlike that, it pickles."""
    is_unlabelled: Array | bool = False
    """The objects that cannot be scored in this geometry, and are ignored."""


@contextmanager
def blaming(table: Columns) -> Iterator[None]:
    """Trace the core's complaint about a mask to its file and record."""
    try:
        yield
    except RecordError as error:
        row, cause = error.args
        raise table.error(row, f"segmentation: {cause}") from None
