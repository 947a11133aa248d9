"""The images behind a result, for dealing them into the groups of a jackknife."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from boxscore._utils.errors import InputError
from boxscore.resampling.groups import GroupLabels, ImageGroups, deal_images
from boxscore.resampling.intervals import Resampling

MIN_SUPPORT = 2
"""The fewest images that a figure must rest on to get an interval."""


class ScoredImages(NamedTuple):
    """The ids of the images in the order they were scored. Those of arrays count from 0."""

    ids: Sequence[Hashable]
    records: Sequence[Mapping[str, Any]] | None = None
    """For images from files, the fields of each."""

    def deal(self, groups: str | GroupLabels | None, resampling: Resampling) -> ImageGroups:
        """Deal the images into groups, keeping those together that share a label or a field."""
        if isinstance(groups, str) and self.records is not None:
            groups = self._field(groups, self.records)
        return deal_images(self.ids, groups, resampling)

    def _field(self, name: str, records: Sequence[Mapping[str, Any]]) -> list[Hashable]:
        for image_id, record in zip(self.ids, records, strict=True):
            if name not in record:
                fields = ", ".join(map(repr, record)) or "none"
                raise InputError(
                    f"groups names the field {name!r}, which image {image_id!r} lacks. "
                    f"Its fields: {fields}"
                )
        return [record[name] for record in records]
