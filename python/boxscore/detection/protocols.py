"""A protocol is data: the conventions by which matches become numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from boxscore._core.matching import MAX_RANGES
from boxscore._utils.arrays import Array, ArrayLike, as_array, as_integers, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore.curves import INTERPOLATIONS, Interpolation

MAX_THRESHOLDS = 1024
_MOST_LIMITS = 64
NO_LIMIT = 2**31 - 1
THRESHOLD_TOLERANCE = 1e-6
"""How far a threshold may be off, in a grid that was summed up or came through float32."""

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}
"""LVIS's groups of categories, by the value of a category's `frequency`."""


@dataclass(frozen=True)
class Protocol:
    name: str
    iou_thresholds: tuple[float, ...]
    interpolation: Interpolation
    area_ranges: Mapping[str, tuple[float, float]]
    """By name, with both ends included. The first is that of the headline figures."""
    max_detections: tuple[int, ...]
    """Rising caps on the detections of a class in an image; none for no cap."""
    ignore_flags: tuple[str, ...]
    """An object with one of these fields set is neither missed nor found."""
    ignored_match_repeatedly: bool = True
    crowd_overlap: bool = False
    """Against `iscrowd` objects, overlap is the share of the detection that lies inside."""
    rule: str = "coco"
    inclusive_pixels: bool = False
    """A box is one pixel wider and taller than its width and height say."""
    federated: bool = False
    """LVIS's rules: the cap is on a whole image, shapes without area drop out, a class is scored
    only where it was checked for, and it has no false positives where it is not exhaustive."""
    named_thresholds: tuple[float, ...] = (0.5, 0.75)
    """Those with a figure of their own, such as AP50."""
    recall_by_threshold: bool = False
    """Summarise recall as keypoint evaluation does, by threshold and not by cap."""
    class_agnostic: bool = False
    iou_type: str = "bbox"
    sigmas: tuple[float, ...] | None = None
    dilation_ratio: float | None = None

    @property
    def detection_limits(self) -> tuple[int, ...]:
        """`max_detections`, with NO_LIMIT in place of none."""
        return self.max_detections or (NO_LIMIT,)

    def threshold_indices(self, threshold: float) -> Array:
        """Where a threshold stands among `iou_thresholds`: any number of places."""
        return np.flatnonzero(abs(np.array(self.iou_thresholds) - threshold) < THRESHOLD_TOLERANCE)

    def threshold_index(self, iou_threshold: float | None) -> int:
        """The place of a threshold that a caller chose. The default is the first."""
        if iou_threshold is None:
            return 0
        rows = self.threshold_indices(iou_threshold) if isinstance(iou_threshold, Real) else ()
        if len(rows) == 0:
            known = ", ".join(f"{threshold:.6g}" for threshold in self.iou_thresholds)
            raise InputError(
                f"iou_threshold must be one of those evaluated ({known}), got {iou_threshold!r}"
            )
        return int(rows[0])

    def to_dict(self) -> dict[str, Any]:
        interpolation = self.interpolation
        return {
            "name": self.name,
            "iou_type": self.iou_type,
            "iou_thresholds": list(self.iou_thresholds),
            "interpolation": interpolation.description,
            "recall_thresholds": None
            if interpolation.is_exact
            else list(interpolation.recall_thresholds),
            "area_ranges": {name: list(ends) for name, ends in self.area_ranges.items()},
            "max_detections": list(self.max_detections),
            "max_detections_per": "image" if self.federated else "image and class",
            "matching_rule": self.rule,
            "ignore_flags": list(self.ignore_flags),
            "ignored_match_repeatedly": self.ignored_match_repeatedly,
            "crowd_overlap": self.crowd_overlap,
            "inclusive_pixels": self.inclusive_pixels,
            "federated": self.federated,
            "class_agnostic": self.class_agnostic,
            "sigmas": self.sigmas and list(self.sigmas),
            "dilation_ratio": self.dilation_ratio,
        }


def overlap_name(iou_type: str) -> str:
    return "OKS" if iou_type == "keypoints" else "IoU"


_COCO = Protocol(
    "coco",
    iou_thresholds=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    interpolation=INTERPOLATIONS["coco"],
    area_ranges={
        "all": (0.0, 1e10),
        "small": (0.0, 32.0**2),
        "medium": (32.0**2, 96.0**2),
        "large": (96.0**2, 1e10),
    },
    max_detections=(1, 10, 100),
    ignore_flags=("iscrowd",),
    crowd_overlap=True,
)
_VOC = Protocol(
    "voc12",
    iou_thresholds=(0.5,),
    interpolation=INTERPOLATIONS["all"],
    area_ranges={"all": (0.0, math.inf)},
    max_detections=(),
    ignore_flags=("difficult", "iscrowd"),
    rule="voc",
    inclusive_pixels=True,
    named_thresholds=(),
)
PROTOCOLS = {
    "coco": _COCO,
    "voc07": replace(_VOC, name="voc07", interpolation=INTERPOLATIONS["voc07"]),
    "voc12": _VOC,
    "lvis": replace(
        _COCO,
        name="lvis",
        max_detections=(300,),
        ignore_flags=("ignore",),
        ignored_match_repeatedly=False,
        crowd_overlap=False,
        federated=True,
    ),
}
_COCO_KEYPOINTS = replace(
    _COCO,
    area_ranges={name: ends for name, ends in _COCO.area_ranges.items() if name != "small"},
    max_detections=(20,),
    recall_by_threshold=True,
)
_PERSON_SIGMAS = (
    np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 100 / 10
)


def choose_protocol(
    name: str,
    iou_type: str,
    *,
    iou_thresholds: ArrayLike = None,
    max_detections: ArrayLike = None,
    area_ranges: Any = None,
    class_agnostic: bool = False,
    sigmas: ArrayLike = None,
    dilation_ratio: float | None = None,
) -> Protocol:
    """A named protocol, with the options of `evaluate` checked and applied."""
    check_choice(name, "protocol", PROTOCOLS)
    base = _COCO_KEYPOINTS if (name, iou_type) == ("coco", "keypoints") else PROTOCOLS[name]
    changes: dict[str, Any] = {
        "iou_type": iou_type,
        "class_agnostic": bool(class_agnostic),
        "inclusive_pixels": base.inclusive_pixels and iou_type == "bbox",
    }
    if iou_thresholds is not None:
        changes["iou_thresholds"] = _thresholds(iou_thresholds)
    if max_detections is not None:
        changes["max_detections"] = checked_limits(
            max_detections, "max_detections", 1 if base.federated else _MOST_LIMITS
        )
    if area_ranges is not None:
        changes["area_ranges"] = _ranges(area_ranges, base)
    for option, owner, value, default, check in (
        ("sigmas", "keypoints", sigmas, _PERSON_SIGMAS, _sigmas),
        ("dilation_ratio", "boundary", dilation_ratio, 0.02, _dilation_ratio),
    ):
        if iou_type == owner:
            changes[option] = check(default if value is None else value)
        elif value is not None:
            raise InputError(f"{option} applies only to iou_type {owner!r}, got {iou_type!r}")
    return replace(base, **changes)


def _vector(values: Any, name: str, most: int) -> Any:
    values = np.atleast_1d(values)
    if values.ndim != 1 or not 1 <= values.size <= most:
        raise InputError(f"{name} must be a list of 1 to {most} numbers, got shape {values.shape}")
    return values


def _thresholds(option: ArrayLike) -> tuple[float, ...]:
    values = _vector(as_array(option, "iou_thresholds"), "iou_thresholds", MAX_THRESHOLDS)
    check_all((values >= 0) & (values <= 1), values, "iou_thresholds", "numbers from 0 to 1")
    return tuple(map(float, values))


def checked_limits(option: ArrayLike, name: str, most: int = _MOST_LIMITS) -> tuple[int, ...]:
    values = _vector(as_integers(option, name), name, most)
    check_all(values >= 1, values, name, "numbers of at least 1")
    return tuple(sorted({min(value, NO_LIMIT) for value in values.tolist()}))


def checked_ranges(pairs: Any, name: str) -> list[tuple[float, float]]:
    ends = as_array(pairs, name).astype(np.float64)
    if ends.ndim != 2 or ends.shape[1] != 2 or not 1 <= len(ends) <= MAX_RANGES:
        raise InputError(
            f"{name} must be 1 to {MAX_RANGES} pairs (least, most), counting that of all sizes, "
            f"got shape {ends.shape}"
        )
    check_all(ends[:, 0] <= ends[:, 1], ends, name, "pairs (least, most)")
    return [(least, most) for least, most in ends.tolist()]


def _ranges(option: Any, base: Protocol) -> dict[str, tuple[float, float]]:
    if not isinstance(option, Mapping):
        ends = checked_ranges(option, "area_ranges")
        names = [f"{least:.12g}-{most:.12g}" for least, most in ends]
        # In pycocotools' lists, the first range holds the others and gives the headline figures.
        if len(ends) > 1 and ends[0] == (np.min(ends), np.max(ends)):
            names = (
                [*base.area_ranges] if len(ends) == len(base.area_ranges) else ["all", *names[1:]]
            )
        option = dict(zip(names, ends, strict=True))
    named = {"all": base.area_ranges["all"], **option}
    return dict(zip(map(str, named), checked_ranges([*named.values()], "area_ranges"), strict=True))


def _sigmas(option: ArrayLike) -> tuple[float, ...]:
    values = _vector(as_array(option, "sigmas"), "sigmas", 65536)
    check_all((values > 0) & np.isfinite(values), values, "sigmas", "positive numbers")
    return tuple(map(float, values))


def _dilation_ratio(option: ArrayLike) -> float:
    value = as_array(option, "dilation_ratio")
    if value.ndim != 0 or not 0 < value <= 1:
        raise InputError(f"dilation_ratio must be above 0 and at most 1, got {option!r}")
    return float(value)
