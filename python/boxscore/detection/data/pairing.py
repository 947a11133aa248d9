"""Which image and which category each record of the two sides belongs to."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, warn
from boxscore.detection.data.columns import Columns, Id, Ids, Origin, read_ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.numbering import mapping_advice


class Records(NamedTuple):
    """The annotations of one dataset, each with the index of its image and category."""

    dataset: Dataset
    image: Array
    """int32 indices into `PairedData.image_ids`, or -1 for an image that is not scored."""
    category: Array
    """int32 indices into `PairedData.categories`, or -1 for a category that is not scored."""
    is_ground_truth: bool

    @property
    def columns(self) -> Columns:
        return self.dataset.annotations

    @property
    def is_scored(self) -> Array:
        """Whether each record is in a scored image and category. The others need no shape."""
        return (self.image >= 0) & (self.category >= 0)


class PairedData(NamedTuple):
    """Ground truth and detections, with their images and categories numbered alike."""

    objects: Records
    detections: Records
    image_ids: Sequence[Id]
    """The images that are scored, sorted. Their order breaks ties between scores."""
    categories: Sequence[Mapping[str, Any]]
    """The categories that are scored, sorted by id."""
    image_rows: Array
    """For each image, its row in the ground truth's list of images, or -1."""

    @property
    def both(self) -> tuple[Records, Records]:
        return self.objects, self.detections


def pair(
    truth: Dataset, detections: Dataset, images: Any = None, categories: Any = None
) -> PairedData:
    """Number the images and categories to score, and refuse ids that the ground truth lacks."""
    sides = truth.annotations, detections.annotations
    listed_images = truth.images.ids("id") if truth.images else None
    listed_categories = {category["id"]: category for category in truth.categories or ()}

    image_axis = _Axis("image", "images", listed_images and listed_images.values, *sides, {})
    category_axis = _Axis(
        "category", "categories", [*listed_categories] or None, *sides, truth.class_names()
    )
    image_ids, category_ids = image_axis.choose(images), category_axis.choose(categories)

    image_places, category_places = _places(image_ids), _places(category_ids)
    objects, found = (
        Records(
            dataset,
            _look_up(dataset.annotations.ids("image_id"), image_places),
            _look_up(dataset.annotations.ids("category_id"), category_places),
            is_ground_truth,
        )
        for dataset, is_ground_truth in ((truth, True), (detections, False))
    )
    image_rows = np.full(len(image_ids) + 1, -1)  # the last takes the images that are not scored
    if listed_images:
        image_rows[_look_up(listed_images, image_places)] = np.arange(len(listed_images.codes))
    scored = [listed_categories.get(value, {"id": value}) for value in category_ids]
    return PairedData(objects, found, image_ids, scored, image_rows[:-1])


class _Axis(NamedTuple):
    """Images or categories: the ids that the ground truth lists, if any, and the two sides."""

    noun: str
    option: str
    listed: Sequence[Id] | None
    truth: Columns
    detections: Columns
    names: Mapping[Id, str]

    def choose(self, option: Any) -> list[Id]:
        chosen = None if option is None else self._as_ids(option)
        used = self.truth.ids(f"{self.noun}_id").values
        known = set(used if self.listed is None else self.listed)
        detected = set(self.detections.ids(f"{self.noun}_id").values)
        if self.listed is None:
            return sorted_ids(self._choose_unlisted(known, detected, chosen))

        if chosen is None:
            self._refuse_unknown(self.truth, known, may_choose=True)
        elif unknown := chosen - known:
            raise InputError(
                f"{self.option} holds {few(unknown)}, which {self._ground_truth} does not list"
            )
        # A detector may know more classes than the ground truth, but never more images.
        may_choose = self.noun == "category" and not known.isdisjoint(detected)
        if chosen is None or not may_choose:
            self._refuse_unknown(self.detections, known, may_choose=may_choose)
        return sorted_ids(known if chosen is None else chosen)

    def _choose_unlisted(
        self, known: set[Id], detected: set[Id], chosen: set[Id] | None
    ) -> set[Id]:
        """Without a list, an id that only the detections have is one without objects."""
        if known and (known | (chosen or set())).isdisjoint(detected):
            self._refuse_unknown(self.detections, known, may_choose=False)
        if chosen is not None:
            self._check_chosen(chosen, known | detected)
        elif self.noun == "image" and (extra := detected - known):
            warn(
                f"{self._ground_truth} lists no images and has no objects in {few(extra)}: "
                "detections there count as false positives. Give the option images to confirm that"
            )
        return known | detected if chosen is None else chosen

    def _check_chosen(self, chosen: set[Id], present: set[Id]) -> None:
        """An id may have no records. But if none has any, or a name has none, suspect a slip."""
        absent = chosen - present
        holds_name = self.noun == "category" and any(isinstance(value, str) for value in absent)
        if present and (holds_name or absent == chosen):
            warn(
                f"{self.option} holds {few(absent)}, of which neither side has a record. They have "
                + few(present)
            )

    def _refuse_unknown(self, side: Columns, known: set[Id], *, may_choose: bool) -> None:
        ids = side.ids(f"{self.noun}_id")
        if known.issuperset(ids.values):
            return
        unknown = [value for value in ids.values if value not in known]
        cause = (
            f"{self.noun}_id {unknown[0]!r} is not among the {self.option} of "
            f"{self._ground_truth} ({few(self._in_kind(known, unknown[0]))})"
        )
        if twins := [value for value in known if str(value) == str(unknown[0])]:
            cause += f". It has {twins[0]!r}, but text and numbers are different ids"
        elif len(unknown) > 1:
            cause += f". All unknown ids: {few(unknown)}"
        if self.noun == "category" and side is self.detections:
            cause += f". {mapping_advice(ids.values, known)}"
        if may_choose:
            cause += f". To score only some {self.option}, name them with the option {self.option}"
        raise side.error(ids.first_row(ids.values.index(unknown[0])), cause)

    def _in_kind(self, known: set[Id], like: Id) -> Iterable[Id]:
        """The names, if `like` seems to be one, and otherwise the ids."""
        is_name = isinstance(like, str) and not like.isdecimal()
        return self.names.values() if is_name and self.names else known

    def _as_ids(self, option: Any) -> set[Id]:
        chosen = set(read_ids(option, Origin("option", self.option)))
        if not chosen:
            raise InputError(f"{self.option} must hold at least one id, or be None for all")
        words = chosen - self.names.keys()
        named = {value: name for value, name in self.names.items() if name in words}
        return chosen - {*named.values()} | named.keys()

    @property
    def _ground_truth(self) -> str:
        return self.truth.origin.source


def sorted_ids(ids: Iterable[Id]) -> list[Id]:
    """Numbers before text."""
    try:
        return sorted(ids)
    except TypeError:
        return sorted(ids, key=lambda value: (isinstance(value, str), value))


def few(ids: Iterable[Id], most: int = 12) -> str:
    """Some ids, sorted, for a message."""
    words = [repr(value) for value in sorted_ids(ids)]
    if len(words) > most:
        words = [*words[: most - 1], f"... {words[-1]}; {len(words)} in all"]
    return ", ".join(words)


def _places(ids: Sequence[Id]) -> dict[Id, int]:
    return dict(zip(ids, range(len(ids)), strict=True))


def _look_up(ids: Ids, places: Mapping[Id, int]) -> Array:
    return ids.look_up(np.fromiter(map(places.get, ids.values, repeat(-1)), np.int32))
