"""A model's errors by kind: how many there are, what they cost, and the records behind them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore._core.curves import order_by_score
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, as_count, check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.error_costs import FIXES, ap_after_fixes
from boxscore.detection.analysis.error_kinds import (
    FALSE_POSITIVE_KINDS,
    KINDS,
    ErrorKinds,
    classify_errors,
)
from boxscore.detection.analysis.match_status import MatchStatus
from boxscore.detection.analysis.thresholds import as_background_threshold
from boxscore.detection.data.columns import Id

MEANINGS = {
    "class": "well placed, but on an object of another class",
    "location": "the right class, but too far off",
    "both": "the wrong class, and too far off",
    "duplicate": "on an object that a higher score had found",
    "background": "near no object",
    "missed": "not found, even by a class or location error",
    "false positives": "all wrong detections",
    "false negatives": "all objects not found",
}


class ErrorBreakdown(Result):
    """TIDE's six kinds of error, and the totals "false positives" and "false negatives".

    `DetectionResult.errors` returns it.

    Attributes:
        counts: The number of errors of each kind.
        costs: The AP gained by fixing each kind alone. Costs do not add up.
        metrics: `AP` at the IoU threshold, and the costs.
        per_class: The count of each kind. A false positive belongs to its predicted class.
        conditions: The IoU and score thresholds, in words.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> errors = evaluate(truth, [{**truth[0], "bbox": [5, 0, 10, 10], "score": 0.9}]).errors()
    >>> errors.counts["location"], round(errors.costs["location"], 3)
    (1, 1.0)
    """

    def __init__(
        self,
        *,
        ap: float,
        counts: dict[str, int],
        costs: dict[str, float],
        per_class: Rows,
        protocol: dict[str, Any],
        status: MatchStatus,
        errors: ErrorKinds,
    ) -> None:
        self.counts = counts
        self.costs = costs
        self.metrics = {"AP": ap, **costs}
        self.per_class = per_class
        self.protocol = protocol
        self.conditions = status.conditions
        self._status = status
        self._errors = errors

    def false_positives(self, limit: int | None = 20, *, kind: str | None = None) -> Rows:
        """List the most confident false positives.

        Args:
            limit: The most rows to return, or None for all.
            kind: List only the errors of this kind.

        Returns:
            Rows by falling score, with `kind`, `image_id`, the class's `name`, `score`,
            `detection`, `object`, `object_name` and `overlap`. `detection` and `object` are indices
            into the input's lists of annotations. The object is the one that decided the kind, and
            None for background.

        Raises:
            InputError: `limit` is negative, or `kind` is not a kind of false positive.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
        >>> detections = [{**truth[0], "score": score} for score in (0.9, 0.8)]
        >>> (row,) = evaluate(truth, detections).errors().false_positives()
        >>> row["kind"], row["detection"], row["object"]
        ('duplicate', 1, 0)
        """
        status, kinds, pairs = self._status, self._errors.of_detection, self._errors.pairs
        if kind is None:
            rows = np.flatnonzero(status.is_false_positive)
        else:
            check_choice(kind, "kind", FALSE_POSITIVE_KINDS)
            rows = np.flatnonzero(kinds == KINDS.index(kind))
        rows = _top_rows(rows, status.scores, limit)

        objects = np.full(len(kinds), -1)
        objects[pairs.detection] = pairs.object
        overlaps = np.full(len(kinds), np.nan)
        overlaps[pairs.detection] = pairs.overlap
        object_rows = [None if row < 0 else row for row in objects[rows].tolist()]
        names = status.evaluation.class_names()
        columns = {
            "kind": [KINDS[code] for code in kinds[rows]],
            "image_id": self._image_ids(status.evaluation.inputs.detections.image[rows]),
            "name": [names[k] for k in status.detection_classes[rows]],
            "score": status.scores[rows],
            "detection": rows,
            "object": object_rows,
            "object_name": [
                None if row is None else names[status.object_classes[row]] for row in object_rows
            ],
            "overlap": overlaps[rows],
        }
        return Rows.from_columns(columns)

    def misses(self, limit: int | None = 20) -> Rows:
        """List the objects of the kind "missed".

        Args:
            limit: The most rows to return, or None for all.

        Returns:
            Rows by falling area, with `image_id`, the class's `name`, `area` and `object`, which is
            an index into the ground truth's annotations.

        Raises:
            InputError: `limit` is negative.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
        >>> evaluate(truth, []).errors().misses()[0]
        {'image_id': 1, 'name': '1', 'area': 100.0, 'object': 0}
        """
        evaluation = self._status.evaluation
        objects, names = evaluation.inputs.objects, evaluation.class_names()
        rows = _top_rows(self._errors.missed, objects.area, limit)
        columns = {
            "image_id": self._image_ids(objects.image[rows]),
            "name": [names[k] for k in self._status.object_classes[rows]],
            "area": objects.area[rows],
            "object": rows,
        }
        return Rows.from_columns(columns)

    def worst_images(self, limit: int | None = 20) -> Rows:
        """List the images with the most errors.

        Args:
            limit: The most rows to return, or None for all that have an error.

        Returns:
            Rows with `image_id`, `tp`, `fp` and `fn`, by falling `fp + fn`.

        Raises:
            InputError: `limit` is negative.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 10, 10]} for i in (1, 2)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).errors().worst_images()[0]
        {'image_id': 2, 'tp': 0, 'fp': 0, 'fn': 1}
        """
        by_image = self._status.count_by_image()
        errors = by_image["fp"] + by_image["fn"]
        images = _top_rows(np.flatnonzero(errors), errors, limit)
        counts = {name: column[images] for name, column in by_image.items()}
        return Rows.from_columns({"image_id": self._image_ids(images), **counts})

    def of_image(self, image_id: Id) -> dict[str, list[int]]:
        """List the true positives, false positives and false negatives of one image.

        Args:
            image_id: The id of a scored image.

        Returns:
            Under "tp" and "fp", indices into the detections, by falling score. Under "fn", indices
            into the ground truth's annotations.

        Raises:
            InputError: No scored image has that id.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 10, 10]} for x in (0, 50)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).errors().of_image(1)
        {'tp': [0], 'fp': [], 'fn': [1]}
        """
        status, inputs = self._status, self._status.evaluation.inputs
        image_ids = status.evaluation.data.image_ids
        if image_id not in image_ids:
            raise InputError(f"image_id must be that of a scored image, got {image_id!r}")
        image = image_ids.index(image_id)
        detections = _top_rows(np.flatnonzero(inputs.detections.image == image), status.scores)
        objects = np.flatnonzero(inputs.objects.image == image)
        return {
            "tp": detections[status.is_true_positive[detections]].tolist(),
            "fp": detections[status.is_false_positive[detections]].tolist(),
            "fn": objects[self._errors.is_false_negative[objects]].tolist(),
        }

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            What every result has, and `counts`.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
        >>> evaluate(truth, []).errors().to_dict()["counts"]["missed"]
        1
        """
        return {**super().to_dict(), "counts": dict(self.counts)}

    def _image_ids(self, images: Array) -> list[Id]:
        image_ids = self._status.evaluation.data.image_ids
        return [image_ids[image] for image in images.tolist()]

    def _tables(self) -> Sequence[Table]:
        title = f"Errors at {self.conditions}, where AP is {self.metrics['AP']:.3f}"
        rows = [(fix, self.counts[fix], self.costs[fix], MEANINGS[fix]) for fix in FIXES]
        return [Table(("kind", "count", "AP lost", "meaning"), rows, title)]


