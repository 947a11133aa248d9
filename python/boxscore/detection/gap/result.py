"""The steps from one protocol's AP to another's."""

import math
from collections.abc import Sequence
from typing import Any

from boxscore._utils.results import Result, plain
from boxscore._utils.tables import Rows, Table


class GapExplanation(Result):
    """What each rule adds to the gap between two protocols' APs. `float()` gives the gap.

    `explain_gap` returns it.

    Attributes:
        metrics: `from_AP`, `to_AP` and their difference `gap`; and the same at the threshold 0.5,
            as `from_AP50`, `to_AP50` and `gap_AP50`.
        steps: A row for each rule that differs, in the order in which they were changed: its
            `cause`, the `change` in AP and the `AP` after it, `change_AP50` and `AP50`, and the
            rule in words, `before` and `after`. The changes sum to the gap.

    >>> from boxscore import explain_gap
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> gap = explain_gap(truth, [{**truth[0], "score": 0.9}], "coco", "ultralytics")
    >>> round(float(gap), 3), gap.steps[-1]["cause"]
    (-0.005, 'interpolation')
    """

    def __init__(self, metrics: dict[str, float], steps: Rows, protocol: dict[str, Any]) -> None:
        self.metrics = metrics
        self.steps = steps
        self.protocol = protocol

    def __float__(self) -> float:
        return self.metrics["gap"]

    def to_dict(self) -> dict[str, Any]:
        """Convert the explanation to plain values, ready for `json.dump`.

        Returns:
            What every result has, and the `steps`.

        >>> from boxscore import explain_gap
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
        >>> explain_gap(truth, [], "voc07", "voc12").to_dict()["steps"][0]["cause"]
        'interpolation'
        """
        return {**super().to_dict(), "steps": plain(self.steps)}

    def _tables(self) -> Sequence[Table]:
        first, last = (self.protocol[end]["name"] for end in ("from", "to"))
        metrics = self.metrics
        rows = [
            (first, metrics["from_AP"], None, metrics["from_AP50"], None, ""),
            *(
                (
                    row["cause"],
                    row["AP"],
                    row["change"],
                    row["AP50"],
                    row["change_AP50"],
                    row["after"],
                )
                for row in self.steps
            ),
            (last, metrics["to_AP"], metrics["gap"], metrics["to_AP50"], metrics["gap_AP50"], ""),
        ]
        cells = [
            (step, ap, _signed(change), ap50, _signed(change50), words)
            for step, ap, change, ap50, change50, words in rows
        ]
        header = ("step", "AP", "change", "AP50", "change", f"under {last}")
        return [Table(header, cells, f"From {first} to {last}, one rule at a time", digits=4)]


def _signed(change: float | None) -> str:
    return "" if change is None or math.isnan(change) else f"{change:+.4f}"
