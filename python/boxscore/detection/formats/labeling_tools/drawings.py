"""The shapes that people draw in a labeling tool, and the objects that they make up."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore import masks
from boxscore._utils.errors import warn
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Columns
from boxscore.detection.formats.coco.fields import SHAPES, annotation_fields, read_records
from boxscore.detection.formats.common.lines import FileOrigin
from boxscore.detection.formats.common.names import named_classes
from boxscore.detection.formats.labeling_tools.outlines import Outline


class Shape(NamedTuple):
    """A shape in an image. `outline` is None for a kind that has no area, such as a line."""

    image: str
    label: str
    kind: str
    outline: Outline | None
    group: str | None
    fields: Mapping[str, Any]
    """Further fields of its record, such as `score`."""
    file: int
    position: int


def object_columns(
    source: PathLike, paths: Sequence[str], shapes: Sequence[Shape], names: Mapping[int, str]
) -> Columns:
    """Make the annotations of the objects that `shapes`, from the files `paths`, make up."""
    if left_out := Counter(shape.kind for shape in shapes if shape.outline is None):
        kinds = ", ".join(f"{count} of the kind {kind!r}" for kind, count in left_out.items())
        warn(f"{source}: shapes that enclose no area are not scored: {kinds}")
    objects = list(_objects([shape for shape in shapes if shape.outline]))
    files = np.array([parts[0].file for parts in objects], np.int64)
    positions = np.array([parts[0].position for parts in objects], np.int64)
    origin = FileOrigin(os.fspath(source), "shape", paths, files, positions)
    columns = read_records([_record(parts) for parts in objects], annotation_fields(SHAPES), origin)
    if not objects:
        return columns
    classes = named_classes(columns.ids("category_id"), names)
    fields = {**columns.columns, "category_id": classes}
    return Columns(origin, columns.size, fields, columns.missing, columns.faults)


def _objects(shapes: Sequence[Shape]) -> Iterator[list[Shape]]:
    """Yield the parts of each object: a group's shapes of one label, unless several are boxes."""
    groups: dict[object, list[Shape]] = defaultdict(list)
    for index, shape in enumerate(shapes):
        key = index if shape.group is None else (shape.image, shape.label, shape.group)
        groups[key].append(shape)
    for parts in groups.values():
        if sum(part.outline.is_box for part in parts if part.outline) > 1:
            yield from ([part] for part in parts)
        else:
            yield parts


def _record(parts: Sequence[Shape]) -> dict[str, Any]:
    """Make the COCO record of an object. A box among several parts is the box of the others."""
    outlines = [part.outline for part in parts if part.outline]
    boxes = [outline for outline in outlines if outline.is_box]
    regions = [outline for outline in outlines if not outline.is_box] or boxes
    lefts, tops, rights, bottoms = zip(*(each.box_xyxy for each in boxes or regions), strict=True)
    left, top = min(lefts), min(tops)
    record = {name: value for part in parts for name, value in part.fields.items()}
    record["image_id"], record["category_id"] = parts[0].image, parts[0].label
    record["bbox"] = [left, top, max(rights) - left, max(bottoms) - top]
    if len(boxes or regions) == 1 and len((boxes or regions)[0].polygon) == 8:
        record["obb"] = (boxes or regions)[0].polygon

    polygons = [region.polygon for region in regions if region.polygon]
    rles = [region.rle for region in regions if region.rle]
    if rles and polygons:
        rles += masks.from_polygons([polygons], *rles[0]["size"])
    record["segmentation"] = masks.merge(rles) if rles else polygons
    return record
