"""What the readers of label files share: from records to a dataset."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.columns import Columns, Ids, Lists
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.names import as_categories, named_classes
from boxscore.detection.formats.records import FileOrigin, read_lines


def annotation_table(
    origin: FileOrigin, stems: Iterable[str], classes: Ids, columns: Mapping[str, Any]
) -> Columns:
    """The annotations of files that each describe an image. `stems` has one for each file."""
    ids = {"image_id": _by_file(origin, stems), "category_id": classes}
    return _table(origin, {**ids, **columns})


def _table(origin: FileOrigin, columns: Mapping[str, Any]) -> Columns:
    """Without records there are no fields either, as in an empty list of COCO's."""
    size = len(origin.files)
    return Columns(origin, size, columns if size else {})


def _by_file(origin: FileOrigin, ids: Iterable[str]) -> Ids:
    """Give each record the id of its file. Files without records are left out."""
    is_used = np.bincount(origin.files) > 0
    codes = (np.cumsum(is_used, dtype=np.int32) - 1)[origin.files]
    return Ids(codes, [*compress(ids, is_used.tolist())])


def read_class_files(
    source: PathLike,
    files: Mapping[str, str],
    pattern: str,
    coordinates: int,
    names: Mapping[int, str],
    format: str,
) -> Dataset:
    """Read results with a file for each class, which the group of `pattern` finds in its stem."""
    paths: dict[str, str] = {}
    for stem, path in files.items():
        name = found[1] if (found := re.fullmatch(pattern, stem, re.IGNORECASE)) else stem
        if paths.setdefault(name, path) != path:
            raise InputError(
                f"{path} and {paths[name]} both hold results for the class {name!r}. Keep each "
                "set of results in a folder of its own"
            )
    width = 1 + coordinates
    lines = read_lines(source, paths.values())
    records = lines.records(0, np.maximum(lines.widths - width, 0))
    layout = "xmin ymin xmax ymax" if coordinates == 4 else "x1 y1 x2 y2 x3 y3 x4 y4"
    records.refuse(lines.widths <= width, f"expected: image score {layout}")
    rows = records.values.reshape(-1, width)

    shapes = corner_boxes(rows[:, 1:]) if coordinates == 4 else quadrilaterals(rows[:, 1:])
    columns = {
        "image_id": records.labels,
        "category_id": named_classes(_by_file(records.origin, paths), names),
        "score": rows[:, 0].copy(),
        **shapes,
    }
    return Dataset(_table(records.origin, columns), None, as_categories(names), format)


def corner_boxes(boxes_xyxy: Floats) -> dict[str, Lists]:
    return {"bbox": Lists.from_rows(convert_boxes(boxes_xyxy, "xyxy", "xywh"))}


def quadrilaterals(corners: Floats) -> dict[str, Lists]:
    """Four corners a row as `obb`, and the upright box around them as `bbox`."""
    points = corners.reshape(-1, 2)
    around = boxes_around(points, np.arange(0, len(points), 4))
    return {"obb": Lists.from_rows(corners), **corner_boxes(around)}


def boxes_around(points: Floats, starts: Array) -> Floats:
    """The corners of the upright box around each run of points."""
    return np.hstack([extreme.reduceat(points, starts) for extreme in (np.minimum, np.maximum)])


def are_fractions(values: Floats) -> Array:
    """Which coordinates can be normalised ones. A shape may reach past the edge of its image."""
    return (values >= -1) & (values < 2)
