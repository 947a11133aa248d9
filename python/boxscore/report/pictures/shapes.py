"""Objects and detections, drawn on their photos with their classes and scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.detection.analysis.tables import image_columns
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.report.pictures.cards import Label, Picture, source_name
from boxscore.report.pictures.outlines import Outline, Tracers, make_tracers
from boxscore.report.pictures.photos import Photo, PhotoFolder, names_with_suffixes

MARGIN_FACTOR = 1.7
"""A close-up is this many times as large as what it shows, and at least a fifth of the photo."""
ASPECT = np.array([4, 3])
CLOSE_UP_SIDE, WHOLE_SIDE = 640, 1024
"""The most pixels on the longer side of a picture."""


class Mark(NamedTuple):
    """An object or a detection to draw. Its style is "object", "right", "wrong" or "rival"."""

    style: str
    outline: Outline
    text: str


class Painter:
    """Draws the objects and detections of an evaluation. Both are given by their input rows."""

    def __init__(
        self, evaluation: Evaluation, photos: PhotoFolder | None, prefix: str = ""
    ) -> None:
        """`prefix` begins the label of each detection, to tell two models apart."""
        self._evaluation = evaluation
        self._data = evaluation.data
        self._photos = photos
        self._prefix = prefix
        self._index_of = {image_id: index for index, image_id in enumerate(self._data.image_ids)}
        self._file_names = image_columns(self._data)["file_name"]

    def source(self, image_id: Id) -> str:
        """Name an image for a caption."""
        return source_name(image_id, self._file_names[self._index_of[image_id]])

    def object_name(self, row: int) -> str:
        """Return the name of an object's category."""
        return self._category_name(self._data.objects.category[row])

    def detection_name(self, row: int) -> str:
        """Return the name of a detection's category."""
        return self._category_name(self._data.detections.category[row])

    def objects(self, *rows: int | None) -> list[Mark]:
        """Mark objects. None stands for no row, and without photos there are no marks."""
        return [
            Mark("object", self._tracers.object(row), self.object_name(row))
            for row in self._to_draw(rows)
        ]

    def detections(self, style: str, *rows: int | None) -> list[Mark]:
        """Mark detections in the same way, in one style."""
        scores = self._evaluation.inputs.detections.score
        return [
            Mark(
                style,
                self._tracers.detection(row),
                f"{self._prefix}{self.detection_name(row)} {format_score(scores[row])}",
            )
            for row in self._to_draw(rows)
        ]

    def draw(self, image_id: Id, marks: Sequence[Mark], *, whole: bool = False) -> list[Picture]:
        """Draw marks on the `whole` photo or a close-up. The list is empty if there is no photo."""
        photo = self._open(image_id)
        if photo is None:
            return []
        marks = [mark for mark in marks if len(mark.outline.corners)]
        if whole or not marks:
            corner, extent = np.zeros(2), photo.size
        else:
            points = np.vstack([mark.outline.corners for mark in marks])
            corner, extent = _close_up(points, photo.size)
        layers = defaultdict(list)
        for mark in marks:
            layers[mark.style].append(mark.outline)
        labels = [_label(mark, corner, extent) for mark in marks]
        url = photo.crop(corner, extent, WHOLE_SIDE if whole else CLOSE_UP_SIDE)
        return [Picture(url, [*corner, *extent], layers, labels)]

    @cached_property
    def _tracers(self) -> Tracers:
        return make_tracers(self._evaluation)

    def _to_draw(self, rows: Iterable[int | None]) -> list[int]:
        return [] if self._photos is None else [row for row in rows if row is not None]

    def _category_name(self, index: int) -> str:
        category = self._data.categories[index]
        return str(category["id"] if category.get("name") is None else category["name"])

    def _open(self, image_id: Id) -> Photo | None:
        """Read a photo by its `file_name` or else its id."""
        if self._photos is None:
            return None
        image, truth = self._index_of[image_id], self._data.objects.dataset
        file_name = self._file_names[image]
        names = [] if file_name is None else [str(file_name), str(file_name).replace("\\", "/")]
        if file_name is None or truth.format != "coco":  # An XML file may give a stale extension.
            names += names_with_suffixes(image_id)
        size = np.zeros(2)
        if truth.images is not None:
            row = self._data.image_rows[image]
            size = np.array(
                [truth.images.optional_numbers(key)[row] for key in ("width", "height")]
            )
        return self._photos.open(names, size)


def format_score(score: float) -> str:
    """Write a score with three significant digits."""
    return f"{score:#.3g}"


def _label(mark: Mark, corner: Floats, extent: Floats) -> Label:
    """Keep labels apart, since shapes often coincide: an object's below, a detection's above."""
    if mark.style == "rival":
        return Label(mark.text, 1, 1, mark.style)
    corners = mark.outline.corners
    left, top, bottom = corners[:, 0].min(), corners[:, 1].min(), corners[:, 1].max()
    point = np.array([left, bottom if mark.style == "object" else top])
    x, y = np.clip((point - corner) / extent, 0, 1)
    return Label(mark.text, x, y, mark.style)


def _close_up(points: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Return the corner and extent of a frame around `points`, within a photo of `size`."""
    low, high = np.clip([points.min(axis=0), points.max(axis=0)], 0, size)
    wanted = np.maximum(MARGIN_FACTOR * (high - low), size.min() / 5)
    extent = np.minimum(ASPECT * (wanted / ASPECT).max(), size)
    corner = np.clip((low + high - extent) / 2, 0, size - extent)
    return corner, extent
