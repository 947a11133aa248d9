"""What the drop-ins need from a `COCO`. Where it is still a file, no dicts are built for that."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.cocoapi._columns import CocoColumns
from boxscore.cocoapi._lazy import LazyFile
from boxscore.cocoapi._types import JsonObject
from boxscore.cocoapi.coco import COCO, lazy_tables
from boxscore.detection.data.columns import Origin
from boxscore.detection.engine.preparation import check_frequencies
from boxscore.detection.formats.coco.fields import read_records
from boxscore.detection.protocols import FREQUENCIES


class LvisNames(COCO):
    """A `COCO` whose indexes also have the names that lvis and faster-coco-eval give them."""

    @property
    def img_ann_map(self) -> dict[Any, list[JsonObject]]:
        """Another name for `imgToAnns`."""
        return self.imgToAnns

    @img_ann_map.setter
    def img_ann_map(self, index: dict[Any, list[JsonObject]]) -> None:
        self.imgToAnns = index

    @property
    def cat_img_map(self) -> dict[Any, list[Any]]:
        """Another name for `catToImgs`."""
        return self.catToImgs

    @cat_img_map.setter
    def cat_img_map(self, index: dict[Any, list[Any]]) -> None:
        self.catToImgs = index


def file_columns(coco: COCO) -> CocoColumns | None:
    """Return the columns of a dataset's file, unless its dicts have been built."""
    file = lazy_tables(coco)
    return file.columns("bbox") if isinstance(file, LazyFile) else None


def category_records(coco: COCO, category_ids: Sequence[Any]) -> list[Mapping[str, Any]]:
    """Return the record of each of these categories. One that is not listed has only its id."""
    file = lazy_tables(coco)
    listed = file.categories if isinstance(file, LazyFile) else coco.cats.values()
    by_id = {category["id"]: category for category in listed}
    return [by_id.get(category_id, {"id": category_id}) for category_id in category_ids]


def annotated_category_ids(coco: COCO) -> list[Any]:
    """Return the categories that have annotations."""
    if columns := file_columns(coco):
        return list(columns.dataset.annotations.ids("category_id").values)
    return list(coco.catToImgs)


def frequency_groups(coco: COCO, category_ids: Sequence[Any]) -> dict[str, Array]:
    """Return, for each of LVIS's frequencies, the indices of the `category_ids` that have it."""
    categories = category_records(coco, category_ids)
    check_frequencies(categories, "the ground truth")
    frequencies = np.array([category["frequency"] for category in categories], str)
    return {key: np.flatnonzero(frequencies == key) for key in FREQUENCIES}


def crowd_indices(coco: COCO, image_ids: Sequence[Any]) -> Floats:
    """Return the `crowdIndex` of each of these images, or NaN for one that is not listed."""
    if (columns := file_columns(coco)) and (images := columns.dataset.images):
        rows = columns.image_rows(image_ids)
    else:
        row_by_id = {image_id: row for row, image_id in enumerate(coco.imgs)}
        rows = np.array([row_by_id.get(image_id, -1) for image_id in image_ids], int)
        origin = Origin("cocoGt", "images")
        images = read_records(list(coco.imgs.values()), {"crowdIndex": "number"}, origin)
    try:
        return np.append(images.numbers("crowdIndex"), np.nan)[rows]
    except InputError as error:
        raise InputError(f"{error}. keypoints_crowd groups the images by it") from None
