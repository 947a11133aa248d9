"""Give the detections the ground truth's category ids: by name if both have names, else by id."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from boxscore._utils.errors import InputError, check_choice, option
from boxscore._utils.stems import composed
from boxscore.detection.data.columns import Id, Origin, read_ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import format_ids, recode
from boxscore.detection.data.numbering import RENUMBERINGS, mapping_advice

ClassMap: TypeAlias = str | Mapping[int, Id] | Mapping[str, Id] | Mapping[Id, Id]
"""The name of a renumbering, or the ground truth's id or name for an id or name of the detector."""

UNNAMED_CLASS = "object"
"""The class of every box in a table that has no column of classes."""


class _UnpairedClassError(Exception):
    """Says why a class of the detections cannot be paired."""


def align_classes(truth: Dataset, detections: Dataset, class_map: ClassMap | None) -> Dataset:
    """Return the detections with the ground truth's category ids.

    A class that the ground truth lacks keeps its id or name, and `pair` decides what that means.

    Raises:
        InputError: A class may be several of the ground truth's, or needs a name and has none.
    """
    ids = detections.annotations.ids("category_id")
    translator = _Translator(truth, detections)
    mapping = _read_class_map(class_map)
    if mapping is None and "table" in (truth.format, detections.format):
        mapping = _map_unnamed_class(truth, detections)
    true_ids = []
    for code, value in enumerate(ids.values):
        try:
            true_ids.append(translator.translate(value, mapping))
        except _UnpairedClassError as error:
            raise detections.annotations.error(ids.first_row(code), str(error)) from None
    if true_ids == ids.values:
        return detections
    return detections.with_columns(category_id=recode(ids, true_ids))


def renumbered_classes(truth: Dataset, detections: Dataset) -> dict[str, list[Id]]:
    """Translate the detections' distinct classes under each renumbering that can be applied.

    A whole COCO dataset of detections names its own classes, and so has no other numbering.
    """
    translator = _Translator(truth, detections)
    if translator.names_own_classes:
        return {}
    values = detections.annotations.ids("category_id").values
    renumbered = {}
    for name in RENUMBERINGS:
        try:
            renumbered[name] = [translator.translate(value, name) for value in values]
        except _UnpairedClassError:
            continue
    return renumbered


def _map_unnamed_class(truth: Dataset, detections: Dataset) -> dict[Id, Id] | None:
    """Pair the class of a table without classes with the other dataset's only class."""
    true_classes, classes = (d.annotations.ids("category_id").values for d in (truth, detections))
    if UNNAMED_CLASS in true_classes and UNNAMED_CLASS in classes:
        return None
    if UNNAMED_CLASS in (*truth.class_names().values(), *detections.class_names().values()):
        return None
    for table, own, others in (truth, true_classes, classes), (detections, classes, true_classes):
        if table.format == "table" and list(own) == [UNNAMED_CLASS] and len(table) and others:
            if len(others) > 1:
                raise InputError(
                    f"{table.source}: has no classes, so it cannot be told which of "
                    f"{format_ids(others, 4)} its boxes are. Add a column class, or pair the class "
                    f"{UNNAMED_CLASS!r} with {option('class_map')}"
                )
            return {classes[0]: true_classes[0]}
    return None


def _read_class_map(class_map: ClassMap | None) -> str | dict[Id, Id] | None:
    if isinstance(class_map, Mapping):
        origin = Origin("option", "class_map")
        keys, values = read_ids(class_map, origin), read_ids(class_map.values(), origin)
        return dict(zip(keys, values, strict=True))
    if class_map is not None:
        check_choice(class_map, "class_map, unless it is a dict,", RENUMBERINGS)
    return class_map


