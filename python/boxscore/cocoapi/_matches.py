"""Match all images at once in the engine, and build `ious` and `evalImgs` from that on demand."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Array
from boxscore.cocoapi._annotations import current_columns
from boxscore.cocoapi._corrections import Notices, report_low_ids
from boxscore.cocoapi._curves import CurveCache, LazyCurves
from boxscore.cocoapi._inputs import Prepared, check_prepared, prepare_columns
from boxscore.cocoapi._params import Params, class_ids
from boxscore.cocoapi._types import MatchRecord
from boxscore.cocoapi.coco import COCO
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.matching import (
    Matches,
    match_detections,
    matched_pairs,
    overlap_matrices,
)
from boxscore.detection.protocols import Protocol

_MANY_IMAGES = 100
"""An evaluation of so many images is no batch, so the curves that give its AP are needed later."""


class RecordLayout(NamedTuple):
    """The labels of the entries of `evalImgs`. The core reads them by name."""

    images: list[Any]
    classes: list[Any]
    area_ranges: list[list[float]]
    max_detections: int

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape from which `evalImgs` is flattened."""
        return len(self.classes), len(self.area_ranges), len(self.images)


@dataclass(frozen=True, eq=False)
class MatchedImages:
    """One run of the engine. It holds only columns, so later edits to a dataset do not reach it."""

    layout: RecordLayout
    prepared: Prepared
    matches: Matches
    _curve_cache: CurveCache = field(default_factory=dict)

    def curves(self, params: Params) -> LazyCurves:
        """Return the curves of all that was matched. Those computed earlier are reused."""
        return LazyCurves([self.matches], params, self._curve_cache)

    def ious(self) -> dict[tuple[Any, Any], Any]:
        """Return the overlaps by image and class, with [] where there are none."""
        images, classes = self.layout.images, self.layout.classes
        ious: dict[tuple[Any, Any], Any] = {
            (image, category): [] for image in images for category in classes
        }
        for image, class_index, overlaps in overlap_matrices(self.prepared.inputs):
            ious[images[image], classes[class_index]] = overlaps
        return ious

    def records(self) -> list[MatchRecord | None]:
        """Return `evalImgs`."""
        return match_records.write_all(
            self.layout,
            self.prepared.inputs,
            self.prepared.objects.ids(),
            self.prepared.detections.ids(),
            self.matches.ranked,
            matched_pairs(self.prepared.inputs),
        )

    def of_images(self, indices: Array) -> "MatchedImages":
        """Match only the images with these indices."""
        inputs = self.prepared.inputs
        renumbered = np.full(inputs.images, -1, np.int32)
        renumbered[indices] = np.arange(len(indices))
        inputs = inputs._replace(
            images=len(indices),
            objects=inputs.objects._replace(image=renumbered[inputs.objects.image]),
            detections=inputs.detections._replace(image=renumbered[inputs.detections.image]),
        )
        layout = self.layout._replace(images=[self.layout.images[index] for index in indices])
        return MatchedImages(
            layout, self.prepared._replace(inputs=inputs), match_detections(inputs)
        )


def match_images(
    truth: COCO, results: COCO, params: Params, protocol: Protocol, notices: Notices
) -> MatchedImages:
    """Match the detections of every image and category in `params`, whose images are sorted."""
    geometry = GEOMETRIES[protocol.iou_type]
    object_fields = (*geometry.object_fields, *protocol.extra_fields)
    detection_fields = (*geometry.detection_fields, *protocol.extra_fields)
    # Annotations of unknown categories are still read, so that the checks can report them.
    skipped = set(truth.getCatIds()).difference(params.catIds)
    objects = current_columns(truth, "cocoGt", params, object_fields, notices, skipped)
    detections = current_columns(results, "cocoDt", params, detection_fields, notices, skipped)
    prepared = prepare_columns(truth, objects, detections, params, protocol, notices)

    area_ranges = [list(bounds) for bounds in params.areaRng]
    layout = RecordLayout(list(params.imgIds), class_ids(params), area_ranges, params.maxDets[-1])
    matched = MatchedImages(layout, prepared, match_detections(prepared.inputs))
    is_large = len(params.imgIds) >= _MANY_IMAGES
    average_precision = matched.curves(params).average_precision if is_large else None
    check_prepared(prepared, truth, notices, average_precision)
    if prepared.has_id_below_one:
        _report_low_ids(matched, notices)
    return matched


def _report_low_ids(matched: MatchedImages, notices: Notices) -> None:
    """Look at the matches of the few images that have an annotation id below 1."""
    objects, detections = matched.prepared.objects, matched.prepared.detections
    images = np.union1d(objects.images_with_id_below_one(), detections.images_with_id_below_one())
    if images.size == 0:
        return
    subset = matched.of_images(images)
    ious = subset.ious()
    for record in filter(None, subset.records()):
        overlaps = ious[record["image_id"], record["category_id"]]
        if len(overlaps):
            report_low_ids(record, overlaps, matched.prepared.inputs.iou_thresholds, notices)
