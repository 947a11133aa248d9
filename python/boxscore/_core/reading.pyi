from collections.abc import Mapping, Set
from typing import Any, TypeAlias

from boxscore._utils.arrays import Array, Floats

RawColumns: TypeAlias = tuple[
    int, dict[str, tuple[tuple[Any, ...], Array]], dict[str, tuple[int, str]]
]

def read_json(
    source: bytes | memoryview | tuple[int, int],
    lists: Mapping[str, Mapping[str, str]],
    texts: Set[str],
    chunk_bytes: int = ...,
) -> dict[str, Any]:
    """Return the requested sections by name: `lists` as columns, and `texts` as bytes of JSON.

    The text of a section that is also read as columns is under "NAME as text".
    """

def read_records(records: list[Any], kinds: Mapping[str, str], name: str, /) -> RawColumns: ...
def read_values(values: list[Any], kind: Mapping[str, str], /) -> RawColumns: ...
def encode_ids(ids: Array, /) -> tuple[Array, list[int]]: ...
def look_up(codes: Array, table: Array, /) -> Array: ...
def unpack(packed: Array, divisor: float, /) -> Floats: ...
