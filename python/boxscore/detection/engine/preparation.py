"""The first step of an evaluation: apply a protocol to the data, giving arrays to match."""

import math

import numpy as np

from boxscore._core import matching
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.inputs import (
    Detections,
    ImageLabels,
    MatchInputs,
    Objects,
    Selection,
)
from boxscore.detection.protocols import FREQUENCIES, Protocol


def prepare(data: PairedData, protocol: Protocol) -> MatchInputs:
    """Measure the shapes, and decide which objects are ignored in which area ranges.

    Objects and detections keep the rows that they have in their datasets.
    """
    objects, detections = data.objects, data.detections
    shapes = GEOMETRIES[protocol.iou_type].measure(data, protocol)
    area_ranges = list(protocol.area_ranges.values())

    is_flagged = np.any([objects.columns.flags(name) for name in protocol.ignore_flags], axis=0)
    ranges = matching.ranges_holding(shapes.object_areas, area_ranges)
    ranges[is_flagged | shapes.is_unlabelled] = 0
    is_reusable = is_flagged & protocol.ignored_match_repeatedly
    scores = detections.columns.numbers("score")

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
        area_ranges=[(max(low, math.ulp(0)), high) for low, high in inputs.area_ranges],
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
