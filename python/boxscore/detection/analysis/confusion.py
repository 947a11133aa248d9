"""The confusion matrix of a detector: which classes it takes for which."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.analysis.match_status import (
    MatchStatus,
    false_negatives,
    inputs_across_classes,
)
from boxscore.detection.analysis.thresholds import Conditions
from boxscore.detection.engine.matching import matched_pairs, overlapping_pairs

MAX_CLASSES_PRINTED = 12
MAX_CLASSES_DENSE = 20_000
"""At 8 bytes a cell, a matrix of so many classes takes 3.2 GB."""


class Cells(NamedTuple):
    """The cells of a matrix that are not zero, by row and then by column."""

    true: Array
    predicted: Array
    counts: Array


class ConfusionMatrix(Result):
    """Counts by true class (rows) and predicted class (columns), each with background last.

    `DetectionResult.confusion_matrix` returns it. `numpy.asarray` converts it to `matrix`.

    Attributes:
        names: The name of each row and column.
        per_class: Each class's true positives (`tp`), its objects that were taken for another class
            (`confused`), and what is left to background (`unmatched_objects` and
            `unmatched_detections`).
        metrics: The sums of those four over the classes.
        conditions: The IoU and score thresholds, in words.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": k, "bbox": [50 * k, 0, 9, 9]} for k in (1, 2)]
    >>> detections = [{**record, "category_id": 1, "score": 0.9} for record in truth]
    >>> confusion = evaluate(truth, detections).confusion_matrix()
    >>> confusion.names, confusion.matrix.tolist()
    (['1', '2', 'background'], [[1, 0, 0], [1, 0, 0], [0, 0, 0]])
    """

    def __init__(
        self,
        *,
        names: list[str],
        cells: Cells,
        metrics: dict[str, float],
        per_class: Rows,
        protocol: dict[str, Any],
        conditions: Conditions,
    ) -> None:
        self.names = names
        self.metrics = metrics
        self.per_class = per_class
        self.protocol = protocol
        self.conditions = conditions
        self._cells = cells  # With very many classes, a full matrix would not fit in memory.

    @cached_property
    def matrix(self) -> Array:
        """The counts, as int64 of shape (classes + 1, classes + 1), for up to 20,000 classes."""
        classes = len(self.names) - 1
        if classes > MAX_CLASSES_DENSE:
            raise InputError(
                f"a full matrix takes at most {MAX_CLASSES_DENSE:,} classes, got {classes:,}; "
                "to_dict and confusions have no limit"
            )
        return self.among(np.arange(classes + 1))

    def among(self, classes: Array | Sequence[int]) -> Array:
        """Take a part of the matrix, without building all of it.

        Args:
            classes: Distinct indices into `names`.

        Returns:
            Those rows and columns of `matrix`, in the order given.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": k, "bbox": [50 * k, 0, 9, 9]} for k in (1, 2)]
        >>> evaluate(truth, []).confusion_matrix().among([0, 2]).tolist()
        [[0, 1], [0, 0]]
        """
        new_index = np.full(len(self.names), -1)
        new_index[classes] = np.arange(len(classes))
        rows, columns = new_index[self._cells.true], new_index[self._cells.predicted]
        is_kept = (rows >= 0) & (columns >= 0)
        matrix = np.zeros((len(classes), len(classes)), np.int64)
        matrix[rows[is_kept], columns[is_kept]] = self._cells.counts[is_kept]
        return matrix

    def most_confused(self, limit: int) -> Array:
        """Choose the classes to show when there are too many.

        The classes of the largest confusions come first, and then those with the most objects.

        Args:
            limit: The most classes to choose.

        Returns:
            Their indices in rising order, followed by that of background.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": min(i, 1), "bbox": [0, 0, 9, 9]}
        ...          for i in range(3)]
        >>> evaluate(truth, []).confusion_matrix().most_confused(1).tolist()
        [1, 2]
        """
        background = len(self.names) - 1
        true, predicted, counts = self._cells
        objects = np.bincount(true, counts, len(self.names))[:background]
        detections = np.bincount(predicted, counts, len(self.names))[:background]
        by_size = np.lexsort((-detections, -objects))[: np.count_nonzero(objects + detections)]

        confusions = self._confusions()
        confused = np.column_stack([confusions.true, confusions.predicted]).ravel()
        distinct = list(dict.fromkeys([*confused, *by_size]))
        return np.array([*sorted(distinct[:limit]), background])

    def confusions(self, limit: int | None = 20) -> Rows:
        """List the pairs of different classes that were mixed up most often.

        Args:
            limit: The most rows to return, or None for all.

        Returns:
            Rows with the `true` and the `predicted` class's name, by falling `count`.

        Raises:
            InputError: `limit` is negative.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": k, "bbox": [50 * k, 0, 9, 9]} for k in (1, 2)]
        >>> detections = [{**record, "category_id": 1, "score": 0.9} for record in truth]
        >>> evaluate(truth, detections).confusion_matrix().confusions()[0]
        {'true': '2', 'predicted': '1', 'count': 1}
        """
        if limit is not None:
            limit = as_count(limit, "limit", least=0)
        cells = self._confusions()
        columns = {
            "true": [self.names[k] for k in cells.true[:limit]],
            "predicted": [self.names[k] for k in cells.predicted[:limit]],
            "count": cells.counts[:limit],
        }
        return Rows.from_columns(columns)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            What every result has, `names`, and `cells`, which holds [row, column, count] for each
            count that is not zero.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> evaluate(truth, []).confusion_matrix().to_dict()["cells"]
        [[0, 1, 1]]
        """
        cells = np.column_stack(self._cells).tolist()
        return {**super().to_dict(), "names": list(self.names), "cells": cells}

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self.matrix.astype(dtype or np.int64, copy=bool(copy))

    def _confusions(self) -> Cells:
        """Return the cells between two different classes, by falling count."""
        true, predicted, counts = self._cells
        background = len(self.names) - 1
        is_confusion = (true != predicted) & (true != background) & (predicted != background)
        chosen = np.flatnonzero(is_confusion)
        chosen = chosen[np.argsort(-counts[chosen], kind="stable")]
        return Cells(true[chosen], predicted[chosen], counts[chosen])

    def _tables(self) -> Sequence[Table]:
        title = f"Confusion at {self.conditions}"
        if len(self.names) > MAX_CLASSES_PRINTED + 1:
            return [self.confusions().table(f"{title}: the largest between two classes")]
        rows = [[name, *row] for name, row in zip(self.names, self.matrix.tolist(), strict=True)]
        return [Table(["true \\ predicted", *self.names], rows, title)]


