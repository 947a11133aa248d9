"""COCO's data in memory: parsed JSON, columns, data frames and N x 7 arrays."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array, as_array, to_numpy
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Column, Columns, Ids, Lists, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.fields import (
    IF_NO_BOX,
    IMAGE_FIELDS,
    SHAPES,
    annotation_fields,
    check_float_ids,
    columns_of_frame,
    make_dataset,
    read_records,
    result_fields,
)

_BOX_COLUMNS = (("x", "y", "w", "h"), ("x", "y", "width", "height"))
"""The columns that may stand for `bbox`."""


def load_from_memory(source: object, name: str, shapes: Collection[str]) -> Dataset:
    """Read a whole COCO object or only its records. The arguments are those of `load`."""
    if isinstance(source, Iterator):
        source = list(source)
    if (table := _read_with_other_headings(source, name)) is not None:
        return table
    if not isinstance(source, Mapping) or "image_id" in source:
        annotations = _read_section(source, result_fields(shapes), Origin(name, "records"))
        return make_dataset(name, annotations, None, None, shapes)

    fields = annotation_fields(shapes)
    annotations = _read_section(source.get("annotations"), fields, Origin(name, "annotations"))
    images = _read_section(source.get("images"), IMAGE_FIELDS, Origin(name, "images"))
    dataset = make_dataset(name, annotations, images, source.get("categories"), shapes)
    return replace(dataset, image_source=_copy_records(source.get("images")))


def _read_with_other_headings(source: Any, name: str) -> Dataset | None:
    """Read columns of boxes whose names are not COCO's. Return None for anything else."""
    if not (isinstance(source, Mapping) or hasattr(source, "columns")):
        return None
    given = (
        source if isinstance(source, Mapping) else getattr(source, "column_names", source.columns)
    )
    names = set(map(str, given))
    has_shape = not names.isdisjoint(SHAPES) or any(map(names.issuperset, _BOX_COLUMNS))
    has_coco_names = has_shape and names >= {"image_id", "category_id"}
    if "annotations" in names or (has_coco_names and "score" in names):
        return None

    from boxscore._utils.csv_files import find_heading
    from boxscore.detection.formats.tables import frames, headings
    from boxscore.detection.formats.tables.columns import TableOptions, table_to_dataset

    is_coco = has_coco_names and not find_heading(names, headings.SCORES)
    if is_coco or not headings.find_box_columns(names):
        return None
    table = frames.FrameTable.of(source, name)
    return table_to_dataset(table, TableOptions())


def _copy_records(records: Any) -> list[dict[str, Any]] | None:
    """Copy a list of dicts, a dict of columns or a data frame, so that later edits are not seen."""
    if isinstance(records, list | tuple):
        return [dict(record) for record in records if isinstance(record, Mapping)]
    if hasattr(records, "columns"):
        records = columns_of_frame(records)
    if not isinstance(records, Mapping):
        return None
    columns = {
        name: list(values) for name, values in records.items() if isinstance(values, Iterable)
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=False)]


def _read_section(records: Any, fields: Mapping[str, str], origin: Origin) -> Columns | None:
    """Read a list of dicts, a dict of columns, a data frame, or rows of seven numbers."""
    if records is None:
        return None
    if isinstance(records, Mapping):
        return _read_columns(records, fields, origin)
    if hasattr(records, "columns"):
        return _read_columns(columns_of_frame(records), fields, origin)
    is_sequence = isinstance(records, list | tuple)
    if is_sequence and (len(records) == 0 or not _is_row(records[0])):
        return read_records(records if isinstance(records, list) else [*records], fields, origin)
    if is_sequence or hasattr(records, "shape"):
        return _read_columns(_split_rows(records, origin), fields, origin)
    raise InputError(
        f"{origin.source}: {origin.section} must be a list of dicts, columns or an array, "
        f"got {type(records).__name__}"
    )


def _is_row(record: object) -> bool:
    """Return whether an item of a list is a row of numbers, and not a dict."""
    if isinstance(record, list | tuple):
        return bool(record) and not isinstance(record[0], Mapping)
    return hasattr(record, "shape")


