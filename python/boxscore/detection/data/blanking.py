"""Blanking what a dataset says of images that were not scored, so that a file does not hold it.

The rows stay, because the analyses name an object or a detection by its index in the input.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from boxscore._utils.arrays import Array
from boxscore.detection.data.columns import (
    COMPRESSED,
    POLYGONS,
    Column,
    Columns,
    Id,
    Ids,
    Lists,
    Masks,
)
from boxscore.detection.data.coordinates import Packed
from boxscore.detection.data.dataset import Dataset

_BLANK_POLYGON = np.array([8.0, *[0.0] * 8])
"""Its length and then four corners, so that it is also a valid rotated box."""


def blank_other_images(
    dataset: Dataset, image_ids: Sequence[Id], keep: Collection[str] = ()
) -> Dataset:
    """Return a dataset whose rows for all other images have zeros, and an id that is no image's.

    Args:
        dataset: It is not changed.
        image_ids: The images that were scored.
        keep: Fields of the annotations to leave as they are.
    """
    # As text, because Open Images' labels name every image so.
    scored = set(map(str, image_ids))
    no_id = next(number for number in count(-1, -1) if str(number) not in scored)

    def of_others(table: Columns, field: str) -> Array:
        codes, ids = table.ids(field)
        is_other = np.array([str(image) not in scored for image in ids], bool)
        return is_other[codes] if is_other.any() else np.zeros(table.size, bool)

    def blanked(table: Columns, field: str, keep: Collection[str] = ()) -> Columns:
        is_blank = of_others(table, field)
        if not is_blank.any():
            return table
        columns = {
            name: column if name in keep else _blank_rows(column, is_blank, no_id)
            for name, column in table.columns.items()
            if name not in table.faults
        }
        return replace(table, columns=columns)

    images, labels, records = dataset.images, dataset.image_labels, dataset.image_source
    if images and records and (is_other := of_others(images, "id")).any():
        flagged = zip(dataset.image_records(), is_other.tolist(), strict=True)
        records = [{} if is_blank else record for record, is_blank in flagged]
    return replace(
        dataset,
        annotations=blanked(dataset.annotations, "image_id", keep),
        images=images and blanked(images, "id"),
        image_labels=labels and blanked(labels, "image_id"),
        image_source=records,
    )


def _blank_rows(column: Column, is_blank: Array, no_id: Id) -> Column:
    if isinstance(column, Ids):
        return _blank_ids(column, is_blank, no_id)
    if isinstance(column, Masks):
        return _blank_masks(column, is_blank)
    if isinstance(column, Lists):
        stored, is_zero = column.stored, np.repeat(is_blank, column.lengths)
        if isinstance(stored, Packed):
            scaled = np.where(is_zero, np.float32(0), stored.scaled)
            return replace(column, stored=replace(stored, scaled=scaled))
        return replace(column, stored=np.where(is_zero, 0, stored))
    return np.where(is_blank, 0, column)


def _blank_ids(ids: Ids, is_blank: Array, no_id: Id) -> Ids:
    """List only the ids that are still in use. A row that has no id keeps the code -1."""
    has_id = ids.codes >= 0
    used = np.flatnonzero(np.bincount(ids.codes[has_id & ~is_blank]))
    new_code = np.full(len(ids.values) + 1, -1, np.int32)
    new_code[used] = np.arange(len(used))
    codes = new_code[ids.codes]
    codes[has_id & is_blank] = len(used)
    return Ids(codes, [*(ids.values[code] for code in used.tolist()), no_id])


def _blank_masks(masks: Masks, is_blank: Array) -> Masks:
    entries = masks.entries.copy()
    is_text = entries[:, 0] == COMPRESSED
    numbers = _keep_spans(masks.numbers, entries, ~is_blank & ~is_text)
    text = _keep_spans(masks.text, entries, ~is_blank & is_text)
    entries[is_blank] = POLYGONS, 0, 0, len(numbers), len(numbers) + len(_BLANK_POLYGON)
    return Masks(entries, np.concatenate([numbers, _BLANK_POLYGON]), text)


def _keep_spans(data: Array | Packed, entries: Array, is_kept: Array) -> Array:
    """Return the data of some masks end to end, and make their `entries` point into that."""
    begin, end = entries[is_kept, 3:].T
    lengths = end - begin
    new_end = lengths.cumsum()
    entries[is_kept, 3:] = np.column_stack([new_end - lengths, new_end])
    return data[np.arange(lengths.sum()) + np.repeat(end - new_end, lengths)]
