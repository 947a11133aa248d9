"""What the results of all metrics have in common."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._utils.tables import Tabular

FORMAT = 1
"""The version of the layout of `Result.to_dict`. Saved results depend on it."""


class Result(Tabular):
    """The figures of one metric, with a record of how they were made."""

    metrics: dict[str, float]
    """The summary figures by name; NaN where one is undefined."""

    per_class: Sequence[Mapping[str, Any]] = ()
    """One row a class; empty where the metric has no classes."""

    protocol: dict[str, Any]
    """All that is needed to reproduce the figures, including `metric` and boxscore's `version`."""

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, ready for `json.dump`. An undefined figure is None."""
        return document(metrics=self.metrics, per_class=self.per_class, protocol=self.protocol)


def document(**sections: Any) -> dict[str, Any]:
    """A result as it is stored."""
    return {"format": FORMAT, **plain(sections)}


def plain(value: Any) -> Any:
    """Copy nested values into what strict JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
