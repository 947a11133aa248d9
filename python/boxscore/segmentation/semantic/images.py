"""Look at single images of a result of mean IoU: their figures, and their maps."""

from collections.abc import Sequence

import numpy as np

from boxscore._core.segmentation import look_up_ids
from boxscore._utils.arrays import Array, Floats
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.scored_images import NO_CLASS, ScoredMaps, raise_changed_maps
from boxscore.segmentation.semantic.counting import count_pixels
from boxscore.segmentation.semantic.counts import ImageCounts
from boxscore.segmentation.semantic.labels import LabelRules, LabelTable
from boxscore.segmentation.semantic.metrics import ClassPixels, class_boundary_iou, class_iou


def figures_by_image(counts: ImageCounts, images: int, exclude: Sequence[int]) -> dict[str, Array]:
    """Compute the figures that each image would have alone, and count its pixels."""
    is_included = ~np.isin(counts.class_id, exclude)
    classes = np.bincount(counts.image[is_included], minlength=images)

    def class_mean(scores: Floats) -> Floats:
        return np.bincount(counts.image[is_included], scores[is_included], images) / classes

    entries = ClassPixels(*counts.pixel_columns)
    pixels = np.bincount(counts.image, counts.truth, images).astype(np.int64)
    right_pixels = np.bincount(counts.image, counts.intersection, images).astype(np.int64)
    with np.errstate(invalid="ignore"):
        figures = {"mIoU": class_mean(class_iou(entries)), "pixel_accuracy": right_pixels / pixels}
        if (boundary_iou := class_boundary_iou(entries)) is not None:
            figures["boundary_mIoU"] = class_mean(boundary_iou)
    return {**figures, "classes": classes, "pixels": pixels, "wrong_pixels": pixels - right_pixels}


def scored_maps(maps: MapPair, rules: LabelRules, expected: ImageCounts) -> ScoredMaps:
    """Turn the labels of one image into classes, after checking that they give its counts."""
    counted = count_pixels(maps._replace(images=1), rules).class_pixels
    if not np.array_equal(counted[:, 1:], expected.as_rows()[:, 1:]):
        raise_changed_maps(maps.target_name, maps.pred_name)
    truth = _classes_of(maps.target, rules.target_table, rules.num_classes)
    pred = _classes_of(maps.pred, rules.pred_table, rules.num_classes)
    is_wrong = (truth != NO_CLASS) & (truth != pred)
    return ScoredMaps(truth, pred, is_missed=is_wrong, is_false=is_wrong & (pred != NO_CLASS))


def _classes_of(labels: Array, table: LabelTable, num_classes: int) -> Array:
    classes = look_up_ids(labels, table.as_id_table(), NO_CLASS)
    classes[classes == num_classes] = NO_CLASS
    return classes
