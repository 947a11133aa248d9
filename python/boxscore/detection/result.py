"""The result of a detection evaluation.

Most evaluations need none of the analyses, so each is imported by the method that offers it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows, Table
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.summary import SummaryMetric, summarize_classes, summary_metrics
from boxscore.detection.protocols import FREQUENCIES, overlap_name
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Resampling

if TYPE_CHECKING:
    from boxscore.calibration import CalibrationResult
    from boxscore.detection.analysis.breakdown import ErrorBreakdown
    from boxscore.detection.analysis.confusion import ConfusionMatrix
    from boxscore.detection.analysis.operating_points import OperatingPoints
    from boxscore.detection.analysis.resampling import DetectionIntervals
    from boxscore.detection.analysis.verdicts import Verdicts


class DetectionResult(Result):
    """Average precision and recall, overall and by class, with the curves behind them."""

    def __init__(self, metrics: dict[str, float], evaluation: Evaluation) -> None:
        self.metrics = metrics
        self.evaluation = evaluation

    def __float__(self) -> float:
        return self.metrics["AP"]

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        data = self.evaluation.data
        return {
            "metric": "average precision",
            **self.evaluation.protocol.to_dict(),
            "images": len(data.image_ids),
            "categories": len(data.categories),
            "objects": int(np.count_nonzero(data.objects.is_scored)),
            "detections": int(np.count_nonzero(data.detections.is_scored)),
            "version": __version__,
        }

    @cached_property
    def per_class(self) -> Rows:  # type: ignore[override]
        """One row a class, in order of id: its name, counts, AP and AR.

        `objects` leaves out those that are ignored, and `detections` those beyond the cap.
        """
        columns = {
            "objects": self.evaluation.matches.object_counts[0],
            "detections": np.diff(self.evaluation.matches.starts),
            **summarize_classes(self.evaluation.curves, self.evaluation.protocol),
        }
        return self.evaluation.class_rows(columns)

    @property
    def precision(self) -> Floats:
        """Interpolated precision at the largest cap, by threshold, recall, class and area range."""
        return _read_only(self.evaluation.curves.precision.view())

    @property
    def recall(self) -> Floats:
        """The recall reached, by threshold, class, area range and cap."""
        return _read_only(self.evaluation.curves.recall.transpose(3, 1, 2, 0))

    @property
    def recall_thresholds(self) -> Floats:
        """The recalls at which `precision` is given."""
        return np.array(self.evaluation.protocol.interpolation.recall_thresholds)

    def precision_recall_curve(
        self,
        category: Id | None = None,
        *,
        iou_threshold: float | None = None,
        area_range: str = "all",
    ) -> tuple[Floats, Floats]:
        """Return (interpolated precision, recall) for a class, given by id or name.

        The defaults are the mean over classes, and the protocol's first threshold.
        """
        protocol = self.evaluation.protocol
        check_choice(area_range, "area_range", protocol.area_ranges)
        threshold, size = (
            protocol.threshold_index(iou_threshold),
            list(protocol.area_ranges).index(area_range),
        )
        curves = self.evaluation.curves.precision[threshold, :, :, size]
        if category is not None:
            return curves[:, self._class_index(category)].copy(), self.recall_thresholds
        defined = curves[:, ~np.isnan(curves[0])]
        mean = defined.mean(axis=1) if defined.size else np.full(len(curves), np.nan)
        return mean, self.recall_thresholds

    def per_class_table(self) -> Table:
        """`per_class`, ready to print."""
        return self.per_class.table()

    def intervals(
        self,
        resamples: int = DEFAULT_GROUPS,
        seed: int = 0,
        level: float = 0.95,
        *,
        groups: str | GroupLabels | None = None,
    ) -> DetectionIntervals:
        """Compute a confidence interval for each of `metrics` and each class's AP.

        An interval is for the mean figure over test sets of this size, and comes from leaving out
        groups of images in turn. To tell two models apart use `compare`, which is far more
        sensitive than asking whether their intervals overlap.

        Args:
            resamples: The most groups to deal the images into.
            seed: Chooses the deal.
            level: The confidence level.
            groups: Which images depend on each other, as the frames of one video do, and so are
                left out together. It is a field of the ground truth's image records, a mapping
                from image id to label, or a label for each scored image in order of id.

        Returns:
            The intervals. One that the data cannot support is NaN, and `reasons` says why.

        Raises:
            InputError: An option is out of range, or an image has no label in `groups`.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(60)]
        >>> result = evaluate(truth, [{**record, "score": 1} for record in truth[:45]])
        >>> round(result.intervals()["AR100"].low, 2)
        0.62
        >>> round(result.intervals(groups=[i // 5 for i in range(60)])["AR100"].low, 2)
        0.42
        """
        from boxscore.detection.analysis import resampling
        from boxscore.resampling.jackknife import jackknife_intervals

        options = Resampling.checked(resamples, seed, level)
        image_groups = resampling.deal_scored_images(self.evaluation, groups, options)
        resampled = resampling.resample(self.evaluation, self.metrics, image_groups)
        return jackknife_intervals(resampled, options, resampling.DetectionIntervals)

    def errors(
        self,
        *,
        iou_threshold: float | None = None,
        background_threshold: float = 0.1,
        score_threshold: float | None = None,
    ) -> ErrorBreakdown:
        """Sort the errors into TIDE's kinds, and find the AP that each kind costs.

        Args:
            iou_threshold: One of the thresholds evaluated; by default the first.
            background_threshold: The least overlap at which a detection is near an object.
            score_threshold: Leave out the detections that score less.
        """
        from boxscore.detection.analysis.breakdown import ErrorBreakdown

        return ErrorBreakdown(self._verdicts(iou_threshold, score_threshold), background_threshold)

    def confusion_matrix(
        self, *, iou_threshold: float | None = None, score_threshold: float | None = None
    ) -> ConfusionMatrix:
        """Count objects and detections by true and predicted class. Options are as in `errors`.

        The diagonal holds the evaluation's true positives. What is left is matched across classes
        by the same rule, and what is left after that goes to background.
        """
        from boxscore.detection.analysis.confusion import ConfusionMatrix

        return ConfusionMatrix(self._verdicts(iou_threshold, score_threshold))

    def operating_points(
        self, score_threshold: float | str = "best_per_class", *, iou_threshold: float | None = None
    ) -> OperatingPoints:
        """Precision, recall, F1 and counts, of the detections that score at least a threshold.

        `score_threshold` is a number, "best" for the one with the highest pooled F1, or
        "best_per_class" for the one with the highest F1 in each class.
        """
        from boxscore.detection.analysis.operating_points import OperatingPoints

        return OperatingPoints(self._verdicts(iou_threshold), score_threshold)

    def calibration(
        self,
        *,
        iou_threshold: float | None = None,
        score_threshold: float | None = None,
        bins: int = 15,
        strategy: str = "uniform",
    ) -> CalibrationResult:
        """The `ece` of the scores, where a detection is right if it is a true positive."""
        from boxscore.detection.analysis.calibration import detection_calibration

        return detection_calibration(self._verdicts(iou_threshold, score_threshold), bins, strategy)

    def _verdicts(
        self, iou_threshold: float | None, score_threshold: float | None = None
    ) -> Verdicts:
        from boxscore.detection.analysis.verdicts import Verdicts

        return Verdicts(self.evaluation, iou_threshold, score_threshold)

    def _class_index(self, category: Id) -> int:
        for key in "id", "name":
            for index, row in enumerate(self.evaluation.classes):
                if row.get(key) == category:
                    return index
        raise InputError(f"category must be the id or name of a scored class, got {category!r}")

    def _tables(self) -> Sequence[Table]:
        protocol = self.evaluation.protocol
        title = (
            "{name} {iou_type}: {images:,} images, {categories:,} categories, {objects:,} objects, "
            "{detections:,} detections"
        ).format(**self.protocol)
        overlap = overlap_name(protocol.iou_type)
        rows = [
            (f.name, self.metrics[f.name], *self._conditions(f)) for f in summary_metrics(protocol)
        ]
        return [Table(("metric", "value", overlap, "objects", "max detections"), rows, title)]

    def _conditions(self, figure: SummaryMetric) -> tuple[str, str, int | None]:
        protocol = self.evaluation.protocol
        thresholds = (
            protocol.iou_thresholds if figure.iou_threshold is None else (figure.iou_threshold,)
        )
        overlap = ":".join(f"{end:.2f}" for end in sorted({min(thresholds), max(thresholds)}))
        objects = (
            FREQUENCIES[figure.frequency]
            if figure.frequency
            else [*protocol.area_ranges][figure.area_range]
        )
        return (
            overlap,
            objects,
            protocol.max_detections[figure.limit] if protocol.max_detections else None,
        )


def _read_only(view: Floats) -> Floats:
    view.flags.writeable = False
    return view
