"""COCO JSON: ground truth, or a list of results."""

import json
import os
import stat
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from boxscore._core import reading
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Columns, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.fields import (
    IMAGE_FIELDS,
    SHAPES,
    annotation_fields,
    assemble,
    lacks_boxes,
    list_fields,
)
from boxscore.detection.formats.memory import load_from_memory
from boxscore.detection.formats.names import Names, as_categories, read_names

_IN_PIXELS = {"area", *SHAPES} - {"bbox"}


def read_coco(
    source: Any, *, names: Names | None = None, normalized: bool | None = None
) -> Dataset:
    """Read COCO ground truth or results once, for any number of calls of `evaluate`.

    Args:
        source: A path, the bytes of a file, or the same data in memory in any form that `evaluate`
            takes. Later changes to it do not reach the dataset.
        names: The names of the classes, if the source lists no categories.
        normalized: Whether boxes are fractions of the image's size. If so, only boxes are kept.
    """
    dataset = load_coco(source, "source", ["bbox"] if normalized else SHAPES)
    table = dataset.annotations
    if normalized:
        kept = {name: table.columns[name] for name in table.columns.keys() - _IN_PIXELS}
        table = replace(table, columns=kept)
    categories = dataset.categories or as_categories(read_names(names))
    return replace(dataset, annotations=table, categories=categories, normalized=normalized)


def load_coco(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    if isinstance(source, bytes | bytearray | memoryview):
        return _read(memoryview(source).cast("B"), name, shapes)
    if not isinstance(source, str | os.PathLike):
        return load_from_memory(source, name, shapes)
    with open(source, "rb") as stream:
        status = os.fstat(stream.fileno())
        # Threads read a file at their own offsets. A pipe can only be read through.
        content = (
            (stream.fileno(), status.st_size) if stat.S_ISREG(status.st_mode) else stream.read()
        )
        return _read(content, os.fsdecode(source), shapes)


def _read(
    content: bytes | memoryview | tuple[int, int], source: str, shapes: Collection[str]
) -> Dataset:
    fields = annotation_fields(shapes)
    try:
        tables = {"": list_fields(shapes), "annotations": fields, "images": IMAGE_FIELDS}
        found = reading.read_json(content, tables, {"categories"})
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    try:
        categories = json.loads(found.get("categories", b"null"))
    except ValueError as error:
        raise InputError(f"{source}: categories must be UTF-8 JSON: {error}") from None

    def table(key: str) -> Columns | None:
        origin = Origin(source, key or "records")
        return Columns.from_core(found[key], origin) if key in found else None

    dataset = assemble(source, table("") or table("annotations"), table("images"), categories)
    if lacks_boxes(dataset.annotations, shapes):
        return _read(content, source, [*SHAPES, *shapes])
    return dataset
