"""Storing a dataset's columns as named arrays, and checking them when they come back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.result_files import Contents, SavedResult, to_json
from boxscore.detection.data.columns import (
    COMPRESSED,
    KINDS,
    POLYGONS,
    Column,
    Columns,
    Id,
    Ids,
    Lists,
    Masks,
    Origin,
)
from boxscore.detection.data.coordinates import Coordinates, Packed
from boxscore.detection.data.dataset import Dataset

_MAX_ROWS = 2**31 - 1
_MAX_DIVISOR = 1e22


def store_dataset(contents: Contents, role: str, dataset: Dataset) -> None:
    """Add a dataset to `contents`, as the field `role` and arrays whose names begin with it."""
    images, labels = dataset.images, dataset.image_labels
    contents.fields[role] = {
        "source": dataset.source,
        "format": dataset.format,
        "image_folder": dataset.image_folder,
        "categories": dataset.categories,
        "annotations": _store_table(contents, f"{role}/annotations", dataset.annotations),
        "images": None if images is None else _store_table(contents, f"{role}/images", images),
        "image_labels": labels and _store_table(contents, f"{role}/image_labels", labels),
    }
    if records := dataset.image_source:
        text = records if isinstance(records, bytes) else to_json(_without_pixels(records))
        contents.arrays[f"{role}/image_records"] = np.frombuffer(text, np.uint8)


def restore_dataset(saved: SavedResult, role: str) -> Dataset:
    """Return the dataset that `store_dataset` stored."""
    stored = saved.section(role)
    source = stored.field("source", str, role)
    categories = stored.list_of("categories", dict, None)
    if not all(isinstance(category.get("id"), int | str) for category in categories or ()):
        raise InputError(f"a category of {role} has no id")
    has_images = stored.field("images", dict, None) is not None
    images = _restore_table(stored, "images", source) if has_images else None
    has_labels = stored.field("image_labels", dict, None) is not None
    return Dataset(
        _restore_table(stored, "annotations", source),
        images,
        categories,
        format=stored.field("format", str, "coco"),
        image_folder=stored.field("image_folder", str, None),
        image_source=_restore_records(stored, images),
        image_labels=_restore_table(stored, "image_labels", source) if has_labels else None,
    )


def _without_pixels(value: Any) -> Any:
    """Copy records from memory as plain values, with None for what may be a photo."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _without_pixels(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_without_pixels(item) for item in value]
    if isinstance(value, bytes | bytearray) or getattr(value, "ndim", 0) > 1:
        return None
    return value.tolist() if hasattr(value, "tolist") else value


def _restore_records(stored: SavedResult, images: Columns | None) -> Sequence[Any] | None:
    if images is None or not stored.has_array("image_records"):
        return None
    text = stored.array("image_records", np.uint8).tobytes()
    try:
        records = Dataset(images, image_source=text).image_records()
    except (ValueError, RecursionError) as error:
        raise InputError(f"the image records are not JSON: {error}") from None
    is_whole = isinstance(records, list) and len(records) == images.size
    if not (is_whole and all(isinstance(record, dict) for record in records)):
        raise InputError(f"there must be an image record for each of the {images.size} images")
    return records


def _store_table(contents: Contents, name: str, table: Columns) -> dict[str, object]:
    """Store each field's arrays, and describe the table. A malformed field was not used."""
    described: dict[str, dict[str, object]] = {}
    for field, column in table.columns.items():
        if field in table.faults:
            continue
        described[field], arrays = _split_column(column)
        if len(missing := table.missing.get(field, ())):
            arrays["missing"] = np.asarray(missing)
        contents.arrays.update({f"{name}/fields/{field}/{part}": arrays[part] for part in arrays})
    return {"rows": table.size, "fields": described}


def _split_column(column: Column) -> tuple[dict[str, object], dict[str, Array]]:
    """Return what the document says of a column, and its arrays."""
    if isinstance(column, Ids):
        values = np.asarray(column.values) if _are_integers(column.values) else None
        if values is None or values.dtype.kind != "i":
            return {"ids": column.values}, {"codes": _narrowed(column.codes)}
        return {}, {"codes": _narrowed(column.codes), "ids": _narrowed(values)}
    if isinstance(column, Lists):
        stored, lengths = column.stored, _narrowed(column.lengths)
        if isinstance(stored, Packed):
            return {"divisor": stored.divisor}, {"values": stored.scaled, "lengths": lengths}
        return {}, {"values": stored, "lengths": lengths}
    if isinstance(column, Masks):
        entries, numbers, text = column
        return {}, {"entries": _narrowed(entries), "numbers": np.asarray(numbers), "text": text}
    return {}, {"values": column}


