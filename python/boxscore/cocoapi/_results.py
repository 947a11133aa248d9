"""What `loadRes` makes of results: columns at once, and dicts when they are read."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._core import geometries
from boxscore._utils.arrays import Array, to_numpy
from boxscore._utils.errors import InputError
from boxscore.cocoapi._coercion import coerced_annotation, column_id, is_regular
from boxscore.cocoapi._columns import CocoColumns, take_rows
from boxscore.cocoapi._derived import LARGEST_VALUES, add_derived_fields
from boxscore.cocoapi._lazy import DictSections, FileSections, LazyTables, build_tables
from boxscore.cocoapi._snapshots import FileSnapshot, RecordSnapshot
from boxscore.cocoapi._types import JsonObject, MismatchError
from boxscore.detection.data.columns import KINDS, Columns, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import unknown_id_cause
from boxscore.detection.formats.coco.fields import read_records
from boxscore.detection.formats.coco.memory import load_from_memory
from boxscore.detection.formats.coco.reader import load_coco

ResultsLike: TypeAlias = str | os.PathLike[str] | Sequence[Mapping[str, Any]] | Array
ChooseRows: TypeAlias = Callable[[Columns], Array]
"""Takes the results, and gives the rows of those to keep, in rising order."""

_SHAPES = ("bbox", "segmentation", "keypoints")
"""As in pycocotools, the first of these that the first result has gives the areas of all."""


class _Source(NamedTuple):
    """Results as they were when `loadRes` was called."""

    columns: Columns
    restore: Callable[[], list[JsonObject]]
    """Builds new dicts."""
    holds_numpy: bool = False


class LazyResults(LazyTables):
    """The tables of the `COCO` that `loadRes` returns.

    Args:
        results: A path, a list of dicts, or an (N, 7) array.
        image_ids: The images of the ground truth.
        sections: The ground truth's info, images and categories.
        choose_rows: If given, only the results that it chooses are kept.
        extra_fields: The fields that are read beside COCO's.
    """

    def __init__(
        self,
        results: ResultsLike,
        image_ids: Collection[Any],
        sections: FileSections | DictSections,
        choose_rows: ChooseRows | None = None,
        extra_fields: tuple[str, ...] = (),
    ) -> None:
        columns, self._restore, holds_numpy = _read(results, extra_fields)
        self._sections, self._origin = sections, columns.origin
        needs_coercion = not is_regular(columns, "bbox" if "bbox" in columns else "segm")
        if needs_coercion:
            coerced = [coerced_annotation(result, "segm") for result in self._restore()]
            columns = read_records(coerced, _fields(extra_fields), columns.origin)
        _check_images(columns, image_ids)
        if choose_rows and len(rows := choose_rows(columns)) < columns.size:
            columns = take_rows(columns, rows)
            self._restore = partial(_restore_rows, self._restore, rows)
        self._shape = _measured_shape(columns)

        self._ready: CocoColumns | None = None
        if not needs_coercion:
            dtypes = _arithmetic_types(results, self._shape) if holds_numpy else {np.float64}
            if (derived := _with_areas(columns, self._shape, dtypes)) is not None:
                self._ready = CocoColumns(Dataset(derived), range(1, columns.size + 1))

    def _columns(self, iou_type: str) -> CocoColumns | None:
        if self._ready is None or iou_type != "segm":
            return self._ready
        # Only the dicts have the rectangles that stand in for missing masks.
        annotations = self._ready.dataset.annotations
        has_masks = is_regular(annotations, "segm") and not annotations.lacking("segmentation").size
        return self._ready if has_masks else None

    def _build_tables(self) -> dict[str, Any]:
        sections, results = self._sections.restore(), self._restore()
        images = sections.get("images", [])
        dataset = {"info": sections.get("info", {}), "images": images}
        if results and self._shape is None:  # They are captions.
            described = {result["image_id"] for result in results}
            dataset["images"] = [image for image in images if image["id"] in described]
        else:
            dataset["categories"] = sections.get("categories", [])

        add_derived_fields(results, self._shape, images, self._origin)
        tables = build_tables({**dataset, "annotations": results})
        del self._restore, self._sections, self._ready
        return tables


def rows_as_results(rows: Array) -> list[JsonObject]:
    """Turn the rows of an (N, 7) array into dicts."""
    return [
        {"image_id": int(image), "bbox": [x, y, w, h], "score": score, "category_id": int(category)}
        for image, x, y, w, h, score, category in rows
    ]


def rows_as_columns(rows: Array) -> Columns:
    """Read an (N, 7) array. An id that is not a whole number is an error."""
    try:
        widened = rows if rows.dtype.kind in "iu" else rows.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"results must be an array of numbers: {error}") from None
    columns = load_from_memory(widened, "results", _SHAPES).annotations
    for name in "image_id", "category_id":
        columns.ids(name)
    return columns


def check_id_precision(used: Array, name: str, list_known: Callable[[], list[Any]]) -> None:
    """Raise an error if a float type has rounded a known id to one of those that are `used`."""
    if used.dtype not in (np.float16, np.float32):
        return
    first_inexact = 2 ** (np.finfo(used.dtype).nmant + 1)
    if not (abs(used) >= first_inexact).any():
        return
    known = np.array([each for each in list_known() if isinstance(each, int | np.integer)], float)
    with np.errstate(over="ignore"):
        rounded = known.astype(used.dtype)
    is_lost = (rounded != known) & np.isin(rounded, used)
    if is_lost.any():
        raise InputError(
            f"results: {name} is {used.dtype}, which rounds the id {known[is_lost][0]:.0f} to "
            f"{rounded[is_lost][0]:.0f}. Give the array as float64"
        )


def _fields(extra_fields: tuple[str, ...]) -> dict[str, str]:
    names = ("image_id", "category_id", "score", *_SHAPES, *extra_fields)
    return {name: KINDS[name] for name in names}


def _restore_rows(restore: Callable[[], list[JsonObject]], rows: Array) -> list[JsonObject]:
    results = restore()
    return [results[row] for row in rows.tolist()]


def _read(results: ResultsLike, extra_fields: tuple[str, ...]) -> _Source:
    if isinstance(results, str | os.PathLike):
        file = FileSnapshot.take(results)
        columns = load_coco(file.content.data, file.name, (*_SHAPES, *extra_fields)).annotations
        if columns.origin.section != "records":
            raise MismatchError(f"{file.name}: results must be a list of records, got an object")
        return _Source(_without_area(columns), file.restore)
    if isinstance(results, np.ndarray):
        return _Source(rows_as_columns(results), partial(rows_as_results, results.copy()), True)
    if not isinstance(results, list | tuple) or (results and not isinstance(results[0], Mapping)):
        raise MismatchError(
            f"results must be a path, a list of dicts or an (N, 7) array, got {results!r:.60}"
        )
    records = results if isinstance(results, list) else list(results)
    columns = read_records(records, _fields(extra_fields), Origin("results", "records"))
    snapshot = RecordSnapshot.take(records)
    return _Source(columns, snapshot.restore, not snapshot.is_plain)


def _without_area(columns: Columns) -> Columns:
    """Drop the field that `loadRes` overwrites."""

    def others(by_field: Mapping[str, Any]) -> dict[str, Any]:
        return {name: entry for name, entry in by_field.items() if name != "area"}

    return replace(
        columns,
        columns=others(columns.columns),
        missing=others(columns.missing),
        faults=others(columns.faults),
    )


def _check_images(columns: Columns, image_ids: Collection[Any]) -> None:
    """Raise pycocotools' error, with the record and the id, if a result's image is unknown."""
    ids = columns.ids("image_id")
    if all(map(image_ids.__contains__, ids.values)):
        return
    known = {column_id(value) for value in image_ids}
    if unknown := [value for value in ids.values if value not in known]:
        record = columns.origin.of(ids.first_row(ids.values.index(unknown[0])))
        cause = unknown_id_cause("image_id", unknown, known, "the ground truth")
        raise MismatchError(f"Results do not correspond to current coco set. {record}: {cause}")


def _measured_shape(columns: Columns) -> str | None:
    """Return the field that gives the areas, after checking that every result has it."""
    for name in _SHAPES:
        if name not in columns:
            continue
        lacking = columns.lacking(name)
        if lacking.size == 0:
            return name
        if lacking[0] > 0:
            raise columns.error(lacking[0], f"the field {name} is missing or empty")
    return None


def _arithmetic_types(results: Any, shape: str | None) -> set[Any]:
    """Return the types in which pycocotools would compute the areas, with float64 for wide ones."""
    if shape not in ("bbox", "keypoints"):
        return {np.float64}
    shapes = [results] if isinstance(results, np.ndarray) else [each[shape] for each in results]
    example_by_dtype = {
        getattr(value, "dtype", None): value
        for numbers in shapes
        for value in ([numbers] if hasattr(numbers, "dtype") else numbers[:4])
    }
    dtypes = {to_numpy(example).dtype.type for example in example_by_dtype.values()}
    return {dtype if dtype in LARGEST_VALUES else np.float64 for dtype in dtypes}


def _with_areas(columns: Columns, shape: str | None, dtypes: set[Any]) -> Columns | None:
    """Return columns that score as the dicts would, or None if the areas need the dicts."""
    if shape is None:
        return None if columns.size else columns
    if shape != "bbox":
        # The engine sizes a detection by the first shape that it has, in float64.
        has_earlier_shape = any(name in columns for name in _SHAPES[: _SHAPES.index(shape)])
        return None if has_earlier_shape or dtypes != {np.float64} else columns

    boxes = columns.columns["bbox"]
    if len(dtypes) > 1 or (boxes.lengths != 4).any():
        return None
    areas = geometries.measure_boxes(boxes.stored.reshape(-1, 4))
    (dtype,) = dtypes
    if dtype in LARGEST_VALUES:
        if (areas > LARGEST_VALUES[dtype]).any():
            return None
        areas = areas.astype(dtype).astype(np.float64)
    return replace(columns, columns={**columns.columns, "area": areas})
