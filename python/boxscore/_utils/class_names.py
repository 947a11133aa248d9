"""Reading the names of classes, for detection and for segmentation."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from boxscore._utils.csv_files import CSV_SUFFIXES, MAX_TITLE_LINES, split_rows
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, read_utf8, suffix_of
from boxscore._utils.yaml_files import YAML_SUFFIXES, read_yaml

Names: TypeAlias = PathLike | Sequence[str] | Mapping[int, str]
"""A file of class names, the names of classes 0, 1, ..., or the names by class number."""

_DELIMITERS = ("\t", ",", ";", ":")
_NAME_HEADING = re.compile(r"((class|label|category) ?)?names?|class(es)?|labels?|categor(y|ies)")
_NUMBER_HEADING = re.compile(
    r"((class|label|category|pixel) ?)?(id|idx|index|value|number|no)|class|label|pixel"
)
_OTHER_NUMBER_HEADING = re.compile(r"(train|cat) ?id|")
"""Heads the numbers if no column has a usual heading. pandas gives its index an empty one."""
_LIST_HEADER = re.compile(r"(?i)#\s+\S.*|(class|label|category)[ _]?names?:?|classes:?|__ignore__")
"""What may stand above a plain list: a comment, a heading, or labelme's line for the class -1."""
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}(\.0*)?")


def read_class_names(names: Names) -> dict[int, str]:
    """Return the names of the classes by class number.

    A file is YAML with the key `names`, a JSON list or object, a list with one name on each line,
    or a table. A table has a header row, a column of class numbers, or both, as in Roboflow's
    `Pixel Value, Class`. Where no numbers are given, the classes count from 0.

    Args:
        names: The path of such a file, or the names themselves.

    Raises:
        InputError: If there are no names, or if their numbers are unclear.

    >>> read_class_names(["cat", "dog"])
    {0: 'cat', 1: 'dog'}
    """
    if not isinstance(names, str | os.PathLike):
        return number_names(names, "names")
    path = os.fspath(names)
    if suffix_of(path) in YAML_SUFFIXES:
        return number_names(read_yaml(path).get("names"), f"{path}: names")
    if suffix_of(path) == ".json":
        return number_names(_read_json(path), path)
    lines = read_utf8(path).rstrip().splitlines()
    for delimiter in _DELIMITERS:
        if table := _read_table(path, lines, delimiter):
            return table
    if suffix_of(path) in CSV_SUFFIXES and any(map(re.compile(r"[\t,;]").search, lines)):
        raise InputError(
            f"{path}: cannot tell which column holds the class names. Begin the table with a "
            "header row such as id,name"
        )
    return _read_list(path, lines)


def number_names(names: object, source: str) -> dict[int, str]:
    """Check a list of names, or a mapping of numbers to names, and return it as a dict."""
    if isinstance(names, Iterable) and not isinstance(names, Mapping | str | set | frozenset):
        names = dict(enumerate(names))
    if not isinstance(names, Mapping) or not names:
        raise InputError(f"{source} must list the name of each class, by number or in order")
    for key, name in names.items():
        if not _is_whole(str(key)) or not isinstance(name, str):
            raise InputError(f"{source} must give text for each class number, but not for {key!r}")
    return {_to_whole(str(key)): str(name) for key, name in names.items()}


