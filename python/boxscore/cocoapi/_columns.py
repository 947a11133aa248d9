"""A dataset's annotations as columns, and the part of them that an evaluation covers."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.cocoapi._coercion import (
    are_regular_images,
    coerced_annotation,
    coerced_image,
    is_regular,
)
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.columns import COUNTS, POLYGONS, Columns, Id, Ids, Lists, Masks, Origin
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.ids import find_indices, index_by_id, row_indices
from boxscore.detection.data.pairing import Records
from boxscore.detection.formats.coco.fields import IMAGE_FIELDS, read_records
from boxscore.detection.formats.coco.memory import load_from_memory


class Selected(NamedTuple):
    """The annotations of one dataset that are in the evaluated images and categories."""

    records: Records
    source: "CocoColumns"
    rows: Array | None
    """Their rows in `source`, or None if they are all of it."""

    def ids(self) -> Sequence[Any]:
        """Return their annotation ids."""
        ids = self.source.ids
        return ids if self.rows is None else [ids[row] for row in self.rows.tolist()]

    def images_with_id_below_one(self) -> Array:
        """Return the index of the image of each annotation whose id is 0 or negative."""
        if not self.source.has_id_below_one:
            return np.empty(0, np.int32)
        is_low = self.source.id_numbers <= 0
        return self.records.image[is_low if self.rows is None else is_low[self.rows]]


class CocoColumns:
    """The annotations and images of a `COCO`, with what repeated evaluations can share.

    `ids` are the annotation ids. If they are not given, they are read from the field `id`.
    """

    was_coerced = False
    """Whether the dicts that it was read from have irregular values."""

    def __init__(self, dataset: Dataset, ids: Sequence[Any] | None = None) -> None:
        self.dataset = dataset
        self._given_ids = ids
        self._codes_by_field: dict[str, dict[Id, int]] = {}

    @cached_property
    def ids(self) -> Sequence[Any]:
        """The id of each annotation."""
        if self._given_ids is None:
            return self.dataset.annotations.ids("id").tolist()
        return self._given_ids

    @cached_property
    def id_numbers(self) -> Floats:
        """The id of each annotation as a float, or NaN where it is absent or not a number."""
        if self._given_ids is not None:
            return match_records.ids_as_numbers(tuple(self._given_ids))
        ids = self.dataset.annotations.optional_ids("id")
        return match_records.ids_as_numbers((*ids.values, None))[ids.codes]

    @cached_property
    def has_id_below_one(self) -> bool:
        """Whether an annotation's id is 0 or negative, which pycocotools takes for no match."""
        if isinstance(self._given_ids, range):
            return self._given_ids.start < 1
        return bool((self.id_numbers <= 0).any())

    def select(
        self, image_ids: Sequence[Id], category_ids: Sequence[Id], *, is_ground_truth: bool
    ) -> Selected:
        """Keep the annotations of these images and categories, and give each their indices."""
        annotations = self.dataset.annotations
        image = self._indices(annotations, "image_id", image_ids)
        category = self._indices(annotations, "category_id", category_ids)
        if image.min(initial=0) >= 0 and category.min(initial=0) >= 0:
            return Selected(Records(self.dataset, image, category, is_ground_truth), self, None)
        rows = np.flatnonzero((image >= 0) & (category >= 0))
        dataset = Dataset(take_rows(annotations, rows), self.dataset.images)
        return Selected(Records(dataset, image[rows], category[rows], is_ground_truth), self, rows)

    def read_images(self, images: list[JsonObject], iou_type: str) -> None:
        """Add the ids and sizes of these images to columns that were read from dicts."""
        origin = Origin(self.dataset.source, "images")
        columns = read_records(images, IMAGE_FIELDS, origin)
        if not are_regular_images(columns, iou_type):
            columns = read_records(list(map(coerced_image, images)), IMAGE_FIELDS, origin)
        if columns.size:
            self.dataset = replace(self.dataset, images=columns)

    def image_rows(self, image_ids: Sequence[Id]) -> Array:
        """Return each image's row in the list of images, or -1."""
        images = self.dataset.images
        rows = np.full(len(image_ids) + 1, -1)  # The last entry takes the images not asked for.
        if images is not None:
            rows[self._indices(images, "id", image_ids)] = np.arange(images.size)
        return rows[:-1]

    def _indices(self, columns: Columns, field: str, chosen: Sequence[Id]) -> Array:
        """Return, for each row, the index of its id in `chosen`, or -1.

        The shorter list of ids is looked up in the longer one. A batch has few of a file's images,
        and its annotations have few of the categories.
        """
        ids = columns.ids(field)
        if len(ids.values) <= len(chosen):
            return row_indices(ids, index_by_id(chosen))
        if field not in self._codes_by_field:
            self._codes_by_field[field] = index_by_id(ids.values)
        indices = np.full(len(ids.values) + 1, -1, np.int32)  # The last entry takes unused ids.
        indices[find_indices(chosen, self._codes_by_field[field])] = np.arange(len(chosen))
        return ids.look_up(indices[:-1])


