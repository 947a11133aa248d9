"""Find the annotations of a `COCO` that an evaluation sees, with any edits by the caller."""

from collections import Counter
from collections.abc import Collection, Sequence, Set
from contextlib import suppress
from itertools import chain
from operator import is_, itemgetter
from typing import Any

import numpy as np

from boxscore._utils.errors import InputError
from boxscore.cocoapi._columns import CocoColumns, read_columns
from boxscore.cocoapi._corrections import Notices, report_replaced
from boxscore.cocoapi._lazy import LazyIndex
from boxscore.cocoapi._overrides import is_overridden
from boxscore.cocoapi._params import Params
from boxscore.cocoapi._types import JsonObject
from boxscore.cocoapi.coco import COCO, lazy_tables
from boxscore.detection.data.columns import Origin
from boxscore.detection.formats.coco.fields import read_records

_QUERIES = ("getAnnIds", "loadAnns")


def current_columns(
    coco: COCO,
    name: str,
    params: Params,
    shapes: Collection[str],
    notices: Notices,
    skipped_categories: Set[Any],
) -> CocoColumns:
    """Return columns with at least the annotations of the images and categories in `params`.

    They come from the lazy tables if those are still valid, and otherwise from the dicts, of which
    those in `skipped_categories` need not be read.
    """
    lazy = None
    if not (draws_own_masks(coco, params) or is_overridden(coco, *_QUERIES)):
        lazy = lazy_tables(coco)
    if lazy and (columns := lazy.columns(params.iouType)):
        return columns

    # Building the indexes pays off only where it saves reading the annotations of other images.
    if isinstance(lazy, LazyIndex) and len(params.imgIds) >= len(coco.imgs):
        annotations, ids = lazy.annotations, lazy.ids
        if skipped_categories:
            rows = _rows_outside(annotations, skipped_categories)
            annotations, ids = [annotations[row] for row in rows], tuple(ids[row] for row in rows)
        with suppress(InputError):  # The fault may be in an image that is not evaluated.
            columns = read_columns(annotations, ids, name, params.iouType, shapes)
            if not (columns.was_coerced or lazy.has_repeated_ids):
                return columns
    annotations = current_annotations(coco, name, params, notices)
    if skipped_categories:
        annotations = [annotations[row] for row in _rows_outside(annotations, skipped_categories)]
    if draws_own_masks(coco, params):
        annotations = [{**each, "segmentation": coco.annToRLE(each)} for each in annotations]
    return dicts_as_columns(annotations, name, params, shapes)


def draws_own_masks(coco: COCO, params: Params) -> bool:
    """Return whether masks must come from an overriding `annToRLE`."""
    return params.iouType == "segm" and is_overridden(coco, "annToRLE")


def dicts_as_columns(
    annotations: list[JsonObject], name: str, params: Params, shapes: Collection[str]
) -> CocoColumns:
    """Read annotations, of which errors give the dataset's `name` and the id."""
    ids = tuple(map(itemgetter("id"), annotations))
    return read_columns(annotations, ids, name, params.iouType, shapes)


def current_annotations(
    coco: COCO, name: str, params: Params, notices: Notices
) -> list[JsonObject]:
    """Return the annotations of the images in `params`.

    As in pycocotools, `imgToAnns` says which there are and `anns` what they hold. But where an id
    is repeated, `anns` has only its last annotation, so each is taken from `imgToAnns`.
    """
    if is_overridden(coco, *_QUERIES):
        categories: dict[str, Any] = {"catIds": params.catIds} if params.useCats else {}
        return list(coco.loadAnns(coco.getAnnIds(imgIds=params.imgIds, **categories)))

    by_image, by_id = coco.imgToAnns, coco.anns
    listed = list(chain.from_iterable(by_image.get(image, ()) for image in params.imgIds))
    try:
        indexed = map(by_id.__getitem__, map(itemgetter("id"), listed))
        if all(map(is_, listed, indexed)):
            return listed
        uses = Counter(each["id"] for annotations in by_image.values() for each in annotations)
        current = [each if uses[each["id"]] > 1 else by_id[each["id"]] for each in listed]
        report_replaced(current, by_id, params.iouType, params.catIds, notices)
    except KeyError as error:
        raise InputError(
            f"{name}: imgToAnns and anns disagree about {error}. Call createIndex() after adding "
            "or removing annotations, or changing their ids"
        ) from None
    return current


def _rows_outside(annotations: list[JsonObject], categories: Set[Any]) -> Sequence[int]:
    """Return the rows of the annotations that are in none of these categories.

    torchmetrics evaluates each class in turn, and this costs a fraction of reading whole records.
    """
    try:
        columns = read_records(annotations, {"category_id": "id"}, Origin("dataset", "records"))
        category_ids = columns.ids("category_id")
    except InputError:  # Reading the whole records will coerce such an id, or report it.
        return range(len(annotations))
    is_outside = category_ids.look_up([each not in categories for each in category_ids.values])
    return np.flatnonzero(is_outside).tolist()
