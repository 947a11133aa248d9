"""The worst failures, each in words and, given the photos, with outlines on a part of one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, warn
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.protocols import overlap_name
from boxscore.report.outlines import Outline, tracers
from boxscore.report.photos import PhotoFolder

CLOSE_UPS, WHOLE_IMAGES = 12, 6
CANDIDATES = 200
"""Close-ups are chosen among so many of the worst."""
MOST_OUTLINES = 30
"""Of each colour, on one photo."""
CONTEXT = 1.7
"""A close-up is so many times as large as what it shows, and at least a fifth of the photo."""
ASPECT = np.array([4, 3])

_SAYINGS = {
    "class": "on {object_name}, {measure} {overlap:.3f}",
    "location": "off target, {measure} {overlap:.3f}",
    "both": "near {object_name}, {measure} {overlap:.3f}",
    "duplicate": "already found, {measure} {overlap:.3f}",
    "background": "near no labelled object",
}


class Picture(NamedTuple):
    file_name: str
    url: str
    frame: list[float]
    """The x, y, width and height of the part shown."""
    layers: Mapping[str, Sequence[Outline]]
    """By the class of the style sheet that colours them."""


class Card(NamedTuple):
    image_id: Id
    heading: str
    tag: str
    detail: str
    picture: Picture | None


def gallery(
    evaluation: Evaluation, errors: ErrorBreakdown, photos: PhotoFolder | None
) -> dict[str, list[Card]]:
    """Cards under their headings."""
    maker = _CardMaker(evaluation, errors, photos)
    sections = {
        "Most confident false positives": [
            *map(maker.false_positive, _varied(errors.false_positives(CANDIDATES)))
        ],
        "Largest missed objects": [*map(maker.miss, _varied(errors.misses(CANDIDATES)))],
        "Images with the most errors": [*map(maker.image, errors.worst_images(WHOLE_IMAGES))],
    }
    if maker.faults:
        first = next(iter(maker.faults.values()))
        warn(f"the report lacks {len(maker.faults)} of its photos. The first: {first}")
    return sections


class _CardMaker:
    def __init__(
        self, evaluation: Evaluation, errors: ErrorBreakdown, photos: PhotoFolder | None
    ) -> None:
        self._evaluation, self._errors, self._photos = evaluation, errors, photos
        self._tracers = tracers(evaluation.data, evaluation.protocol) if photos else []
        self.faults: dict[Id, str] = {}

    def false_positive(self, record: Mapping[str, Any]) -> Card:
        partners = [] if record["object"] is None else [record["object"]]
        picture = self._picture(record["image_id"], partners, [], [record["detection"]])
        measure = overlap_name(self._evaluation.protocol.iou_type)
        detail = _SAYINGS[record["kind"]].format(measure=measure, **record)
        heading = "{name} {score:#.3g}".format(**record)
        return Card(record["image_id"], heading, record["kind"], detail, picture)

    def miss(self, record: Mapping[str, Any]) -> Card:
        picture = self._picture(record["image_id"], [record["object"]], [], [])
        return Card(
            record["image_id"], record["name"], "missed", f"area {record['area']:,.0f}", picture
        )

    def image(self, record: Mapping[str, Any]) -> Card:
        rows = self._errors.of_image(record["image_id"])
        picture = self._picture(record["image_id"], rows["fn"], rows["tp"], rows["fp"], whole=True)
        heading = "{fp:,} wrong, {fn:,} not found".format(**record)
        return Card(record["image_id"], heading, "", f"{record['tp']:,} right", picture)

    def _picture(
        self,
        image_id: Id,
        objects: list[int],
        right: list[int],
        wrong: list[int],
        *,
        whole: bool = False,
    ) -> Picture | None:
        if self._photos is None:
            return None
        try:
            photo = self._photos.open(self._evaluation.data.image_ids.index(image_id))
        except InputError as error:
            self.faults[image_id] = str(error)
            return None
        trace_object, trace_detection = self._tracers
        layers = {
            "right": [*map(trace_detection, right[:MOST_OUTLINES])],
            "object": [*map(trace_object, objects[:MOST_OUTLINES])],
            "wrong": [*map(trace_detection, wrong[:MOST_OUTLINES])],
        }
        points = np.vstack([outline.corners for layer in layers.values() for outline in layer])
        is_whole = whole or not len(points)
        corner, extent = (np.zeros(2), photo.size) if is_whole else _close_up(points, photo.size)
        return Picture(photo.name, photo.cut(corner, extent), [*corner, *extent], layers)


def _varied(records: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The first of each class in each image, so that one crowded photo cannot fill a section."""
    first: dict[tuple[Id, str], Mapping[str, Any]] = {}
    for record in records:
        first.setdefault((record["image_id"], record["name"]), record)
    return [*first.values()][:CLOSE_UPS]


def _close_up(points: Floats, size: Floats) -> tuple[Floats, Floats]:
    """The corner and extent of a frame around `points`, within a photo of `size`."""
    low, high = np.clip([points.min(axis=0), points.max(axis=0)], 0, size)
    wanted = np.maximum(CONTEXT * (high - low), size.min() / 5)
    extent = np.minimum(ASPECT * (wanted / ASPECT).max(), size)
    return np.clip((low + high - extent) / 2, 0, size - extent), extent
