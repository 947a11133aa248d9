"""The page of a detector."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError
from boxscore.detection.analysis.breakdown import MEANINGS, ErrorBreakdown
from boxscore.detection.analysis.error_kinds import KINDS
from boxscore.detection.analysis.match_status import GIVEN_PER_CLASS, ScoreThreshold
from boxscore.detection.analysis.operating_points import OperatingPoints
from boxscore.detection.result import DetectionResult, summary_table
from boxscore.report.pages.rendering import as_svg
from boxscore.report.pages.shared import (
    Options,
    counted,
    describe_headline,
    describe_slices,
    describe_weakest_classes,
    percent,
    shared_content,
)
from boxscore.report.pictures.failures import failure_galleries, label_gallery
from boxscore.report.pictures.shapes import Painter
from boxscore.report.plots.classes import ClassFigures, class_figures, plot_class_ap
from boxscore.report.plots.confusion import plot_confusion_matrix
from boxscore.report.plots.curves import plot_pr_curves, plot_score_curves
from boxscore.report.plots.errors import plot_errors
from boxscore.report.plots.reliability import plot_reliability

_ERRORS_IN_WORDS = {
    "class": "Objects taken for another class",
    "location": "Badly placed detections",
    "both": "Detections with the wrong class and place",
    "duplicate": "Duplicate detections",
    "background": "Detections on the background",
    "missed": "Missed objects",
}


class Threshold(NamedTuple):
    """The score threshold at which a page counts and shows a detector's errors."""

    point: OperatingPoints | None
    """The figures there. It is None if no threshold was given and no detection is right."""
    is_deployed: bool
    """Whether the caller gave it. Otherwise it is the threshold of best F1."""
    best: OperatingPoints | None

    @classmethod
    def choose(cls, result: DetectionResult, deployed: ScoreThreshold | None) -> "Threshold":
        """Take the deployed threshold, or else the best."""
        found = result.operating_points("best")
        best = found if found.metrics["tp"] > 0 else None  # Otherwise the best is to keep nothing.
        if deployed is None:
            return cls(best, False, best)
        return cls(result.operating_points(deployed), True, best)

    @property
    def is_by_class(self) -> bool:
        """Whether each class has its own."""
        return self.point is not None and self.point.protocol["score_threshold"] == GIVEN_PER_CLASS

    @property
    def value(self) -> Any:
        """The `score_threshold` to give an analysis, which is None to keep all scores."""
        if self.point is None:
            return None
        return self.point.thresholds if self.is_by_class else self.point.protocol["score_threshold"]

    @property
    def name(self) -> str:
        """What the page calls it."""
        if self.is_by_class:
            return "the deployed threshold of each class"
        return "the deployed threshold" if self.is_deployed else "the threshold of best F1"


def detection_content(
    result: DetectionResult, options: Options, score_threshold: ScoreThreshold | None
) -> dict[str, Any]:
    """Run the analyses, and return the variables of detection.html."""
    threshold = Threshold.choose(result, score_threshold)
    intervals, slices = options.intervals(result), options.slices(result)
    classes = class_figures(result, intervals)
    errors = result.errors()
    kept_errors = result.errors(score_threshold=threshold.value)
    confusion = result.confusion_matrix(score_threshold=threshold.value)
    painter = Painter(result.evaluation, options.photos)
    marked_score = None if threshold.is_by_class else threshold.value
    counted_objects = sum(row["objects"] for row in result.per_class)
    return {
        **shared_content(result, intervals, slices),
        "sentences": [
            describe_headline(result, intervals),
            _describe_threshold(threshold) or _describe_no_match(result, errors),
            _describe_costliest_error(errors),
            describe_weakest_classes(classes),
            describe_slices(result, slices),
        ],
        "summary": summary_table(result),
        "ignored_objects": result.protocol["objects"] - counted_objects,
        "threshold": threshold,
        "errors": errors,
        "kept_errors": kept_errors,
        "kept": kept_errors.conditions,
        "meanings": MEANINGS,
        "classes": _class_rows(result, classes, threshold),
        "plots": {
            "curves": as_svg(plot_pr_curves(result)),
            "scores": as_svg(plot_score_curves(result, score_threshold=marked_score)),
            "reliability": _reliability_plot(result, threshold, kept_errors.conditions.scores),
            "errors": as_svg(plot_errors(errors)),
            "classes": as_svg(plot_class_ap(result, intervals)),
            "confusion": as_svg(plot_confusion_matrix(confusion)),
        },
        "failures": failure_galleries(result, threshold.value, kept_errors, painter),
        "labels": label_gallery(result, painter),
    }


