"""Plain text, a file for each image: `class [score]` and four numbers on each line."""

from collections.abc import Collection, Mapping

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError, check_choice, option, warn
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import BOX_FORMATS, convert_boxes
from boxscore.detection.data.columns import Column, Lists
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.units import are_fractions
from boxscore.detection.formats.common.files import check_one_split, label_files, require_files
from boxscore.detection.formats.common.images import Size, describe_images, find_images
from boxscore.detection.formats.common.labels import annotation_columns
from boxscore.detection.formats.common.lines import LabeledNumbers, read_lines
from boxscore.detection.formats.common.names import (
    as_categories,
    named_classes,
    numbered_classes,
    read_names,
)
from boxscore.detection.formats.common.nearby import find_names


def read_text(
    path: PathLike,
    *,
    box_format: str | None = None,
    normalized: bool | None = None,
    names: Names | None = None,
    image_folder: PathLike | None = None,
    image_size: Size | None = None,
) -> Dataset:
    """Read a folder with a text file for each image, whose lines are `class [score] a b c d`.

    The word `difficult` at the end of a line marks an object as in Pascal VOC.

    Args:
        path: The folder, or one file. Files in subfolders count.
        box_format: What the four numbers are: "xyxy", "xywh" or "cxcywh". It must be given.
        normalized: Whether they are fractions of the image's size. It must be given if they
            could be.
        names: The names of numbered classes. By default they come from a file such as
            `classes.txt`, in the folder or above it.
        image_folder: The images, for their sizes. Those without a text file have no objects.
        image_size: The width and height of every image, in place of those in their headers.

    Returns:
        The objects, or the detections if the lines have scores.

    Raises:
        InputError: If there are no text files, if a line is malformed, or if the numbers do not
            fit `box_format` and `normalized`.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "0007.txt").write_text("traffic light 0.9 240 120 400 360")
    ...     len(read_text(folder, box_format="xyxy"))
    1
    """
    if box_format is None:
        raise InputError(
            f"{path}: plain text does not say what the four numbers of a box are. Give "
            f"{option('box_format')}: {', '.join(BOX_FORMATS)}"
        )
    check_choice(box_format, "box_format", BOX_FORMATS)
    files = label_files(path, ".txt")
    require_files(files, path, "text files")
    check_one_split(files, path)
    class_names = read_names(names)
    multiword_names = {name for name in class_names.values() if " " in name}
    lines = read_lines(path, files.values(), has_names=True)
    lines, is_difficult = lines.split_off_word("difficult")
    records = lines.named_records(4, multiword_names)
    rows = _to_rows(records, multiword_names)
    _check_units(records, rows, normalized)
    boxes = convert_boxes(rows[:, -4:], box_format, "xywh")
    _check_box_format(records, boxes, box_format)

    classes = numbered_classes(records.labels, records.origin)
    if classes is None:
        classes = named_classes(records.labels, class_names)
    else:
        class_names = class_names or find_names(path, classes)
        _warn_if_numbers_are_names(records, class_names)
    columns: dict[str, Column] = {"bbox": Lists.from_rows(boxes)}
    if rows.shape[1] == 5:
        columns["score"] = rows[:, 0].copy()
    if is_difficult.any():
        columns["difficult"] = is_difficult.astype(float)
    return Dataset(
        annotation_columns(records.origin, files, classes, columns),
        describe_images(path, files, find_images(image_folder), image_size),
        as_categories(class_names),
        "text",
        normalized,
    )


def _to_rows(records: LabeledNumbers, multiword_names: Collection[str]) -> Floats:
    """Return the numbers as shape (N, 4), or (N, 5) with the scores first."""
    layout = "a class, a score or none, and 4 numbers, with spaces between them"
    records.raise_if_any(
        records.has_number_in_label(multiword_names),
        f"expected {layout}. A name with a number in it must be listed by {option('names')}",
    )
    records.raise_if_any(records.lengths < 4, f"expected {layout}")
    width = int(records.lengths[0]) if len(records.lengths) else 4
    return records.rows(width, f"{'a' if width == 5 else 'no'} score, as on the first line")


def _check_units(records: LabeledNumbers, rows: Floats, normalized: bool | None) -> None:
    """Check that the score comes first, and that the coordinates agree with `normalized`."""
    if len(rows) == 0:
        return
    is_fraction = are_fractions(rows)
    if rows.shape[1] == 5:
        could_be_scores = [column.all() for column in is_fraction.T]
        if could_be_scores[4] and not any(could_be_scores[:4]):
            cause = "the score seems to be last, but must follow the class"
            records.raise_if_any(~is_fraction[:, 0], cause)
        is_fraction[:, 0] = True  # a score may be any number
    if normalized:
        records.raise_if_any_value(
            ~is_fraction.reshape(-1), f"with {option('normalized')}, coordinates run from 0 to 1"
        )
    elif normalized is None and is_fraction.all() and np.any(rows[:, -4:] % 1):
        raise InputError(
            f"{records.origin.source}: the coordinates all look like fractions of the image's "
            f"size. Say whether they are with {option('normalized')}; or, if these are YOLO's "
            f"files, use read_yolo (--truth-format yolo or --detections-format yolo)"
        )


def _check_box_format(records: LabeledNumbers, boxes_xywh: Floats, box_format: str) -> None:
    """Raise InputError if so many boxes have a negative size that `box_format` must be wrong."""
    is_inverted = (boxes_xywh[:, 2] < 0) | (boxes_xywh[:, 3] < 0)
    if is_inverted.sum() > max(1, len(boxes_xywh) / 10):
        records.raise_if_any(
            is_inverted,
            f"read as {box_format}, this box has a negative size, as have {is_inverted.sum()} of "
            f"{len(boxes_xywh)}. Check {option('box_format')}",
        )


def _warn_if_numbers_are_names(records: LabeledNumbers, class_names: Mapping[int, str]) -> None:
    """Warn if the classes could also be read as names, which happens when names are digits."""
    indices = {name: index for index, name in class_names.items()}
    words = [str(label) for label in records.labels.values]
    if not all(word in indices for word in words):
        return
    if ambiguous := [word for word in words if indices[word] != float(word)]:
        warn(
            f"{records.origin.source}: the classes were taken as indices into the list of names, "
            f"but they are all names too: {ambiguous[0]} is at {indices[ambiguous[0]]}. If they "
            "are the names, give no list"
        )
