"""The records of the COCO panoptic format, checked."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError
from boxscore.segmentation.labels import as_whole


class Category(NamedTuple):
    name: str
    is_thing: bool


class Segment(NamedTuple):
    category: int
    is_crowd: bool
    area: float | None
    """As stated in the record, if it is."""


def read_categories(records: Any, where: str) -> dict[int, Category]:
    categories: dict[int, Category] = {}
    for index, record in each_record(records, where):
        try:
            category = _new_id(record, categories)
            name = str(record.get("name", category))
            categories[category] = Category(name, _flag(record["isthing"], "isthing"))
        except (KeyError, InputError) as error:
            raise located(error, where, index) from None
    return categories


def read_segments(
    records: Any, categories: Mapping[int, Category], where: str
) -> dict[int, Segment]:
    segments: dict[int, Segment] = {}
    for index, record in each_record(records, where):
        try:
            category = as_whole(record["category_id"], "category_id")
            if category not in categories:
                raise InputError(f"category_id {category} is not among the categories")
            is_crowd = _flag(record.get("iscrowd", 0), "iscrowd")
            segments[_new_id(record, segments)] = Segment(category, is_crowd, _area(record))
        except (KeyError, InputError) as error:
            raise located(error, where, index) from None
    return segments


def each_record(records: Any, where: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    if not isinstance(records, list | tuple):
        raise InputError(f"{where} must be a list of records, got {type(records).__name__}")
    for index, record in enumerate(records):
        if not isinstance(record, (dict, Mapping)):  # dict is much the quicker to check
            raise InputError(f"{where}[{index}] must be a record, got {type(record).__name__}")
        yield index, record


def located(error: Exception, where: str, index: int) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{where}[{index}]: {cause}")


def _new_id(record: Mapping[str, Any], taken: Mapping[int, object]) -> int:
    found = as_whole(record["id"], "id")
    if found in taken:
        raise InputError(f"id {found} is used twice")
    return found


def _flag(value: Any, name: str) -> bool:
    if getattr(value, "ndim", 0) > 0 or value not in (0, 1):
        raise InputError(f"{name} must be 0 or 1, got {value!r}")
    return bool(value)


def _area(record: Mapping[str, Any]) -> float | None:
    if (area := record.get("area")) is None:
        return None
    try:
        if 0 <= area < 2**53:
            return float(area)
    except (TypeError, ValueError):
        pass
    raise InputError(f"area must be a number of pixels, got {area!r}")
