"""`MeanAveragePrecision` as a `torchmetrics.Metric`, to import in place of torchmetrics' own."""

import contextlib
import copy
import io
import json
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import rank_zero_warn
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import masks
from boxscore._utils.arrays import to_numpy
from boxscore._utils.distributed import ProcessGroup, has_other_ranks
from boxscore._utils.errors import InputError, check_choice, warn
from boxscore._utils.repeats import Repeats
from boxscore.cocoapi.coco import COCO
from boxscore.detection.streaming.batches import EncodedMasks, Fields, ImageDict, ImageRecords
from boxscore.detection.streaming.datasets import JoinedFields, as_datasets
from boxscore.detection.streaming.images import in_dataset_order, without_repeats
from boxscore.detection.streaming.scoring import Figures, Scorer
from boxscore.detection.streaming.tensors import TensorLists, TensorReader

__all__ = ["MeanAveragePrecision"]


class _State:
    """One of torchmetrics' states: the list `field` of the metric's `TensorLists` named `owner`."""

    def __init__(self, owner: str, field: str) -> None:
        self._owner, self._field = owner, field

    def __get__(self, metric: Metric | None, _: type) -> Any:
        return self if metric is None else getattr(metric, self._owner)[self._field]

    def __set__(self, metric: Metric, entries: list[Any]) -> None:
        getattr(metric, self._owner)[self._field] = entries


