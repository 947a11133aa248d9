"""The readers. Each only fills columns."""

import os
from collections.abc import Callable, Collection
from typing import Any

from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.coco import load_coco, read_coco
from boxscore.detection.formats.dota import read_dota
from boxscore.detection.formats.recognition import recognize
from boxscore.detection.formats.text import read_text
from boxscore.detection.formats.voc import read_voc
from boxscore.detection.formats.yolo import read_yolo

__all__ = [
    "READERS",
    "load",
    "read_coco",
    "read_dota",
    "read_text",
    "read_voc",
    "read_yolo",
    "recognize",
]

READERS: dict[str, Callable[..., Dataset]] = {
    "coco": read_coco,
    "voc": read_voc,
    "yolo": read_yolo,
    "text": read_text,
    "dota": read_dota,
}


def load(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    """Read whatever `evaluate` takes as its argument `name`, with at least the fields `shapes`."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str | os.PathLike) and (format := recognize(source)) != "coco":
        return READERS[format](source)
    return load_coco(source, name, shapes)
