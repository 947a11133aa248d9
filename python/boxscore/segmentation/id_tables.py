"""Tables that the core looks labels, segment ids and colors up in."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array


class IdTable(NamedTuple):
    """An int32 value for each of some int64 ids, which are in ascending order."""

    ids: Array
    values: Array

    @classmethod
    def from_dict(cls, value_of_id: Mapping[int, int]) -> "IdTable":
        ids = sorted(value_of_id)
        return cls(np.array(ids, np.int64), np.array([value_of_id[i] for i in ids], np.int32))


def color_ids(colors: Array) -> Array:
    """Return R + 256 G + 65536 B, which is how the core numbers colors, for an array (..., 3)."""
    return colors @ np.array([1, 256, 65536], np.int32)
