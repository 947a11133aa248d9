"""Finding the files that describe a folder of labels: in it, beside it or above it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from boxscore._utils.class_names import read_class_names
from boxscore._utils.errors import InputError, option, warn
from boxscore._utils.files import PathLike, suffix_of
from boxscore._utils.yaml_files import MAX_YAML_BYTES, YAML_SUFFIXES, read_yaml
from boxscore.detection.data.columns import Ids
from boxscore.detection.formats.common.files import NAMES_FILES, SPLIT_NAME, holds_labels

_USUAL_FILES = (*NAMES_FILES, "data.yaml")
_PATH_KEYS = ("path", "train", "val", "validation", "test")
_LEVELS_ABOVE_DATASET = 2
_CLASSES_KEY = re.compile(rb"""\b(names|nc)["']?\s*:""")


def find_names(labels: PathLike, classes: Ids) -> dict[int, str]:
    """Return the class names from the nearest file that has them, or none.

    A file outside the folder of labels may belong to another dataset. So it is passed over, with a
    warning, if it lacks one of the `classes` in use or if a file beside it has other names.
    """
    for names_by_file in _nearby_names(labels):
        if not names_by_file:
            continue
        file, names = next(iter(names_by_file.items()))
        if file.parent == Path(os.path.abspath(labels)):
            return names
        different = [other for other in names_by_file if names_by_file[other] != names]
        unnamed = [number for number in classes.values if number not in names]
        if different:
            reason = f"{different[0].name} beside it has other names"
        elif unnamed:
            reason = f"it has no name for the class {unnamed[0]}"
        else:
            return names
        warn(
            f"{labels}: the class names in {file} were not used, because {reason}. Classes "
            f"pair by number, unless you give {option('names')}"
        )
        break
    return {}


def find_dataset_yaml(labels: PathLike) -> Path | None:
    """Return the nearest YAML file with class names, unless its folder has several."""
    for names_by_file in _nearby_names(labels):
        files = [file for file in names_by_file if suffix_of(file) in YAML_SUFFIXES]
        if files:
            return files[0] if len(files) == 1 else None
    return None


def may_describe_dataset(yaml_file: Path) -> bool:
    """Return whether a YAML file mentions classes. Others are never parsed, and so cannot fail."""
    with open(yaml_file, "rb") as stream:
        return _CLASSES_KEY.search(stream.read(MAX_YAML_BYTES)) is not None


def _nearby_names(labels: PathLike) -> Iterator[dict[Path, dict[int, str]]]:
    """Yield the class names by file, for each folder from that of the labels upward."""
    folders = list(_dataset_folders(labels))
    yield from map(_read_names_in, folders)
    root = folders[-1]
    for folder in root.parents[:_LEVELS_ABOVE_DATASET]:
        yield _read_names_for_subfolder(folder, root.relative_to(folder))


def _read_names_for_subfolder(folder: Path, subfolder: Path) -> dict[Path, dict[int, str]]:
    """Read the names of those YAML files in `folder` whose paths lead into `subfolder`."""
    names_by_file = {}
    for name in _visible_names(folder):
        file = folder / name
        # So far from the labels, a file that cannot be read may have nothing to do with them.
        with suppress(InputError, OSError):
            is_description = suffix_of(file) in YAML_SUFFIXES and _holds_names(file)
            if is_description and _leads_into(file, subfolder):
                names_by_file[file] = read_class_names(file)
    return names_by_file


def _leads_into(yaml_file: Path, subfolder: Path) -> bool:
    """Return whether the path of the dataset, or of one of its splits, goes through `subfolder`."""
    paths = []
    for key, value in read_yaml(yaml_file).items():
        if key in _PATH_KEYS:
            paths += value if isinstance(value, list) else [value]
    return any(f"/{subfolder.as_posix()}/" in f"/{path}/".replace("\\", "/") for path in paths)


def _visible_names(folder: Path) -> list[str]:
    if not os.access(folder, os.R_OK):
        return []
    return [name for name in sorted(os.listdir(folder)) if not name.startswith(".")]


def _dataset_folders(labels: PathLike) -> Iterator[Path]:
    """Yield the folder of labels, the one above it, and further ones up to the dataset's root.

    The root is the first folder that is named neither `labels` nor after a split.
    """
    folder = Path(os.path.abspath(labels))
    if not folder.is_dir():
        folder = folder.parent
    yield folder
    for parent in folder.parents:
        yield parent
        if parent.name.lower() != "labels" and not SPLIT_NAME.fullmatch(parent.name):
            return


def _read_names_in(folder: Path) -> dict[Path, dict[int, str]]:
    """Read every file of class names in a folder, the most usual ones first."""
    entries = {name.lower(): name for name in _visible_names(folder)}
    candidates = [name for name in _USUAL_FILES if name in entries]
    candidates += [name for name in entries if name.endswith((".names", *YAML_SUFFIXES))]
    names_by_file = {}
    for name in dict.fromkeys(candidates):
        file = folder / entries[name]
        try:
            if _holds_names(file):
                names_by_file[file] = read_class_names(file)
        except (InputError, OSError):
            if name in _USUAL_FILES:  # any other file may have nothing to do with the labels
                raise
    return names_by_file


def _holds_names(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size == 0:
        return False
    if suffix_of(file) in YAML_SUFFIXES:
        return may_describe_dataset(file) and isinstance(read_yaml(file).get("names"), list | dict)
    return not holds_labels(file)
