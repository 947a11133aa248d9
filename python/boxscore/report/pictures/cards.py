"""Cards, each of which shows one failure or one image, and the choice of those to show."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import chain
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from boxscore.report.pictures.outlines import Outline

SHOWN_AT_FIRST = 12
"""A gallery shows this many cards, until the reader filters them or asks for all."""
MAX_CARDS = 72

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


def choose_varied(rows: Sequence[Row], *facets: Callable[[Row], Hashable]) -> list[Row]:
    """Choose the worst failures, and then the worst of each value of each facet, such as class.

    Of like failures in one image only the worst is taken, so that one photo cannot fill a gallery.

    Args:
        rows: Failures with an `image_id`, the worst first.
        facets: Each gives a row's value for one of the page's filters.

    Returns:
        At most MAX_CARDS rows, in their order.
    """
    first: dict[Hashable, Row] = {}
    for row in rows:
        first.setdefault((row["image_id"], *(facet(row) for facet in facets)), row)
    rows = list(first.values())

    # The facets take turns, so that many classes cannot crowd out a few kinds.
    orders = [_in_rounds([*map(facet, rows)]) for facet in facets]
    in_turns = chain.from_iterable(zip(*orders, strict=True))
    chosen = [*dict.fromkeys([*range(len(rows))[:SHOWN_AT_FIRST], *in_turns])][:MAX_CARDS]
    return [rows[index] for index in sorted(chosen)]


def _in_rounds(values: Sequence[Hashable]) -> list[int]:
    """Order the indices of `values`: the first of each value, then the second, and so on."""
    seen: Counter[Hashable] = Counter()
    rounds = []
    for value in values:
        rounds.append(seen[value])
        seen[value] += 1
    return sorted(range(len(values)), key=rounds.__getitem__)


def source_name(image_id: object, file_name: object) -> str:
    """Name an image by its file, without the folders of a full path, or else by its id."""
    name = str(image_id if file_name is None else file_name)
    if is_full_path(name):
        name = PureWindowsPath(name).name
    return f"image {name}" if file_name is None else name


def is_full_path(name: str) -> bool:
    """Return whether a name is an absolute path of any system, which a page must not show."""
    return bool(PureWindowsPath(name).root)
