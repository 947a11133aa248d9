"""The areas of boxes, which are not worth storing."""

from typing import Any, TypeAlias

from boxscore._core import geometries
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.data.coordinates import Coordinates


class BoxAreas:
    """The areas of finite boxes, computed when they are read, as in cpp/detection/areas.hpp.

    Indexing gives some of them, and `np.asarray` all of them.
    """

    def __init__(self, boxes: Coordinates) -> None:
        self.boxes = boxes

    def __getitem__(self, rows: Array) -> Floats:
        return geometries.measure_boxes(self.boxes[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return geometries.measure_boxes(self.boxes).astype(dtype, copy=False)


Areas: TypeAlias = Coordinates | BoxAreas
