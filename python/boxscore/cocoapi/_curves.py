"""`eval`: precision and recall in pycocotools' layout, from the engine's matches or `evalImgs`."""

import copy
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore.cocoapi._params import (
    Params,
    class_ids,
    detection_limits,
    plain_ids,
    recall_thresholds,
)
from boxscore.cocoapi._types import MatchRecord
from boxscore.curves import INTERPOLATIONS
from boxscore.detection.data.ids import find_indices, index_by_id
from boxscore.detection.engine.accumulation import Curves, accumulate, coco_arrays
from boxscore.detection.engine.matching import Matches
from boxscore.detection.engine.summary import mean_of_terms

CurveCache: TypeAlias = dict[tuple[tuple[float, ...], tuple[int, ...]], list[Curves]]
"""The curves of some matches, by recall thresholds and limits on detections."""


class Subset:
    """The part of what was `evaluated` that `params` asks to accumulate.

    Raises:
        InputError: `params` asks for something that needs matching again.
    """

    def __init__(self, params: Params, evaluated: Params) -> None:
        if not np.array_equal(params.iouThrs, evaluated.iouThrs):
            raise InputError("iouThrs have changed since evaluate(): run it again")
        if bool(params.useCats) != bool(evaluated.useCats):
            raise InputError("useCats has changed since evaluate(): run it again")
        if max(params.maxDets) > max(evaluated.maxDets):
            raise InputError("maxDets have grown since evaluate(): run it again")
        self._threshold_count = np.size(params.iouThrs)
        self._has_new_limit = not set(params.maxDets) <= set(evaluated.maxDets)

        chosen, available = _axes(params), _axes(evaluated)
        self.is_whole = chosen == available
        self.shape = tuple(map(len, available))
        self._classes, self._ranges, self._images = map(_indices_among, chosen, available)

    @property
    def differs_from_pycocotools(self) -> bool:
        """Whether pycocotools, which reads the n-th evaluated entry for the n-th id, would err."""
        for indices in self._classes, self._ranges:
            known = np.count_nonzero(indices >= 0)
            if not np.array_equal(indices[:known], np.arange(known)):
                return True
        is_known = self._images >= 0
        images_differ = not np.array_equal(
            np.sort(self._images[is_known]), np.flatnonzero(is_known)
        )
        return images_differ or self._has_new_limit

    def read(self, records: Iterable[MatchRecord | None]) -> list[Matches]:
        """Return the matches in `evalImgs`, for each area range, since a caller may edit any."""
        records = records if isinstance(records, list) else list(records)
        classes, ranges, images = self.shape
        if len(records) != classes * ranges * images:
            raise InputError(
                f"evalImgs has {len(records)} entries, but _paramsEval has {classes} categories, "
                f"{ranges} area ranges and {images} images"
            )
        # These three broadcast to (class, image, area range). Images stay in evaluated order.
        class_index = self._classes.astype(np.int64)[:, None, None]
        image_index = np.flatnonzero(np.bincount(self._images[self._images >= 0]))[:, None]
        range_index = self._ranges
        indices = (class_index * ranges + range_index) * images + image_index
        indices = np.where((class_index >= 0) & (range_index >= 0), indices, -1)
        return [
            Matches(**arrays, threshold_count=self._threshold_count)
            for arrays in match_records.read_all(records, indices, self._threshold_count)
        ]


def _axes(params: Params) -> list[list[Any]]:
    """Return the labels of the axes of `evalImgs`: classes, area ranges and images."""
    return [class_ids(params), list(map(tuple, params.areaRng)), plain_ids(params.imgIds)]


def _indices_among(chosen: list[Any], available: list[Any]) -> Array:
    """Return the index of each chosen label among the available ones, or -1."""
    if chosen == available:  # Labels may then repeat, as an image does that two ranks evaluated.
        return np.arange(len(chosen))
    return find_indices(chosen, index_by_id(available))


class LazyCurves:
    """Computes the parts of `eval` when they are asked for, since the summary needs only a few.

    `matches` is either one `Matches` with all area ranges, or one for each.
    """

    def __init__(self, matches: Sequence[Matches], params: Params, cache: CurveCache) -> None:
        self._matches = matches
        self._interpolation = replace(
            INTERPOLATIONS["coco"], recall_thresholds=recall_thresholds(params)
        )
        self._limits = detection_limits(params)
        self._date = time.strftime("%Y-%m-%d %H:%M:%S")
        self._params = params
        if not params.useCats:
            self._params = copy.copy(params)
            self._params.catIds = [-1]
        self._cache = cache

    @property
    def average_precision(self) -> float:
        """The AP in the first area range and at the largest limit, or NaN without objects."""
        precision = self._curves_up_to(max(self._limits))[0].precision[..., 0]
        return mean_of_terms(precision[precision > -1])

    @property
    def has_true_positives(self) -> bool:
        """Whether any detection is a true positive."""
        return any((curves.recall > 0).any() for curves in self._curves_up_to(max(self._limits)))

    def values(self, table: str, range_index: int, limit_index: int) -> Floats:
        """Return `eval[table][..., range_index, limit_index]`, with NaN in place of -1."""
        limit = self._limits[limit_index]
        by_range: list[Floats] = []
        if table == "precision":
            for curves in self._curves_up_to(limit):
                by_range.extend(curves.precision.transpose(3, 0, 1, 2))
        else:
            position = sorted(set(self._limits)).index(limit)
            for curves in self._curves_up_to(max(self._limits)):
                by_range.extend(curves.recall[position].transpose(1, 2, 0))
        return by_range[range_index]

    def to_dict(self) -> dict[str, Any]:
        """Return the whole of `eval`."""
        parts = [coco_arrays(each, self._interpolation, self._limits) for each in self._matches]
        tables = parts[0]
        if len(parts) > 1:
            tables = {name: np.concatenate([part[name] for part in parts], -2) for name in tables}
        counts = list(tables["precision"].shape)
        return {"params": self._params, "counts": counts, "date": self._date, **tables}

    def _curves_up_to(self, largest: int) -> list[Curves]:
        """Return curves with the precision at the limit `largest`, and the recall up to it."""
        limits = tuple(sorted({limit for limit in self._limits if limit <= largest}))
        key = self._interpolation.recall_thresholds, limits
        if key not in self._cache:
            self._cache[key] = [
                accumulate(each, self._interpolation, limits) for each in self._matches
            ]
        return self._cache[key]
