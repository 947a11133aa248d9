"""The readers of ground truth and detections. Each one only fills columns."""

import os
import re
from collections.abc import Callable, Collection
from importlib import import_module

from boxscore._utils.files import PathLike, content_suffix, read_head
from boxscore._utils.yaml_files import YAML_SUFFIXES
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.reader import load_coco
from boxscore.detection.formats.coco.rotation import warn_of_unused_rotation

_MODULES = {
    "coco": "coco.reader",
    "voc": "voc.reader",
    "yolo": "yolo.reader",
    "text": "text_files.plain",
    "dota": "text_files.dota",
    "table": "tables.reader",
    "cvat": "labeling_tools.cvat",
    "labelme": "labeling_tools.labelme",
    "kitti": "text_files.kitti",
    "darknet": "yolo.darknet",
}
"""The format NAME is read by the function `read_NAME` of this module."""
FORMATS = tuple(_MODULES)

_COCO_KEY = re.compile(rb'"(image_id|images|info|licenses|categories)"\s*:')


def load(source: object, name: str, shapes: Collection[str]) -> Dataset:
    """Read anything that `evaluate` accepts as ground truth or detections.

    Args:
        source: A path in any format, COCO data in memory, or a `Dataset`.
        name: What messages call data in memory.
        shapes: The fields that the geometry needs, such as "bbox", and "id" if the tables are to
            show it. Others may be left unread.
    """
    if isinstance(source, Dataset):
        dataset = source
    elif isinstance(source, str | os.PathLike) and (format := recognize(source)) != "coco":
        dataset = reader(format)(source)
    else:
        dataset = load_coco(source, name, shapes)
    if set(shapes) - {"id"} == {"bbox"}:
        warn_of_unused_rotation(dataset.annotations)
    return dataset


def reader(format: str) -> Callable[..., Dataset]:
    """Import the reader of a format. A COCO evaluation never loads the other readers."""
    return getattr(import_module(f"{__name__}.{_MODULES[format]}"), f"read_{format}")


def recognize(path: PathLike, *, has_box_format: bool = False) -> str:
    """Return the format of a path.

    If the user gave a box format, lines of a class and numbers are plain text and not YOLO.
    """
    suffix = content_suffix(path)
    is_folder = os.path.isdir(path)
    if not is_folder:
        if suffix in (*YAML_SUFFIXES, ".data"):
            return "yolo"
        if suffix in (".csv", ".tsv"):
            return "table"
        if not os.path.isfile(path) and suffix not in (".txt", ".xml"):
            return "coco"  # A pipe can be read only once.
        if suffix != ".xml" and _COCO_KEY.search(read_head(path)):
            return "coco"

    from boxscore.detection.formats import recognition

    if is_folder:
        return recognition.recognize_folder(path, has_box_format)
    return recognition.recognize_file(path, suffix, has_box_format)
