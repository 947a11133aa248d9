"""The parts of COCO's layout that are the same in a file and in memory."""

from collections.abc import Collection, Mapping
from typing import Any

from boxscore._core import reading
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import KINDS, Columns, Origin
from boxscore.detection.data.dataset import Dataset

SHAPES = ("bbox", "obb", "segmentation", "keypoints")
"""The bulky fields, which are read only where they are needed."""

_SCALARS = ("image_id", "category_id", "score", "area", "iscrowd", "ignore", "difficult")
IMAGE_FIELDS = {
    name: KINDS[name]
    for name in (
        "id",
        "file_name",
        "width",
        "height",
        "neg_category_ids",
        "not_exhaustive_category_ids",
    )
}


def annotation_fields(shapes: Collection[str]) -> dict[str, str]:
    counts = ["num_keypoints"] if "keypoints" in shapes else []
    return {name: KINDS[name] for name in (*_SCALARS, *shapes, *counts)}


def list_fields(shapes: Collection[str]) -> dict[str, str]:
    """Those of a bare list. Ultralytics names each image's file, and calls corners `poly`."""
    corners = {"poly": KINDS["poly"]} if "obb" in shapes else {}
    return {**annotation_fields(shapes), "file_name": KINDS["file_name"], **corners}


def records_table(records: list[Any], fields: Mapping[str, str], origin: Origin) -> Columns:
    """Read a list of dicts."""
    raw = reading.read_records(records, fields, f"{origin.source}: {origin.section}")
    return Columns.from_core(raw, origin)


def assemble(
    source: str, annotations: Columns | None, images: Columns | None, categories: Any
) -> Dataset:
    """Make a dataset of the three sections. An empty list counts as no list."""
    if annotations is None:
        raise InputError(
            f"{source}: has no annotations. COCO ground truth is an object with images, "
            "annotations and categories; results are a list of records"
        )
    if "poly" in annotations.columns and not annotations.columns.keys() & SHAPES:
        annotations = _with_poly_as_obb(annotations)
    images = images if images and images.size else None
    if categories is None:
        return Dataset(annotations, images)
    if not isinstance(categories, list | tuple):
        raise InputError(f"{source}: categories must be a list, got {type(categories).__name__}")
    codes, ids = records_table([*categories], {"id": "id"}, Origin(source, "categories")).ids("id")
    listed = [
        {**category, "id": ids[code]} for category, code in zip(categories, codes, strict=True)
    ]
    return Dataset(annotations, images, listed or None)


def _with_poly_as_obb(table: Columns) -> Columns:
    def renamed(by_field: Mapping[str, Any]) -> dict[str, Any]:
        return {"obb" if name == "poly" else name: entry for name, entry in by_field.items()}

    parts = map(renamed, (table.columns, table.missing, table.faults))
    return Columns(table.origin, table.size, *parts)


def lacks_boxes(annotations: Columns, shapes: Collection[str]) -> bool:
    """Whether boxes must come from other shapes, which were passed over and so need reading."""
    return (
        "bbox" in shapes and "segmentation" not in shapes and annotations.lacking("bbox").size > 0
    )
