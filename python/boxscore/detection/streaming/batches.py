"""Check the dicts of a batch, and copy the little that must be kept of each image."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxscore._core import boxes as core
from boxscore._utils.arrays import (
    Array,
    as_array,
    as_flags,
    as_floats,
    as_integers,
    check_all,
    check_finite,
    to_numpy,
)
from boxscore._utils.errors import InputError
from boxscore.boxes.checks import check_coordinates
from boxscore.detection.data.columns import Id
from boxscore.masks.inputs import stack_as_masks

ImageDict: TypeAlias = Mapping[str, object]
"""The detections or the objects of one image: arrays under keys such as "boxes" and "labels"."""

Fields: TypeAlias = dict[str, Any]
"""The same, checked and copied, under COCO's names. "segmentation" holds `EncodedMasks`, and all
others an array with a row for each record. Boxes are xywh. Only "category_id" is always there."""


class EncodedMasks(NamedTuple):
    """The masks of an image's detections or objects, as COCO's compressed run lengths."""

    size: tuple[int, int] = (0, 0)
    counts: tuple[bytes | None, ...] = ()
    """None stands for a predicted mask that held a NaN or an infinity."""


class ImageRecords(NamedTuple):
    """All that is kept of one image. It is never changed, so metrics may share it."""

    id: Id | None
    detections: Fields
    objects: Fields


class BatchReader:
    """Reads the keys that the chosen IoU types need, and passes over all others.

    Args:
        box_format: The format of upright boxes.
        iou_types: Any of "bbox", "segm" and "keypoints", or "rotated" alone.
        keypoint_count: The number of points in a pose, if poses are scored.
    """

    def __init__(self, box_format: str, iou_types: Sequence[str], keypoint_count: int = 0) -> None:
        self._box_format = box_format
        self._with_boxes = "bbox" in iou_types
        self._with_masks = "segm" in iou_types
        self._with_poses = "keypoints" in iou_types
        self._with_rotated_boxes = "rotated" in iou_types
        self._keypoint_count = keypoint_count

    def read(self, preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> list[ImageRecords]:
        """Check a batch, and return a copy of each image."""
        _check_batch(preds, target)
        return [self._read_image(preds[i], target[i], i) for i in range(len(preds))]

    def read_detections(self, image: ImageDict) -> Fields:
        """Copy one image's detections. Any value is accepted, since a model may diverge."""
        fields = self._read_labels_and_shapes(image, is_truth=False)
        scores = as_array(required(image, "scores"), "scores")
        fields["score"] = with_shape(scores, "scores", fields["category_id"].shape).copy()
        return fields

    def read_objects(self, image: ImageDict) -> Fields:
        """Copy one image's ground truth."""
        fields = self._read_labels_and_shapes(image, is_truth=True)
        optional = _OPTIONAL_POSE_COLUMNS if self._with_poses else _OPTIONAL_COLUMNS
        for key, convert in optional.items():
            value = image.get(key)
            if value is not None:
                column = convert(value, key)
                fields[key] = with_shape(column, key, fields["category_id"].shape).copy()
        return fields

    def _read_image(self, pred: ImageDict, target: ImageDict, index: int) -> ImageRecords:
        try:
            detections = self.read_detections(pred)
        except InputError as error:
            raise InputError(f"preds[{index}]: {error}") from None
        try:
            objects = self.read_objects(target)
            image_id = self._read_id(target.get("image_id"))
        except InputError as error:
            raise InputError(f"target[{index}]: {error}") from None
        if self._with_masks:
            _check_same_size(detections["segmentation"], objects["segmentation"], index)
        return ImageRecords(image_id, detections, objects)

    def _read_labels_and_shapes(self, image: ImageDict, is_truth: bool) -> Fields:
        labels = as_integers(required(image, "labels"), "labels")
        count = labels.size
        fields: Fields = {"category_id": with_shape(labels, "labels", (count,)).copy()}

        # A pose's box is optional. As in COCO, it gives the pose its size.
        if self._with_boxes or (self._with_poses and image.get("boxes") is not None):
            boxes = with_shape(as_floats(required(image, "boxes"), "boxes"), "boxes", (count, 4))
            fields["bbox"] = as_xywh(boxes, self._box_format, check_values=is_truth)
        if self._with_masks:
            fields["segmentation"] = read_masks(required(image, "masks"), count, is_truth)
        if self._with_poses:
            poses = required(image, "keypoints")
            fields["keypoints"] = _read_poses(poses, count, self._keypoint_count, is_truth)
        if self._with_rotated_boxes:
            fields["obb"] = _read_rotated_boxes(required(image, "boxes"), count, is_truth)
        return fields

    def _read_id(self, given: object) -> Id | None:
        """Return an image's id as a plain integer or string, also from an array or a tensor."""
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


def _as_finite_floats(value: object, name: str) -> Array:
    array = as_floats(value, name)
    check_finite(array, name)
    return array


_OPTIONAL_COLUMNS = {"area": _as_finite_floats, "iscrowd": as_integers}
"""The keys that a target may have, and how each is converted."""

_OPTIONAL_POSE_COLUMNS = {**_OPTIONAL_COLUMNS, "num_keypoints": as_integers}


