"""Which images belong to which slice."""

import math
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, to_numpy
from boxscore._utils.csv_files import CSV_SUFFIXES
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, suffix_of
from boxscore.resampling.groups import GroupLabels
from boxscore.resampling.image_names import ImageFinder, as_scalar, read_image_labels
from boxscore.resampling.results import ImageSetResult

SliceBy: TypeAlias = PathLike | Mapping[Any, Iterable[int | str]] | GroupLabels
"""Any of the ways in which a caller may choose slices."""

MAX_SLICES = 1000
NO_LABEL = "(none)"
"""The slice of the images that have no label."""

_MAX_VALUES = 12
"""Measurements and image sizes with more distinct values are cut into ranges."""
_OBJECT_COUNTS = (0, 1, 2, 5, 10, 20, 50, 100)
"""Where each range of the number of objects starts."""
_LONGER_SIDES = (0, 512, 1024, 2048, 4096)

Members: TypeAlias = dict[Hashable, Array]
"""The indices of the images of each slice, in rising order."""


class SliceChoice(NamedTuple):
    """Some slices, and what to call them together in a title."""

    title: str
    members: Members


def choose_slices(result: ImageSetResult, by: SliceBy) -> SliceChoice:
    """Find the images of each slice, for any `by` that `ImageSetResult.slices` takes."""
    if is_label_file(by):
        path = os.fspath(by)  # type: ignore[arg-type]
        choice = SliceChoice(os.path.basename(path), _by_file(result, path))
    elif isinstance(by, str):
        choice = SliceChoice(by, _by_field(result, by))
    elif hasattr(by, "items"):  # A mapping, or a pandas Series with the images as its index.
        choice = SliceChoice("slice", _by_mapping(result, dict(by.items())))
    else:
        choice = SliceChoice("slice", _by_labels(_label_of_each(result, by)))
    if not 0 < len(choice.members) <= MAX_SLICES:
        raise InputError(
            f"by must give from 1 to {MAX_SLICES:,} slices, got {len(choice.members):,}"
        )
    return choice


def is_label_file(by: object) -> bool:
    """Return whether `by` is the path of a CSV file, and not the name of a field."""
    return isinstance(by, os.PathLike) or (isinstance(by, str) and suffix_of(by) in CSV_SUFFIXES)


def _by_field(result: ImageSetResult, field: str) -> Members:
    """Slice by a field of the records or, if none has it, by the built-in slices of that name."""
    records = result._image_records() or []
    labels = [_look_up(record, field) for record in records]
    if any(label is not None for label in labels):
        return _by_labels(labels)
    if field in _BUILT_IN and (members := _BUILT_IN[field](result, records)):
        return members
    fields = [name for record in records for name in record]
    built_in = [name for name, choose in _BUILT_IN.items() if choose(result, records)]
    known = dict.fromkeys(fields + built_in)
    advice = f"They can be sliced by {', '.join(map(repr, known))}, or" if known else "Slice them"
    raise InputError(
        f"cannot slice by {field!r}, which no image has. {advice} by a CSV file or a mapping"
    )


def _look_up(record: Mapping[str, Any], field: str) -> object:
    """Return a field, where "attributes.weather" may name one inside another, or else None."""
    if field in record:
        return record[field]
    outer, _, inner = field.partition(".")
    return _look_up(record[outer], inner) if isinstance(record.get(outer), Mapping) else None


def _by_file(result: ImageSetResult, path: str) -> Members:
    """Slice by each column of labels. If there are several, a slice is named as "column=label"."""
    columns = read_image_labels(path, _finder(result))
    if len(columns) == 1:
        return _by_labels(*columns.values())
    return {
        f"{column}={label}": images
        for column, labels in columns.items()
        for label, images in _by_labels(labels).items()
    }


def _by_mapping(result: ImageSetResult, mapping: Mapping[Any, Any]) -> Members:
    """Slice by `{name: images}` or, if no value is a collection, by `{image: label}`."""
    finder = _finder(result)
    if not any(map(_is_collection, mapping.values())):
        return _by_labels(finder.in_order(mapping.items(), "by")) if mapping else {}
    members = {}
    for name, given in mapping.items():
        images = _items(given) if _is_collection(given) else [given]
        if not images:
            raise InputError(f"the slice {name!r} has no images")
        indices = [finder.find(as_scalar(image)) for image in images]
        if None in indices:
            unknown = images[indices.index(None)]
            raise InputError(f"the slice {name!r} has image {unknown!r}, which was not scored")
        members[as_scalar(name)] = np.unique(np.array(indices))
    return members


def _label_of_each(result: ImageSetResult, by: object) -> list[Any]:
    images = len(result._image_ids())
    labels = _items(by) if _is_collection(by) else None
    if labels is None or len(labels) != images:
        given = repr(by) if labels is None else f"{len(labels)} labels"
        raise InputError(
            "by must be a field, a CSV file, a mapping, or a label for each of the "
            f"{images} images, got {given}"
        )
    return labels


