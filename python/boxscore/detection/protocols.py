"""A protocol is data: the conventions by which matches become numbers.

To add one, add an entry to `PROTOCOLS`. `evaluate` and the command line then offer it. A convention
that no field of `Protocol` expresses needs a new field, which engine/preparation.py applies (what
is ignored, and what competes) or engine/summary.py does (which figures are reported).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike
from boxscore._utils.errors import InputError, check_choice
from boxscore.curves import INTERPOLATIONS, Interpolation
from boxscore.detection import protocol_options as options
from boxscore.detection.protocol_options import (
    NO_LIMIT,
    checked_limits,
)

THRESHOLD_TOLERANCE = 1e-6
"""How far a threshold may be off, in a grid that was summed up or came through float32."""

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}
"""LVIS's groups of categories, by the value of a category's `frequency`."""

CROWDING_LEVELS = {"easy": (-math.inf, 0.2), "medium": (0.2, 0.8), "hard": (0.8, math.inf)}
"""CrowdPose's groups of images, by their `crowdIndex`. The upper bound is not included."""

BOX_AREA_FACTOR = 0.53
"""The share of its box that a person covers, for datasets of poses that have no masks."""


@dataclass(frozen=True)
class PoseRules:
    """Which points make up a pose, and how it is sized. The defaults are COCO's."""

    fields: tuple[str, ...] = ("keypoints",)
    """The fields whose points are compared, in order."""
    box_area_factor: float | None = None
    """If given, OKS is scaled by this share of an object's box, and not by its `area`."""
    sized_by_box: bool = False
    """Whether that share of the box also decides an object's area range."""
    uses_num_keypoints: bool = True
    """Whether `num_keypoints` says if an object is labeled. If not, its points are counted."""
    drops_invisible: bool = False
    """Whether a detection is left out if none of its points has a visibility above 0."""


@dataclass(frozen=True)
class Protocol:
    """The rules of one evaluation: a benchmark's conventions, with the caller's options applied."""

    name: str
    iou_thresholds: tuple[float, ...]
    """AP is averaged over these."""
    interpolation: Interpolation
    """The recalls at which precision is sampled."""
    area_ranges: Mapping[str, tuple[float, float]]
    """By name, with both ends included. The first is that of the headline figures."""
    max_detections: tuple[int, ...]
    """Limits on the detections of a class in an image, in rising order. Empty for no limit."""
    ignore_flags: tuple[str, ...]
    """An object with one of these fields set is ignored, as is a detection that matches it."""
    ignored_match_repeatedly: bool = True
    """Whether such an object may match any number of detections."""
    crowd_overlap: bool = False
    """Whether overlap with an `iscrowd` object is the share of the detection that lies inside."""
    rule: str = "coco"
    """How detections choose among objects: "coco", "voc" or "best_iou", as in `match`."""
    inclusive_pixels: bool = False
    """Whether a box is one pixel wider and taller than its width and height say."""
    federated: bool = False
    """LVIS's labeling: a class is scored only in the images that were checked for it, and has no
    false positives where its labels are not exhaustive."""
    limit_per_image: bool = False
    """Whether `max_detections` is for all classes of an image together."""
    drops_empty_shapes: bool = False
    """Whether objects and detections without area are left out."""
    score_field: str = "score"
    """The field that ranks a detection. One that lacks it is ranked by its `score`."""
    named_thresholds: tuple[float, ...] = (0.5, 0.75)
    """The IoU thresholds that have a figure of their own, such as AP50."""
    recall_by_threshold: bool = False
    """Whether recall is reported by IoU threshold, as for keypoints, and not by limit."""
    class_agnostic: bool = False
    """Whether all categories form one class."""
    iou_type: str = "bbox"
    sigmas: tuple[float, ...] | None = None
    """For keypoints, the spread of each point."""
    poses: PoseRules = PoseRules()
    dilation_ratio: float | None = None
    """For boundaries, the width of the band in image diagonals."""

    @property
    def extra_fields(self) -> set[str]:
        """The fields that readers must load beside those of the geometry."""
        return {*self.poses.fields, self.score_field} - {"keypoints", "score"}

    @property
    def detection_limits(self) -> tuple[int, ...]:
        """`max_detections`, with NO_LIMIT in place of none."""
        return self.max_detections or (NO_LIMIT,)

    def threshold_indices(self, threshold: float) -> Array:
        """Return every index at which `iou_thresholds` has `threshold`. There may be none."""
        return np.flatnonzero(abs(np.array(self.iou_thresholds) - threshold) < THRESHOLD_TOLERANCE)

    def threshold_index(self, iou_threshold: float | None) -> int:
        """Return the index of a threshold that a caller chose, or 0 for None."""
        if iou_threshold is None:
            return 0
        indices = self.threshold_indices(iou_threshold) if isinstance(iou_threshold, Real) else ()
        if len(indices) == 0:
            known = ", ".join(f"{threshold:.6g}" for threshold in self.iou_thresholds)
            raise InputError(
                f"iou_threshold must be one of those evaluated ({known}), got {iou_threshold!r}"
            )
        return int(indices[0])

    def to_dict(self) -> dict[str, Any]:
        """Return every convention as plain values, for a result's `protocol`."""
        interpolation = self.interpolation
        recall_thresholds = None if interpolation.is_exact else interpolation.recall_thresholds
        return {
            "name": self.name,
            "iou_type": self.iou_type,
            "iou_thresholds": list(self.iou_thresholds),
            "interpolation": interpolation.description,
            "recall_thresholds": recall_thresholds and list(recall_thresholds),
            "area_ranges": {name: list(bounds) for name, bounds in self.area_ranges.items()},
            "max_detections": list(self.max_detections),
            "max_detections_per": "image" if self.limit_per_image else "image and class",
            "matching_rule": self.rule,
            "ignore_flags": list(self.ignore_flags),
            "ignore_difficult": "difficult" in self.ignore_flags,
            "ignored_match_repeatedly": self.ignored_match_repeatedly,
            "crowd_overlap": self.crowd_overlap,
            "inclusive_pixels": self.inclusive_pixels,
            "federated": self.federated,
            "class_agnostic": self.class_agnostic,
            "sigmas": self.sigmas and list(self.sigmas),
            "dilation_ratio": self.dilation_ratio,
        }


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
        limit_per_image=True,
        drops_empty_shapes=True,
    ),
}
"""The protocols that `evaluate` offers, by name."""

