"""The ids of images and categories: their order, their indices, and how messages show them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np

from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import Id, Ids


def sorted_ids(ids: Collection[Id]) -> list[Id]:
    """Sort ids, with numbers before text."""
    try:
        return sorted(ids)
    except TypeError:
        return sorted(ids, key=lambda value: (isinstance(value, str), value))


def index_by_id(ids: Sequence[Id]) -> dict[Id, int]:
    """Map each id to its index in `ids`."""
    return dict(zip(ids, range(len(ids)), strict=True))


def find_indices(ids: Iterable[Id], index: Mapping[Id, int]) -> Array:
    """Return the index of each id as int32, or -1 where `index` lacks it."""
    return np.fromiter(map(index.get, ids, repeat(-1)), np.int32)


def row_indices(column: Ids, index: Mapping[Id, int]) -> Array:
    """Return the index of each row's id as int32, or -1 where `index` lacks it."""
    return column.look_up(find_indices(column.values, index))


def format_ids(ids: Iterable[Id], limit: int = 12) -> str:
    """List ids for a message, sorted, and with an ellipsis if there are more than `limit`."""
    words = [repr(value) for value in sorted_ids(list(ids))]
    if len(words) > limit:
        words = [*words[: limit - 1], f"... {words[-1]}; {len(words)} in all"]
    return ", ".join(words)


def unknown_id_cause(field: str, unknown: Sequence[Id], known: Collection[Id], source: str) -> str:
    """Say that the first of the `unknown` ids is not among those that `source` has.

    `field` is "image_id" or "category_id".
    """
    plural = {"image_id": "images", "category_id": "categories"}[field]
    cause = f"{field} {unknown[0]!r} is not among the {plural} of {source} ({format_ids(known)})"
    same_text = [value for value in known if str(value) == str(unknown[0])]
    if same_text:
        return f"{cause}. It has {same_text[0]!r}, but text and numbers are different ids"
    if len(unknown) > 1:
        return f"{cause}. All unknown ids: {format_ids(unknown)}"
    return cause


def differ_in_type(first: Iterable[Id], second: Iterable[Id]) -> bool:
    """Tell whether one group of ids is all text and the other all numbers."""
    first_is_text = {isinstance(value, str) for value in first}
    second_is_text = {isinstance(value, str) for value in second}
    return len(first_is_text) == len(second_is_text) == 1 and first_is_text != second_is_text


def recode(ids: Ids, values: Iterable[Id]) -> Ids:
    """Replace each of `ids.values` by its entry in `values`, and merge those that become equal."""
    codes: dict[Id, int] = {}
    new_codes = [codes.setdefault(value, len(codes)) for value in values]
    return Ids(ids.look_up(new_codes), list(codes))
