"""The first step of an evaluation: apply a protocol to the data, giving arrays to match."""

import math
from collections.abc import Sequence

import numpy as np

from boxscore._core import matching
from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, warn
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.geometries.shapes import NonFinite, Repairs
from boxscore.detection.engine.inputs import (
    Detections,
    ImageLabels,
    MatchInputs,
    Objects,
    Selection,
)
from boxscore.detection.protocols import FREQUENCIES, Protocol

_SMALLEST_AREA = math.ulp(0)


def prepare(data: PairedData, protocol: Protocol, *, strict: bool = True) -> MatchInputs:
    """Measure the shapes, and decide which objects are ignored in which area ranges.

    Objects and detections keep the rows that they have in their datasets.

    Args:
        data: The ground truth and the detections.
        protocol: The rules of the evaluation.
        strict: Whether a detection with a NaN or an infinity is an error. If not, as in a training
            job, one warning counts them all. Such a shape is a false positive, a NaN score ranks
            last, and an infinite score ranks by its sign.

    Raises:
        InputError: A shape or score is missing or malformed, or the ground truth is not finite.
    """
    objects, detections = data.both
    area_ranges = list(protocol.area_ranges.values())
    repairs = Repairs()
    shapes = GEOMETRIES[protocol.iou_type].measure(data, protocol, repairs)
    for non_finite in repairs.non_finite:
        # Outside the headline range, a detection without a match would be ignored, not false.
        shapes.detection_areas[non_finite.rows] = max(area_ranges[0][0], _SMALLEST_AREA)
    scores = _read_scores(detections.columns, repairs)
    _report_non_finite(data, repairs.non_finite, strict=strict)
    _report_negative_sizes(data, repairs)

    is_flagged = np.any([objects.columns.flags(name) for name in protocol.ignore_flags], axis=0)
    ranges = matching.ranges_holding(shapes.object_areas, area_ranges)
    ranges[is_flagged | shapes.is_unlabeled] = 0
    is_reusable = is_flagged & protocol.ignored_match_repeatedly

    inputs = MatchInputs(
        images=len(data.image_ids),
        categories=len(data.categories),
        objects=Objects(objects.image, objects.category, shapes.object_areas, ranges, is_reusable),
        detections=Detections(
            detections.image, detections.category, scores, shapes.detection_areas
        ),
        make_overlap_function=shapes.make_overlap_function,
        iou_thresholds=protocol.iou_thresholds,
        area_ranges=area_ranges,
        rule=protocol.rule,
        selection=Selection(protocol.class_agnostic, max_per_class=protocol.detection_limits[-1]),
        object_origin=objects.columns.origin,
    )
    return _with_federated_rules(inputs, data) if protocol.federated else inputs


def _read_scores(detections: Columns, repairs: Repairs) -> Floats:
    """Return the scores as they are, since the core ranks those that are not finite too."""
    lacking = detections.lacking("score")
    if lacking.size:
        raise detections.error(lacking[0], "the field score is missing")
    scores = detections.columns.get("score", np.empty(0))
    if not np.isfinite(scores).all():
        rows = np.flatnonzero(~np.isfinite(scores))
        repairs.non_finite.append(NonFinite("score", rows, scores[rows[0]]))
    return scores


def _report_non_finite(data: PairedData, non_finite: Sequence[NonFinite], *, strict: bool) -> None:
    if not non_finite:
        return
    detections = data.detections
    if strict:
        field, rows, value = non_finite[0]
        raise detections.columns.error(rows[0], f"{field} must be finite, got {value}")
    rows = np.unique(np.concatenate([each.rows for each in non_finite]))
    rows = rows[detections.is_scored[rows]]
    if rows.size:
        fields = " or ".join(dict.fromkeys(each.field for each in non_finite))
        image = data.image_ids[detections.image[rows[0]]]
        warn(
            f"{detections.dataset.source}: a detection in image {image!r} has a NaN or infinite "
            f"{fields} ({rows.size} in all). Such a shape is a false positive, a NaN score ranks "
            "last, and an infinite score ranks by its sign. pycocotools differs, in that it "
            "matches a NaN box at every threshold and leaves an infinite one out"
        )


def _report_negative_sizes(data: PairedData, repairs: Repairs) -> None:
    negative_sides = [(records, rows) for records, rows in repairs.negative_sides if rows.size]
    if negative_sides:
        records, first_rows = negative_sides[0]
        count = sum(rows.size for _, rows in negative_sides)
        warn(
            f"{records.columns.origin.of(int(first_rows[0]))}: a box with a negative width or "
            f"height is scored as an empty box, which matches nothing ({count} in all). "
            "pycocotools can leave such a false positive out"
        )
    if (rows := repairs.negative_areas) is not None:
        warn(
            f"{data.objects.columns.origin.of(int(rows[0]))}: a negative area is replaced by that "
            f"of the shape ({rows.size} in all). pycocotools leaves such an object out"
        )


def _with_federated_rules(inputs: MatchInputs, data: PairedData) -> MatchInputs:
    """Add the rules of LVIS, whose images are each labelled for only some categories."""
    ground_truth = data.objects.dataset
    if ground_truth.images is None:
        raise InputError(
            f"{ground_truth.source}: LVIS needs a list of images, each with neg_category_ids"
        )
    absent = _image_labels(ground_truth.images, "neg_category_ids", data)
    not_exhaustive = _image_labels(ground_truth.images, "not_exhaustive_category_ids", data)
    for category in data.categories:
        if category.get("frequency") not in list(FREQUENCIES):
            raise InputError(
                f"{ground_truth.source}: category {category['id']!r}: LVIS needs a frequency of "
                f"'r', 'c' or 'f', got {category.get('frequency')!r}"
            )

    # LVIS leaves out objects and detections without area.
    objects, selection = inputs.objects, inputs.selection
    return inputs._replace(
        objects=objects._replace(image=np.where(objects.area > 0, objects.image, np.int32(-1))),
        area_ranges=[(max(low, _SMALLEST_AREA), high) for low, high in inputs.area_ranges],
        selection=selection._replace(federated=True, max_per_image=selection.max_per_class),
        absent=absent,
        not_exhaustive=not_exhaustive,
    )


def _image_labels(images: Columns, field: str, data: PairedData) -> ImageLabels:
    """Read a field of the image records that lists category ids."""
    category_ids, lengths = images.lists(field)
    image = np.full(images.size, -1, np.int32)
    image[data.image_rows] = np.arange(len(data.image_rows))
    indices = {category["id"]: index for index, category in enumerate(data.categories)}
    distinct_ids, codes = np.unique(category_ids, return_inverse=True)
    category = np.array([indices.get(value, -1) for value in distinct_ids.tolist()], np.int32)
    return ImageLabels(np.repeat(image, lengths), category[codes])
