"""Pairing classes: by name where both sides have names, and otherwise by number."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, check_choice, warn
from boxscore.boxes import box_iou
from boxscore.detection.data.columns import Columns, Id, Origin, read_ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import format_ids as few
from boxscore.detection.data.numbering import RENUMBERINGS, mapping_advice
from boxscore.detection.formats.files import composed, option, recode

ClassMap: TypeAlias = str | Mapping[Any, Any]
"""The name of a renumbering, or the ground truth's id or name for an id or name of the detector."""

_WITNESSES = 200
"""How many of the most confident detections are asked which numbering they follow."""


class _UnpairedError(Exception):
    """Says why a class of the detections cannot be paired."""


def align_classes(
    truth: Dataset, detections: Dataset, class_map: ClassMap | None, *, are_chosen: bool
) -> Dataset:
    """Give the detections the ground truth's category ids. `pair` deals with unknown ones.

    Where the categories to score `are_chosen`, the detector may know more than the ground truth.
    """
    ids = detections.annotations.ids("category_id")
    translator = _Translator(truth, detections)
    rule = _checked(class_map)
    translated = []
    for code, value in enumerate(ids.values):
        try:
            translated.append(translator.translate(value, rule))
        except _UnpairedError as error:
            raise detections.annotations.error(ids.first_row(code), str(error)) from None
    is_listed = bool(truth.categories) and not are_chosen  # and `pair` refuses any other
    is_settled = translator.are_coco and (is_listed or translator.known >= {*translated})
    may_differ = rule is None and not (is_settled or translator.is_self_described)
    if may_differ and (doubt := _doubt(truth, detections, translator, translated, is_listed)):
        raise InputError(
            f"{doubt}. Say which numbering holds with {option('class_map')}, where 'same' pairs "
            "equal numbers"
        )
    if not truth.categories:
        _warn_of_lone_names(truth, detections, translator.known, {*translated})
    if translated == ids.values:
        return detections
    return detections.with_columns(category_id=recode(ids, translated))


def _checked(class_map: Any) -> str | dict[Id, Id] | None:
    if not isinstance(class_map, Mapping):
        if class_map is not None:
            check_choice(class_map, "class_map, unless it is a dict,", RENUMBERINGS)
        return class_map
    origin = Origin("option", "class_map")
    return dict(zip(read_ids(class_map, origin), read_ids(class_map.values(), origin), strict=True))


class _Translator:
    def __init__(self, truth: Dataset, detections: Dataset) -> None:
        self._source = truth.source
        self._used = {*truth.annotations.ids("category_id").values}
        self.known = {each["id"] for each in truth.categories or ()} or self._used
        self._own = detections.class_names()
        self.is_self_described = (
            bool(self._own and detections.images) and detections.format == "coco"
        )
        self.are_coco = truth.format == detections.format == "coco"
        self._has_numbers = not self.known or any(isinstance(value, int) for value in self.known)
        self._names = {v: v for v in self.known if isinstance(v, str)} | truth.class_names()
        if self.are_coco and self._own.items() <= self._names.items():
            self._own = {}  # the ids are shared, and settle even a name that is repeated
        self._by_name: dict[str, list[Id]] = defaultdict(list)

    def translate(self, value: Id, rule: str | Mapping[Id, Id] | None) -> Id:
        if isinstance(rule, Mapping):
            for key in value, self._own.get(value, value), str(value):
                if key in rule:
                    return rule[key] if rule[key] in self.known else self._named(str(rule[key]))
        elif rule is not None and isinstance(value, int):
            if (number := RENUMBERINGS[rule](value)) is None:
                raise _UnpairedError(f"class_map {rule!r} has no place for the class {value}")
            value = number
            counts_names_from_one = rule == "-1" and not self.is_self_described
            if self._has_numbers and not counts_names_from_one:
                return value
        return self._numbered(value) if isinstance(value, int) else self._worded(value)

    def _numbered(self, number: int) -> Id:
        if self._own and self._names:
            if number in self._own:
                return self._named(self._own[number])
            raise _UnpairedError(
                f"the class {number} has no name: those with one are {few(self._own, 4)}. "
                + mapping_advice([number], self._own)
            )
        if self._has_numbers or self.are_coco:
            return number
        if self._by_digits is not None:
            return self._only(self._by_digits.get(str(number).lstrip("0"), []), str(number))
        raise _UnpairedError(
            f"the class is a number, {number}, but {self._source} has only names "
            f"({few(self._names.values(), 4)}). Give {option('names')} or {option('class_map')}"
        )

    @cached_property
    def _by_digits(self) -> dict[str, list[Id]] | None:
        """If every name is a number, the classes by that number without any zeros in front."""
        if not all(name.isdecimal() for name in self._names.values()):
            return None
        classes = defaultdict(list)
        for value, name in self._names.items():
            classes[name.lstrip("0")].append(value)
        return classes

    def _worded(self, word: str) -> Id:
        if word not in self._own and self.are_coco and (word in self.known or word.isdecimal()):
            return word
        if self._names:
            return self._named(self._own.get(word, word))
        if word.isdecimal() and len(word) < 19:
            return int(word)
        if not self.known:
            return word
        raise _UnpairedError(
            f"the class is a name, {word!r}, but {self._source} has only numbers. Give "
            f"{option('names')} or {option('class_map')}"
        )

    def _named(self, name: str) -> Id:
        """The class of that name, spelt exactly or else loosely. If there is none, the name."""
        if not self._by_name:
            for value, known in self._names.items():
                self._by_name[_loosely(known)].append(value)
        found = self._by_name.get(_loosely(name), [])
        found = [value for value in found if self._names[value] == name] or found
        # Roboflow's exports begin with an unused category, which may share the name of another.
        return self._only([value for value in found if value in self._used] or found[:1], name)

    def _only(self, found: Sequence[Id], name: str) -> Id:
        if len(found) > 1:
            raise _UnpairedError(
                f"the class {name!r} may be any of {few(found)} in {self._source}. Choose with "
                + option("class_map")
            )
        return found[0] if found else name


