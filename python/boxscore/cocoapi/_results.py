"""What `loadRes` makes of results: columns at once, and dicts with derived fields when touched."""

import copy
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from boxscore._core import geometries, snapshots
from boxscore._utils.arrays import Array, to_numpy
from boxscore._utils.errors import InputError
from boxscore.cocoapi import mask
from boxscore.cocoapi._columns import CocoColumns
from boxscore.cocoapi._sealed import MismatchError, Sealed, decode, parse, read_file, with_indexes
from boxscore.detection.data.columns import KINDS, Columns, Origin
from boxscore.detection.formats.coco import load_coco
from boxscore.detection.formats.fields import records_table
from boxscore.detection.formats.memory import load_from_memory

Record = dict[str, Any]
_KINDS = ("bbox", "segmentation", "keypoints")
"""The first of these that the first result has is the shape that gives all their areas."""
_FIELDS = {name: KINDS[name] for name in ("image_id", "category_id", "score", *_KINDS)}
_LARGEST: dict[type, float] = {
    **{kind: float(np.finfo(kind).max) for kind in (np.float16, np.float32)},
    **{kind: np.iinfo(kind).max for kind in (np.int8, np.uint8, np.int16, np.uint16, np.int32)},
}


class SealedResults(Sealed):
    def __init__(
        self, results: Any, image_ids: Collection[Any], sections: Callable[[], dict[str, Any]]
    ) -> None:
        """`sections` gives the ground truth's info, images and categories as they are now."""
        self._sections = sections
        table, self._records, holds_arrays = _read(results)
        _check_images(table, image_ids)
        self._origin = table.origin
        self._kind = next((name for name in _KINDS if _first_has(table, name)), None)
        if self._kind and (lacking := table.lacking(self._kind)).size:
            raise table.error(lacking[0], f"the field {self._kind} is missing or empty")
        is_computed = holds_arrays and self._kind in ("bbox", "keypoints")
        precisions = _precisions(results, self._kind) if is_computed else {np.float64}
        ready = _with_derived_columns(table, self._kind, precisions)
        self._ready = CocoColumns(ready, ids=range(1, table.size + 1)) if ready else None

    def _columns(self, iou_type: str) -> CocoColumns | None:
        if (
            self._ready
            and iou_type == "segm"
            and self._ready.annotations.lacking("segmentation").size
        ):
            return None  # boxes stand in for masks
        return self._ready

    def _open(self) -> dict[str, Any]:
        sections, records = self._sections(), self._records()
        images = sections.get("images", [])
        dataset = {"info": sections.get("info", {}), "images": images}
        if records and self._kind is None:  # captions
            described = {record["image_id"] for record in records}
            dataset["images"] = [image for image in images if image["id"] in described]
        else:
            dataset["categories"] = sections.get("categories", [])

        derive = _DERIVATIONS[self._kind]
        by_id = {image["id"]: image for image in images} if self._kind == "segmentation" else {}
        for row, record in enumerate(records):
            try:
                derive(record, row + 1, by_id)
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"{self._origin.of(row)}: like the first result, it needs a valid {self._kind} "
                    f"({type(error).__name__}: {error})"
                ) from None
        tables = with_indexes({**dataset, "annotations": records})
        del self._records, self._sections, self._ready
        return tables


def sections_of_dataset(dataset: Mapping[str, Any]) -> Callable[[], dict[str, Any]]:
    """As in pycocotools, the images' dicts are shared, and the rest is copied."""
    copied = {key: dataset[key] for key in ("info", "categories") if key in dataset}
    frozen = snapshots.freeze([copied], _detach)
    return partial(_thaw_sections, frozen, [*dataset.get("images", ())])


def _thaw_sections(frozen: tuple[Array, list[Any]], images: list[Record]) -> dict[str, Any]:
    return {**snapshots.thaw(*frozen)[0], "images": images}


def records_of_rows(rows: Array) -> list[Record]:
    return [
        {"image_id": int(image), "bbox": [x, y, w, h], "score": score, "category_id": int(category)}
        for image, x, y, w, h, score, category in rows
    ]


def _read(results: Any) -> tuple[Columns, Callable[[], list[Record]], bool]:
    """The columns, a way to new dicts of what `results` holds now, and whether it has arrays."""
    if isinstance(results, str | os.PathLike):
        content, name = read_file(results), os.fsdecode(results)
        table = load_coco(content.data, name, _KINDS).annotations
        if table.origin.section != "records":
            raise MismatchError(f"{name}: results must be a list of records, got an object")
        return table, partial(_parse_file, content, name), False
    if isinstance(results, np.ndarray):
        table = load_from_memory(results, "results", _KINDS).annotations
        return table, partial(records_of_rows, results.copy()), True
    if not isinstance(results, list | tuple) or (results and not isinstance(results[0], Mapping)):
        raise MismatchError(
            f"results must be a path, a list of dicts or an (N, 7) array, got {results!r:.60}"
        )
    records = results if isinstance(results, list) else [*results]
    table = records_table(records, _FIELDS, Origin("results", "records"))
    tape, objects = snapshots.freeze(records, _detach)
    is_plain = {str, bytes, int, bool, type(None)}.issuperset(map(type, objects))
    return table, partial(snapshots.thaw, tape, objects), not is_plain


