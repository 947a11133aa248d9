"""Choose the images and categories to score, and give each record the indices of its own."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Columns, Id, Origin, read_ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.file_names import with_ids_for_file_names
from boxscore.detection.data.ids import (
    differ_in_type,
    format_ids,
    index_by_id,
    row_indices,
    sorted_ids,
    unknown_id_cause,
)
from boxscore.detection.data.numbering import mapping_advice

ChosenIds: TypeAlias = Id | os.PathLike[str] | Iterable[Id | os.PathLike[str]]
"""One id or file name or several, as a caller gives them."""

_MIN_DISJOINT_IMAGES = 10
"""A weak model may detect only in a few images that have no objects, but not in so many."""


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
        """The fields of the annotations."""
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
    """The categories that are scored. If they are pooled, their order breaks ties in an image."""
    image_rows: Array
    """For each image, its row in the ground truth's list of images, or -1."""

    @property
    def both(self) -> tuple[Records, Records]:
        """The objects, and then the detections."""
        return self.objects, self.detections


def pair(
    ground_truth: Dataset,
    detections: Dataset,
    images: ChosenIds | None = None,
    categories: ChosenIds | None = None,
    *,
    pooled: bool = False,
) -> PairedData:
    """Number the images and categories to score, for datasets that use the same ids.

    Args:
        ground_truth, detections: The two datasets.
        images, categories: Those to score. By default, those that the ground truth lists or,
            where it has no list, all that either dataset uses.
        pooled: Whether the categories will form one class. Chosen categories then keep their
            order, as in pycocotools, and otherwise they are sorted by id.

    Raises:
        InputError: A record or an option has an id that the ground truth does not list.
    """
    image_ids = sorted_ids(_choose_images(ground_truth, detections, images))
    category_ids = _choose_categories(ground_truth, detections, categories)
    if categories is None or not pooled:
        category_ids = sorted_ids(category_ids)
    return number_records(ground_truth, detections, image_ids, category_ids)


def number_records(
    ground_truth: Dataset, detections: Dataset, image_ids: Sequence[Id], category_ids: Sequence[Id]
) -> PairedData:
    """Give each record the index of its image and its category among those to score."""
    image_index, category_index = index_by_id(image_ids), index_by_id(category_ids)

    def records(dataset: Dataset, *, is_ground_truth: bool) -> Records:
        image = row_indices(dataset.annotations.ids("image_id"), image_index)
        category = row_indices(dataset.annotations.ids("category_id"), category_index)
        return Records(dataset, image, category, is_ground_truth)

    image_rows = np.full(len(image_ids), -1)
    if ground_truth.images:
        image_of_row = row_indices(ground_truth.images.ids("id"), image_index)
        rows = np.flatnonzero(image_of_row >= 0)
        image_rows[image_of_row[rows]] = rows
    listed = {category["id"]: category for category in ground_truth.categories or ()}
    return PairedData(
        records(ground_truth, is_ground_truth=True),
        records(detections, is_ground_truth=False),
        image_ids,
        [listed.get(value, {"id": value}) for value in category_ids],
        image_rows,
    )


def _choose_images(truth: Dataset, detections: Dataset, option: ChosenIds | None) -> Collection[Id]:
    chosen = None
    if option is not None:
        chosen = with_ids_for_file_names(_read_option(option, "images"), truth)
    with_objects = truth.annotations.ids("image_id").values
    detected = detections.annotations.ids("image_id").values

    if not truth.images:
        # Without a list, an image that only the detections have is one without objects.
        known = {*with_objects, *(chosen or ())}
        are_many = min(len(with_objects), len(detected)) >= _MIN_DISJOINT_IMAGES
        are_unrelated = (are_many and known.isdisjoint(detected)) or differ_in_type(known, detected)
        if with_objects and are_unrelated:
            raise _unknown_id_error(detections, "image_id", set(with_objects), truth)
        return chosen or {*with_objects, *detected}

    listed = set(truth.images.ids("id").values)
    if chosen:
        _check_listed(chosen, "images", listed, truth)
    elif not listed.issuperset(with_objects):
        raise _unknown_id_error(truth, "image_id", listed, truth, _advice_to_choose("images"))
    if not listed.issuperset(detected):
        raise _unknown_id_error(detections, "image_id", listed, truth)
    return chosen or listed


def _choose_categories(truth: Dataset, detections: Dataset, option: ChosenIds | None) -> list[Id]:
    chosen = None if option is None else _with_ids_for_names(option, truth)
    with_objects = set(truth.annotations.ids("category_id").values)
    detected = set(detections.annotations.ids("category_id").values)

    if not truth.categories or truth.omits_categories:
        # Without a list, a category that only the detections have is one without objects.
        if with_objects and differ_in_type(with_objects.union(chosen or ()), detected):
            advice = mapping_advice(detected, with_objects)
            raise _unknown_id_error(detections, "category_id", with_objects, truth, advice)
        return chosen or list(with_objects | detected)

    listed = {category["id"] for category in truth.categories}
    advice_to_choose = _advice_to_choose("categories")
    if chosen:
        _check_listed(chosen, "categories", listed, truth)
    elif not with_objects <= listed:
        raise _unknown_id_error(truth, "category_id", listed, truth, advice_to_choose)
    # A detector may know more classes than the ground truth, if the caller chooses among them.
    shares_some = not detected.isdisjoint(listed)
    if not detected <= listed and not (chosen and shares_some):
        advice = mapping_advice(detected, listed)
        if shares_some:
            advice += f". {advice_to_choose}"
        raise _unknown_id_error(detections, "category_id", listed, truth, advice)
    return chosen or list(listed)


def _read_option(option: ChosenIds, name: str) -> list[Id]:
    """Return the distinct ids of an option, in their order. Those of a set are sorted."""
    ids = list(dict.fromkeys(read_ids(option, Origin("option", name))))
    if not ids:
        raise InputError(f"{name} must hold at least one id, or be None for all")
    return sorted_ids(ids) if isinstance(option, AbstractSet) else ids


def _with_ids_for_names(option: ChosenIds, truth: Dataset) -> list[Id]:
    """Read the option `categories`, in which a name stands for every category of that name."""
    names = truth.class_names()
    ids_by_name: dict[Id, list[Id]] = {}
    for value, name in names.items():
        ids_by_name.setdefault(name, []).append(value)
    ids = []
    for value in _read_option(option, "categories"):
        ids += [value] if value in names else ids_by_name.get(value, [value])
    return list(dict.fromkeys(ids))


def _check_listed(chosen: Iterable[Id], option: str, listed: set[Id], truth: Dataset) -> None:
    if unknown := set(chosen) - listed:
        raise InputError(
            f"{option} holds {format_ids(unknown)}, which {truth.source} does not list"
        )


def _advice_to_choose(option: str) -> str:
    return f"To score only some {option}, name them with the option {option}"


def _unknown_id_error(
    dataset: Dataset, field: str, known: Collection[Id], truth: Dataset, advice: str = ""
) -> InputError:
    """Build the error for the first record of `dataset` whose id is not `known`."""
    ids = dataset.annotations.ids(field)
    unknown = [value for value in ids.values if value not in known]
    is_name = isinstance(unknown[0], str) and not unknown[0].isdecimal()
    if field == "category_id" and is_name:
        known = truth.class_names().values() or known
    cause = unknown_id_cause(field, unknown, known, truth.source)
    row = ids.first_row(ids.values.index(unknown[0]))
    return dataset.annotations.error(row, f"{cause}. {advice}" if advice else cause)
