"""One run of the engine, and pycocotools' `ious` and `evalImgs` made from it."""

from typing import Any

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Floats
from boxscore.cocoapi._params import protocol_of
from boxscore.cocoapi._records import check_categories, current_columns, read_columns
from boxscore.cocoapi._results import Record
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import Labels, Pairing
from boxscore.detection.engine.geometries import GEOMETRIES, Shapes, Sides
from boxscore.detection.engine.geometries.shapes import blaming
from boxscore.detection.engine.groups import Groups
from boxscore.detection.engine.problem import make_scene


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
        pairing = Pairing(
            images,
            [{"id": category} for category in categories],
            self._objects.labels,
            self._detections.labels,
            objects.image_rows(images),
        )
        sides = Sides(
            self._objects.table, self._detections.table, objects.images, pairing, protocol
        )
        shapes = _with_stated_areas(geometry.measure(sides), sides.detections)
        self._scene = make_scene(sides, shapes)
        with blaming(sides.objects):
            self.ranking = self._scene.rank()

        self._images, self._classes = [*images], categories if params.useCats else [-1]
        self._area_ranges, self._cap = [[*ends] for ends in params.areaRng], params.maxDets[-1]
        self.shape = len(self._classes), len(self._area_ranges), len(images)

    def ious(self) -> dict[tuple[Any, Any], Any]:
        found: dict[tuple[Any, Any], Any] = {
            (image, category): [] for image in self._images for category in self._classes
        }
        with blaming(self._objects.table):
            groups = Groups(self._scene)
        for image, category, _, _, overlaps in groups:
            if overlaps is not None:
                found[self._images[image], self._classes[category]] = overlaps
        return found

    def records(self) -> list[Record | None]:
        """By class, then area range, then image."""
        return match_records.write_scene(
            (self._images, self._classes, self._area_ranges, self._cap),
            self.ranking.thresholds,
            (*self._objects.labels, self._objects.ids()),
            self._scene.objects.ranges,
            (*self._detections.labels, self._detections.ids()),
            self.ranking.detections.view(np.uint8),
            self._scene.pairs().view(np.uint8),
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
    labels = [Labels(*np.zeros((2, table.size), np.int32)) for table in tables]
    pairing = Pairing([detections[0]["image_id"]], [{}], labels[0], labels[1], np.array([-1]))
    sides = Sides(tables[0], tables[1], None, pairing, protocol_of(params))
    pairs = make_scene(sides, geometry.measure(sides)).overlaps(0)
    values = np.zeros((len(detections), len(objects)))
    values[pairs["detection"], pairs["object"]] = pairs["overlap"]
    return values


def _with_stated_areas(shapes: Shapes, detections: Columns) -> Shapes:
    """pycocotools sizes a detection by its `area` field, whatever its shape."""
    if "area" not in detections:
        return shapes
    areas, lacking = detections.optional_numbers("area"), detections.lacking("area")
    if lacking.size or (areas < 0).any():
        areas = np.maximum(areas, 0)
        areas[lacking] = shapes.detection_areas[lacking]
    return shapes._replace(detection_areas=areas)
