"""Plain text, a file for each image: `class [score]` and four numbers on each line."""

from collections.abc import Collection, Mapping

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, check_choice, warn
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import BOX_FORMATS, convert_boxes
from boxscore.detection.data.columns import Lists
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.files import is_number, label_files, option, require_files
from boxscore.detection.formats.images import Size, describe_images, find_images
from boxscore.detection.formats.labels import annotation_table, are_fractions
from boxscore.detection.formats.names import (
    Names,
    as_categories,
    named_classes,
    names_within,
    numbered_classes,
    read_names,
)
from boxscore.detection.formats.records import Records, Sheet, read_lines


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

    Args:
        path: The folder, or one file.
        box_format: What the four numbers are: "xyxy", "xywh" or "cxcywh". It must be given.
        normalized: Whether they are fractions of the image's size. It must be given if they
            could be.
        names: The names of numbered classes; by default those of the folder's `classes.txt`.
        image_folder: The images, for their sizes. Those without a text file have no objects.
        image_size: The width and height of every image, in place of those in their headers.
    """
    if box_format is None:
        raise InputError(
            f"{path}: plain text does not say what the four numbers of a box are. Give "
            f"{option('box_format')}: {', '.join(BOX_FORMATS)}"
        )
    check_choice(box_format, "box_format", BOX_FORMATS)
    files, listed = label_files(path, ".txt"), read_names(names)
    require_files(files, path, "text files")
    worded = {name for name in listed.values() if " " in name}
    records = _records(read_lines(path, files.values()), worded)
    rows = _rows(records, worded)
    _check_units(records, rows, normalized)
    boxes = convert_boxes(rows[:, -4:], box_format, "xywh")
    is_inverted = (boxes[:, 2] < 0) | (boxes[:, 3] < 0)
    if is_inverted.sum() > max(1, len(boxes) / 10):
        records.refuse(
            is_inverted,
            f"read as {box_format}, this box has a negative size, as have {is_inverted.sum()} of "
            f"{len(boxes)}. Check {option('box_format')}",
        )

    if (classes := numbered_classes(records)) is None:
        classes = named_classes(records.labels, listed)
    else:
        listed = listed or names_within(path)
        _warn_if_names(records, listed)
    scores = {"score": rows[:, 0].copy()} if rows.shape[1] == 5 else {}
    return Dataset(
        annotation_table(
            records.origin, files, classes, {"bbox": Lists.from_rows(boxes), **scores}
        ),
        describe_images(path, files, find_images(image_folder), image_size),
        as_categories(listed),
        "text",
        normalized,
    )


def _records(lines: Sheet, worded: Collection[str]) -> Records:
    """A class may have several words. If the last is a number, it must be among `worded`."""
    box = np.maximum(lines.widths - 4, 1)
    has_score = (box > 1) & lines.is_number(box - 1)
    if worded:
        before = lines.labels(0, box)
        has_score &= before.look_up([words in worded for words in before.values]) == 0
    return lines.records(0, box - has_score)


def _rows(records: Records, worded: Collection[str]) -> Floats:
    layout = "a class, a score or none, and 4 numbers, with spaces between them"
    is_long = [
        " " in label and label not in worded and any(map(is_number, label.split()))
        for label in map(str, records.labels.values)
    ]
    records.refuse(
        records.labels.look_up(is_long),
        f"expected {layout}. A name with a number in it must be listed by {option('names')}",
    )
    records.refuse(records.lengths < 4, f"expected {layout}")
    width = int(records.lengths[0]) if len(records.lengths) else 4
    return records.rows(width, f"{'a' if width == 5 else 'no'} score, as on the first line")


def _warn_if_names(records: Records, names: Mapping[int, str]) -> None:
    """Where names are digits, a class that is a number may be either."""
    places = {name: number for number, name in names.items()}
    words = [str(label) for label in records.labels.values]
    if places.keys() >= {*words} and (moved := [w for w in words if places[w] != float(w)]):
        warn(
            f"{records.origin.source}: the classes were taken as places in the list of names, but "
            f"they are all names too: {moved[0]} is at {places[moved[0]]}. If they are the names, "
            "give no list"
        )


def _check_units(records: Records, rows: Floats, normalized: bool | None) -> None:
    if not len(rows):
        return
    is_fraction = are_fractions(rows)
    if rows.shape[1] == 5 and is_fraction[:, 4].all() and not is_fraction[:, :4].all(axis=0).any():
        records.refuse(~is_fraction[:, 0], "the score seems to be last, but must follow the class")
    is_fraction[:, :-4] = True
    if normalized:
        records.refuse_numbers(
            ~is_fraction.reshape(-1), f"with {option('normalized')}, coordinates run from 0 to 1"
        )
    elif normalized is None and is_fraction.all() and np.any(rows[:, -4:] % 1):
        raise InputError(
            f"{records.origin.source}: the coordinates all look like fractions of the image's "
            f"size. Say whether they are with {option('normalized')}; or, if these are YOLO's "
            f"files, use read_yolo (--truth-format yolo or --detections-format yolo)"
        )
