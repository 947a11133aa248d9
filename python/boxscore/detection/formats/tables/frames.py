"""Data frames and dicts of columns, with the methods by which a CSV file is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats, to_numpy
from boxscore._utils.csv_files import find_heading
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Ids
from boxscore.detection.formats.coco.fields import check_float_ids, columns_of_frame

_MISSING = ("nan", "None", "<NA>")
"""How the libraries of data frames print a missing value."""


@dataclass(frozen=True, eq=False)
class FrameTable:
    """Columns in memory. The methods are those of `CsvTable`, and a missing value is empty."""

    path: str
    """What messages call the table."""
    columns: Mapping[str, Any]
    lines: Array
    """The index of each row in `columns`."""

    @classmethod
    def of(cls, frame: Any, name: str) -> "FrameTable":
        if hasattr(frame, "columns"):
            frame = columns_of_frame(frame)
        if not isinstance(frame, Mapping):
            raise InputError(f"{name} must be a path or columns, got {type(frame).__name__}")
        columns = {str(heading): values for heading, values in frame.items()}
        lengths = {
            heading: len(values) if hasattr(values, "__len__") else None
            for heading, values in columns.items()
        }
        if len(set(lengths.values())) > 1 or None in lengths.values():
            raise InputError(f"{name}: the columns must have one length, got {lengths}")
        return cls(name, columns, np.arange(next(iter(lengths.values()), None) or 0))

    @property
    def headings(self) -> list[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}: records[{self.lines[row]}]: {cause}")

    def find(self, *names: str) -> str | None:
        return find_heading(self.columns, names)

    def select(self, rows: Array) -> "FrameTable":
        return replace(self, lines=self.lines[rows])

    def encoded(self, heading: str) -> tuple[Array, list[str]]:
        values = self._values(heading)
        if values.ndim > 1 or values.dtype.kind == "O":
            codes, texts = Ids.from_values(map(_as_text, values.tolist()))
            return codes, list(map(str, texts))
        check_float_ids(values, values.dtype, heading, lambda row: f"{self.path}: records[{row}]")
        distinct, codes = np.unique(values, return_inverse=True)
        return codes.astype(np.int32), list(map(_as_text, distinct.tolist()))

    def numbers(self, heading: str, *, empty: float | None = None) -> Floats:
        values = self._values(heading)
        if values.dtype.kind not in "biuf" or values.ndim > 1:
            values = self._convert(heading, values)
        numbers = values.astype(np.float64)
        if empty is not None:
            numbers[np.isnan(numbers)] = empty
        return numbers

    def number_rows(self, headings: Sequence[str], *, empty: float | None = None) -> Floats:
        return np.column_stack([self.numbers(heading, empty=empty) for heading in headings])

    def _convert(self, heading: str, values: Array) -> Floats:
        numbers = np.empty(len(values))
        for row, value in enumerate(values.tolist()):
            try:
                numbers[row] = float(value) if _as_text(value) else np.nan
            except (TypeError, ValueError, OverflowError):
                raise self.error(row, f"{heading} must be a number, got {value!r:.60}") from None
        return numbers

    def _values(self, heading: str) -> Array:
        column = self.columns[heading]
        is_list = isinstance(column, list | tuple)
        return (np.fromiter(column, object) if is_list else to_numpy(column))[self.lines]


def _as_text(value: Any) -> str:
    """Write a cell as a CSV file would have it."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return " ".join(map(_as_text, value))
    return "" if str(value) in _MISSING else str(value)
