"""The readers. Each only fills columns."""

from collections.abc import Collection
from typing import Any

from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.coco import JSON_SOURCES, load_coco, read_coco
from boxscore.detection.formats.memory import load_from_memory

__all__ = ["load", "read_coco"]


def load(source: Any, name: str, shapes: Collection[str]) -> Dataset:
    """Read whatever `evaluate` takes as its argument `name`, with the fields `shapes`."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, JSON_SOURCES):
        return load_coco(source, name, shapes)
    return load_from_memory(source, name, shapes)