def read_columns(
    annotations: list[JsonObject],
    ids: Sequence[Any],
    name: str,
    iou_type: str,
    shapes: Collection[str],
) -> CocoColumns:
    """Read annotations, and of their shapes the fields `shapes`. Errors name them by `ids`."""

    def read(records: list[JsonObject]) -> CocoColumns:
        columns = load_from_memory({"annotations": records}, name, shapes).annotations
        named = replace(columns, origin=_OriginById(name, "annotation", ids))
        return CocoColumns(Dataset(named), ids)

    with suppress(InputError):
        columns = read(annotations)
        if is_regular(columns.dataset.annotations, iou_type):
            return columns
    columns = read([coerced_annotation(annotation, iou_type) for annotation in annotations])
    columns.was_coerced = True
    return columns


@dataclass(frozen=True)
class _OriginById(Origin):
    """Names annotations by their ids, since they were gathered from `imgToAnns`."""

    ids: Sequence[Any]

    def of(self, row: int) -> str:
        return f"{self.source}: {self.section} {self.ids[row]}"


@dataclass(frozen=True)
class _OriginOfRows(Origin):
    """Names selected rows as the columns that they were taken from do."""

    whole: Origin
    rows: Array

    def of(self, row: int) -> str:
        return self.whole.of(int(self.rows[row]))


def take_rows(columns: Columns, rows: Array) -> Columns:
    """Return the given rows, which are in rising order."""
    # A value of the wrong type spoils its whole column. Its row is appended, so it can be named.
    named_rows = np.append(rows, [row for row, _ in columns.faults.values()])
    faults = {
        name: (len(rows) + index, description)
        for index, (name, (_, description)) in enumerate(columns.faults.items())
    }
    missing = {
        name: np.flatnonzero(np.isin(rows, missing_rows))
        for name, missing_rows in columns.missing.items()
        if missing_rows.size
    }
    taken = {name: _take_from_column(column, rows) for name, column in columns.columns.items()}
    origin = _OriginOfRows(
        columns.origin.source, columns.origin.section, columns.origin, named_rows
    )
    return Columns(origin, len(rows), taken, missing, faults)


def _take_from_column(column: Any, rows: Array) -> Any:
    if isinstance(column, Ids):
        return Ids(column.codes[rows], column.values)
    if isinstance(column, Masks):
        return _take_masks(column, rows)
    if isinstance(column, Lists):
        return _take_lists(column, rows)
    return column[rows]


def _take_lists(lists: Lists, rows: Array) -> Lists:
    values, lengths = lists.stored, lists.lengths
    width = lengths.max()
    if width * len(lengths) == len(values):
        return Lists.from_rows(values.reshape(len(lengths), width)[rows])
    is_taken = np.zeros(len(lengths), bool)
    is_taken[rows] = True
    return Lists(values[np.repeat(is_taken, lengths)], lengths[rows])


def _take_masks(masks: Masks, rows: Array) -> Masks:
    """Keep only the numbers of these rows, since the checks scan them all. Text is shared."""
    entries = masks.entries[rows]
    form, _, _, begin, end = entries.T
    has_numbers = (form == POLYGONS) | (form == COUNTS)
    lengths = np.where(has_numbers, end - begin, 0)
    shifts = np.where(has_numbers, begin - (lengths.cumsum() - lengths), 0)
    numbers = masks.numbers[np.arange(lengths.sum()) + shifts.repeat(lengths)]
    begin -= shifts  # These two are views of `entries`.
    end -= shifts
    return Masks(entries, numbers, masks.text)
