"""The images in a table's columns: their ids, file names and sizes."""

import re
from collections.abc import Sequence

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Columns, Id, Ids
from boxscore.detection.data.dataset import image_columns
from boxscore.detection.data.ids import recode
from boxscore.detection.formats.common.images import Size, complete_sizes, ids_of_files
from boxscore.detection.formats.tables import headings
from boxscore.detection.formats.tables.boxes import Table
from boxscore.detection.formats.tables.classes import read_texts
from boxscore.detection.formats.tables.headings import take_heading

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:\.0+)?")
_SAVETXT_NUMBER = re.compile(r"[0-9]\.[0-9]{18}e\+(0[0-9]|1[0-4])")
"""As `np.savetxt` writes a number, if it is small enough to be exact."""


def read_images(
    table: Table, unread: list[str], image_folder: PathLike | None, image_size: Size | None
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
    integers = _as_integers(texts) if heading == id_heading else None
    ids = recode(Ids(codes, texts), integers or ids_of_files(texts))

    row_of_image = np.empty(len(ids.values), np.int64)
    row_of_image[ids.codes] = np.arange(len(table))
    sizes = np.zeros((len(row_of_image), 2))
    for axis, size_heading in enumerate(headings.find_size_columns(unread)):
        unread.remove(size_heading)
        sizes[:, axis] = table.numbers(size_heading, empty=0)[row_of_image]
    file_names = None
    if file_heading or integers is None:
        name_codes, names = table.select(row_of_image).encoded(file_heading or heading)
        file_names = [names[code] for code in name_codes.tolist()]
    sizes = complete_sizes(sizes, file_names or ids.values, image_folder, image_size)
    return ids, image_columns(table.path, ids.values, sizes, file_names) if len(table) else None


def _as_integers(texts: Sequence[Id]) -> list[int] | None:
    """Return the ids as integers, or None if any is a name. `007` is a name."""
    integers = []
    for text in map(str, texts):
        match = _INTEGER.fullmatch(str(float(text)) if _SAVETXT_NUMBER.fullmatch(text) else text)
        if match is None:
            return None
        integers.append(int(match[1]))
    return integers
