"""`COCO`: a dataset and its indexes, as in `pycocotools.coco`."""

import copy
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import write_whole
from boxscore.cocoapi import mask as maskUtils
from boxscore.cocoapi._attributes import (
    HasLazyAttributes,
    LazyAttribute,
    can_be_lazy,
    gc_paused,
    is_untouched,
    missing_attribute,
    reset,
    stored_attributes,
)
from boxscore.cocoapi._derived import as_rle
from boxscore.cocoapi._drawing import draw_annotations
from boxscore.cocoapi._lazy import (
    TABLES,
    DictSections,
    LazyFile,
    LazyIndex,
    LazyTables,
    index_section,
)
from boxscore.cocoapi._overrides import is_overridden, overridable
from boxscore.cocoapi._results import (
    ChooseRows,
    LazyResults,
    ResultsLike,
    check_id_precision,
    rows_as_columns,
    rows_as_results,
)
from boxscore.cocoapi._snapshots import FileSnapshot, copy_into_memo, parse_json
from boxscore.cocoapi._types import JsonObject, MismatchError, OneOrMoreIds


def _materialize(coco: "COCO", name: str) -> Any:
    """Build all tables that are still lazy, and return the one called `name`."""
    attributes, lazy = stored_attributes(coco), coco._lazy
    if lazy is not None:
        for key, table in lazy.materialize().items():
            attributes.setdefault(key, table)
        coco._lazy = None
    if name not in attributes:
        raise missing_attribute(coco, name)
    return attributes[name]


