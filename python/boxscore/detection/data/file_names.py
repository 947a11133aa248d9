"""Find the ground truth's image that a file name, a stem or a number stands for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from boxscore._utils.errors import InputError
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore.detection.data.columns import Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import format_ids

_MAX_FOLDERS = 16
"""Paths are compared by at most so many of their last folders."""
_FORMATS_WITH_FILE_NAMES = ("coco", "ultralytics", "table", "cvat")


def file_names(dataset: Dataset) -> dict[Id, Id]:
    """Return the file name of each image id that has one, from the list of images or the records.

    In formats whose ids are stems already, there are none.
    """
    if dataset.images:
        columns, id_field = dataset.images, "id"
    else:
        columns, id_field = dataset.annotations, "image_id"
    if "file_name" not in columns.columns or dataset.format not in _FORMATS_WITH_FILE_NAMES:
        return {}
    if "file_name" in columns.faults and not dataset.images:  # In a record it is only a hint.
        return {}
    ids, names = columns.ids(id_field), columns.optional_ids("file_name")
    name_codes = np.full(len(ids.values), -1)
    name_codes[ids.codes] = names.codes
    pairs = zip(ids.values, name_codes.tolist(), strict=True)
    return {image: names.values[code] for image, code in pairs if code >= 0}


def with_ids_for_file_names(chosen: Sequence[Id], truth: Dataset) -> list[Id]:
    """Read the option `images`, in which text that is not an id may be the name of a file.

    Raises:
        InputError: A name fits several images.
    """
    ids = (truth.images.ids("id") if truth.images else truth.annotations.ids("image_id")).values
    unknown = set(chosen).difference(ids)
    # Digits as text, against ids that are numbers, are an error of their own.
    wanted = [name for name in chosen if name in unknown and not str(name).isdecimal()]
    if not wanted:
        return list(chosen)
    names = file_names(truth)
    index = StemIndex({image: names.get(image, image) for image in ids})
    id_of_name = {}
    for name in wanted:
        found = [i for i in index.find(name) if not are_in_different_folders(name, index.names[i])]
        if len(found) > 1:
            options = format_ids([index.names[image] for image in found], 4)
            raise InputError(f"images holds {name!r}, which may be any of {options}")
        id_of_name[name] = found[0] if found else name
    return list(dict.fromkeys(id_of_name.get(value, value) for value in chosen))


def stem_path(name: Id) -> str:
    """Return a file name with forward slashes, and without the extension of an image."""
    path = composed(str(name)).replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    return stem if stem and (dot + suffix).lower() in PHOTO_SUFFIXES else path


def bare_stem(name: Id) -> str:
    """Return a file name without its folders and its extension."""
    return stem_path(name).rpartition("/")[2]


def are_in_different_folders(first: Id, second: Id) -> bool:
    """Tell whether two paths disagree on a folder, among those that both name."""
    first_folders, second_folders = (
        [folder for folder in stem_path(name).split("/")[:-1] if folder not in ("", ".", "..")]
        for name in (first, second)
    )
    pairs = zip(reversed(first_folders), reversed(second_folders), strict=False)
    return any(one != other for one, other in pairs)


class StemIndex:
    """Images by the stems of their files, with as many folders as tell equal stems apart."""

    def __init__(self, names: Mapping[Id, Id]) -> None:
        """Index the images whose ids and file names `names` gives."""
        self.names = names
        self._stems = {image: stem_path(name) for image, name in names.items()}

    def find(self, name: Id) -> list[Id]:
        """Return the images that `name` may mean. The number 139 finds the stem 000139."""
        stem = stem_path(name)
        if isinstance(name, str):
            if same_stem := self._by_stem.get(stem):
                same_name = [image for image in same_stem if self.names[image] == name]
                return same_name or same_stem
            for ending in path_endings(stem):
                if ending in self._by_ending:
                    return self._by_ending[ending]
            if stem in self._by_flat_path:
                return self._by_flat_path[stem]
        return self._by_number.get(stem.lstrip("0"), []) if stem.isdecimal() else []

    @cached_property
    def _by_stem(self) -> dict[str, list[Id]]:
        return _grouped((stem, image) for image, stem in self._stems.items())

    @cached_property
    def _by_ending(self) -> dict[str, list[Id]]:
        stems = self._stems.items()
        return _grouped((ending, image) for image, stem in stems for ending in path_endings(stem))

    @cached_property
    def _by_flat_path(self) -> dict[str, list[Id]]:
        """Ultralytics' validation saves the predictions for a/1.jpg as a_1.txt."""
        stems = self._stems.items()
        endings = ((ending, image) for image, stem in stems for ending in path_endings(stem)[:-1])
        return _grouped((ending.replace("/", "_"), image) for ending, image in endings)

    @cached_property
    def _by_number(self) -> dict[str, list[Id]]:
        stems = ((stem.rpartition("/")[2], image) for image, stem in self._stems.items())
        return _grouped((stem.lstrip("0"), image) for stem, image in stems if stem.isdecimal())


def _grouped(pairs: Iterable[tuple[str, Id]]) -> dict[str, list[Id]]:
    groups = defaultdict(list)
    for key, image in pairs:
        groups[key].append(image)
    return groups


def path_endings(stem: str) -> list[str]:
    """Return a/b/c, b/c and c for the stem a/b/c."""
    parts = stem.rsplit("/", _MAX_FOLDERS)
    return ["/".join(parts[start:]) for start in range(len(parts))]


def composed(name: str) -> str:
    """Join each accent to its letter (Unicode's NFC). macOS stores them apart in file names."""
    return unicodedata.normalize("NFC", name)
