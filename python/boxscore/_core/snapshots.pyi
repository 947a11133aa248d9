from collections.abc import Callable
from typing import Any

from boxscore._utils.arrays import Array

def read_file(descriptor: int, size: int, /) -> Array: ...
def read_fields(records: list[Any], keys: tuple[str, ...], /) -> list[tuple[Any, ...]]: ...
def freeze(records: list[Any], detach: Callable[[Any], Any], /) -> tuple[Array, list[Any]]:
    """`detach` copies a value that is not a plain number, text, list, tuple or dict."""

def thaw(tape: Array, objects: list[Any], /) -> list[Any]: ...
