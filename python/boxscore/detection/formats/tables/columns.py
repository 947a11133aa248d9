"""Turning the columns of a table into a dataset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.csv_files import CsvTable
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Column, Columns, Id, Ids, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common.images import Size
from boxscore.detection.formats.common.names import as_categories
from boxscore.detection.formats.tables import headings, kaggle
from boxscore.detection.formats.tables.boxes import (
    Table,
    are_normalized,
    read_coordinates,
    require_box_columns,
    shape_columns,
)
from boxscore.detection.formats.tables.classes import read_classes
from boxscore.detection.formats.tables.headings import BoxColumns, take_heading
from boxscore.detection.formats.tables.images import read_images


class TableOptions(NamedTuple):
    """The options of `read_table`."""

    names: Mapping[int, str] = {}
    box_format: str | None = None
    normalized: bool | None = None
    image_folder: PathLike | None = None
    image_size: Size | None = None


@dataclass(frozen=True, eq=False)
class _RowOrigin(Origin):
    positions: Array
    """For each row, its line in the file or its index in the data frame."""

    def of(self, row: int) -> str:
        position = int(self.positions[row])
        return f"{self.source}: line {position}" if self.section == "line" else super().of(position)


def table_to_dataset(table: Table, options: TableOptions) -> Dataset:
    """Read the images, boxes, classes, scores and flags. A row without a box lists an image."""
    heading = table.find(headings.KAGGLE_BOXES)
    if heading and not headings.find_box_columns(table.headings):
        table = kaggle.row_for_each_box(table, heading, options.box_format)
    box = require_box_columns(table)
    unread = [heading for heading in table.headings if heading not in box.headings]
    image_ids, images = read_images(table, unread, options.image_folder, options.image_size)
    coordinates = read_coordinates(table, box)
    columns = _read_numbers(table, unread)

    if np.isnan(coordinates).any():
        has_box = _rows_with_boxes(table, box, coordinates, columns.get("score"))
        table, coordinates = table.select(has_box), coordinates[has_box]
        image_ids = _used_ids(image_ids.codes[has_box], image_ids)
        columns = {name: values[has_box] for name, values in columns.items()}

    section = "line" if isinstance(table, CsvTable) else "records"
    origin = _RowOrigin(table.path, section, table.lines.copy())
    classes, names = read_classes(table, unread, origin, options.names)
    normalized = options.normalized
    if normalized is None:
        normalized = are_normalized(table, coordinates, box, options.box_format is not None)
    fields: dict[str, Column] = {
        "image_id": image_ids,
        "category_id": classes,
        **shape_columns(coordinates, box, options.box_format),
        **columns,
    }
    missing = {name: np.flatnonzero(np.isnan(values)) for name, values in columns.items()}
    for name, rows in missing.items():
        columns[name][rows] = 0
    return Dataset(
        Columns(origin, len(table), fields if len(table) else {}, missing),
        images,
        as_categories(names),
        "table",
        normalized,
        omits_backgrounds=True,
        omits_categories=not options.names,
    )


def _rows_with_boxes(
    table: Table, box: BoxColumns, coordinates: Array, scores: Array | None
) -> Array:
    """Flag the rows that have a box. A part of one, or a score without one, is an error."""
    empty_counts = np.count_nonzero(np.isnan(coordinates), axis=1)
    has_box = empty_counts < len(coordinates.T)
    if scores is not None:
        has_box |= scores > 0
    if (is_partial := has_box & (empty_counts > 0)).any():
        cause = f"a box needs a number in each of {', '.join(box.headings)}"
        raise table.error(int(is_partial.argmax()), cause)
    return has_box


def _read_numbers(table: Table, unread: list[str]) -> dict[str, Array]:
    """Read the scores, areas and flags that the table has, with NaN for empty cells."""
    columns = {}
    for field, names in {"score": headings.SCORES, "area": ["area"], **headings.FLAGS}.items():
        if heading := take_heading(unread, *names):
            values = table.numbers(heading, empty=np.nan)
            if not np.isnan(values).all():
                # Open Images writes -1 for a flag that is not known.
                columns[field] = (values > 0).astype(float) if field in headings.FLAGS else values
    return columns


def _used_ids(codes: Array, ids: Ids) -> Ids:
    """Encode some rows of `ids` again, without the values that none of them has."""
    used, new_codes = np.unique(codes, return_inverse=True)
    values: list[Id] = [ids.values[code] for code in used.tolist()]
    return Ids(new_codes.astype(np.int32), values)