def _describe_threshold(threshold: Threshold) -> str | None:
    if threshold.point is None:
        return None
    figures = threshold.point.metrics
    scores = "" if threshold.is_by_class else f" ({threshold.point.conditions.scores})"
    start = f"At {threshold.name}{scores}, the model"
    objects, detections = int(figures["tp"] + figures["fn"]), int(figures["tp"] + figures["fp"])
    if not detections:
        return f"{start} detects nothing."
    if not objects:
        return f"{start} makes {counted(detections, 'wrong detection')}."
    if not figures["fn"] and not figures["fp"]:
        return f"{start} finds every object, and makes no wrong detection."
    return (
        f"{start} finds {percent(figures['recall'])} of the {counted(objects, 'object')}, "
        f"and {percent(figures['precision'])} of its detections are right."
    )


def _describe_no_match(result: DetectionResult, errors: ErrorBreakdown) -> str:
    """Say why there is no best threshold."""
    if not result.protocol["detections"]:
        return "There are no detections."
    detections = counted(result.protocol["detections"], "detection")
    return f"Of {detections}, none is right at {errors.conditions.overlap}."


def _describe_costliest_error(errors: ErrorBreakdown) -> str | None:
    costs = {kind: errors.costs[kind] for kind in KINDS if errors.costs[kind] >= 0.0005}
    if not costs:
        return None
    kind = max(costs, key=costs.__getitem__)
    return (
        f"{_ERRORS_IN_WORDS[kind]} cost the most: without them, AP at "
        f"{errors.conditions.overlap} would be {costs[kind]:.3f} higher."
    )


def _class_rows(
    result: DetectionResult, classes: ClassFigures, threshold: Threshold
) -> list[dict[str, Any]]:
    """Join AP, the curve and an operating point, for each class with objects or detections."""
    best = result.operating_points()
    deployed = threshold.point if threshold.is_deployed else None
    points = best if deployed is None else deployed
    precision = result.precision[0, :, :, 0]
    rows = []
    for k, row in enumerate(classes.rows):
        if row["objects"] or row["detections"]:
            best_threshold = best.rounded_thresholds[k] if best.per_class[k]["tp"] else None
            curve = _curve_path(precision[:, k], result.recall_thresholds)
            # The point's precision and recall replace those that Ultralytics' protocols add.
            rows.append({**row, **points.per_class[k], "best": best_threshold, "curve": curve})
    return rows


def _curve_path(precision: Floats, recall: Floats) -> str | None:
    """Return the area under a precision-recall curve as an SVG path, in a square of side 100."""
    if math.isnan(precision[0]):
        return None
    x, y = np.round([100 * recall, 100 * (1 - precision)]).astype(int)
    drops = np.flatnonzero(np.diff(y))
    steps = "".join(f"H{x[index]}V{y[index + 1]}" for index in drops)
    return f"M0 100V{y[0]}{steps}H100V100Z"


def _reliability_plot(result: DetectionResult, threshold: Threshold, scores: str) -> str | None:
    """Draw the calibration at the threshold, unless the scores are not probabilities."""
    try:
        calibration = result.calibration(
            score_threshold=threshold.value if threshold.is_deployed else "best"
        )
    except InputError:
        return None
    return as_svg(plot_reliability(calibration, titles=[f"Reliability of {scores}"]))
