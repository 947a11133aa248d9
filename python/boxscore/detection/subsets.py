"""The images of an evaluation: their records, and the evaluation of some of them alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxscore._core.reading import look_up
from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import Columns, Ids
from boxscore.detection.data.file_names import file_names
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.inputs import Detections, ImageLabels, Objects
from boxscore.detection.engine.matching import count_objects
from boxscore.detection.engine.summary import summarize


def image_records(data: PairedData) -> list[Mapping[str, Any]] | None:
    """Return the fields of each scored image, or None if the ground truth has none."""
    truth = data.objects.dataset
    listed = truth.image_records() or (truth.images and _records_from_columns(truth.images))
    if listed:
        return [listed[row] if row >= 0 else {} for row in data.image_rows.tolist()]
    if names := file_names(truth):
        return [{"file_name": names[image]} if image in names else {} for image in data.image_ids]
    return None


def objects_by_image(evaluation: Evaluation) -> Array:
    """Count the scored objects of each image, as a result's `protocol` does for all."""
    objects = evaluation.data.objects
    return np.bincount(objects.image[objects.is_scored], minlength=evaluation.inputs.images)


class Subsets:
    """Evaluates parts of the images as `evaluate(images=...)` would, without matching again.

    A match never leaves its image, and leaving out detections keeps the others in order.
    """

    def __init__(self, whole: Evaluation) -> None:
        self._whole = whole
        self._ranked_images = whole.inputs.detections.image.take(whole.matches.ranked["detection"])

    def evaluate(self, images: Array) -> tuple[dict[str, float], Evaluation]:
        """Return the figures and the steps for the images with these rising indices."""
        whole, protocol = self._whole, self._whole.protocol
        new_index = np.full(whole.inputs.images, -1, np.int32)
        new_index[images] = np.arange(len(images))

        def renumbered(records: Any) -> Any:
            return records._replace(image=look_up(records.image, new_index))

        data = whole.data._replace(
            objects=renumbered(whole.data.objects),
            detections=renumbered(whole.data.detections),
            image_ids=[whole.data.image_ids[index] for index in images.tolist()],
            image_rows=whole.data.image_rows[images],
        )
        by_image = {
            name: renumbered(value)
            for name, value in whole.inputs._asdict().items()
            if isinstance(value, Objects | Detections | ImageLabels)
        }
        inputs = whole.inputs._replace(images=len(images), **by_image)

        rows = np.flatnonzero(look_up(self._ranked_images, new_index) >= 0)
        matches = whole.matches._replace(
            ranked=whole.matches.ranked.take(rows),
            starts=np.searchsorted(rows, whole.matches.starts),
            object_counts=count_objects(inputs),
        )
        curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
        evaluation = Evaluation(data, protocol, inputs, matches, curves)
        return summarize(evaluation), evaluation


def _records_from_columns(images: Columns) -> list[Mapping[str, Any]]:
    """Make records for a format that has none, such as YOLO's. What is unknown is left out."""
    fields: dict[str, list[Any]] = {}
    names = images.columns.get("file_name")
    if isinstance(names, Ids):
        fields["file_name"] = [code >= 0 and names.values[code] for code in names.codes.tolist()]
    for side in "width", "height":
        if side in images.columns:
            fields[side] = images.columns[side].tolist()
    rows = zip(*fields.values(), strict=True)
    return [{name: value for name, value in zip(fields, row, strict=True) if value} for row in rows]
