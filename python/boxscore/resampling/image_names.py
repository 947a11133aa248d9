"""Finding the scored images that a caller names, in a mapping or in a CSV file of labels."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from boxscore._utils.csv_files import CsvTable, find_heading, read_csv
from boxscore._utils.errors import InputError
from boxscore._utils.stems import Name, StemIndex

_IMAGE_HEADINGS = ("image_id", "file_name", "image", "image_name", "file", "path", "id")
_NUMBER = re.compile(r"(-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")


class ImageFinder:
    """Finds an image by its id, by its id as text, or by its file name as `evaluate` does."""

    def __init__(
        self, ids: Sequence[Hashable], get_records: Callable[[], Sequence[Mapping[str, Any]] | None]
    ) -> None:
        self.ids = ids
        self._get_records = get_records
        self._by_id = {image: index for index, image in enumerate(ids)}
        self._by_text = {str(image): index for index, image in enumerate(ids)}

    def find(self, name: object) -> int | None:
        """Return the index of an image or None, and raise InputError if several fit."""
        if not isinstance(name, int | str) or isinstance(name, bool):
            raise InputError(f"an image must be given by its id or its file name, got {name!r}")
        if str(name) in self._by_text:
            return self._by_id.get(name, self._by_text[str(name)])
        if isinstance(name, int) and isinstance(next(iter(self.ids), None), int):
            return None
        fitting = [int(index) for index in self._stems.find_file(str(name))]
        if len(fitting) > 1:
            first, second, *_ = (self.ids[index] for index in fitting)
            raise InputError(f"{name!r} may mean image {first!r} or {second!r}; give its id")
        return fitting[0] if fitting else None

    def in_order(self, labels: Iterable[tuple[Any, Any]], source: str) -> list[list[Any]]:
        """Return the labels of each image, from pairs of image and label.

        Labels of images that were not scored are left out, since a list often covers other splits.
        """
        pairs = [(as_scalar(name), label) for name, label in labels]
        are_ids = any(str(name) in self._by_text for name, _ in pairs)
        by_image: list[list[Any]] = [[] for _ in self.ids]
        for name, label in pairs:
            # Among ids, 7 is an image of another split, and not the scored file 0007.jpg.
            if are_ids and str(name).isdecimal() and str(name) not in self._by_text:
                continue
            try:
                index = self.find(name)
            except InputError as error:
                raise InputError(f"{source}: {error}") from None
            if index is not None:
                by_image[index].append(label)
        if not any(by_image):
            first = pairs[0][0] if pairs else None
            raise InputError(
                f"{source}: names none of the scored images. Its first is {first!r}, "
                f"and theirs is {next(iter(self.ids), None)!r}"
            )
        return by_image

    @cached_property
    def _stems(self) -> StemIndex:
        """The indices of the images by their file names or, where they have none, their ids."""
        records = self._get_records() or [{}] * len(self.ids)
        names: dict[Name, Name] = {}
        for index, (image, record) in enumerate(zip(self.ids, records, strict=True)):
            path = record.get("file_name")
            if isinstance(path, str) or isinstance(image, str):
                names[index] = path if isinstance(path, str) else str(image)
        return StemIndex(names)


def as_scalar(value: Any) -> Any:
    """Return a plain number or text for one of numpy's or of a tensor."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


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
