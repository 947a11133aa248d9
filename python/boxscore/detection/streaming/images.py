"""The images that a metric has seen, each once."""

from collections.abc import Sequence
from typing import Any

from boxscore._utils.errors import InputError, warn
from boxscore._utils.streaming import STATE_LOCK
from boxscore.detection.data.columns import Id
from boxscore.detection.streaming.batches import Image

_OBJECTS = slice(1, None, 2)
"""The ground truth in an `Image`."""


class SeenImages:
    """Images by id or, where they have none, by their number in order of arrival."""

    def __init__(self) -> None:
        self._images: dict[Id, Image] = {}
        self._has_ids = False

    def add(self, ids: Sequence[Id | None], images: Sequence[Image], *, is_batch: bool) -> None:
        """Add all images or, after an error, none. Of those that share an id, the first stays."""
        with STATE_LOCK:
            has_ids = self._has_ids if self._images or not ids else ids[0] is not None
            if ids.count(None) != (0 if has_ids else len(ids)):
                raise InputError("either every target must have an image_id, or none")
            self._images.update(
                self._unseen(ids, images, is_batch)
                if has_ids
                else enumerate(images, len(self._images))
            )
            self._has_ids = has_ids

    def _unseen(
        self, ids: Sequence[Any], images: Sequence[Image], is_batch: bool
    ) -> dict[Id, Image]:
        unseen: dict[Id, Image] = {}
        for image_id, image in zip(ids, images, strict=True):
            first = self._images.get(image_id) or unseen.setdefault(image_id, image)
            if first is not image:
                _check_repeat(image_id, first, image, is_batch)
        return unseen

    def merge(self, other: "SeenImages") -> None:
        with STATE_LOCK:
            ids = [*other._images] if other._has_ids else [None] * len(other._images)
            self.add(ids, [*other._images.values()], is_batch=False)

    def snapshot(self) -> dict[Id, Image]:
        with STATE_LOCK:
            return self._images.copy()

    def __getstate__(self) -> dict[str, Any]:
        with STATE_LOCK:
            return {**vars(self), "_images": self.snapshot()}


def _check_repeat(image_id: Id, first: Image, again: Image, is_batch: bool) -> None:
    if first[_OBJECTS] != again[_OBJECTS]:
        raise InputError(
            f"image_id {image_id!r} came twice, with different ground truth. Give each image an id "
            "of its own, or leave image_id out to count every one"
        )
    # Another rank saw its repeat in another batch and on another device, which changes last digits.
    if is_batch and first != again:
        warn(
            "an image_id came again with other predictions, and only its first ones count. "
            "To score a new epoch, call reset() first"
        )
