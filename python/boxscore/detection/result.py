"""The result of a detection evaluation."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from boxscore._arrays import Floats
from boxscore._core import __version__
from boxscore._results import Result
from boxscore._tables import Table
from boxscore.detection.columns import Id
from boxscore.detection.problem import Problem
from boxscore.detection.summary import (
    FREQUENCIES,
    Figure,
    figures,
    summarize,
    summarize_classes,
    threshold_rows,
)
from boxscore.errors import InputError, check_choice


class DetectionResult(Result):
    """Average precision and recall, overall and by class, with the curves behind them."""

    def __init__(self, problem: Problem) -> None:
        protocol = problem.protocol
        self._problem = problem
        self._ranking = problem.rank()
        self._curves = self._ranking.curves(protocol.interpolation, protocol.caps)
        self.metrics = summarize(protocol, self._curves, problem.classes)

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        pairing = self._problem.pairing
        objects, detections = (
            int(np.count_nonzero((image >= 0) & (category >= 0)))
            for image, category in (pairing.objects, pairing.detections)
        )
        return {
            "metric": "average precision",
            **self._problem.protocol.to_dict(),
            "images": len(pairing.image_ids),
            "categories": len(pairing.categories),
            "objects": objects,
            "detections": detections,
            "version": __version__,
        }

    @cached_property
    def per_class(self) -> Sequence[Mapping[str, Any]]:  # type: ignore[override]
        """One row a class, in order of id: its name, counts, AP and AR.

        `objects` leaves out those that are ignored, and `detections` those beyond the cap.
        """
        columns = {
            "objects": self._ranking.objects[0],
            "detections": np.diff(self._ranking.starts),
            **summarize_classes(self._problem.protocol, self._curves),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [
            {"id": category["id"], "name": _name(category), **dict(zip(columns, row, strict=True))}
            for category, row in zip(self._problem.classes, rows, strict=True)
        ]

    @property
    def precision(self) -> Floats:
        """Interpolated precision at the largest cap, by threshold, recall, class and area range."""
        return _read_only(self._curves.precision.transpose(1, 2, 3, 0))

    @property
    def recall(self) -> Floats:
        """The recall reached, by threshold, class, area range and cap."""
        return _read_only(self._curves.recall.transpose(2, 3, 1, 0))

    @property
    def recall_thresholds(self) -> Floats:
        """The recalls at which `precision` is given."""
        return np.array(self._problem.protocol.interpolation.recall_thresholds)

    def pr_curve(
        self,
        category: Id | None = None,
        *,
        iou_threshold: float | None = None,
        area_range: str = "all",
    ) -> tuple[Floats, Floats]:
        """Return (recall, interpolated precision) for a class, given by id or name.

        The defaults are the mean over classes, and the protocol's first threshold.
        """
        protocol = self._problem.protocol
        check_choice(area_range, "area_range", protocol.area_ranges)
        rows = [0] if iou_threshold is None else [*threshold_rows(protocol, iou_threshold)]
        if not rows:
            raise InputError(
                f"iou_threshold must be one of {protocol.iou_thresholds}, got {iou_threshold}"
            )
        curves = self._curves.precision[[*protocol.area_ranges].index(area_range), rows[0]]
        if category is not None:
            return self.recall_thresholds, curves[:, self._class_index(category)].copy()
        defined = curves[:, ~np.isnan(curves[0])]
        return self.recall_thresholds, defined.mean(axis=1) if defined.size else np.full(
            len(curves), np.nan
        )

    def per_class_table(self) -> Table:
        """`per_class`, ready to print."""
        return Table(
            [*self.per_class[0]] if self.per_class else [],
            [[*row.values()] for row in self.per_class],
        )

    def _class_index(self, category: Id) -> int:
        for key in "id", "name":
            for index, row in enumerate(self._problem.classes):
                if row.get(key) == category:
                    return index
        raise InputError(f"category must be the id or name of a scored class, got {category!r}")

    def _tables(self) -> Sequence[Table]:
        protocol = self._problem.protocol
        title = (
            "{name} {iou_type}: {images:,} images, {categories:,} categories, {objects:,} objects, "
            "{detections:,} detections"
        ).format(**self.protocol)
        overlap = "OKS" if protocol.iou_type == "keypoints" else "IoU"
        rows = [(f.name, self.metrics[f.name], *self._conditions(f)) for f in figures(protocol)]
        return [Table(("metric", "value", overlap, "objects", "max detections"), rows, title)]

    def _conditions(self, figure: Figure) -> tuple[str, str, int | None]:
        protocol = self._problem.protocol
        thresholds = protocol.iou_thresholds if figure.threshold is None else (figure.threshold,)
        overlap = ":".join(f"{end:.2f}" for end in sorted({min(thresholds), max(thresholds)}))
        objects = (
            FREQUENCIES[figure.frequency]
            if figure.frequency
            else [*protocol.area_ranges][figure.area_range]
        )
        return (
            overlap,
            objects,
            protocol.max_detections[figure.cap] if protocol.max_detections else None,
        )


def _name(category: Mapping[str, Any]) -> str:
    return str(category["id"] if category.get("name") is None else category["name"])


def _read_only(view: Floats) -> Floats:
    view.flags.writeable = False
    return view
