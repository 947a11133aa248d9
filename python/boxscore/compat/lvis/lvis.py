"""`LVIS`: a dataset and its indexes, as in `lvis.lvis`."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from boxscore._utils.arrays import Array
from boxscore.cocoapi._overrides import is_overridden, overridable
from boxscore.cocoapi._snapshots import FileSnapshot
from boxscore.cocoapi._types import CocoId, JsonObject
from boxscore.compat._datasets import LvisNames, file_columns
from boxscore.compat._unsupported import Unsupported

__all__ = ["LVIS"]


@overridable
class LVIS(LvisNames):
    """An LVIS dataset. Its dicts are built when one of them is first read.

    Args:
        annotation_path: A JSON file.

    Attributes:
        dataset: The content of the file.
        anns, imgs, cats: The annotations, images and categories by id.
        img_ann_map: The annotations of each image id.
        cat_img_map: The image id of each annotation of each category id.

    Raises:
        OSError: The file cannot be read.
        InputError: It is not a UTF-8 JSON object, or a record lacks its id.

    >>> LVIS("examples/truth.json").cats[2]
    {'id': 2, 'name': 'dog'}
    """

    logger = logging.getLogger("lvis.lvis")
    download: Any = Unsupported()

    def __init__(self, annotation_path: str | os.PathLike[str] | None) -> None:
        if annotation_path is not None and is_overridden(self, "_load_json", "_create_index"):
            super().__init__()
            self.dataset = self._load_json(annotation_path)
            self._create_index()
        else:
            super().__init__(annotation_path)

    def get_ann_ids(
        self,
        img_ids: Iterable[CocoId] | None = None,
        cat_ids: Iterable[CocoId] | None = None,
        area_rng: Sequence[float] | None = None,
    ) -> list[Any]:
        """Find the annotations that pass every filter that is given. An empty filter passes none.

        Args:
            img_ids, cat_ids: Keep the annotations of these images, and of these categories.
            area_rng: Keep those whose `area` lies strictly between these two bounds. With
                `cat_ids`, the default leaves out those without area.

        Returns:
            Their ids, in the order of `img_ids` and then of the dataset.

        >>> LVIS("examples/truth.json").get_ann_ids(img_ids=[1], cat_ids=[1])
        [1, 2, 3]
        """
        has_filter = cat_ids is not None or area_rng is not None
        annotations: Iterable[JsonObject]
        if img_ids is not None:
            annotations = chain.from_iterable(self.imgToAnns.get(image, ()) for image in img_ids)
        elif not has_filter and (columns := file_columns(self)):
            return list(columns.ids)
        else:
            annotations = self.dataset.get("annotations", ())
        if cat_ids is not None:
            categories = set(cat_ids)
            annotations = [each for each in annotations if each["category_id"] in categories]
        if has_filter:
            low, high = (0, math.inf) if area_rng is None else area_rng
            annotations = [each for each in annotations if low < each["area"] < high]
        return [annotation["id"] for annotation in annotations]

    def get_cat_ids(self) -> list[Any]:
        """Return the ids of all categories, in the order of the dataset."""
        return self.getCatIds()

    def get_img_ids(self) -> list[Any]:
        """Return the ids of all images, in the order of the dataset."""
        return self.getImgIds()

    def load_anns(self, ids: Collection[CocoId] | None = None) -> list[JsonObject]:
        """Return the annotations with these `ids`, or all for None."""
        return _look_up(self.anns, ids)

    def load_cats(self, ids: Collection[CocoId] | None) -> list[JsonObject]:
        """Return the categories with these `ids`, or all for None."""
        return _look_up(self.cats, ids)

    def load_imgs(self, ids: Collection[CocoId] | None) -> list[JsonObject]:
        """Return the images with these `ids`, or all for None."""
        return _look_up(self.imgs, ids)

    def ann_to_rle(self, ann: Mapping[str, Any]) -> JsonObject:
        """Return the `segmentation` of the annotation `ann` as a compressed run-length encoding."""
        return self.annToRLE(ann)

    def ann_to_mask(self, ann: Mapping[str, Any]) -> Array:
        """Return the `segmentation` of the annotation `ann` as a uint8 array of shape (H, W)."""
        return self.annToMask(ann)

    # Subclasses that fill `dataset` in their own way call or override the next two.

    def _load_json(self, path: str | os.PathLike[str]) -> Any:
        return FileSnapshot.take(path).restore()

    def _create_index(self) -> None:
        self.createIndex()

    def _print(self, message: str) -> None:
        self.logger.info(message)


def as_ground_truth(lvis_gt: LVIS | str | os.PathLike[str]) -> LVIS:
    """Return the argument `lvis_gt` as a dataset."""
    if isinstance(lvis_gt, str | os.PathLike):
        return LVIS(lvis_gt)
    if not isinstance(lvis_gt, LVIS):
        raise TypeError(f"lvis_gt must be an LVIS or a path, got {type(lvis_gt).__name__}")
    return lvis_gt


def _look_up(records: Mapping[Any, JsonObject], ids: Collection[Any] | None) -> list[JsonObject]:
    return list(records.values()) if ids is None else [records[key] for key in ids]
