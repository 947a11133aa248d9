"""Records stored as columns, and the rules for valid values that apply to every reader."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.detection.data.coordinates import Coordinates, Packed

if TYPE_CHECKING:
    from boxscore._core.reading import RawColumns

Id: TypeAlias = int | str

BODY_PARTS = ("foot", "face", "lefthand", "righthand")
"""The parts that COCO-WholeBody adds to the body's `keypoints`."""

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
    "is_group_of": "flag",
    "ignore": "flag",
    "difficult": "flag",
    "attributes": "rotation",  # only the angle of CVAT's attributes, in degrees
    "bbox": "numbers",
    "obb": "numbers",
    "poly": "numbers",
    "keypoints": "numbers",
    **{f"{part}_kpts": "numbers" for part in BODY_PARTS},
    **{f"{part}_score": "number" for part in (*BODY_PARTS, "wholebody")},
    "crowdIndex": "number",
    "neg_category_ids": "numbers",
    "not_exhaustive_category_ids": "numbers",
    "segmentation": "mask",
}
"""The fields that readers know, by their names in COCO, and the kind of value that each holds."""

_EXPECTED = {
    "id": "an integer or text",
    "number": "a number",
    "flag": "0 or 1",
    "rotation": "an object whose rotation is a number",
    "numbers": "a flat list of numbers",
    "mask": "a list of polygons, or an RLE with size and counts",
}
_NO_ROWS = np.empty(0, np.int32)


class Ids(NamedTuple):
    """A column of ids. Row i has the id `values[codes[i]]`, and the codes are int32."""

    codes: Array
    values: Sequence[Id]

    @classmethod
    def from_values(cls, ids: Iterable[Id]) -> "Ids":
        """Encode the id of each row."""
        code_of: dict[Id, int] = {}
        codes = [code_of.setdefault(value, len(code_of)) for value in ids]
        return cls(np.array(codes, np.int32), list(code_of))

    def look_up(self, table: Sequence[int] | Array) -> Array:
        """Return `table[code]` for each row, given an entry of `table` for each of `values`."""
        return reading.look_up(self.codes, np.asarray(table, np.int32))

    def tolist(self) -> list[Id]:
        """Return the id of each row."""
        return [self.values[code] for code in self.codes.tolist()]

    def first_row(self, code: int) -> int:
        """Return the first row that has this code."""
        return int(np.argmax(self.codes == code))


@dataclass(frozen=True, eq=False)
class Lists:
    """A column with a list of numbers in each row. The lists stand end to end in `stored`."""

    stored: Coordinates
    lengths: Array

    @cached_property
    def values(self) -> Floats:
        """The numbers as a plain array. If they are packed, this is a copy."""
        return np.asarray(self.stored)

    @cached_property
    def min_length(self) -> int:
        """The length of the shortest list, or 0 if there are none."""
        is_broadcast = self.lengths.strides == (0,)
        lengths = self.lengths[:1] if is_broadcast else self.lengths
        return int(lengths.min()) if lengths.size else 0

    def __iter__(self) -> Iterator[Array]:
        return iter((self.values, self.lengths))

    @classmethod
    def from_core(cls, numbers: Array, lengths: Array, divisor: float | None = None) -> "Lists":
        """Wrap the arrays that the core's readers return."""
        if divisor is None:
            return cls(numbers, lengths)
        if lengths.min() == lengths.max():  # Of boxes, these would take a fifth of the memory.
            lengths = np.broadcast_to(lengths[0], lengths.shape)
        return cls(Packed(numbers, divisor), lengths)

    @classmethod
    def from_rows(cls, rows: Floats) -> "Lists":
        """Make a list of each row of a 2-D array."""
        return cls(rows.reshape(-1), np.full(len(rows), rows.shape[1], np.int32))


class Masks(NamedTuple):
    """A column of masks that are not yet decoded, laid out as in cpp/io/columns/masks.hpp."""

    entries: Array
    """int64 rows of form, height, width, begin and end."""
    numbers: Coordinates
    text: Array

    @classmethod
    def from_core(
        cls, entries: Array, numbers: Array, text: Array, divisor: float | None
    ) -> "Masks":
        """Wrap the arrays that the core's readers return."""
        return cls(entries, numbers if divisor is None else Packed(numbers, divisor), text)


ABSENT, POLYGONS, COUNTS, COMPRESSED = range(4)
"""The forms of a mask."""

Column: TypeAlias = Ids | Floats | Lists | Masks

_COLUMN_TYPES: dict[str, Any] = {"id": Ids, "numbers": Lists.from_core, "mask": Masks.from_core}


@dataclass(frozen=True)
class Origin:
    """Where records came from, for messages."""

    source: str
    section: str

    def of(self, row: int) -> str:
        """Name a row's record, as in "truth.json: annotations[7]"."""
        return f"{self.source}: {self.section}[{row}]"


