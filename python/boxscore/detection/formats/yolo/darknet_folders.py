"""Darknet's description of a dataset, such as `obj.data`."""

from pathlib import Path
from typing import Any

from boxscore._utils.class_names import read_class_names
from boxscore._utils.files import read_path_list
from boxscore.detection.formats.yolo.moved_paths import moved_paths

_KEYS = {"train": "train", "valid": "val", "test": "test", "names": "names"}
"""The keys that are read, and their names in a `data.yaml`."""


def read_data_file(file: Path) -> dict[str, Any]:
    """Return the lines `key = value` as a `data.yaml` would give them."""
    content: dict[str, Any] = {}
    for line in read_path_list(file):
        key, _, value = (part.strip() for part in line.partition("="))
        if key in _KEYS and value:
            content[_KEYS[key]] = value
    if names := content.pop("names", None):
        # The file of names may have stayed on the other machine.
        for candidate in filter(Path.is_file, [*moved_paths(names, file.parent), Path(names)]):
            content["names"] = read_class_names(candidate)
            break
    return content
