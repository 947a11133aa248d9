"""What the steps of an evaluation produced, kept for the analyses and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from boxscore._utils.tables import Rows
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.accumulation import Curves
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.matching import Matches
from boxscore.detection.protocols import Protocol


class Evaluation(NamedTuple):
    """The data and protocol of an evaluation, and the product of each step."""

    data: PairedData
    protocol: Protocol
    inputs: MatchInputs
    matches: Matches
    curves: Curves

    @property
    def classes(self) -> Sequence[Mapping[str, Any]]:
        """The record of each class: the categories or, if they are pooled, one for all."""
        if self.protocol.class_agnostic:
            return [{"id": None, "name": "all"}]
        return self.data.categories

    def class_names(self) -> list[str]:
        """Return each class's name or, where it has none, its id as text."""
        return [
            str(each["id"] if each.get("name") is None else each["name"]) for each in self.classes
        ]

    def class_rows(self, columns: Mapping[str, Any]) -> Rows:
        """Return a row for each class, with its id, its name and its entry of each column."""
        ids = [each["id"] for each in self.classes]
        return Rows.from_columns({"id": ids, "name": self.class_names(), **columns})
