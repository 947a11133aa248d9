"""COCO JSON: ground truth, or a list of results."""

import json
import os
import stat
from collections.abc import Collection
from typing import Any

from boxscore._core import reading
from boxscore.detection.columns import Origin, Table
from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.fields import (
    IMAGE_FIELDS,
    SHAPES,
    annotation_fields,
    assemble,
    lacks_boxes,
)
from boxscore.detection.formats.memory import load_from_memory
from boxscore.errors import InputError

JSON_SOURCES = (str, os.PathLike, bytes, bytearray, memoryview)


def read_coco(source: Any) -> Dataset:
    """Read COCO ground truth or results once, for any number of calls of `evaluate`.

    `source` is a path, the bytes of a file, or the same data in memory in any form that `evaluate`
    takes. Later changes to it do not reach the dataset.
    """
    load = load_coco if isinstance(source, JSON_SOURCES) else load_from_memory
    return load(source, "source", SHAPES)


def load_coco(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    if not isinstance(source, str | os.PathLike):
        return _read(memoryview(source).cast("B"), name, shapes)
    with open(source, "rb") as stream:
        status = os.fstat(stream.fileno())
        # Threads read a file at their own offsets. A pipe can only be read through.
        content = (
            (stream.fileno(), status.st_size) if stat.S_ISREG(status.st_mode) else stream.read()
        )
        return _read(content, os.fsdecode(source), shapes)


def _read(content: bytes | memoryview | tuple[int, int], source: str, shapes: Collection[str]) -> Dataset:
    fields = annotation_fields(shapes)
    try:
        tables = {"": fields, "annotations": fields, "images": IMAGE_FIELDS}
        found = reading.read_json(content, tables, {"categories"})
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    try:
        categories = json.loads(found.get("categories", b"null"))
    except ValueError as error:
        raise InputError(f"{source}: categories must be UTF-8 JSON: {error}") from None

    def table(key: str) -> Table | None:
        origin = Origin(source, key or "records")
        return Table.from_core(found[key], origin) if key in found else None

    dataset = assemble(source, table("") or table("annotations"), table("images"), categories)
    if lacks_boxes(dataset.annotations, shapes):
        return _read(content, source, SHAPES)
    return dataset
