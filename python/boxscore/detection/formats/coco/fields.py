"""The fields of COCO's layout, which are the same in a file and in memory."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from boxscore._core import reading
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import KINDS, Columns, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.rotation import with_rotated_boxes

SHAPES = ("bbox", "obb", "segmentation", "keypoints")
"""The large fields, which are read only when the geometry needs them."""

IF_NO_BOX = " if no bbox"
"""After the kind of a field, this has the field read only from records that have no box."""

_FLAGS = ("iscrowd", "is_group_of", "ignore", "difficult")
_SCALARS = ("image_id", "category_id", "score", "area", *_FLAGS)
IMAGE_LABELS = ("neg_category_ids", "not_exhaustive_category_ids", "crowdIndex")
"""What LVIS and CrowdPose say of each image."""
IMAGE_FIELDS = {name: KINDS[name] for name in ("id", "file_name", "width", "height", *IMAGE_LABELS)}


def annotation_fields(shapes: Collection[str]) -> dict[str, str]:
    """Return the kind of each field to read from annotations, given the shapes that are needed."""
    fields = {name: KINDS[name] for name in (*_SCALARS, *shapes)}
    if "keypoints" in shapes:
        fields["num_keypoints"] = KINDS["num_keypoints"]
    if "bbox" in shapes:
        fields["attributes"] = KINDS["attributes"]
        # As in pycocotools, a record without a box gets that of its mask or its keypoints.
        for name in "segmentation", "keypoints":
            fields.setdefault(name, KINDS[name] + IF_NO_BOX)
    return fields


def result_fields(shapes: Collection[str]) -> dict[str, str]:
    """Return the same for a bare list, in which Ultralytics adds `file_name` and `poly`."""
    fields = annotation_fields(shapes)
    fields["file_name"] = KINDS["file_name"]
    if "obb" in shapes:
        fields["poly"] = KINDS["poly"]
    return fields


def read_records(records: list[Any], fields: Mapping[str, str], origin: Origin) -> Columns:
    """Read a list of dicts into columns. `fields` gives the kind of each field to read."""
    try:
        return Columns.from_core(reading.read_records(records, fields, origin.section), origin)
    except InputError as error:
        raise InputError(f"{origin.source}: {error}") from None


def make_dataset(
    source: str,
    annotations: Columns | None,
    images: Columns | None,
    categories: object,
    shapes: Collection[str],
) -> Dataset:
    """Make a dataset of COCO's three sections. An empty list of images or categories is dropped."""
    if annotations is None:
        raise InputError(
            f"{source}: has no annotations. COCO ground truth is an object with images, "
            "annotations and categories; results are a list of records"
        )
    if "poly" in annotations.columns and not any(name in annotations.columns for name in SHAPES):
        annotations = _rename_poly_to_obb(annotations)
    if "obb" in shapes and "obb" not in annotations:
        annotations = with_rotated_boxes(annotations)
    if images is not None and images.size == 0:
        images = None
    return Dataset(annotations, images, _read_categories(source, categories))


def _read_categories(source: str, categories: object) -> list[dict[str, Any]] | None:
    """Copy the categories, with their ids read by the same rules as those of the annotations."""
    if categories is None:
        return None
    if not isinstance(categories, list | tuple):
        raise InputError(f"{source}: categories must be a list, got {type(categories).__name__}")
    columns = read_records(list(categories), {"id": "id"}, Origin(source, "categories"))
    pairs = zip(categories, columns.ids("id").tolist(), strict=True)
    return [{**category, "id": category_id} for category, category_id in pairs] or None


def _rename_poly_to_obb(annotations: Columns) -> Columns:
    def rename(by_field: Mapping[str, Any]) -> dict[str, Any]:
        return {"obb" if name == "poly" else name: entry for name, entry in by_field.items()}

    return Columns(
        annotations.origin,
        annotations.size,
        rename(annotations.columns),
        rename(annotations.missing),
        rename(annotations.faults),
    )


def columns_of_frame(frame: Any) -> dict[str, Any]:
    """Return the columns of a data frame of any library, by name."""
    names = getattr(frame, "column_names", frame.columns)
    return {name: frame[name] for name in names}


def check_float_ids(
    ids: Array, given_type: object, name: str, record_of: Callable[[int], str]
) -> None:
    """Raise InputError if ids are too large for their float type, which then merges neighbors."""
    if ids.dtype.kind != "f":
        return
    bits = 8 if "bfloat16" in str(given_type) else np.finfo(ids.dtype).nmant + 1
    if (is_rounded := abs(ids) >= 2**bits).any():
        raise InputError(
            f"{record_of(int(is_rounded.argmax()))}: {name} is {given_type}, which cannot tell ids "
            f"from {2**bits} on apart; give them as integers or in a wider type"
        )