def _by_labels(labels: Sequence[Any]) -> Members:
    """Make a slice of each label. An image with a list of labels, such as tags, is in each."""
    images_by_label: defaultdict[Hashable, list[int]] = defaultdict(list)
    for image, label in enumerate(labels):
        for each in dict.fromkeys(_labels_in(label)) or [NO_LABEL]:
            images_by_label[each].append(image)
    unlabeled = images_by_label.pop(NO_LABEL, None)

    names: list[Any] = list(images_by_label)
    are_numbers = all(isinstance(name, int | float) for name in names)
    names.sort(key=None if are_numbers else str)
    members: Members = {name: np.array(images_by_label[name]) for name in names}
    if are_numbers and len(names) > _MAX_VALUES and any(name % 1 for name in names):
        members = _in_quarters(members)
    return members | ({NO_LABEL: np.array(unlabeled)} if unlabeled else {})


def _labels_in(value: object) -> Iterator[Hashable]:
    """Yield the labels of one image. None, NaN and empty text are no label."""
    if isinstance(value, Mapping):
        raise InputError(
            f"cannot slice by a value that has fields of its own ({', '.join(map(str, value))}). "
            "Name one of them after a dot, as in 'attributes.weather'"
        )
    if _is_collection(value):
        for item in _items(value):
            yield from _labels_in(item)
    # Neither NaN nor the missing value of pandas compares as True with itself.
    elif (label := as_scalar(value)) is not None and (label == label) is True and label != "":
        yield label


def _in_quarters(by_value: Mapping[Any, Array]) -> Members:
    """Join the slices of a measurement's rising values into four, with like numbers of images."""
    values = list(by_value)
    sizes = np.array([len(images) for images in by_value.values()])
    quarter = 4 * (sizes.cumsum() - sizes) // sizes.sum()
    starts = np.flatnonzero(np.diff(quarter, prepend=-1)).tolist()
    members: Members = {}
    for start, end in pairwise([*starts, len(values)]):
        images = np.concatenate([by_value[value] for value in values[start:end]])
        members[f"{values[start]} to {values[end - 1]}"] = np.unique(images)
    return members


def _by_objects(result: ImageSetResult, records: Sequence[Mapping[str, Any]]) -> Members:
    counts = result._objects_by_image()
    return {} if counts is None else _in_ranges(counts, _OBJECT_COUNTS)


def _by_size(result: ImageSetResult, records: Sequence[Mapping[str, Any]]) -> Members:
    """Slice by width and height or, if there are many sizes, by ranges of the longer side."""
    sizes = [_size(record) for record in records]
    distinct = set(sizes) - {None}
    if len(distinct) > _MAX_VALUES:
        longer_sides = np.array([max(size) if size else -1 for size in sizes])
        return _in_ranges(longer_sides, _LONGER_SIDES, " px")
    return _by_labels([size and "{}x{}".format(*size) for size in sizes]) if distinct else {}


def _by_folder(result: ImageSetResult, records: Sequence[Mapping[str, Any]]) -> Members:
    ids = result._image_ids()
    paths = [record.get("file_name") for record in records] or [None] * len(ids)
    paths = [path or image for path, image in zip(paths, ids, strict=True)]
    folders = [
        posixpath.dirname(path.replace("\\", "/")) or "." if isinstance(path, str) else None
        for path in paths
    ]
    return _by_labels(folders) if any(folders) else {}


_BUILT_IN: dict[str, Callable[[ImageSetResult, Sequence[Mapping[str, Any]]], Members]] = {
    "objects": _by_objects,
    "size": _by_size,
    "folder": _by_folder,
}
"""Each returns no slices if the result lacks what it needs."""


def _size(record: Mapping[str, Any]) -> tuple[int, int] | None:
    width, height = as_scalar(record.get("width")), as_scalar(record.get("height"))
    if all(isinstance(side, int | float) and 0 < side < math.inf for side in (width, height)):
        return int(width), int(height)
    return None


def _in_ranges(values: Array, starts: Sequence[int], unit: str = "") -> Members:
    """Slice whole numbers by the ranges that begin at `starts`. A negative one has no label."""
    names = [f"{a}" if b == a + 1 else f"{a}-{b - 1}" for a, b in pairwise(starts)]
    names = [f"{name}{unit}" for name in (*names, f"{starts[-1]}+")]
    ranges = np.searchsorted(starts, values, side="right") - 1
    slices = (
        (name, np.flatnonzero(ranges == i)) for i, name in [*enumerate(names), (-1, NO_LABEL)]
    )
    return {name: images for name, images in slices if images.size}


def _finder(result: ImageSetResult) -> ImageFinder:
    return ImageFinder(result._image_ids(), result._image_records)


def _is_collection(value: object) -> bool:
    is_text = isinstance(value, str | bytes)
    return isinstance(value, Iterable) and not is_text and getattr(value, "ndim", 1) > 0


def _items(collection: Any) -> list[Any]:
    return to_numpy(collection).tolist() if hasattr(collection, "ndim") else list(collection)