class MeanAveragePrecision(Metric):  # type: ignore[misc, unused-ignore]
    """COCO's average precision and recall, with the interface and the figures of torchmetrics.

    The first nine arguments are those of `boxscore.MeanAveragePrecision`, and each is also an
    attribute. `iou_type` is "bbox", "segm" or both. The default thresholds are the float32 grids
    of torchmetrics. The state stays on the CPU, wherever the metric is moved.

    Args:
        drop_repeats: Across ranks, leave out the padding of `DistributedSampler`, and ranks that
            hold the same images as another. The attribute `dropped_repeats` then records them.
        **kwargs: The options of every `torchmetrics.Metric`, such as `sync_on_compute`.

    Raises:
        InputError: If an option is invalid. It is a `ValueError`.

    >>> box, label = torch.tensor([[0.0, 0, 10, 10]]), torch.tensor([1])
    >>> preds = [{"boxes": box * 0.9, "scores": torch.tensor([0.8]), "labels": label}]
    >>> MeanAveragePrecision()(preds, [{"boxes": box, "labels": label}])["map"]
    tensor(0.7000)
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = True
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    warn_on_many_detections = True
    """Whether `update` warns of an image with more detections than the largest limit."""

    # The states have the names and the layout of torchmetrics' own, so checkpoints move between the
    # two classes.
    detection_box = _State("_detections", "bbox")
    detection_mask = _State("_detections", "segmentation")
    detection_scores = _State("_detections", "score")
    detection_labels = _State("_detections", "category_id")
    groundtruth_box = _State("_objects", "bbox")
    groundtruth_mask = _State("_objects", "segmentation")
    groundtruth_labels = _State("_objects", "category_id")
    groundtruth_crowds = _State("_objects", "iscrowd")
    groundtruth_area = _State("_objects", "area")

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        drop_repeats: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.box_format = box_format
        self.iou_type = _checked_iou_types(iou_type)
        self.iou_thresholds = _as_list(iou_thresholds) or torch.linspace(0.5, 0.95, 10).tolist()
        self.rec_thresholds = _as_list(rec_thresholds) or torch.linspace(0, 1, 101).tolist()
        self.max_detection_thresholds = sorted(_as_list(max_detection_thresholds) or [1, 10, 100])
        self.class_metrics = class_metrics
        self.extended_summary = extended_summary
        self.average = average
        self.backend = backend
        self.drop_repeats = drop_repeats
        self.dropped_repeats: Repeats | None = None
        self._scorer()  # This checks the options.

        self._detections, self._objects = TensorLists(), TensorLists()
        if "segm" in self.iou_type:
            # MetricCollection lets metrics share states that seem equal. It cannot compare masks,
            # and takes an empty list to equal any other. It stops at this state, as NaN != NaN.
            self.add_state("unshared", torch.tensor(torch.nan))
            del self._reductions["unshared"]  # Ranks have no need to exchange it.
        for name in _STATES:
            self.add_state(name, [])

    def update(self, preds: Sequence[ImageDict], target: Sequence[ImageDict]) -> None:
        """Add a batch: two lists with a dict of tensors for each image.

        As in torchmetrics, boxes and masks are copied, but the other tensors are kept as they are.

        Args:
            preds: Each holds `boxes` (N, 4) or `masks` (N, H, W), `scores` (N,) and `labels` (N,).
            target: Each holds the same without `scores`, and may hold `iscrowd` and `area` (N,).

        Raises:
            InputError: If a key is missing or a shape is wrong. The metric is then unchanged.

        >>> metric = MeanAveragePrecision()
        >>> nothing = dict.fromkeys(["boxes", "scores", "labels"], torch.tensor([]))
        >>> metric.update([nothing], [nothing])
        >>> len(metric.detection_labels)
        1
        """
        images = TensorReader(self.box_format, self.iou_type).read(preds, target)
        most_detections = 0
        for image in images:
            self._detections.append(image.detections, self.box_format)
            self._objects.append(image.objects, self.box_format)
            most_detections = max(most_detections, image.detections["score"].numel())

        limit = self.max_detection_thresholds[-1]
        if most_detections > limit and self.warn_on_many_detections:
            rank_zero_warn(
                f"Encountered more than {limit} detections in a single image. Only the best "
                f"{limit} of each class are scored. Raise max_detection_thresholds to score more, "
                "or set warn_on_many_detections to False to silence this",
                UserWarning,
            )

    def compute(self) -> Figures:
        """Score all batches so far, on all ranks unless `sync_on_compute` is false.

        Returns:
            The keys of torchmetrics, with tensors on the CPU. An undefined figure is -1.

        Raises:
            InputError: If a label is not a whole number, or a true box or area is not finite.

        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": torch.tensor([[0, 0, 9, 9]]), "labels": torch.tensor([1])}
        >>> metric.update([{**image, "scores": torch.tensor([0.9])}], [image])
        >>> metric.compute()["map"]
        tensor(1.)
        """
        detections, objects = self._detections.joined(), self._objects.joined()
        if tuple(self.iou_type) == ("segm",):
            _warn_of_images_without_objects(detections, objects)
        image_ids = range(len(objects.counts))
        figures = self._scorer().figures(as_datasets(image_ids, detections, objects))
        if not image_ids:  # torchmetrics then gives only the summary.
            details = ("per_class", "ious", "precision", "recall", "scores")
            figures = {key: value for key, value in figures.items() if not key.endswith(details)}
        return {key: _as_output(key, value) for key, value in figures.items()}

    def merge_state(self, incoming_state: Metric | Mapping[str, Sequence[object]]) -> None:
        """Add the images of another metric, after those of this one.

        Args:
            incoming_state: A metric with the same `iou_type`, or its `metric_state`.

        Raises:
            InputError: If it has other states or other IoU types.

        >>> metric, other = MeanAveragePrecision(), MeanAveragePrecision()
        >>> image = {"boxes": torch.tensor([[0, 0, 9, 9]]), "labels": torch.tensor([1])}
        >>> other.update([{**image, "scores": torch.tensor([0.9])}], [image])
        >>> metric.merge_state(other)
        >>> metric.compute()["map"]
        tensor(1.)
        """
        states: object = getattr(incoming_state, "metric_state", incoming_state)
        if not isinstance(states, Mapping) or not all(name in states for name in _STATES):
            raise InputError(
                "incoming_state must be a MeanAveragePrecision or its metric_state, "
                f"got {type(incoming_state).__name__}"
            )
        for iou_type, name in ("bbox", "detection_box"), ("segm", "detection_mask"):
            if states["detection_labels"] and bool(states[name]) != (iou_type in self.iou_type):
                raise InputError(f"incoming_state must have the iou_type {self.iou_type}")
        for name in _STATES:
            getattr(self, name).extend(states[name])
        self._computed = None
        self._update_count += 1

    def plot(self, val: Figures | Sequence[Figures] | None = None, ax: Any = None) -> Any:
        """Plot one result or a series of them with matplotlib.

        Args:
            val: What `compute` returned, or a list of such results; by default it is called.
            ax: The axes to draw on; by default new ones.

        Returns:
            The figure and the axes.

        >>> figure, axes = MeanAveragePrecision().plot({"map": torch.tensor(0.4)})
        """
        return self._plot(val, ax)

    def tm_to_coco(self, name: str = "tm_map_input") -> None:
        """Write this rank's images as two COCO files, which number them from 0.

        Args:
            name: The start of the paths, which end in "_preds.json" and "_target.json".

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     MeanAveragePrecision().tm_to_coco(f"{folder}/epoch1")
        """
        images = self._images()
        results = _coco_records(image.detections for image in images)
        annotations = _coco_records(image.objects for image in images)
        labels = sorted({record["category_id"] for record in results + annotations})
        truth = {
            "info": {},
            "images": [_coco_image(number, image) for number, image in enumerate(images)],
            "annotations": annotations,
            "categories": [{"id": label, "name": str(label)} for label in labels],
        }
        Path(f"{name}_preds.json").write_text(json.dumps(results))
        Path(f"{name}_target.json").write_text(json.dumps(truth))

    @staticmethod
    def coco_to_tm(
        coco_preds: str,
        coco_target: str,
        iou_type: str | Sequence[str] = ("bbox",),
        backend: str = "pycocotools",
    ) -> tuple[list[dict[str, Tensor]], list[dict[str, Tensor]]]:
        """Read two COCO files as the arguments of `update`, with boxes as xywh.

        Args:
            coco_preds: The path of the results.
            coco_target: The path of the ground truth.
            iou_type: The shapes to read: "bbox", "segm" or both.
            backend: It has no effect.

        Returns:
            `preds` and `target`. The images come in the order of their first objects, as in
            torchmetrics, and then come those that have only detections.

        Raises:
            InputError: If the results are of images that the ground truth lacks.

        >>> import tempfile
        >>> metric = MeanAveragePrecision()
        >>> image = {"boxes": torch.tensor([[1, 1, 9, 9]]), "labels": torch.tensor([1])}
        >>> metric.update([{**image, "scores": torch.tensor([0.9])}], [image])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     metric.tm_to_coco(f"{folder}/a")
        ...     preds, _ = metric.coco_to_tm(f"{folder}/a_preds.json", f"{folder}/a_target.json")
        >>> preds[0]["boxes"]
        tensor([[1., 1., 8., 8.]])
        """
        iou_types = _checked_iou_types(iou_type)
        with contextlib.redirect_stdout(io.StringIO()):
            truth = COCO(coco_target)
            results = truth.loadRes(coco_preds)
        records = truth.dataset["annotations"] + results.dataset["annotations"]
        preds, target = [], []
        for image_id in dict.fromkeys(record["image_id"] for record in records):
            detections, objects = results.imgToAnns[image_id], truth.imgToAnns[image_id]
            preds.append(_image_dict(truth, detections, ("scores", "labels"), iou_types))
            target.append(_image_dict(truth, objects, ("labels", "iscrowd", "area"), iou_types))
        return preds, target

    def _scorer(self) -> Scorer:
        """Apply the options as they are now, since users may assign to them."""
        return Scorer(
            self.box_format,
            self.iou_type,
            self.iou_thresholds,
            self.rec_thresholds,
            self.max_detection_thresholds,
            self.class_metrics,
            self.extended_summary,
            self.average,
            self.backend,
        )

    def _images(self) -> list[ImageRecords]:
        """Return each image with numpy arrays."""
        pairs = zip(self._detections.by_image(), self._objects.by_image(), strict=True)
        return [ImageRecords(None, detections, objects) for detections, objects in pairs]

    # The hooks of `Metric`.

    def _sync_dist(
        self,
        dist_sync_fn: Callable[..., list[Tensor]] = gather_all_tensors,
        process_group: ProcessGroup | None = None,
    ) -> None:
        """Replace the states with the images of all ranks, which may have unequal shares."""
        group = process_group or self.process_group
        ranks = _gather(self._images(), dist_sync_fn, group, self.device)
        if self.drop_repeats:
            ranks, self.dropped_repeats = without_repeats(ranks)
        images = in_dataset_order(ranks)

        # With our lists empty, torchmetrics gathers only the states that a subclass has added.
        self._detections, self._objects = TensorLists(), TensorLists()
        super()._sync_dist(dist_sync_fn, process_group)
        self._detections = TensorLists.from_arrays(image.detections for image in images)
        self._objects = TensorLists.from_arrays(image.objects for image in images)

    def _copy_state_dict(self) -> dict[str, Any]:
        """Copy the lists but not their entries, which never change. Every `forward` does this."""
        return {name: copy.copy(state) for name, state in self.metric_state.items()}

    def _apply(self, fn: Callable[[Tensor], Tensor], exclude_state: Sequence[str] = ()) -> Metric:
        """Move the metric to a device or a dtype, but leave the images as they are."""
        return super()._apply(fn, exclude_state=(*exclude_state, *_STATES))

    def _move_list_states_to_cpu(self) -> None:
        """Do nothing for `compute_on_cpu`, since the images are there already."""


_STATES = tuple(
    name for name, value in vars(MeanAveragePrecision).items() if isinstance(value, _State)
)


def _checked_iou_types(iou_type: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(iou_type) if isinstance(iou_type, list | tuple) else (iou_type,)
    for name in names:
        check_choice(name, "iou_type", ("bbox", "segm"))
    return tuple(map(str, names))


def _as_list(option: object) -> list[Any]:
    return [] if option is None else np.atleast_1d(to_numpy(option)).tolist()


def _gather(
    images: list[ImageRecords],
    gather_tensors: Callable[..., list[Tensor]],
    group: ProcessGroup | None,
    device: torch.device,
) -> list[list[ImageRecords]]:
    """Return the images of each rank. They travel as one tensor, which any back end can carry."""
    distributed = torch.distributed
    if device.type == "cpu" and has_other_ranks(group) and distributed.get_backend(group) == "nccl":
        device = torch.device("cuda")  # The metric was never moved, but NCCL needs a GPU.
    with torch.inference_mode(False):  # gloo's threads may not write to inference tensors.
        message = torch.frombuffer(bytearray(pickle.dumps(images)), dtype=torch.uint8)
        messages = gather_tensors(message.to(device), group=group)
    return [pickle.loads(to_numpy(each).tobytes()) for each in messages]


def _warn_of_images_without_objects(detections: JoinedFields, objects: JoinedFields) -> None:
    """Say so where a correction of torchmetrics may change the figures."""
    if objects.counts.any() and detections.counts[objects.counts == 0].any():
        warn(
            "masks were predicted in images without objects. They count as false positives, as in "
            "COCO, so the figures may be lower than those of torchmetrics, which leaves them out"
        )


def _as_output(key: str, value: Any) -> Any:
    """Give a figure the type that it has in torchmetrics."""
    if key.endswith("ious"):
        return {
            group: torch.from_numpy(ious.astype(np.float32)) if ious.size else []
            for group, ious in value.items()
        }
    keeps_dtype = key.endswith(("classes", "precision", "recall", "scores"))
    return torch.from_numpy(np.asarray(value, None if keeps_dtype else np.float32))


# COCO files.

_COCO_FIELDS = {
    "boxes": ("bbox", torch.float32),
    "scores": ("score", torch.float32),
    "labels": ("category_id", torch.int32),
    "iscrowd": ("iscrowd", torch.int32),
    "area": ("area", torch.float32),
}
"""For each key of an image's dict, the field of a COCO record and the dtype of the tensor."""


