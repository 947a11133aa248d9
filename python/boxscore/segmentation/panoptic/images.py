"""Score one image of panoptic segmentation, and show what became of its pixels."""

from typing import NamedTuple

import numpy as np

from boxscore._core.segmentation import look_up_ids
from boxscore._utils.arrays import Array
from boxscore.segmentation.id_tables import IdTable
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.panoptic import checks
from boxscore.segmentation.panoptic.matching import (
    ImageMatches,
    count_overlaps,
    find_pairs,
    limit_to_boundary_iou,
    match_segments,
)
from boxscore.segmentation.panoptic.records import Categories, Segments
from boxscore.segmentation.scored_images import NO_CLASS, ScoredMaps


class MatchedImage(NamedTuple):
    """The matches of one image, and the warnings that its ground truth calls for."""

    matches: ImageMatches
    odd_truth: dict[str, str]
    shape: tuple[int, ...]


def match_image(
    maps: MapPair,
    truth: Segments,
    predictions: Segments,
    dilation_ratio: float | None,
    *,
    use_threads: bool,
) -> MatchedImage:
    """Count, check and match the segments of one image. A `dilation_ratio` asks for boundaries."""
    overlaps = count_overlaps(maps, use_threads=use_threads)
    checks.check_image(maps, overlaps, truth, predictions)
    pairs = find_pairs(overlaps, truth, predictions)
    if dilation_ratio is not None:
        pairs = limit_to_boundary_iou(pairs, maps, truth, dilation_ratio)
    matches = match_segments(pairs, overlaps, truth, predictions)
    return MatchedImage(matches, checks.find_odd_truth(maps, overlaps, truth), maps.target.shape)


def scored_maps(
    maps: MapPair,
    truth: Segments,
    predictions: Segments,
    matches: ImageMatches,
    categories: Categories,
) -> ScoredMaps:
    """Give each pixel of an image the category and the match status of its segments."""
    true_segments, true_classes, is_missed = _describe_pixels(
        maps.target, truth, matches.false_negatives, categories
    )
    pred_segments, pred_classes, is_false = _describe_pixels(
        maps.pred, predictions, matches.false_positives, categories
    )
    return ScoredMaps(true_classes, pred_classes, is_missed, is_false, true_segments, pred_segments)


def _describe_pixels(
    ids: Array, segments: Segments, errors: Segments, categories: Categories
) -> tuple[Array, Array, Array]:
    """Return the position of each pixel's segment, that of its category, and if it is an error."""
    positions = IdTable.from_dict({segment_id: i for i, segment_id in enumerate(segments)})
    segment_of = look_up_ids(ids, positions, -1)
    position = {category_id: index for index, category_id in enumerate(categories)}
    # The last entries are for the pixels without a segment.
    classes = [position[segment.category_id] for segment in segments.values()] + [NO_CLASS]
    is_error = [segment_id in errors for segment_id in segments] + [False]
    return segment_of, np.array(classes, np.int32)[segment_of], np.array(is_error)[segment_of]