def _check_batch(preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> None:
    """Raise an error unless both arguments are lists with a dict for each of the same images."""
    for name, images in ("preds", preds), ("target", target):
        if not isinstance(images, (list, Sequence)):
            raise InputError(
                f"{name} must be a list with a dict for each image, got {type(images).__name__}"
            )
        for index, image in enumerate(images):
            if not hasattr(image, "get"):
                cause = f"an image must be a dict, got {type(image).__name__}"
                raise InputError(f"{name}[{index}]: {cause}")
    if len(preds) != len(target):
        raise InputError(
            f"preds and target must hold the same images, got {len(preds)} and {len(target)}"
        )


def required(image: ImageDict, key: str) -> object:
    """Return the value of a key that the image must have."""
    value = image.get(key)
    if value is None:
        raise InputError(f"the key {key!r} is missing")
    return value


def with_shape(array: Array, key: str, shape: tuple[int, ...]) -> Array:
    """Return an array or tensor that must have `shape`. Without records, any empty one will do."""
    if array.shape == shape:
        return array
    if shape[0] == 0 and 0 in array.shape:
        return array.reshape(shape)
    expected = "(N,)" if key == "labels" else f"{tuple(shape)}, one for each label"
    raise InputError(f"{key} must have shape {expected}, got {tuple(array.shape)}")


def as_xywh(boxes: Array, box_format: str, *, check_values: bool = False) -> Array:
    """Return a copy of float32 or float64 boxes of shape (N, 4) as xywh.

    This runs twice for each image, so it calls the core without the checks of `box_convert`.
    """
    boxes = np.ascontiguousarray(boxes)
    converted = np.empty(boxes.shape, boxes.dtype)
    if box_format == "cxcywh":
        # Centers are converted by way of corners, as in torchmetrics. The rounding of that detour
        # decides the matches whose IoU lies exactly on a threshold.
        are_valid = core.convert(boxes, "cxcywh", "xyxy", converted)
        converted = as_xywh(converted, "xyxy")
    else:
        are_valid = core.convert(boxes, box_format, "xywh", converted)
    if check_values and not are_valid:
        check_coordinates(boxes, "boxes")
    return converted


def _read_poses(value: object, count: int, points: int, is_truth: bool) -> Array:
    """Return a copy of the poses, with x, y and visibility for each point."""
    poses = as_floats(value, "keypoints")
    if not is_truth and poses.shape == (count, points, 2):  # A detection's visibility is not used.
        return np.dstack([poses, np.ones((count, points), poses.dtype)])
    is_empty = count == 0 and poses.size == 0
    if not is_empty and poses.shape not in ((count, points, 3), (count, points * 3)):
        raise InputError(
            f"keypoints must have shape ({count}, {points}, 3): x, y and visibility for each of "
            f"the {points} sigmas (for another skeleton, give its sigmas), got {poses.shape}"
        )
    poses = poses.reshape(count, points, 3).copy()
    if is_truth:
        is_unlabeled = poses[..., 2:] <= 0
        check_all(np.isfinite(poses) | is_unlabeled, poses, "keypoints", "finite numbers")
    return poses


def _read_rotated_boxes(value: object, count: int, is_truth: bool) -> Array:
    """Return a copy of the rotated boxes, or of their corners."""
    boxes = _as_finite_floats(value, "boxes") if is_truth else as_floats(value, "boxes")
    is_empty = count == 0 and boxes.size == 0
    if not is_empty and boxes.shape not in ((count, 5), (count, 8), (count, 4, 2)):
        raise InputError(
            f"boxes must have shape ({count}, 5), as cx, cy, width, height and radians, or "
            f"({count}, 8), as four corners, got {boxes.shape}"
        )
    return boxes.copy()


def read_masks(value: object, count: int, is_truth: bool) -> EncodedMasks:
    """Encode the masks. A predicted one that is not finite is noted, and is no error."""
    masks = as_array(value, "masks")
    if count == 0 and masks.size == 0:
        return EncodedMasks()
    if masks.ndim == 4 and masks.shape[1] == 1:  # Mask R-CNN adds this axis.
        masks = masks[:, 0]
    if masks.ndim != 3 or len(masks) != count or masks.size == 0:
        raise InputError(
            f"masks must have shape ({count}, H, W), one for each label, got {masks.shape}"
        )

    is_valid = np.ones(count, bool)
    if masks.dtype.kind == "f" and not is_truth:
        is_valid &= np.isfinite(masks).all(axis=(1, 2))
    if not is_valid.all():
        masks = np.where(is_valid[:, None, None], masks, 0)
    rles = stack_as_masks(as_flags(masks, "masks")).to_rles(as_bytes=True)
    counts = [rle["counts"] if valid else None for rle, valid in zip(rles, is_valid, strict=True)]
    _, height, width = masks.shape
    return EncodedMasks((height, width), tuple(counts))


def _check_same_size(detections: EncodedMasks, objects: EncodedMasks, index: int) -> None:
    """Raise an error if the predicted and the true masks of an image differ in size."""
    if detections.counts and objects.counts and detections.size != objects.size:
        raise InputError(
            f"preds[{index}]: masks have height and width {detections.size}, but those of "
            f"target[{index}] have {objects.size}"
        )
