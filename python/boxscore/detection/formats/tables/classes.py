"""The classes in a table's columns: numbers, names, or both."""

from collections.abc import Mapping

import numpy as np

from boxscore._utils.csv_files import find_heading, plain_heading
from boxscore._utils.errors import InputError
from boxscore.detection.data.classes import UNNAMED_CLASS
from boxscore.detection.data.columns import Ids, Origin
from boxscore.detection.formats.common.names import named_classes, numbered_classes
from boxscore.detection.formats.tables import headings
from boxscore.detection.formats.tables.boxes import Table
from boxscore.detection.formats.tables.headings import take_heading


def read_classes(
    table: Table, unread: list[str], origin: Origin, given_names: Mapping[int, str]
) -> tuple[Ids, Mapping[int, str]]:
    """Return the class of each row, and the names of those that are numbers."""
    usual = (*headings.CLASS_NUMBERS, *headings.CLASS_NAMES, *headings.CLASSES)
    predicted, other = find_heading(unread, headings.PREDICTED_CLASSES), find_heading(unread, usual)
    if predicted and other:
        raise InputError(
            f"{table.path}: either {predicted} or {other} may hold the classes of the boxes. "
            "Remove one of these columns"
        )

    numbers = names = None
    for name in (*usual, *headings.PREDICTED_CLASSES):
        if names:
            break
        if (heading := take_heading(unread, name)) is None:
            continue
        labels = read_texts(table, heading)
        if name not in headings.CLASS_NAMES and (numbered := numbered_classes(labels, origin)):
            numbers = numbers or numbered
        else:
            names = labels
    if numbers and names and not given_names:
        return numbers, _pair_names(table, numbers, names)
    if names:
        return named_classes(names, given_names), given_names
    if numbers:
        return numbers, given_names

    harmless = set(map(plain_heading, headings.NOT_CLASSES))
    if unknown := [heading for heading in unread if plain_heading(heading) not in harmless]:
        raise InputError(
            f"{table.path}: has no column of classes. If one of {', '.join(unknown)[:300]} holds "
            "them, name it class; if all boxes are of one class, add a column that gives it"
        )
    return Ids(np.zeros(len(table), np.int32), [UNNAMED_CLASS]), {}


def _pair_names(table: Table, numbers: Ids, names: Ids) -> dict[int, str]:
    """Return the name of each class number, which must be the same in all its rows."""
    name_codes = np.empty(len(numbers.values), np.int32)
    name_codes[numbers.codes] = names.codes
    if (differs := name_codes[numbers.codes] != names.codes).any():
        row = int(differs.argmax())
        code = numbers.codes[row]
        here, elsewhere = names.values[names.codes[row]], names.values[name_codes[code]]
        cause = f"the class {numbers.values[code]} is {here!r} here, but {elsewhere!r} further down"
        raise table.error(row, cause)
    pairs = zip(numbers.values, name_codes.tolist(), strict=True)
    return {int(number): str(names.values[code]) for number, code in pairs}


def read_texts(table: Table, heading: str) -> Ids:
    """Read a column in which no cell may be empty."""
    labels = Ids(*table.encoded(heading))
    if "" in labels.values:
        raise table.error(labels.first_row(labels.values.index("")), f"{heading} is empty")
    return labels
