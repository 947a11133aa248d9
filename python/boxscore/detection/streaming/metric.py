"""`MeanAveragePrecision`: `evaluate` over batches, with the interface of torchmetrics."""

from collections.abc import Iterable, Sequence

from boxscore._utils.arrays import ArrayLike
from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.repeats import Share
from boxscore._utils.streaming import StreamingMetric
from boxscore.detection.result import DetectionResult
from boxscore.detection.streaming.batches import BatchReader, ImageDict
from boxscore.detection.streaming.datasets import images_as_datasets
from boxscore.detection.streaming.images import SeenImages, in_dataset_order
from boxscore.detection.streaming.scoring import Figures, Scorer


class MeanAveragePrecision(StreamingMetric[Figures]):
    """COCO's average precision and recall over batches, equal to `evaluate` on the same data.

    `compute` returns a dict with the keys of torchmetrics, such as `map`, `map_50` and `mar_100`,
    in which an undefined figure is -1. `result` returns what `evaluate` would.

    Args:
        box_format: "xyxy", "xywh" or "cxcywh", in pixels. It does not apply to rotated boxes.
        iou_type: "bbox", "segm", "keypoints" or "rotated". A tuple of any of the first three
            prefixes the keys with their type.
        iou_thresholds: The IoU thresholds that AP is averaged over; by default COCO's ten.
        rec_thresholds: The rising recalls at which precision is sampled; by default COCO's 101.
        max_detection_thresholds: Limits on the detections of a class in an image; by default 1, 10
            and 100, or 20 for keypoints. Each gets a `mar` figure, and all other figures are taken
            at the largest.
        class_metrics: Fill `map_per_class` and `mar_100_per_class`, in the order of `classes`.
        extended_summary: Add `ious`, `precision`, `recall` and `scores`.
        average: "macro" averages over classes; "micro" takes all labels for one class.
        backend: Either name that torchmetrics takes. It has no effect.
        protocol: "coco", "ultralytics", "ultralytics-legacy", "voc07" or "voc12", as in
            `evaluate`. Ultralytics' keys are `map`, `map_50`, `map_75`, `precision` and `recall`.
        sigmas: For keypoints, the spread of each point; by default those of COCO's person.
        sync_on_compute: Score the batches of all ranks under `torch.distributed`.
        process_group: The ranks to gather; by default all.
        drop_repeats: Where images have no ids, leave out the padding of `DistributedSampler`, and
            ranks that hold the same images as another. Images with ids always count once.

    Raises:
        InputError: If an option is invalid.

    >>> metric = MeanAveragePrecision()
    >>> metric.update(
    ...     [{"boxes": [[0, 0, 10, 8.2]], "scores": [0.9], "labels": [1]}],
    ...     [{"boxes": [[0, 0, 10, 10]], "labels": [1]}],
    ... )
    >>> print("{map:.3f} {map_50:.3f} {map_large}".format(**metric.compute()))
    0.700 1.000 -1.0
    """

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: ArrayLike | None = None,
        rec_thresholds: ArrayLike | None = None,
        max_detection_thresholds: ArrayLike | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        protocol: str = "coco",
        sigmas: ArrayLike | None = None,
        sync_on_compute: bool = True,
        process_group: ProcessGroup | None = None,
        drop_repeats: bool = True,
    ) -> None:
        self._scorer = Scorer(
            box_format,
            iou_type,
            iou_thresholds,
            rec_thresholds,
            max_detection_thresholds,
            class_metrics,
            extended_summary,
            average,
            backend,
            sigmas,
            protocol,
        )
        self._reader = BatchReader(box_format, self._scorer.iou_types, len(self._scorer.sigmas))
        super().__init__(sync_on_compute, process_group, drop_repeats)

    def update(self, preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> None:
        """Add a batch: two lists with a dict for each image, of arrays or tensors on any device.

        Args:
            preds: Each holds `scores` (N,), `labels` (N,) and the shapes that are scored: `boxes`
                (N, 4), `masks` (N, H, W), `keypoints` (N, K, 3), or rotated `boxes` (N, 5) or
                (N, 8). NaN and infinite values are scored, and `compute` warns of them.
            target: Each holds the same without `scores`, and may hold `iscrowd`, `area` and
                `num_keypoints` (N,), and `image_id`. An image whose id comes again counts once.

        Raises:
            InputError: If a key is missing, a shape is wrong or a target is not finite. The metric
                is then unchanged.

        >>> metric = MeanAveragePrecision()
        >>> nothing = {"boxes": [], "scores": [], "labels": []}
        >>> metric.update([nothing], [{"boxes": [[0, 0, 10, 10]], "labels": [1], "image_id": 7}])
        >>> float(metric.compute()["map"])
        0.0
        """
        self._images.add(self._reader.read(preds, target), warn_of_changes=True)

    def reset(self) -> None:
        """Forget all batches, as is needed before each epoch.

        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [1]}
        >>> metric.update([image], [image])
        >>> metric.reset()
        >>> float(metric.compute()["map"])
        -1.0
        """
        self._images = SeenImages()

    def result(self, iou_type: str | None = None) -> DetectionResult:
        """Score all batches so far as `evaluate` would. As with `compute`, all ranks must call it.

        Args:
            iou_type: One of the metric's IoU types. It may be left out if there is only one.

        Returns:
            The figures, with those of each class, the curves and the protocol.

        Raises:
            InputError: If `iou_type` is not one of the metric's.

        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [1]}
        >>> metric.update([image], [image])
        >>> metric.result().protocol["images"]
        1
        """
        whole = self._gathered()
        result = self._scorer.result(images_as_datasets(whole._images.by_id), iou_type)
        whole._record_repeats(result)
        return result

    def _settings(self) -> dict[str, object]:
        return self._scorer.settings()

    def _merge(self, other: "MeanAveragePrecision") -> None:
        self._images.add(other._images.to_list())

    def _shares(self) -> dict[str, Share]:
        share = self._images.share()
        return {} if share is None else {"images": share}

    def _drop_last(self, name: str) -> None:
        self._images.drop_last()

    def _merge_ranks(self, later_ranks: Iterable["MeanAveragePrecision"]) -> None:
        ranks = [metric._images.to_list() for metric in (self, *later_ranks)]
        self.reset()
        self._images.add(in_dataset_order(ranks))

    def _compute(self) -> Figures:
        return self._scorer.figures(images_as_datasets(self._images.by_id))
