"""Panoptic quality from maps of segment ids."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from boxscore._utils.errors import InputError
from boxscore.segmentation.boundaries import choose_dilation_ratio, map_images
from boxscore.segmentation.inputs import LabelMaps, as_map_pairs
from boxscore.segmentation.panoptic import checks
from boxscore.segmentation.panoptic.images import MatchedImage, match_image
from boxscore.segmentation.panoptic.metrics import CountCollector, SegmentCounts
from boxscore.segmentation.panoptic.records import (
    Categories,
    Segments,
    read_categories,
    read_segments,
)
from boxscore.segmentation.panoptic.result import PanopticResult
from boxscore.segmentation.scored_images import ScoredImages

Records: TypeAlias = Sequence[Mapping[str, object]]


def panoptic_quality(
    pred: LabelMaps,
    target: LabelMaps,
    *,
    pred_segments: Records | Sequence[Records],
    target_segments: Records | Sequence[Records],
    categories: Records,
    boundary: bool = False,
    dilation_ratio: float | None = None,
) -> PanopticResult:
    """Score maps of segment ids by the panoptic quality of Kirillov et al. (2019).

    Segments of one category match if their IoU is above 0.5. The PQ of a category is the summed
    IoU of its matches, divided by TP + FP / 2 + FN / 2.

    Args:
        pred: Predicted segment ids, with 0 for void: a map (H, W), a batch (N, H, W), or a list of
            maps of any sizes.
        target: True segment ids, in the same shapes.
        pred_segments: For each image, its COCO `segments_info`: a list of dicts with `id` and
            `category_id`. The list of a single image may be given as it is.
        target_segments: The same for the truth, optionally with `iscrowd` and `area`.
        categories: Dicts with `id`, `isthing` and optionally `name`.
        boundary: Score Boundary PQ (Cheng et al., 2021). The IoU of two segments is then at most
            that of the pixels near their outlines.
        dilation_ratio: How near, in image diagonals; by default 0.02.

    Returns:
        PQ, SQ and RQ for all categories, for things, for stuff and for each category.

    Raises:
        InputError: If the shapes differ, a record is malformed, a predicted segment lacks its
            pixels or its record, or the predictions clearly number the categories otherwise.

    >>> result = panoptic_quality(
    ...     [[7, 7, 7, 0]],
    ...     [[1, 1, 1, 1]],
    ...     pred_segments=[{"id": 7, "category_id": 17}],
    ...     target_segments=[{"id": 1, "category_id": 17}],
    ...     categories=[{"id": 17, "name": "cat", "isthing": 1}],
    ... )
    >>> float(result)
    0.75
    """
    dilation_ratio = choose_dilation_ratio(boundary, dilation_ratio)
    by_id = read_categories(categories, "categories")
    images = [image for maps in as_map_pairs(pred, target) for image in maps.split_images()]
    truth = _segments_by_image(target_segments, len(images), by_id, is_truth=True)
    predictions = _segments_by_image(pred_segments, len(images), by_id, is_truth=False)

    def match(index: int) -> MatchedImage:
        segments = truth[index], predictions[index]
        return match_image(images[index], *segments, dilation_ratio, use_threads=not boundary)

    indices = range(len(images))
    pixels = sum(maps.target.size for maps in images)
    matched = map_images(match, indices, pixels) if boundary else map(match, indices)
    counts, _ = count_matches(matched, by_id)
    return PanopticResult(counts, by_id, ScoredImages(indices), dilation_ratio, files=None)


def count_matches(
    matched: Iterable[MatchedImage], categories: Categories, *, strict: bool = True
) -> tuple[SegmentCounts, list[tuple[int, ...]]]:
    """Collect the matches and the shapes of the images, and run the checks that need them all."""
    collector = CountCollector(categories)
    odd_truth, shapes = [], []
    for image in matched:
        collector.add(image.matches)
        odd_truth.append(image.odd_truth)
        shapes.append(image.shape)
    counts = collector.counts()
    checks.warn_of_odd_truth(odd_truth)
    checks.check_category_numbering(counts, categories, strict=strict)
    return counts, shapes


def _segments_by_image(
    lists: object, images: int, categories: Categories, *, is_truth: bool
) -> list[Segments]:
    name = "target_segments" if is_truth else "pred_segments"
    if not isinstance(lists, list | tuple):
        raise InputError(f"{name} must be a list, got {type(lists).__name__}")
    is_nested = len(lists) > 0 and isinstance(lists[0], list | tuple)
    if images == 1 and not is_nested:
        return [read_segments(lists, categories, name, is_truth=is_truth)]
    if len(lists) != images:
        raise InputError(
            f"{name} must hold a list for each of {images} images, got {len(lists)}. The colors "
            "of one (H, W, 3) image become ids as R + 256 G + 65536 B"
        )
    return [
        read_segments(records, categories, f"{name}[{i}]", is_truth=is_truth)
        for i, records in enumerate(lists)
    ]