def _precisions(results: Any, kind: Any) -> set[Any]:
    """The types in which pycocotools would compute with these shapes. Integers are exact."""
    shapes = [results] if isinstance(results, np.ndarray) else map(itemgetter(kind), results)
    examples = {
        getattr(part, "dtype", None): part
        for shape in shapes
        for part in ([shape] if hasattr(shape, "dtype") else shape[:4])
    }
    found = (to_numpy(part).dtype.type for part in examples.values())
    return {each if each in (np.float32, np.float16) else np.float64 for each in found}


def _parse_file(content: Array, name: str) -> list[Record]:
    return parse(decode(content, name), name)


def _detach(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {key: _detach(member) for key, member in value.items()}
    # A tensor hashes by identity, so as an id it would find no image.
    return to_numpy(value).copy()[()] if hasattr(value, "shape") else copy.copy(value)


def _check_images(table: Columns, known: Collection[Any]) -> None:
    ids = table.ids("image_id")
    for code, value in enumerate(ids.values):
        if value not in known:
            twins = [other for other in known if str(other) == str(value)]
            raise MismatchError(
                "Results do not correspond to current coco set. "
                f"{table.origin.of(ids.first_row(code))}: image_id {value!r} is not among the "
                "images of the ground truth"
                + (f", which has {twins[0]!r}: text and numbers are different ids" if twins else "")
            )


def _first_has(table: Columns, name: str) -> bool:
    return name in table and 0 not in table.lacking(name)[:1]


def _with_derived_columns(table: Columns, kind: str | None, precisions: set[Any]) -> Columns | None:
    """The columns that the dicts would give, or None for results too irregular to say.

    Without an area, a detection is sized by its box, or else its mask, or else its keypoints.
    """
    columns = {name: column for name, column in table.columns.items() if name != "area"}
    if kind is None:
        return None if table.size else table
    if kind == "bbox":
        if (columns["bbox"].lengths != 4).any() or len(precisions) > 1:
            return None
        areas, _ = geometries.measure_boxes(columns["bbox"].values.reshape(-1, 4))
        (precision,) = precisions
        if precision in _LARGEST:
            fits = areas <= _LARGEST[precision]
            areas[fits] = areas[fits].astype(precision)
        columns["area"] = areas
    elif precisions != {np.float64} or any(name in table for name in _KINDS[: _KINDS.index(kind)]):
        return None
    missing, faults = (
        {name: entry for name, entry in notes.items() if name != "area"}
        for notes in (table.missing, table.faults)
    )
    return replace(table, columns=columns, missing=missing, faults=faults)  # type: ignore[arg-type]


def _area(width: Any, height: Any) -> Any:
    """In the sides' own type, as in pycocotools, unless it overflows there."""
    for side in width, height:
        if type(side) in _LARGEST and float(width) * float(height) > _LARGEST[type(side)]:
            return float(width) * float(height)
    return width * height


def _derive_from_box(record: Record, number: int, _: Mapping[Any, Record]) -> None:
    x, y, width, height = record["bbox"][:4]
    if "segmentation" not in record:
        right, bottom = x + width, y + height
        record["segmentation"] = [[x, y, x, bottom, right, bottom, right, y]]
    record["area"] = 0 if width < 0 or height < 0 else _area(width, height)
    record["id"] = number
    record["iscrowd"] = 0


def _derive_from_mask(record: Record, number: int, images: Mapping[Any, Record]) -> None:
    rle = as_rle(record["segmentation"], images[record["image_id"]])
    record["area"] = mask.area(rle)
    if "bbox" not in record:
        record["bbox"] = mask.toBbox(rle)
    record["id"] = number
    record["iscrowd"] = 0


def _derive_from_keypoints(record: Record, number: int, _: Mapping[Any, Record]) -> None:
    xs, ys = record["keypoints"][0::3], record["keypoints"][1::3]
    x, y = min(xs), min(ys)
    width, height = max(xs) - x, max(ys) - y
    record.update(area=_area(width, height), id=number, bbox=[x, y, width, height])


def _derive_from_caption(record: Record, number: int, _: Mapping[Any, Record]) -> None:
    record["id"] = number


_DERIVATIONS = {
    "bbox": _derive_from_box,
    "segmentation": _derive_from_mask,
    "keypoints": _derive_from_keypoints,
    None: _derive_from_caption,
}


def as_rle(segmentation: Any, image: Mapping[str, Any]) -> Any:
    if not isinstance(segmentation, Mapping):
        return mask.merge(mask.frPyObjects(segmentation, image["height"], image["width"]))
    if isinstance(segmentation["counts"], str | bytes):
        return segmentation
    return mask.frPyObjects(segmentation, *segmentation["size"])
