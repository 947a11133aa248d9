"""Dealing images into groups, and choosing the half of the groups that each resample keeps."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, Floats, to_numpy
from boxscore._utils.errors import InputError
from boxscore.resampling.intervals import Resampling

DEFAULT_GROUPS = 64
"""Also the fewest resamples that are scored. With these, an interval's width varies by 12%."""

GroupLabels: TypeAlias = (
    Mapping[int, Hashable] | Mapping[str, Hashable] | Sequence[Hashable] | ArrayLike
)
"""A label for each image, by its id or in the order of the images."""


class ImageGroups(NamedTuple):
    """The group of each image, and the groups of each resample.

    A cluster is a set of images that depend on each other, such as the frames of a video. By
    default each image is its own cluster. A group holds one or more whole clusters.
    """

    group: Array
    """For each image, the index of its group."""
    is_kept: Array
    """Shape (groups, resamples): whether a resample keeps a group. Each leaves out half of them."""
    cluster: Array
    """For each image, the index of its cluster."""
    clusters: int

    @property
    def groups(self) -> int:
        """The number of groups."""
        return self.is_kept.shape[0]

    @property
    def resamples(self) -> int:
        """The number of resamples."""
        return self.is_kept.shape[1]

    @property
    def unit(self) -> str:
        """What messages call the clusters."""
        return "images" if self.clusters == len(self.cluster) else "groups of images"

    def resampled_sums(
        self, images: Array, cells: Array, values: Array | None, size: int
    ) -> Floats:
        """Sum counts into cells, for the images of each resample.

        Args:
            images, cells, values: For each count, its image, its cell and its value. None stands
                for values of 1.
            size: The number of cells.

        Returns:
            The sums, of shape (size, resamples). They are exact for whole numbers below 2**53.
        """
        index = cells.astype(np.int64) * self.groups + self.group[images]
        sums = np.bincount(index, values, size * self.groups).astype(np.float64, copy=False)
        return sums.reshape(size, self.groups) @ self.is_kept.astype(np.float64)

    def support(self, images: Array, cells: Array | None = None, size: int = 1) -> Array:
        """Count the distinct clusters among the `images` of each cell, or of all as one cell."""
        clusters = self.cluster[images]
        if cells is None:
            return np.array([np.count_nonzero(np.bincount(clusters))])
        distinct = np.unique(cells.astype(np.int64) * self.clusters + clusters)
        return np.bincount(distinct // max(self.clusters, 1), minlength=size)


def deal_images(
    image_ids: Sequence[Hashable], labels: GroupLabels | None, resampling: Resampling
) -> ImageGroups:
    """Deal the images at random into at most `resampling.resamples` groups of like size.

    Images with equal `labels` stay together. The deal depends only on the seed and on which labels
    are equal, so two models scored on the same images get the same groups.
    """
    cluster = np.arange(len(image_ids)) if labels is None else number_clusters(labels, image_ids)
    clusters = int(cluster.max(initial=-1)) + 1
    groups = max(1, min(resampling.resamples, clusters))
    generator = np.random.default_rng(resampling.seed)
    group_of_cluster = generator.permutation(clusters) % groups
    one_resample = np.arange(groups) >= groups // 2
    is_kept = np.tile(one_resample[:, None], max(groups, DEFAULT_GROUPS))
    is_kept = generator.permuted(is_kept, axis=0)
    return ImageGroups(group_of_cluster[cluster], is_kept, cluster, clusters)


def number_clusters(labels: GroupLabels, image_ids: Sequence[Hashable]) -> Array:
    """Return for each image a number from 0, which is the same for those with equal labels."""
    return _number_labels(_labels_in_order(labels, image_ids), image_ids)


def labels_from_field(
    field: str, image_ids: Sequence[Hashable], records: Sequence[Mapping[str, Any]]
) -> list[Hashable]:
    """Return a field of each image's record, or raise an InputError that names one without it."""
    for image_id, record in zip(image_ids, records, strict=True):
        if field not in record:
            fields = ", ".join(map(repr, record)) or "none"
            raise InputError(
                f"groups names the field {field!r}, which image {image_id!r} lacks. "
                f"Its fields: {fields}"
            )
    return [record[field] for record in records]


def _labels_in_order(labels: GroupLabels, image_ids: Sequence[Hashable]) -> list[Hashable]:
    if isinstance(labels, str):
        raise InputError(
            f"groups names the field {labels!r}, but these images have no records. "
            "Give a label for each image"
        )
    if hasattr(labels, "items"):  # A mapping, or a pandas Series with the ids as its index.
        by_id = dict(labels.items())
        return [by_id.get(image_id) for image_id in image_ids]
    in_order = list(labels) if isinstance(labels, Sequence) else to_numpy(labels).tolist()
    if not isinstance(in_order, list) or len(in_order) != len(image_ids):
        given = len(in_order) if isinstance(in_order, list) else repr(labels)
        raise InputError(
            f"groups must hold a label for each of the {len(image_ids)} images, got {given}"
        )
    return in_order


def _number_labels(labels: Sequence[Hashable], image_ids: Sequence[Hashable]) -> Array:
    """Number the distinct labels in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    cluster = np.empty(len(labels), np.int64)
    for index, label in enumerate(labels):
        if getattr(label, "ndim", None) == 0:  # Equal tensors do not hash alike.
            label = to_numpy(label).item()
        if label is None or not isinstance(label, Hashable) or label != label:
            raise InputError(
                f"groups must give each image a label, such as a number or text, but image "
                f"{image_ids[index]!r} has {label!r}"
            )
        cluster[index] = numbers.setdefault(label, len(numbers))
    return cluster
