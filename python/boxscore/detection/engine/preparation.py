"""The first step of an evaluation: apply a protocol to the data, giving arrays to match."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from boxscore._core import matching
from boxscore._core.curves import order_by_score
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, WarnOnTopic, warn_every_time
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.geometries.shapes import NonFinite, Repairs, crowd_flags
from boxscore.detection.engine.image_labels import with_image_labels
from boxscore.detection.engine.inputs import (
    Detections,
    MatchInputs,
    Objects,
    Selection,
)
from boxscore.detection.engine.matching import stable_order
from boxscore.detection.protocol_options import NO_LIMIT
from boxscore.detection.protocols import FREQUENCIES, Protocol

_SMALLEST_AREA = math.ulp(0)
_NOT_SCORED = np.int32(-1)


def prepare(
    data: PairedData,
    protocol: Protocol,
    *,
    strict: bool = True,
    warn: WarnOnTopic = warn_every_time,
) -> MatchInputs:
    """Measure the shapes, and decide which objects are ignored in which area ranges.

    Objects and detections keep the rows that they have in their datasets.

    Args:
        data: The ground truth and the detections.
        protocol: The rules of the evaluation.
        strict: Whether a detection with a NaN or an infinity is an error. If not, as in a training
            job, one warning counts them all. Such a shape is a false positive, a NaN score ranks
            last, and an infinite score ranks by its sign.
        warn: Issues the warnings, with a topic for each kind of repair.

    Raises:
        InputError: A shape or score is missing or malformed, or the ground truth is not finite.
    """
    objects, detections = data.both
    area_ranges = list(protocol.area_ranges.values())
    repairs = Repairs()
    shapes = GEOMETRIES[protocol.iou_type].measure(data, protocol, repairs)
    detection_areas = shapes.detection_areas
    for non_finite in repairs.non_finite:
        # Outside the headline range, a detection without a match would be ignored, not false.
        detection_areas = np.asarray(detection_areas)
        detection_areas[non_finite.rows] = max(area_ranges[0][0], _SMALLEST_AREA)
    scores = _read_scores(detections.columns, protocol.score_field, repairs)
    _report_non_finite(data, repairs.non_finite, warn, strict=strict)
    _report_negative_sizes(data, repairs, warn)

    is_flagged = np.zeros(objects.columns.size, bool)
    for name in protocol.ignore_flags:
        is_flagged |= objects.columns.flags(name)
    ranges = matching.ranges_holding(shapes.object_areas, area_ranges)
    ranges[is_flagged | shapes.is_unlabeled] = 0
    is_reusable = is_flagged & protocol.ignored_match_repeatedly
    if protocol.counts_crowds:
        is_reusable |= crowd_flags(objects, protocol)

    object_images, detection_images = objects.image, detections.image
    if protocol.drops_crowds:
        object_images = np.where(objects.columns.flags("iscrowd"), _NOT_SCORED, object_images)
    if protocol.max_per_category is not None:
        detection_images = detection_images.copy()
        detection_images[_beyond_limit(detections.category, scores, protocol.max_per_category)] = -1
    if shapes.is_dropped is not None:
        detection_images = np.where(shapes.is_dropped, _NOT_SCORED, detection_images)
    if protocol.drops_empty_shapes:
        object_images = np.where(shapes.object_areas > 0, object_images, _NOT_SCORED)
        # An empty detection is ignored rather than left out, since it counts toward the limit.
        area_ranges = [(max(low, _SMALLEST_AREA), high) for low, high in area_ranges]

    limit = protocol.detection_limits[-1]
    inputs = MatchInputs(
        images=len(data.image_ids),
        categories=len(data.categories),
        objects=Objects(object_images, objects.category, shapes.object_areas, ranges, is_reusable),
        detections=Detections(detection_images, detections.category, scores, detection_areas),
        make_overlap_function=shapes.make_overlap_function,
        iou_thresholds=protocol.iou_thresholds,
        area_ranges=area_ranges,
        rule=protocol.rule,
        selection=Selection(
            protocol.class_agnostic,
            protocol.federated,
            max_per_class=limit,
            max_per_image=limit if protocol.limit_per_image else NO_LIMIT,
        ),
        object_origin=objects.columns.origin,
    )
    if protocol.federated:
        inputs = with_image_labels(inputs, data, protocol, warn)
    # A drop-in passes only the ids of its categories, and makes this check itself.
    if protocol.by_frequency and strict:
        check_frequencies(data.categories, objects.dataset.source)
    return inputs


def check_frequencies(categories: Iterable[Mapping[str, Any]], source: str) -> None:
    """Raise an InputError unless each category belongs to one of LVIS's groups."""
    for category in categories:
        if category.get("frequency") not in list(FREQUENCIES):
            raise InputError(
                f"{source}: category {category['id']!r}: LVIS needs a frequency of "
                f"'r', 'c' or 'f', got {category.get('frequency')!r}"
            )


