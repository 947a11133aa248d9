"""Find the label files of a folder, and tell them from notes and lists."""

import math
import os
import re
from collections.abc import Container, Iterable, Mapping
from numbers import Number
from pathlib import Path

from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import (
    PathLike,
    list_names,
    read_bytes,
    read_head,
    read_path_list,
    suffix_of,
)
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore._utils.stems import composed, path_endings, stem_path

NAMES_FILES = (
    "classes.txt",
    "classes.names",
    "obj.names",
    "_darknet.labels",
    "labels.txt",
    "_classes.txt",
    "class_names.txt",
    "names.txt",
    "class_list.txt",
    "label_list.txt",
    "classes.csv",
)
"""The files in which labeling tools leave the names of the classes."""

SPLIT_NAME = re.compile(r"(?i)(obj_)?(train|val|valid|validation|test)\d*(_data)?")
"""The name of a split's folder or list, such as val2017 or CVAT's obj_train_data."""

_PRESENCE = re.compile(r"\s+(-1|0|1)$")
"""What follows a stem in VOC's lists for one class, such as cat_val.txt."""
_NOTES = ("readme.txt", "readme.dataset.txt", "readme.roboflow.txt", "license.txt", "licence.txt")


def is_number(word: str) -> bool:
    """Return whether a word is a number. Unlike in Python, `1_22` is a name, as of a road sign."""
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def to_float(value: object) -> float:
    """Convert a number, or the text of one, to a float. Anything else gives NaN."""
    text = str(value) if isinstance(value, str | Number) else ""
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def label_files(path: PathLike, suffix: str, *, nested: bool = True) -> dict[str, str]:
    """Return the label files of a folder by stem, or the one file that `path` is.

    The stem of a file in a subfolder includes that folder, as in "camera2/0001". Notes and lists
    of classes or images are left out.
    """
    if not os.path.isdir(path):
        os.stat(path)  # raises if there is no such file
        return {composed(Path(path).stem): os.fspath(path)}
    names = list_names(path, [suffix], nested=nested)
    if suffix == ".txt":
        names = [name for name in names if not _is_auxiliary(path, name)]
    return by_stem(path, names)


def _is_auxiliary(folder: PathLike, name: str) -> bool:
    """Return whether a text file holds notes, or a list of classes or images, and not labels.

    Its name alone does not tell, since `license.txt` may be the labels of `license.jpg`.
    """
    base_name = name.rpartition("/")[2].lower()
    if base_name in NAMES_FILES or base_name in _NOTES:
        return not holds_labels(os.path.join(folder, name))
    is_split = SPLIT_NAME.fullmatch(base_name.removesuffix(".txt")) is not None
    return is_split and lists_images(os.path.join(folder, name))


def lists_images(path: PathLike) -> bool:
    """Return whether a text file begins with the path of an image, after any comments."""
    lines = (line.strip() for line in os.fsdecode(read_head(path)).splitlines())
    first = next((line for line in lines if line and not line.startswith("# ")), "")
    return suffix_of(first) in PHOTO_SUFFIXES


def read_stems(split_file: PathLike, files: Container[str]) -> list[str]:
    """Read a list of stems or of images' paths. A path stands for its end that is among `files`."""
    stems = []
    for line in filter(None, read_path_list(split_file)):
        if (stem := composed(line)) not in files:
            endings = path_endings(stem_path(_PRESENCE.sub("", line)))
            stem = next((ending for ending in endings if ending in files), endings[-1])
        stems.append(stem)
    return list(dict.fromkeys(stems))


def read_split(split_file: PathLike, files: Container[str]) -> list[str]:
    """Read the stems of a split, of which at least one must have a label file among `files`."""
    stems = read_stems(split_file, files)
    if not stems:
        raise InputError(f"{split_file}: lists no images")
    if not any(stem in files for stem in stems):
        raise InputError(
            f"{split_file}: none of its images, such as {stems[0]!r}, has a label file"
        )
    return stems


def holds_labels(path: PathLike) -> bool:
    """Return whether any line of a text file is mostly numbers, and has enough for a box."""
    for line in read_bytes(path).decode(errors="replace").splitlines():
        words = line.split()
        numbers = sum(map(is_number, words))
        if numbers >= 4 and numbers > len(words) / 2:
            return True
    return False


def by_stem(folder: PathLike, names: Iterable[str]) -> dict[str, str]:
    """Return the paths of the files `names` in `folder`, by those names without extensions."""
    paths: dict[str, str] = {}
    prefix = os.path.join(folder, "")
    for name in names:
        stem, path = composed(name.rpartition(".")[0]), prefix + name
        if paths.setdefault(stem, path) != path:
            raise InputError(f"{path} and {paths[stem]} have one stem, by which images pair")
    return paths


def require_files(files: Mapping[str, str], path: PathLike, kind: str) -> None:
    """Raise InputError if the folder `path` has no `files` of this `kind`."""
    if not files:
        raise InputError(f"{path}: the folder holds no {kind}")


def check_one_split(stems: Iterable[str], folder: PathLike) -> None:
    """Raise InputError if the subfolders of a folder of labels are several splits of a dataset."""
    subfolders = {stem.partition("/")[0] for stem in stems if "/" in stem}
    splits = sorted(filter(SPLIT_NAME.fullmatch, subfolders))
    if len(splits) > 1:
        raise InputError(f"{folder}: holds the splits {', '.join(splits)}. Give the folder of one")


def subfolder(path: PathLike, name: str) -> Path | None:
    """Return the folder in `path` that has this name, in upper or lower case."""
    if not os.path.isdir(path):
        return None
    matches = sorted(entry for entry in os.listdir(path) if entry.lower() == name.lower())
    return next((Path(path, entry) for entry in matches if Path(path, entry).is_dir()), None)


def enter_subfolder(path: PathLike, name: str, suffix: str) -> Path:
    """Return the subfolder in which a format keeps its labels, or `path` if there is none.

    Label files beside that subfolder are then not read, which is warned of.
    """
    folder = subfolder(path, name)
    if folder is None:
        return Path(path)
    beside = label_files(path, suffix, nested=False).values()
    warn_of_unread_files(beside, f"the labels are taken from {folder}")
    return folder


def warn_of_unread_files(paths: Iterable[str], reason: str) -> None:
    """Warn if any of these files, which a reader leaves out, seems to hold labels."""
    for path in paths:
        if suffix_of(path) == ".xml" or holds_labels(path):
            warn(f"{path} and any other files like it were not read, because {reason}")
            return
