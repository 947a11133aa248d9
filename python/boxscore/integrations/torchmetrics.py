"""`MeanAveragePrecision` as a `torchmetrics.Metric`, to import in place of torchmetrics' own."""

import contextlib
import copy
import io
import json
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import rank_zero_warn
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import masks
from boxscore._utils.arrays import Array, as_floats, as_integers, to_numpy
from boxscore._utils.distributed import ProcessGroup
from boxscore._utils.errors import InputError, check_choice, warn
from boxscore._utils.repeats import Repeats
from boxscore.cocoapi.coco import COCO
from boxscore.detection.data.columns import Lists
from boxscore.detection.streaming.batches import (
    EncodedMasks,
    Fields,
    ImageDict,
    ImageRecords,
    as_xywh,
    check_batch,
    check_same_size,
    read_masks,
    required,
    with_shape,
)
from boxscore.detection.streaming.datasets import JoinedFields, as_datasets
from boxscore.detection.streaming.images import in_dataset_order, without_repeats
from boxscore.detection.streaming.scoring import Figures, Scorer

__all__ = ["MeanAveragePrecision"]

_DETECTION_STATES = {
    "bbox": "detection_box",
    "segmentation": "detection_mask",
    "score": "detection_scores",
    "category_id": "detection_labels",
}
_OBJECT_STATES = {
    "bbox": "groundtruth_box",
    "segmentation": "groundtruth_mask",
    "category_id": "groundtruth_labels",
    "iscrowd": "groundtruth_crowds",
    "area": "groundtruth_area",
}
_STATES = (*_DETECTION_STATES.values(), *_OBJECT_STATES.values())
"""The states have the names and the layout of torchmetrics' own, so checkpoints move between the
two. Each is a list with an entry for each image: a tensor, or a (size, counts) pair for each mask.
"""

_ZERO_BY_DEFAULT = ("iscrowd", "area")
_HALF_PRECISION = (torch.float16, torch.bfloat16)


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

        if "segm" in self.iou_type:
            # MetricCollection lets metrics share states that seem equal. It cannot compare masks,
            # and takes an empty list to equal any other. It stops at this state, as NaN != NaN.
            self.add_state("unshared", torch.tensor(torch.nan))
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
        check_batch(preds, target)
        detections = self._read(preds, "preds")
        objects = self._read(target, "target")
        if "segm" in self.iou_type:
            pairs = zip(detections["segmentation"], objects["segmentation"], strict=True)
            for index, pair in enumerate(pairs):
                check_same_size(*pair, index)

        limit = self.max_detection_thresholds[-1]
        is_over_limit = any(scores.numel() > limit for scores in detections["score"])
        if is_over_limit and self.warn_on_many_detections:
            rank_zero_warn(
                f"Encountered more than {limit} detections in a single image. Only the best "
                f"{limit} of each class are scored. Raise max_detection_thresholds to score more, "
                "or set warn_on_many_detections to False to silence this",
                UserWarning,
            )
        self._extend(_DETECTION_STATES, detections)
        self._extend(_OBJECT_STATES, objects)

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
        detections, objects = self._joined(_DETECTION_STATES), self._joined(_OBJECT_STATES)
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

    # Between the states and the streaming metric's records. `states` is one of the two tables.

    def _read(self, images: Sequence[ImageDict], source: str) -> dict[str, list[Any]]:
        """Check the shapes in "preds" or "target", and return each field's entry for each image.

        Values are checked only when `compute` has joined them, which costs far less.
        """
        labels = _read_tensors(images, source, "labels")
        counts = [tensor.numel() for tensor in labels]
        shapes = [(count,) for count in counts]
        entries: dict[str, list[Any]] = {"category_id": labels}
        if source == "preds":
            entries["score"] = _read_tensors(images, source, "scores", shapes)
        else:
            entries["iscrowd"] = _read_tensors(images, source, "iscrowd", shapes)
            entries["area"] = _read_tensors(images, source, "area", shapes)
        if "bbox" in self.iou_type:
            boxes = _read_tensors(images, source, "boxes", [(count, 4) for count in counts])
            entries["bbox"] = _as_xywh_tensors(boxes, counts, self.box_format)
        if "segm" in self.iou_type:
            entries["segmentation"] = _read_all_masks(images, source, counts)
        return entries

    def _extend(self, states: Mapping[str, str], entries: Mapping[str, list[Any]]) -> None:
        """Add the detections or the objects of some images, in the form that `_read` returns."""
        for field, values in entries.items():
            if field == "segmentation":
                values = [tuple((each.size, counts) for counts in each.counts) for each in values]
            getattr(self, states[field]).extend(values)

    def _joined(self, states: Mapping[str, str]) -> JoinedFields:
        """Concatenate the detections or the objects of all images."""
        lists = {field: getattr(self, name) for field, name in states.items()}
        counts = [labels.numel() for labels in lists["category_id"]]
        image_masks = [_encoded_masks(pairs) for pairs in lists.pop("segmentation")]
        labels = as_integers(_concatenate(lists.pop("category_id"), counts), "labels")
        numbers = {}
        for field, tensors in lists.items():
            if tensors:
                values = as_floats(_concatenate(tensors, counts), field).astype(np.float64)
                numbers[field] = Lists.from_rows(values.reshape(-1, 4 if field == "bbox" else 1))
        return JoinedFields(np.array(counts, int), labels.astype(np.int64), numbers, image_masks)

    def _images(self) -> list[ImageRecords]:
        """Return each image with numpy arrays."""

        def fields(states: Mapping[str, str], number: int) -> Fields:
            lists = {field: getattr(self, name) for field, name in states.items()}
            return {field: _as_field(field, each[number]) for field, each in lists.items() if each}

        return [
            ImageRecords(None, fields(_DETECTION_STATES, number), fields(_OBJECT_STATES, number))
            for number in range(len(self.detection_labels))
        ]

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
        for name in _STATES:
            setattr(self, name, [])
        for image in in_dataset_order(ranks):
            self._extend(_DETECTION_STATES, _as_entries(image.detections))
            self._extend(_OBJECT_STATES, _as_entries(image.objects))

    def _copy_state_dict(self) -> dict[str, Any]:
        """Copy the lists but not their entries, which never change. Every `forward` does this."""
        return {name: copy.copy(state) for name, state in self.metric_state.items()}

    def _apply(self, fn: Callable[[Tensor], Tensor], exclude_state: Sequence[str] = ()) -> Metric:
        """Move the metric to a device or a dtype, but leave the images as they are."""
        return super()._apply(fn, exclude_state=(*exclude_state, *_STATES))

    def _move_list_states_to_cpu(self) -> None:
        """Do nothing for `compute_on_cpu`, since the images are there already."""