@dataclass(frozen=True, eq=False)
class Columns:
    """Records as their source gave them, with a column for each field.

    A field is checked only when a method asks for it, so that unused fields may hold anything. The
    methods raise InputError for the first record whose value is missing or has the wrong type.
    """

    origin: Origin
    size: int
    columns: Mapping[str, Any]
    """A `Column` for each field that any record has, of the type that KINDS implies. Read only."""
    missing: Mapping[str, Array] = field(default_factory=dict)
    """The rows that lack a field which others have."""
    faults: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """For a field with a value of the wrong type: the first such row, and what it held."""

    @classmethod
    def from_core(cls, raw: "RawColumns", origin: Origin) -> "Columns":
        """Wrap the arrays that the core's readers return."""
        size, fields, faults = raw
        columns, missing = {}, {}
        for name, (arrays, missing_rows) in fields.items():
            column_type = _COLUMN_TYPES.get(KINDS[name])
            columns[name] = column_type(*arrays) if column_type else arrays[0]
            missing[name] = missing_rows
        return cls(origin, size, columns, missing, faults)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.faults

    def error(self, row: int, cause: str) -> InputError:
        """Make an error that names a row's record."""
        return InputError(f"{self.origin.of(int(row))}: {cause}")

    def lacking(self, name: str) -> Array:
        """Return the rows that lack a field. An empty list or mask counts as lacking."""
        column = self._checked(name)
        if column is None:
            return np.arange(self.size)
        if isinstance(column, Lists):
            return _NO_ROWS if column.min_length else np.flatnonzero(column.lengths == 0)
        if isinstance(column, Masks):
            return np.flatnonzero(column.entries[:, 0] == ABSENT)
        return self.missing.get(name, _NO_ROWS)

    def has(self, name: str) -> Array:
        """Return whether each row has a field, by the rule of `lacking`."""
        has = np.ones(self.size, bool)
        has[self.lacking(name)] = False
        return has

    def ids(self, name: str) -> Ids:
        """Return ids that every row must have."""
        return self._required(name, Ids(_NO_ROWS, ()))

    def optional_ids(self, name: str) -> Ids:
        """Return ids, with the code -1 for rows that have none."""
        return self._checked(name) or Ids(np.full(self.size, -1, np.int32), ())

    def numbers(self, name: str) -> Floats:
        """Return finite numbers that every row must have."""
        return self.check_finite(name, self._required(name, np.empty(0)))

    def optional_numbers(self, name: str) -> Floats:
        """Return finite numbers, with 0 for rows that have none."""
        column = self._checked(name)
        return np.zeros(self.size) if column is None else self.check_finite(name, column)

    def flags(self, name: str) -> Array:
        """Return booleans, with False for rows that have none."""
        return self.optional_numbers(name) != 0

    def lists(self, name: str) -> Lists:
        """Return lists that every row must have. They may have any length, even 0."""
        return self._required(name, Lists(np.empty(0), _NO_ROWS))

    def rows(self, name: str, width: int, expectation: str, needed: Array | None = None) -> Floats:
        """Return lists of one length as shape (size, width), without checking that they are finite.

        Args:
            name: The field.
            width: The length of each list.
            expectation: What a list must hold, for messages, such as "4 numbers".
            needed: Which rows must have such a list; by default all. Others without one get zeros.
        """
        return np.asarray(self.stored_rows(name, width, expectation, needed))

    def stored_rows(
        self, name: str, width: int, expectation: str, needed: Array | None = None
    ) -> Coordinates:
        """Return what `rows` does, but leave packed numbers packed."""
        lists = self._checked(name) or Lists(np.empty(0), np.zeros(self.size, np.int32))
        if lists.stored.size == self.size * width and lists.min_length == width:
            return lists.stored.reshape(-1, width)
        is_full = lists.lengths == width
        is_wrong = ~is_full if needed is None else ~is_full & needed
        if is_wrong.any():
            row = int(is_wrong.argmax())
            if length := lists.lengths[row]:
                raise self.error(row, f"{name} must hold {expectation}, got {length}")
            raise self.error(row, f"the field {name} is missing or empty")
        filled = np.zeros((self.size, width))
        filled[is_full] = lists.values[np.repeat(is_full, lists.lengths)].reshape(-1, width)
        return filled

    def masks(self, name: str, needed: Array | None = None) -> Masks:
        """Return masks that the `needed` rows must have; by default all rows."""
        lacking = self.lacking(name)
        if needed is not None:
            lacking = lacking[needed[lacking]]
        if lacking.size:
            raise self.error(lacking[0], f"the field {name} is missing or empty")
        return self.columns.get(name) or Masks(
            np.full((self.size, 5), ABSENT, np.int64), np.empty(0), np.empty(0, np.uint8)
        )

    def check_finite(self, name: str, values: Floats) -> Floats:
        """Return `values`, which has a row for each record, unless one is NaN or infinite."""
        is_finite = np.isfinite(values)
        if not is_finite.all():
            index = np.unravel_index(is_finite.argmin(), values.shape)
            raise self.error(int(index[0]), f"{name} must be finite, got {values[index]}")
        return values

    def _checked(self, name: str) -> Any:
        """Return a column if its values have the right type, or None if no row has the field."""
        if name in self.faults:
            row, description = self.faults[name]
            raise self.error(row, f"{name} must be {_EXPECTED[KINDS[name]]}, got {description}")
        return self.columns.get(name)

    def _required(self, name: str, empty: Column) -> Any:
        """Return a column that every row must have, or `empty` if there are no rows."""
        column = self._checked(name)
        missing = np.arange(self.size) if column is None else self.missing.get(name, _NO_ROWS)
        if missing.size:
            raise self.error(missing[0], f"the field {name} is missing")
        return empty if column is None else column


def read_ids(given: Any, origin: Origin) -> list[Id]:
    """Convert one id or several, which a caller gave as an option, to plain integers and text."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if is_one or getattr(given, "ndim", 1) == 0 else list(given)
    values = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]
    return Columns.from_core(reading.read_values(values, {"id": "id"}), origin).ids("id").tolist()
