"""DOTA: quadrilaterals in a file for each image, or results with a file for each class."""

import re

import numpy as np

from boxscore._files import PathLike
from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.files import (
    is_number,
    label_files,
    read_lines,
    require_files,
    subfolder,
)
from boxscore.detection.formats.images import describe_images
from boxscore.detection.formats.labels import annotation_table, quadrilaterals, read_class_files
from boxscore.detection.formats.names import Names, as_categories, named_classes, read_names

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

    records = read_lines(path, [*files.values()], _split)
    rows = records.rows(9, _LAYOUT)
    records.refuse(
        rows[:, 8] != np.floor(rows[:, 8]),
        "the difficult flag must be a whole number. Scores belong in Task1_CLASS.txt files",
    )
    columns = {**quadrilaterals(rows[:, :8]), "difficult": rows[:, 8].copy()}
    return Dataset(
        annotation_table(records, files, named_classes(records.labels, listed), columns),
        describe_images(path, files, {}, None),
        as_categories(listed),
        "dota",
    )


def is_header(words: list[str]) -> bool:
    """Such as imagesource:GoogleEarth or gsd:0.146."""
    return len(words) < 9 and words[0][0].isalpha() and any(":" in word for word in words[:2])


def _split(words: list[str]) -> tuple[str, list[str]] | None:
    if len(words) < 9:
        return None if is_header(words) else ("", words[:8])
    if len(words) > 9 and is_number(words[-1]):
        return " ".join(words[8:-1]), [*words[:8], words[-1]]
    return " ".join(words[8:]), [*words[:8], "0"]
