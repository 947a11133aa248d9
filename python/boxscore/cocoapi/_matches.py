"""One run of the engine, and pycocotools' `ious` and `evalImgs` made from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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
from boxscore.detection.pairing import Labels, Pairing
from boxscore.detection.problem import make_scene

_ANY_OVERLAP = math.ulp(0)


class _Group(NamedTuple):
    """One class in one image, with the arguments of `match_records.match_group`."""

    image: int
    category: int
    objects: list[tuple[Any, ...]]
    detections: list[tuple[Any, ...]]
    overlaps: Any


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
        for group in self._groups():
            found[self._images[group.image], self._classes[group.category]] = group.overlaps
        return found

    def records(self) -> list[Record | None]:
        """By class, then area range, then image."""
        _, ranges, images = self.shape
        found: list[Record | None] = [None] * math.prod(self.shape)
        for image, category, objects, detections, overlaps in self._groups():
            image_id, category_id = self._images[image], self._classes[category]
            records = [new_record(image_id, category_id, x, self._cap) for x in self._area_ranges]
            match_records.match_group(
                records, self._scene.thresholds, objects, detections, overlaps
            )
            first = category * ranges * images + image
            found[first : first + ranges * images : images] = records
        return found

    def _groups(self) -> Iterator[_Group]:
        scene, classes = self._scene, len(self._classes)
        object_keys, object_rows = self._sorted(self._objects)
        keys, rows = self._sorted(self._detections, -scene.detections.score)
        is_kept = np.arange(len(keys)) - np.searchsorted(keys, keys) < scene.selection.class_cap
        keys, rows = keys[is_kept], rows[is_kept]

        # Each detection has a row of overlaps, with a column for each object of its group.
        first_columns, ends = (np.searchsorted(object_keys, keys, x) for x in ("left", "right"))
        row_starts = np.concatenate([[0], np.cumsum(ends - first_columns)])
        overlaps = self._overlaps(
            object_rows, rows, row_starts[:-1] - first_columns, row_starts[-1]
        )

        is_crowd = scene.objects.is_reusable
        flags = is_crowd | self._shapes.is_unlabelled, is_crowd
        objects = _in_order(object_rows, self._objects.ids(), self._shapes.object_areas, *flags)
        detections = _in_order(
            rows, self._detections.ids(), scene.detections.area, scene.detections.score
        )
        groups = np.union1d(object_keys, keys)
        bounds = [
            np.searchsorted(k, groups, x) for k in (object_keys, keys) for x in ("left", "right")
        ]
        table = np.column_stack(
            [groups // classes, groups % classes, *bounds, row_starts[bounds[2]]]
        )
        for image, category, first_object, last_object, first, last, start in table.tolist():
            height, width = last - first, last_object - first_object
            size = height * width
            yield _Group(
                image,
                category,
                objects[first_object:last_object],
                detections[first:last],
                overlaps[start : start + size].reshape(height, width) if size else [],
            )

    def _sorted(self, side: Side, *within_group: Array) -> tuple[Array, Array]:
        """The group of each row in order, and those rows."""
        image, category = side.labels
        classes = len(self._classes)
        keys = image.astype(np.int64) * classes + (category if classes > 1 else 0)
        rows = np.lexsort((category, *within_group, keys))
        return keys[rows], rows

    def _overlaps(self, object_rows: Array, rows: Array, offsets: Array, size: int) -> Floats:
        with blaming(self._objects.table):
            pairs = self._scene.overlaps(_ANY_OVERLAP)
        offset_of = np.empty(self._detections.table.size, np.int64)
        offset_of[rows] = offsets
        values = np.zeros(size)
        places = offset_of[pairs["detection"]] + np.argsort(object_rows)[pairs["object"]]
        values[places] = pairs["overlap"]
        return values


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
    pairs = make_scene(sides, geometry.measure(sides)).overlaps(_ANY_OVERLAP)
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


def _in_order(rows: Array, ids: Sequence[Any], *columns: Array) -> list[tuple[Any, ...]]:
    lists = [ids[row] for row in rows.tolist()], *(column[rows].tolist() for column in columns)
    return [*zip(*lists, strict=True)]
