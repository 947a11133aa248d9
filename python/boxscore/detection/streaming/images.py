"""The images that a metric has seen, each once and in the order of a single process."""

from collections.abc import Hashable, Sequence
from itertools import zip_longest

from boxscore._utils.errors import InputError, warn
from boxscore._utils.repeats import Ends, Fingerprint, Repeats, Share, digest, find_repeats
from boxscore.detection.data.columns import Id
from boxscore.detection.streaming.batches import ImageRecords
from boxscore.detection.streaming.datasets import JoinedFields, join_fields


class SeenImages:
    """Images, by id or, where they have none, by their number in order of arrival."""

    def __init__(self) -> None:
        self.by_id: dict[Id, ImageRecords] = {}
        self._has_ids = False

    def to_list(self) -> list[ImageRecords]:
        return list(self.by_id.values())

    def add(self, images: Sequence[ImageRecords], *, warn_of_changes: bool = False) -> None:
        """Add all images or, after an error, none. Of those that share an id, the first stays.

        Args:
            warn_of_changes: Warn if an id comes again with other predictions. Between ranks that
                is normal, because a repeat ran in another batch and on another device.
        """
        if not images:
            return
        has_ids = self._has_ids if self.by_id else images[0].id is not None
        added: dict[Id, ImageRecords] = {}
        for image in images:
            if (image.id is not None) != has_ids:
                raise InputError("either every target must have an image_id, or none")
            image_id = len(self.by_id) + len(added) if image.id is None else image.id
            earlier = self.by_id.get(image_id) or added.get(image_id)
            if earlier is None:
                added[image_id] = image
            else:
                _check_repeat(earlier, image, warn_of_changes)
        self.by_id.update(added)
        self._has_ids = has_ids

    def drop_last(self) -> None:
        self.by_id.popitem()

    def share(self) -> Share | None:
        """Describe the images so that repeats on other ranks can be found, unless ids show them."""
        if self._has_ids or not self.by_id:
            return None
        return _share(self.to_list())


def without_repeats(
    ranks: Sequence[list[ImageRecords]],
) -> tuple[list[list[ImageRecords]], Repeats | None]:
    """Return each rank's images without those that repeat another's, and which those were."""
    repeats = find_repeats({rank: _share(images) for rank, images in enumerate(ranks)})
    kept = list(ranks)
    for rank in repeats.identical_ranks:
        kept[rank] = []
    for rank in repeats.padded_ranks:
        kept[rank] = kept[rank][:-1]
    return kept, repeats if repeats.samples else None


def in_dataset_order(ranks: Sequence[list[ImageRecords]]) -> list[ImageRecords]:
    """Join the images of all ranks. Their order decides between tied scores, if they have no ids.

    `DistributedSampler` deals the images to the ranks in turn, so they are collected in turn if
    the ranks' counts allow for that. Any other split is taken to be in consecutive parts.
    """
    counts = [len(images) for images in ranks if images]
    is_descending = counts == sorted(counts, reverse=True)
    if counts and is_descending and counts[0] - counts[-1] <= 1:
        return [image for turn in zip_longest(*ranks) for image in turn if image is not None]
    return [image for images in ranks for image in images]


def _share(images: Sequence[ImageRecords]) -> Share:
    ends = Ends(len(images), _fingerprint(images[:1]), _fingerprint(images[-1:]))
    return Share(ends, _fingerprint(images))


def _fingerprint(images: Sequence[ImageRecords]) -> Fingerprint:
    """Identify images by all that they hold, allowing for rounding in the predicted numbers."""
    detections = join_fields([image.detections for image in images])
    objects = join_fields([image.objects for image in images])
    exact = (
        _digest(objects),
        digest(detections.counts, detections.labels),
        tuple(detections.masks),
    )
    return Fingerprint(exact, tuple(lists.values for lists in detections.numbers.values()))


def _digest(joined: JoinedFields) -> Hashable:
    """Return a value that is equal only for equal records."""
    numbers = tuple((name, digest(*lists)) for name, lists in joined.numbers.items())
    return digest(joined.counts, joined.labels), numbers, tuple(joined.masks)


def _check_repeat(earlier: ImageRecords, image: ImageRecords, warn_of_changes: bool) -> None:
    if _digest(join_fields([earlier.objects])) != _digest(join_fields([image.objects])):
        raise InputError(
            f"image_id {image.id!r} came twice, with different ground truth. Give each image an id "
            "of its own, or leave image_id out to count every one"
        )
    if warn_of_changes and not _fingerprint([earlier]).matches(_fingerprint([image])):
        warn(
            "an image_id came again with other predictions, and only its first ones count. "
            "To score a new epoch, call reset() first"
        )
