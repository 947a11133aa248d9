"""Check for objects that the protocol ignores, misjudges in size, or cannot all recall."""

from collections.abc import Iterator

import numpy as np

from boxscore._core.matching import count_groups
from boxscore.detection.checks.coordinates import flat_values, have_no_area
from boxscore.detection.checks.suspicion import Suspicion
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.protocols import Protocol

_LOWEST_DEFAULT_LIMIT = 20
"""No protocol has a lower limit on detections, so a caller who sets one means to cut them short."""


def check_areas(data: PairedData, protocol: Protocol, inputs: MatchInputs) -> Iterator[Suspicion]:
    """Some converters write 0 for every area. It is kept, as pycocotools keeps it."""
    objects = data.objects
    uses_areas = len(protocol.area_ranges) > 1 or protocol.iou_type == "keypoints"
    if not uses_areas or inputs.objects.area.any() or objects.columns.lacking("area").size:
        return
    if np.count_nonzero(objects.is_scored) > 1 and not have_no_area(flat_values(objects, "bbox")):
        yield Suspicion(
            f"{objects.dataset.source}: every area is 0, which makes all objects small and spoils "
            "OKS. Leave the field out to have them measured"
        )


def check_ignored_objects(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
    objects = data.objects
    is_scored = objects.is_scored
    flags = {name: objects.columns.flags(name)[is_scored] for name in protocol.ignore_flags}
    if is_scored.any() and np.any(list(flags.values()), axis=0).all():
        fields = " or ".join(name for name, is_set in flags.items() if is_set.any())
        yield Suspicion(
            f"{objects.dataset.source}: every object has {fields} set. Crowds and other flagged "
            "objects are ignored, so there is nothing to find, and AP is undefined"
        )


def check_detection_limit(
    data: PairedData, protocol: Protocol, inputs: MatchInputs
) -> Iterator[Suspicion]:
    """Look for an image in which both the objects and the detections exceed the limit."""
    limit = protocol.detection_limits[-1]
    if limit < _LOWEST_DEFAULT_LIMIT or len(data.objects.dataset) <= limit:
        return
    objects_by_image = np.bincount(data.objects.image + 1, minlength=len(data.image_ids) + 1)[1:]
    crowded = np.flatnonzero(objects_by_image > limit).astype(np.int32)
    if not crowded.size:
        return
    per_class = not (protocol.limit_per_image or protocol.class_agnostic)
    classes = len(data.categories) if per_class else 1
    counted_images = np.where(inputs.objects.ranges != 0, inputs.objects.image, np.int32(-1))
    objects = count_groups(counted_images, inputs.objects.category, crowded, classes)
    if objects.max(initial=0) <= limit:
        return
    detections = count_groups(data.detections.image, data.detections.category, crowded, classes)
    hidden = np.maximum(np.minimum(objects, detections) - limit, 0)
    if hidden.any():
        worst = np.unravel_index(hidden.argmax(), hidden.shape)
        image = data.image_ids[int(crowded[worst[0]])]
        scope = " of one class" if per_class else ""
        yield Suspicion(
            f"{data.objects.dataset.source}: image {image!r} has {objects[worst]} objects{scope}, "
            f"but only {limit} detections are scored, which hides up to {hidden.sum()} objects in "
            "all. Raise max_detections (--max-detections; maxDets in COCOeval, and "
            "max_detection_thresholds in MeanAveragePrecision)"
        )
