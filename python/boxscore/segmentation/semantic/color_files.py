"""Read which label each color of a color mask stands for."""

import json
import os
import re
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.csv_files import MAX_TITLE_LINES, find_heading, plain_heading, read_csv
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, read_utf8, suffix_of
from boxscore._utils.yaml_files import YAML_SUFFIXES, read_yaml
from boxscore.segmentation.semantic.labels import REMAPPABLE

Colors: TypeAlias = PathLike | Sequence[Any] | Mapping[Any, Any]
"""A file of colors, the colors of the labels 0, 1, ..., or colors by label or by class name."""

Rgb: TypeAlias = tuple[int, int, int]

MAX_BYTES = 1 << 20

_NAMES = ("name", "class name", "label name", "title", "class", "label", "category")
_CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))
_COLORS = ("color", "colour", "rgb", "color rgb", "rgb color", "hex", "hex color", "color code")
_LISTS = ("classes", "labels", "categories", "colors", "palette")
_TOTALS = ("total", "totals", "grandtotal", "sum")
_NUMBER_HEADING = re.compile(r".*(id|idx|index|value|number)|no")
_DATABASE_FIELDS = {"attributes", "shape"}
"""Records with these come from CVAT or Supervisely, whose `id` is no label but a database key."""

_WHOLE = r"-?[0-9]{1,9}(?:\.0*)?"
_GAP = r"[\s,;]{1,200}"
_COLOR = rf"#[0-9a-fA-F]{{6}}|[(\[]?[0-9]{{1,3}}(?:{_GAP}[0-9]{{1,3}}){{2}}[)\]]?"
_FIELDS = {
    "label": rf"(?P<label>{_WHOLE})",
    "name": r"(?P<name>[^\s,;].{0,200}?)",
    "color": rf'"?(?P<color>{_COLOR})"?',
    "_": r"[\s,;:=]{1,200}",
}
_LAYOUTS = (
    "{name}:{color}:.*",  # The labelmap.txt of CVAT and Datumaro.
    "{color}",
    r"{label}:\s*{color}",
    "{label}{_}{name}{_}{color}",
    "{color}{_}{name}",  # CamVid's label_colors.txt.
    "{name}{_}{color}",
)
"""The forms that all lines of a file without a header may have. The first that fits counts."""


class LabelColor(NamedTuple):
    """A color, and the label that it stands for."""

    rgb: Rgb
    label: int
    name: str | None


class _Row(NamedTuple):
    """One color as it is written. Without a label, its position is its label."""

    place: str
    color: object
    label: object = None
    name: object = None


def read_colors(colors: Colors, label_names: Sequence[str] | None = None) -> list[LabelColor]:
    """Read the option `colors`. Several colors may share a label, but not the other way round.

    Args:
        colors: A file, or the colors themselves.
        label_names: The names of the labels 0, 1, ..., which number colors that have only names.

    >>> read_colors({"sky": "#0000ff", "road": (9, 9, 9)})[1]
    LabelColor(rgb=(9, 9, 9), label=1, name='road')
    """
    if isinstance(colors, str | os.PathLike):
        source, rows = os.fspath(colors), _rows_of_file(os.fspath(colors))
    else:
        source, rows = "colors", _rows_of_value(colors, "colors")
    if not rows:
        raise InputError(f"{source} lists no colors")
    by_color: dict[Rgb, LabelColor] = {}
    for row, label in zip(rows, _labels_of(rows, label_names), strict=True):
        rgb = _as_rgb(row)
        first = by_color.setdefault(rgb, LabelColor(rgb, label, _as_name(row)))
        if first.label != label:
            raise InputError(
                f"{row.place}: the color {rgb} stands for both the labels {first.label} and {label}"
            )
    return list(by_color.values())


def _labels_of(rows: list[_Row], label_names: Sequence[str] | None) -> list[int]:
    """Return each row's own label, or else that of its name, or else its position."""
    listed = [str(name) for name in label_names] if isinstance(label_names, Collection) else []
    names = [_as_name(row) or "" for row in rows]
    is_unnumbered = all(row.label is None for row in rows)
    if is_unnumbered and len(set(listed)) == len(listed) and set(names) <= set(listed):
        return [listed.index(name) for name in names]
    labels = [i if row.label is None else _as_label(row) for i, row in enumerate(rows)]
    for row, name, label in zip(rows, names, labels, strict=True):
        if name in listed and label in range(len(listed)) and listed[label] != name:
            raise InputError(
                f"{row.place}: {name!r} has the label {label}, but it is class "
                f"{listed.index(name)} in class_names (--class-names). List both alike"
            )
    return labels


