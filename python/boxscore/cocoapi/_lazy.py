"""The tables of a `COCO`, before anyone has read them.

Lazy tables keep a private copy of their source, and columns from which to evaluate. Materializing
them builds pycocotools' dicts. A caller may then edit those, so the columns are dropped for good.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import reading, snapshots
from boxscore._utils.errors import InputError
from boxscore.cocoapi._coercion import are_regular_images, is_regular
from boxscore.cocoapi._columns import CocoColumns
from boxscore.cocoapi._snapshots import FileSnapshot, RecordSnapshot, parse_json
from boxscore.cocoapi._types import JsonObject
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.reader import load_coco

TABLES = ("dataset", "imgs", "cats", "anns", "imgToAnns", "catToImgs")

# One lock serves all instances, which are pickled. A child process must not inherit it locked.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class LazyTables:
    """Builds some of a `COCO`'s attributes, once, when they are first needed."""

    names: tuple[str, ...] = TABLES
    """The attributes that it stands for."""
    tables: dict[str, Any] | None = None
    """Their values, once they are materialized."""

    def materialize(self) -> dict[str, Any]:
        """Return the tables by name."""
        with _lock:
            if self.tables is None:
                self.tables = self._build_tables()
            return self.tables

    def columns(self, iou_type: str) -> CocoColumns | None:
        """Return the annotations as columns, or None if they must be read from the dicts."""
        with _lock:
            return self._columns(iou_type) if self.tables is None else None

    def _build_tables(self) -> dict[str, Any]:
        raise NotImplementedError

    def _columns(self, iou_type: str) -> CocoColumns | None:
        return None


class LazyIndex(LazyTables):
    """The indexes of the annotations, with the ids that `createIndex` found in them."""

    names = ("anns", "imgToAnns", "catToImgs")

    def __init__(self, dataset: Mapping[str, Any]) -> None:
        self.annotations = list(dataset.get("annotations", ()))
        self._has_categories = "categories" in dataset
        keys = ("id", "image_id", "category_id") if self._has_categories else ("id", "image_id")
        self._fields = _read_fields(self.annotations, keys, "annotations")
        self.ids = self._fields["id"]

    @cached_property
    def has_repeated_ids(self) -> bool:
        """Whether two annotations share an id."""
        return len(set(self.ids)) < len(self.ids)

    def _build_tables(self) -> dict[str, Any]:
        image_ids = self._fields["image_id"]
        by_image, by_category = defaultdict(list), defaultdict(list)
        for image_id, annotation in zip(image_ids, self.annotations, strict=True):
            by_image[image_id].append(annotation)
        if self._has_categories:
            for category_id, image_id in zip(self._fields["category_id"], image_ids, strict=True):
                by_category[category_id].append(image_id)
        by_id = dict(zip(self.ids, self.annotations, strict=True))
        return {"anns": by_id, "imgToAnns": by_image, "catToImgs": by_category}


class FileSections(NamedTuple):
    """The info, images and categories of a ground truth file, which its results share."""

    file: FileSnapshot

    def restore(self) -> JsonObject:
        """Parse the sections, and skip the annotations."""
        texts = reading.read_json(self.file.content.data, {}, {"info", "images", "categories"})
        return {
            key: FileSnapshot(self.file.name, np.frombuffer(text, np.uint8)).restore()
            for key, text in texts.items()
        }


class DictSections(NamedTuple):
    """The same sections of a `dataset`. As in pycocotools, only the images' dicts are shared."""

    info_and_categories: RecordSnapshot
    images: list[JsonObject]

    @classmethod
    def take(cls, dataset: Mapping[str, Any]) -> "DictSections":
        """Keep the sections as they are now."""
        copied = {key: dataset[key] for key in ("info", "categories") if key in dataset}
        return cls(RecordSnapshot.take([copied]), list(dataset.get("images", ())))

    def restore(self) -> JsonObject:
        """Return the sections."""
        (copied,) = self.info_and_categories.restore()
        return {**copied, "images": self.images}


class LazyFile(LazyTables):
    """A ground truth file.

    Raises:
        InputError: The file is not COCO detection data with images and categories.
    """

    extra_fields: tuple[str, ...] = ()
    """The fields of the annotations that are read beside COCO's."""

    def __init__(self, file: FileSnapshot) -> None:
        self._file = file
        # Polygons are most of a file, so they are read only if masks are evaluated.
        dataset = self._read("bbox", "keypoints", *self.extra_fields)
        if dataset.images is None or dataset.categories is None:
            raise InputError(f"{file.name} lists no images or no categories")
        self.image_ids = dict.fromkeys(dataset.images.ids("id").values)
        self.categories = dataset.categories
        self.category_ids = [category["id"] for category in dataset.categories]
        self._without_masks: CocoColumns | None = CocoColumns(dataset)
        self._with_masks: CocoColumns | None = None

    def sections(self) -> FileSections | None:
        """Return what results share with their ground truth, or None once it is materialized."""
        with _lock:
            return FileSections(self._file) if self.tables is None else None

    def _read(self, *shapes: str) -> Dataset:
        return load_coco(self._file.content.data, self._file.name, (*shapes, "id"))

    def _columns(self, iou_type: str) -> CocoColumns | None:
        if iou_type == "segm" and self._with_masks is None:
            self._with_masks = CocoColumns(self._read("segmentation"))
        columns = self._with_masks if iou_type == "segm" else self._without_masks
        assert columns is not None  # They are dropped only when the tables are materialized.
        annotations, images = columns.dataset.annotations, columns.dataset.images
        if not (
            is_regular(annotations, iou_type) and images and are_regular_images(images, iou_type)
        ):
            return None
        ids = annotations.optional_ids("id")
        has_repeated_ids = len(ids.values) < np.count_nonzero(ids.codes >= 0)
        return None if has_repeated_ids else columns

    def _build_tables(self) -> dict[str, Any]:
        name, text = self._file.name, self._file.text()
        # Only one copy of a large file stays in memory while its dicts are built.
        self._with_masks = self._without_masks = None
        del self._file
        try:
            return build_tables(parse_json(text, name))
        except BaseException:  # Such as KeyboardInterrupt, after which the caller may try again.
            LazyFile.__init__(self, FileSnapshot(name, np.frombuffer(text.encode(), np.uint8)))
            raise


def build_tables(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """Return `dataset` and its five indexes, by name."""
    return {
        "dataset": dataset,
        "imgs": index_section(dataset, "images"),
        "cats": index_section(dataset, "categories"),
        **LazyIndex(dataset).materialize(),
    }


def index_section(dataset: Mapping[str, Any], section: str) -> dict[Any, JsonObject]:
    """Return the images or the categories by id."""
    records = list(dataset.get(section, ()))
    ids = _read_fields(records, ("id",), section)["id"]
    return dict(zip(ids, records, strict=True))


def _read_fields(
    records: list[Any], keys: tuple[str, ...], section: str
) -> dict[str, tuple[Any, ...]]:
    """Return, for each key, its value in every record."""
    try:
        return dict(zip(keys, snapshots.read_fields(records, keys), strict=True))
    except KeyError as error:
        key = error.args[0]
        row = next(row for row, record in enumerate(records) if key not in record)
        cause = f"the field {key} is missing"
    except TypeError:
        row = next(row for row, record in enumerate(records) if not isinstance(record, Mapping))
        cause = f"a record must be a dict, got {type(records[row]).__name__}"
    raise InputError(f"dataset: {section}[{row}]: {cause}")