def _image_dict(
    coco: COCO, records: Sequence[dict[str, Any]], keys: Sequence[str], iou_types: Sequence[str]
) -> dict[str, Tensor]:
    """Convert the COCO records of one image to tensors."""
    if "bbox" in iou_types:
        keys = [*keys, "boxes"]
    image = {}
    for key in keys:
        field, dtype = _COCO_FIELDS[key]
        image[key] = torch.tensor([record.get(field, 0) for record in records], dtype=dtype)
    if "segm" in iou_types:
        pixels = np.array([coco.annToMask(record) for record in records], np.uint8)
        image["masks"] = torch.from_numpy(pixels)
    return image


def _coco_image(number: int, image: ImageRecords) -> dict[str, int]:
    """Return an image's record, with its size if it has a mask."""
    for fields in image.objects, image.detections:
        encoded = fields.get("segmentation", EncodedMasks())
        if encoded.counts:
            height, width = encoded.size
            return {"id": number, "height": height, "width": width}
    return {"id": number}


def _coco_records(images: Iterable[Fields]) -> list[dict[str, Any]]:
    """Convert the detections or the objects of all images to COCO records."""
    records: list[dict[str, Any]] = []
    for number, fields in enumerate(images):
        columns = {
            field: _rles(value) if field == "segmentation" else value.tolist()
            for field, value in fields.items()
        }
        for row in range(len(fields["category_id"])):
            record: dict[str, Any] = {"id": len(records) + 1, "image_id": number, "iscrowd": 0}
            record |= {field: column[row] for field, column in columns.items()}
            if record.get("area", 0) <= 0:
                record["area"] = _area(record)
            records.append(record)
    return records


def _rles(encoded: EncodedMasks) -> list[dict[str, object]]:
    """Return the masks as JSON can hold them. One that was not finite becomes empty."""
    height, width = encoded.size
    return [
        {"size": [height, width], "counts": counts.decode() if counts else [height * width]}
        for counts in encoded.counts
    ]


def _area(record: Mapping[str, Any]) -> float:
    if "segmentation" in record:
        return int(masks.area(record["segmentation"]))
    _, _, width, height = record["bbox"]
    return width * height
