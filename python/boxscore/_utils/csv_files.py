"""Reading CSV and TSV files, as programs and spreadsheets save them, into named columns."""

import math
import os
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from boxscore._core import label_lines
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, decode_utf8, read_bytes

CSV_SUFFIXES = (".csv", ".tsv")
MAX_TITLE_LINES = 30
MAX_COLUMNS = 1 << 16

_DELIMITERS = (",", "\t", ";", "|")
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_HEADER_SAMPLE = 1 << 14
"""So many bytes of a line are enough to tell whether it is the header."""
_SAMPLE_ROWS = 100
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
_PERCENTAGE = re.compile(r"([0-9]{1,3}(?:[.,][0-9]+)?)\s?%")
_EMPTY_CELLS = ("", "NA")  # R writes NA.
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TRUTH_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def plain_heading(heading: str) -> str:
    """Spell `XMin`, `x_min` and `X min (px)` alike, as `xmin`."""
    return re.sub(r"\(\w*\)|[\W_]", "", heading).casefold()


def find_heading(headings: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the heading for the first of `names` that has one, in any spelling."""
    by_name: dict[str, list[str]] = {}
    for heading in headings:
        by_name.setdefault(plain_heading(heading), []).append(heading)
    for name in names:
        if matches := by_name.get(plain_heading(name)):
            return name if name in matches else matches[0]
    return None


@dataclass(frozen=True, eq=False)
class CsvTable:
    """The rows below the header of a file. A column is checked only when a method asks for it.

    The methods raise InputError, with the file and the line, for the first cell that does not fit.
    """

    path: str
    headings: Sequence[str]
    """As the file spells them."""
    delimiter: str
    _rows: Array
    """With `_text` and `_numbers`, laid out as in cpp/io/labels/lines.hpp."""
    _text: Array
    _numbers: Floats
    _first_cells: Array
    """For each row, the index of its first cell in `_numbers`."""

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def lines(self) -> Array:
        """The number of each row's line in the file, from 1."""
        return self._rows[:, 1]

    def error(self, row: int, cause: str) -> InputError:
        """Make an error that names a row's line."""
        return InputError(f"{self.path}: line {self.lines[row]}: {cause}")

    def find(self, *names: str) -> str | None:
        """Return the heading for the first of `names` that has one, in any spelling."""
        return find_heading(self.headings, names)

    def require(self, *names: str) -> str:
        """Return the same as `find`, but raise InputError if there is no such column."""
        if (heading := self.find(*names)) is None:
            raise InputError(
                f"{self.path}: needs a header row with a column {' or '.join(names)}, but has "
                f"{', '.join(self.headings)[:300]!r}"
            )
        return heading

    def select(self, rows: Array) -> "CsvTable":
        """Return only some rows, given their indices or a flag for each row."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, _rows=self._rows[rows], _first_cells=self._first_cells[rows])

    def encoded(self, heading: str) -> tuple[Array, list[str]]:
        """Return an int32 code for each row, and the distinct texts that the codes stand for."""
        column = self._index(heading)
        return self._join_cells(column, column + 1)

    def texts(self, heading: str) -> list[str]:
        """Return the text of each row. An empty cell gives empty text."""
        codes, distinct = self.encoded(heading)
        return [distinct[code] for code in codes.tolist()]

    def numbers(self, heading: str, *, empty: float | None = None) -> Floats:
        """Return the finite number of each row.

        A cell may have a decimal comma, be a percentage, or be a word such as true or false.

        Args:
            heading: The column.
            empty: The value of an empty cell, which by default is an error.
        """
        return self.number_rows([heading], empty=empty)[:, 0]

    def number_rows(self, headings: Sequence[str], *, empty: float | None = None) -> Floats:
        """Return what `numbers` does for several columns, as shape (rows, columns)."""
        columns = np.array([self._index(heading) for heading in headings], np.int64)
        rows = label_lines.take_numbers(self._rows, self._numbers, self._first_cells, columns)
        is_plain = np.isfinite(rows)
        if self.delimiter != ";" and is_plain.all():
            return rows
        for heading, values, is_other in zip(headings, rows.T, ~is_plain.T, strict=True):
            if is_other.any():
                values[is_other] = self.select(is_other)._other_numbers(heading, empty)
            if self.delimiter == ";" or is_other.any():
                self._check_no_thousands(heading, values)
        return rows

    def _other_numbers(self, heading: str, empty: float | None) -> Floats:
        """Convert cells that are not numbers as programs write them."""
        codes, texts = self.encoded(heading)
        values = []
        for code, text in enumerate(texts):
            value = _spreadsheet_number(text) if text not in _EMPTY_CELLS else empty
            if value is None:
                found = repr(text[:60]) if text else "an empty cell"
                cause = f"{heading} must be a finite number, got {found}"
                raise self.error(int(np.argmax(codes == code)), cause)
            values.append(value)
        return np.array(values)[codes]

    def _check_no_thousands(self, heading: str, values: Floats) -> None:
        """Raise InputError if a mark in a column, as in 1,234, may as well separate thousands."""
        if np.any(abs(values) >= 1000):  # Such a number would have had the separator too.
            return
        # Without this, a column of many distinct numbers would be slow to check.
        sample = self.select(np.arange(min(len(self), _SAMPLE_ROWS))).encoded(heading)[1]
        separator = "." if self.delimiter == ";" else ","
        if any(separator in text and not _THOUSANDS.fullmatch(text) for text in sample):
            return
        codes, texts = self.encoded(heading)
        marked = [text for text in texts if separator in text]
        if not marked or not all(map(_THOUSANDS.fullmatch, marked)):
            return
        # A column with three decimals throughout has no number without the mark.
        if separator == "," or len(marked) < len(texts):
            raise self.error(
                int(np.argmax(codes == texts.index(marked[0]))),
                f"in the {heading} {marked[0]}, {separator!r} may mark decimals or thousands. Save "
                "the table with commas between cells, decimal points, and no thousands separators",
            )

    def _index(self, heading: str) -> int:
        if self.headings.count(heading) > 1:
            raise InputError(f"{self.path}: has several columns named {heading!r}")
        return self.headings.index(heading)

    def _join_cells(self, begin: int, end: Array | int) -> tuple[Array, list[str]]:
        """Encode the cells from `begin` up to `end` of each row, with spaces between them."""
        ranges = np.column_stack(np.broadcast_arrays(begin, end)).astype(np.int64)
        codes, joined = label_lines.encode_labels(self._rows, self._text, ranges)
        return codes, [text.strip() for text in joined.decode().split("\n")[:-1]]

    def _without_notes(self, header_cells: bytes) -> "CsvTable":
        """Drop comments, and copies of the header, which appending to a file leaves."""
        # Only rows that have the header's first and last byte, or begin with #, are looked at.
        offsets = self._rows[:, 3]
        first_bytes = self._text.take(offsets)
        rows = np.flatnonzero((first_bytes == header_cells[0]) | (first_bytes == ord("#")))
        last_bytes = self._text.take(offsets[rows] + len(header_cells) - 1, mode="clip")
        rows = rows[(last_bytes == header_cells[-1]) | (first_bytes[rows] == ord("#"))]
        codes, texts = self.select(rows)._join_cells(0, self._rows[rows, 2])
        header = " ".join(self.headings).strip()
        is_note = np.array([text == header or text.startswith("# ") for text in texts], bool)
        if not is_note.any():
            return self
        return self.select(np.delete(np.arange(len(self)), rows[is_note[codes]]))

    def _check_widths(self) -> None:
        """Raise InputError for a row with text beyond the last heading."""
        wide = self.select(self._rows[:, 2] > len(self.headings))
        codes, texts = wide._join_cells(len(self.headings), wide._rows[:, 2])
        has_text = np.array([bool(text) for text in texts], bool)[codes]
        if has_text.any():
            raise wide.error(
                int(has_text.argmax()),
                f"has more cells than the {len(self.headings)} of the header. A cell that holds "
                f"{self.delimiter!r} needs quotes around it",
            )


def read_csv(path: PathLike, usual_headings: Collection[str]) -> CsvTable:
    """Read a UTF-8 table whose cells are separated by commas, tabs, semicolons or bars.

    Titles above the header, empty rows, and comments that begin with `# ` are left out.

    Args:
        path: The file, which is unpacked if its name ends in `.gz`.
        usual_headings: The headings that such a table may have, in any spelling. The header is the
            line that has most of them, or the first line if none has any.

    Raises:
        InputError: If the file is empty or not UTF-8, or if a row has more cells than the header.
    """
    path = os.fspath(path)
    text = read_bytes(path).removeprefix(BOM_UTF8)
    if not text.isascii() or b"\0" in text:  # The core takes the bytes, so this only checks them.
        decode_utf8(text, path)
    offset, line, delimiter = _find_header(text, {plain_heading(name) for name in usual_headings})
    try:
        rows, cells, numbers = label_lines.split_table(text[offset:], delimiter, line)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len(rows) == 0:
        raise InputError(f"{path}: is empty, but a table needs at least its header row")

    widths, offsets = rows[:, 2], rows[:, 3]
    if widths[0] > MAX_COLUMNS:
        raise InputError(f"{path}: has more than the limit of {MAX_COLUMNS:,} columns")
    header = cells[offsets[0] : offsets[1] if len(rows) > 1 else None].tobytes().rstrip(b"\0")
    headings = [heading.strip() for heading in header.decode().split("\n")[: widths[0]]]
    first_cells = np.cumsum(widths) - widths
    table = CsvTable(path, headings, delimiter, rows[1:], cells, numbers, first_cells[1:])
    table = table._without_notes(header.rstrip(b"\n"))
    table._check_widths()
    return table


def split_rows(text: str, delimiter: str) -> list[list[str]]:
    """Split a short table, which need not have a header, into the cells of its rows.

    Empty rows are left out. Raises InputError for a quote that is never closed.

    >>> split_rows('0, cat\\n,\\n1,"dog, wild"', ",")
    [['0', 'cat'], ['1', 'dog, wild']]
    """
    rows, cells, _ = label_lines.split_table(text.encode(), delimiter, 1)
    texts = iter(cells.tobytes().replace(b"\0", b"").decode().split("\n"))
    return [[cell.strip() for cell in islice(texts, width)] for width in rows[:, 2].tolist()]


def _find_header(text: bytes, usual_headings: set[str]) -> tuple[int, int, str]:
    """Return the offset of the header, the number of its line, and its delimiter."""
    candidates = []
    for number, line in enumerate(islice(_LINE.finditer(text), MAX_TITLE_LINES + 1), 1):
        for delimiter in _DELIMITERS:
            cells = line[1][:_HEADER_SAMPLE].decode(errors="ignore").split(delimiter)
            headings = set(map(plain_heading, cells)) - {""}
            rank = len(headings & usual_headings), bool(headings), -number, len(cells)
            candidates.append((rank, (line.start(), number, delimiter)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _spreadsheet_number(text: str) -> float | None:
    if percentage := _PERCENTAGE.fullmatch(text):
        return float(percentage[1].replace(",", ".") + "e-2")
    if not _DECIMAL_COMMA.fullmatch(text):
        return _TRUTH_VALUES.get(text.lower())
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None