def _read_tensors(
    images: Sequence[ImageDict],
    source: str,
    key: str,
    shapes: Sequence[tuple[int, ...]] | None = None,
) -> list[Tensor]:
    """Return each image's tensor on the CPU. It must have its shape or, by default, one axis."""
    tensors = []
    try:
        for index, image in enumerate(images):
            if shapes and key in _ZERO_BY_DEFAULT and image.get(key) is None:
                tensors.append(torch.from_numpy(np.zeros(shapes[index], np.int64)))
                continue
            tensor = required(image, key)
            if not isinstance(tensor, Tensor):
                raise InputError(f"{key} must be a tensor, got {type(tensor).__name__}")
            if tensor.requires_grad:
                tensor = tensor.detach()
            shape = shapes[index] if shapes else (tensor.numel(),)
            tensors.append(with_shape(tensor.cpu(), key, shape))
    except InputError as error:
        raise InputError(f"{source}[{len(tensors)}]: {error}") from None
    return tensors


def _as_xywh_tensors(
    boxes: Sequence[Tensor], counts: Sequence[int], box_format: str
) -> list[Tensor]:
    """Convert the boxes of a batch all at once, and return those of each image."""
    given = _concatenate(boxes, counts)
    converted = as_xywh(as_floats(given, "boxes").reshape(-1, 4), box_format)
    bounds = pairwise(accumulate(counts, initial=0))
    tensors = [torch.from_numpy(converted[start:end]) for start, end in bounds]
    # torchmetrics subtracts corners in their own precision, so the sides are rounded to that.
    if given.dtype in _HALF_PRECISION and box_format == "xyxy":
        return [tensor.to(given.dtype) for tensor in tensors]
    return tensors


def _read_all_masks(
    images: Sequence[ImageDict], source: str, counts: Sequence[int]
) -> list[EncodedMasks]:
    encoded = []
    try:
        for image, count in zip(images, counts, strict=True):
            encoded.append(read_masks(required(image, "masks"), count, source == "target"))
    except InputError as error:
        raise InputError(f"{source}[{len(encoded)}]: {error}") from None
    return encoded


def _checked_iou_types(iou_type: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(iou_type) if isinstance(iou_type, list | tuple) else (iou_type,)
    for name in names:
        check_choice(name, "iou_type", ("bbox", "segm"))
    return tuple(map(str, names))


def _as_list(option: object) -> list[Any]:
    return [] if option is None else np.atleast_1d(to_numpy(option)).tolist()


def _concatenate(tensors: Sequence[Tensor], counts: Sequence[int]) -> Tensor:
    """Join the images' tensors. Empty ones are left out, as they may have any shape and dtype."""
    filled = [tensor for tensor, count in zip(tensors, counts, strict=True) if count]
    return torch.cat(filled) if filled else torch.empty(0, device="cpu")


def _encoded_masks(pairs: Sequence[tuple[tuple[int, int], bytes | None]]) -> EncodedMasks:
    if not pairs:
        return EncodedMasks()
    sizes, counts = zip(*pairs, strict=True)
    return EncodedMasks(sizes[0], counts)


def _as_field(field: str, entry: Any) -> Array | EncodedMasks:
    """Convert one image's entry of a state."""
    if field == "segmentation":
        return _encoded_masks(entry)
    return as_integers(entry, "labels") if field == "category_id" else to_numpy(entry)


def _as_entries(fields: Fields) -> dict[str, list[Any]]:
    """Undo `_as_field` for all fields of one image."""
    return {
        field: [value if field == "segmentation" else torch.from_numpy(value)]
        for field, value in fields.items()
    }


def _gather(
    images: list[ImageRecords],
    gather_tensors: Callable[..., list[Tensor]],
    group: ProcessGroup | None,
    device: torch.device,
) -> list[list[ImageRecords]]:
    """Return the images of each rank. They travel as one tensor, which any back end can carry."""
    distributed = torch.distributed
    is_nccl = distributed.is_initialized() and distributed.get_backend(group) == "nccl"
    if is_nccl and device.type == "cpu":  # The metric was never moved.
        device = torch.device("cuda")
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
