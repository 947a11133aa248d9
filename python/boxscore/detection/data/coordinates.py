"""Coordinates, which take half the memory where that loses nothing."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Packed:
    """Finite float64 values, stored as in cpp/io/columns/coordinates.hpp.

    Indexing gives some of the values, and `np.asarray` all of them.
    """

    scaled: Array
    """The values times `divisor`, as float32."""
    divisor: float

    @property
    def size(self) -> int:
        """The number of values."""
        return self.scaled.size

    def reshape(self, *shape: int) -> "Packed":
        """Return the same values in another shape."""
        return Packed(self.scaled.reshape(shape), self.divisor)

    def __len__(self) -> int:
        return len(self.scaled)

    def __getitem__(self, index: Any) -> Floats:
        return np.divide(self.scaled[index], self.divisor, dtype=np.float64)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return reading.unpack(self.scaled, self.divisor).astype(dtype, copy=False)


Coordinates: TypeAlias = Floats | Packed


def packed_if_exact(values: Array) -> Coordinates:
    """Keep finite float32 values as they are, and convert all others to float64."""
    if values.dtype == np.float32 and np.isfinite(values).all():
        return Packed(values, 1.0)
    return values.astype(np.float64, copy=False)


def packed_counts(counts: Array) -> Coordinates:
    """Pack whole numbers that are not negative, if float32 holds them all."""
    if counts.max(initial=0) <= 2**24:
        return Packed(counts.astype(np.float32), 1.0)
    return counts.astype(np.float64)
