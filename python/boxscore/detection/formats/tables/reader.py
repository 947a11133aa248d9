"""A table with a box in each row: a CSV or TSV file, or a data frame."""

import os

from boxscore._utils.class_names import Names
from boxscore._utils.csv_files import read_csv
from boxscore._utils.errors import check_choice
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common.images import Size
from boxscore.detection.formats.common.names import read_names
from boxscore.detection.formats.tables.columns import TableOptions, table_to_dataset
from boxscore.detection.formats.tables.frames import FrameTable
from boxscore.detection.formats.tables.headings import USUAL_HEADINGS


def read_table(
    source: object,
    *,
    names: Names | None = None,
    box_format: str | None = None,
    normalized: bool | None = None,
    image_folder: PathLike | None = None,
    image_size: Size | None = None,
) -> Dataset:
    """Read a table whose header names the image, the class, the box and any score of each row.

    Args:
        source: The path of a CSV or TSV file, a data frame, or a dict of columns.
        names: The names of numbered classes.
        box_format: What `x, y, width, height` or a `bbox` column hold; by default "xywh". It must
            be given for the `PredictionString` of a Kaggle submission.
        normalized: Whether coordinates are fractions of the image's size. By default they are if
            they all can be.
        image_folder: The images, for the sizes that the table does not give.
        image_size: The width and height of every image, in place of those in the table.

    Returns:
        The objects, or the detections if the table has scores.

    Raises:
        InputError: If a needed column is absent, or a cell is malformed.

    >>> columns = {"filename": ["a.jpg"], "class": ["pear"], "bbox": [[20, 20, 30, 40]]}
    >>> read_table(columns)
    <Dataset source: 1 annotations, 1 images>
    """
    if box_format is not None:
        check_choice(box_format, "box_format", BOX_FORMATS)
    options = TableOptions(read_names(names), box_format, normalized, image_folder, image_size)
    if isinstance(source, str | os.PathLike):
        return table_to_dataset(read_csv(source, USUAL_HEADINGS), options)
    return table_to_dataset(FrameTable.of(source, "source"), options)
