"""DOTA: quadrilaterals in a file for each image, or results with a file for each class."""

import re

import numpy as np

from boxscore._utils.files import PathLike
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.files import label_files, require_files, subfolder
from boxscore.detection.formats.images import describe_images
from boxscore.detection.formats.labels import annotation_table, quadrilaterals, read_class_files
from boxscore.detection.formats.names import Names, as_categories, named_classes, read_names
from boxscore.detection.formats.records import Records, Sheet, read_lines

RESULT_FILE = r"(?i)task[12]_(.+)"
"""Such as Task1_plane. The group is the class."""

_LAYOUT = "x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]"


def read_dota(path: PathLike, *, names: Names | None = None) -> Dataset:
    """Read DOTA labels or results, to be scored with `iou_type="rotated"`.

    Args:
        path: A folder of label files, a folder that holds `labelTxt`, or a folder of result files
            such as `Task1_plane.txt` (four corners) or `Task2_plane.txt` (upright boxes); or one
            such file.
        names: The list of classes, which also gives them numbers.
    """
    files, listed = label_files(subfolder(path, ["labeltxt"]) or path, ".txt"), read_names(names)
    require_files(files, path, "text files")
    if results := {stem: file for stem, file in files.items() if re.fullmatch(RESULT_FILE, stem)}:
        coordinates = 8 if next(iter(results)).lower().startswith("task1") else 4
        return read_class_files(path, results, RESULT_FILE, coordinates, listed, "dota")

    records = _records(read_lines(path, files.values()))
    rows = records.rows(9, _LAYOUT)
    records.refuse(
        rows[:, 8] != np.floor(rows[:, 8]),
        "the difficult flag must be a whole number. Scores belong in Task1_CLASS.txt files",
    )
    columns = {**quadrilaterals(rows[:, :8]), "difficult": rows[:, 8].copy()}
    return Dataset(
        annotation_table(records.origin, files, named_classes(records.labels, listed), columns),
        describe_images(path, files, {}, None),
        as_categories(listed),
        "dota",
    )


def is_header(words: list[str]) -> bool:
    """Such as imagesource:GoogleEarth or gsd:0.146."""
    return len(words) < 9 and words[0][0].isalpha() and any(":" in word for word in words[:2])


def _records(lines: Sheet) -> Records:
    """Eight coordinates and the flag, which is 0 where a line has none."""
    short = lines.labels(0, lines.widths * (lines.widths < 9))
    is_label = [not words or not is_header(str(words).split()) for words in short.values]
    lines = lines.select(short.look_up(is_label) == 1)
    has_flag = (lines.widths > 9) & lines.is_number(lines.widths - 1)
    records = lines.records(np.minimum(lines.widths, 8), lines.widths - has_flag)
    is_filled = (lines.widths > 8) & ~has_flag
    values = np.insert(records.values, np.cumsum(records.lengths)[is_filled], 0)
    return records._replace(values=values, lengths=records.lengths + is_filled)
