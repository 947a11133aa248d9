"""`CocoEvaluator`, as in torchvision's reference scripts and in DETR and its descendants."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

from boxscore._utils.arrays import as_array, as_floats
from boxscore._utils.distributed import from_each_rank, has_other_ranks
from boxscore._utils.errors import InputError, check_choice, warn
from boxscore.cocoapi import COCO, COCOeval, Params
from boxscore.cocoapi._coercion import column_id
from boxscore.cocoapi._lazy import TABLES
from boxscore.cocoapi._params import column_ids
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.columns import Id
from boxscore.detection.streaming.batches import BatchReader, Fields, ImageDict
from boxscore.integrations._results import Detections, Results, silenced

__all__ = ["CocoEvaluator"]

Predictions: TypeAlias = Mapping[Any, ImageDict]
"""The model's output for each image id."""

_Kept: TypeAlias = dict[Id, Any]
"""The detections of each image: `Fields`, or the records of an overriding `prepare`."""

_MASK_THRESHOLD = 0.5
_SHAPE_KEYS = {"bbox": "boxes", "segm": "masks", "keypoints": "keypoints"}
_PREPARE_METHODS = {
    "bbox": "prepare_for_coco_detection",
    "segm": "prepare_for_coco_segmentation",
    "keypoints": "prepare_for_coco_keypoint",
}