def break_down_errors(status: MatchStatus, background_threshold: float) -> ErrorBreakdown:
    """Sort the errors into kinds, count them, and compute the AP that each kind costs."""
    background_threshold = as_background_threshold(background_threshold)
    errors = classify_errors(status, background_threshold)

    kinds = errors.of_detection[status.is_false_positive]
    classes = status.detection_classes[status.is_false_positive]
    shape = len(FALSE_POSITIVE_KINDS), len(status.num_truth)
    cells = np.ravel_multi_index((kinds, classes), shape)
    table = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    by_class = dict(zip(FALSE_POSITIVE_KINDS, table, strict=True))
    by_class["missed"] = status.count_by_class(status.object_classes[errors.missed])
    counts = {kind: int(column.sum()) for kind, column in by_class.items()}
    counts["false positives"] = int(np.count_nonzero(status.is_false_positive))
    counts["false negatives"] = int(np.count_nonzero(errors.is_false_negative))

    aps = ap_after_fixes(status, errors)
    return ErrorBreakdown(
        ap=aps["nothing"],
        counts=counts,
        costs={fix: aps[fix] - aps["nothing"] for fix in FIXES},
        per_class=status.evaluation.class_rows(by_class),
        protocol=status.describe("errors", background_threshold=background_threshold),
        status=status,
        errors=errors,
    )


def _top_rows(rows: Array, values: Array, limit: int | None = None) -> Array:
    """Return at most `limit` of `rows`, by falling `values[rows]`. Ties keep their order."""
    if limit is not None:
        limit = as_count(limit, "limit", least=0)
    order = order_by_score(values[rows].astype(np.float64))
    return rows[order[:limit]]
