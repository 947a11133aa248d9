"""COCO's data in memory: parsed JSON, columns, data frames and N x 7 arrays."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array, as_array, to_numpy
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Columns, Ids, Lists, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.fields import (
    IMAGE_FIELDS,
    SHAPES,
    annotation_fields,
    assemble,
    lacks_boxes,
    list_fields,
    records_table,
)

_BOX_COLUMNS = (("x", "y", "w", "h"), ("x", "y", "width", "height"))


def load_from_memory(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    if isinstance(source, Iterable) and iter(source) is source:
        source = list(source)
    is_whole = isinstance(source, Mapping) and "image_id" not in source
    sections = source if is_whole else {"annotations": source}

    def table(key: str, fields: Mapping[str, str]) -> Columns | None:
        origin = Origin(name, key if is_whole else "records")
        return None if sections.get(key) is None else _table(sections[key], fields, origin)

    fields_for = annotation_fields if is_whole else list_fields
    annotations = table("annotations", fields_for(shapes))
    if annotations and lacks_boxes(annotations, shapes):
        annotations = table("annotations", fields_for(SHAPES))
    return assemble(name, annotations, table("images", IMAGE_FIELDS), sections.get("categories"))


def _table(records: Any, fields: Mapping[str, str], origin: Origin) -> Columns:
    if isinstance(records, Mapping):
        return _columns_table(records, fields, origin)
    if hasattr(records, "columns"):  # a data frame, of any library
        names = getattr(records, "column_names", records.columns)
        return _columns_table({name: records[name] for name in names}, fields, origin)
    if isinstance(records, list | tuple) and not (records and _is_row(records[0])):
        return records_table(records if isinstance(records, list) else [*records], fields, origin)
    if hasattr(records, "shape") or isinstance(records, list | tuple):
        return _columns_table(_split_rows(records, origin), fields, origin)
    raise InputError(
        f"{origin.source}: {origin.section} must be a list of dicts, columns or an array, "
        f"got {type(records).__name__}"
    )


def _is_row(record: Any) -> bool:
    if isinstance(record, list | tuple):
        return bool(record) and not isinstance(record[0], Mapping)
    return hasattr(record, "shape")


def _split_rows(records: Any, origin: Origin) -> dict[str, Array]:
    rows = as_array(records, origin.source)
    if rows.size == 0:
        rows = rows.reshape(0, 7)
    if rows.ndim != 2 or rows.shape[1] != 7:
        raise InputError(
            f"{origin.source} must have shape (N, 7), with the columns image_id, x, y, width, "
            f"height, score and category_id, got {rows.shape}"
        )
    image, score, category = rows[:, 0], rows[:, 5], rows[:, 6]
    for name, ids in ("image_id", image), ("category_id", category):
        _refuse_rounded_ids(ids, getattr(records, "dtype", rows.dtype), name, origin)
    return {"image_id": image, "bbox": rows[:, 1:5], "score": score, "category_id": category}


def _columns_table(given: Mapping[str, Any], fields: Mapping[str, str], origin: Origin) -> Columns:
    given = dict(given)
    for names in _BOX_COLUMNS:
        if "bbox" not in given and all(name in given for name in names):
            sides = [as_array(_unboxed(given[name]), f"{origin.source}: {name}") for name in names]
            _common_length(
                {name: side.size for name, side in zip(names, sides, strict=True)}, origin
            )
            given["bbox"] = np.column_stack(sides)

    parts = {
        name: _column(given[name], name, fields[name], origin) for name in fields if name in given
    }
    if given and not parts:
        raise InputError(f"{origin.source}: none of the columns {[*given]} is one of {[*fields]}")
    return Columns(
        origin,
        _common_length({name: part.size for name, part in parts.items()}, origin),
        {name: column for part in parts.values() for name, column in part.columns.items()},
        {name: rows for part in parts.values() for name, rows in part.missing.items()},
        {name: fault for part in parts.values() for name, fault in part.faults.items()},
    )


def _unboxed(column: Any) -> Any:
    """pandas holds numbers as objects in a frame that is or began empty."""
    return [*column] if str(getattr(column, "dtype", "")) == "object" else column


def _common_length(lengths: Mapping[str, int], origin: Origin) -> int:
    if len(set(lengths.values())) > 1:
        raise InputError(f"{origin.source}: the columns must have one length, got {lengths}")
    return max(lengths.values(), default=0)


def _column(values: Any, name: str, kind: str, origin: Origin) -> Columns:
    """Copy one column into a table: whole where it is numeric, and otherwise value by value."""
    if not isinstance(values, list | tuple):
        given_type, values = getattr(values, "dtype", None), to_numpy(values)
        if values.ndim == 0:
            raise InputError(
                f"{origin.source}: {name} must be a column, with a value for each record"
            )
        if kind == "id" and values.ndim == 1:
            _refuse_rounded_ids(values, given_type, name, origin)
        if values.size and (column := _numeric_column(values, kind)) is not None:
            return Columns(origin, len(values), {name: column})
    return Columns.from_core(reading.read_values([*values], {name: kind}), origin)


def _refuse_rounded_ids(ids: Array, given_type: object, name: str, origin: Origin) -> None:
    """A float type holds integers only up to a point, past which ids turn into their neighbours."""
    if ids.dtype.kind != "f":
        return
    bits = 8 if "bfloat16" in str(given_type) else np.finfo(ids.dtype).nmant + 1
    if (is_rounded := abs(ids) >= 2**bits).any():
        raise InputError(
            f"{origin.of(int(is_rounded.argmax()))}: {name} is {given_type}, which cannot tell ids "
            f"from {2**bits} on apart; give them as integers or in a wider type"
        )


def _numeric_column(values: Array, kind: str) -> Any:
    if values.dtype.kind not in ("biuf" if kind == "flag" else "iuf"):
        return None
    if kind == "numbers" and values.ndim > 1:
        return Lists.from_rows(np.array(values, np.float64, order="C").reshape(len(values), -1))
    if kind in ("number", "flag") and values.ndim == 1:
        return np.array(values, np.float64)
    return _encode_ids(values) if kind == "id" and values.ndim == 1 else None


def _encode_ids(values: Array) -> Ids | None:
    """None for floats that are not all exact integers: read one by one, they give the error."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if not np.array_equal(whole, values):
        return None
    return Ids(*reading.encode_ids(whole))
