"""A protocol is data: the conventions by which matches become numbers.

To add one, add an entry to `PROTOCOLS`. `evaluate` and the command line then offer it. A convention
that no field of `Protocol` expresses needs a new field, which engine/preparation.py applies (what
is ignored, and what competes) or engine/summary.py does (which figures are reported). One
that changes AP also needs a step in gap/rules.py.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, ArrayLike, Floats
from boxscore._utils.errors import InputError, check_choice
from boxscore.curves import INTERPOLATIONS, Interpolation
from boxscore.detection import protocol_options as options
from boxscore.detection.protocol_options import NO_LIMIT, checked_limits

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
    ignores_unlabeled: bool = True
    """Whether an object without a labeled point is ignored. If not, it counts as missed."""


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
    drops_crowds: bool = False
    """Whether `iscrowd` objects are left out, so that a detection of one is a false positive."""
    counts_crowds: bool = False
    """Whether an `iscrowd` or `is_group_of` object is one object to find, in which further matches
    are ignored."""
    rule: str = "coco"
    """How detections choose among objects: a `Rule` of cpp/detection/matcher.hpp."""
    inclusive_pixels: bool = False
    """Whether a box is one pixel wider and taller than its width and height say."""
    needs_pixels: bool = True
    """Whether normalized boxes need their images' sizes. Open Images publishes none."""
    single_precision: bool = False
    """Whether the IoU of boxes is computed in float32."""
    probabilistic_iou: bool = False
    """Whether rotated boxes are compared as Gaussians (ProbIoU), and not as polygons."""
    federated: bool = False
    """LVIS's labeling: a class is scored only in the images that were checked for it, and has no
    false positives where its labels are not exhaustive."""
    needs_image_labels: bool = True
    """Whether `federated` needs LVIS's fields. If not, it takes Open Images' labels, and where the
    ground truth has none, every image counts as checked for every class."""
    limit_per_image: bool = False
    """Whether `max_detections` is for all classes of an image together."""
    max_per_category: int | None = None
    """A limit on the detections of a category in all images together."""
    drops_empty_shapes: bool = False
    """Whether objects and detections without area are left out."""
    score_field: str = "score"
    """The field that ranks a detection. One that lacks it is ranked by its `score`."""
    named_thresholds: tuple[float, ...] = (0.5, 0.75)
    """The IoU thresholds that have a figure of their own, such as AP50."""
    recall_by_threshold: bool = False
    """Whether recall is reported by IoU threshold, as for keypoints, and not by limit."""
    by_frequency: bool = False
    """Whether AP is also reported for each of LVIS's `FREQUENCIES`."""
    with_pooled_ap: bool = False
    """Whether AP is also reported for one ranking of the matches of all classes."""
    by_crowding: bool = False
    """Whether AP is also reported for each of CrowdPose's `CROWDING_LEVELS`."""
    at_best_f1: bool = False
    """Whether precision and recall at the best mean F1 are reported, in place of AR."""
    reference: str | None = None
    """The releases of another tool whose figures these are, where its releases differ."""
    class_agnostic: bool = False
    """Whether all categories form one class."""
    iou_type: str = "bbox"
    sigmas: tuple[float, ...] | None = None
    """For keypoints, the spread of each point."""
    uniform_sigmas: bool = False
    """Whether a skeleton of K points, other than COCO's, has sigmas of 1 / K by default."""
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
        poses = {**asdict(self.poses), "fields": list(self.poses.fields)}
        return {
            "name": self.name,
            "reference": self.reference,
            "iou_type": self.iou_type,
            "iou_thresholds": list(self.iou_thresholds),
            "interpolation": interpolation.description,
            "recall_thresholds": recall_thresholds and list(recall_thresholds),
            "area_ranges": {name: list(bounds) for name, bounds in self.area_ranges.items()},
            "max_detections": list(self.max_detections),
            "max_detections_per": "image" if self.limit_per_image else "image and class",
            "max_per_category": self.max_per_category,
            "score_field": self.score_field,
            "matching_rule": self.rule,
            "ignore_flags": list(self.ignore_flags),
            "ignore_difficult": "difficult" in self.ignore_flags,
            "ignored_match_repeatedly": self.ignored_match_repeatedly,
            "crowd_overlap": self.crowd_overlap,
            "drops_crowds": self.drops_crowds,
            "counts_crowds": self.counts_crowds,
            "drops_empty_shapes": self.drops_empty_shapes,
            "inclusive_pixels": self.inclusive_pixels,
            "single_precision": self.single_precision,
            "probabilistic_iou": self.probabilistic_iou,
            "federated": self.federated,
            "class_agnostic": self.class_agnostic,
            "sigmas": self.sigmas and list(self.sigmas),
            "poses": poses if self.iou_type == "keypoints" else None,
            "dilation_ratio": self.dilation_ratio,
        }