@overridable
class COCO(HasLazyAttributes):
    """A COCO dataset: its annotations, images and categories, and indexes of them.

    A file is read once, by the constructor. `dataset` and the indexes are built when one of them is
    first read. From then on they are ordinary dicts, and edits to them count.

    Args:
        annotation_file: A JSON file. Without one, fill `dataset` and call `createIndex`.

    Attributes:
        dataset: The content of the file.
        anns, imgs, cats: The annotations, images and categories by id.
        imgToAnns: The annotations of each image id.
        catToImgs: The image id of each annotation of each category id.

    Raises:
        OSError: The file cannot be read.
        InputError: It is not a UTF-8 JSON object, or a record lacks its id.

    >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
    loading ...
    >>> truth.cats[2]
    {'id': 2, 'name': 'dog'}
    """

    dataset: LazyAttribute[JsonObject] = LazyAttribute(_materialize)
    anns: LazyAttribute[dict[Any, JsonObject]] = LazyAttribute(_materialize)
    imgs: LazyAttribute[dict[Any, JsonObject]] = LazyAttribute(_materialize)
    cats: LazyAttribute[dict[Any, JsonObject]] = LazyAttribute(_materialize)
    imgToAnns: LazyAttribute[dict[Any, list[JsonObject]]] = LazyAttribute(_materialize)
    catToImgs: LazyAttribute[dict[Any, list[Any]]] = LazyAttribute(_materialize)
    _lazy: LazyTables | None = None
    _file_type = LazyFile

    def __init__(self, annotation_file: str | os.PathLike[str] | None = None) -> None:
        self._lazy = None
        self.dataset, self.anns, self.imgs, self.cats = {}, {}, {}, {}
        self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
        if annotation_file is None:
            return
        self._print("loading annotations into memory...")
        start = time.time()
        file = FileSnapshot.take(annotation_file)
        lazy = None if is_overridden(self, "createIndex") else _as_lazy_file(file, self._file_type)
        if lazy is None:
            name, text = file.name, file.text()
            del file  # Only one copy of a large file stays in memory while its dicts are built.
            self.dataset = _parse_dataset(text, name)
        self._print(f"Done (t={time.time() - start:0.2f}s)")
        if lazy is None:
            self.createIndex()
        else:
            _set_tables(self, lazy)

    def __delattr__(self, name: str) -> None:
        if name in TABLES:
            _materialize(self, name)  # Otherwise it would come back with the other tables.
        super().__delattr__(name)

    def __deepcopy__(self, memo: dict[int, Any]) -> "COCO":
        """Copy the annotations in bulk, since frameworks copy the ground truth at every epoch."""
        copied = memo[id(self)] = copy.copy(self)
        attributes = stored_attributes(copied)
        with gc_paused():
            if isinstance(dataset := attributes.get("dataset"), dict):
                copy_into_memo(dataset.get("annotations"), memo)
            attributes.update(copy.deepcopy(attributes, memo))
        return copied

    def createIndex(self) -> None:
        """Build the indexes from `dataset`. Call it after adding or removing records.

        Raises:
            InputError: A record is not a dict, or lacks an id.

        >>> truth = COCO()
        >>> truth.dataset = {"images": [{"id": 7}]}
        >>> truth.createIndex()
        creating index...
        index created!
        >>> truth.imgs
        {7: {'id': 7}}
        """
        images = index_section(self.dataset, "images")
        categories = index_section(self.dataset, "categories")
        lazy = LazyIndex(self.dataset)
        self.imgs, self.cats = images, categories
        _set_tables(self, lazy)

    def info(self) -> None:
        """Print the `info` section, if there is one.

        >>> truth = COCO()
        >>> truth.dataset["info"] = {"year": 2017}
        >>> truth.info()
        year: 2017
        """
        for key, value in self.dataset.get("info", {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self,
        imgIds: OneOrMoreIds = (),
        catIds: OneOrMoreIds = (),
        areaRng: Sequence[float] = (),
        iscrowd: int | None = None,
    ) -> list[Any]:
        """Find the annotations that pass every filter that is given.

        Args:
            imgIds, catIds: Keep the annotations of these images, and of these categories.
            areaRng: Keep those whose `area` lies strictly between these two bounds.
            iscrowd: Keep only crowds if true, or only the others if false.

        Returns:
            Their ids, in the order of `imgIds` and then of the dataset.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.getAnnIds(imgIds=1, catIds=1)
        [1, 2, 3]
        """
        image_ids, category_ids = _as_collection(imgIds), _as_collection(catIds)
        annotations: Iterable[JsonObject]
        if len(image_ids):
            by_image = self.imgToAnns
            annotations = chain.from_iterable(by_image.get(image, ()) for image in image_ids)
        else:
            annotations = self.dataset.get("annotations", ())
        if len(category_ids):
            annotations = [each for each in annotations if each["category_id"] in category_ids]
        if len(areaRng):
            annotations = [each for each in annotations if areaRng[0] < each["area"] < areaRng[1]]
        if iscrowd is not None:
            annotations = [each for each in annotations if each.get("iscrowd", 0) == iscrowd]
        return [annotation["id"] for annotation in annotations]

    def getCatIds(
        self,
        catNms: str | Collection[str] = (),
        supNms: str | Collection[str] = (),
        catIds: OneOrMoreIds = (),
    ) -> list[Any]:
        """Find the categories that pass every filter that is given.

        Args:
            catNms, supNms: Keep the categories with these names, and with these supercategories. As
                in pycocotools, a single string also matches the names that are part of it.
            catIds: Keep those with these ids.

        Returns:
            Their ids, in the order of the dataset.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.getCatIds(catNms=["kite", "dog"])
        [2, 3]
        """
        filters = {
            "name": catNms if _isArrayLike(catNms) else [catNms],
            "supercategory": supNms if _isArrayLike(supNms) else [supNms],
            "id": _as_collection(catIds),
        }
        filters = {field: allowed for field, allowed in filters.items() if len(allowed)}
        lazy = lazy_tables(self)
        if not filters and isinstance(lazy, LazyFile):
            return list(lazy.category_ids)
        categories = self.dataset.get("categories", ())
        for field, allowed in filters.items():
            categories = [each for each in categories if field in each and each[field] in allowed]
        return [category["id"] for category in categories]

    def getImgIds(self, imgIds: OneOrMoreIds = (), catIds: OneOrMoreIds = ()) -> list[Any]:
        """Find the images that pass every filter that is given.

        Args:
            imgIds: Keep these images.
            catIds: Keep those that have an annotation of each of these categories.

        Returns:
            Their ids. Without filters, they are in the order of the dataset.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.getImgIds()[:3]
        [1, 2, 3]
        """
        image_ids, category_ids = _as_collection(imgIds), _as_collection(catIds)
        if len(image_ids) == 0 and len(category_ids) == 0:
            return list(_image_index(self))
        filters = [set(image_ids)] if len(image_ids) else []
        filters += [set(self.catToImgs[category]) for category in category_ids]
        chosen = filters[0]
        for images in filters[1:]:
            chosen &= images
        return list(chosen)

    def loadAnns(self, ids: OneOrMoreIds = ()) -> list[JsonObject]:
        """Look up annotations.

        Args:
            ids: One annotation id, or several.

        Returns:
            The dataset's own dicts, in the order of `ids`.

        Raises:
            KeyError: An id is unknown.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.loadAnns(1)[0]["image_id"]
        1
        """
        return _look_up(self.anns, ids)

    def loadCats(self, ids: OneOrMoreIds = ()) -> list[JsonObject]:
        """Look up categories.

        Args:
            ids: One category id, or several.

        Returns:
            The dataset's own dicts, in the order of `ids`.

        Raises:
            KeyError: An id is unknown.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.loadCats(3)
        [{'id': 3, 'name': 'kite'}]
        """
        return _look_up(self.cats, ids)

    def loadImgs(self, ids: OneOrMoreIds = ()) -> list[JsonObject]:
        """Look up images.

        Args:
            ids: One image id, or several.

        Returns:
            The dataset's own dicts, in the order of `ids`.

        Raises:
            KeyError: An id is unknown.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> [image["file_name"] for image in truth.loadImgs([2, 1])]
        ['park_002.jpg', 'park_001.jpg']
        """
        return _look_up(self.imgs, ids)

    def showAnns(self, anns: Sequence[JsonObject], draw_bbox: bool = False) -> int | None:
        """Draw masks and keypoints on matplotlib's current axes, or print captions.

        Args:
            anns: Annotations of this dataset.
            draw_bbox: Whether to draw their boxes too.

        Returns:
            As in pycocotools, 0 if `anns` is empty, and otherwise None.

        Raises:
            InputError: The first annotation has nothing to show.
            MissingExtraError: Drawing needs matplotlib, from the extra `report`.

        >>> COCO().showAnns([{"caption": "A dog chases a kite."}])
        A dog chases a kite.
        """
        if len(anns) == 0:
            return 0
        if "caption" in anns[0] and not anns[0].keys() & {"segmentation", "keypoints"}:
            for annotation in anns:
                print(annotation["caption"])
        else:
            draw_annotations(self, anns, with_boxes=draw_bbox)
        return None

    def loadRes(self, resFile: ResultsLike) -> "COCO":
        """Load a model's results for the images of this dataset.

        Args:
            resFile: A path, a list of dicts, or an array as `loadNumpyAnnotations` takes it. It is
                copied and left unchanged.

        Returns:
            A dataset of the results. Each gains an `id`, counted from 1, and an `area`: that of its
            box if the first result has one, else of its mask, else of the box around its keypoints.

        Raises:
            InputError: A result is malformed. If its image is unknown, or `resFile` is not a list,
                the error is also an `AssertionError`, as in pycocotools.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> detection = {"image_id": 1, "category_id": 2, "bbox": [5, 5, 10, 20], "score": 0.9}
        >>> results = truth.loadRes([detection])  # doctest: +ELLIPSIS
        Loading ...
        >>> results.anns[1]["area"]
        200
        """
        results = COCO()
        load_results(self, resFile, results)
        return results

    def download(
        self, tarDir: str | os.PathLike[str] | None = None, imgIds: Collection[Any] = ()
    ) -> int | None:
        """Fetch each image's `coco_url` into a folder, unless its file is there already.

        Args:
            tarDir: The folder, which is made if need be.
            imgIds: The images to fetch. The default is all.

        Returns:
            As in pycocotools, -1 if no folder is given, and otherwise None.

        Raises:
            InputError: A `file_name` leads out of the folder.
            OSError: A download fails.

        >>> COCO().download()
        Please specify target directory
        -1
        """
        if tarDir is None:
            print("Please specify target directory")
            return -1
        images = self.loadImgs(imgIds) if len(imgIds) else list(self.imgs.values())
        for number, image in enumerate(images):
            start = time.time()
            _download_image(image, tarDir)
            print(f"downloaded {number}/{len(images)} images (t={time.time() - start:0.1f}s)")
        return None

    def loadNumpyAnnotations(self, data: Array) -> list[JsonObject]:
        """Turn an array of boxes into results for `loadRes`.

        Args:
            data: Shape (N, 7): image id, x, y, width, height, score and category id.

        Returns:
            A dict for each row.

        Raises:
            InputError: The shape is wrong, or an id is not whole or was rounded by the dtype.

        >>> (result,) = COCO().loadNumpyAnnotations(np.array([[7, 5, 5, 10, 20, 0.9, 2]]))
        >>> result["image_id"], result["category_id"]
        (7, 2)
        """
        if not isinstance(data, np.ndarray) or data.shape[1:] != (7,):
            raise MismatchError(f"data must be an array of shape (N, 7), got {np.shape(data)}")
        _check_id_precision(self, data)
        rows_as_columns(data)  # This checks that the ids are whole.
        return rows_as_results(data)

    def annToRLE(self, ann: Mapping[str, Any]) -> JsonObject:
        """Convert an annotation's `segmentation` to a compressed run-length encoding (RLE).

        Args:
            ann: An annotation of this dataset, with polygons or an RLE.

        Returns:
            A dict with `size` and `counts`. Polygons are drawn at the size of their image.

        Raises:
            InputError: The segmentation is empty or malformed.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.annToRLE(truth.anns[1])["size"]
        [480, 640]
        """
        return as_rle(ann["segmentation"], self.imgs[ann["image_id"]])

    def annToMask(self, ann: Mapping[str, Any]) -> Array:
        """Convert an annotation's `segmentation` to pixels.

        Args:
            ann: An annotation of this dataset, with polygons or an RLE.

        Returns:
            A uint8 array of shape (H, W), with 1 inside the mask.

        Raises:
            InputError: The segmentation is empty or malformed.

        >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
        loading ...
        >>> truth.annToMask(truth.anns[1]).shape
        (480, 640)
        """
        return maskUtils.decode(self.annToRLE(ann))

    def _print(self, message: str) -> None:
        """Report progress. The drop-ins for other libraries send it elsewhere."""
        print(message)


def load_results(
    truth: COCO, source: ResultsLike, results: COCO, choose_rows: ChooseRows | None = None
) -> None:
    """Do the work of `loadRes`, and fill the empty dataset `results`."""
    results._print("Loading and preparing results...")
    start = time.time()
    if isinstance(source, np.ndarray):
        _check_id_precision(truth, source)
        if is_overridden(truth, "loadNumpyAnnotations"):
            source = truth.loadNumpyAnnotations(source)
    file = lazy_tables(truth)
    sections = file.sections() if isinstance(file, LazyFile) else None
    image_ids = set(truth.getImgIds()) if is_overridden(truth, "getImgIds") else _image_index(truth)
    lazy = LazyResults(
        source,
        image_ids,
        sections or DictSections.take(truth.dataset),
        choose_rows,
        results._file_type.extra_fields,
    )
    results._print(f"DONE (t={time.time() - start:0.2f}s)")

    if is_overridden(results, "createIndex"):
        results.dataset = lazy.materialize()["dataset"]
        results.createIndex()
    else:
        _set_tables(results, lazy)


def lazy_tables(coco: object) -> LazyTables | None:
    """Return a dataset's lazy tables, unless one of them may have been edited or replaced."""
    lazy = coco._lazy if isinstance(coco, COCO) else None
    if lazy is None or lazy.tables is not None or not is_untouched(coco, *lazy.names):
        return None
    return lazy


def _image_index(coco: COCO) -> Mapping[Any, object]:
    """Return a mapping whose keys are the image ids, without materializing a file."""
    lazy = lazy_tables(coco)
    return lazy.image_ids if isinstance(lazy, LazyFile) else coco.imgs


def _as_lazy_file(file: FileSnapshot, file_type: type[LazyFile]) -> LazyFile | None:
    """Return None for a file that is not regular detection data, and must be parsed whole."""
    try:
        return file_type(file)
    except InputError:
        return None


def _parse_dataset(text: str, name: str) -> JsonObject:
    with gc_paused():
        dataset = parse_json(text, name)
    if not isinstance(dataset, dict):
        raise MismatchError(
            f"{name}: annotations must be an object with images, annotations and categories, got "
            f"a {type(dataset).__name__}. Results are read by loadRes"
        )
    return dataset


def _set_tables(coco: COCO, lazy: LazyTables) -> None:
    """Replace a dataset's tables. They stay lazy unless a subclass stores them in its own way."""
    coco._print("creating index...")
    coco._lazy = None
    if can_be_lazy(coco) and not is_overridden(coco, *lazy.names):
        reset(coco, *lazy.names)
        coco._lazy = lazy
    else:
        for name, table in lazy.materialize().items():
            setattr(coco, name, table)
    coco._print("index created!")


def _check_id_precision(coco: COCO, rows: Array) -> None:
    if rows.shape[1:] == (7,):
        check_id_precision(rows[:, 0], "image_id", coco.getImgIds)
        check_id_precision(rows[:, 6], "category_id", coco.getCatIds)


def _download_image(image: Mapping[str, Any], folder: str | os.PathLike[str]) -> None:
    # These are imported here because they take long to import.
    import shutil
    from pathlib import Path
    from urllib.request import urlopen

    root = Path(os.path.abspath(folder))
    path = Path(os.path.abspath(root / image["file_name"]))
    if root not in path.parents:
        raise InputError(f"file_name {image['file_name']!r} lies outside {folder}")
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with urlopen(image["coco_url"]) as response, write_whole(path) as stream:
        shutil.copyfileobj(response, stream)
        if getattr(response, "length", 0):
            raise OSError(f"{image['coco_url']}: the download was cut short")


def _isArrayLike(obj: object) -> bool:
    """Return whether `obj` is a collection. Frameworks import this from pycocotools by name."""
    return hasattr(obj, "__iter__") and hasattr(obj, "__len__")


def _as_collection(ids: Any) -> Collection[Any]:
    return ids if _isArrayLike(ids) and not isinstance(ids, str) else [ids]


def _look_up(records: Mapping[Any, JsonObject], ids: OneOrMoreIds) -> list[JsonObject]:
    return [records[key] for key in _as_collection(ids)]
