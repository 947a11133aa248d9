"""A scene by image and class, with the full matrices of overlaps that other tools hand out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.scene import Detections, Objects, Scene


class Group(NamedTuple):
    """One class in one image. The slices are of `Groups.object_rows` and `detection_rows`."""

    image: int
    category: int
    objects: slice
    detections: slice
    overlaps: Floats | None
    """Shape (detections, objects), or None if either side is empty."""


class Groups:
    """The groups that hold anything, in a scene whose records all take part.

    Detections stand best first, up to the cap. Pooled classes follow one another, as in matching.
    """

    def __init__(self, scene: Scene) -> None:
        self._classes = 1 if scene.selection.class_agnostic else scene.categories
        object_keys, self.object_rows = self._sort(scene.objects)
        keys, rows = self._sort(scene.detections, -scene.detections.score)
        is_kept = np.arange(len(keys)) - np.searchsorted(keys, keys) < scene.selection.class_cap
        keys, self.detection_rows = keys[is_kept], rows[is_kept]

        # Each detection has a row of overlaps, with a column for each object of its group.
        first_columns, ends = (np.searchsorted(object_keys, keys, x) for x in ("left", "right"))
        row_starts = np.concatenate([[0], np.cumsum(ends - first_columns)])
        offsets = np.empty(len(rows), np.int64)
        offsets[self.detection_rows] = row_starts[:-1] - first_columns
        pairs = scene.overlaps(math.ulp(0))
        places = offsets[pairs["detection"]] + np.argsort(self.object_rows)[pairs["object"]]
        self._overlaps = np.zeros(row_starts[-1])
        self._overlaps[places] = pairs["overlap"]

        groups = np.sort(np.concatenate([object_keys, keys]))
        groups = groups[np.diff(groups, prepend=-1) > 0]  # `np.unique` would import `numpy.ma`
        bounds = [
            np.searchsorted(k, groups, x) for k in (object_keys, keys) for x in ("left", "right")
        ]
        self._table = np.column_stack(
            [*np.divmod(groups, self._classes), *bounds, row_starts[bounds[2]]]
        )

    def __iter__(self) -> Iterator[Group]:
        for image, category, first_object, last_object, first, last, start in self._table.tolist():
            height, width = last - first, last_object - first_object
            size = height * width
            yield Group(
                image,
                category,
                slice(first_object, last_object),
                slice(first, last),
                self._overlaps[start : start + size].reshape(height, width) if size else None,
            )

    def _sort(self, side: Objects | Detections, *within_group: Array) -> tuple[Array, Array]:
        """The group of each row in order, and those rows."""
        keys = side.image.astype(np.int64) * self._classes
        if self._classes > 1:
            keys += side.category
        rows = np.lexsort((side.category, *within_group, keys))
        return keys[rows], rows
