"""From the dicts of a batch to what is kept of each image."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._core import streaming as core
from boxscore._mask_inputs import stack_as_masks
from boxscore._utils.arrays import as_flags, to_numpy
from boxscore._utils.errors import InputError
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.columns import Id

Batch: TypeAlias = Sequence[Any]
"""A dict for each image."""


class Rles(NamedTuple):
    """The masks of one side of an image, as COCO's compressed strings."""

    size: tuple[int, int] = (0, 0)
    counts: tuple[bytes, ...] = ()


Image: TypeAlias = tuple[bytes, bytes, Rles | None, Rles | None]
"""The detections and the objects as the core packed them, then the masks of each, if wanted.

A plain tuple, which Python makes and pickles several times as fast as any class.
"""


def read_batch(
    preds: Batch, target: Batch, box_format: str | None, with_masks: bool
) -> tuple[list[Id | None], list[Image]]:
    """Check a batch, and return the id and a compact copy of each image."""
    place = None if box_format is None else BOX_FORMATS.index(box_format)
    ids, images = [], []
    for index, (found, truth) in enumerate(core.pack(preds, target, place)):
        masks = _mask_pair(preds[index], target[index], index) if with_masks else (None, None)
        images.append((found, truth, masks[0], masks[1]))
        given = target[index].get("image_id")
        ids.append(None if given is None else _image_id(given, index))
    return ids, images


def _image_id(given: Any, index: int) -> Id:
    if type(given) in (int, str):
        return given
    try:
        value = (given if hasattr(given, "item") else to_numpy(given)).item()
    except (ValueError, RuntimeError):  # several values, or none
        value = None
    if type(value) in (int, str):
        return value
    if type(value) is float and value.is_integer():
        return int(value)
    raise InputError(f"target[{index}]: image_id must be one integer or text, got {given!r}")


def _mask_pair(detections: Any, objects: Any, index: int) -> tuple[Rles, Rles]:
    found, truth = _encode(detections, f"preds[{index}]"), _encode(objects, f"target[{index}]")
    if found.counts and truth.counts and found.size != truth.size:
        raise InputError(
            f"preds[{index}]: masks have height and width {found.size}, but those of "
            f"target[{index}] have {truth.size}"
        )
    return found, truth


def _encode(side: Any, name: str) -> Rles:
    if side.get("masks") is None:
        raise InputError(f"{name}: the key 'masks' is missing")
    pixels, count = (
        as_flags(side["masks"], f"{name}['masks']"),
        np.size(to_numpy(side["labels"])),
    )
    if count == pixels.size == 0:
        return Rles()
    if pixels.ndim == 4 and pixels.shape[1] == 1:  # as Mask R-CNN gives them
        pixels = pixels[:, 0]
    if pixels.ndim != 3 or len(pixels) != count or pixels.size == 0:
        raise InputError(
            f"{name}: masks must have shape ({count}, H, W), one for each label, got {pixels.shape}"
        )
    rles = stack_as_masks(pixels).to_rles(as_bytes=True)
    return Rles((pixels.shape[1], pixels.shape[2]), tuple(rle["counts"] for rle in rles))
