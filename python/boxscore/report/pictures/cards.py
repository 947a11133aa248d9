"""Cards, each of which shows one failure or one image, and the choice of those to show."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.column_tables import ColumnTable
from boxscore.report.pictures.outlines import Outline

SHOWN_AT_FIRST = 12
"""A gallery shows this many cards, until the reader filters them or asks for all."""
USUAL_CARDS = 72
"""A gallery has more cards than this only to give each class one."""
MAX_CLASSES = 100
"""The most classes that are sure of a card."""

Row = Mapping[str, Any]


class Label(NamedTuple):
    """Text on a picture, at a point given in fractions of the picture's width and height."""

    text: str
    x: float
    y: float
    style: str
    """The CSS class that colors it and places it beside the point."""


class Picture(NamedTuple):
    """A part of a photo or a label map, with what to draw on it."""

    url: str
    frame: list[float]
    """The x, y, width and height of the part shown."""
    layers: Mapping[str, Sequence[Outline]] = {}
    """The outlines, by the CSS class that colors them."""
    labels: Sequence[Label] = ()
    caption: str = ""


class Card(NamedTuple):
    """One failure, or one image with many."""

    heading: str
    detail: str
    source: str
    """The image's file name, or else its id."""
    pictures: Sequence[Picture]
    classes: Sequence[str]
    """The names by which the filter of classes finds it."""
    kind: str = ""
    legend: Sequence[tuple[str, str]] = ()
    """Names, each with its color in the pictures."""


class Gallery(NamedTuple):
    """Cards under one heading."""

    heading: str
    cards: Sequence[Card]
    size: str = "small"
    """The CSS class that sets the width of the cards: small, large or full."""
    total: int | None = None
    """The number of failures of which the cards are a sample."""


def choose_varied(failures: ColumnTable) -> Array:
    """Choose the worst failures, the worst of each kind and class, and then their runners-up.

    Of like failures in one image only the worst is taken, so that one photo cannot fill a gallery.

    Args:
        failures: Rows with an `image_id`, the class's `name` and a `kind`, the worst first.

    Returns:
        The indices of the chosen rows, in order.
    """
    images, classes, kinds = (_as_codes(failures[key]) for key in ("image_id", "name", "kind"))
    shape = [codes.max(initial=0) + 1 for codes in (images, classes, kinds)]
    _, distinct = np.unique(
        np.ravel_multi_index((images, classes, kinds), shape), return_index=True
    )
    distinct.sort()

    class_ranks, kind_ranks = _ranks_within(classes[distinct]), _ranks_within(kinds[distinct])
    ranks = np.minimum(class_ranks, kind_ranks)
    is_sure = kind_ranks == 0
    is_sure[:SHOWN_AT_FIRST] = True
    is_sure[np.flatnonzero(class_ranks == 0)[:MAX_CLASSES]] = True
    order = np.lexsort((ranks, ~is_sure))
    return distinct[np.sort(order[: max(USUAL_CARDS, is_sure.sum())])]


def _as_codes(column: Array) -> Array:
    """Number the distinct values of a column."""
    values = column.tolist()
    code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))


def _ranks_within(groups: Array) -> Array:
    """Count, for each item, the earlier items of its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def source_name(image_id: object, file_name: object) -> str:
    """Name an image by its file, without the folders of a full path, or else by its id."""
    name = str(image_id if file_name is None else file_name)
    if is_full_path(name):
        name = PureWindowsPath(name).name
    return f"image {name}" if file_name is None else name


def is_full_path(name: str) -> bool:
    """Return whether a name is an absolute path of any system, which a page must not show."""
    return bool(PureWindowsPath(name).root)
