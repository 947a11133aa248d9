"""Data that no caller has seen as dicts yet.

Sealed data is a private copy of its source, with columns to evaluate it from. Opening it builds
pycocotools' tables. Anyone may edit those, so the columns are dropped for good.
"""

import contextlib
import json
import os
import stat
import threading
import weakref
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from boxscore._arrays import Array
from boxscore._core import indexing, reading, snapshots
from boxscore.cocoapi._columns import Columns
from boxscore.detection.dataset import Dataset
from boxscore.detection.formats.coco import load_coco
from boxscore.detection.formats.fields import SHAPES
from boxscore.errors import InputError

INDEXES = ("anns", "imgs", "cats", "imgToAnns", "catToImgs")
TABLES = ("dataset", *INDEXES)

_lock = threading.RLock()
_files: "weakref.WeakSet[SealedFile]" = weakref.WeakSet()


class MismatchError(InputError, AssertionError):
    """Bad input for which pycocotools fails an assertion, which scripts catch."""


class Sealed:
    tables: dict[str, Any] | None = None

    def open(self) -> dict[str, Any]:
        with _lock:
            if self.tables is None:
                self._open()
            assert self.tables is not None
            return self.tables

    def columns(self, iou_type: str) -> Columns | None:
        """None if only the dicts can tell."""
        with _lock:
            return self._columns(iou_type) if self.tables is None else None

    def _publish(self, dataset: dict[str, Any]) -> None:
        self.__dict__ = {"tables": {"dataset": dataset, **make_indexes(dataset)}}

    def _open(self) -> None:
        raise NotImplementedError

    def _columns(self, iou_type: str) -> Columns | None:
        raise NotImplementedError


class SealedFile(Sealed):
    """Ground truth."""

    def __new__(cls, *_: Any) -> "SealedFile":
        sealed = super().__new__(cls)
        with _lock:
            _files.add(sealed)
        return sealed

    def __init__(self, content: Array, name: str) -> None:
        self.content, self.name = content, name
        # Polygons are most of a file, and are read only if masks are evaluated.
        dataset = self._read("bbox", "keypoints")
        if dataset.images is None or dataset.categories is None:
            raise InputError(f"{name} lists no images or no categories")
        self.image_ids = dict.fromkeys(dataset.images.ids("id").values)
        self.category_ids = [category["id"] for category in dataset.categories]
        self._by_need_of_masks = {False: Columns(dataset.annotations, dataset.images)}

    def _read(self, *shapes: str) -> Dataset:
        dataset = load_coco(self.content, self.name, (*shapes, "id"))
        if "id" not in dataset.annotations:  # as when it was read again for want of boxes
            return load_coco(self.content, self.name, (*SHAPES, "id"))
        return dataset

    def _columns(self, iou_type: str) -> Columns:
        needs_masks = iou_type == "segm"
        if needs_masks not in self._by_need_of_masks:
            dataset = self._read("segmentation")
            self._by_need_of_masks[needs_masks] = Columns(dataset.annotations, dataset.images)
        return self._by_need_of_masks[needs_masks]

    def _open(self) -> None:
        text = decode(self.content, self.name)
        # Only one copy of a large file stays in memory while its dicts are built.
        self._by_need_of_masks.clear()
        del self.content
        try:
            self._publish(parse(text, self.name))
        except BaseException:
            SealedFile.__init__(self, np.frombuffer(text.encode(), np.uint8), self.name)
            raise


def _open_files_before_fork() -> None:
    """Or else each worker of a data loader would build the dicts anew, in every epoch."""
    _lock.acquire()
    for sealed in [*_files]:
        # A fault is reported to whoever touches the dicts.
        with contextlib.suppress(InputError, AttributeError):
            sealed.open()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_open_files_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def read_file(path: Any) -> Array:
    with open(path, "rb") as stream:
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode):
            return snapshots.read_file(stream.fileno(), status.st_size)
        return np.frombuffer(stream.read(), np.uint8)


def decode(content: Array, name: str) -> str:
    try:
        return str(content.data, "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: must be saved as UTF-8: {error}") from None


def parse(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: invalid JSON: {error}") from None


def read_sections(content: Array, name: str, keys: set[str]) -> dict[str, Any]:
    """Parse some sections of a file, and pass over the others."""
    texts = reading.read_json(content.data, {"": {}}, keys)
    return {key: parse(decode(np.frombuffer(texts[key], np.uint8), name), name) for key in texts}


def make_indexes(dataset: Mapping[str, Any]) -> dict[str, Any]:
    by_id: dict[Any, Any] = {}
    by_image: dict[Any, list[Any]] = defaultdict(list)
    by_category: dict[Any, list[Any]] = defaultdict(list)
    try:
        annotations = dataset.get("annotations", ())
        indexing.index(
            annotations, by_id, by_image, by_category if "categories" in dataset else None
        )
        images, categories = (
            {record["id"]: record for record in dataset.get(section, ())}
            for section in ("images", "categories")
        )
    except KeyError as error:
        raise _missing_field(dataset, error.args[0]) from None
    return dict(zip(INDEXES, (by_id, images, categories, by_image, by_category), strict=True))


def _missing_field(dataset: Mapping[str, Any], name: str) -> InputError:
    section, row = next(
        (section, row)
        for section in ("annotations", "images", "categories")
        for row, record in enumerate(dataset.get(section, ()))
        if name not in record
    )
    return InputError(f"dataset: {section}[{row}]: the field {name} is missing")
