from collections.abc import Sequence
from typing import TypeAlias

from boxscore._utils.arrays import Array, Floats

RawSheet: TypeAlias = tuple[Array, Array, Floats]
Selection: TypeAlias = tuple[str, Sequence[str]]

def read_file(path: str, most_bytes: int | None, /) -> bytes: ...
def read_lines(paths: list[str], /) -> RawSheet: ...
def read_xml(
    paths: list[str], root: Selection, record: Selection, /
) -> tuple[RawSheet, RawSheet]: ...
def encode_labels(rows: Array, text: Array, ranges: Array, /) -> tuple[Array, bytes]: ...
