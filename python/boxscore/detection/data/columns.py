"""Records as columns, and the rules for valid values, which hold behind every reader."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError

if TYPE_CHECKING:
    from boxscore._core.reading import RawTable

Id: TypeAlias = int | str

KINDS = {
    "id": "id",
    "image_id": "id",
    "category_id": "id",
    "file_name": "id",
    "score": "number",
    "area": "number",
    "width": "number",
    "height": "number",
    "num_keypoints": "number",
    "iscrowd": "flag",
    "ignore": "flag",
    "difficult": "flag",
    "bbox": "numbers",
    "obb": "numbers",
    "poly": "numbers",
    "keypoints": "numbers",
    "neg_category_ids": "numbers",
    "not_exhaustive_category_ids": "numbers",
    "segmentation": "mask",
}
"""The fields that a table may hold, by their names in COCO, and the kind of each."""

_EXPECTED = {
    "id": "an integer or text",
    "number": "a number",
    "flag": "0 or 1",
    "numbers": "a flat list of numbers",
    "mask": "a list of polygons, or an RLE with size and counts",
}
_NO_ROWS = np.empty(0, np.int32)


class Ids(NamedTuple):
    """Row i has the id `values[codes[i]]`. Codes are int32."""

    codes: Array
    values: Sequence[Id]

    def look_up(self, table: Sequence[int] | Array) -> Array:
        """Give each row the entry of `table` that stands where its id does in `values`."""
        return reading.look_up(self.codes, np.asarray(table, np.int32))

    def tolist(self) -> list[Id]:
        return [*map(self.values.__getitem__, self.codes.tolist())]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


class Lists(NamedTuple):
    """Lists of numbers, end to end."""

    values: Floats
    lengths: Array

    @classmethod
    def from_rows(cls, rows: Floats) -> "Lists":
        return cls(rows.reshape(-1), np.full(len(rows), rows.shape[1], np.int32))


class Masks(NamedTuple):
    """Undecoded masks, laid out as cpp/columns/masks.hpp says."""

    entries: Array
    """int64 rows of form, height, width, begin and end."""
    numbers: Floats
    text: Array


ABSENT, POLYGONS, COUNTS, COMPRESSED = range(4)
"""The forms of a mask."""

_COLUMN_TYPES: dict[str, Any] = {"id": Ids, "numbers": Lists, "mask": Masks}


@dataclass(frozen=True)
class Origin:
    """Where a table came from, for messages."""

    source: str
    section: str

    def of(self, row: int) -> str:
        return f"{self.source}: {self.section}[{row}]"


@dataclass(frozen=True, eq=False)
class Columns:
    """Records as their source gave them. A field is checked when it is asked for, not before."""

    origin: Origin
    size: int
    columns: Mapping[str, Any]
    """By kind: `Ids`, float64 values, `Lists` or `Masks`. None is ever changed."""
    missing: Mapping[str, Array] = field(default_factory=dict)
    """The rows that lack a field which others have."""
    faults: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """The first row where a field was of the wrong type, and what stood there."""

    @classmethod
    def from_core(cls, raw: "RawTable", origin: Origin) -> "Columns":
        size, found, faults = raw
        columns = {
            name: _COLUMN_TYPES[KINDS[name]](*parts) if len(parts) > 1 else parts[0]
            for name, (parts, _) in found.items()
        }
        return cls(origin, size, columns, {name: rows for name, (_, rows) in found.items()}, faults)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.faults

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.origin.of(int(row))}: {cause}")

    def lacking(self, name: str) -> Array:
        """The rows that do not have a field. An empty list or mask counts as none."""
        column = self._checked(name)
        if column is None:
            return np.arange(self.size)
        if isinstance(column, Lists):
            return (
                _NO_ROWS if column.lengths.min(initial=1) else np.flatnonzero(column.lengths == 0)
            )
        if isinstance(column, Masks):
            return np.flatnonzero(column.entries[:, 0] == ABSENT)
        return self.missing.get(name, _NO_ROWS)

    def has(self, name: str) -> Array:
        """For each row, whether it is not `lacking` a field."""
        has = np.ones(self.size, bool)
        has[self.lacking(name)] = False
        return has

    def ids(self, name: str) -> Ids:
        return self._required(name, Ids(_NO_ROWS, ()))

    def optional_ids(self, name: str) -> Ids:
        """Rows without the field have the code -1."""
        return self._checked(name) or Ids(np.full(self.size, -1, np.int32), ())

    def numbers(self, name: str) -> Floats:
        return self.check_finite(name, self._required(name, np.empty(0)))

    def optional_numbers(self, name: str) -> Floats:
        """Rows without the field have 0."""
        column = self._checked(name)
        return np.zeros(self.size) if column is None else self.check_finite(name, column)

    def flags(self, name: str) -> Array:
        return self.optional_numbers(name) != 0

    def lists(self, name: str) -> Lists:
        """Lists of any length, which may be empty but must be there."""
        return self._required(name, Lists(np.empty(0), _NO_ROWS))

    def rows(self, name: str, width: int, expectation: str, needed: Array | None = None) -> Floats:
        """Lists of one length, as shape (size, width), not yet checked to be finite.

        Rows that are not `needed` may lack the field or have another length, and then have zeros.
        """
        lists = self._checked(name) or Lists(np.empty(0), np.zeros(self.size, np.int32))
        if lists.values.size == self.size * width and lists.lengths.min(initial=width) == width:
            return lists.values.reshape(-1, width)
        is_full = lists.lengths == width
        if (is_wrong := ~is_full if needed is None else ~is_full & needed).any():
            row = int(is_wrong.argmax())
            if length := lists.lengths[row]:
                raise self.error(row, f"{name} must hold {expectation}, got {length}")
            raise self.error(row, f"the field {name} is missing or empty")
        filled = np.zeros((self.size, width))
        filled[is_full] = lists.values[np.repeat(is_full, lists.lengths)].reshape(-1, width)
        return filled

    def masks(self, name: str, needed: Array | None = None) -> Masks:
        """Rows that are not `needed` may have none."""
        lacking = self.lacking(name)
        if (lacking := lacking if needed is None else lacking[needed[lacking]]).size:
            raise self.error(lacking[0], f"the field {name} is missing or empty")
        return self.columns.get(name) or Masks(
            np.full((self.size, 5), ABSENT, np.int64), np.empty(0), np.empty(0, np.uint8)
        )

    def check_finite(self, name: str, values: Floats) -> Floats:
        """Return `values`, which has a row for each record, unless one is NaN or infinite."""
        is_finite = np.isfinite(values)
        if not is_finite.all():
            place = np.unravel_index(is_finite.argmin(), values.shape)
            raise self.error(int(place[0]), f"{name} must be finite, got {values[place]}")
        return values

    def _checked(self, name: str) -> Any:
        if name in self.faults:
            row, found = self.faults[name]
            raise self.error(row, f"{name} must be {_EXPECTED[KINDS[name]]}, got {found}")
        return self.columns.get(name)

    def _required(self, name: str, empty: Any) -> Any:
        column = self._checked(name)
        missing = np.arange(self.size) if column is None else self.missing.get(name, _NO_ROWS)
        if missing.size:
            raise self.error(missing[0], f"the field {name} is missing")
        return empty if column is None else column


def read_ids(given: Any, origin: Origin) -> list[Id]:
    """Plain integers and text, from one id or several that a caller gave as an option."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if is_one or getattr(given, "ndim", 1) == 0 else [*given]
    if {int, str}.issuperset(map(type, values)):
        return values
    return Columns.from_core(reading.read_values(values, {"id": "id"}), origin).ids("id").tolist()
