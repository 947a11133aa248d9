"""One run of the engine, and pycocotools' `ious` and `evalImgs` made from it."""

from typing import Any

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Floats
from boxscore.cocoapi._params import protocol_of
from boxscore.cocoapi._records import check_categories, current_columns, read_columns
from boxscore.cocoapi._results import Record
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.matching import (
    match_detections,
    matched_pairs,
    overlap_matrices,
    overlapping_pairs,
)
from boxscore.detection.engine.preparation import prepare


class Matches:
    """Holds columns only, so that later edits to the datasets do not reach it."""

    def __init__(self, truth: Any, results: Any, params: Any) -> None:
        """`params` holds plain ids, and `imgIds` are sorted."""
        protocol = protocol_of(params)
        geometry = GEOMETRIES[protocol.iou_type]
        images, categories = params.imgIds, [*dict.fromkeys(params.catIds)]
        objects = current_columns(truth, "cocoGt", params, geometry.object_fields)
        detections = current_columns(results, "cocoDt", params, geometry.detection_fields)
        check_categories(detections.annotations, truth, params)

        self._objects = objects.select(images, categories)
        self._detections = detections.select(images, categories)
        ours, theirs = self._objects, self._detections
        data = PairedData(
            Records(Dataset(ours.table, objects.images), ours.image, ours.category, True),
            Records(Dataset(theirs.table), theirs.image, theirs.category, False),
            images,
            [{"id": category} for category in categories],
            objects.image_rows(images),
        )
        self._inputs = _with_stated_areas(prepare(data, protocol), theirs.table)
        self.ranking = match_detections(self._inputs)

        self._images, self._classes = [*images], categories if params.useCats else [-1]
        self._area_ranges, self._cap = [[*ends] for ends in params.areaRng], params.maxDets[-1]
        self.shape = len(self._classes), len(self._area_ranges), len(images)

    def ious(self) -> dict[tuple[Any, Any], Any]:
        found: dict[tuple[Any, Any], Any] = {
            (image, category): [] for image in self._images for category in self._classes
        }
        for image, category, overlaps in overlap_matrices(self._inputs):
            found[self._images[image], self._classes[category]] = overlaps
        return found

    def records(self) -> list[Record | None]:
        """By class, then area range, then image."""
        return match_records.write_scene(
            (self._images, self._classes, self._area_ranges, self._cap),
            self.ranking.threshold_count,
            (self._objects.image, self._objects.category, self._objects.ids()),
            self._inputs.objects.ranges,
            (self._detections.image, self._detections.category, self._detections.ids()),
            self.ranking.ranked,
            matched_pairs(self._inputs),
        )


def keypoint_similarities(objects: list[Record], detections: list[Record], params: Any) -> Floats:
    """Shape (detections, objects)."""
    geometry = GEOMETRIES["keypoints"]
    tables = [
        read_columns(records, [record["id"] for record in records], name, shapes).annotations
        for records, name, shapes in (
            (objects, "cocoGt", geometry.object_fields),
            (detections, "cocoDt", geometry.detection_fields),
        )
    ]
    both = [
        Records(
            Dataset(table),
            np.zeros(table.size, np.int32),
            np.zeros(table.size, np.int32),
            is_ground_truth,
        )
        for table, is_ground_truth in zip(tables, (True, False), strict=True)
    ]
    data = PairedData(both[0], both[1], [detections[0]["image_id"]], [{}], np.array([-1]))
    pairs = overlapping_pairs(prepare(data, protocol_of(params)), 0)
    values = np.zeros((len(detections), len(objects)))
    values[pairs["detection"], pairs["object"]] = pairs["overlap"]
    return values


def _with_stated_areas(inputs: MatchInputs, detections: Columns) -> MatchInputs:
    """pycocotools sizes a detection by its `area` field, whatever its shape."""
    if "area" not in detections:
        return inputs
    areas, lacking = detections.optional_numbers("area"), detections.lacking("area")
    if lacking.size or (areas < 0).any():
        areas = np.maximum(areas, 0)
        areas[lacking] = inputs.detections.area[lacking]
    return inputs._replace(detections=inputs.detections._replace(area=areas))
