"""Turning the records of label files into columns, as all readers of folders do."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.columns import Column, Columns, Ids, Lists
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common.files import warn_of_unread_files
from boxscore.detection.formats.common.lines import FileOrigin, read_lines
from boxscore.detection.formats.common.names import as_categories, named_classes


def annotation_columns(
    origin: FileOrigin, stems: Iterable[str], classes: Ids, columns: Mapping[str, Column]
) -> Columns:
    """Make the annotations of files that each describe one image. `stems` has one for each file."""
    ids = {"image_id": _ids_by_file(origin, stems), "category_id": classes}
    return _make_columns(origin, {**ids, **columns})


def _make_columns(origin: FileOrigin, columns: Mapping[str, Column]) -> Columns:
    size = len(origin.files)
    # Without records there are no fields either, as in an empty COCO list.
    return Columns(origin, size, columns if size else {})


def _ids_by_file(origin: FileOrigin, ids: Iterable[str]) -> Ids:
    """Give each record the id of its file. The ids of files without records are left out."""
    is_used = np.bincount(origin.files) > 0
    code_of_file = np.cumsum(is_used, dtype=np.int32) - 1
    return Ids(code_of_file[origin.files], list(compress(ids, is_used.tolist())))


def class_of_file(stem: str, pattern: re.Pattern[str]) -> str | None:
    """Return the class in the name of a file of results, which is the group of `pattern`."""
    match = pattern.fullmatch(stem.rpartition("/")[2])
    return match[1] if match else None


def holds_class_files(stems: Iterable[str], pattern: re.Pattern[str]) -> bool:
    """Return whether a folder holds a file of results for each class.

    Only the files nearest its top decide, since a folder of labels may have results below it.
    """
    depths = {stem: stem.count("/") for stem in stems}
    top = min(depths.values(), default=0)
    return any(class_of_file(stem, pattern) for stem, depth in depths.items() if depth == top)


def read_class_files(
    source: PathLike,
    files: Mapping[str, str],
    pattern: re.Pattern[str],
    coordinates: int,
    names: Mapping[int, str],
    format: str,
) -> Dataset:
    """Read results with a file for each class, whose lines are an image, a score and a shape.

    Args:
        source: The folder, for messages.
        files: The paths of its text files by stem.
        pattern: Finds the class in a file's name. If no name fits it, each is a class as it is.
        coordinates: 4 for the corners of an upright box, or 8 for a quadrilateral.
        names: The names of the classes by number, if they are known.
        format: The format of the dataset that is returned.
    """
    paths = _paths_by_class(files, pattern)
    width = 1 + coordinates
    lines = read_lines(source, paths.values(), has_names=True)
    records = lines.records(0, np.maximum(lines.widths - width, 0))
    layout = "xmin ymin xmax ymax" if coordinates == 4 else "x1 y1 x2 y2 x3 y3 x4 y4"
    records.raise_if_any(lines.widths <= width, f"expected: image score {layout}")
    rows = records.values.reshape(-1, width)

    shapes = corner_boxes(rows[:, 1:]) if coordinates == 4 else quadrilaterals(rows[:, 1:])
    columns: dict[str, Column] = {
        "image_id": records.labels,
        "category_id": named_classes(_ids_by_file(records.origin, paths), names),
        "score": rows[:, 0].copy(),
        **shapes,
    }
    return Dataset(_make_columns(records.origin, columns), None, as_categories(names), format)


def _paths_by_class(files: Mapping[str, str], pattern: re.Pattern[str]) -> dict[str, str]:
    classes = {path: class_of_file(stem, pattern) for stem, path in files.items()}
    if any(classes.values()):
        others = [path for path, name in classes.items() if name is None]
        warn_of_unread_files(others, "they are not named as the results of a class are")
    else:
        classes = {path: stem.rpartition("/")[2] for stem, path in files.items()}
    paths: dict[str, str] = {}
    for path, name in classes.items():
        if name is not None and paths.setdefault(name, path) != path:
            raise InputError(
                f"{path} and {paths[name]} both hold results for the class {name!r}. Keep each "
                "set of results in a folder of its own, and give that folder"
            )
    return paths


def corner_boxes(boxes_xyxy: Floats) -> dict[str, Column]:
    """Make the column `bbox` of (N, 4) corners."""
    return {"bbox": Lists.from_rows(convert_boxes(boxes_xyxy, "xyxy", "xywh"))}


def quadrilaterals(corners: Floats) -> dict[str, Column]:
    """Make the column `obb` of (N, 8) corners, and `bbox` of the upright boxes around them."""
    points = corners.reshape(-1, 2)
    around = boxes_around(points, np.arange(0, len(points), 4))
    return {"obb": Lists.from_rows(corners), **corner_boxes(around)}


def boxes_around(points: Floats, starts: Array) -> Floats:
    """Return the upright box, as corners, around each run of (N, 2) points from one of `starts`."""
    return np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