def _loosely(name: str) -> str:
    """File names and lines of words make `traffic_light` or `traffic-light` of `Traffic light`."""
    return re.sub(r"[\s_-]+", " ", composed(name).casefold()).strip()


def _warn_of_lone_names(truth: Dataset, detections: Dataset, true: set[Id], found: set[Id]) -> None:
    extra = {value for value in found - true if isinstance(value, str)}
    if extra and (missing := true - found):
        warn(
            f"{detections.source}: {few(extra)} have no objects, while {few(missing)} of "
            f"{truth.source} have no detections. If some are the same classes, pair them with "
            + option("class_map")
        )


def numbering_doubt(truth: Dataset, detections: Dataset) -> str | None:
    """The same check as `align_classes` makes, for class numbers that pair as they stand."""
    numbers = detections.annotations.ids("category_id").values
    return _doubt(truth, detections, _Translator(truth, detections), numbers, are_all_known=False)


def _doubt(
    truth: Dataset,
    detections: Dataset,
    translator: _Translator,
    translated: Sequence[Id],
    are_all_known: bool,
) -> str | None:
    """Say so if another numbering fits the detections, and the objects under them favour it.

    Ids that are off by one can all be valid, as when the last class is never detected.
    """
    codes, values = detections.annotations.ids("category_id")
    readings = {}
    for rule in RENUMBERINGS:
        try:
            other = [translator.translate(value, rule) for value in values]
        except _UnpairedError:
            continue
        if other != translated and (not are_all_known or translator.known.issuperset(other)):
            readings[rule] = other
    if not readings:
        return None
    witnesses = _witnesses(truth, detections)

    def support(classes: Sequence[Id]) -> int:
        return sum(classes[codes[row]] in near for row, near in witnesses.items())

    best = max(readings, key=lambda rule: support(readings[rule]))
    if support(readings[best]) <= max(len(witnesses) / 2, 2 * support(translated)):
        return None
    return (
        f"{detections.source}: the classes seem to be numbered otherwise than in {truth.source}. "
        f"Of {len(witnesses)} confident detections on an object, {support(translated)} have its "
        f"class, and {support(readings[best])} would under {best!r}"
    )


def _witnesses(truth: Dataset, detections: Dataset) -> dict[int, set[Id]]:
    """For confident detections, the classes of the objects that they lie on."""
    images, classes = (truth.annotations.ids(name) for name in ("image_id", "category_id"))
    image_codes = {value: code for code, value in enumerate(images.values)}
    found = detections.annotations.ids("image_id")
    scores = detections.annotations.numbers("score")
    count = min(_WITNESSES, len(scores))
    rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])[:_WITNESSES]
    object_boxes, boxes = _boxes(truth.annotations), _boxes(detections.annotations)

    witnesses = {}
    for row in rows.tolist():
        near = np.flatnonzero(images.codes == image_codes.get(found.values[found.codes[row]], -1))
        if object_boxes is not None and boxes is not None:  # or else the whole image bears witness
            near = near[box_iou(boxes[[row]], object_boxes[near], box_format="xywh")[0] >= 0.5]
        if near.size:
            witnesses[row] = {classes.values[code] for code in classes.codes[near].tolist()}
    return witnesses


def _boxes(table: Columns) -> Array | None:
    column = table.columns.get("bbox")
    if column is None or np.any(column.lengths != 4):
        return None
    return table.check_finite("bbox", column.values.reshape(-1, 4))
