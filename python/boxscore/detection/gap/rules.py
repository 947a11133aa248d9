"""The rules in which protocols differ: the fields of each, and its meaning in plain words."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from boxscore.detection.engine.descriptions import describe_thresholds
from boxscore.detection.protocols import Protocol


class Rule(NamedTuple):
    """Some fields of `Protocol` that make sense only together."""

    cause: str
    fields: tuple[str, ...]
    describe: Callable[[Protocol], str]
    """Says what a protocol does in this respect."""
    flag: str | None = None
    """The entry of `ignore_flags` that belongs to the rule, if any."""
    is_obscure: bool = False
    """Whether the rule is worth a mention only if it changes AP."""

    def adopted(self, protocol: Protocol, target: Protocol) -> Protocol:
        """Return `protocol`, with this rule as `target` has it."""
        flags = protocol.ignore_flags
        if self.flag and (self.flag in flags) != (self.flag in target.ignore_flags):
            flags = tuple(sorted(set(flags) ^ {self.flag}))
        changes = {field: getattr(target, field) for field in self.fields}
        return replace(protocol, ignore_flags=flags, **changes)


def _crowds(protocol: Protocol) -> str:
    if protocol.drops_crowds:
        return "crowds are left out, so a detection of one is false"
    if protocol.counts_crowds:
        return "a crowd counts as one object, which any detection inside it finds"
    if "iscrowd" not in protocol.ignore_flags:
        return "a crowd counts as an ordinary object"
    matched = "inside them" if protocol.crowd_overlap else "that match them by IoU"
    return f"crowds are ignored, with the detections {matched}"


def _difficult_objects(protocol: Protocol) -> str:
    return f"difficult objects {'are ignored' if 'difficult' in protocol.ignore_flags else 'count'}"


def _ignored_objects(protocol: Protocol) -> str:
    treatment = "are ignored" if "ignore" in protocol.ignore_flags else "count"
    matches = "many detections" if protocol.ignored_match_repeatedly else "one detection"
    return f"objects marked ignore {treatment}, and an ignored object can match {matches}"


def _image_labels(protocol: Protocol) -> str:
    if not protocol.federated:
        return "a class is scored in all images"
    if protocol.needs_image_labels:
        return "a class is scored where it was checked for, and is never false where partly labeled"
    return "a class is scored where it was checked for, if the ground truth says where"


def _empty_shapes(protocol: Protocol) -> str:
    return f"shapes without area {'are left out' if protocol.drops_empty_shapes else 'count'}"


def _sizes(protocol: Protocol) -> str:
    low, high = protocol.area_ranges["all"]
    return f"areas from {low:g} to {high:g} count"


def _limits(protocol: Protocol) -> str:
    limits = []
    if protocol.max_detections:
        scope = "an image" if protocol.limit_per_image else "a class in an image"
        limits.append(f"the best {protocol.max_detections[-1]:,} detections of {scope}")
    if protocol.max_per_category:
        limits.append(f"the best {protocol.max_per_category:,} of a class in all images")
    return f"{' and '.join(limits) or 'all detections'} are scored"


def _extra_pixel(protocol: Protocol) -> str:
    return f"a box is {'w + 1 by h + 1' if protocol.inclusive_pixels else 'w by h'} pixels"


def _overlap(protocol: Protocol) -> str:
    if protocol.probabilistic_iou:
        return "overlap is ProbIoU, which compares boxes as Gaussians"
    return "overlap is the IoU of the polygons"


def _rounding(protocol: Protocol) -> str:
    return f"IoU is computed in {'float32' if protocol.single_precision else 'float64'}"


def _poses(protocol: Protocol) -> str:
    rules = protocol.poses
    factor = rules.box_area_factor
    scale = "an object's area" if factor is None else f"{factor:g} of an object's box"
    unlabeled = "are ignored" if rules.ignores_unlabeled else "count as missed"
    invisible = ", and invisible poses are left out" if rules.drops_invisible else ""
    return f"OKS is scaled by {scale}, objects without keypoints {unlabeled}{invisible}"


def _sigmas(protocol: Protocol) -> str:
    sigmas = protocol.sigmas or (0,)
    if len(set(sigmas)) == 1:
        return f"every keypoint has a sigma of {sigmas[0]:.3g}"
    return f"the sigmas of the keypoints lie from {min(sigmas):.3g} to {max(sigmas):.3g}"


_MATCHING = {
    "coco": "a detection takes the best free object, and the last of equals",
    "ultralytics": "a detection takes the best free object, and the first of equals",
    "voc": "a detection is false if its best object is taken",
    "ultralytics_legacy": "a detection is false if its best object (the last of equals) is taken",
    "open_images": "a detection whose best single object is taken can only match a group",
}


def _interpolation(protocol: Protocol) -> str:
    interpolation = protocol.interpolation
    points = len(interpolation.recall_thresholds)
    if interpolation.is_exact:
        return "AP is the exact area under the curve"
    if not interpolation.is_trapezoid:
        return f"AP is the mean precision at {points} recalls"
    tail = ", and the curve runs on in a line to recall 1" if interpolation.has_tail else ""
    return f"AP is the trapezoid rule on {points} recalls{tail}"


def _thresholds(protocol: Protocol) -> str:
    several = len(protocol.iou_thresholds) > 1
    verb = "is averaged over the thresholds" if several else "is taken at the threshold"
    return f"AP {verb} {describe_thresholds(protocol)}"


RULES = (
    Rule("crowds", ("drops_crowds", "counts_crowds", "crowd_overlap"), _crowds, "iscrowd"),
    Rule("difficult objects", (), _difficult_objects, "difficult"),
    Rule("ignored objects", ("ignored_match_repeatedly",), _ignored_objects, "ignore"),
    Rule("image labels", ("federated", "needs_image_labels"), _image_labels),
    Rule("empty shapes", ("drops_empty_shapes",), _empty_shapes, is_obscure=True),
    Rule("object sizes", ("area_ranges",), _sizes, is_obscure=True),
    Rule("detection limits", ("max_detections", "limit_per_image", "max_per_category"), _limits),
    Rule("extra pixel", ("inclusive_pixels",), _extra_pixel),
    Rule("overlap function", ("probabilistic_iou",), _overlap),
    Rule("rounding", ("single_precision",), _rounding, is_obscure=True),
    Rule("poses", ("poses",), _poses),
    Rule("sigmas", ("sigmas",), _sigmas),
    Rule("matching", ("rule",), lambda protocol: _MATCHING[protocol.rule]),
    Rule("interpolation", ("interpolation",), _interpolation),
    Rule("thresholds", ("iou_thresholds",), _thresholds),
)
"""Every rule that bears on AP, in the order in which an evaluation applies them."""
