"""`COCO`, as in `xtcocotools.coco`."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from boxscore import cocoapi
from boxscore.cocoapi._lazy import LazyFile
from boxscore.cocoapi._overrides import overridable
from boxscore.cocoapi._results import ResultsLike
from boxscore.cocoapi._types import JsonObject, OneOrMoreIds
from boxscore.cocoapi.coco import lazy_tables, load_results
from boxscore.detection.data.columns import BODY_PARTS

__all__ = ["COCO"]


class _WholeBodyFile(LazyFile):
    """A file that may have the points and scores of COCO-WholeBody's parts."""

    extra_fields = (
        *(f"{part}_kpts" for part in BODY_PARTS),
        *(f"{part}_score" for part in (*BODY_PARTS, "wholebody")),
    )

    def _build_tables(self) -> dict[str, Any]:
        tables = super()._build_tables()
        _add_crowd_flags(tables["dataset"]["annotations"])
        return tables


@overridable
class COCO(cocoapi.COCO):
    """A COCO dataset, with the additions of xtcocotools to `boxscore.cocoapi.COCO`.

    An annotation without `iscrowd` gets the value False.

    Args:
        annotation_file: A JSON file. Without one, fill `dataset` and call `createIndex`.
        test_index: If given, each annotation keeps only the `keypoints` with these indices.
        ann_data: The content of the file, which is then not read. It is left unchanged.

    Raises:
        OSError: The file cannot be read.
        InputError: It is not a UTF-8 JSON object, or a record lacks its id.

    >>> truth = COCO("examples/truth.json")  # doctest: +ELLIPSIS
    loading ...
    >>> truth.getCatIds(catNms="dog")
    [2]
    """

    _file_type = _WholeBodyFile

    def __init__(
        self,
        annotation_file: str | os.PathLike[str] | None = None,
        test_index: Sequence[int] | None = None,
        ann_data: JsonObject | None = None,
    ) -> None:
        self.anno_file: list[Any] = [annotation_file]
        self.test_index = test_index
        super().__init__(annotation_file if ann_data is None else None)
        if ann_data is not None:
            annotations = list(map(dict, ann_data.get("annotations", ())))
            self.dataset = {**ann_data, "annotations": annotations}
            self.createIndex()
        if not isinstance(lazy_tables(self), _WholeBodyFile):
            _add_crowd_flags(self.dataset.get("annotations", ()))
        if test_index is not None:
            for annotation in self.dataset.get("annotations", ()):
                points = np.reshape(annotation["keypoints"], (-1, 3))
                annotation["keypoints"] = points[list(test_index)].ravel().tolist()

    def getAnnIds(
        self,
        imgIds: OneOrMoreIds = (),
        catIds: OneOrMoreIds = (),
        areaRng: Sequence[float] = (),
        iscrowd: int | None = None,
    ) -> list[Any]:
        """Find annotations as `boxscore.cocoapi.COCO` does, but include `areaRng[0]`."""
        if len(areaRng):
            areaRng = [math.nextafter(areaRng[0], -math.inf), areaRng[1]]
        return super().getAnnIds(imgIds, catIds, areaRng, iscrowd)

    def getCatIds(
        self,
        catNms: str | Collection[str] = (),
        supNms: str | Collection[str] = (),
        catIds: OneOrMoreIds = (),
    ) -> list[Any]:
        """Find categories as `boxscore.cocoapi.COCO` does, but match a single name only whole."""
        return super().getCatIds(_as_names(catNms), _as_names(supNms), catIds)

    def loadRes(self, resFile: ResultsLike, resData: ResultsLike | None = None) -> "COCO":
        """Load a model's results for the images of this dataset.

        Args:
            resFile: A path, a list of dicts, or an (N, 7) array. It is left unchanged.
            resData: The content of that file, which is then not read.

        Returns:
            A dataset of the results, as from `boxscore.cocoapi.COCO.loadRes`.

        Raises:
            InputError: A result is malformed, or its image is unknown.

        >>> results = COCO().loadRes("unread.json", [])  # doctest: +ELLIPSIS
        Loading ...
        >>> results.anns
        {}
        """
        results = COCO()
        load_results(self, resFile if resData is None else resData, results)
        return results


def _add_crowd_flags(annotations: Iterable[JsonObject]) -> None:
    for annotation in annotations:
        annotation.setdefault("iscrowd", False)


def _as_names(names: str | Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names
