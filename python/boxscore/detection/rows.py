"""Lists of records, such as one for each class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._results import Tabular
from boxscore._tables import Table
from boxscore.detection.problem import Problem


class Rows(Tabular, list[dict[str, Any]]):
    """A list of dicts that prints as a table."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Rows":
        """Each column is a list or an array."""
        lists = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values()]
        return cls(dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))

    def table(self, title: str = "") -> Table:
        return Table([*self[0]] if self else [], [[*row.values()] for row in self], title)

    def _tables(self) -> Sequence[Table]:
        return [self.table("" if self else "(none)")]


def class_names(problem: Problem) -> list[str]:
    return [str(row["id"] if row.get("name") is None else row["name"]) for row in problem.classes]


def class_rows(problem: Problem, columns: Mapping[str, Any]) -> Rows:
    """Each class's id and name, and then its entry of each column."""
    ids = [row["id"] for row in problem.classes]
    return Rows.from_columns({"id": ids, "name": class_names(problem), **columns})
