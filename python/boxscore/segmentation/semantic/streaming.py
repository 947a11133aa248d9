"""Mean IoU batch by batch, on one process or many."""

from collections.abc import Collection, Sequence

from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.errors import InputError
from boxscore._utils.repeats import Ends, Fingerprint, Share
from boxscore._utils.streaming import StreamingMetric
from boxscore.segmentation.boundaries import choose_dilation_ratio
from boxscore.segmentation.inputs import LabelMaps, as_map_pairs
from boxscore.segmentation.semantic.checks.counts import check_array_counts
from boxscore.segmentation.semantic.counting import count_pixels
from boxscore.segmentation.semantic.counts import BatchCounts, PixelCounts
from boxscore.segmentation.semantic.labels import IgnoreIndex, LabelRules, Remap
from boxscore.segmentation.semantic.result import MeanIoUResult


class MeanIoU(StreamingMetric[MeanIoUResult]):
    """`mean_iou` over batches, with the same result however the images are split.

    `compute` returns a `MeanIoUResult`. Labels that seem to be numbered otherwise than the options
    say draw a warning there, never an error, so that no prediction ends a training job.

    Args:
        num_classes: The classes are 0 to `num_classes - 1`.
        ignore_index, exclude, reduce_zero_label, remap_target, remap_pred, class_names: As for
            `mean_iou`.
        boundary, dilation_ratio: As for `mean_iou`.
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all.
        drop_repeats: Leave out the padding of `DistributedSampler`, and ranks that hold the same
            images as another.

    Raises:
        InputError: If an option is not valid.

    >>> metric = MeanIoU(num_classes=2)
    >>> metric.update([[0, 1]], [[0, 0]])
    >>> metric.update([[1, 1]], [[1, 255]])
    >>> float(metric.compute())
    0.5
    """

    _counts: PixelCounts

    # These serve to find the images that other ranks hold too, and to take the last one back.
    _ends: Ends
    _checksum: int
    _last_batch: BatchCounts | None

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
        boundary: bool = False,
        dilation_ratio: float | None = None,
        sync_on_compute: bool = True,
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        self._rules = LabelRules(
            num_classes,
            ignore_index=ignore_index,
            exclude=exclude,
            reduce_zero_label=reduce_zero_label,
            remap_target=remap_target,
            remap_pred=remap_pred,
            class_names=class_names,
            dilation_ratio=choose_dilation_ratio(boundary, dilation_ratio),
        )
        super().__init__(sync_on_compute, process_group, drop_repeats)

    def update(self, pred: LabelMaps, target: LabelMaps) -> None:
        """Add some images.

        Args:
            pred: Predicted labels: a map (H, W), a batch (N, ...), or a list of maps of any sizes.
            target: True labels, in the same shapes.

        Raises:
            InputError: If the shapes differ, a label is neither a class nor ignored, or the maps
                are one-hot. Nothing is added then.

        >>> metric = MeanIoU(num_classes=2)
        >>> metric.update([[[0, 1]], [[1, 1, 0]]], [[[0, 1]], [[1, 1, 1]]])
        >>> metric.compute().protocol["images"]
        2
        """
        pairs = [maps for maps in as_map_pairs(pred, target) if maps.images > 0]
        batches = [count_pixels(maps, self._rules, track_images=True) for maps in pairs]
        for batch in batches:
            checksums = batch.checksums.tolist()
            ends = Ends(batch.images, Fingerprint(checksums[0]), Fingerprint(checksums[-1]))
            self._counts.add_batch(batch)
            self._ends = self._ends.followed_by(ends)
            self._checksum += sum(checksums)
            self._last_batch = batch

    def reset(self) -> None:
        """Forget all images.

        >>> metric = MeanIoU(num_classes=2)
        >>> metric.update([[0, 1]], [[0, 1]])
        >>> metric.reset()
        >>> float(metric.compute())
        nan
        """
        self._counts = PixelCounts(self._rules.num_classes, has_bands=self._rules.has_bands)
        self._ends = Ends()
        self._checksum = 0
        self._last_batch = None

    def _settings(self) -> dict[str, object]:
        return {**self._rules.settings(), "dilation_ratio": self._rules.dilation_ratio}

    def _merge(self, other: "MeanIoU") -> None:
        names, other_names = self._rules.class_names, other._rules.class_names
        if names and other_names and names != other_names:
            raise InputError(
                f"cannot merge metrics that differ in class_names: {names} and {other_names}"
            )
        self._counts.add(other._counts)
        self._ends = self._ends.followed_by(other._ends)
        self._checksum += other._checksum
        if other._last_batch is not None:
            self._last_batch = other._last_batch

    def _shares(self) -> dict[str, Share]:
        return {"images": Share(self._ends, total=Fingerprint(self._checksum))}

    def _drop_last(self, name: str) -> None:
        assert self._last_batch is not None
        self._counts.remove_last_image(self._last_batch)

    def _compute(self) -> MeanIoUResult:
        check_array_counts(self._counts, self._rules, is_streaming=True)
        return MeanIoUResult(self._counts.copy(), self._rules)
