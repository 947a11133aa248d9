"""Ground truth or detections, as every reader returns them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from boxscore.detection.data.columns import Column, Columns, Id


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Ground truth or detections that have been read, for any number of calls of `evaluate`.

    The readers, such as `read_coco`, return one. Its length is the number of annotations.

    >>> from boxscore import read_coco
    >>> len(read_coco([{"image_id": 1, "category_id": 0, "bbox": [0, 0, 4, 2]}]))
    1
    """

    annotations: Columns
    images: Columns | None = None
    """The images that the source lists, if it lists them."""
    categories: Sequence[Mapping[str, Any]] | None = None
    """The categories that the source lists: each with an `id`, and maybe a `name`."""
    format: str = "coco"
    """The format that was read. In all but "coco", an image's id is the stem of its file."""
    normalized: bool | None = None
    """Whether coordinates are fractions of the image's size. None means presumably not."""
    omits_backgrounds: bool = False
    """Whether images without objects may be absent from `images`, having no label file."""
    sigmas: Sequence[float] | None = None
    """The OKS constant of each keypoint, if the source gives them (`kpt_oks_sigmas` in YOLO)."""
    image_source: bytes | Sequence[Mapping[str, Any]] | None = None
    """The image records with all their fields. A file's stay JSON text until they are needed."""

    @property
    def source(self) -> str:
        """The path or argument that the data came from, as messages name it."""
        return self.annotations.origin.source

    def class_names(self) -> dict[Id, str]:
        """Return the name of each category that has one, by id.

        >>> from boxscore import read_coco
        >>> read_coco([], names=["cat", "dog"]).class_names()
        {0: 'cat', 1: 'dog'}
        """
        listed = self.categories or ()
        return {each["id"]: str(each["name"]) for each in listed if each.get("name") is not None}

    def image_records(self) -> Sequence[Mapping[str, Any]]:
        """Return the source's record of each of `images`, with all its fields, if it has such.

        >>> from boxscore import read_coco
        >>> read_coco(b'{"images": [{"id": 1, "video": 7}], "annotations": []}').image_records()
        [{'id': 1, 'video': 7}]
        """
        if isinstance(self.image_source, bytes):
            return json.loads(self.image_source.decode(errors="surrogateescape"), strict=False)
        return self.image_source or []

    def with_columns(self, **columns: Column) -> "Dataset":
        """Return a copy in which these columns of the annotations are added or replaced."""
        annotations = replace(self.annotations, columns={**self.annotations.columns, **columns})
        return replace(self, annotations=annotations)

    def __len__(self) -> int:
        return self.annotations.size

    def __repr__(self) -> str:
        images = f", {self.images.size} images" if self.images else ""
        categories = f", {len(self.categories)} categories" if self.categories else ""
        return f"<Dataset {self.source}: {len(self)} annotations{images}{categories}>"
