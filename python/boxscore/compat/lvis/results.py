"""`LVISResults`, as in `lvis.results`."""

import logging
import os
from functools import partial

import numpy as np

from boxscore._utils.arrays import Array
from boxscore.cocoapi._results import ResultsLike
from boxscore.cocoapi._types import CocoId, JsonObject
from boxscore.cocoapi.coco import load_results
from boxscore.compat.lvis.lvis import LVIS, as_ground_truth
from boxscore.detection.data.columns import Columns

__all__ = ["LVISResults"]


class LVISResults(LVIS):
    """A model's results for the images of an LVIS dataset.

    Args:
        lvis_gt: The ground truth, or its path.
        results: A path or a list of dicts. It is copied and left unchanged.
        max_dets: How many of each image's results are kept, by score. With -1, all are.

    Raises:
        InputError: A result is malformed, or its image is unknown.

    >>> results = LVISResults("examples/truth.json", "examples/results.json", max_dets=1)
    >>> len(results.img_ann_map[1])
    1
    """

    logger = logging.getLogger("lvis.results")

    def __init__(
        self, lvis_gt: LVIS | str | os.PathLike[str], results: ResultsLike, max_dets: int = 300
    ) -> None:
        super().__init__(None)
        choose_rows = partial(_best_of_each_image, max_dets) if max_dets >= 0 else None
        load_results(as_ground_truth(lvis_gt), results, self, choose_rows)

    def get_top_results(self, img_id: CocoId, score_thrs: float) -> list[JsonObject]:
        """Return the results of the image `img_id` whose score is above `score_thrs`."""
        return [each for each in self.img_ann_map.get(img_id, ()) if each["score"] > score_thrs]


def _best_of_each_image(limit: int, results: Columns) -> Array:
    """Choose each image's `limit` best results. Ties go to the earlier one, and NaN ranks last."""
    images = results.ids("image_id").codes
    is_kept = (np.bincount(images) <= limit)[images]
    if results.lacking("score").size:  # `evaluate` names the result that lacks its score.
        return np.arange(results.size)
    rows = np.flatnonzero(~is_kept)
    if rows.size:
        rows = rows[np.lexsort([-results.columns["score"][rows], images[rows]])]
        ranks = np.arange(len(rows)) - np.searchsorted(images[rows], images[rows])
        is_kept[rows[ranks < limit]] = True
    return np.flatnonzero(is_kept)
