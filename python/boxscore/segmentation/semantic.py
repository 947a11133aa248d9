"""Mean IoU from arrays, in one call or batch by batch."""

from collections.abc import Collection, Sequence

from boxscore._core.segmentation import PixelCounts
from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import InputError, warn
from boxscore._utils.streaming import StreamingMetric
from boxscore.segmentation.labels import IgnoreIndex, LabelRules, Remap
from boxscore.segmentation.maps import as_batches
from boxscore.segmentation.semantic_counts import count_batches
from boxscore.segmentation.semantic_result import MeanIoUResult
from boxscore.segmentation.semantic_slips import binary_mask_doubt


def mean_iou(
    pred: ArrayLike,
    target: ArrayLike,
    *,
    num_classes: int,
    ignore_index: IgnoreIndex = "auto",
    exclude: Collection[int] = (),
    reduce_zero_label: bool = False,
    remap_target: Remap | None = None,
    remap_pred: Remap | None = None,
    class_names: Sequence[str] | None = None,
) -> MeanIoUResult:
    """Score predicted label maps from one confusion matrix over all their pixels.

    A class's IoU is TP / (TP + FP + FN). Classes on neither side are NaN and leave the mean.

    Args:
        pred, target: Labels of one shape: a map (H, W), a batch (N, ...), or a list of maps of
            any sizes. A label that the options give no meaning raises `InputError`.
        num_classes: The classes are 0 to `num_classes - 1`.
        ignore_index: Pixels with this label in `target` are not counted; in `pred` it is a miss.
            "auto" is 255, unless that is the label of a class. None ignores nothing.
        exclude: Classes to leave out of the means over classes. Their pixels still count.
        reduce_zero_label: Ignore label 0 of `target` and lower its others by one, as for ADE20K.
        remap_target, remap_pred: The class of each listed label, or None to ignore it. Other labels
            stay as they are. Remapping comes after `reduce_zero_label`.
        class_names: A name for each class, to show in the result.

    >>> result = mean_iou([[0, 1], [1, 1]], [[0, 0], [1, 255]], num_classes=2)
    >>> float(result), result.confusion_matrix.tolist()
    (0.5, [[1, 1], [0, 1]])
    """
    rules = LabelRules(
        num_classes, ignore_index, exclude, reduce_zero_label, remap_target, remap_pred, class_names
    )
    return _result(count_batches(as_batches(pred, target), rules), rules)


class MeanIoU(StreamingMetric[MeanIoUResult]):
    """`mean_iou` over batches, with the same options and the same result however they are split.

    >>> metric = MeanIoU(num_classes=2)
    >>> metric.update([[0, 1]], [[0, 0]])
    >>> metric.update([[1, 1]], [[1, 255]])
    >>> float(metric.compute())
    0.5
    """

    def __init__(
        self,
        num_classes: int,
        *,
        ignore_index: IgnoreIndex = "auto",
        exclude: Collection[int] = (),
        reduce_zero_label: bool = False,
        remap_target: Remap | None = None,
        remap_pred: Remap | None = None,
        class_names: Sequence[str] | None = None,
        sync_on_compute: bool = True,
    ) -> None:
        remaps = remap_target, remap_pred
        self._rules = LabelRules(
            num_classes, ignore_index, exclude, reduce_zero_label, *remaps, class_names
        )
        super().__init__(sync_on_compute)

    def update(self, pred: ArrayLike, target: ArrayLike) -> None:
        """Add a map, a batch or a list of maps."""
        counts = count_batches(as_batches(pred, target), self._rules)
        self._counts.add(counts)  # in one step, under the GIL

    def reset(self) -> None:
        self._counts = PixelCounts(self._rules.num_classes)

    def _settings(self) -> dict[str, object]:
        return self._rules.settings()

    def _merge(self, other: "MeanIoU") -> None:
        ours, theirs = self._rules.class_names, other._rules.class_names
        if ours and theirs and ours != theirs:
            raise InputError(
                f"cannot merge metrics that differ in class_names: {ours} and {theirs}"
            )
        self._counts.add(other._counts)

    def _compute(self) -> MeanIoUResult:
        counts = PixelCounts(self._rules.num_classes)
        counts.add(self._counts)  # a copy, which later updates leave alone
        return _result(counts, self._rules)


def _result(counts: PixelCounts, rules: LabelRules) -> MeanIoUResult:
    if rules.num_classes <= 2 and (doubt := binary_mask_doubt(counts, rules)):
        warn(
            f"{doubt}, and 255 was taken as no class. If it marks the object, pass {{255: 1}} as "
            "remap_target or remap_pred; if not, pass ignore_index=255"
        )
    return MeanIoUResult(counts, rules)