def _read_scores(detections: Columns, field: str, repairs: Repairs) -> Floats:
    """Return the scores as they are, since the core ranks those that are not finite too."""
    lacking = detections.lacking("score")
    scores = detections.columns.get("score", np.empty(0))
    if field != "score" and field in detections:
        has_field = detections.has(field)
        lacking = lacking[~has_field[lacking]]
        scores = np.where(has_field, detections.columns[field], scores if scores.size else 0)
    if lacking.size:
        raise detections.error(lacking[0], "the field score is missing")
    if not np.isfinite(scores).all():
        rows = np.flatnonzero(~np.isfinite(scores))
        repairs.non_finite.append(NonFinite("score", rows, scores[rows[0]]))
    return scores


def _beyond_limit(categories: Array, scores: Floats, limit: int) -> Array:
    """Return the rows of the detections that are not among the best `limit` of their category.

    Those of images that are not scored compete too, so that choosing images changes no match.
    """
    counts = np.bincount(categories + 1)
    crowded = np.flatnonzero(counts[1:] > limit) + 1
    if not crowded.size:
        return np.empty(0, np.intp)
    by_category = np.split(stable_order(categories + 1), counts.cumsum())
    ranked = [by_category[k][order_by_score(scores[by_category[k]])] for k in crowded]
    return np.concatenate([rows[limit:] for rows in ranked])


def _report_non_finite(
    data: PairedData, non_finite: Sequence[NonFinite], warn: WarnOnTopic, *, strict: bool
) -> None:
    if not non_finite:
        return
    detections = data.detections
    if strict:
        field, rows, value, requirement = non_finite[0]
        raise detections.columns.error(rows[0], f"{field} must {requirement}, got {value}")
    rows = np.unique(np.concatenate([each.rows for each in non_finite]))
    rows = rows[detections.is_scored[rows]]
    if rows.size:
        fields = " or ".join(dict.fromkeys(each.field for each in non_finite))
        image = data.image_ids[detections.image[rows[0]]]
        warn(
            "non-finite",
            f"{detections.dataset.source}: a detection in image {image!r} has a NaN or infinite "
            f"{fields} ({rows.size} in all). Such a shape is a false positive, a NaN score ranks "
            "last, and an infinite score ranks by its sign. pycocotools differs, in that it "
            "matches a NaN box at every threshold and leaves an infinite one out",
        )


def _report_negative_sizes(data: PairedData, repairs: Repairs, warn: WarnOnTopic) -> None:
    negative_sides = [(records, rows) for records, rows in repairs.negative_sides if rows.size]
    if negative_sides:
        records, first_rows = negative_sides[0]
        count = sum(rows.size for _, rows in negative_sides)
        warn(
            "negative sides",
            f"{records.columns.origin.of(int(first_rows[0]))}: a box with a negative width or "
            f"height is scored as an empty box, which matches nothing ({count} in all). "
            "pycocotools can leave such a false positive out",
        )
    if (rows := repairs.negative_areas) is not None:
        warn(
            "negative areas",
            f"{data.objects.columns.origin.of(int(rows[0]))}: a negative area is replaced by that "
            f"of the shape ({rows.size} in all). pycocotools leaves such an object out",
        )