# Dividing twice gives the same last bits as pycocotools.
_PERSON_SIGMAS = (
    np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 100 / 10
)
_CROWDPOSE_SIGMAS = np.array([79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89, 79, 79]) / 100 / 10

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
_LVIS = replace(
    _COCO,
    name="lvis",
    max_detections=(300,),
    ignore_flags=("ignore",),
    ignored_match_repeatedly=False,
    crowd_overlap=False,
    federated=True,
    limit_per_image=True,
    drops_empty_shapes=True,
    by_frequency=True,
)
_ULTRALYTICS = Protocol(
    "ultralytics",
    reference="Ultralytics 8.4.176 to 8.4.190",
    iou_thresholds=_COCO.iou_thresholds,
    interpolation=INTERPOLATIONS["ultralytics"],
    area_ranges=_VOC.area_ranges,
    max_detections=(),
    ignore_flags=(),
    drops_crowds=True,
    rule="ultralytics",
    single_precision=True,
    probabilistic_iou=True,
    at_best_f1=True,
    uniform_sigmas=True,
    poses=PoseRules(
        box_area_factor=BOX_AREA_FACTOR,
        sized_by_box=True,
        uses_num_keypoints=False,
        ignores_unlabeled=False,
    ),
)
PROTOCOLS = {
    "coco": _COCO,
    "voc07": replace(_VOC, name="voc07", interpolation=INTERPOLATIONS["voc07"]),
    "voc12": _VOC,
    "lvis": _LVIS,
    "lvis-fixed": replace(
        _LVIS,
        name="lvis-fixed",
        max_detections=(),
        limit_per_image=False,
        max_per_category=10_000,
        with_pooled_ap=True,
    ),
    "ultralytics": _ULTRALYTICS,
    "ultralytics-legacy": replace(
        _ULTRALYTICS,
        name="ultralytics-legacy",
        reference="Ultralytics 8.0 to 8.4.36",
        interpolation=INTERPOLATIONS["ultralytics-legacy"],
        rule="ultralytics_legacy",
    ),
    "open-images": replace(
        _VOC,
        name="open-images",
        ignore_flags=(),
        crowd_overlap=True,
        counts_crowds=True,
        rule="open_images",
        inclusive_pixels=False,
        needs_pixels=False,
        federated=True,
        needs_image_labels=False,
    ),
    "crowdpose": replace(
        _COCO,
        name="crowdpose",
        iou_type="keypoints",
        area_ranges={"all": _COCO.area_ranges["all"]},
        max_detections=(20,),
        recall_by_threshold=True,
        by_crowding=True,
        sigmas=tuple(_CROWDPOSE_SIGMAS.tolist()),
        poses=PoseRules(box_area_factor=BOX_AREA_FACTOR, sized_by_box=True, drops_invisible=True),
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
    keypoint_count: int = 0,
) -> Protocol:
    """Return the protocol `name`, with the options of `evaluate` checked and applied.

    `keypoint_count` is the number of points in the ground truth's poses, if that is known.
    """
    check_choice(name, "protocol", PROTOCOLS)
    base = _VARIANTS.get((name, iou_type), PROTOCOLS[name])
    if base.iou_type == "keypoints" and iou_type != "keypoints":
        raise InputError(f"protocol {name!r} scores only iou_type 'keypoints', got {iou_type!r}")
    changes: dict[str, Any] = {
        "iou_type": iou_type,
        "class_agnostic": bool(class_agnostic),
        "inclusive_pixels": base.inclusive_pixels and iou_type == "bbox",
        "needs_pixels": base.needs_pixels or iou_type != "bbox" or area_ranges is not None,
        "single_precision": base.single_precision and iou_type == "bbox",
        "probabilistic_iou": base.probabilistic_iou and iou_type == "rotated",
        "poses": base.poses if iou_type == "keypoints" else PoseRules(),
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
        sigmas = _default_sigmas(base, keypoint_count) if sigmas is None else sigmas
        changes["sigmas"] = options.checked_sigmas(sigmas)
    elif sigmas is not None:
        raise InputError(f"sigmas applies only to iou_type 'keypoints', got {iou_type!r}")
    if iou_type == "boundary":
        ratio = _DILATION_RATIO if dilation_ratio is None else dilation_ratio
        changes["dilation_ratio"] = options.checked_dilation_ratio(ratio)
    elif dilation_ratio is not None:
        raise InputError(f"dilation_ratio applies only to iou_type 'boundary', got {iou_type!r}")
    return replace(base, **changes)


def _default_sigmas(protocol: Protocol, keypoint_count: int) -> ArrayLike:
    if protocol.uniform_sigmas and keypoint_count not in (0, len(_PERSON_SIGMAS)):
        return np.full(keypoint_count, 1 / keypoint_count)
    return protocol.sigmas or _PERSON_SIGMAS


def default_iou_type(*names: str) -> str:
    """Return "keypoints" if one of these protocols is for poses alone, and otherwise "bbox"."""
    for name in names:
        check_choice(name, "protocol", PROTOCOLS)
    return "keypoints" if any(PROTOCOLS[name].iou_type == "keypoints" for name in names) else "bbox"


def has_crowding(crowd_indices: Floats, level: str) -> Array:
    """Return whether each image, given by its `crowdIndex`, is of one of `CROWDING_LEVELS`."""
    low, high = CROWDING_LEVELS[level]
    return (low <= crowd_indices) & (crowd_indices < high)


def overlap_name(iou_type: str) -> str:
    """Return what tables call the overlap of this kind of shape."""
    return "OKS" if iou_type == "keypoints" else "IoU"
