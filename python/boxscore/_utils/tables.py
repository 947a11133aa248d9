"""Tables that print in a terminal and display in a notebook."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Table(NamedTuple):
    """Rows under a header.

    Floats show `digits` decimals, and undefined values a dash. A column whose name ends in
    "threshold" is never rounded, because a reader may type its values back in.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    digits: int = 3

    def __str__(self) -> str:
        lines = [self._header(), *self._cells()]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        is_numeric = self._numeric_columns()
        body = ["  ".join(map(_pad, line, widths, is_numeric)).rstrip() for line in lines]
        return "\n".join([printable(self.title), "", *body] if self.title else body)

    def to_html(self) -> str:
        """Return the table as an HTML element, with all of its text escaped."""
        import html

        alignments = ["right" if is_numeric else "left" for is_numeric in self._numeric_columns()]

        def row(tag: str, cells: Sequence[str]) -> str:
            inner = "".join(
                f'<{tag} style="text-align:{alignment}">{html.escape(cell)}</{tag}>'
                for cell, alignment in zip(cells, alignments, strict=True)
            )
            return f"<tr>{inner}</tr>"

        caption = f"<caption>{html.escape(printable(self.title))}</caption>" if self.title else ""
        head = row("th", self._header())
        body = "".join(row("td", cells) for cells in self._cells())
        return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"

    def _header(self) -> list[str]:
        return [printable(name) for name in self.header]

    def _cells(self) -> list[list[str]]:
        return [list(map(self._format, row, self.header)) for row in self.rows]

    def _format(self, value: object, column: str) -> str:
        if not isinstance(value, float):
            return "-" if value is None else printable(str(value))
        if math.isnan(value):
            return "-"
        if column.endswith("threshold"):
            return format_exactly(value, self.digits)
        return f"{value:.{self.digits}f}"

    def _numeric_columns(self) -> list[bool]:
        columns = range(len(self.header))
        return [not any(isinstance(row[i], str) for row in self.rows) for i in columns]


class Tabular(ABC):
    """An object that prints as tables, in a terminal and in a notebook."""

    @abstractmethod
    def _tables(self) -> Sequence[Table]:
        """Return the tables to print."""

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self._tables())


class Rows(Tabular, list[dict[str, Any]]):
    """A list of dicts with the same keys, which prints as a table."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Rows":
        """Build rows of plain Python values from lists or arrays of one length."""
        lists = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values()]
        return cls(dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))

    def table(self, title: str = "") -> Table:
        """Return the rows as a table, with the keys as its header."""
        header = list(self[0]) if self else []
        return Table(header, [list(row.values()) for row in self], title)

    def _tables(self) -> Sequence[Table]:
        return [self.table("" if self else "(none)")]


def format_exactly(value: float, decimals: int) -> str:
    """Format a number with `decimals` decimals, or with more if it would not read back the same.

    >>> format_exactly(0.5, 3), format_exactly(0.9906, 3)
    ('0.500', '0.9906')
    """
    text = f"{value:.{decimals}f}"
    return text if float(text) == value else repr(float(value))


def format_iou_threshold(threshold: float) -> str:
    """Format an IoU threshold with the digits that it takes to choose it again, and at least two.

    >>> format_iou_threshold(0.8999999999999999), format_iou_threshold(0.525)
    ('0.90', '0.525')
    """
    return format_exactly(round(threshold, 6), 2)


def printable(text: str) -> str:
    """Escape control characters, and the stand-ins for bytes of a path that is not UTF-8.

    A name from a dataset can then neither drive the terminal nor fail to encode.
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _pad(cell: str, width: int, align_right: bool) -> str:
    space = " " * (width - _width(cell))
    return space + cell if align_right else cell + space


def _width(text: str) -> int:
    """Count the terminal columns that `text` takes. East Asian characters take two."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
