"""Panoptic quality, as in `panopticapi.evaluation`."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.files import PathLike
from boxscore.segmentation import panoptic_quality_from_files
from boxscore.segmentation.panoptic.metrics import (
    FIGURES,
    CategoryTotals,
    category_groups,
    category_quality,
    metric_name,
    summarize,
)
from boxscore.segmentation.panoptic.records import VOID

__all__ = ["OFFSET", "VOID", "PQStat", "PQStatCat", "pq_compute"]

OFFSET = 256**3
"""One more than the largest segment id. Callers use it to pack two ids into one number."""

Figures: TypeAlias = dict[str, float]
"""`pq`, `sq` and `rq`. A mean also has `n`, the number of its categories."""


@dataclass
class PQStatCat:
    """The counts of one category, which `+=` adds up.

    Attributes:
        iou: The summed IoU of its matches.
        tp, fp, fn: Its true positives, false positives and false negatives.

    >>> counts = PQStatCat()
    >>> counts += PQStatCat(iou=0.75, tp=1)
    >>> counts.tp
    1
    """

    iou: float = 0.0
    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __iadd__(self, other: "PQStatCat") -> "PQStatCat":
        self.iou += other.iou
        self.tp += other.tp
        self.fp += other.fp
        self.fn += other.fn
        return self


class PQStat:
    """The counts of each category, for callers that match segments themselves, as mmdet does.

    Indexing by a category id gives its `PQStatCat`, and `+=` adds the counts of another `PQStat`.

    >>> stat = PQStat()
    >>> stat[17].fn += 1
    >>> stat.pq_per_cat[17]
    PQStatCat(iou=0.0, tp=0, fp=0, fn=1)
    """

    def __init__(self) -> None:
        self.pq_per_cat: dict[int, PQStatCat] = defaultdict(PQStatCat)

    def __getitem__(self, category_id: int) -> PQStatCat:
        return self.pq_per_cat[category_id]

    def __iadd__(self, other: "PQStat") -> "PQStat":
        for category_id, counts in other.pq_per_cat.items():
            self.pq_per_cat[category_id] += counts
        return self

    def pq_average(
        self, categories: Mapping[int, Mapping[str, Any]], isthing: bool | None
    ) -> tuple[Figures, dict[int, Figures]]:
        """Average PQ, SQ and RQ over the categories that have any count.

        Args:
            categories: By category id, a dict with `isthing`.
            isthing: True for things, False for stuff, or None for all categories.

        Returns:
            The means, which are NaN if no category has a count, and the figures of each category.

        >>> stat = PQStat()
        >>> stat[17].tp, stat[17].iou = 1, 0.75
        >>> stat.pq_average({17: {"isthing": 1}}, isthing=True)[0]
        {'pq': 0.75, 'sq': 0.75, 'rq': 1.0, 'n': 1}
        """
        ids = [
            category_id
            for category_id, category in categories.items()
            if isthing is None or category["isthing"] == isthing
        ]
        columns = ([getattr(self[i], field) for i in ids] for field in CategoryTotals._fields)
        totals = CategoryTotals._make(np.array(column, np.float64) for column in columns)
        is_thing = np.zeros(len(ids), bool)  # Only the mean over all of `ids` is read.
        size = int(category_groups(totals, is_thing)["all"].sum())
        means = _means(summarize(totals, is_thing), "all", size)
        return means, _by_category(ids, category_quality(totals))


def pq_compute(
    gt_json_file: PathLike,
    pred_json_file: PathLike,
    gt_folder: PathLike | None = None,
    pred_folder: PathLike | None = None,
) -> dict[str, Any]:
    """Score predictions in the COCO panoptic format, and print panopticapi's table.

    Args:
        gt_json_file, pred_json_file: The true and the predicted segments.
        gt_folder, pred_folder: Where their PNG files are; by default, the path of the JSON file
            without its extension.

    Returns:
        `All`, `Things` and `Stuff`, each a dict of `pq`, `sq`, `rq` and the number of categories
        `n`; and `per_class`, with the first three by category id. A group without counts has NaN,
        and such a category has 0.

    Raises:
        InputError: If a file or a record is malformed, or an image has no prediction.

    >>> import json, tempfile
    >>> from PIL import Image
    >>> segments = [{"id": 5, "category_id": 17}]
    >>> content = {
    ...     "annotations": [{"image_id": 1, "file_name": "1.png", "segments_info": segments}],
    ...     "categories": [{"id": 17, "isthing": 1}],
    ... }
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (4, 4), color=(5, 0, 0)).save(f"{folder}/1.png")
    ...     path = Path(folder, "val.json")
    ...     _ = path.write_text(json.dumps(content))
    ...     results = pq_compute(path, path, folder, folder)  # doctest: +ELLIPSIS
    Evaluation ...
    >>> results["Things"]
    {'pq': 1.0, 'sq': 1.0, 'rq': 1.0, 'n': 1}
    """
    start = time.time()
    print("Evaluation panoptic segmentation metrics:")
    _print_source("Ground truth", gt_json_file, gt_folder)
    _print_source("Prediction", pred_json_file, pred_folder)
    result = panoptic_quality_from_files(
        gt_json_file, pred_json_file, truth_folder=gt_folder, pred_folder=pred_folder, strict=False
    )

    means = {
        group.capitalize(): _means(result.metrics, group, size)
        for group, size in result.protocol["categories"].items()
    }
    _print_table(means)
    print(f"Time elapsed: {time.time() - start:0.2f} seconds")
    ids = [row["id"] for row in result.per_class]
    quality = {figure: np.array([row[figure] for row in result.per_class]) for figure in FIGURES}
    return {**means, "per_class": _by_category(ids, quality)}


def _means(metrics: Mapping[str, float], group: str, size: int) -> Figures:
    means = {figure.lower(): metrics[metric_name(figure, group)] for figure in FIGURES}
    return {**means, "n": size}


def _by_category(ids: Iterable[int], quality: Mapping[str, Floats]) -> dict[int, Figures]:
    """Give each category its figures, with panopticapi's 0 for those that are undefined."""
    columns = {figure.lower(): np.nan_to_num(quality[figure]).tolist() for figure in FIGURES}
    return {
        category_id: {name: column[index] for name, column in columns.items()}
        for index, category_id in enumerate(ids)
    }


def _print_source(title: str, json_file: PathLike, folder: PathLike | None) -> None:
    print(f"{title}:")
    print(f"\tSegmentation folder: {folder or Path(json_file).with_suffix('')}")
    print(f"\tJSON file: {json_file}")


def _print_table(means: Mapping[str, Figures]) -> None:
    print("          |    PQ     SQ     RQ     N")
    print("-" * 38)
    for group, figures in means.items():
        percentages = "  ".join(f"{100 * figures[figure.lower()]:5.1f}" for figure in FIGURES)
        print(f"{group:10}| {percentages} {figures['n']:5}")
