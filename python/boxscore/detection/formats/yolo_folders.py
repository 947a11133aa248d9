"""Where a YOLO dataset keeps its images and labels, by Ultralytics' rules."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_files, list_names
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.formats.files import (
    by_stem,
    composed,
    label_files,
    option,
    read_utf8,
    require_files,
    subfolder,
    suffix_of,
)
from boxscore.detection.formats.images import find_images
from boxscore.detection.formats.names import YAML_SUFFIXES, read_yaml

_SPLITS = ("train", "val", "validation", "test", "minival")
_SPLIT_FOLDER = r"(?i)(train|val|valid|validation|test)\d*"


class Layout(NamedTuple):
    """Files by stem."""

    labels: dict[str, str]
    images: dict[str, str]


class Description(NamedTuple):
    """A data.yaml."""

    file: Path
    content: dict[str, Any]


def find_description(path: PathLike) -> Description | None:
    """The data.yaml that `path` is or holds. One without splits only lends a folder its names."""
    if not os.path.isdir(path):
        is_yaml = suffix_of(path) in YAML_SUFFIXES
        return Description(Path(path), read_yaml(path)) if is_yaml else None
    found = [
        Description(file, content)
        for file in list_files(path, YAML_SUFFIXES)
        if (keys := (content := read_yaml(file)).keys()) & _SPLITS and keys & {"names", "nc"}
    ]
    if len(found) > 1:
        first, second = (each.file.name for each in found[:2])
        raise InputError(f"{path}: holds both {first} and {second}. Give one")
    return found[0] if found else None


def labels_folder(path: PathLike) -> Path:
    return subfolder(path, ["labels"]) or Path(path)


def folder_layout(path: PathLike, image_folder: PathLike | None) -> Layout:
    """The images are in `image_folder`, in the labels' twin folder, or among the labels."""
    folder = labels_folder(path)
    labels = label_files(folder, ".txt", nested=True)
    require_files(labels, folder, "label files")
    inner = {stem.partition("/")[0] for stem in labels if "/" in stem}
    if len(splits := sorted(name for name in inner if re.fullmatch(_SPLIT_FOLDER, name))) > 1:
        raise InputError(f"{folder}: holds the splits {', '.join(splits)}. Give the folder of one")
    if image_folder is not None or not folder.is_dir():
        return Layout(labels, find_images(image_folder))
    for place in _twin(folder.absolute(), "labels", "images"), folder:
        names = list_names(place, PHOTO_SUFFIXES, nested=True) if place.is_dir() else []
        if (images := by_stem(place, names)).keys() & labels:
            return Layout(labels, images)
    return Layout(labels, {})


def split_layout(file: Path, description: dict[str, Any], split: str | None) -> Layout:
    """The images of a split, and the labels of those that have any."""
    if split is None:
        split = "validation" if "validation" in description and "val" not in description else "val"
    entries = description.get(split)
    entries = entries if isinstance(entries, list) else [entries]
    if not entries or not all(entry and isinstance(entry, str) for entry in entries):
        present = ", ".join(name for name in _SPLITS if description.get(name)) or "none"
        raise InputError(
            f"{file}: gives no path for the split {split!r}. Those that {option('split')} can "
            f"choose are: {present}"
        )
    places = {_locate(entry, file, description.get("path")) for entry in dict.fromkeys(entries)}
    paths = [image for place in sorted(places) for image in _images_at(place)]
    if not paths:
        raise InputError(f"{file}: the split {split!r} has no images")
    folders = {path.rpartition("/")[0] for path in paths}
    root = Path(os.path.commonpath([*folders]))
    start = len(os.path.join(root, ""))
    images = by_stem(root, [path[start:] for path in paths])

    labels: dict[str, str] = {}
    for folder in sorted(folders):
        twin, prefix = _twin(Path(folder), "images", "labels"), composed(f"{folder}/"[start:])
        found = by_stem(twin, list_names(twin, [".txt"])) if twin.is_dir() else {}
        labels |= {prefix + stem: path for stem, path in found.items() if prefix + stem in images}
    if not labels:
        twin = _twin(root, "images", "labels")
        raise InputError(f"{file}: no image of the split {split!r} has a label file in {twin}")
    return Layout(labels, images)


def _locate(entry: str, file: Path, root: Any) -> Path:
    """Find a split's entry. `path` often names another machine's folder, so it may be passed by."""
    entry, here = entry.replace("\\", "/"), file.absolute().parent
    roots = [here]
    if root and isinstance(root, str):
        root = root.replace("\\", "/")
        roots = [here / root, Path(root), here.parent / root, here]
    # Roboflow writes ../valid/images for a folder that lies beside the file.
    tried = [base / form for base in roots for form in (entry, entry.removeprefix("../"))]
    for place in tried:
        if os.path.exists(place):
            return Path(os.path.abspath(place))
    raise InputError(f"{file}: cannot find {entry!r}, which would be {os.path.abspath(tried[0])}")


def _images_at(place: Path) -> Iterator[str]:
    """Those in a folder, or those that a text file lists: in full, with slashes."""
    if place.is_dir():
        folder = place.as_posix()
        yield from (f"{folder}/{name}" for name in list_names(place, PHOTO_SUFFIXES, nested=True))
        return
    for number, line in enumerate(read_utf8(place).splitlines(), 1):
        if not (name := line.strip().replace("\\", "/")):
            continue
        image = next((p for p in (place.parent / name, name) if os.path.isfile(p)), None)
        if image is None or suffix_of(image) not in PHOTO_SUFFIXES:
            raise InputError(f"{place}: line {number}: there is no image {name[:200]!r}")
        yield os.path.abspath(image).replace(os.sep, "/")


def _twin(folder: Path, name: str, other: str) -> Path:
    """`folder` with its last part that is `name` changed to `other`."""
    parts = [*folder.parts]
    if name in parts:
        parts[-1 - parts[::-1].index(name)] = other
    return Path(*parts)
