"""The readers. Each only fills columns, and is imported when its format is first met."""

import os
from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any

from boxscore._utils.files import PathLike
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco import load_coco
from boxscore.detection.formats.files import suffix_of
from boxscore.detection.formats.names import YAML_SUFFIXES

FORMATS = ("coco", "voc", "yolo", "text", "dota")
"""Format NAME is read by the function `read_NAME` of the module NAME."""


def reader(format: str) -> Callable[..., Dataset]:
    return getattr(import_module(f"{__name__}.{format}"), f"read_{format}")


def recognize(path: PathLike, *, has_box_format: bool = False) -> str:
    """Name a path's format. With `has_box_format`, lines of a class and numbers are plain text."""
    suffix = suffix_of(path)
    if os.path.isdir(path) or suffix == ".txt":
        from boxscore.detection.formats.recognition import by_content

        return by_content(path, has_box_format)
    return {".xml": "voc", **dict.fromkeys(YAML_SUFFIXES, "yolo")}.get(suffix, "coco")


def load(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    """Read whatever `evaluate` takes as its argument `name`, with at least the fields `shapes`."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike) and (format := recognize(source)) != "coco":
        return reader(format)(source)
    return load_coco(source, name, shapes)
