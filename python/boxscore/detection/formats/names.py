"""The names of classes, and the classes that label files give by number or by name."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Id, Ids
from boxscore.detection.formats.files import (
    NAMES_FILES,
    composed,
    is_number,
    is_stray,
    read_utf8,
    recode,
    suffix_of,
)
from boxscore.detection.formats.records import Records

Names: TypeAlias = PathLike | Sequence[str] | Mapping[int, str]
"""A file with a name on each line, a YAML file with `names`, or the names themselves."""

YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 100


def read_names(names: Names | None) -> dict[int, str]:
    """The names by class number. Those of a list count from 0."""
    if names is None:
        return {}
    if not isinstance(names, str | os.PathLike):
        return _numbered(names, "names")
    if suffix_of(names) in YAML_SUFFIXES:
        return names_in_yaml(names, read_yaml(names))
    lines = [line.strip() for line in read_utf8(names).rstrip().splitlines()]
    if "" in lines:
        raise InputError(
            f"{names}: line {lines.index('') + 1} is blank, so the numbers of the classes after "
            "it are in doubt. Remove it, or give it a name"
        )
    return _numbered(lines, os.fspath(names))


def names_in_yaml(path: PathLike, content: Mapping[str, Any]) -> dict[int, str]:
    return _numbered(content.get("names"), f"{path}: names")


def names_within(folder: PathLike) -> dict[int, str]:
    """The names that a labelling tool left in a folder of labels, if any."""
    present = {name.lower(): name for name in os.listdir(folder)} if os.path.isdir(folder) else {}
    found = [present[name] for name in NAMES_FILES if name in present]
    found = [name for name in found if is_stray(folder, name)]
    found += [present["data.yaml"]] if "data.yaml" in present else []
    return read_names(Path(folder, found[0])) if found else {}


def read_yaml(path: PathLike) -> dict[str, Any]:
    """Every scalar stays text, so tags do nothing and a class `no` or `007` keeps its name."""
    yaml = import_extra("yaml", "formats")
    text, loader = read_utf8(path, MAX_YAML_BYTES), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):  # loading recurses, in C without any check
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_YAML_DEPTH:
                raise InputError(f"{path}: has more than {MAX_YAML_DEPTH} levels of nesting")
        content = yaml.load(text, loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split()).replace('in "<unicode string>",', "at")
        raise InputError(f"{path}: is not valid YAML: {cause}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected YAML with keys such as names and val")
    return content


def _numbered(names: Any, source: str) -> dict[int, str]:
    is_listed = isinstance(names, Iterable) and not isinstance(names, str | set | frozenset)
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names if is_listed else ())
    found = {}
    for key, name in pairs:
        if (number := _whole(str(key))) is None or not isinstance(name, str):
            raise InputError(f"{source} must give text for each class number, but not for {key!r}")
        found[number] = str(name)
    if not found:
        raise InputError(f"{source} must list the name of each class, by number or in order")
    return found


def _whole(word: str) -> int | None:
    return int(float(word)) if is_number(word) and float(word).is_integer() else None


def numbered_classes(records: Records) -> Ids | None:
    """The labels as integers, or None if they are names."""
    words = [str(label) for label in records.labels.values]
    numbers = [_whole(word) for word in words]
    for code, word in enumerate(words):
        if numbers[code] is None and is_number(word) and math.isfinite(float(word)):
            cause = f"a class is a whole number or a name, got {word}. The class comes first"
            records.refuse(records.labels.codes == code, cause)
    whole = [number for number in numbers if number is not None]
    return recode(records.labels, whole) if len(whole) == len(words) else None


def named_classes(labels: Ids, names: Mapping[int, str]) -> Ids:
    """Give the labels their numbers. Those that `names` lacks stay as they are."""
    numbers: dict[Id, Id] = {_tidy(name): number for number, name in names.items()}
    return recode(labels, [numbers.get(label, label) for label in map(_tidy, labels.values)])


def _tidy(name: Id) -> str:
    """Names that look the same are one class, whatever their kinds of spaces and accents."""
    return " ".join(composed(str(name)).split())


def as_categories(names: Mapping[int, str]) -> list[dict[str, Any]] | None:
    return [{"id": number, "name": name} for number, name in names.items()] or None
