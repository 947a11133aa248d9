"""Panoptic quality from maps of segment ids."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import InputError
from boxscore.segmentation.maps import Batch, as_batches
from boxscore.segmentation.panoptic_matching import match_segments
from boxscore.segmentation.panoptic_records import Category, Segment, read_categories, read_segments
from boxscore.segmentation.panoptic_result import PanopticResult, summarise

Records: TypeAlias = Sequence[Mapping[str, Any]]


def panoptic_quality(
    pred: ArrayLike,
    target: ArrayLike,
    *,
    pred_segments: Records | Sequence[Records],
    target_segments: Records | Sequence[Records],
    categories: Records,
) -> PanopticResult:
    """Score maps of segment ids by the panoptic quality of Kirillov et al. (2019).

    Segments of one category match at IoU above 0.5. A category's PQ is the summed IoU of its
    matches over TP + FP / 2 + FN / 2.

    Args:
        pred, target: Segment ids, with 0 for void: a map (H, W), a batch (N, H, W), or a list of
            maps of any sizes.
        pred_segments, target_segments: For each image, its COCO `segments_info`: a list of dicts
            with `id` and `category_id`, and for the target optionally `iscrowd` and `area`. A
            single image's list may be given as it is.
        categories: Dicts with `id`, `isthing` and optionally `name`.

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
    known = read_categories(categories, "categories")
    images = [image for batch in as_batches(pred, target) for image in _images_of(batch)]
    predicted = _segments_by_image(pred_segments, len(images), known, "pred_segments")
    truth = _segments_by_image(target_segments, len(images), known, "target_segments")
    matched = zip(images, predicted, truth, strict=True)
    return summarise((match_segments(*image, use_threads=True) for image in matched), known)


def _images_of(batch: Batch) -> list[Batch]:
    pred, target, images, *_ = batch
    if images == 1:
        return [batch]
    return [(pred[i], target[i], 1, f"pred[{i}]", f"target[{i}]") for i in range(images)]


def _segments_by_image(
    lists: Any, images: int, categories: Mapping[int, Category], name: str
) -> list[dict[int, Segment]]:
    if not isinstance(lists, list | tuple):
        raise InputError(f"{name} must be a list, got {type(lists).__name__}")
    if images == 1 and not (lists and isinstance(lists[0], list | tuple)):
        return [read_segments(lists, categories, name)]
    if len(lists) != images:
        raise InputError(
            f"{name} must hold a list for each of {images} images, got {len(lists)}. The colours "
            "of one (H, W, 3) image become ids as R + 256 G + 65536 B"
        )
    return [read_segments(records, categories, f"{name}[{i}]") for i, records in enumerate(lists)]
