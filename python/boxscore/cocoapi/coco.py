"""`COCO`: a dataset and its indexes, as in `pycocotools.coco`."""

import os
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import write_whole
from boxscore.cocoapi import mask as maskUtils
from boxscore.cocoapi._drawing import draw_annotations
from boxscore.cocoapi._hooks import (
    Deferred,
    Deferring,
    built,
    collection_paused,
    defer,
    has_plain_dict,
    is_replaced,
    is_untouched,
    with_hooks,
)
from boxscore.cocoapi._results import (
    Record,
    SealedResults,
    as_rle,
    records_of_rows,
    sections_of_dataset,
)
from boxscore.cocoapi._sealed import (
    TABLES,
    MismatchError,
    Sealed,
    SealedFile,
    SealedIndex,
    decode,
    index_sections,
    parse,
    read_file,
)
from boxscore.detection.formats.memory import load_from_memory


def _open(coco: "COCO", name: str) -> Any:
    sealed = coco._sealed
    if sealed is not None:
        for key, table in sealed.open().items():
            built(coco).setdefault(key, table)
        coco._sealed = None
    if name not in built(coco):
        raise AttributeError(f"{type(coco).__name__!r} object has no attribute {name!r}")
    return built(coco)[name]


@with_hooks
class COCO(Deferring):
    """Annotations, images and categories.

    A file is read once, by the constructor. `dataset` and the five indexes are built when one of
    them is first touched; from then on they alone count, with any edits.
    """

    dataset: Any = Deferred(_open)
    anns: Any = Deferred(_open)
    imgs: Any = Deferred(_open)
    cats: Any = Deferred(_open)
    imgToAnns: Any = Deferred(_open)
    catToImgs: Any = Deferred(_open)
    _sealed: Sealed | None = None

    def __init__(self, annotation_file: Any = None) -> None:
        self._sealed = None
        self.dataset, self.anns, self.imgs, self.cats = {}, {}, {}, {}
        self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
        if annotation_file is None:
            return
        print("loading annotations into memory...")
        start = time.time()
        content, name = read_file(annotation_file), os.fsdecode(annotation_file)
        sealed = None if is_replaced(self, "createIndex") else _try_to_seal(content, name)
        if sealed is None:
            text = decode(content, name)
            del content
            with collection_paused():
                self.dataset = dataset = parse(text, name)
            if not isinstance(dataset, dict):
                raise MismatchError(
                    f"{name}: annotations must be an object with images, annotations and "
                    f"categories, got a {type(dataset).__name__}. Results are read by loadRes"
                )
        print(f"Done (t={time.time() - start:0.2f}s)")
        if sealed is None:
            self.createIndex()
        else:
            _seal(self, sealed)

    def __delattr__(self, name: str) -> None:
        if name in TABLES:
            _open(self, name)
        super().__delattr__(name)

    def createIndex(self) -> None:
        """Build the indexes from `dataset`."""
        sections, sealed = index_sections(self.dataset), SealedIndex(self.dataset)
        self.imgs, self.cats = sections["imgs"], sections["cats"]
        _seal(self, sealed)

    def info(self) -> None:
        """Print the `info` section."""
        for key, value in self.dataset.get("info", {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """The ids of the annotations that pass every filter given. `areaRng` excludes its ends."""
        imgIds, catIds = _as_ids(imgIds), _as_ids(catIds)
        if len(imgIds):
            by_image = self.imgToAnns
            found: Any = chain.from_iterable(by_image.get(image, ()) for image in imgIds)
        else:
            found = self.dataset.get("annotations", ())
        if len(catIds):
            found = [record for record in found if record["category_id"] in catIds]
        if len(areaRng):
            found = [record for record in found if areaRng[0] < record["area"] < areaRng[1]]
        if iscrowd is not None:
            found = [record for record in found if record.get("iscrowd", 0) == iscrowd]
        return [record["id"] for record in found]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the categories that pass every filter given, in the order of the file."""
        given = {"name": catNms, "supercategory": supNms, "id": _as_ids(catIds)}
        filters = {key: x if _isArrayLike(x) else [x] for key, x in given.items()}
        filters = {key: allowed for key, allowed in filters.items() if len(allowed)}
        if not filters and isinstance(sealed := sealed_data(self), SealedFile):
            return [*sealed.category_ids]
        return [
            category["id"]
            for category in self.dataset.get("categories", ())
            if all(key in category and category[key] in filters[key] for key in filters)
        ]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of all images, or of those among `imgIds` that have all of `catIds`."""
        imgIds, catIds = _as_ids(imgIds), _as_ids(catIds)
        if len(imgIds) == len(catIds) == 0:
            sealed = sealed_data(self)
            return [*(sealed.image_ids if isinstance(sealed, SealedFile) else self.imgs)]
        having = [set(self.catToImgs[category]) for category in catIds]
        found = set(imgIds) or having.pop(0)
        for images in having:
            found &= images
        return [*found]

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return _look_up(self.anns, ids)

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return _look_up(self.cats, ids)

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return _look_up(self.imgs, ids)

    def showAnns(self, anns: Sequence[Record], draw_bbox: bool = False) -> int | None:
        """Draw masks and keypoints on matplotlib's current axes, or print captions."""
        if len(anns) == 0:
            return 0
        if "caption" in anns[0] and not anns[0].keys() & {"segmentation", "keypoints"}:
            for record in anns:
                print(record["caption"])
        else:
            draw_annotations(self, anns, with_boxes=draw_bbox)
        return None

    def loadRes(self, resFile: Any) -> "COCO":
        """Read results for these images from a path, a list of dicts or an (N, 7) array.

        They are copied. The copies gain an `id`, an `area` and, where they lack one, a box or mask.
        """
        print("Loading and preparing results...")
        start = time.time()
        if isinstance(resFile, np.ndarray) and is_replaced(self, "loadNumpyAnnotations"):
            resFile = self.loadNumpyAnnotations(resFile)
        truth = sealed_data(self)
        sections = truth.sections() if isinstance(truth, SealedFile) else None
        sections = sections or sections_of_dataset(self.dataset)
        sealed = SealedResults(resFile, known_images(self), sections)
        print(f"DONE (t={time.time() - start:0.2f}s)")

        results = COCO()
        if is_replaced(results, "createIndex"):
            results.dataset = sealed.open()["dataset"]
            results.createIndex()
        else:
            _seal(results, sealed)
        return results

    def download(self, tarDir: Any = None, imgIds: Any = ()) -> int | None:
        """Fetch each image's `coco_url` into a folder, unless its file is there already."""
        import shutil  # these are slow to import
        from pathlib import Path
        from urllib.request import urlopen

        if tarDir is None:
            print("Please specify target directory")
            return -1
        images = self.loadImgs(imgIds) if len(imgIds) else [*self.imgs.values()]
        folder = Path(os.path.abspath(tarDir))
        for number, image in enumerate(images):
            start = time.time()
            path = Path(os.path.abspath(folder / image["file_name"]))
            if folder not in path.parents:
                raise InputError(f"file_name {image['file_name']!r} lies outside {tarDir}")
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with urlopen(image["coco_url"]) as response, write_whole(path) as stream:
                    shutil.copyfileobj(response, stream)
                    if getattr(response, "length", 0):
                        raise OSError(f"{image['coco_url']}: the download was cut short")
            print(f"downloaded {number}/{len(images)} images (t={time.time() - start:0.1f}s)")
        return None

    def loadNumpyAnnotations(self, data: Array) -> list[Record]:
        """Turn rows of image id, x, y, width, height, score and category id into results."""
        if not isinstance(data, np.ndarray) or data.shape[1:] != (7,):
            raise MismatchError(f"data must be an array of shape (N, 7), got {np.shape(data)}")
        table = load_from_memory(data, "data", ()).annotations
        for name in "image_id", "category_id":
            table.ids(name)  # refuses an id that `int` would change
        return records_of_rows(data)

    def annToRLE(self, ann: Record) -> Any:
        """An annotation's polygons or counts as a compressed RLE."""
        return as_rle(ann["segmentation"], self.imgs[ann["image_id"]])

    def annToMask(self, ann: Record) -> Array:
        """An annotation's mask as (H, W) uint8 pixels."""
        return maskUtils.decode(self.annToRLE(ann))


def sealed_data(coco: Any) -> Sealed | None:
    """What a `COCO` was loaded from, if nobody can have edited or replaced any of its tables."""
    sealed = coco._sealed if isinstance(coco, COCO) else None
    return (
        sealed if sealed and sealed.tables is None and is_untouched(coco, *sealed.names) else None
    )


def known_images(coco: Any) -> Any:
    """The ids of all images, in a form that is quick to search."""
    if is_replaced(coco, "getImgIds"):
        return set(coco.getImgIds())
    sealed = sealed_data(coco)
    return sealed.image_ids if isinstance(sealed, SealedFile) else coco.imgs


def _try_to_seal(content: Array, name: str) -> SealedFile | None:
    """None for what is not detection data, or not JSON: parsing it whole will tell which."""
    try:
        return SealedFile(content, name)
    except InputError:
        return None


def _seal(coco: COCO, sealed: Sealed) -> None:
    print("creating index...")
    coco._sealed = None
    if is_replaced(coco, *sealed.names) or has_plain_dict(coco):
        for name, table in sealed.open().items():
            setattr(coco, name, table)
    else:
        defer(coco, *sealed.names)
        coco._sealed = sealed
    print("index created!")


def _isArrayLike(obj: object) -> bool:
    return hasattr(obj, "__iter__") and hasattr(obj, "__len__")


def _as_ids(ids: Any) -> Any:
    return ids if _isArrayLike(ids) and not isinstance(ids, str) else [ids]


def _look_up(table: Mapping[Any, Record], ids: Any) -> list[Record]:
    return [table[key] for key in _as_ids(ids)]
