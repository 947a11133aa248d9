"""Which classes are taken for which."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, as_count
from boxscore._utils.results import document
from boxscore._utils.tables import Rows, Table, Tabular
from boxscore.detection.analysis.verdicts import Verdicts, conditions
from boxscore.detection.engine.matching import (
    matched_pairs,
    overlapping_pairs,
)

BACKGROUND = "background"
MOST_CLASSES_PRINTED = 12
MOST_CLASSES_DENSE = 20_000
"""At 8 bytes a cell, a matrix of so many takes 3.2 GB."""


class ConfusionMatrix(Tabular):
    """Counts by true class (rows) and predicted class (columns), each with background last."""

    names: list[str]
    protocol: dict[str, Any]

    def __init__(self, verdicts: Verdicts) -> None:
        self.names = [*verdicts.evaluation.class_names(), BACKGROUND]
        self.protocol = verdicts.describe("confusion matrix")
        detections, objects = _confused_pairs(verdicts)
        true, predicted = verdicts.object_classes[objects], verdicts.detection_classes[detections]
        count = verdicts.count_by_class
        hits = count(verdicts.object_classes[verdicts.is_found])
        missed = verdicts.matches.object_counts[0] - hits - count(true)
        invented = count(verdicts.detection_classes[verdicts.is_false]) - count(predicted)

        # Only the cells that are not zero are kept, since there may be very many classes.
        size, classes = len(self.names), np.arange(len(hits))
        mixed, mixed_counts = np.unique(true * np.int64(size) + predicted, return_counts=True)
        last_column, last_row = classes * size + size - 1, (size - 1) * size + classes
        cells = np.concatenate([mixed, classes * (size + 1), last_column, last_row])
        counts = np.concatenate([mixed_counts, hits, missed, invented])
        self._true, self._predicted = np.divmod(cells[counts > 0], size)
        self._counts = counts[counts > 0]

    @cached_property
    def matrix(self) -> Array:
        """int64, of shape (classes + 1, classes + 1). `numpy.asarray` gives the same."""
        if (classes := len(self.names) - 1) > MOST_CLASSES_DENSE:
            raise InputError(
                f"a full matrix takes at most {MOST_CLASSES_DENSE:,} classes, got {classes:,}; "
                "to_dict and confusions have no limit"
            )
        return self.among(np.arange(classes + 1))

    def among(self, classes: Array | Sequence[int]) -> Array:
        """The rows and columns of `matrix` with these indices, which must be distinct."""
        places = np.full(len(self.names), -1)
        places[classes] = np.arange(len(classes))
        rows, columns = places[self._true], places[self._predicted]
        is_kept = (rows >= 0) & (columns >= 0)
        matrix = np.zeros((len(classes), len(classes)), np.int64)
        matrix[rows[is_kept], columns[is_kept]] = self._counts[is_kept]
        return matrix

    def most_confused(self, limit: int) -> Array:
        """The rising indices of at most `limit` classes, and of background.

        They are those of the largest confusions, and then those with the most objects.
        """
        background = len(self.names) - 1
        objects = np.bincount(self._true, self._counts, background + 1)[:-1]
        detections = np.bincount(self._predicted, self._counts, background + 1)[:-1]
        cells = self._confusions()
        by_size = np.lexsort((-detections, -objects))[: np.count_nonzero(objects + detections)]
        in_order = [*np.c_[self._true[cells], self._predicted[cells]].ravel(), *by_size]
        return np.array([*sorted([*dict.fromkeys(in_order)][:limit]), background])

    def confusions(self, limit: int | None = 20) -> Rows:
        """The pairs of different classes that were mixed up most often."""
        limit = None if limit is None else as_count(limit, "limit", least=0)
        cells = self._confusions()[:limit]
        columns = {
            "true": [self.names[k] for k in self._true[cells]],
            "predicted": [self.names[k] for k in self._predicted[cells]],
            "count": self._counts[cells],
        }
        return Rows.from_columns(columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain values. `cells` holds [row, column, count] for each count that is not zero."""
        cells = sorted(np.c_[self._true, self._predicted, self._counts].tolist())
        return document(names=self.names, cells=cells, protocol=self.protocol)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.matrix.astype(dtype or np.int64, copy=bool(copy))

    def _confusions(self) -> Array:
        """The cells between two classes, by falling count."""
        is_mixed = self._true != self._predicted
        cells = np.flatnonzero(
            is_mixed & (np.maximum(self._true, self._predicted) < len(self.names) - 1)
        )
        return cells[np.argsort(-self._counts[cells], kind="stable")]

    def _tables(self) -> Sequence[Table]:
        title = f"Confusion at {conditions(self.protocol)}"
        if len(self.names) > MOST_CLASSES_PRINTED + 1:
            return [self.confusions().table(f"{title}: the largest between two classes")]
        rows = [[name, *row] for name, row in zip(self.names, self.matrix.tolist(), strict=True)]
        return [Table(["true \\ predicted", *self.names], rows, title)]


def _confused_pairs(verdicts: Verdicts) -> tuple[Array, Array]:
    """Match false positives to the objects that were not found, whatever their classes."""
    unfound = verdicts.is_unfound
    close = overlapping_pairs(
        verdicts.across_classes(unfound, verdicts.is_false), verdicts.least_overlap
    )
    detections, objects = close["detection"], close["object"]
    is_candidate = np.zeros(len(verdicts.scores), bool)
    is_candidate[detections] = True
    # Under VOC's rule, a duplicate can be close to a free object of its own class.
    is_own = verdicts.detection_classes[detections] == verdicts.object_classes[objects]
    is_candidate[detections[is_own]] = False
    pairs = matched_pairs(verdicts.across_classes(unfound, is_candidate))
    return pairs["detection"], pairs["object"]
