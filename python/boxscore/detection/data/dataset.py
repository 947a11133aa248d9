"""Ground truth or detections, as every reader returns them."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Column, Columns, Id, Ids, Origin


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Ground truth or detections that have been read, for any number of calls of `evaluate`.

    The readers, such as `read_coco`, return one. Its length is the number of annotations.

    Attributes:
        annotations: The objects or detections, as columns.
        images: The images that the source lists, if it lists them.
        categories: The categories that the source lists: each with an `id`, and maybe a `name`.
        format: The format that was read. In all but "coco", an image's id is the stem of its file.
        normalized: Whether coordinates are fractions of the image's size. None is presumably not.
        omits_backgrounds: Whether images without objects may be absent from `images`, having no
            label file.
        omits_categories: Whether `categories` has only those in use, so that there may be others.
        sigmas: The OKS constant of each keypoint, if the source gives them.
        image_source: The image records with all their fields. A file's stay JSON text until they
            are needed.
        image_labels: The `image_id` and `category_id` of each verified label of Open Images.
        image_folder: The absolute path of the folder in which a YOLO dataset's images were found.

    >>> from boxscore import read_coco
    >>> len(read_coco([{"image_id": 1, "category_id": 0, "bbox": [0, 0, 4, 2]}]))
    1
    """

    annotations: Columns
    images: Columns | None = None
    categories: Sequence[Mapping[str, Any]] | None = None
    format: str = "coco"
    normalized: bool | None = None
    omits_backgrounds: bool = False
    sigmas: Sequence[float] | None = None
    image_source: bytes | Sequence[Mapping[str, Any]] | None = None
    image_labels: Columns | None = None
    omits_categories: bool = False
    image_folder: str | None = None

    @property
    def source(self) -> str:
        """The path or argument that the data came from, as messages name it."""
        return self.annotations.origin.source

    def class_names(self) -> dict[Id, str]:
        """Look up the names of the categories.

        Returns:
            The name of each category that has one, by id.

        >>> from boxscore import read_coco
        >>> read_coco([], names=["cat", "dog"]).class_names()
        {0: 'cat', 1: 'dog'}
        """
        listed = self.categories or ()
        return {each["id"]: str(each["name"]) for each in listed if each.get("name") is not None}

    def image_records(self) -> Sequence[Mapping[str, Any]]:
        """Look up the image records as the source gave them, with all their fields.

        Returns:
            A record for each of `images`, or none if the format has no such records.

        >>> from boxscore import read_coco
        >>> read_coco(b'{"images": [{"id": 1, "video": 7}], "annotations": []}').image_records()
        [{'id': 1, 'video': 7}]
        """
        if isinstance(self.image_source, bytes):
            return json.loads(self.image_source.decode(errors="surrogateescape"), strict=False)
        return self.image_source or []

    def with_columns(self, **columns: Column) -> "Dataset":
        """Add or replace columns of the annotations.

        Args:
            columns: The new columns, by the name of their field.

        Returns:
            A new dataset. This one is unchanged.

        >>> from boxscore import read_coco
        >>> dataset = read_coco([{"image_id": 1, "category_id": 0, "bbox": [0, 0, 4, 2]}])
        >>> "score" in dataset.with_columns(score=np.ones(1)).annotations
        True
        """
        annotations = replace(self.annotations, columns={**self.annotations.columns, **columns})
        return replace(self, annotations=annotations)

    def __len__(self) -> int:
        return self.annotations.size

    def __repr__(self) -> str:
        images = f", {self.images.size} images" if self.images else ""
        categories = f", {len(self.categories)} categories" if self.categories else ""
        return f"<Dataset {self.source}: {len(self)} annotations{images}{categories}>"


def image_columns(
    source: PathLike, ids: Sequence[Id], sizes: Floats, file_names: Sequence[str] | None = None
) -> Columns:
    """Make the columns of a list of distinct images.

    Args:
        source: Where the list came from, for messages.
        ids: The id of each image.
        sizes: Shape (N, 2): widths and heights, which are 0 where they are unknown.
        file_names: The file name of each image, which is empty where its extension is unknown.
    """
    known_names = [name for name in file_names or () if name]
    has_name = np.array([bool(name) for name in file_names or [""] * len(ids)], bool)
    name_codes = np.where(has_name, np.cumsum(has_name) - 1, -1).astype(np.int32)
    columns: dict[str, Column] = {
        "id": Ids(np.arange(len(ids), dtype=np.int32), ids),
        "file_name": Ids(name_codes, known_names),
        "width": sizes[:, 0],
        "height": sizes[:, 1],
    }
    missing = {"file_name": np.flatnonzero(~has_name)}
    return Columns(Origin(os.fspath(source), "images"), len(ids), columns, missing)
