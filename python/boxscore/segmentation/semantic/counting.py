"""Count the pixels of a pair of label maps, and those in the boundary bands of each class."""

import numpy as np

from boxscore._core.segmentation import count_band_overlaps, count_confusion
from boxscore._utils.arrays import Array
from boxscore.segmentation.boundaries import as_plane, map_images
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.semantic.checks.maps import check_not_one_hot, raise_invalid_label
from boxscore.segmentation.semantic.counts import BatchCounts, ConfusionRows, ImageCounts
from boxscore.segmentation.semantic.labels import LabelRules


def count_pixels(
    maps: MapPair, rules: LabelRules, *, use_threads: bool = True, track_images: bool = False
) -> BatchCounts:
    """Count the pixels of a pair of maps by true and predicted class."""
    check_not_one_hot(maps, rules.num_classes)
    counted = count_confusion(
        maps.target,
        maps.pred,
        rules.target_table,
        rules.pred_table,
        rules.num_classes,
        maps.images,
        use_threads,
        track_images,
    )
    if counted is None:
        raise_invalid_label(maps, rules)
    confusion, class_pixels, checksums, last_image = counted
    if rules.has_bands:
        bands = _count_bands(maps, ImageCounts(*class_pixels.T), rules)
        class_pixels = np.hstack([class_pixels, bands])
    return BatchCounts(
        images=maps.images,
        pixels=maps.target.size,
        confusion=ConfusionRows(*confusion),
        class_pixels=class_pixels,
        checksums=checksums,
        last_image=ConfusionRows(*last_image),
    )


def _count_bands(maps: MapPair, counts: ImageCounts, rules: LabelRules) -> Array:
    """Return the intersection and the union of the two bands, for each entry of `counts`.

    A predicted region ends where the truth is ignored, as the true one does. So what is predicted
    there changes nothing, and a prediction that is right everywhere else scores 1.
    """
    assert rules.dilation_ratio is not None
    dilation_ratio = rules.dilation_ratio
    tables = rules.target_table.as_id_table(), rules.pred_table.as_id_table()
    images = maps.split_images()
    ends = np.searchsorted(counts.image, np.arange(1, len(images)))
    class_pairs = np.split(np.column_stack([counts.class_id] * 2).astype(np.int32), ends)

    def count_image(index: int) -> Array:
        image = images[index]
        planes = as_plane(image.target, image.target_name), as_plane(image.pred, image.pred_name)
        pairs = class_pairs[index]
        return count_band_overlaps(*planes, *tables, pairs, dilation_ratio, rules.num_classes, True)

    overlaps = map_images(count_image, range(len(images)), maps.target.size)
    return np.concatenate([np.empty((0, 2), np.int64), *overlaps])