def _rows_of_file(path: str) -> list[_Row]:
    if suffix_of(path) in YAML_SUFFIXES:
        return _rows_of_value(read_yaml(path), path)
    text = read_utf8(path, max_bytes=MAX_BYTES)
    if suffix_of(path) == ".json":
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON: {error}") from None
        return _rows_of_value(document, path)
    lines = text.splitlines()
    if any(map(_is_header, lines[: MAX_TITLE_LINES + 1])):
        return _rows_of_table(path)
    return _rows_of_lines(path, lines)


def _is_header(line: str) -> bool:
    cells = re.split(r"[,;\t|]", line)
    has_channels = all(find_heading(cells, names) for names in _CHANNELS)
    return has_channels or (len(cells) > 1 and find_heading(cells, _COLORS) is not None)


def _rows_of_table(path: str) -> list[_Row]:
    table = read_csv(path, [*_NAMES, *_COLORS, *(name for names in _CHANNELS for name in names)])
    headings = [heading for heading in table.headings if heading or table.headings.count("") == 1]
    columns = {heading: table.texts(heading) for heading in headings}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    places = [f"{path}: line {line}" for line in table.lines]
    rows = _rows_of_records(records, places)
    if len(rows) > 1 and _is_total(records[-1].values(), rows):
        return _rows_of_records(records[:-1], places[:-1])
    return rows


def _is_total(last_cells: Iterable[str], rows: list[_Row]) -> bool:
    """Tell a spreadsheet's last row of sums from a class named "total", which has its own color."""
    if not any(plain_heading(cell) in _TOTALS for cell in last_cells):
        return False
    last_color = _parse_color(rows[-1].color)
    sums = np.sum([_as_rgb(row) for row in rows[:-1]], axis=0)
    return last_color is None or np.array_equal(last_color, sums)


def _rows_of_lines(path: str, lines: list[str]) -> list[_Row]:
    """Read a file without a header, leaving out comments and empty lines."""
    stripped = {f"{path}: line {n}": line.strip(" \t,;") for n, line in enumerate(lines, 1)}
    is_skipped = re.compile(r"|#(?![0-9a-fA-F]{6}\b).*").fullmatch
    by_place = {place: line for place, line in stripped.items() if not is_skipped(line)}
    most_read = 0
    for layout in _LAYOUTS:
        pattern = re.compile(layout.format(**_FIELDS))
        matches = [pattern.fullmatch(line) for line in by_place.values()]
        if None in matches:
            most_read = max(most_read, matches.index(None))
            continue
        fields = [match.groupdict() for match in matches if match]
        rows = [
            _Row(place, field["color"], field.get("label"), field.get("name", "").strip('"'))
            for place, field in zip(by_place, fields, strict=True)
        ]
        # With one more number on each line, the first could be a label or the last an alpha.
        starts_with_number = re.compile(rf"{_WHOLE}(?:{_GAP}|$)").match
        if layout == _LAYOUTS[0] or not all(starts_with_number(str(row.name)) for row in rows):
            return rows
    if not by_place:
        return []
    place, line = list(by_place.items())[most_read]
    raise InputError(
        f"{place}: cannot tell the color and the class in {line[:80]!r}. Write each line as "
        "'128 64 0 road', or begin a CSV file with a header row such as id,name,r,g,b"
    )


def _rows_of_value(value: Any, source: str) -> list[_Row]:
    """Read a list or a mapping, as JSON, YAML or the caller has it."""
    if isinstance(value, Mapping):
        lists = [value[key] for key in value if _is_list_key(key, value[key])]
        if not lists:
            return _rows_of_items(value, source)
        if len(lists) == 2 and len(lists[0]) == len(lists[1]):  # Names beside their colors.
            names, colors = lists if _is_color(lists[1][0]) else reversed(lists)
            lists = [[{"name": n, "color": c} for n, c in zip(names, colors, strict=True)]]
        if len(lists) > 1:
            raise InputError(f"{source} must have one list of classes, or names and as many colors")
        value = lists[0]
    if isinstance(value, str | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"{source} must list colors in order, by label or by class name")
    items = list(value)
    places = [f"{source}[{index}]" for index in range(len(items))]
    if items and all(isinstance(item, Mapping) for item in items):
        return _rows_of_records(items, places)
    return list(map(_Row, places, items))


