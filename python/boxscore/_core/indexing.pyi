from collections.abc import Iterable, Mapping
from typing import Any

def index(
    annotations: Iterable[Any],
    by_id: dict[Any, Any],
    by_image: Mapping[Any, list[Any]],
    by_category: Mapping[Any, list[Any]] | None,
    /,
) -> None: ...
def collect(
    lists: Iterable[Iterable[Any]], by_id: Mapping[Any, Any], /
) -> tuple[list[Any], list[Any], bool]: ...
