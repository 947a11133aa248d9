"""Finding the scored images that a caller names, in a mapping or in a CSV file of labels."""

import posixpath
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from boxscore._utils.csv_files import CsvTable, find_heading, read_csv
from boxscore._utils.errors import InputError

_IMAGE_HEADINGS = ("image_id", "file_name", "image", "image_name", "file", "path", "id")
_NUMBER = re.compile(r"(-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")

_MAX_FOLDERS = 16
"""Paths are compared by at most so many of their last folders."""


class ImageFinder:
    """Finds an image by its id, by its id as text, or by the end of its path."""

    def __init__(
        self, ids: Sequence[Hashable], get_records: Callable[[], Sequence[Mapping[str, Any]] | None]
    ) -> None:
        self.ids = ids
        self._get_records = get_records
        self._by_id = {image: index for index, image in enumerate(ids)}

    def find(self, name: object) -> int | None:
        """Return the index of an image or None, and raise InputError if several fit."""
        if not isinstance(name, int | str) or isinstance(name, bool):
            raise InputError(f"an image must be given by its id or its file name, got {name!r}")
        if name in self._by_id:
            return self._by_id[name]
        path = str(name).replace("\\", "/")
        fitting = self._by_path.get(path) or self._by_ending.get(path)
        # A longer path fits if it ends in an image's whole path, so train/1.jpg is not val/1.jpg.
        fitting = fitting or next(filter(None, map(self._by_path.get, _endings(path))), None)
        if fitting and len(fitting) > 1:
            first, second, *_ = (self.ids[index] for index in sorted(fitting))
            raise InputError(f"{name!r} may mean image {first!r} or {second!r}; give its id")
        return min(fitting) if fitting else None

    def in_order(self, labels: Iterable[tuple[Any, Any]], source: str) -> list[list[Any]]:
        """Return the labels of each image, from pairs of image and label.

        Labels of images that were not scored are left out, since a list often covers other splits.
        """
        by_image: list[list[Any]] = [[] for _ in self.ids]
        first = None
        for name, label in labels:
            first = name if first is None else first
            try:
                index = self.find(name.item() if getattr(name, "ndim", None) == 0 else name)
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
            if index is not None:
                by_image[index].append(label)
        if not any(by_image):
            raise InputError(
                f"{source}: names none of the scored images. Its first is {first!r}, "
                f"and theirs is {next(iter(self.ids), None)!r}"
            )
        return by_image

    @cached_property
    def _by_path(self) -> dict[str, set[int]]:
        """The images by their file name or, where that is nobody's id, by their id as text."""
        by_path: dict[str, set[int]] = {}
        for index, record in enumerate(self._get_records() or ()):
            if isinstance(path := record.get("file_name"), str):
                by_path.setdefault(path.replace("\\", "/"), set()).add(index)
        return by_path | {str(image): {index} for index, image in enumerate(self.ids)}

    @cached_property
    def _by_ending(self) -> dict[str, set[int]]:
        """The images by the ends of their paths, with and without the extension."""
        by_ending: dict[str, set[int]] = {}
        for path, images in self._by_path.items():
            for ending in *_endings(path), *_endings(posixpath.splitext(path)[0]):
                by_ending.setdefault(ending, set()).update(images)
        return by_ending


def read_image_labels(path: str, finder: ImageFinder) -> dict[str, list[list[Any]]]:
    """Read a CSV file with a header, a column of images, and one or more columns of labels.

    Returns:
        For each column of labels, those of each scored image.
    """
    table = read_csv(path, _IMAGE_HEADINGS)
    image_heading = table.find(*_IMAGE_HEADINGS) or table.headings[0]
    if finder.find(image_heading) is not None:
        raise InputError(f"{path}: needs a header row, such as file_name,weather")
    images = table.texts(image_heading)
    columns = {
        heading: finder.in_order(zip(images, _labels(table, heading), strict=True), path)
        for heading in table.headings
        if heading and heading != image_heading and not find_heading([heading], _IMAGE_HEADINGS)
    }
    if not columns:
        raise InputError(f"{path}: needs a column of labels beside that of the images")
    return columns


def _labels(table: CsvTable, heading: str) -> list[Any]:
    """Return a column as numbers if it is a measurement, which has fractions, or else as text."""
    texts = table.texts(heading)
    if all(map(_NUMBER.fullmatch, texts)) and any("." in text for text in texts):
        return [float(text) if text else None for text in texts]
    return texts


def _endings(path: str) -> list[str]:
    """Return a/b/c, b/c and c for the path a/b/c."""
    parts = path.rsplit("/", _MAX_FOLDERS)
    return ["/".join(parts[start:]) for start in range(len(parts))]
