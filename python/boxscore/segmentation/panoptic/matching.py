"""Match the segments of one image, by the rules of panopticapi."""

from typing import NamedTuple

import numpy as np

from boxscore._core.segmentation import count_band_overlaps, count_id_pairs
from boxscore.segmentation.boundaries import as_plane
from boxscore.segmentation.id_tables import IdTable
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


class Pair(NamedTuple):
    """A true and a predicted segment whose IoU is above the threshold."""

    true_id: int
    pred_id: int
    true_category: int
    pred_category: int
    iou: float


class ImageMatches(NamedTuple):
    """What became of the segments of one image."""

    true_positives: list[Pair]
    false_positives: Segments
    false_negatives: Segments
    confusions: list[Pair]
    """The pairs that only their categories kept apart."""
    true_areas: dict[int, int]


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


def find_pairs(overlaps: Overlaps, truth: Segments, predictions: Segments) -> list[Pair]:
    """Find the segments, of any categories, whose IoU is above the threshold. Crowds have none."""
    pairs = []
    for (true_id, pred_id), intersection in overlaps.intersections.items():
        true_segment = truth.get(true_id)
        if true_segment is None or true_segment.is_crowd or pred_id not in predictions:
            continue
        if intersection <= IOU_THRESHOLD * _true_area(overlaps, truth, true_id):
            continue  # Most pairs only touch, and the union is at least the true area.
        union = union_area(overlaps, truth, true_id, pred_id)
        if union > 0 and (iou := intersection / union) > IOU_THRESHOLD:
            categories = true_segment.category_id, predictions[pred_id].category_id
            pairs.append(Pair(true_id, pred_id, *categories, iou))
    return pairs


def limit_to_boundary_iou(
    pairs: list[Pair], maps: MapPair, truth: Segments, dilation_ratio: float
) -> list[Pair]:
    """Lower the IoU of each pair to that of its bands, and keep those still above the threshold.

    As with whole segments, the union leaves out the predicted pixels that lie on void.
    """
    # A region is numbered after the last pair that it is in, and void comes after all.
    true_regions = {pair.true_id: index for index, pair in enumerate(pairs)}
    pred_regions = {pair.pred_id: index for index, pair in enumerate(pairs)}
    regions = [(true_regions[pair.true_id], pred_regions[pair.pred_id]) for pair in pairs]
    void_region = len(pairs)
    if VOID not in truth:
        true_regions[VOID] = void_region
    bands = count_band_overlaps(
        as_plane(maps.target, maps.target_name),
        as_plane(maps.pred, maps.pred_name),
        IdTable.from_dict(true_regions),
        IdTable.from_dict(pred_regions),
        np.array(regions, np.int32),
        dilation_ratio,
        void_region,
        False,
    )
    limited = [
        pair._replace(iou=min(pair.iou, intersection / union))
        for pair, (intersection, union) in zip(pairs, bands.tolist(), strict=True)
    ]
    return [pair for pair in limited if pair.iou > IOU_THRESHOLD]


def match_segments(
    pairs: list[Pair], overlaps: Overlaps, truth: Segments, predictions: Segments
) -> ImageMatches:
    """Take the pairs of one category as matches, and judge the segments that are left."""
    true_positives = [pair for pair in pairs if pair.true_category == pair.pred_category]
    confusions = [pair for pair in pairs if pair.true_category != pair.pred_category]
    matched_truth = {pair.true_id for pair in true_positives}
    matched_predictions = {pair.pred_id for pair in true_positives}
    false_negatives = {
        true_id: segment
        for true_id, segment in truth.items()
        if true_id not in matched_truth and not segment.is_crowd
    }
    unmatched = {i: segment for i, segment in predictions.items() if i not in matched_predictions}
    false_positives = _false_positives(overlaps, truth, unmatched)
    return ImageMatches(
        true_positives, false_positives, false_negatives, confusions, overlaps.true_areas
    )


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


def _false_positives(overlaps: Overlaps, truth: Segments, unmatched: Segments) -> Segments:
    """Return the unmatched predictions, except those mostly on void or a crowd."""
    # panopticapi remembers only the last crowd of each category.
    crowds = {segment.category_id: i for i, segment in truth.items() if segment.is_crowd}
    false_positives = {}
    for pred_id, segment in unmatched.items():
        ignored = _pixels_on_void(overlaps, truth, pred_id)
        if segment.category_id in crowds:
            ignored += overlaps.intersections.get((crowds[segment.category_id], pred_id), 0)
        if ignored <= overlaps.predicted_areas[pred_id] / 2:
            false_positives[pred_id] = segment
    return false_positives


def _pixels_on_void(overlaps: Overlaps, truth: Segments, pred_id: int) -> int:
    """Count a prediction's pixels on void. An image that lists id 0 as a segment has no void."""
    return 0 if VOID in truth else overlaps.intersections.get((VOID, pred_id), 0)
