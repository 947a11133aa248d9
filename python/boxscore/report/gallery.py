"""Cards for the worst failures: a caption and, given the photos, outlines on a part of one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, warn
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.protocols import overlap_name
from boxscore.report.outlines import Outline, make_tracers
from boxscore.report.photos import PhotoFolder

CLOSE_UPS, WHOLE_IMAGES = 12, 6
CANDIDATES = 200
"""The close-ups are chosen among this many of the worst failures."""
MAX_OUTLINES = 30
"""The most outlines of each color on one photo."""
MARGIN_FACTOR = 1.7
"""A close-up is this many times as large as what it shows, and at least a fifth of the photo."""
ASPECT = np.array([4, 3])

_DETAILS = {
    "class": "on {object_name}, {measure} {overlap:.3f}",
    "location": "off target, {measure} {overlap:.3f}",
    "both": "near {object_name}, {measure} {overlap:.3f}",
    "duplicate": "already found, {measure} {overlap:.3f}",
    "background": "near no labeled object",
}


class Picture(NamedTuple):
    """A part of a photo, with the outlines to draw on it."""

    file_name: str
    url: str
    frame: list[float]
    """The x, y, width and height of the part shown."""
    layers: Mapping[str, Sequence[Outline]]
    """The outlines, by the CSS class that colors them."""


class Card(NamedTuple):
    """One failure, or one image with many."""

    image_id: Id
    heading: str
    tag: str
    detail: str
    picture: Picture | None


def gallery(
    evaluation: Evaluation, errors: ErrorBreakdown, photos: PhotoFolder | None
) -> dict[str, list[Card]]:
    """Make the cards of each section, by its heading. Photos that cannot be read give a warning."""
    maker = _CardMaker(evaluation, errors, photos)
    false_positives = _one_for_each_image_and_class(errors.false_positives(CANDIDATES))
    misses = _one_for_each_image_and_class(errors.misses(CANDIDATES))
    images = errors.worst_images(WHOLE_IMAGES)
    sections = {
        "Most confident false positives": [maker.false_positive(row) for row in false_positives],
        "Largest missed objects": [maker.miss(row) for row in misses],
        "Images with the most errors": [maker.image(row) for row in images],
    }
    if maker.photo_errors:
        first = next(iter(maker.photo_errors.values()))
        warn(f"the report lacks {len(maker.photo_errors)} of its photos. The first: {first}")
    return sections


class _CardMaker:
    """Turns rows of an `ErrorBreakdown` into cards, and notes the photos that it cannot read."""

    def __init__(
        self, evaluation: Evaluation, errors: ErrorBreakdown, photos: PhotoFolder | None
    ) -> None:
        self._evaluation = evaluation
        self._errors = errors
        self._photos = photos
        self._tracers = None if photos is None else make_tracers(evaluation)
        self.photo_errors: dict[Id, str] = {}

    def false_positive(self, row: Mapping[str, Any]) -> Card:
        objects = [] if row["object"] is None else [row["object"]]
        picture = self._picture(row["image_id"], objects=objects, wrong=[row["detection"]])
        measure = overlap_name(self._evaluation.protocol.iou_type)
        detail = _DETAILS[row["kind"]].format(measure=measure, **row)
        heading = f"{row['name']} {row['score']:#.3g}"
        return Card(row["image_id"], heading, row["kind"], detail, picture)

    def miss(self, row: Mapping[str, Any]) -> Card:
        picture = self._picture(row["image_id"], objects=[row["object"]])
        return Card(row["image_id"], row["name"], "missed", f"area {row['area']:,.0f}", picture)

    def image(self, row: Mapping[str, Any]) -> Card:
        rows = self._errors.of_image(row["image_id"])
        picture = self._picture(
            row["image_id"], objects=rows["fn"], right=rows["tp"], wrong=rows["fp"], whole=True
        )
        heading = f"{row['fp']:,} wrong, {row['fn']:,} not found"
        return Card(row["image_id"], heading, "", f"{row['tp']:,} right", picture)

    def _picture(
        self,
        image_id: Id,
        *,
        objects: Sequence[int],
        right: Sequence[int] = (),
        wrong: Sequence[int] = (),
        whole: bool = False,
    ) -> Picture | None:
        """Draw objects, and right and wrong detections, on the `whole` photo or a close-up."""
        if self._photos is None or self._tracers is None:
            return None
        try:
            photo = self._photos.open(self._evaluation.data.image_ids.index(image_id))
        except InputError as error:
            self.photo_errors[image_id] = str(error)
            return None
        layers = {
            "right": [self._tracers.detection(row) for row in right[:MAX_OUTLINES]],
            "object": [self._tracers.object(row) for row in objects[:MAX_OUTLINES]],
            "wrong": [self._tracers.detection(row) for row in wrong[:MAX_OUTLINES]],
        }
        points = np.vstack([outline.corners for layer in layers.values() for outline in layer])
        if whole or len(points) == 0:
            corner, extent = np.zeros(2), photo.size
        else:
            corner, extent = _close_up(points, photo.size)
        return Picture(photo.name, photo.crop(corner, extent), [*corner, *extent], layers)


def _one_for_each_image_and_class(rows: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Keep the first of each class in each image, so that one photo cannot fill a section."""
    first: dict[tuple[Id, str], Mapping[str, Any]] = {}
    for row in rows:
        first.setdefault((row["image_id"], row["name"]), row)
    return list(first.values())[:CLOSE_UPS]


def _close_up(points: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Return the corner and extent of a frame around `points`, within a photo of `size`."""
    low, high = np.clip([points.min(axis=0), points.max(axis=0)], 0, size)
    wanted = np.maximum(MARGIN_FACTOR * (high - low), size.min() / 5)
    extent = np.minimum(ASPECT * (wanted / ASPECT).max(), size)
    corner = np.clip((low + high - extent) / 2, 0, size - extent)
    return corner, extent
