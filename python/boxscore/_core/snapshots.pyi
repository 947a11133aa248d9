from collections.abc import Callable
from typing import Any

from boxscore._utils.arrays import Array

def read_into_array(descriptor: int, size: int, /) -> Array:
    """Return the first `size` bytes of an open regular file."""

def read_fields(records: list[Any], keys: tuple[str, ...], /) -> list[tuple[Any, ...]]:
    """Return, for each key, its value in every record."""

def encode(records: list[Any], copy_value: Callable[[Any], Any], /) -> tuple[Array, list[Any]]:
    """Return a tape of the numbers, lists, tuples and dicts, and a list of the other values.

    `copy_value` copies each of those that is not text or bytes.
    """

def decode(tape: Array, externals: list[Any], /) -> list[Any]:
    """Build new records from what `encode` returned."""