def _restore_table(dataset: SavedResult, name: str, source: str) -> Columns:
    """Read the fields that this version knows. Any others were added later, and are left out."""
    table = dataset.section(name)
    rows = table.field("rows", int)
    if not 0 <= rows <= _MAX_ROWS:
        raise InputError(f"{name} cannot have {rows} rows")
    columns, missing = {}, {}
    for field in filter(KINDS.__contains__, table.field("fields", dict)):
        stored = table.section("fields").section(field)
        if stored.has_array("missing"):
            missing[field] = stored.array("missing", np.int64, within=range(rows))
        columns[field] = _restore_column(stored, KINDS[field], rows)
        if isinstance(ids := columns[field], Ids) and ids.codes.min(initial=0) < 0:
            missing[field] = np.flatnonzero(ids.codes < 0)
    if rows and not columns:
        raise InputError(f"{name} has no fields")
    return Columns(Origin(source, name), rows, columns, missing)


def _restore_column(stored: SavedResult, kind: str, rows: int) -> Column:
    if kind == "id":
        is_array = stored.has_array("ids")
        ids = stored.array("ids", np.int64).tolist() if is_array else stored.list_of("ids", Id)
        return Ids(stored.array("codes", np.int32, (rows,), within=range(-1, len(ids))), ids)
    if kind == "numbers":
        values = _restore_coordinates(stored)
        lengths = stored.array("lengths", np.int32, (rows,), within=range(len(values) + 1))
        if lengths.sum(dtype=np.int64) != len(values):
            raise InputError(f"the lengths of {stored.prefix} do not add up to its values")
        return Lists(values, lengths)
    if kind == "mask":
        entries = stored.array("entries", np.int64, (rows, 5))
        masks = Masks(entries, stored.array("numbers", np.float64), stored.array("text", np.uint8))
        if not _are_in_bounds(masks):
            raise InputError(f"a mask of {stored.prefix} reaches outside its data")
        return masks
    return stored.array("values", np.float64, (rows,))


def _restore_coordinates(stored: SavedResult) -> Coordinates:
    divisor = stored.field("divisor", int | float, None)
    if divisor is None:
        return stored.array("values", np.float64)
    scaled = stored.array("values", np.float32)
    if not (1 <= divisor <= _MAX_DIVISOR and np.isfinite(scaled).all()):
        raise InputError(f"{stored.prefix} must have finite values, and a divisor of at least 1")
    return Packed(scaled, float(divisor))


def _are_in_bounds(masks: Masks) -> bool:
    """Check what the core takes on trust from a reader: where each mask and each polygon lies."""
    form, _, _, begin, end = masks.entries.T
    size = np.where(form == COMPRESSED, len(masks.text), len(masks.numbers))
    is_valid = np.isin(form, range(COMPRESSED + 1)) & (begin >= 0) & (begin <= end) & (end <= size)
    is_polygon = form == POLYGONS
    return is_valid.all() and _are_polygons(
        np.asarray(masks.numbers), begin[is_polygon], end[is_polygon]
    )


def _are_polygons(numbers: Floats, begin: Array, end: Array) -> bool:
    """Walk the parts of all masks at once. Each is its length, and then so many coordinates."""
    while (is_unfinished := begin < end).any():
        begin, end = begin[is_unfinished], end[is_unfinished]
        lengths = numbers[begin]
        if not np.all((lengths >= 0) & (lengths < end - begin)):
            return False
        begin = begin + 1 + lengths.astype(np.int64)
    return True


def _are_integers(ids: Sequence[Id]) -> bool:
    return set(map(type, ids)) == {int}


def _narrowed(integers: Array) -> Array:
    """Return integers in the smallest signed type that holds them."""
    largest = max(-int(integers.min(initial=0)), int(integers.max(initial=0)))
    return integers.astype(np.min_scalar_type(-min(largest + 1, 2**63)), copy=False)
