"""Read and validate the records of the COCO panoptic format."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from boxscore._utils.errors import InputError
from boxscore.segmentation.inputs import as_int64

VOID = 0
"""The id of pixels that belong to no segment."""


class Category(NamedTuple):
    name: str
    is_thing: bool


class Segment(NamedTuple):
    category_id: int
    is_crowd: bool = False
    area: float | None = None
    """The area that the record states, if it states one."""


Categories: TypeAlias = dict[int, Category]
"""The categories by id, in the order of their records."""

Segments: TypeAlias = dict[int, Segment]
"""The segments of one image by id, in the order of their records."""


def read_categories(records: object, source: str) -> Categories:
    """Read a `categories` list. `source` names it in error messages."""
    categories: Categories = {}
    for index, record in enumerate_records(records, source):
        try:
            category_id = _unique_id(record, categories)
            name = str(record.get("name", category_id))
            categories[category_id] = Category(name, _as_flag(record["isthing"], "isthing"))
        except (KeyError, InputError) as error:
            raise record_error(error, source, index) from None
    return categories


def read_segments(
    records: object, categories: Categories, source: str, *, is_truth: bool
) -> Segments:
    """Read a `segments_info` list. A prediction's `iscrowd` and `area` play no part."""
    segments: Segments = {}
    for index, record in enumerate_records(records, source):
        try:
            segment_id = _unique_id(record, segments)
            category_id = as_int64(record["category_id"], "category_id")
            if category_id not in categories:
                raise InputError(f"category_id {category_id} is not among the categories")
            if is_truth:
                is_crowd = _as_flag(record.get("iscrowd", 0), "iscrowd")
                segments[segment_id] = Segment(category_id, is_crowd, _as_area(record.get("area")))
            else:
                segments[segment_id] = Segment(category_id)
        except (KeyError, InputError) as error:
            raise record_error(error, source, index) from None
    return segments


def enumerate_records(records: object, source: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Yield each record of a list with its index, checking that it is a dict."""
    if not isinstance(records, list | tuple):
        raise InputError(f"{source} must be a list of records, got {type(records).__name__}")
    for index, record in enumerate(records):
        if not isinstance(record, (dict, Mapping)):  # The test for dict is much the faster.
            raise InputError(f"{source}[{index}] must be a record, got {type(record).__name__}")
        yield index, record


def record_error(error: KeyError | InputError, source: str, index: int) -> InputError:
    """Build an error that says in which record a field was missing or not valid."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{source}[{index}]: {cause}")


def _unique_id(record: Mapping[str, Any], taken: Container[int]) -> int:
    record_id = as_int64(record["id"], "id")
    if record_id in taken:
        raise InputError(f"id {record_id} is used twice")
    return record_id


def _as_flag(value: object, name: str) -> bool:
    if getattr(value, "ndim", 0) > 0 or value not in (0, 1):
        raise InputError(f"{name} must be 0 or 1, got {value!r}")
    return bool(value)


def _as_area(area: Any) -> float | None:
    if area is None:
        return None
    try:
        if 0 <= area < 2**53:
            return float(area)
    except (TypeError, ValueError):
        pass
    raise InputError(f"area must be a number of pixels, got {area!r}")
