"""Lists of records, such as one for each class."""

from collections.abc import Mapping
from typing import Any

from boxscore._utils.tables import Rows
from boxscore.detection.engine.problem import Problem


def class_names(problem: Problem) -> list[str]:
    return [str(row["id"] if row.get("name") is None else row["name"]) for row in problem.classes]


def class_rows(problem: Problem, columns: Mapping[str, Any]) -> Rows:
    """Each class's id and name, and then its entry of each column."""
    ids = [row["id"] for row in problem.classes]
    return Rows.from_columns({"id": ids, "name": class_names(problem), **columns})
