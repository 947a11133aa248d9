"""The boxes in a table's columns, and their units."""

from typing import TypeAlias

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.csv_files import CsvTable
from boxscore._utils.errors import InputError, option, warn
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.columns import Column, Lists
from boxscore.detection.data.units import are_fractions
from boxscore.detection.formats.common.labels import quadrilaterals
from boxscore.detection.formats.tables.frames import FrameTable
from boxscore.detection.formats.tables.headings import ANGLES, BoxColumns, find_box_columns

Table: TypeAlias = CsvTable | FrameTable

_SPACES_FOR_PUNCTUATION = str.maketrans("[](),\r", " " * 6)


def require_box_columns(table: Table) -> BoxColumns:
    """Return the columns of the boxes, or raise InputError that says which are expected."""
    if box := find_box_columns(table.headings):
        if angle := table.find(*ANGLES):
            warn(f"{table.path}: the column {angle} is not read, so the boxes are not turned")
        return box
    raise InputError(
        f"{table.path}: needs a header row that names the columns of the boxes, such as "
        f"xmin,ymin,xmax,ymax or x,y,width,height, but has {','.join(table.headings)[:300]!r}"
    )


def read_coordinates(table: Table, box: BoxColumns) -> Floats:
    """Return the numbers of each row's box, with NaN for empty cells."""
    if box.layout != "list":
        return table.number_rows(box.headings, empty=np.nan)
    codes, texts = table.encoded(box.headings[0])
    # Translating all the cells at once is several times as fast.
    lines = "".join([text.replace("\n", " ") + "\n" for text in texts])
    cells = lines.translate(_SPACES_FOR_PUNCTUATION).split("\n")[:-1]
    try:
        return _parse_lists(cells)[codes]
    except ValueError:
        code = next(code for code, cell in enumerate(cells) if not _is_list(cell))
        cause = f"{box.headings[0]} must hold 4 numbers, got {texts[code][:80]!r}"
        raise table.error(int(np.argmax(codes == code)), cause) from None


def _parse_lists(cells: list[str]) -> Floats:
    """Parse four numbers in each cell, or raise ValueError. A blank cell gives NaN."""
    no_box = "nan nan nan nan"  # As the first line, it also sets the number of columns.
    return np.loadtxt(
        [no_box, *(cell.strip() or no_box for cell in cells)], comments=None, ndmin=2
    )[1:]


def _is_list(cell: str) -> bool:
    try:
        _parse_lists([cell])
    except ValueError:
        return False
    return True


def shape_columns(
    coordinates: Floats, box: BoxColumns, box_format: str | None
) -> dict[str, Column]:
    """Make the column `bbox`, and `obb` if the table has four corners."""
    if box.layout == "quadrilateral":
        return quadrilaterals(coordinates)
    layout = box.layout if box.is_explicit else box_format or "xywh"
    return {"bbox": Lists.from_rows(convert_boxes(coordinates, layout, "xywh"))}


def are_normalized(table: Table, coordinates: Floats, box: BoxColumns, has_format: bool) -> bool:
    """Return whether the coordinates are all fractions, and so cannot be meant as pixels."""
    extremes = np.array([coordinates.min(initial=0), coordinates.max(initial=0)])
    if not (are_fractions(extremes).all() and np.any(coordinates % 1)):
        return False
    if not box.is_explicit and not has_format:
        raise InputError(
            f"{table.path}: {','.join(box.headings)} are fractions of the image's size, which "
            "begin with the box's center in YOLO and with its corner elsewhere. Give cxcywh or "
            f"xywh for {option('box_format')}, with --truth- or --detections- before its name"
        )
    return True