class _Translator:
    """Finds the ground truth's category for a class of the detections."""

    def __init__(self, truth: Dataset, detections: Dataset) -> None:
        self._source = truth.source
        self._with_objects = set(truth.annotations.ids("category_id").values)
        self._true_ids = {each["id"] for each in truth.categories or ()} or self._with_objects
        self._has_numbers = not self._true_ids or any(isinstance(v, int) for v in self._true_ids)
        text_ids: dict[Id, str] = {v: v for v in self._true_ids if isinstance(v, str)}
        self._true_names = text_ids | truth.class_names()

        self._own_names = detections.class_names()
        is_whole_dataset = detections.format == "coco" and bool(detections.images)
        self.names_own_classes = is_whole_dataset and bool(self._own_names)
        self._are_coco = truth.format == detections.format == "coco"
        if self._are_coco and self._own_names.items() <= self._true_names.items():
            self._own_names = {}  # The ids are shared, and settle even a name that is repeated.

    def translate(self, value: Id, class_map: str | Mapping[Id, Id] | None) -> Id:
        if isinstance(class_map, Mapping):
            for key in value, self._own_names.get(value, value), str(value):
                if key in class_map:
                    target = class_map[key]
                    return target if target in self._true_ids else self._from_name(str(target))
        elif class_map is not None and isinstance(value, int):
            number = RENUMBERINGS[class_map](value)
            if number is None:
                raise _UnpairedClassError(f"class_map {class_map!r} has no class {value}")
            # "-1" may also say that the detections count their own list of names from 1.
            counts_names_from_one = class_map == "-1" and not self.names_own_classes
            if self._has_numbers and not counts_names_from_one:
                return number
            value = number
        return self._from_number(value) if isinstance(value, int) else self._from_text(value)

    def _from_number(self, number: int) -> Id:
        if self._own_names and self._true_names:
            if number in self._own_names:
                return self._from_name(self._own_names[number])
            raise _UnpairedClassError(
                f"the class {number} has no name: those with one are "
                f"{format_ids(self._own_names, 4)}. {mapping_advice([number], self._own_names)}"
            )
        if self._has_numbers or self._are_coco:
            return number
        if self._by_digits is not None:
            return self._single(self._by_digits.get(str(number).lstrip("0"), []), str(number))
        raise _UnpairedClassError(
            f"the class is a number, {number}, but {self._source} has only names "
            f"({format_ids(self._true_names.values(), 4)}). Give {option('names')} or "
            f"{option('class_map')}"
        )

    def _from_text(self, text: str) -> Id:
        is_id = text in self._true_ids or text.isdecimal()
        if self._are_coco and is_id and text not in self._own_names:
            return text
        if self._true_names:
            return self._from_name(self._own_names.get(text, text))
        if text.isdecimal() and len(text) < 19:  # It fits in 64 bits.
            return int(text)
        if not self._true_ids:
            return text
        raise _UnpairedClassError(
            f"the class is a name, {text!r}, but {self._source} has only numbers. Give "
            f"{option('names')} or {option('class_map')}"
        )

    def _from_name(self, name: str) -> Id:
        """Return the category of that name, spelled exactly or else loosely, or else the name."""
        similar = self._by_loose_name.get(_loose_name(name), [])
        candidates = [value for value in similar if self._true_names[value] == name] or similar
        # Roboflow's exports begin with an unused category, which may share the name of another.
        in_use = [value for value in candidates if value in self._with_objects]
        return self._single(in_use or candidates[:1], name)

    def _single(self, candidates: Sequence[Id], name: str) -> Id:
        if len(candidates) > 1:
            raise _UnpairedClassError(
                f"the class {name!r} may be any of {format_ids(candidates)} in {self._source}. "
                f"Choose with {option('class_map')}"
            )
        return candidates[0] if candidates else name

    @cached_property
    def _by_loose_name(self) -> dict[str, list[Id]]:
        categories = defaultdict(list)
        for value, name in self._true_names.items():
            categories[_loose_name(name)].append(value)
        return categories

    @cached_property
    def _by_digits(self) -> dict[str, list[Id]] | None:
        """The categories by their names without leading zeros, if all names are numbers."""
        if not all(name.isdecimal() for name in self._true_names.values()):
            return None
        categories = defaultdict(list)
        for value, name in self._true_names.items():
            categories[name.lstrip("0")].append(value)
        return categories


def _loose_name(name: str) -> str:
    """Spell `Traffic light` like `traffic_light` and `traffic-light`, as file names have it."""
    return re.sub(r"[\s_-]+", " ", composed(name).casefold()).strip()
