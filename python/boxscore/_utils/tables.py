"""Tables that print in a terminal and display in a notebook."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Table(NamedTuple):
    """Rows under a header. Floats show `digits` decimals, and undefined values a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    digits: int = 3

    def __str__(self) -> str:
        lines = [[printable(cell) for cell in line] for line in [self.header, *self._cells()]]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        numeric = self._numeric_columns()

        def pad(cell: str, column: int) -> str:
            space = " " * (widths[column] - _width(cell))
            return space + cell if numeric[column] else cell + space

        body = ["  ".join(map(pad, line, range(len(line)))).rstrip() for line in lines]
        return "\n".join([printable(self.title), "", *body] if self.title else body)

    def to_html(self) -> str:
        import html  # slow to import

        sides = ["right" if numeric else "left" for numeric in self._numeric_columns()]

        def row(tag: str, cells: Sequence[str]) -> str:
            inner = "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{inner}</tr>"

        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        head, body = row("th", self.header), "".join(row("td", cells) for cells in self._cells())
        return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        return [[self._format(value) for value in row] for row in self.rows]

    def _format(self, value: object) -> str:
        if isinstance(value, float):
            return "-" if math.isnan(value) else f"{value:.{self.digits}f}"
        return "-" if value is None else str(value)

    def _numeric_columns(self) -> list[bool]:
        columns = range(len(self.header))
        return [not any(isinstance(row[i], str) for row in self.rows) for i in columns]


class Tabular(ABC):
    """An object that prints as tables, in a terminal and in a notebook."""

    @abstractmethod
    def _tables(self) -> Sequence[Table]: ...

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


def printable(text: str) -> str:
    """Escape control characters, so that a name from a dataset cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