def _split_rows(records: Any, origin: Origin) -> dict[str, Array]:
    """Split the (N, 7) array that pycocotools' `loadRes` takes into columns."""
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
        check_float_ids(ids, getattr(records, "dtype", rows.dtype), name, origin.of)
    return {"image_id": image, "bbox": rows[:, 1:5], "score": score, "category_id": category}


def _read_columns(given: Mapping[str, Any], fields: Mapping[str, str], origin: Origin) -> Columns:
    """Copy those of the `given` columns that are among `fields`."""
    given = _with_box_column(given, origin)
    parts: dict[str, Columns] = {}
    for name, kind in fields.items():
        if name not in given:
            continue
        # `fields` lists the box before the fields that replace it.
        if kind.endswith(IF_NO_BOX) and _has_all_boxes(parts.get("bbox")):
            continue
        parts[name] = _read_column(given[name], name, kind.removesuffix(IF_NO_BOX), origin)
    if given and not parts:
        raise InputError(f"{origin.source}: none of the columns {[*given]} is one of {[*fields]}")
    return Columns(
        origin,
        _common_length({name: part.size for name, part in parts.items()}, origin),
        {name: column for part in parts.values() for name, column in part.columns.items()},
        {name: rows for part in parts.values() for name, rows in part.missing.items()},
        {name: fault for part in parts.values() for name, fault in part.faults.items()},
    )


def _has_all_boxes(boxes: Columns | None) -> bool:
    return boxes is not None and boxes.lacking("bbox").size == 0


def _with_box_column(given: Mapping[str, Any], origin: Origin) -> Mapping[str, Any]:
    """Stack columns such as x, y, w and h into `bbox`, if that is not given."""
    for names in _BOX_COLUMNS:
        if "bbox" not in given and all(name in given for name in names):
            parts = {name: _as_numbers(given[name], f"{origin.source}: {name}") for name in names}
            _common_length({name: part.size for name, part in parts.items()}, origin)
            return {**given, "bbox": np.column_stack(list(parts.values()))}
    return given


def _as_numbers(column: Any, name: str) -> Array:
    # pandas holds numbers as objects in a frame that is empty, or began so.
    holds_objects = str(getattr(column, "dtype", "")) == "object"
    return as_array(list(column) if holds_objects else column, name)


def _common_length(lengths: Mapping[str, int], origin: Origin) -> int:
    if len(set(lengths.values())) > 1:
        raise InputError(f"{origin.source}: the columns must have one length, got {lengths}")
    return max(lengths.values(), default=0)


def _read_column(values: Any, name: str, kind: str, origin: Origin) -> Columns:
    """Copy one column: all at once if it is a numeric array, and otherwise value by value."""
    if not isinstance(values, list | tuple):
        given_type, values = getattr(values, "dtype", None), to_numpy(values)
        if values.ndim == 0:
            raise InputError(
                f"{origin.source}: {name} must be a column, with a value for each record"
            )
        if kind == "id" and values.ndim == 1:
            check_float_ids(values, given_type, name, origin.of)
        if values.size and (column := _numeric_column(values, kind)) is not None:
            return Columns(origin, len(values), {name: column})
    return Columns.from_core(reading.read_values([*values], {name: kind}), origin)


def _numeric_column(values: Array, kind: str) -> Column | None:
    """Copy an array as a column of this kind, or return None if its type or shape do not fit."""
    if values.dtype.kind not in ("biuf" if kind == "flag" else "iuf"):
        return None
    if kind == "numbers" and values.ndim > 1:
        return Lists.from_rows(np.array(values, np.float64, order="C").reshape(len(values), -1))
    if kind in ("number", "flag") and values.ndim == 1:
        return np.array(values, np.float64)
    return _encode_ids(values) if kind == "id" and values.ndim == 1 else None


def _encode_ids(values: Array) -> Ids | None:
    """Encode whole numbers as ids. Return None for others, which get their error one by one."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if not np.array_equal(whole, values):
        return None
    return Ids(*reading.encode_ids(whole))
