"""A model's errors by kind: how many, what they cost, and the records behind them."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from boxscore._core.curves import order_by_score
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, as_count, check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.costs import FIXES, fixed_aps
from boxscore.detection.analysis.diagnosis import KINDS, MISSED, Diagnosis, diagnose
from boxscore.detection.analysis.verdicts import Verdicts, conditions
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.matching import (
    TRUE_POSITIVE,
)

MEANINGS = {
    "class": "well placed, but on an object of another class",
    "location": "the right class, but too far off",
    "both": "the wrong class, and too far off",
    "duplicate": "on an object that a higher score had found",
    "background": "near no object",
    "missed": "no hit, nor a class or location error",
    "false positives": "all wrong detections",
    "false negatives": "all objects not found",
}


class ErrorBreakdown(Result):
    """TIDE's six kinds of error, and the totals "false positives" and "false negatives"."""

    counts: dict[str, int]
    costs: dict[str, float]
    """The AP gained by fixing one kind alone. Costs do not add up."""

    def __init__(self, verdicts: Verdicts, background_threshold: float) -> None:
        if not (isinstance(background_threshold, Real) and 0 < background_threshold <= 1):
            raise InputError(
                f"background_threshold must be above 0 and at most 1, got {background_threshold!r}"
            )
        diagnosis = diagnose(verdicts, float(background_threshold))
        self._verdicts: Verdicts = verdicts
        self._diagnosis: Diagnosis = diagnosis
        false = [int(np.count_nonzero(diagnosis.kinds == kind)) for kind in range(MISSED)]
        unfound = int(np.count_nonzero(verdicts.is_unfound))
        counts = *false, len(diagnosis.missed), sum(false), unfound
        *fixed, ap = fixed_aps(verdicts, diagnosis)
        self.counts = dict(zip(FIXES, counts, strict=True))
        self.costs = {fix: better - ap for fix, better in zip(FIXES, fixed, strict=True)}
        self.metrics = {"AP": ap, **self.costs}
        self.protocol = verdicts.describe(
            "errors", background_threshold=float(background_threshold)
        )

    @cached_property
    def per_class(self) -> Rows:  # type: ignore[override]
        """The count of each kind. A false positive belongs to the class that it claims."""
        verdicts, diagnosis = self._verdicts, self._diagnosis
        classes = [verdicts.detection_classes[diagnosis.kinds == kind] for kind in range(MISSED)]
        classes.append(verdicts.object_classes[diagnosis.missed])
        counts = map(verdicts.count_by_class, classes)
        return verdicts.evaluation.class_rows(dict(zip(KINDS, counts, strict=True)))

    def false_positives(self, limit: int | None = 20, *, kind: str | None = None) -> Rows:
        """The most confident wrong detections, of all kinds or of one.

        `detection` and `object` are places in the inputs' lists of annotations, from 0. The object
        is the one that explains the error, and None for background.
        """
        verdicts, kinds, near = self._verdicts, self._diagnosis.kinds, self._diagnosis.near_misses
        if kind is not None:
            check_choice(kind, "kind", KINDS[:MISSED])
        rows = np.flatnonzero(kinds < MISSED if kind is None else kinds == KINDS.index(kind))
        rows = _foremost(rows, verdicts.scores[rows], limit)
        objects, overlaps = np.full(len(kinds), -1), np.full(len(kinds), np.nan)
        objects[near.detection], overlaps[near.detection] = near.object, near.overlap
        names = verdicts.evaluation.class_names()
        partners = [None if row < 0 else row for row in objects[rows].tolist()]
        columns = {
            "kind": [KINDS[code] for code in kinds[rows]],
            "image_id": self._image_ids(verdicts.evaluation.inputs.detections.image[rows]),
            "name": [names[k] for k in verdicts.detection_classes[rows]],
            "score": verdicts.scores[rows],
            "detection": rows,
            "object": partners,
            "object_name": [
                None if row is None else names[verdicts.object_classes[row]] for row in partners
            ],
            "overlap": overlaps[rows],
        }
        return Rows.from_columns(columns)

    def misses(self, limit: int | None = 20) -> Rows:
        """The objects of the kind "missed", largest first."""
        verdicts, evaluation = self._verdicts, self._verdicts.evaluation
        areas = evaluation.inputs.objects.area
        rows = _foremost(self._diagnosis.missed, areas[self._diagnosis.missed], limit)
        names = evaluation.class_names()
        columns = {
            "image_id": self._image_ids(evaluation.inputs.objects.image[rows]),
            "name": [names[k] for k in verdicts.object_classes[rows]],
            "area": areas[rows],
            "object": rows,
        }
        return Rows.from_columns(columns)

    def worst_images(self, limit: int | None = 20) -> Rows:
        """The images with the most false positives and false negatives together."""
        verdicts, inputs = self._verdicts, self._verdicts.evaluation.inputs
        tp, fp, fn = (
            np.bincount(images, minlength=inputs.images)
            for images in (
                inputs.detections.image[verdicts.status == TRUE_POSITIVE],
                inputs.detections.image[verdicts.is_false],
                inputs.objects.image[verdicts.is_unfound],
            )
        )
        images = np.flatnonzero(fp + fn)
        images = _foremost(images, (fp + fn)[images], limit)
        counts = {"tp": tp[images], "fp": fp[images], "fn": fn[images]}
        return Rows.from_columns({"image_id": self._image_ids(images), **counts})

    def of_image(self, image_id: Id) -> dict[str, list[int]]:
        """The places of its detections ("tp", "fp"), best first, and unfound objects ("fn")."""
        verdicts, inputs = self._verdicts, self._verdicts.evaluation.inputs
        if image_id not in verdicts.evaluation.data.image_ids:
            raise InputError(f"image_id must be that of a scored image, got {image_id!r}")
        image = verdicts.evaluation.data.image_ids.index(image_id)
        rows = np.flatnonzero(inputs.detections.image == image)
        rows = _foremost(rows, verdicts.scores[rows], None)
        return {
            "tp": rows[verdicts.status[rows] == TRUE_POSITIVE].tolist(),
            "fp": rows[verdicts.is_false[rows]].tolist(),
            "fn": np.flatnonzero(verdicts.is_unfound & (inputs.objects.image == image)).tolist(),
        }

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "counts": dict(self.counts)}

    def _image_ids(self, images: Array) -> list[Id]:
        return [self._verdicts.evaluation.data.image_ids[image] for image in images.tolist()]

    def _tables(self) -> Sequence[Table]:
        title = f"Errors at {conditions(self.protocol)}, where AP is {self.metrics['AP']:.3f}"
        rows = [(fix, self.counts[fix], self.costs[fix], MEANINGS[fix]) for fix in FIXES]
        return [Table(("kind", "count", "AP lost", "meaning"), rows, title)]


def _foremost(rows: Array, values: Array, limit: int | None) -> Array:
    """At most `limit` of `rows`, by falling value. Ties keep their order."""
    limit = None if limit is None else as_count(limit, "limit", least=0)
    return rows[order_by_score(values.astype(np.float64))[:limit]]
