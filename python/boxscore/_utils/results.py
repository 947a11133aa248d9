"""The interface that the results of all metrics and analyses share."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from boxscore._utils.tables import Rows, Tabular

FORMAT = 1
"""The version of the layout of `Result.to_dict`. Saved results depend on it."""


class Result(Tabular):
    """The figures of one metric or analysis, with a record of how they were computed.

    A result prints as a table, in a terminal and in a notebook. A subclass sets `metrics` and
    `protocol`, sets `per_class` if it has classes, and defines `_tables`. If it has a headline
    figure, such as AP or mIoU, it also defines `__float__`, so that `float(result)` gives it.
    """

    metrics: dict[str, float]
    """The summary figures by name; NaN where one is undefined."""

    protocol: dict[str, Any]
    """All that is needed to reproduce the figures, including `metric` and boxscore's `version`."""

    @cached_property
    def per_class(self) -> Rows:
        """One row for each class, or no rows if the metric has no classes."""
        return Rows()

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, ready for `json.dump`.

        Returns:
            The `format` version, `metrics`, `per_class` and `protocol`. An undefined figure is
            None.

        >>> from boxscore import ece
        >>> ece([0.75], [True]).to_dict()["metrics"]["ECE"]
        0.25
        """
        return document(metrics=self.metrics, per_class=self.per_class, protocol=self.protocol)

    def to_flat_dict(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """Convert the figures to one flat dict of floats, as experiment loggers take it.

        Args:
            prefix: What to put before each key, such as "val/".
            per_class: Whether to add the figures of each class, under keys such as "AP/cat".
                Classes that share a name get their id too, as in "AP/cat_17".

        Returns:
            The figures, with NaN for one that is undefined. A figure with several parts, such as
            an interval, has a key for each: "AP/estimate", "AP/low" and "AP/high".

        >>> from boxscore import mean_iou
        >>> result = mean_iou([[0, 1]], [[0, 0]], num_classes=2, class_names=["road", "car"])
        >>> flat = result.to_flat_dict("val/", per_class=True)
        >>> flat["val/mIoU"], flat["val/IoU/road"]
        (0.25, 0.5)
        """
        figures = dict(_flatten(self.metrics))
        if per_class:
            figures.update(_class_figures(self.per_class))
        return {prefix + key: value for key, value in figures.items()}


def _flatten(figures: Mapping[Any, Any]) -> Iterator[tuple[str, float]]:
    for name, value in figures.items():
        parts = value._asdict() if hasattr(value, "_asdict") else value
        if isinstance(parts, Mapping):
            yield from ((f"{name}/{key}", part) for key, part in _flatten(parts))
        else:
            yield str(name), float(value)


def _class_figures(rows: Rows) -> Iterator[tuple[str, float]]:
    """Yield the floats of each class's row. Its counts and its text are left out."""
    uses = Counter(row["name"] for row in rows)
    for row in rows:
        name = row["name"] if uses[row["name"]] == 1 else f"{row['name']}_{row['id']}"
        for column, value in row.items():
            if isinstance(value, float):
                yield f"{column}/{name}", value


def document(**sections: object) -> dict[str, Any]:
    """Build the stored form of a result: the format's version, then `sections` as plain values."""
    return {"format": FORMAT, **plain(sections)}


def plain(value: object) -> Any:
    """Copy nested values into what strict JSON can hold. NaN and infinity become None."""
    if type(value) in (int, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
