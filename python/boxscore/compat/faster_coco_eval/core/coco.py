"""`COCO`, as in `faster_coco_eval.core.coco`."""

import copy
import json
import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from boxscore import cocoapi
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import write_whole
from boxscore.cocoapi._overrides import overridable
from boxscore.cocoapi._results import ResultsLike
from boxscore.cocoapi._snapshots import FileSnapshot
from boxscore.cocoapi._types import JsonObject, OneOrMoreIds
from boxscore.cocoapi.coco import load_results
from boxscore.compat._datasets import LvisNames
from boxscore.detection.data.columns import Columns

__all__ = ["COCO"]

PrintFunction: TypeAlias = Callable[[str], object]

logger = logging.getLogger("faster_coco_eval.core.coco")


@overridable
class COCO(LvisNames):
    """A COCO dataset, with the additions of faster-coco-eval to `boxscore.cocoapi.COCO`.

    Args:
        annotation_file: A JSON file, or its content as a dict. Image ids that are digits in text
            are read as numbers.
        use_deepcopy: Whether the records of such a dict are copied, so that edits do not reach it.
        print_function: Receives the messages of progress.

    Raises:
        OSError: The file cannot be read.
        InputError: It is not a JSON object, or a record lacks its id.

    >>> COCO("examples/truth.json").get_cat_ids()
    [1, 2, 3]
    """

    print_function: PrintFunction = logger.debug

    def __init__(
        self,
        annotation_file: str | os.PathLike[str] | JsonObject | None = None,
        use_deepcopy: bool = False,
        print_function: PrintFunction = logger.debug,
    ) -> None:
        self.annotation_file = annotation_file
        self.use_deepcopy = use_deepcopy
        self.print_function = print_function
        if isinstance(annotation_file, dict):
            super().__init__()
            self.dataset = self.load_json(annotation_file, use_deepcopy)
            self.createIndex()
        elif isinstance(annotation_file, str | os.PathLike | None):
            super().__init__(annotation_file)
            if any(map(_is_number_in_text, cocoapi.COCO.getImgIds(self))):
                self.createIndex()
        else:
            kind = type(annotation_file).__name__
            raise InputError(f"annotation_file must be a path or a dict, got {kind}")

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self.to_dict().items())

    def createIndex(self) -> None:
        """Build the indexes from `dataset`, after reading image ids in digits as numbers."""
        images = self.dataset.get("images", ())
        if any(isinstance(each, Mapping) and _is_number_in_text(each.get("id")) for each in images):
            annotations = self.dataset.get("annotations", ())
            self.dataset = {
                **self.dataset,
                "images": [_with_number(image, "id") for image in images],
                "annotations": [_with_number(each, "image_id") for each in annotations],
            }
        super().createIndex()

    @staticmethod
    def load_json(
        json_file: str | os.PathLike[str] | JsonObject | list[Any], use_deepcopy: bool = False
    ) -> Any:
        """Parse a JSON file, or copy content that has been parsed.

        Args:
            json_file: A path, a dict or a list.
            use_deepcopy: Whether the copy is deep.

        Returns:
            The content.

        Raises:
            InputError: The file is not UTF-8 JSON.

        >>> len(COCO.load_json("examples/truth.json")["categories"])
        3
        """
        if isinstance(json_file, str | os.PathLike):
            return FileSnapshot.take(json_file).restore()
        return copy.deepcopy(json_file) if use_deepcopy else json_file.copy()

    def loadRes(self, resFile: ResultsLike, min_score: float = 0.0) -> "COCO":
        """Load a model's results for the images of this dataset.

        Args:
            resFile: A path, a list of dicts, or an (N, 7) array. It is left unchanged.
            min_score: Unless this is 0, results with a lower score are left out.

        Returns:
            A dataset of the results, as from `boxscore.cocoapi.COCO.loadRes`.

        Raises:
            InputError: A result is malformed, or its image is unknown.

        >>> weak = {"image_id": 1, "category_id": 2, "bbox": [5, 5, 10, 20], "score": 0.1}
        >>> COCO("examples/truth.json").loadRes([weak], min_score=0.5).anns
        {}
        """
        # Frameworks call this unbound, on a `COCO` of another class.
        results = COCO(print_function=getattr(self, "print_function", logger.debug))
        choose_rows = partial(_rows_with_score, min_score) if min_score else None
        load_results(self, resFile, results, choose_rows)
        return results

    # These are the queries of pycocotools, but they take None for no filter.

    def getAnnIds(
        self,
        imgIds: OneOrMoreIds | None = None,
        catIds: OneOrMoreIds | None = None,
        areaRng: Sequence[float] | None = None,
        iscrowd: int | None = None,
    ) -> list[Any]:
        """Find the annotations that pass every filter that is given, and return their ids."""
        return super().getAnnIds(_or_empty(imgIds), _or_empty(catIds), _or_empty(areaRng), iscrowd)

    def getCatIds(
        self,
        catNms: str | Collection[str] | None = None,
        supNms: str | Collection[str] | None = None,
        catIds: OneOrMoreIds | None = None,
    ) -> list[Any]:
        """Find the categories that pass every filter that is given, and return their ids."""
        return super().getCatIds(_or_empty(catNms), _or_empty(supNms), _or_empty(catIds))

    def getImgIds(
        self, imgIds: OneOrMoreIds | None = None, catIds: OneOrMoreIds | None = None
    ) -> list[Any]:
        """Find the images that pass every filter that is given, and return their ids."""
        return super().getImgIds(_or_empty(imgIds), _or_empty(catIds))

    def getAnns(
        self, imgIds: OneOrMoreIds | None = None, catIds: OneOrMoreIds | None = None
    ) -> list[JsonObject]:
        """Return the annotations that `getAnnIds` finds."""
        return self.loadAnns(self.getAnnIds(imgIds, catIds))

    def get_ann_ids(
        self,
        img_ids: OneOrMoreIds | None = None,
        cat_ids: OneOrMoreIds | None = None,
        area_rng: Sequence[float] | None = None,
        iscrowd: int | None = None,
    ) -> list[Any]:
        """Call `getAnnIds`."""
        return self.getAnnIds(img_ids, cat_ids, area_rng, iscrowd)

    def get_cat_ids(
        self,
        cat_names: Collection[str] | None = None,
        sup_names: Collection[str] | None = None,
        cat_ids: OneOrMoreIds | None = None,
    ) -> list[Any]:
        """Call `getCatIds`."""
        return self.getCatIds(cat_names, sup_names, cat_ids)

    def get_img_ids(
        self, img_ids: OneOrMoreIds | None = None, cat_ids: OneOrMoreIds | None = None
    ) -> list[Any]:
        """Call `getImgIds`."""
        return self.getImgIds(img_ids, cat_ids)

    def load_anns(self, ids: OneOrMoreIds | None) -> list[JsonObject]:
        """Call `loadAnns`."""
        return self.loadAnns(_or_empty(ids))

    def load_cats(self, ids: OneOrMoreIds | None) -> list[JsonObject]:
        """Call `loadCats`."""
        return self.loadCats(_or_empty(ids))

    def load_imgs(self, ids: OneOrMoreIds | None) -> list[JsonObject]:
        """Call `loadImgs`."""
        return self.loadImgs(_or_empty(ids))

    def to_dict(self) -> JsonObject:
        """Return the indexed records as the content of a file. `dict(coco)` gives the same.

        >>> list(COCO("examples/truth.json").to_dict())
        ['info', 'images', 'annotations', 'categories']
        """
        return {
            "info": {"description": "Created from faster-coco-eval"},
            "images": list(self.imgs.values()),
            "annotations": list(map(dict, self.anns.values())),
            "categories": list(map(dict, self.cats.values())),
        }

    def dump(self, output_file: str | os.PathLike[str]) -> None:
        """Write what `to_dict` returns to the JSON file `output_file`."""
        text = json.dumps(self.to_dict(), ensure_ascii=False, indent=4)
        with write_whole(output_file) as stream:
            stream.write(text.encode())

    def _print(self, message: str) -> None:
        self.print_function(message)


def _or_empty(values: Any) -> Any:
    return () if values is None else values


def _is_number_in_text(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal()


def _with_number(record: JsonObject, field: str) -> JsonObject:
    """Return a record whose `field` is a number if it was digits, without changing the caller's."""
    return (
        {**record, field: int(record[field])} if _is_number_in_text(record.get(field)) else record
    )


def _rows_with_score(min_score: float, results: Columns) -> Array:
    """Choose the results that reach `min_score`, and those without a score, such as captions."""
    has_score = results.has("score")
    return np.flatnonzero(~has_score | (results.columns.get("score", 0) >= min_score))
