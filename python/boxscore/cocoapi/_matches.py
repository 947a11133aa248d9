"""One run of the engine, and pycocotools' `ious` and `evalImgs` made from it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import match_records
from boxscore.cocoapi._columns import Side, as_ids
from boxscore.cocoapi._params import protocol_of
from boxscore.cocoapi._records import check_categories, current_columns, read_columns
from boxscore.cocoapi._results import Record
from boxscore.detection.columns import Table
from boxscore.detection.geometries import GEOMETRIES, Shapes, Sides
from boxscore.detection.geometries.shapes import blaming
from boxscore.detection.groups import Groups
from boxscore.detection.pairing import Labels, Pairing
from boxscore.detection.problem import make_scene


class Matches:
    """Holds columns only, so that later edits to the datasets do not reach it."""

    def __init__(self, truth: Any, results: Any, params: Any) -> None:
        """`params` is the evaluation's own copy, with `imgIds` sorted."""
        protocol = protocol_of(params)
        geometry = GEOMETRIES[protocol.iou_type]
        images, categories = params.imgIds, [*dict.fromkeys(as_ids(params.catIds, "catIds"))]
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
        self._shapes = _with_stated_areas(geometry.measure(sides), sides.detections)
        self._scene = make_scene(sides, self._shapes)
        with blaming(sides.objects):
            self.ranking = self._scene.rank()

        self._images, self._classes = [*images], categories if params.useCats else [-1]
        self._area_ranges, self._cap = [[*ends] for ends in params.areaRng], params.maxDets[-1]
        self.shape = len(self._classes), len(self._area_ranges), len(images)

    def ious(self) -> dict[tuple[Any, Any], Any]:
        found: dict[tuple[Any, Any], Any] = {
            (image, category): [] for image in self._images for category in self._classes
        }
        for image, category, _, _, overlaps in self._groups():
            if overlaps is not None:
                found[self._images[image], self._classes[category]] = overlaps
        return found

    def records(self) -> list[Record | None]:
        """By class, then area range, then image."""
        scene, groups = self._scene, self._groups()
        is_crowd = scene.objects.is_reusable
        columns = self._shapes.object_areas, is_crowd | self._shapes.is_unlabelled, is_crowd
        objects = _in_order(groups.object_rows, self._objects, *columns)
        detections = _in_order(
            groups.detection_rows, self._detections, scene.detections.area, scene.detections.score
        )
        _, ranges, images = self.shape
        found: list[Record | None] = [None] * math.prod(self.shape)
        for image, category, its_objects, its_detections, overlaps in groups:
            image_id, category_id = self._images[image], self._classes[category]
            records = [new_record(image_id, category_id, x, self._cap) for x in self._area_ranges]
            match_records.match_group(
                records,
                scene.thresholds,
                objects[its_objects],
                detections[its_detections],
                () if overlaps is None else overlaps,
            )
            first = category * ranges * images + image
            found[first : first + ranges * images : images] = records
        return found

    def _groups(self) -> Groups:
        with blaming(self._objects.table):
            return Groups(self._scene)


def new_record(image_id: Any, category_id: Any, area_range: Any, cap: Any) -> Record:
    return {"image_id": image_id, "category_id": category_id, "aRng": area_range, "maxDet": cap}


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


def _with_stated_areas(shapes: Shapes, detections: Table) -> Shapes:
    """pycocotools sizes a detection by its `area` field, whatever its shape."""
    if "area" not in detections:
        return shapes
    areas, lacking = detections.optional_numbers("area"), detections.lacking("area")
    if lacking.size or (areas < 0).any():
        areas = np.maximum(areas, 0)
        areas[lacking] = shapes.detection_areas[lacking]
    return replace(shapes, detection_areas=areas)


def _in_order(rows: Array, side: Side, *columns: Array) -> list[tuple[Any, ...]]:
    """The id and the `columns` of each row, as `match_records.match_group` takes them."""
    ids = side.ids()
    lists = [ids[row] for row in rows.tolist()], *(column[rows].tolist() for column in columns)
    return [*zip(*lists, strict=True)]