def _is_list_key(key: object, value: object) -> bool:
    """Tell the list of all classes from the color of a class that has such a name."""
    is_list = isinstance(value, list | tuple) and len(value) > 0
    return str(key).lower() in _LISTS and is_list and not _is_color(value)


def _rows_of_items(mapping: Mapping[Any, Any], source: str) -> list[_Row]:
    """Read colors by label or by name, or the other way round."""
    keys, rows = [], []
    for key, value in mapping.items():
        place = f"{source}[{key!r}]"
        is_reversed = _is_color(key) and not _is_color(value) and not isinstance(value, Mapping)
        keys.append(value if is_reversed else key)
        if isinstance(value, Mapping):
            rows += _rows_of_records([value], [place])
        else:
            rows.append(_Row(place, key if is_reversed else value))
    if all(map(_is_whole, keys)):
        return [row._replace(label=key) for row, key in zip(rows, keys, strict=True)]
    return [row._replace(name=row.name or key) for row, key in zip(rows, keys, strict=True)]


def _rows_of_records(records: Sequence[Mapping[Any, Any]], places: list[str]) -> list[_Row]:
    """Read the rows of a table, or records with the same fields."""
    if not records:
        return []
    headings = [key for key in records[0] if isinstance(key, str)]
    numbered = [heading for heading in headings if _holds_labels(heading, records)]
    if not numbered and all(_is_whole(record.get("")) for record in records):
        numbered = [""]  # pandas gives its index an empty heading.
    labels = [[_as_whole(record.get(heading)) for record in records] for heading in numbered]
    if any(column != labels[0] for column in labels):
        raise InputError(f"{places[0]}: the label could be {' or '.join(numbered)}; keep only one")
    name = find_heading([heading for heading in headings if heading not in numbered], _NAMES)
    channels = [find_heading(headings, names) for names in _CHANNELS]
    color = find_heading(headings, _COLORS)
    if None in channels and color is None:
        raise InputError(f"{places[0]}: needs the fields r, g and b, or a field color")
    return [
        _Row(
            place,
            record.get(color) if None in channels else [record.get(key) for key in channels],
            record.get(numbered[0], "") if numbered else None,
            record.get(name),
        )
        for record, place in zip(records, places, strict=True)
    ]


def _holds_labels(heading: str, records: Sequence[Mapping[Any, Any]]) -> bool:
    if not _DATABASE_FIELDS.isdisjoint(records[0]):
        return False
    is_whole = [_is_whole(record.get(heading)) for record in records]
    if plain_heading(heading) in ("class", "label", "category"):  # These may hold names.
        return all(is_whole)
    return any(is_whole) and _NUMBER_HEADING.fullmatch(plain_heading(heading)) is not None


def _parse_color(color: object) -> Rgb | None:
    if isinstance(color, str):
        if digits := re.fullmatch(r"#?([0-9a-fA-F]{6})", color.strip()):
            color = list(bytes.fromhex(digits[1]))
        else:
            color = re.split(r"[\s,;]+", color.removeprefix("rgb").strip("()[] "))
    elif isinstance(color, np.ndarray):
        color = color.tolist()
    if not isinstance(color, list | tuple) or len(color) != 3 or not all(map(_is_whole, color)):
        return None
    red, green, blue = (int(float(channel)) for channel in color)
    return (red, green, blue) if 0 <= min(red, green, blue) <= max(red, green, blue) < 256 else None


def _is_color(value: object) -> bool:
    return _parse_color(value) is not None


def _as_rgb(row: _Row) -> Rgb:
    if (rgb := _parse_color(row.color)) is None:
        raise InputError(
            f"{row.place}: a color must be three whole numbers from 0 to 255, or written as "
            f"#rrggbb, got {reprlib.repr(row.color)}"
        )
    return rgb


def _as_name(row: _Row) -> str | None:
    return (str(row.name).strip() or None) if np.isscalar(row.name) else None


def _as_label(row: _Row) -> int:
    if (label := _as_whole(row.label)) is None or label not in REMAPPABLE:
        raise InputError(
            f"{row.place}: a label must be a whole number from {REMAPPABLE[0]} to "
            f"{REMAPPABLE[-1]}, got {reprlib.repr(row.label)}"
        )
    return label


def _as_whole(value: object) -> int | None:
    is_whole = np.isscalar(value) and re.fullmatch(_WHOLE, str(value).strip())
    return int(float(str(value))) if is_whole else None


def _is_whole(value: object) -> bool:
    return _as_whole(value) is not None
