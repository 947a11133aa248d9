"""`Params`, and the protocol of the engine that it stands for."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from boxscore._utils.arrays import Floats, as_array, as_integers, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore.cocoapi._coercion import column_id, plain_id
from boxscore.cocoapi._snapshots import RecordSnapshot
from boxscore.detection.data.columns import Id
from boxscore.detection.protocol_options import NO_LIMIT, checked_ranges
from boxscore.detection.protocols import Protocol, choose_protocol

IOU_TYPES = ("segm", "bbox", "keypoints")


class Params:
    """The settings of an evaluation, under pycocotools' names.

    Args:
        iouType: "segm", "bbox" or "keypoints".

    Attributes:
        imgIds, catIds: The images and categories to evaluate. `COCOeval` sets them to all.
        iouThrs: The IoU thresholds, in any order.
        recThrs: The recall thresholds at which precision is sampled, in rising order.
        maxDets: The limits on the detections of a category in an image.
        areaRng, areaRngLbl: The area ranges, as pairs of inclusive bounds, and their names.
        useCats: If 0, all categories are pooled into one class.
        kpt_oks_sigmas: For keypoints, the OKS constant of each point, or one for all.
        useSegm: Deprecated. If it is not None, 1 selects "segm" and 0 "bbox".

    Raises:
        InputError: `iouType` is unknown.

    >>> Params("bbox").maxDets
    [1, 10, 100]
    """

    def __init__(self, iouType: str = "segm") -> None:
        check_choice(iouType, "iouType", IOU_TYPES)
        if iouType == "keypoints":
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def setDetParams(self) -> None:
        """Restore COCO's settings for boxes and masks, and empty `imgIds` and `catIds`.

        >>> params = Params("keypoints")
        >>> params.setDetParams()
        >>> params.areaRngLbl
        ['all', 'small', 'medium', 'large']
        """
        self._set_defaults(choose_protocol("coco", "bbox"))

    def setKpParams(self) -> None:
        """Restore COCO's settings for keypoints, and empty `imgIds` and `catIds`.

        >>> params = Params()
        >>> params.setKpParams()
        >>> params.maxDets, len(params.kpt_oks_sigmas)
        ([20], 17)
        """
        protocol = choose_protocol("coco", "keypoints")
        self._set_defaults(protocol)
        self.kpt_oks_sigmas: Floats = np.array(protocol.sigmas)

    def _set_defaults(self, protocol: Protocol) -> None:
        self.imgIds: list[Any] = []
        self.catIds: list[Any] = []
        self.iouThrs: Floats = np.array(protocol.iou_thresholds)
        self.recThrs: Floats = np.array(protocol.interpolation.recall_thresholds)
        self.maxDets: list[int] = list(protocol.max_detections)
        self.areaRng = [list(bounds) for bounds in protocol.area_ranges.values()]
        self.areaRngLbl = list(protocol.area_ranges)
        self.useCats = 1


def plain_ids(ids: Any) -> list[Any]:
    """Return `imgIds` or `catIds` as a list of Python values. pycocotools flattens nested lists."""
    if hasattr(ids, "tolist"):
        ids = ids.tolist()
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        ids = [ids]
    ids = list(ids)
    if _are_integers_or_text(ids):
        return ids
    if all(isinstance(each, np.integer) for each in ids):  # Frameworks pass `list(np.unique(ids))`.
        return list(map(int, ids))
    if all(isinstance(each, list | tuple) or getattr(each, "ndim", 0) for each in ids):
        ids = chain.from_iterable(ids)
    return [plain_id(each) for each in ids]


def column_ids(ids: Any) -> list[Id]:
    """Return the distinct `imgIds` or `catIds`, in their order, as columns hold them."""
    if not (isinstance(ids, list) and _are_integers_or_text(ids)):
        ids = map(column_id, plain_ids(ids))
    return list(dict.fromkeys(ids))


def _are_integers_or_text(ids: list[Any]) -> bool:
    return {int, str}.issuperset(map(type, ids))


def class_ids(params: Params) -> list[Any]:
    """Return the categories that `evalImgs` lists, which is only -1 if they are pooled."""
    return plain_ids(params.catIds) if params.useCats else [-1]


def detection_limits(params: Params) -> list[int]:
    """Return `maxDets`, in its order."""
    limits = as_integers(params.maxDets, "maxDets")
    check_all(limits >= 0, limits, "maxDets", "numbers of at least 0")
    return [min(limit, NO_LIMIT) for limit in limits.tolist()]


def recall_thresholds(params: Params) -> tuple[float, ...]:
    """Return `recThrs`, which must be in rising order."""
    grid = as_array(params.recThrs, "recThrs").astype(np.float64)
    is_rising = grid.ndim == 1 and grid.size > 0 and (np.diff(grid, prepend=-np.inf) >= 0).all()
    if not is_rising:
        raise InputError(f"recThrs must be a list of rising numbers, got {params.recThrs!r:.60}")
    return tuple(grid.tolist())


def shape_protocol(params: Params) -> Protocol:
    """Return the protocol by which shapes are measured, with COCO's thresholds and ranges."""
    check_choice(params.iouType, "iouType", IOU_TYPES)
    sigmas = getattr(params, "kpt_oks_sigmas", None) if params.iouType == "keypoints" else None
    if sigmas is not None:
        sigmas = tuple(as_array(sigmas, "kpt_oks_sigmas").ravel().tolist())
    return _shape_protocol(params.iouType, sigmas)


def full_protocol(params: Params) -> Protocol:
    """Return the protocol by which the engine matches all images at once."""
    ranges = as_array(params.areaRng, "areaRng")
    return _full_protocol(
        params.iouType,
        shape_protocol(params).sigmas,
        not params.useCats,
        tuple(as_array(params.iouThrs, "iouThrs").ravel().tolist()),
        max(params.maxDets),
        ranges.shape,
        tuple(ranges.ravel().tolist()),
    )


# Both are cached, because a training loop evaluates every batch with the same settings.
@lru_cache(maxsize=8)
def _shape_protocol(iou_type: str, sigmas: tuple[float, ...] | None) -> Protocol:
    return choose_protocol("coco", iou_type, sigmas=sigmas)


@lru_cache(maxsize=8)
def _full_protocol(
    iou_type: str,
    sigmas: tuple[float, ...] | None,
    class_agnostic: bool,
    thresholds: tuple[float, ...],
    max_detections: int,
    ranges_shape: tuple[int, ...],
    range_bounds: tuple[float, ...],
) -> Protocol:
    protocol = choose_protocol(
        "coco",
        iou_type,
        iou_thresholds=np.clip(thresholds, 0, 1),  # Others act as 0 or 1 in pycocotools.
        max_detections=[max_detections],
        class_agnostic=class_agnostic,
        sigmas=sigmas,
    )
    ranges = checked_ranges(np.reshape(range_bounds, ranges_shape), "areaRng")
    # They are named by position, since two may have the same bounds or the same label.
    return replace(protocol, area_ranges={str(i): bounds for i, bounds in enumerate(ranges)})


def copy_params(params: Params) -> Params:
    """Return a deep copy. `copy.deepcopy` would be slow, as it visits every id in Python."""
    settings = vars(params)
    (copied_settings,) = RecordSnapshot.take([settings], copy.deepcopy).restore()
    for name, value in settings.items():
        if isinstance(value, dict):  # A snapshot would turn a caller's config into a plain dict.
            copied_settings[name] = copy.deepcopy(value)
    copied = copy.copy(params)
    vars(copied).update(copied_settings)
    return copied
