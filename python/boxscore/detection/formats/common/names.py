"""The classes that label files give, by number or by name."""

import math
from collections.abc import Mapping
from typing import Any

from boxscore._utils.class_names import Names, read_class_names
from boxscore._utils.errors import InputError
from boxscore._utils.stems import composed
from boxscore.detection.data.columns import Id, Ids, Origin
from boxscore.detection.data.ids import recode
from boxscore.detection.formats.common.files import is_number


def read_names(names: Names | None) -> dict[int, str]:
    """Read the option `names` of a reader. The result is empty if it was not given."""
    return {} if names is None else read_class_names(names)


def numbered_classes(labels: Ids, origin: Origin) -> Ids | None:
    """Return the labels as integers, or None if any of them is a name."""
    numbers = []
    for code, word in enumerate(map(str, labels.values)):
        if not is_number(word) or not math.isfinite(float(word)):
            continue
        if not float(word).is_integer():
            cause = f"a class is a whole number or a name, got {word}. Check the columns' order"
            raise InputError(f"{origin.of(labels.first_row(code))}: {cause}")
        numbers.append(int(float(word)))
    return recode(labels, numbers) if len(numbers) == len(labels.values) else None


def named_classes(labels: Ids, names: Mapping[int, str]) -> Ids:
    """Replace each label by its number in `names`. One that is not listed there stays a name."""
    numbers: dict[Id, Id] = {normalize_name(name): number for number, name in names.items()}
    return recode(
        labels, [numbers.get(label, label) for label in map(normalize_name, labels.values)]
    )


def normalize_name(name: Id) -> str:
    """Make names equal that look the same, whatever their kinds of spaces and accents."""
    return " ".join(composed(str(name)).split())


def as_categories(names: Mapping[int, str]) -> list[dict[str, Any]] | None:
    """Turn names by number into COCO's list of categories."""
    return [{"id": number, "name": name} for number, name in names.items()] or None
