"""The result of a detection evaluation.

Most evaluations need none of the analyses, so each is imported by the method that offers it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.tables import Rows, Table
from boxscore.detection.data.columns import Id
from boxscore.detection.engine.descriptions import describe_metrics
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.summary import summarize_classes
from boxscore.detection.protocols import overlap_name
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels, ImageGroups
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.results import ImageSetResult

if TYPE_CHECKING:
    from boxscore._utils.column_tables import ColumnTable
    from boxscore._utils.result_files import Contents, SavedResult
    from boxscore.calibration import CalibrationResult
    from boxscore.detection.analysis.breakdown import ErrorBreakdown
    from boxscore.detection.analysis.confusion import ConfusionMatrix
    from boxscore.detection.analysis.lrp import OptimalLRP
    from boxscore.detection.analysis.match_status import ScoreThreshold
    from boxscore.detection.analysis.operating_points import OperatingPoints
    from boxscore.detection.analysis.resampling import DetectionIntervals
    from boxscore.detection.subsets import Subsets
    from boxscore.resampling.jackknife import Resampled


class DetectionResult(ImageSetResult):
    """Average precision and recall, overall and by class, with the curves behind them.

    `evaluate` returns it. `float(result)` is the AP.

    Attributes:
        metrics: The protocol's summary figures by name, such as `AP`, `AP50` and `AR100`.
        evaluation: The data and the product of each step, from which the analyses and the report
            are made. Its layout is internal, and may change.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
    >>> result = evaluate(truth, [{**truth[0], "score": 0.9}])
    >>> round(float(result), 3), result.metrics["AR100"], result.per_class[0]["objects"]
    (0.505, 0.5, 2)
    """

    _kind = "detection"
    _count_names = ("images", "objects", "detections")

    def __init__(self, metrics: dict[str, float], evaluation: Evaluation) -> None:
        self.metrics = metrics
        self.evaluation = evaluation

    def __float__(self) -> float:
        return self.metrics["AP"]

    @cached_property
    def protocol(self) -> dict[str, Any]:  # type: ignore[override]
        """The settings of the evaluation, the size of its data, and boxscore's `version`."""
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
    def per_class(self) -> Rows:
        """One row for each class, in order of id, with its name, counts, AP and AR.

        `objects` leaves out those that are ignored, and `detections` those beyond `max_detections`.
        """
        columns = {
            "objects": self.evaluation.matches.object_counts[0],
            "detections": np.diff(self.evaluation.matches.starts),
            **summarize_classes(self.evaluation),
        }
        return self.evaluation.class_rows(columns)

    @property
    def precision(self) -> Floats:
        """The interpolated precision, by IoU threshold, recall, class and area range.

        It is at the largest of `max_detections`.
        """
        return _read_only(self.evaluation.curves.precision.view())

    @property
    def recall(self) -> Floats:
        """The recall reached, by IoU threshold, class, area range and `max_detections`."""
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
        """Return the interpolated precision-recall curve of a class, or the mean over classes.

        Args:
            category: The id or name of a class, or None for the mean.
            iou_threshold: One of the thresholds evaluated; by default the first.
            area_range: The name of one of the area ranges evaluated.

        Returns:
            The precision and the recall, as arrays of one length. The precision is NaN if there
            are no objects.

        Raises:
            InputError: The class, threshold or area range was not evaluated.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
        >>> result = evaluate(truth, [{**truth[0], "score": 0.9}])
        >>> precision, recall = result.precision_recall_curve(1)
        >>> float(recall[precision > 0].max())
        0.5
        """
        protocol = self.evaluation.protocol
        check_choice(area_range, "area_range", protocol.area_ranges)
        threshold_index = protocol.threshold_index(iou_threshold)
        range_index = list(protocol.area_ranges).index(area_range)
        curves = self.evaluation.curves.precision[threshold_index, :, :, range_index]
        if category is not None:
            return curves[:, class_index(self.evaluation, category)].copy(), self.recall_thresholds
        defined = curves[:, ~np.isnan(curves[0])]
        mean = defined.mean(axis=1) if defined.size else np.full(len(curves), np.nan)
        return mean, self.recall_thresholds

    def per_class_table(self) -> Table:
        """Lay out `per_class` for printing.

        Returns:
            The table that `print(result.per_class)` shows.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> print(evaluate(truth, [{**truth[0], "score": 0.9}]).per_class_table())
        id  name  objects  detections     AP   AP50   AP75     AR
         1  1           1           1  1.000  1.000  1.000  1.000
        """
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
        groups of images. To tell two models apart use `compare`, which is far more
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
        0.45
        """
        from boxscore.detection.analysis.resampling import DetectionIntervals

        options = Resampling.checked(resamples, seed, level)
        return self._intervals(DetectionIntervals, options, groups)

    def errors(
        self,
        *,
        iou_threshold: float | None = None,
        background_threshold: float = 0.1,
        score_threshold: ScoreThreshold | None = None,
    ) -> ErrorBreakdown:
        """Sort the errors into TIDE's kinds, and compute the AP that each kind costs.

        Args:
            iou_threshold: One of the thresholds evaluated; by default the first.
            background_threshold: A false positive that overlaps no object by this much is a
                background error.
            score_threshold: Leave out the detections that score less. It is a number, or a dict of
                numbers by class id or name. By default all count.

        Returns:
            The count and the cost of each kind, and the records behind them.

        Raises:
            InputError: `iou_threshold` was not evaluated, or another option is out of range.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.9, 0.2)])
        >>> result.errors().counts["duplicate"]
        1
        >>> result.errors(score_threshold=0.5).counts["duplicate"]
        0
        """
        from boxscore.detection.analysis.breakdown import break_down_errors
        from boxscore.detection.analysis.match_status import match_status

        status = match_status(self.evaluation, iou_threshold, score_threshold)
        return break_down_errors(status, background_threshold)

    def confusion_matrix(
        self, *, iou_threshold: float | None = None, score_threshold: ScoreThreshold | None = None
    ) -> ConfusionMatrix:
        """Count objects and detections by true and predicted class.

        The diagonal holds the evaluation's true positives. What is left is matched across classes
        by the same rule, and what is left after that goes to background.

        Args:
            iou_threshold: One of the thresholds evaluated; by default the first.
            score_threshold: Leave out the detections that score less. It is a number, or a dict of
                numbers by class id or name. By default all count.

        Returns:
            The matrix, with true classes in rows and background last.

        Raises:
            InputError: `iou_threshold` was not evaluated, or `score_threshold` is not valid.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).confusion_matrix().matrix.tolist()
        [[1, 1], [0, 0]]
        """
        from boxscore.detection.analysis.confusion import count_confusions
        from boxscore.detection.analysis.match_status import match_status

        return count_confusions(match_status(self.evaluation, iou_threshold, score_threshold))

    def operating_points(
        self,
        score_threshold: ScoreThreshold | str = "best_per_class",
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        iou_threshold: float | None = None,
    ) -> OperatingPoints:
        """Compute precision, recall and F1 of the detections that score at least a threshold.

        Args:
            score_threshold: A number, a dict of numbers by class id or name, "best" for the best
                one over all classes together, or "best_per_class" for the best one in each class.
                The best has the highest F1, unless a least precision or recall is given.
            min_precision: The best threshold has the highest recall at this precision or more.
            min_recall: The best threshold has the highest precision at this recall or more.
            iou_threshold: One of the thresholds evaluated; by default the first.

        Returns:
            The thresholds, ratios and counts, for each class and pooled.

        Raises:
            InputError: `iou_threshold` was not evaluated, `score_threshold` is none of those or
                lacks a class, or a least precision or recall does not lie from 0 to 1.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.9, 0.2)])
        >>> result.operating_points(0.1).metrics["precision"]
        0.5
        >>> result.operating_points("best").protocol["score_threshold"]
        0.9
        """
        from boxscore.detection.analysis.match_status import match_status
        from boxscore.detection.analysis.operating_points import find_operating_points

        status = match_status(self.evaluation, iou_threshold)
        return find_operating_points(status, score_threshold, min_precision, min_recall)

    def score_curves(
        self, category: Id | None = None, *, iou_threshold: float | None = None
    ) -> ColumnTable:
        """Compute precision, recall and F1 at every score threshold.

        Args:
            category: The id or name of a class, or None to pool the counts of all classes.
            iou_threshold: One of the thresholds evaluated; by default the first.

        Returns:
            The arrays `score_threshold`, `precision`, `recall`, `F1`, `tp`, `fp` and `fn`, with a
            row for each distinct score, falling.

        Raises:
            InputError: The class or the threshold was not evaluated.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.9, 0.2)])
        >>> result.score_curves()["precision"].tolist()
        [1.0, 0.5]
        """
        from boxscore.detection.analysis.match_status import match_status
        from boxscore.detection.analysis.operating_points import score_curves

        index = None if category is None else class_index(self.evaluation, category)
        return score_curves(match_status(self.evaluation, iou_threshold), index)

    def lrp(self, *, iou_threshold: float | None = None) -> OptimalLRP:
        """Compute optimal LRP, an error that joins loose boxes, false positives and misses.

        A class's LRP error is `(sum(1 - IoU) / (1 - iou_threshold) + fp + fn) / (tp + fp + fn)`,
        where the sum is over its true positives. The optimum is over all score thresholds.

        Args:
            iou_threshold: One of the thresholds evaluated; by default the first.

        Returns:
            The error and its three parts, for each class and as means, with the thresholds.

        Raises:
            InputError: `iou_threshold` was not evaluated, or is 1.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).lrp().metrics
        {'oLRP': 0.5, 'oLRP_loc': 0.0, 'oLRP_fp': 0.0, 'oLRP_fn': 0.5}
        """
        from boxscore.detection.analysis.lrp import optimal_lrp
        from boxscore.detection.analysis.match_status import match_status

        return optimal_lrp(match_status(self.evaluation, iou_threshold))

    def calibration(
        self,
        *,
        iou_threshold: float | None = None,
        score_threshold: ScoreThreshold | str | None = "best",
        bins: int = 15,
        strategy: str = "uniform",
    ) -> CalibrationResult:
        """Compute the `ece` of the scores, where a detection is right if it is a true positive.

        Args:
            iou_threshold: One of the thresholds evaluated; by default the first.
            score_threshold: Leave out the detections that score less. "best" is the threshold with
                the highest F1 over all classes, or none if no detection is right. None keeps all
                scores; the many near 0 then make any detector look calibrated. A dict gives a
                threshold for each class.
            bins, strategy: As in `ece`.

        Returns:
            The ECE and the reliability table. Its `protocol` has the threshold that was used.

        Raises:
            InputError: A score does not lie from 0 to 1, or an option is out of range.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.5, 0, 0, 0)])
        >>> float(result.calibration()), float(result.calibration(score_threshold=None))
        (0.5, 0.125)
        """
        from boxscore.detection.analysis.calibration import detection_calibration
        from boxscore.detection.analysis.match_status import match_status

        status = match_status(self.evaluation, iou_threshold)
        return detection_calibration(status, score_threshold, bins, strategy)

    def detection_table(
        self,
        *,
        iou_threshold: float | None = None,
        background_threshold: float = 0.1,
        score_threshold: ScoreThreshold | None = None,
    ) -> ColumnTable:
        """List each detection, with what became of it.

        Args:
            iou_threshold, background_threshold, score_threshold: As in `errors`.

        Returns:
            Columns for `pandas.DataFrame`: the `detection`'s index in the input, its image, class,
            box and `score`, its `status` ("tp", "fp" or "ignored"), its `kind` of error, and the
            `object` that it matched or that decided the kind, with their `overlap`.

        Raises:
            InputError: `iou_threshold` was not evaluated, or another option is out of range.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
        >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.9, 0.2)])
        >>> result.detection_table()["kind"].tolist()
        [None, 'duplicate']
        """
        from boxscore.detection.analysis.match_status import match_status
        from boxscore.detection.analysis.tables import detection_table

        status = match_status(self.evaluation, iou_threshold, score_threshold)
        return detection_table(status, background_threshold)

    def object_table(
        self,
        *,
        iou_threshold: float | None = None,
        background_threshold: float = 0.1,
        score_threshold: ScoreThreshold | None = None,
    ) -> ColumnTable:
        """List each object of the ground truth, with what became of it.

        Args:
            iou_threshold, background_threshold, score_threshold: As in `errors`.

        Returns:
            Columns for `pandas.DataFrame`: the `object`'s index in the input, its image, class, box
            and `area`, its `status` ("tp", "fn" or "ignored"), its `kind` of error, and the
            `detection` that matched it or that decided the kind, with its `score` and `overlap`.

        Raises:
            InputError: `iou_threshold` was not evaluated, or another option is out of range.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).object_table()["status"].tolist()
        ['tp', 'fn']
        """
        from boxscore.detection.analysis.match_status import match_status
        from boxscore.detection.analysis.tables import object_table

        status = match_status(self.evaluation, iou_threshold, score_threshold)
        return object_table(status, background_threshold)

    def image_table(
        self, *, iou_threshold: float | None = None, score_threshold: ScoreThreshold | None = None
    ) -> ColumnTable:
        """List each scored image with its counts, also those without errors.

        Args:
            iou_threshold, score_threshold: As in `errors`.

        Returns:
            Columns for `pandas.DataFrame`: `image_id`, `file_name`, `tp`, `fp`, `fn`, `precision`,
            `recall` and `F1`.

        Raises:
            InputError: `iou_threshold` was not evaluated, or `score_threshold` is not valid.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
        >>> evaluate(truth, [{**truth[0], "score": 0.9}]).image_table()["fn"].tolist()
        [0, 1]
        """
        from boxscore.detection.analysis.match_status import match_status
        from boxscore.detection.analysis.tables import image_table

        return image_table(match_status(self.evaluation, iou_threshold, score_threshold))

    def label_errors(self, limit: int | None = 20) -> Rows:
        """List the annotations that are most likely wrong, going by the model's detections.

        Args:
            limit: The most rows to return, or None for all.

        Returns:
            Rows by falling `suspicion`. The `kind` is "missing", "mislabeled", "misplaced" or
            "duplicate". `object` and `detection` are indices into the inputs' annotations, or None
            for a missing label's object and a duplicate's detection.

        Raises:
            InputError: `limit` is negative.

        >>> from boxscore import evaluate
        >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [x, 0, 9, 9]} for x in (0, 50)]
        >>> detections = [{**record, "score": 0.9} for record in truth]
        >>> (row,) = evaluate(truth[:1], detections).label_errors()
        >>> row["kind"], row["detection"], row["object"]
        ('missing', 1, None)
        """
        from boxscore.detection.analysis.label_errors import find_label_errors

        return find_label_errors(self.evaluation, limit)

    def _tables(self) -> Sequence[Table]:
        return [summary_table(self)]

    def _image_ids(self) -> Sequence[Id]:
        return self.evaluation.data.image_ids

    def _image_records(self) -> Sequence[Mapping[str, Any]] | None:
        from boxscore.detection.subsets import image_records

        return image_records(self.evaluation.data)

    def _objects_by_image(self) -> Array:
        from boxscore.detection.subsets import objects_by_image

        return objects_by_image(self.evaluation)

    def _resample(self, groups: ImageGroups) -> Resampled:
        from boxscore.detection.analysis.resampling import resample

        return resample(self.evaluation, self.metrics, groups)

    def _of_images(self, images: Array) -> DetectionResult:
        return DetectionResult(*self._subsets.evaluate(images))

    @cached_property
    def _subsets(self) -> Subsets:
        from boxscore.detection.subsets import Subsets

        return Subsets(self.evaluation)

    def _mismatch(self, other: DetectionResult) -> str | None:
        from boxscore.detection.analysis.comparability import find_mismatch

        return find_mismatch(self.evaluation, other.evaluation)

    def _settings(self) -> Mapping[str, Any]:
        return self.evaluation.protocol.to_dict()

    def _contents(self) -> Contents:
        from boxscore.detection.saving import store_evaluation

        return store_evaluation(self.evaluation)

    @classmethod
    def _from_saved(cls, saved: SavedResult) -> DetectionResult:
        from boxscore.detection.saving import restore_evaluation

        return cls(*restore_evaluation(saved))


def summary_table(result: DetectionResult) -> Table:
    """Lay out the summary figures, each with the thresholds and objects that it covers."""
    protocol = result.evaluation.protocol
    title = (
        "{name} {iou_type}: {images:,} images, {categories:,} categories, {objects:,} objects, "
        "{detections:,} detections"
    ).format(**result.protocol)
    if protocol.reference:
        title += f" (as in {protocol.reference})"
    header = ("metric", "value", overlap_name(protocol.iou_type), "objects", "max detections")
    rows = [(name, result.metrics[name], *scope) for name, *scope in describe_metrics(protocol)]
    return Table(header, rows, title)


def class_index(evaluation: Evaluation, category: Id) -> int:
    """Return the index of the class with this id or, failing that, this name."""
    for key in "id", "name":
        for index, record in enumerate(evaluation.classes):
            if record.get(key) == category:
                return index
    raise InputError(f"category must be the id or name of a scored class, got {category!r}")


def _read_only(view: Floats) -> Floats:
    view.flags.writeable = False
    return view
