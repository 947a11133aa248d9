"""The images behind a result, for dealing them into the groups of a jackknife."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from boxscore.resampling.groups import GroupLabels, ImageGroups, deal_images, labels_from_field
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
            groups = labels_from_field(groups, self.ids, self.records)
        return deal_images(self.ids, groups, resampling)
