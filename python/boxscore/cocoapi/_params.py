"""`Params`, and the protocol that it stands for."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore._arrays import as_array
from boxscore.detection.protocols import (
    THRESHOLD_TOLERANCE,
    Protocol,
    checked_ranges,
    choose_protocol,
)
from boxscore.errors import InputError, check_choice

IOU_TYPES = ("segm", "bbox", "keypoints")


class Params:
    """The settings of an evaluation, under pycocotools' names."""

    def __init__(self, iouType: str = "segm") -> None:
        check_choice(iouType, "iouType", IOU_TYPES)
        if iouType == "keypoints":
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: Any = None

    def setDetParams(self) -> None:
        self._set_defaults(choose_protocol("coco", "bbox"))

    def setKpParams(self) -> None:
        protocol = choose_protocol("coco", "keypoints")
        self._set_defaults(protocol)
        self.kpt_oks_sigmas: Any = np.array(protocol.sigmas)

    def _set_defaults(self, protocol: Protocol) -> None:
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = np.array(protocol.iou_thresholds)
        self.recThrs: Any = np.array(protocol.interpolation.recall_thresholds)
        self.maxDets: Any = [*protocol.max_detections]
        self.areaRng: Any = [[*ends] for ends in protocol.area_ranges.values()]
        self.areaRngLbl: Any = [*protocol.area_ranges]
        self.useCats: Any = 1


def protocol_of(params: Any) -> Protocol:
    check_choice(params.iouType, "iouType", IOU_TYPES)
    thresholds = as_array(params.iouThrs, "iouThrs")
    is_just_over_one = (thresholds > 1) & (thresholds < 1 + THRESHOLD_TOLERANCE)
    protocol = choose_protocol(
        "coco",
        params.iouType,
        iou_thresholds=np.where(is_just_over_one, 1, thresholds),
        max_detections=params.maxDets,
        class_agnostic=not params.useCats,
        sigmas=getattr(params, "kpt_oks_sigmas", None) if params.iouType == "keypoints" else None,
    )
    # By position, since two ranges may be alike.
    ranges = checked_ranges(params.areaRng, "areaRng")
    return replace(protocol, area_ranges={str(n): ends for n, ends in enumerate(ranges)})


def recall_thresholds(params: Any) -> tuple[float, ...]:
    grid = as_array(params.recThrs, "recThrs").astype(np.float64)
    if grid.ndim != 1 or grid.size == 0 or not (np.diff(grid, prepend=-np.inf) >= 0).all():
        raise InputError(f"recThrs must be a list of rising numbers, got {params.recThrs!r:.60}")
    return tuple(grid.tolist())


def copy_params(params: Any) -> Any:
    """A deep copy, quick for the lists of plain ids that `evaluate` leaves."""
    return copy.deepcopy(params, {id(ids): [*ids] for ids in (params.imgIds, params.catIds)})
