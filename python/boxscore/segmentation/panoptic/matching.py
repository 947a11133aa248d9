"""Match the segments of one image, by the rules of panopticapi."""

from typing import NamedTuple

from boxscore._core.segmentation import count_id_pairs
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.panoptic.records import VOID, Segments

IOU_THRESHOLD = 0.5
"""A match needs an IoU strictly above this, so no segment can have two."""


class Overlaps(NamedTuple):
    """The pixel counts of one image."""

    intersections: dict[tuple[int, int], int]
    """By true id and predicted id, in ascending order."""
    true_areas: dict[int, int]
    predicted_areas: dict[int, int]


class Match(NamedTuple):
    category_id: int
    iou: float


class ImageMatches(NamedTuple):
    """What became of the segments of one image."""

    true_positives: list[Match]
    false_positives: list[int]
    """The category of each."""
    false_negatives: list[int]
    """The category of each."""
    confusions: list[tuple[int, int]]
    """The true and the predicted category of each pair that only its categories kept apart."""


def count_overlaps(maps: MapPair, *, use_threads: bool) -> Overlaps:
    """Count the pixels of each segment, and those that each pair of segments shares."""
    intersections = {}
    true_areas: dict[int, int] = {}
    predicted_areas: dict[int, int] = {}
    for true_id, pred_id, pixels in count_id_pairs(maps.target, maps.pred, use_threads).tolist():
        intersections[true_id, pred_id] = pixels
        true_areas[true_id] = true_areas.get(true_id, 0) + pixels
        predicted_areas[pred_id] = predicted_areas.get(pred_id, 0) + pixels
    return Overlaps(intersections, true_areas, predicted_areas)


def match_segments(overlaps: Overlaps, truth: Segments, predictions: Segments) -> ImageMatches:
    """Pair the segments of one category whose IoU is above the threshold. Crowds never match."""
    true_positives = []
    confusions = []
    matched_truth, matched_predictions = set(), set()
    for (true_id, pred_id), intersection in overlaps.intersections.items():
        true_segment = truth.get(true_id)
        if true_segment is None or true_segment.is_crowd or pred_id not in predictions:
            continue
        if intersection <= IOU_THRESHOLD * _true_area(overlaps, truth, true_id):
            continue  # Most pairs only touch, and the union is at least the true area.
        union = union_area(overlaps, truth, true_id, pred_id)
        if union <= 0 or intersection / union <= IOU_THRESHOLD:
            continue
        category_id = true_segment.category_id
        if predictions[pred_id].category_id == category_id:
            true_positives.append(Match(category_id, intersection / union))
            matched_truth.add(true_id)
            matched_predictions.add(pred_id)
        else:
            confusions.append((category_id, predictions[pred_id].category_id))

    false_negatives = [
        segment.category_id
        for true_id, segment in truth.items()
        if true_id not in matched_truth and not segment.is_crowd
    ]
    unmatched = {i: segment for i, segment in predictions.items() if i not in matched_predictions}
    false_positives = _false_positives(overlaps, truth, unmatched)
    return ImageMatches(true_positives, false_positives, false_negatives, confusions)


def union_area(overlaps: Overlaps, truth: Segments, true_id: int, pred_id: int) -> float:
    """Compute the union of two segments, without the predicted pixels that lie on void."""
    true_area = _true_area(overlaps, truth, true_id)
    intersection = overlaps.intersections[true_id, pred_id]
    on_void = _pixels_on_void(overlaps, truth, pred_id)
    return overlaps.predicted_areas[pred_id] + true_area - intersection - on_void


def _true_area(overlaps: Overlaps, truth: Segments, true_id: int) -> float:
    """Return the area that the record states, which panopticapi trusts, or else that in the map."""
    stated_area = truth[true_id].area
    return overlaps.true_areas[true_id] if stated_area is None else stated_area


def _false_positives(overlaps: Overlaps, truth: Segments, unmatched: Segments) -> list[int]:
    """Return the categories of unmatched predictions, except those mostly on void or a crowd."""
    # panopticapi remembers only the last crowd of each category.
    crowds = {segment.category_id: i for i, segment in truth.items() if segment.is_crowd}
    categories = []
    for pred_id, segment in unmatched.items():
        ignored = _pixels_on_void(overlaps, truth, pred_id)
        if segment.category_id in crowds:
            ignored += overlaps.intersections.get((crowds[segment.category_id], pred_id), 0)
        if ignored <= overlaps.predicted_areas[pred_id] / 2:
            categories.append(segment.category_id)
    return categories


def _pixels_on_void(overlaps: Overlaps, truth: Segments, pred_id: int) -> int:
    """Count a prediction's pixels on void. An image that lists id 0 as a segment has no void."""
    return 0 if VOID in truth else overlaps.intersections.get((VOID, pred_id), 0)
