"""Keep images as torchmetrics does: in a list for each field, with a tensor for each image.

Each call into torch costs about as much as matching ten detections. So an update only checks shapes
and copies boxes. Values are checked, and boxes converted, once all images have been joined.

This module imports torch, and only `integrations.torchmetrics` imports it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from boxscore._utils.arrays import Array, as_floats, as_integers, to_numpy
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Lists
from boxscore.detection.streaming.batches import (
    BatchReader,
    EncodedMasks,
    Fields,
    ImageDict,
    as_xywh,
    read_masks,
    required,
    with_shape,
)
from boxscore.detection.streaming.datasets import JoinedFields


class TensorReader(BatchReader):
    """Reads boxes and masks into CPU tensors and run lengths. Boxes keep their format."""

    def read_detections(self, image: ImageDict) -> Fields:
        labels = _read_tensor(image, "labels")
        count = labels.numel()
        fields = {"category_id": labels, "score": _read_tensor(image, "scores", (count,))}
        self._add_shapes(fields, image, count, is_truth=False)
        return fields

    def read_objects(self, image: ImageDict) -> Fields:
        labels = _read_tensor(image, "labels")
        count = labels.numel()
        fields = {"category_id": labels}
        for key in "iscrowd", "area":
            if image.get(key) is None:
                fields[key] = torch.from_numpy(np.zeros(count, np.int64))
            else:
                fields[key] = _read_tensor(image, key, (count,))
        self._add_shapes(fields, image, count, is_truth=True)
        return fields

    def _add_shapes(self, fields: Fields, image: ImageDict, count: int, is_truth: bool) -> None:
        if self._with_boxes:
            fields["bbox"] = _read_tensor(image, "boxes", (count, 4)).clone()
        if self._with_masks:
            fields["segmentation"] = read_masks(required(image, "masks"), count, is_truth)

    def _read_id(self, given: object) -> None:
        """Pass over `image_id`, as torchmetrics does, so that tied scores rank as they do there."""


class TensorLists:
    """The detections or the objects of all images, by field.

    Each field is a list with an entry for each image: a tensor or, for masks, a tuple with the size
    and the run lengths of each. Boxes are xywh, and are converted only when they are asked for.
    """

    def __init__(self) -> None:
        self._lists: defaultdict[str, list[Any]] = defaultdict(list)
        self._unconverted_boxes: list[Tensor] = []  # They follow those in `_lists`.
        self._box_format = "xywh"

    @classmethod
    def from_arrays(cls, images: Iterable[Fields]) -> "TensorLists":
        """Undo `by_image`."""
        lists = cls()
        for fields in images:
            tensors = {
                field: value if field == "segmentation" else torch.from_numpy(value)
                for field, value in fields.items()
            }
            lists.append(tensors, "xywh")
        return lists

    def __getitem__(self, field: str) -> list[Any]:
        if field == "bbox":
            self._convert_boxes()
        return self._lists[field]

    def __setitem__(self, field: str, entries: list[Any]) -> None:
        if field == "bbox":
            self._unconverted_boxes = []
        self._lists[field] = entries

    def append(self, fields: Fields, box_format: str) -> None:
        """Add one image, as `TensorReader` gives it."""
        if box_format != self._box_format:
            self._convert_boxes()
            self._box_format = box_format
        for field, value in fields.items():
            if field == "bbox":
                self._unconverted_boxes.append(value)
            elif field == "segmentation":
                self._lists[field].append(tuple((value.size, each) for each in value.counts))
            else:
                self._lists[field].append(value)

    def joined(self) -> JoinedFields:
        """Concatenate all images.

        Raises:
            InputError: A label is not a whole number.
        """
        counts = list(map(Tensor.numel, self._lists["category_id"]))
        labels = as_integers(_concatenate(self._lists["category_id"], counts), "labels")
        numbers = {}
        for field in "score", "iscrowd", "area":
            if self._lists[field]:
                values = as_floats(_concatenate(self._lists[field], counts), field)
                numbers[field] = Lists.from_rows(values.astype(np.float64).reshape(-1, 1))
        if self._lists["bbox"] or self._unconverted_boxes:
            converted = len(self._lists["bbox"])
            earlier = _joined_xywh(self._lists["bbox"], counts[:converted], "xywh")
            later = _joined_xywh(self._unconverted_boxes, counts[converted:], self._box_format)
            numbers["bbox"] = Lists.from_rows(np.concatenate([earlier, later], dtype=np.float64))
        masks = [_encoded_masks(pairs) for pairs in self._lists["segmentation"]]
        return JoinedFields(
            np.array(counts, np.int64), np.asarray(labels, np.int64), numbers, masks
        )

    def by_image(self) -> Iterator[Fields]:
        """Yield each image as `BatchReader` would give it, with numpy arrays."""
        self._convert_boxes()
        filled = {field: entries for field, entries in self._lists.items() if entries}
        for entries in zip(*filled.values(), strict=True):
            yield {
                field: _as_array(field, each) for field, each in zip(filled, entries, strict=True)
            }

    def _convert_boxes(self) -> None:
        if not self._unconverted_boxes:
            return
        counts = [each.shape[0] for each in self._unconverted_boxes]
        boxes = _joined_xywh(self._unconverted_boxes, counts, self._box_format)
        bounds = pairwise(accumulate(counts, initial=0))
        self._lists["bbox"] += [torch.from_numpy(boxes[start:end]) for start, end in bounds]
        self._unconverted_boxes = []


def _read_tensor(image: ImageDict, key: str, shape: tuple[int, ...] | None = None) -> Tensor:
    """Return a tensor on the CPU and without gradients. It must have `shape`, or else one axis."""
    tensor = image.get(key)
    if not isinstance(tensor, Tensor):
        raise InputError(f"{key} must be a tensor, got {type(required(image, key)).__name__}")
    if tensor.requires_grad:
        tensor = tensor.detach()
    if not tensor.is_cpu:
        tensor = tensor.cpu()
    return with_shape(tensor, key, shape or (tensor.numel(),))


def _concatenate(tensors: Sequence[Tensor], counts: Sequence[int]) -> Tensor:
    """Join the images' tensors. Empty ones are left out, as they may have any shape and dtype."""
    filled = list(compress(tensors, counts))
    return torch.cat(filled) if filled else torch.empty(0, device="cpu")


def _joined_xywh(tensors: Sequence[Tensor], counts: Sequence[int], box_format: str) -> Array:
    given = _concatenate(tensors, counts)
    boxes = as_xywh(as_floats(given, "boxes").reshape(-1, 4), box_format)
    # torchmetrics subtracts corners in their own precision, so the sides are rounded to that.
    if box_format == "xyxy" and given.dtype in (torch.float16, torch.bfloat16):
        return as_floats(torch.from_numpy(boxes).to(given.dtype), "boxes")
    return boxes


def _encoded_masks(pairs: Sequence[tuple[tuple[int, int], bytes | None]]) -> EncodedMasks:
    if not pairs:
        return EncodedMasks()
    sizes, counts = zip(*pairs, strict=True)
    return EncodedMasks(sizes[0], counts)


def _as_array(field: str, entry: Any) -> Array | EncodedMasks:
    if field == "segmentation":
        return _encoded_masks(entry)
    if field == "bbox":  # torchmetrics' checkpoints may give no boxes the shape (1, 0).
        return to_numpy(entry).reshape(-1, 4)
    return as_integers(entry, "labels") if field == "category_id" else to_numpy(entry)
