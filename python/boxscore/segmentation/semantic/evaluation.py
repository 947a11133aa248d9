"""Mean IoU from arrays."""

from collections.abc import Collection, Sequence

from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.inputs import LabelMaps, as_map_pairs
from boxscore.segmentation.semantic.checks.counts import check_array_counts
from boxscore.segmentation.semantic.counting import count_pixels
from boxscore.segmentation.semantic.counts import PixelCounts
from boxscore.segmentation.semantic.labels import IgnoreIndex, LabelRules, Remap
from boxscore.segmentation.semantic.result import MeanIoUResult


def mean_iou(
    pred: LabelMaps,
    target: LabelMaps,
    *,
    num_classes: int,
    ignore_index: IgnoreIndex = "auto",
    exclude: Collection[int] = (),
    reduce_zero_label: bool = False,
    remap_target: Remap | None = None,
    remap_pred: Remap | None = None,
    class_names: Sequence[str] | None = None,
    boundary: bool = False,
    dilation_ratio: float | None = None,
) -> MeanIoUResult:
    """Score predicted label maps, from one confusion matrix over all their pixels.

    The IoU of a class is TP / (TP + FP + FN). A class that is in neither the truth nor the
    predictions is NaN, and is left out of the mean.

    Args:
        pred: Predicted labels: a map (H, W), a batch (N, ...), or a list of maps of any sizes.
        target: True labels, in the same shapes.
        num_classes: The classes are 0 to `num_classes - 1`.
        ignore_index: Pixels with this label in `target` are not counted; in `pred` it is a miss.
            "auto" is 255, unless that is the label of a class. None ignores nothing.
        exclude: Classes to leave out of the means over classes. Their pixels still count.
        reduce_zero_label: Ignore label 0 of `target` and lower its others by one, as for ADE20K.
        remap_target: The class of each listed true label, or None to ignore it. Other labels stay
            as they are. It applies after `reduce_zero_label`.
        remap_pred: The same for predicted labels.
        class_names: A name for each class, to show in the result.
        boundary: Add each class's `boundary_IoU` and their mean, `boundary_mIoU`. That is the IoU
            of the pixels near the outlines of the true and the predicted regions.
        dilation_ratio: How near, in image diagonals; by default 0.02.

    Returns:
        The mIoU and related figures, overall and by class.

    Raises:
        InputError: If the shapes differ, a label is neither a class nor ignored, the maps are
            one-hot, or the two are clearly numbered otherwise than the options say.

    >>> result = mean_iou([[0, 1], [1, 1]], [[0, 0], [1, 255]], num_classes=2)
    >>> float(result), result.confusion_matrix.tolist()
    (0.5, [[1, 1], [0, 1]])
    """
    rules = LabelRules(
        num_classes,
        ignore_index=ignore_index,
        exclude=exclude,
        reduce_zero_label=reduce_zero_label,
        remap_target=remap_target,
        remap_pred=remap_pred,
        class_names=class_names,
        dilation_ratio=choose_dilation_ratio(boundary, dilation_ratio),
    )
    counts = PixelCounts(rules.num_classes, has_bands=rules.has_bands)
    for maps in as_map_pairs(pred, target):
        counts.add_batch(count_pixels(maps, rules))
    check_array_counts(counts, rules, is_streaming=False)
    return MeanIoUResult(counts, rules)
