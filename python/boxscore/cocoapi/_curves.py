"""Precision and recall in pycocotools' layout, from the engine's ranking or from `evalImgs`."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore._core import match_records, matching
from boxscore._utils.arrays import Array, Floats, as_integers
from boxscore._utils.errors import InputError
from boxscore.cocoapi._params import ids_of, recall_thresholds
from boxscore.curves import INTERPOLATIONS
from boxscore.detection.engine.accumulation import Curves, accumulate, coco_arrays
from boxscore.detection.engine.matching import Matches
from boxscore.detection.protocols import NO_LIMIT


class Subset:
    """Where the classes, area ranges and images of `params` stand among those evaluated, or -1."""

    def __init__(self, params: Any, evaluated: Any) -> None:
        if not np.array_equal(params.iouThrs, evaluated.iouThrs):
            raise InputError("iouThrs have changed since evaluate(): run it again")
        if bool(params.useCats) != bool(evaluated.useCats):
            raise InputError("useCats has changed since evaluate(): run it again")
        if max(params.maxDets) > max(evaluated.maxDets):
            raise InputError("maxDets have grown since evaluate(): run it again")
        classes, all_classes = (
            ids_of(p, "catIds") if p.useCats else [-1] for p in (params, evaluated)
        )
        ranges, all_ranges = ([tuple(ends) for ends in p.areaRng] for p in (params, evaluated))
        images, all_images = (ids_of(p, "imgIds") for p in (params, evaluated))
        self.shape = len(all_classes), len(all_ranges), len(all_images)
        self.is_whole = (classes, ranges, images) == (all_classes, all_ranges, all_images)
        self._classes, self._ranges = _places(classes, all_classes), _places(ranges, all_ranges)
        self._images = np.arange(len(images)) if self.is_whole else _places(images, all_images)
        self._thresholds = np.size(params.iouThrs)

    def rank(self, records: Any) -> list[Matches]:
        """Rank `evalImgs`: each area range on its own, since a caller may have edited any."""
        records = records if isinstance(records, list) else [*records]
        classes, ranges, images = self.shape
        if len(records) != classes * ranges * images:
            raise InputError(
                f"evalImgs has {len(records)} entries, but _paramsEval has {classes} categories, "
                f"{ranges} area ranges and {images} images"
            )
        chosen = np.flatnonzero(np.bincount(self._images[self._images >= 0]))
        runs = self._classes[:, None, None] * ranges + self._ranges
        is_evaluated = (self._classes[:, None, None] >= 0) & (self._ranges >= 0)
        places = np.where(is_evaluated, runs * images + chosen[:, None], -1)
        rankings = []
        for found, starts, outcomes, objects in match_records.read(
            records, places, self._thresholds
        ):
            ranked = matching.rank(found, starts)
            rankings.append(Matches(ranked, starts, outcomes, objects[None], self._thresholds))
        return rankings


class Accumulation:
    """The summary needs a fraction of `eval`, so each part is computed when it is asked for."""

    def __init__(self, rankings: Sequence[Matches], params: Any) -> None:
        self._rankings = rankings
        self._interpolation = replace(
            INTERPOLATIONS["coco"], recall_thresholds=recall_thresholds(params)
        )
        self._caps = np.minimum(as_integers(params.maxDets, "maxDets"), NO_LIMIT).tolist()
        self._date = time.strftime("%Y-%m-%d %H:%M:%S")
        self._params = params
        if not params.useCats:
            self._params = copy.copy(params)
            self._params.catIds = [-1]
        self._by_cap: dict[int, list[Curves]] = {}

    def cells(self, table: str, area_range: int, cap: int) -> Floats:
        """`eval[table][..., area_range, cap]`, with NaN for -1."""
        caps = sorted(set(self._caps))
        largest = self._caps[cap] if table == "precision" else caps[-1]
        if largest not in self._by_cap:
            up_to = caps[: caps.index(largest) + 1]
            self._by_cap[largest] = [
                accumulate(x, self._interpolation, up_to) for x in self._rankings
            ]
        at = caps.index(self._caps[cap])
        return [
            values
            for curves in self._by_cap[largest]
            for values in (
                np.moveaxis(curves.precision, 3, 0)
                if table == "precision"
                else curves.recall[at].transpose(1, 2, 0)
            )
        ][area_range]

    def to_dict(self) -> dict[str, Any]:
        parts = [coco_arrays(each, self._interpolation, self._caps) for each in self._rankings]
        tables = parts[0]
        if len(parts) > 1:  # Each has one area range.
            tables = {name: np.concatenate([part[name] for part in parts], -2) for name in tables}
        counts = list(tables["precision"].shape)
        return {"params": self._params, "counts": counts, "date": self._date, **tables}


def _places(values: Sequence[Any], among: Sequence[Any]) -> Array:
    places = dict(zip(among, range(len(among)), strict=True))
    return np.array([places.get(value, -1) for value in values], np.int64)
