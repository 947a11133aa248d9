"""Check the dicts of a batch, and pack each image into the little that must be kept of it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from boxscore._core import streaming as core
from boxscore._utils.arrays import Array, as_array, as_flags, as_floats, as_integers, to_numpy
from boxscore._utils.errors import InputError
from boxscore.boxes.formats import BOX_FORMATS
from boxscore.detection.data.columns import Id
from boxscore.masks.inputs import stack_as_masks

ImageDict: TypeAlias = Mapping[str, object]
"""The detections or the objects of one image: arrays under keys such as "boxes" and "labels"."""


class EncodedMasks(NamedTuple):
    """The masks of an image's detections or objects, as COCO's compressed run lengths."""

    size: tuple[int, int] = (0, 0)
    counts: tuple[bytes, ...] = ()
    non_finite: tuple[int, ...] = ()
    """The indices of the predicted masks that held a NaN or an infinity. Their runs are unused."""


class PackedImage(NamedTuple):
    """All that is kept of one image. cpp/detection/packing.hpp describes the bytes."""

    id: Id | None
    detections: bytes
    objects: bytes
    detection_masks: EncodedMasks | None = None
    object_masks: EncodedMasks | None = None


class BatchReader:
    """Reads the keys that the chosen IoU types need, and passes over all others."""

    def __init__(self, box_format: str, iou_types: Sequence[str]) -> None:
        self._box_format = BOX_FORMATS.index(box_format)
        self._with_boxes = "bbox" in iou_types
        self._with_masks = "segm" in iou_types

    def read(self, preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> list[PackedImage]:
        """Check a batch, and return a packed copy of each image."""
        _check_is_list(preds, "preds")
        _check_is_list(target, "target")
        if len(preds) != len(target):
            raise InputError(
                f"preds and target must hold the same images, got {len(preds)} and {len(target)}"
            )
        return [self._read_image(preds[i], target[i], i) for i in range(len(preds))]

    def _read_image(self, detections: ImageDict, objects: ImageDict, index: int) -> PackedImage:
        try:
            packed_detections = self._pack_detections(detections)
            detection_masks = _encode_predicted_masks(detections) if self._with_masks else None
        except InputError as error:
            raise InputError(f"preds[{index}]: {error}") from None
        try:
            packed_objects = self._pack_objects(objects)
            object_masks = _encode_masks(_mask_stack(objects)) if self._with_masks else None
            image_id = _image_id(objects)
        except InputError as error:
            raise InputError(f"target[{index}]: {error}") from None
        if detection_masks and object_masks:
            _check_same_size(detection_masks, object_masks, index)
        return PackedImage(
            image_id, packed_detections, packed_objects, detection_masks, object_masks
        )

    def _pack_detections(self, image: ImageDict) -> bytes:
        _check_is_dict(image)
        labels = _required(image, "labels", as_integers)
        boxes = _required(image, "boxes", as_floats) if self._with_boxes else None
        scores = _required(image, "scores", as_floats)
        return core.pack_detections(labels, boxes, scores, self._box_format)

    def _pack_objects(self, image: ImageDict) -> bytes:
        _check_is_dict(image)
        labels = _required(image, "labels", as_integers)
        boxes = _required(image, "boxes", as_floats) if self._with_boxes else None
        areas = _optional(image, "area", as_floats)
        is_crowd = _optional(image, "iscrowd", as_integers)
        return core.pack_objects(labels, boxes, areas, is_crowd, self._box_format)


def _check_is_list(images: object, name: str) -> None:
    if not isinstance(images, (list, tuple)):
        raise InputError(
            f"{name} must be a list with a dict for each image, got {type(images).__name__}"
        )


def _check_is_dict(image: object) -> None:
    if not hasattr(image, "get"):
        raise InputError(f"an image must be a dict, got {type(image).__name__}")


def _required(image: ImageDict, key: str, convert: Callable[[object, str], Array]) -> Array:
    value = image.get(key)
    if value is None:
        raise InputError(f"the key {key!r} is missing")
    return convert(value, key)


def _optional(image: ImageDict, key: str, convert: Callable[[object, str], Array]) -> Array | None:
    value = image.get(key)
    return None if value is None else convert(value, key)


def _image_id(image: ImageDict) -> Id | None:
    """Return the image's id as a plain integer or string, also if it came in an array or tensor."""
    given = image.get("image_id")
    if given is None:
        return None
    try:
        value = given if isinstance(given, (int, str)) else to_numpy(given).item()
    except (TypeError, ValueError, RuntimeError):  # It does not hold exactly one value.
        value = None
    if isinstance(value, str):
        return str(value)
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise InputError(f"image_id must be one integer or text, got {given!r}")


def _mask_stack(image: ImageDict) -> Array:
    """Return the image's masks with shape (N, H, W)."""
    masks = _required(image, "masks", as_array)
    count = _required(image, "labels", as_array).size
    if count == 0 and masks.size == 0:
        return np.empty((0, 0, 0), bool)
    if masks.ndim == 4 and masks.shape[1] == 1:  # Mask R-CNN adds this axis.
        masks = masks[:, 0]
    if masks.ndim != 3 or len(masks) != count or masks.size == 0:
        raise InputError(
            f"masks must have shape ({count}, H, W), one for each label, got {masks.shape}"
        )
    return masks


def _encode_masks(masks: Array) -> EncodedMasks:
    if len(masks) == 0:
        return EncodedMasks()
    rles = stack_as_masks(as_flags(masks, "masks")).to_rles(as_bytes=True)
    _, height, width = masks.shape
    return EncodedMasks((height, width), tuple(rle["counts"] for rle in rles))


def _encode_predicted_masks(image: ImageDict) -> EncodedMasks:
    """Encode the masks of detections, noting those that are not finite instead of raising."""
    masks = _mask_stack(image)
    if masks.dtype.kind != "f":
        return _encode_masks(masks)
    non_finite = np.flatnonzero(~np.isfinite(masks).all(axis=(1, 2)))
    if non_finite.size:
        masks = masks.copy()
        masks[non_finite] = 0
    return _encode_masks(masks)._replace(non_finite=tuple(non_finite.tolist()))


def _check_same_size(detections: EncodedMasks, objects: EncodedMasks, index: int) -> None:
    if detections.counts and objects.counts and detections.size != objects.size:
        raise InputError(
            f"preds[{index}]: masks have height and width {detections.size}, but those of "
            f"target[{index}] have {objects.size}"
        )