def count_confusions(status: MatchStatus) -> ConfusionMatrix:
    """Count the true positives, the pairs that match across classes, and what is left over."""
    pairs = _match_across_classes(status)
    true = status.object_classes[pairs["object"]]
    predicted = status.detection_classes[pairs["detection"]]

    tp = status.count_by_class(status.detection_classes[status.is_true_positive])
    fp = status.count_by_class(status.detection_classes[status.is_false_positive])
    confused = status.count_by_class(true)
    unmatched_objects = status.num_truth - tp - confused
    unmatched_detections = fp - status.count_by_class(predicted)

    classes = np.arange(len(tp))
    background = np.full_like(classes, len(classes))
    cells = _sum_cells(
        Cells(true, predicted, np.ones(len(pairs), np.int64)),
        Cells(classes, classes, tp),
        Cells(classes, background, unmatched_objects),
        Cells(background, classes, unmatched_detections),
        size=len(classes) + 1,
    )
    by_class = {
        "tp": tp,
        "confused": confused,
        "unmatched_objects": unmatched_objects,
        "unmatched_detections": unmatched_detections,
    }
    return ConfusionMatrix(
        names=[*status.evaluation.class_names(), "background"],
        cells=cells,
        metrics={name: int(counts.sum()) for name, counts in by_class.items()},
        per_class=status.evaluation.class_rows(by_class),
        protocol=status.describe("confusion matrix"),
        conditions=status.conditions,
    )


def _match_across_classes(status: MatchStatus) -> Array:
    """Match false positives to false negatives of other classes, giving `matched_pairs`."""
    is_false_negative = false_negatives(status)
    inputs = inputs_across_classes(status, is_false_negative, status.is_false_positive)
    close_pairs = overlapping_pairs(inputs, status.min_overlap)
    detections, objects = close_pairs["detection"], close_pairs["object"]

    is_candidate = np.zeros(len(status.scores), bool)
    is_candidate[detections] = True
    # Under VOC's rule, a duplicate can be close to a free object of its own class.
    is_same_class = status.detection_classes[detections] == status.object_classes[objects]
    is_candidate[detections[is_same_class]] = False
    return matched_pairs(inputs_across_classes(status, is_false_negative, is_candidate))


def _sum_cells(*parts: Cells, size: int) -> Cells:
    """Add up sparse matrices of shape (size, size)."""
    true, predicted, counts = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    flat_indices, cell_of_count = np.unique(true * size + predicted, return_inverse=True)
    sums = np.bincount(cell_of_count, counts).astype(np.int64)
    rows, columns = np.divmod(flat_indices[sums > 0], size)
    return Cells(rows, columns, sums[sums > 0])