class CocoEvaluator:
    """Scores a validation loop against COCO ground truth, on one rank or many.

    Call `update` for each batch, then `synchronize_between_processes`, `accumulate` and
    `summarize`. The original matches every batch as it comes. This class only keeps the arrays,
    and matches all images at once.

    Args:
        coco_gt: The ground truth: a `COCO` of pycocotools, faster-coco-eval or boxscore. It is
            neither copied nor changed.
        iou_types: A list of any of "bbox", "segm" and "keypoints".
        useCats: If false, all categories are pooled into one class, as in DINO's evaluator.

    Attributes:
        coco_eval: A `COCOeval` for each IoU type, with its `params`, `eval` and `stats`.
        img_ids: The ids that this rank has been given.

    Raises:
        InputError: `iou_types` is not a list of known types.

    >>> evaluator = CocoEvaluator(COCO("examples/truth.json"), ["bbox"])  # doctest: +ELLIPSIS
    loading ...
    >>> evaluator.update({1: {"boxes": [[0, 0, 9, 9]], "scores": [0.9], "labels": [1]}})
    >>> evaluator.synchronize_between_processes()
    >>> evaluator.accumulate(); evaluator.summarize()  # doctest: +ELLIPSIS
    Accumulating ...
    >>> evaluator.coco_eval["bbox"].stats.shape
    (12,)
    """

    coco_eval: dict[str, COCOeval]
    img_ids: list[Id]
    _kept: dict[str, _Kept]
    _is_matched: bool
    """Whether `coco_eval` holds the matches of all that has been kept."""

    def __init__(self, coco_gt: COCO, iou_types: Sequence[str], useCats: bool = True) -> None:
        if not isinstance(iou_types, list | tuple):
            raise InputError(f"iou_types must be a list, such as ['bbox'], got {iou_types!r}")
        self.coco_gt = coco_gt
        self.iou_types = iou_types
        self.useCats = useCats
        self._start()

    def cleanup(self) -> None:
        """Forget all predictions and put new objects in `coco_eval`, ready for another epoch.

        >>> evaluator = CocoEvaluator(COCO(), ["bbox"])
        >>> evaluator.update({1: {}})
        >>> evaluator.cleanup()
        >>> evaluator.img_ids
        []
        """
        self._start()

    def update(self, predictions: Predictions) -> None:
        """Keep a copy of a batch. If an image id comes again, its first predictions count.

        Args:
            predictions: For each image id, a dict of tensors or arrays with `scores`, `labels`
                (category ids), and what the IoU types need: `boxes` as (N, 4) corners, `masks` as
                (N, 1, H, W) with foreground above 0.5, or `keypoints` as (N, K, 3). An empty dict
                stands for no detections.

        Raises:
            InputError: A key is missing, or an array has the wrong shape. Nothing is then kept.

        >>> evaluator = CocoEvaluator(COCO(), ["bbox"])
        >>> evaluator.update({7: {"boxes": [[0, 0, 9, 9]], "scores": [0.9], "labels": [1]}})
        >>> evaluator.img_ids
        [7]
        """
        if not isinstance(predictions, Mapping):
            raise InputError(
                f"predictions must be a dict by image id, got {type(predictions).__name__}"
            )
        batch = {iou_type: self._copy_batch(predictions, iou_type) for iou_type in self._kept}
        image_ids = column_ids(list(predictions))
        if self._is_matched and not set(self.img_ids).isdisjoint(image_ids):
            warn(
                "an image that has been scored came again, and only its first predictions count. "
                "To score a new epoch, call cleanup() first"
            )
        for iou_type, images in batch.items():
            _add_new_images(self._kept[iou_type], images)
        self.img_ids += image_ids
        self._is_matched = False

    def synchronize_between_processes(self) -> None:
        """Gather the predictions of all ranks, and match them. Every rank must call this.

        An image that several ranks have, as under `DistributedSampler`, counts once.

        Raises:
            InputError: The ground truth is malformed, or does not list an image with detections.

        >>> evaluator = CocoEvaluator(COCO("examples/truth.json"), ["bbox"])  # doctest: +ELLIPSIS
        loading ...
        >>> evaluator.update({2: {}, 1: {}})
        >>> evaluator.synchronize_between_processes()
        >>> evaluator.coco_eval["bbox"].params.imgIds
        [1, 2]
        """
        ranks = from_each_rank(self._kept, None) if self._has_other_ranks() else [self._kept]
        gathered: dict[str, _Kept] = {iou_type: {} for iou_type in self._kept}
        for kept in ranks:
            for iou_type, images in kept.items():
                _add_new_images(gathered[iou_type], images)
        self._match(gathered)

    def accumulate(self) -> None:
        """Compute the precision-recall curves, and keep them in `coco_eval[iou_type].eval`.

        If there has been no `synchronize_between_processes` since the last `update`, this scores
        the images of this rank.

        >>> evaluator = CocoEvaluator(COCO("examples/truth.json"), ["bbox"])  # doctest: +ELLIPSIS
        loading ...
        >>> evaluator.update({1: {}})
        >>> evaluator.accumulate()  # doctest: +ELLIPSIS
        Accumulating ...
        >>> evaluator.coco_eval["bbox"].eval["precision"].shape
        (10, 101, 3, 4, 3)
        """
        if not self._is_matched:
            if self._has_other_ranks():
                warn(
                    "only this rank's images are scored. To score those of all ranks, call "
                    "synchronize_between_processes() on each before accumulate()"
                )
            self._match(self._kept)
        for evaluation in self.coco_eval.values():
            evaluation.accumulate()

    def summarize(self) -> None:
        """Print COCO's table for each IoU type, and keep its figures in `coco_eval[...].stats`.

        Raises:
            RuntimeError: `accumulate` has not run.

        >>> evaluator = CocoEvaluator(COCO("examples/truth.json"), ["bbox"])  # doctest: +ELLIPSIS
        loading ...
        >>> evaluator.update({1: {}})
        >>> evaluator.accumulate()  # doctest: +ELLIPSIS
        Accumulating ...
        >>> evaluator.summarize()  # doctest: +ELLIPSIS
        IoU metric: bbox
         Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.000
        ...
        """
        for iou_type, evaluation in self.coco_eval.items():
            print(f"IoU metric: {iou_type}")
            evaluation.summarize()

    def prepare(self, predictions: Predictions, iou_type: str) -> list[JsonObject]:
        """Convert a batch to the records of a COCO results file.

        `update` needs no records. It calls this only if a subclass overrides it, or one of the
        three methods that it calls.

        Args:
            predictions: As in `update`.
            iou_type: "bbox", "segm" or "keypoints".

        Returns:
            A dict for each detection.

        Raises:
            InputError: `iou_type` is unknown, or the batch is malformed.

        >>> batch = {7: {"boxes": [[1, 1, 9, 9]], "scores": [0.9], "labels": [2]}}
        >>> CocoEvaluator(COCO(), ["bbox"]).prepare(batch, "bbox")
        [{'image_id': 7, 'category_id': 2, 'bbox': [1.0, 1.0, 8.0, 8.0], 'score': 0.9}]
        """
        check_choice(iou_type, "iou_type", _PREPARE_METHODS)
        return getattr(self, _PREPARE_METHODS[iou_type])(predictions)

    def prepare_for_coco_detection(self, predictions: Predictions) -> list[JsonObject]:
        """Do the work of `prepare` for boxes."""
        return _as_detections(self._read(predictions, "bbox"), "bbox").to_records()

    def prepare_for_coco_segmentation(self, predictions: Predictions) -> list[JsonObject]:
        """Do the work of `prepare` for masks."""
        return _as_detections(self._read(predictions, "segm"), "segm").to_records()

    def prepare_for_coco_keypoint(self, predictions: Predictions) -> list[JsonObject]:
        """Do the work of `prepare` for poses."""
        return _as_detections(self._read(predictions, "keypoints"), "keypoints").to_records()

    # The evaluator of the faster-coco-eval drop-in overrides the next two.

    def _new_evaluation(self, truth: COCO, iou_type: str) -> COCOeval:
        evaluation = COCOeval(truth, iouType=iou_type)
        evaluation.params.useCats = int(self.useCats)
        return evaluation

    def _has_other_ranks(self) -> bool:
        return has_other_ranks(None)

    def _start(self) -> None:
        truth = _as_drop_in(self.coco_gt)
        self.coco_eval = {name: self._new_evaluation(truth, name) for name in self.iou_types}
        self.img_ids = []
        self._kept = {name: {} for name in self.iou_types}
        self._is_matched = False

    def _overrides_prepare(self, iou_type: str) -> bool:
        """Return whether a subclass or a patch converts the predictions in its own way."""
        return any(
            getattr(getattr(self, name), "__func__", None) is not _ORIGINAL_METHODS[name]
            for name in ("prepare", _PREPARE_METHODS[iou_type])
        )

    def _copy_batch(self, predictions: Predictions, iou_type: str) -> _Kept:
        if not self._overrides_prepare(iou_type):
            return self._read(predictions, iou_type)
        records_by_image: _Kept = {column_id(image_id): [] for image_id in predictions}
        for record in self.prepare(predictions, iou_type):
            records_by_image.setdefault(column_id(record["image_id"]), []).append(record)
        return records_by_image

    def _read(self, predictions: Predictions, iou_type: str) -> dict[Id, Fields]:
        """Check and copy the arrays of each image. One without detections gets an empty dict."""
        points = 0
        if iou_type == "keypoints":
            params = self.coco_eval[iou_type].params if iou_type in self._kept else Params(iou_type)
            points = len(params.kpt_oks_sigmas)
        reader = BatchReader("xyxy", [iou_type], points)
        images = {}
        for key, prediction in predictions.items():
            image_id = column_id(key)
            try:
                images[image_id] = _read_image(prediction, iou_type, reader)
            except InputError as error:
                raise InputError(f"predictions[{image_id!r}]: {error}") from None
        return images

    def _match(self, kept: Mapping[str, _Kept]) -> None:
        for iou_type, evaluation in self.coco_eval.items():
            images, truth = kept[iou_type], evaluation.cocoGt
            assert truth is not None
            evaluation.params.imgIds = list(images)
            with silenced():
                if self._overrides_prepare(iou_type):
                    evaluation.cocoDt = COCO.loadRes(truth, list(chain(*images.values())))
                else:
                    evaluation.cocoDt = Results(truth, _as_detections(images, iou_type))
                evaluation.evaluate()
        self._is_matched = True


