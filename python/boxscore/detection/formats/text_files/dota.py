"""DOTA: quadrilaterals in a file for each image, or results with a file for each class."""

import re

import numpy as np

from boxscore._utils.class_names import Names
from boxscore._utils.files import PathLike
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common.files import (
    check_one_split,
    enter_subfolder,
    label_files,
    require_files,
)
from boxscore.detection.formats.common.images import describe_images
from boxscore.detection.formats.common.labels import (
    annotation_columns,
    class_of_file,
    holds_class_files,
    quadrilaterals,
    read_class_files,
)
from boxscore.detection.formats.common.lines import LabeledNumbers, Lines, read_lines
from boxscore.detection.formats.common.names import as_categories, named_classes, read_names

RESULT_FILE = re.compile(r"(?i)task[12]_(.+)")
"""The stem of a file of results, such as Task1_plane. The group is the class."""

_ROTATED_RESULT_FILE = re.compile(r"(?i)task1_(.+)")


def read_dota(path: PathLike, *, names: Names | None = None) -> Dataset:
    """Read DOTA labels or results, to be scored with `iou_type="rotated"`.

    Args:
        path: A folder of label files, a folder that holds `labelTxt`, or a folder of result files
            such as `Task1_plane.txt` (four corners) or `Task2_plane.txt` (upright boxes); or one
            such file. Files in subfolders count.
        names: The list of classes, which also gives them numbers.

    Returns:
        The objects or detections, each with its quadrilateral and the upright box around it.

    Raises:
        InputError: If there are no such files, or a line is malformed.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "P0001.txt").write_text("0 0 8 0 8 4 0 4 ship 0")
    ...     len(read_dota(folder))
    1
    """
    folder = enter_subfolder(path, "labelTxt", ".txt")
    files = label_files(folder, ".txt")
    require_files(files, path, "text files")
    class_names = read_names(names)
    if holds_class_files(files, RESULT_FILE):
        coordinates = 8 if holds_class_files(files, _ROTATED_RESULT_FILE) else 4
        return read_class_files(path, files, RESULT_FILE, coordinates, class_names, "dota")

    files = {stem: file for stem, file in files.items() if not class_of_file(stem, RESULT_FILE)}
    check_one_split(files, folder)
    records = _parse_labels(read_lines(path, files.values()))
    rows = records.rows(9, "x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]")
    corners, difficult = rows[:, :8], rows[:, 8].copy()
    records.raise_if_any(
        difficult != np.floor(difficult),
        "the difficult flag must be a whole number. Scores belong in Task1_CLASS.txt files",
    )
    classes = named_classes(records.labels, class_names)
    columns = {**quadrilaterals(corners), "difficult": difficult}
    return Dataset(
        annotation_columns(records.origin, files, classes, columns),
        describe_images(path, files, {}, None),
        as_categories(class_names),
        "dota",
    )


def is_header(words: list[str]) -> bool:
    """Return whether a line is a header, such as `imagesource:GoogleEarth` or `gsd:0.146`."""
    return len(words) < 9 and words[0][0].isalpha() and any(":" in word for word in words[:2])


def _parse_labels(lines: Lines) -> LabeledNumbers:
    """Return each line's class, its eight coordinates, and its difficult flag or else 0."""
    # Only short lines can be headers, so the text of the others is left empty.
    texts = lines.labels(0, np.where(lines.widths < 9, lines.widths, 0))
    headers = [text != "" and is_header(str(text).split()) for text in texts.values]
    lines = lines.select(texts.look_up(headers) == 0)

    has_flag = (lines.widths > 9) & lines.is_number(lines.widths - 1)
    records = lines.records(np.minimum(lines.widths, 8), lines.widths - has_flag)
    needs_flag = (lines.widths > 8) & ~has_flag
    values = np.insert(records.values, np.cumsum(records.lengths)[needs_flag], 0)
    return records._replace(values=values, lengths=records.lengths + needs_flag)
