"""COCO JSON: ground truth, or results as a list or as JSON Lines."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from boxscore._core import reading
from boxscore._utils.errors import InputError
from boxscore._utils.files import HEAD_BYTES, content_suffix, is_gzip, read_bytes, read_head
from boxscore.detection.data.columns import Columns, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.fields import (
    IMAGE_FIELDS,
    SHAPES,
    annotation_fields,
    make_dataset,
    result_fields,
)
from boxscore.detection.formats.coco.memory import load_from_memory

if TYPE_CHECKING:
    from boxscore._utils.class_names import Names

_PIXEL_FIELDS = ("area", "obb", "segmentation", "keypoints")
"""The fields that cannot be used with normalized boxes."""
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_NEXT_RECORD = re.compile(rb"\}(?=[ \t]*[\r\n]\s*\{)")
"""The end of a record of JSON Lines that another follows. In plain JSON, a comma would be next."""


def read_coco(
    source: object, *, names: "Names | None" = None, normalized: bool | None = None
) -> Dataset:
    """Read COCO ground truth or results once, for any number of calls of `evaluate`.

    Args:
        source: A path, the bytes of a file, or the same data in memory in any form that `evaluate`
            takes. Later changes to it do not reach the dataset.
        names: The names of the classes, if the source lists no categories.
        normalized: Whether boxes are fractions of the image's size. If so, only boxes are kept.

    Returns:
        The annotations, with the images and categories if the source lists them.

    Raises:
        InputError: If the source is not valid JSON, or does not have COCO's layout. The value of a
            field is checked only when `evaluate` needs it.

    >>> read_coco(b'[{"image_id": 1, "category_id": 0, "bbox": [0, 0, 4, 2]}]', names=["cat"])
    <Dataset source: 1 annotations, 1 categories>
    """
    from boxscore.detection.formats.common.names import as_categories, read_names

    shapes = ["bbox"] if normalized else SHAPES
    dataset = load_coco(source, "source", (*shapes, "id"))
    annotations = dataset.annotations
    if normalized:
        columns = annotations.columns
        kept = {name: columns[name] for name in columns if name not in _PIXEL_FIELDS}
        annotations = replace(annotations, columns=kept)
    categories = dataset.categories or as_categories(read_names(names))
    return replace(dataset, annotations=annotations, categories=categories, normalized=normalized)


def load_coco(source: object, name: str, shapes: Collection[str]) -> Dataset:
    """Read a COCO file or COCO data in memory. The arguments are those of `load`."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _parse(memoryview(source).cast("B"), name, shapes)
    if not isinstance(source, str | os.PathLike):
        return load_from_memory(source, name, shapes)
    path = os.fsdecode(source)
    head = read_head(path)
    try:
        dataset = _read_file(path, head, shapes)
        if len(dataset) and not dataset.annotations.columns.keys() & {"image_id", "category_id"}:
            dataset.annotations.ids("image_id")  # raises, since these are not COCO's records
    except InputError:
        from boxscore.detection.formats.coco.other_tools import describe_other_format

        if description := describe_other_format(head):
            raise InputError(f"{path}: {description}") from None
        raise
    return dataset


def _read_file(path: str, head: bytes, shapes: Collection[str]) -> Dataset:
    """Read a file or a pipe of JSON or JSON Lines. `head` is its start, unless it is a pipe."""
    is_named_lines = content_suffix(path) in _LINES_SUFFIXES
    if os.path.isfile(path) and not (is_gzip(path) or is_named_lines or _NEXT_RECORD.search(head)):
        with open(path, "rb") as stream:  # threads read it at their own offsets
            return _parse((stream.fileno(), os.fstat(stream.fileno()).st_size), path, shapes)
    content = read_bytes(path).removeprefix(BOM_UTF8)
    is_lines = is_named_lines or _NEXT_RECORD.search(content, 0, HEAD_BYTES)
    if is_lines and not content[:HEAD_BYTES].lstrip().startswith(b"["):
        # The lines keep their numbers, for messages.
        content = b"[%b]" % _NEXT_RECORD.sub(b"},", content)
    return _parse(content, path, shapes)


def _parse(
    content: bytes | memoryview | tuple[int, int], source: str, shapes: Collection[str]
) -> Dataset:
    """Parse JSON that is in memory, or in an open file given by its descriptor and size."""
    bare_list = ""  # the core's name for a document that is one list of results
    fields = {
        bare_list: result_fields(shapes),
        "annotations": annotation_fields(shapes),
        "images": IMAGE_FIELDS,
    }
    try:
        sections = reading.read_json(content, fields, {"categories", "images"})
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    try:
        categories = json.loads(sections.get("categories", b"null"))
    except ValueError as error:
        raise InputError(f"{source}: categories must be UTF-8 JSON: {error}") from None

    def section(key: str) -> Columns | None:
        if key not in sections:
            return None
        return Columns.from_core(sections[key], Origin(source, key or "records"))

    annotations = section(bare_list) or section("annotations")
    dataset = make_dataset(source, annotations, section("images"), categories, shapes)
    return replace(dataset, image_source=sections.get("images as text"))
