"""Finding the image that a path, a stem or a number stands for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypeAlias

from boxscore._utils.images import PHOTO_SUFFIXES

Name: TypeAlias = int | str
"""An image's id, or the name of its file."""

_SUFFIXES = PHOTO_SUFFIXES | {".npy"}  # A label map may be an array.
_MAX_FOLDERS = 16
"""Paths are compared by at most so many of their last folders."""


def stem_path(name: Name) -> str:
    """Return a file name with forward slashes, and without the extension of an image."""
    path = composed(str(name)).replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    return stem if stem and (dot + suffix).lower() in _SUFFIXES else path


def bare_stem(name: Name) -> str:
    """Return a file name without its folders and its extension."""
    return stem_path(name).rpartition("/")[2]


def are_in_different_folders(first: Name, second: Name) -> bool:
    """Tell whether two paths disagree on a folder, among those that both name."""
    first_folders, second_folders = (
        [folder for folder in stem_path(name).split("/")[:-1] if folder not in ("", ".", "..")]
        for name in (first, second)
    )
    pairs = zip(reversed(first_folders), reversed(second_folders), strict=False)
    return any(one != other for one, other in pairs)


class StemIndex:
    """Images by the stems of their files, with as many folders as tell equal stems apart."""

    def __init__(self, names: Mapping[Name, Name]) -> None:
        """Index the images whose ids and file names `names` gives."""
        self.names = names
        self._stems = {image: stem_path(name) for image, name in names.items()}

    def find(self, name: Name) -> list[Name]:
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

    def find_file(self, name: Name) -> list[Name]:
        """Return what `find` does, but not an image whose path names another folder."""
        found = self.find(name)
        return [image for image in found if not are_in_different_folders(name, self.names[image])]

    @cached_property
    def _by_stem(self) -> dict[str, list[Name]]:
        return _grouped((stem, image) for image, stem in self._stems.items())

    @cached_property
    def _by_ending(self) -> dict[str, list[Name]]:
        stems = self._stems.items()
        return _grouped((ending, image) for image, stem in stems for ending in path_endings(stem))

    @cached_property
    def _by_flat_path(self) -> dict[str, list[Name]]:
        """Ultralytics' validation saves the predictions for a/1.jpg as a_1.txt."""
        stems = self._stems.items()
        endings = ((ending, image) for image, stem in stems for ending in path_endings(stem)[:-1])
        return _grouped((ending.replace("/", "_"), image) for ending, image in endings)

    @cached_property
    def _by_number(self) -> dict[str, list[Name]]:
        stems = ((stem.rpartition("/")[2], image) for image, stem in self._stems.items())
        return _grouped((stem.lstrip("0"), image) for stem, image in stems if stem.isdecimal())


def _grouped(pairs: Iterable[tuple[str, Name]]) -> dict[str, list[Name]]:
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
