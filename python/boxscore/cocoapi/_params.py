"""`Params`, and the protocol that it stands for."""

import copy
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from boxscore._core import snapshots
from boxscore._utils.arrays import as_array
from boxscore._utils.errors import InputError, check_choice
from boxscore.detection.data.columns import Id, Origin, read_ids
from boxscore.detection.protocols import (
    THRESHOLD_TOLERANCE,
    Protocol,
    checked_ranges,
    choose_protocol,
)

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


def ids_of(params: Any, name: str) -> list[Id]:
    """`imgIds` or `catIds`, as plain integers and text. pycocotools flattens a table of them."""
    ids = getattr(params, name)
    if _is_listed(ids) and all(map(_is_listed, ids)):
        ids = [*chain.from_iterable(ids)]
    return read_ids(ids, Origin("params", name))


def _is_listed(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def protocol_of(params: Any) -> Protocol:
    check_choice(params.iouType, "iouType", IOU_TYPES)
    names = ["iouThrs", "maxDets", "areaRng"]
    if params.iouType == "keypoints" and getattr(params, "kpt_oks_sigmas", None) is not None:
        names.append("kpt_oks_sigmas")
    numbers = (_as_tuples(as_array(getattr(params, name), name).tolist()) for name in names)
    return _protocol(params.iouType, not params.useCats, *numbers)


@lru_cache(maxsize=8)  # A training loop evaluates each batch with the same settings.
def _protocol(
    iou_type: str, class_agnostic: bool, thresholds: Any, caps: Any, ranges: Any, sigmas: Any = None
) -> Protocol:
    thresholds = np.array(thresholds)
    is_just_over_one = (thresholds > 1) & (thresholds < 1 + THRESHOLD_TOLERANCE)
    protocol = choose_protocol(
        "coco",
        iou_type,
        iou_thresholds=np.where(is_just_over_one, 1, thresholds),
        max_detections=caps,
        class_agnostic=class_agnostic,
        sigmas=sigmas,
    )
    # By position, since two ranges may be alike.
    numbered = enumerate(checked_ranges(ranges, "areaRng"))
    return replace(protocol, area_ranges={str(number): ends for number, ends in numbered})


def _as_tuples(values: Any) -> Any:
    return tuple(map(_as_tuples, values)) if isinstance(values, list) else values


def recall_thresholds(params: Any) -> tuple[float, ...]:
    grid = as_array(params.recThrs, "recThrs").astype(np.float64)
    if grid.ndim != 1 or grid.size == 0 or not (np.diff(grid, prepend=-np.inf) >= 0).all():
        raise InputError(f"recThrs must be a list of rising numbers, got {params.recThrs!r:.60}")
    return tuple(grid.tolist())


def copy_params(params: Any) -> Any:
    """A deep copy. `copy.deepcopy` would visit each id in Python."""
    copied, settings = copy.copy(params), vars(params)
    vars(copied).update(*snapshots.thaw(*snapshots.freeze([settings], copy.deepcopy)))
    # A snapshot makes any kind of dict a plain one, and a caller may have attached a config.
    vars(copied).update({k: copy.deepcopy(v) for k, v in settings.items() if isinstance(v, dict)})
    return copied
