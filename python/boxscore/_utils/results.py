"""The interface that the results of all metrics and analyses share."""

import math
from collections.abc import Mapping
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


def document(**sections: object) -> dict[str, Any]:
    """Build the stored form of a result: the format's version, then `sections` as plain values."""
    return {"format": FORMAT, **plain(sections)}


def plain(value: object) -> Any:
    """Copy nested values into what strict JSON can hold. NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