_VARIANTS = {
    ("coco", "keypoints"): replace(
        _COCO,
        area_ranges={name: _COCO.area_ranges[name] for name in ("all", "medium", "large")},
        max_detections=(20,),
        recall_by_threshold=True,
    ),
}
"""Where a protocol has other conventions for one `iou_type`."""

# Dividing twice gives the same last bits as pycocotools.
_PERSON_SIGMAS = (
    np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 100 / 10
)
_DILATION_RATIO = 0.02


def choose_protocol(
    name: str,
    iou_type: str,
    *,
    iou_thresholds: ArrayLike | None = None,
    max_detections: ArrayLike | None = None,
    area_ranges: options.AreaRanges | None = None,
    class_agnostic: bool = False,
    ignore_difficult: bool | None = None,
    sigmas: ArrayLike | None = None,
    dilation_ratio: float | None = None,
) -> Protocol:
    """Return the protocol `name`, with the options of `evaluate` checked and applied."""
    check_choice(name, "protocol", PROTOCOLS)
    base = _VARIANTS.get((name, iou_type), PROTOCOLS[name])
    changes: dict[str, Any] = {
        "iou_type": iou_type,
        "class_agnostic": bool(class_agnostic),
        "inclusive_pixels": base.inclusive_pixels and iou_type == "bbox",
    }
    if iou_thresholds is not None:
        changes["iou_thresholds"] = options.checked_thresholds(iou_thresholds)
    if max_detections is not None:
        max_count = 1 if base.limit_per_image else options.MAX_LIMITS
        changes["max_detections"] = checked_limits(max_detections, "max_detections", max_count)
    if area_ranges is not None:
        changes["area_ranges"] = options.named_ranges(area_ranges, base.area_ranges)
    if ignore_difficult is not None:
        other_flags = tuple(flag for flag in base.ignore_flags if flag != "difficult")
        changes["ignore_flags"] = ("difficult", *other_flags) if ignore_difficult else other_flags

    if iou_type == "keypoints":
        changes["sigmas"] = options.checked_sigmas(_PERSON_SIGMAS if sigmas is None else sigmas)
    elif sigmas is not None:
        raise InputError(f"sigmas applies only to iou_type 'keypoints', got {iou_type!r}")
    if iou_type == "boundary":
        ratio = _DILATION_RATIO if dilation_ratio is None else dilation_ratio
        changes["dilation_ratio"] = options.checked_dilation_ratio(ratio)
    elif dilation_ratio is not None:
        raise InputError(f"dilation_ratio applies only to iou_type 'boundary', got {iou_type!r}")
    return replace(base, **changes)


def overlap_name(iou_type: str) -> str:
    """Return what tables call the overlap of this kind of shape."""
    return "OKS" if iou_type == "keypoints" else "IoU"