_ORIGINAL_METHODS = dict(vars(CocoEvaluator))


def _as_drop_in(coco: Any) -> COCO:
    """Wrap the tables of another library's `COCO`, so that the engine reads them directly.

    Any other object may have its own queries, and is read through them.
    """
    if type(coco).__module__ not in ("pycocotools.coco", "faster_coco_eval.core.coco"):
        return coco
    wrapper = COCO()
    for name in TABLES:
        setattr(wrapper, name, getattr(coco, name))
    return wrapper


def _read_image(prediction: Any, iou_type: str, reader: BatchReader) -> Fields:
    if not hasattr(prediction, "get"):
        raise InputError(f"a prediction must be a dict, got {type(prediction).__name__}")
    if not prediction:
        return {}
    # Only one shape is passed on, because the original sizes a mask or a pose without its box.
    shape_key = _SHAPE_KEYS[iou_type]
    arrays = {key: prediction.get(key) for key in ("labels", "scores", shape_key)}
    shapes = arrays[shape_key]
    if iou_type == "segm" and shapes is not None:
        # A tensor is compared on its device, from which booleans are the quickest to copy.
        pixels = shapes if _is_tensor(shapes) else as_array(shapes, "masks")
        arrays["masks"] = pixels > _MASK_THRESHOLD
    fields = reader.read_detections(arrays)

    if iou_type == "bbox" and _is_tensor(shapes) and shapes.element_size() == 2:
        # The reader widens half precision. The original rounds widths and heights to it.
        fields["bbox"] = as_floats(shapes.new_tensor(fields["bbox"]), "boxes")
    return fields if len(fields["score"]) else {}


def _is_tensor(value: object) -> bool:
    return hasattr(value, "detach")


def _add_new_images(kept: _Kept, images: _Kept) -> None:
    for image_id, detections in images.items():
        kept.setdefault(image_id, detections)


def _as_detections(images: Mapping[Id, Fields], iou_type: str) -> Detections:
    with_detections = {image_id: fields for image_id, fields in images.items() if fields}
    return Detections(iou_type, list(with_detections), list(with_detections.values()))
