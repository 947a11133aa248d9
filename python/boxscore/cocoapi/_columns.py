"""The part of a table that lies in the images and categories being evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import Columns, Id, Ids, Lists, Masks, Origin


@dataclass(frozen=True)
class Part:
    """The objects or the detections of an evaluation. Every row takes part."""

    table: Columns
    image: Array
    category: Array
    rows: Array | None
    """Where each stood among all, unless these are all."""
    all_ids: Sequence[Any] | None

    def ids(self) -> list[Any]:
        if self.all_ids is None:
            return self.table.ids("id").tolist()
        if self.rows is None:
            return [*self.all_ids]
        return [self.all_ids[row] for row in self.rows.tolist()]


@dataclass(frozen=True)
class CocoColumns:
    annotations: Columns
    images: Columns | None = None
    ids: Sequence[Any] | None = None
    """Those of the annotations, unless the table holds them."""
    _codes: dict[str, dict[Id, int]] = field(default_factory=dict)

    def select(self, image_ids: Sequence[Id], category_ids: Sequence[Id]) -> Part:
        table = self.annotations
        image = self._places(table, "image_id", image_ids)
        category = self._places(table, "category_id", category_ids)
        if min(image.min(initial=0), category.min(initial=0)) == 0:
            return Part(table, image, category, None, self.ids)
        rows = np.flatnonzero((image | category) >= 0)
        return Part(_take(table, rows), image[rows], category[rows], rows, self.ids)

    def image_rows(self, image_ids: Sequence[Id]) -> Array:
        """For each image, its row in `images`, or -1."""
        rows = np.full(len(image_ids) + 1, -1)
        if self.images is not None:
            rows[self._places(self.images, "id", image_ids)] = np.arange(self.images.size)
        return rows[:-1]

    def _places(self, table: Columns, name: str, chosen: Sequence[Id]) -> Array:
        """For each row, where its id stands in `chosen`, or -1. Quick for a few among many."""
        ids = table.ids(name)
        if name not in self._codes:
            self._codes[name] = dict(zip(ids.values, range(len(ids.values)), strict=True))
        codes = self._codes[name]
        places = np.full(len(codes) + 1, -1, np.int32)
        found = np.fromiter(map(codes.get, chosen, repeat(-1)), np.intp, len(chosen))
        places[found] = np.arange(len(chosen))
        return ids.look_up(places[:-1])


@dataclass(frozen=True)
class NamedOrigin(Origin):
    """For records that are known by their ids, not their positions."""

    ids: Sequence[Any]

    def of(self, row: int) -> str:
        return f"{self.source}: {self.section} {self.ids[row]}"


@dataclass(frozen=True)
class _PartOrigin(Origin):
    whole: Origin
    rows: Array

    def of(self, row: int) -> str:
        return self.whole.of(int(self.rows[row]))


def _take(table: Columns, rows: Array) -> Columns:
    # A field of the wrong type spoils its whole column, so those rows can still be named.
    named_rows = np.append(rows, [row for row, _ in table.faults.values()])
    return replace(
        table,
        origin=_PartOrigin(table.origin.source, table.origin.section, table.origin, named_rows),
        size=len(rows),
        columns={name: _take_column(column, rows) for name, column in table.columns.items()},
        missing={
            name: np.flatnonzero(np.isin(rows, missing))
            for name, missing in table.missing.items()
            if missing.size
        },
        faults={
            name: (place, found)
            for place, (name, (_, found)) in enumerate(table.faults.items(), len(rows))
        },
    )


def _take_column(column: Any, rows: Array) -> Any:
    if isinstance(column, Ids):
        return Ids(column.codes[rows], column.values)
    if isinstance(column, Masks):
        return column._replace(entries=column.entries[rows])
    if not isinstance(column, Lists):
        return column[rows]
    values, lengths = column
    width = lengths.max()
    if width * len(lengths) == len(values):
        return Lists.from_rows(values.reshape(len(lengths), width)[rows])
    is_taken = np.zeros(len(lengths), bool)
    is_taken[rows] = True
    return Lists(values[np.repeat(is_taken, lengths)], lengths[rows])