def _read_json(path: str) -> object:
    text = read_utf8(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot read the class names: {error}") from None


def _read_list(path: str, lines: list[str]) -> dict[int, str]:
    """Read one name from each line."""
    names = [line.strip() for line in lines]
    first = 0
    while first < len(names) and _LIST_HEADER.fullmatch(names[first]):
        first += 1
    if "" in names[first:]:
        raise InputError(
            f"{path}: line {names.index('', first) + 1} is blank, so the numbers of the classes "
            "after it are unclear. Remove it, or give it a name"
        )
    if numbered_names := _read_words_below_header(path, names[first:]):
        return numbered_names
    # A name may begin with a number, as "5 euros" does, but not every name with its own index.
    for body in names[first:], names[first + 1 :]:  # the second is below a header row
        numbered = [re.fullmatch(rf"{index}\s+(.+)", name) for index, name in enumerate(body)]
        if len(body) > 1 and all(numbered):
            return number_names([match[1] for match in numbered if match], path)
    return number_names(names[first:], path)


def _read_words_below_header(path: str, lines: list[str]) -> dict[int, str] | None:
    """Read lines of a number, a space and a name, if a header such as `id name` announces them."""
    rows = [line.split(maxsplit=1) for line in lines]
    if len(rows) < 2 or any(len(row) != 2 for row in rows):
        return None
    number_heading, name_heading = map(_plain_heading, rows[0])
    numbers, names = map(list, zip(*rows[1:], strict=True))
    has_header = _NUMBER_HEADING.fullmatch(number_heading) and _NAME_HEADING.fullmatch(name_heading)
    if has_header and all(map(_is_whole, numbers)):
        return _pair_columns(path, numbers, names)
    return None


def _plain_heading(cell: str) -> str:
    return re.sub(r"[#_ -]+", " ", cell).strip().lower()


def _read_table(path: str, lines: list[str], delimiter: str) -> dict[int, str] | None:
    """Read the lines as a table with this delimiter. Return None if they are not one."""
    try:
        rows = split_rows("\n".join(lines), delimiter)
    except InputError as error:
        if suffix_of(path) in CSV_SUFFIXES:
            raise InputError(f"{path}: {error}") from None
        return None  # In a plain list, a quote is a name or a part of one.
    for index, row in enumerate(rows[: MAX_TITLE_LINES + 1]):
        headings = [_plain_heading(cell) for cell in row]
        if any(map(_is_whole, row)):
            break
        if not any(map(_NAME_HEADING.fullmatch, headings)):
            continue
        has_columns = all(len(cells) > 1 for cells in rows[index:])
        # One column has a header only in a spreadsheet. Elsewhere "label" may be a class.
        is_spreadsheet_column = index == 0 and suffix_of(path) in CSV_SUFFIXES
        if has_columns or is_spreadsheet_column:
            return _read_by_headings(path, headings, rows[index + 1 :])
    return _read_two_columns(path, rows)


def _read_two_columns(path: str, rows: list[list[str]]) -> dict[int, str] | None:
    """Read a column of numbers and one of names, in either order, below any header or none."""
    if not rows or any(len(row) < 2 or any(row[2:]) for row in rows):
        return None
    for number_column, name_column in (0, 1), (1, 0):
        body = rows if _is_whole(rows[0][number_column]) else rows[1:]
        numbers = [row[number_column] for row in body]
        names = [row[name_column] for row in body]
        # Lines such as "1,000" and "16:9" are names.
        if all(map(_is_whole, numbers)) and not all(map(_is_whole, names)):
            return _pair_columns(path, numbers, names)
    return None


def _read_by_headings(
    path: str, headings: list[str], rows: list[list[str]]
) -> dict[int, str] | None:
    """Read the column of names, and that of numbers if there is one."""
    names = numbers = other_numbers = None
    for index, heading in enumerate(headings):
        cells = [row[index] if index < len(row) else "" for row in rows]
        if numbers is None and _NUMBER_HEADING.fullmatch(heading) and all(map(_is_whole, cells)):
            numbers = cells
        elif _NAME_HEADING.fullmatch(heading) and (names is None or "name" in heading):
            names = cells
        elif numbers is None and _NUMBER_HEADING.fullmatch(heading) and any(map(_is_whole, cells)):
            cell = next(cell for cell in cells if not _is_whole(cell))
            raise InputError(
                f"{path}: the column {heading!r} must hold class numbers, got {cell!r}"
            )
        elif _OTHER_NUMBER_HEADING.fullmatch(heading) and all(map(_is_whole, cells)):
            other_numbers = cells
    if names is None:
        return None
    positions = [str(index) for index in range(len(names))]
    return _pair_columns(path, numbers or other_numbers or positions, names)


def _pair_columns(path: str, numbers: list[str], names: list[str]) -> dict[int, str]:
    by_number: dict[int, str] = {}
    for number, name in zip(map(_to_whole, numbers), names, strict=True):
        if not name:
            raise InputError(f"{path}: class {number} has no name")
        if by_number.setdefault(number, name) != name:
            raise InputError(f"{path}: class {number} is both {by_number[number]!r} and {name!r}")
    return number_names(by_number, path)


def _is_whole(text: str) -> bool:
    return _WHOLE_NUMBER.fullmatch(text) is not None


def _to_whole(text: str) -> int:
    return int(text.partition(".")[0])
