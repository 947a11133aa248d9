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
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from boxscore._core import reading, snapshots
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.cocoapi._columns import CocoColumns
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco import load_coco

TABLES = ("dataset", "imgs", "cats", "anns", "imgToAnns", "catToImgs")

_lock = threading.RLock()
_ground_truths: "weakref.WeakSet[Sealed]" = weakref.WeakSet()


class MismatchError(InputError, AssertionError):
    """Bad input for which pycocotools fails an assertion, which scripts catch."""


class Sealed:
    names: tuple[str, ...] = TABLES
    tables: dict[str, Any] | None = None
    """Those names and their values, once it is open."""

    def open(self) -> dict[str, Any]:
        with _lock:
            if self.tables is None:
                self.tables = self._open()
            return self.tables

    def columns(self, iou_type: str) -> CocoColumns | None:
        """None if only the dicts can tell."""
        with _lock:
            return self._columns(iou_type) if self.tables is None else None

    def _open(self) -> dict[str, Any]:
        raise NotImplementedError

    def _columns(self, iou_type: str) -> CocoColumns | None:
        return None


class _OpenedBeforeFork(Sealed):
    """Or else each worker of a data loader would build the tables anew, in every epoch."""

    def __new__(cls, *_: Any) -> Any:
        sealed = super().__new__(cls)
        with _lock:
            _ground_truths.add(sealed)
        return sealed


class SealedIndex(_OpenedBeforeFork):
    """The annotations as `createIndex` found them. Until it is open, `anns` holds just these."""

    names = ("anns", "imgToAnns", "catToImgs")

    def __init__(self, dataset: Mapping[str, Any]) -> None:
        self.records = [*dataset.get("annotations", ())]
        keys = ("id", "image_id", "category_id")[: 3 if "categories" in dataset else 2]
        self.ids, self._images, *self._categories = _fields(self.records, keys, "annotations")

    def _open(self) -> dict[str, Any]:
        by_image, by_category = defaultdict(list), defaultdict(list)
        for image, record in zip(self._images, self.records, strict=True):
            by_image[image].append(record)
        for category, image in zip(chain(*self._categories), self._images, strict=False):
            by_category[category].append(image)
        by_id = dict(zip(self.ids, self.records, strict=True))
        return {"anns": by_id, "imgToAnns": by_image, "catToImgs": by_category}


class SealedFile(_OpenedBeforeFork):
    """Ground truth."""

    def __init__(self, content: Array, name: str) -> None:
        self.content, self.name = content, name
        # Polygons are most of a file, and are read only if masks are evaluated.
        dataset = self._read("bbox", "keypoints")
        if dataset.images is None or dataset.categories is None:
            raise InputError(f"{name} lists no images or no categories")
        self.image_ids = dict.fromkeys(dataset.images.ids("id").values)
        self.category_ids = [category["id"] for category in dataset.categories]
        self._by_need_of_masks = {False: CocoColumns(dataset.annotations, dataset.images)}

    def sections(self) -> Callable[[], dict[str, Any]] | None:
        """A way to parse what results share with their ground truth, unless this is open."""
        with _lock:
            return partial(_read_sections, self.content, self.name) if self.tables is None else None

    def _read(self, *shapes: str) -> Dataset:
        return load_coco(self.content.data, self.name, (*shapes, "id"))

    def _columns(self, iou_type: str) -> CocoColumns:
        needs_masks = iou_type == "segm"
        if needs_masks not in self._by_need_of_masks:
            dataset = self._read("segmentation")
            self._by_need_of_masks[needs_masks] = CocoColumns(dataset.annotations, dataset.images)
        return self._by_need_of_masks[needs_masks]

    def _open(self) -> dict[str, Any]:
        text = decode(self.content, self.name)
        # Only one copy of a large file stays in memory while its dicts are built.
        self._by_need_of_masks.clear()
        del self.content
        try:
            return with_indexes(parse(text, self.name))
        except BaseException:
            SealedFile.__init__(self, np.frombuffer(text.encode(), np.uint8), self.name)
            raise


def _open_before_fork() -> None:
    _lock.acquire()
    for sealed in [*_ground_truths]:
        # A fault is reported to whoever touches the tables; another thread may be loading them.
        with contextlib.suppress(InputError, AttributeError):
            sealed.open()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_open_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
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


def _read_sections(content: Array, name: str) -> dict[str, Any]:
    texts = reading.read_json(content.data, {}, {"info", "images", "categories"})
    return {key: parse(decode(np.frombuffer(texts[key], np.uint8), name), name) for key in texts}


def with_indexes(dataset: Mapping[str, Any]) -> dict[str, Any]:
    return {"dataset": dataset, **index_sections(dataset), **SealedIndex(dataset).open()}


def index_sections(dataset: Mapping[str, Any]) -> dict[str, dict[Any, Any]]:
    tables = {}
    for name, section in ("imgs", "images"), ("cats", "categories"):
        records = [*dataset.get(section, ())]
        tables[name] = dict(zip(_fields(records, ("id",), section)[0], records, strict=True))
    return tables


def _fields(records: list[Any], keys: tuple[str, ...], section: str) -> list[tuple[Any, ...]]:
    try:
        return snapshots.read_fields(records, keys)
    except KeyError as error:
        key = error.args[0]
        row = next(row for row, record in enumerate(records) if key not in record)
        raise InputError(f"dataset: {section}[{row}]: the field {key} is missing") from None
    except TypeError:
        row, found = next(x for x in enumerate(records) if not isinstance(x[1], Mapping))
        raise InputError(
            f"dataset: {section}[{row}]: a record must be a dict, got {type(found).__name__}"
        ) from None
