"""Turning the columns of a table into a dataset."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.csv_files import CsvTable
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Column, Columns, Id, Ids, Origin
from boxscore.detection.data.dataset import Dataset, image_columns
from boxscore.detection.data.ids import recode
from boxscore.detection.formats import headings
from boxscore.detection.formats.headings import BoxColumns, take_heading
from boxscore.detection.formats.images import Size, complete_sizes, ids_of_files
from boxscore.detection.formats.names import as_categories
from boxscore.detection.formats.table_boxes import (
    Table,
    are_normalized,
    read_coordinates,
    require_box_columns,
    shape_columns,
)
from boxscore.detection.formats.table_classes import read_classes, read_texts

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")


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
    box = require_box_columns(table)
    unread = [heading for heading in table.headings if heading not in box.headings]
    image_ids, images = _read_images(table, unread, options)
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


def _read_images(
    table: Table, unread: list[str], options: TableOptions
) -> tuple[Ids, Columns | None]:
    """Return the image of each row, and the list of those images."""
    id_heading = take_heading(unread, *headings.IMAGE_IDS)
    file_heading = take_heading(unread, *headings.FILE_NAMES)
    heading = id_heading or file_heading or take_heading(unread, *headings.OTHER_IMAGE_NAMES)
    if heading is None:
        raise InputError(
            f"{table.path}: needs a column that names the image, such as filename or image_id, "
            f"but has {','.join(table.headings)[:300]!r}"
        )
    codes, texts = read_texts(table, heading)
    integers = [_INTEGER.fullmatch(str(text)) for text in texts]
    are_ids = heading == id_heading and all(integers)
    values = [int(match[1]) for match in integers if match] if are_ids else ids_of_files(texts)
    ids = recode(Ids(codes, texts), values)

    row_of_image = np.empty(len(ids.values), np.int64)
    row_of_image[ids.codes] = np.arange(len(table))
    sizes = np.zeros((len(row_of_image), 2))
    for axis, size_heading in enumerate(headings.find_size_columns(unread)):
        unread.remove(size_heading)
        sizes[:, axis] = table.numbers(size_heading, empty=0)[row_of_image]
    file_names = None
    if file_heading or not are_ids:
        name_codes, names = table.select(row_of_image).encoded(file_heading or heading)
        file_names = [names[code] for code in name_codes.tolist()]
    sizes = complete_sizes(
        sizes, file_names or ids.values, options.image_folder, options.image_size
    )
    return ids, image_columns(table.path, ids.values, sizes, file_names) if len(table) else None


def _used_ids(codes: Array, ids: Ids) -> Ids:
    """Encode some rows of `ids` again, without the values that none of them has."""
    used, new_codes = np.unique(codes, return_inverse=True)
    values: list[Id] = [ids.values[code] for code in used.tolist()]
    return Ids(new_codes.astype(np.int32), values)
