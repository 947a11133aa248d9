"""One side of an evaluation, as every reader returns it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from boxscore.detection.columns import Table


@dataclass(frozen=True, repr=False)
class Dataset:
    """Ground truth or detections, read once. `evaluate` takes it any number of times."""

    annotations: Table
    images: Table | None = None
    """The images that the source lists, if it lists them."""
    categories: Sequence[Mapping[str, Any]] | None = None
    """The categories that the source lists: each with an `id`, and maybe a `name`."""

    @property
    def source(self) -> str:
        return self.annotations.origin.source

    def __len__(self) -> int:
        return self.annotations.size

    def __repr__(self) -> str:
        images = f", {self.images.size} images" if self.images else ""
        categories = f", {len(self.categories)} categories" if self.categories else ""
        return f"<Dataset {self.source}: {len(self)} annotations{images}{categories}>"
