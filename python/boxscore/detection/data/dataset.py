"""One side of an evaluation, as every reader returns it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from boxscore.detection.data.columns import Columns, Id


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Ground truth or detections, read once. `evaluate` takes it any number of times."""

    annotations: Columns
    images: Columns | None = None
    """The images that the source lists, if it lists them."""
    categories: Sequence[Mapping[str, Any]] | None = None
    """The categories that the source lists: each with an `id`, and maybe a `name`."""
    format: str = "coco"
    """In every format but "coco", an image's id is the stem of its file."""
    normalized: bool | None = None
    """Whether coordinates are fractions of the image's size. None is pixels, unconfirmed."""
    omits_backgrounds: bool = False
    """The images were listed from label files, which those without objects need not have."""
    sigmas: Sequence[float] | None = None
    """The OKS constant of each keypoint, if the source gives them (`kpt_oks_sigmas` in YOLO)."""

    @property
    def source(self) -> str:
        return self.annotations.origin.source

    def class_names(self) -> dict[Id, str]:
        """The names of those categories that have one, by id."""
        listed = self.categories or ()
        return {each["id"]: str(each["name"]) for each in listed if each.get("name") is not None}

    def with_columns(self, **columns: Any) -> "Dataset":
        """A copy whose annotations have `columns` in place of those with the same names."""
        table = replace(self.annotations, columns={**self.annotations.columns, **columns})
        return replace(self, annotations=table)

    def __len__(self) -> int:
        return self.annotations.size

    def __repr__(self) -> str:
        images = f", {self.images.size} images" if self.images else ""
        categories = f", {len(self.categories)} categories" if self.categories else ""
        return f"<Dataset {self.source}: {len(self)} annotations{images}{categories}>"
