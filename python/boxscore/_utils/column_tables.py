"""Tables with a row for each record of a dataset, kept as columns, and written as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import as_count
from boxscore._utils.files import PathLike, write_whole
from boxscore._utils.tables import Rows, Table, Tabular

_PRINTED_ROWS = 20
_ROWS_AT_ONCE = 2**14

_START_OF_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@])""")
"""Where a spreadsheet may see a formula. In some locales a semicolon or a tab starts a cell."""


class ColumnTable(Tabular, dict[str, Array]):
    """A dict of numpy arrays of one length, which `pandas.DataFrame` takes as it is.

    Text is in arrays of objects. A missing value is NaN among floats, and None elsewhere. Printing
    shows the first rows.

    Args:
        columns: The arrays, as a mapping from their names.
        named: More arrays, as keyword arguments.

    >>> table = ColumnTable(image_id=np.array([7, 9]), IoU=np.array([0.5, np.nan]))
    >>> table["image_id"].tolist(), table.row_count
    ([7, 9], 2)
    """

    def __init__(self, columns: Mapping[str, Array] | None = None, /, **named: Array) -> None:
        super().__init__(columns or {}, **named)

    @property
    def row_count(self) -> int:
        """The number of rows. As in any dict, `len` gives the number of columns."""
        return len(next(iter(self.values()), ()))

    def take(self, rows: Array | slice) -> "ColumnTable":
        """Choose some rows.

        Args:
            rows: A flag for each row, an array of indices, or a slice.

        Returns:
            A table of those rows.

        >>> table = ColumnTable(fp=np.array([0, 3, 1]))
        >>> table.take(table["fp"] > 0)["fp"].tolist()
        [3, 1]
        """
        return ColumnTable({name: column[rows] for name, column in self.items()})

    def rows(self, limit: int | None = None) -> Rows:
        """Convert the table to a list of dicts.

        Args:
            limit: The most rows to return, or None for all.

        Returns:
            A dict of plain Python values for each row.

        Raises:
            InputError: `limit` is negative.

        >>> ColumnTable(fp=np.array([0, 3])).rows()[1]
        {'fp': 3}
        """
        if limit is not None:
            limit = as_count(limit, "limit", least=0)
        return Rows.from_columns(self.take(slice(limit)))

    def write_csv(self, path: PathLike) -> None:
        """Write the table as a CSV file in UTF-8, whole or not at all.

        Numbers keep all their digits, and a missing value is an empty cell. Text that a spreadsheet
        would run as a formula, because it starts with `=`, `+`, `-` or `@`, gets an apostrophe in
        front. A file with text beyond ASCII starts with a byte order mark, which Excel needs.

        Args:
            path: The file to write.

        Raises:
            OSError: The file cannot be written.

        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "images.csv")
        ...     ColumnTable(file_name=np.array(["=1+1"]), fp=np.array([-2])).write_csv(path)
        ...     print(path.read_text(), end="")
        file_name,fp
        '=1+1,-2
        """
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_as_cell, self))
        for start in range(0, self.row_count, _ROWS_AT_ONCE):
            block = self.take(slice(start, start + _ROWS_AT_ONCE))
            writer.writerows(zip(*map(_cells, block.values()), strict=True))
        content = text.getvalue()
        encoding = "ascii" if content.isascii() else "utf-8-sig"
        with write_whole(path) as stream:
            stream.write(content.encode(encoding, "backslashreplace"))

    def _tables(self) -> Sequence[Table]:
        title = "1 row" if self.row_count == 1 else f"{self.row_count:,} rows"
        if self.row_count > _PRINTED_ROWS:
            title = f"The first {_PRINTED_ROWS} of {title}"
        return [Table(list(self), [list(row.values()) for row in self.rows(_PRINTED_ROWS)], title)]


def object_column(values: Iterable[object]) -> Array:
    """Make a column of text, or of any values among which None stands for a missing one."""
    return np.fromiter(values, object)


def id_column(ids: Sequence[object]) -> Array:
    """Make a column of ids: int64 if that holds them all, and otherwise the ids as they are."""
    if set(map(type, ids)) <= {int}:
        with suppress(OverflowError):
            return np.array(ids, np.int64)
    return object_column(ids)


def _cells(column: Array) -> list[object]:
    """Return a column's values as `csv.writer` should get them. It writes None as nothing."""
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), np.array(None), column).tolist()
    if column.dtype.kind in "biu":
        return column.tolist()
    return list(map(cache(_as_cell), column.tolist()))


def _as_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return _START_OF_FORMULA.sub("'", value.replace("\0", r"\x00"))
