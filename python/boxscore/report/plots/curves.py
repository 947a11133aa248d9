"""A detector's curves: precision against recall, and both against the score."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.tables import format_iou_threshold
from boxscore.detection.analysis.thresholds import as_score_threshold
from boxscore.detection.data.columns import Id
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult, class_index
from boxscore.report.plots.style import BLUE, GRAY, INK, ORANGE, add_axes, label, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CURVES = 10
SCORE_STEPS = 500
"""A curve against the score has about this many points at most."""

_RATIOS = {"precision": ("Precision", BLUE), "recall": ("Recall", ORANGE), "F1": ("F1", INK)}


def plot_pr_curves(
    result: DetectionResult,
    categories: Iterable[Id] | Id | None = None,
    *,
    iou_threshold: float | None = None,
) -> "Figure":
    """Draw interpolated precision against recall.

    Args:
        result: What `evaluate` returned.
        categories: The ids or names of classes, to draw a curve for each. By default each curve is
            the mean over classes.
        iou_threshold: One of the thresholds evaluated. By default there is a mean curve for each
            threshold (at most ten), and the curves of `categories` are at the first.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: The result is not a detector's, or a class or the threshold was not evaluated.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> plot_pr_curves(evaluate(truth, [{**truth[0], "score": 0.9}])).savefig("curves.png")
    """
    _check_is_detection(result)
    if categories is None:
        return _plot_mean_curves(result, iou_threshold)
    if isinstance(categories, str) or not isinstance(categories, Iterable):
        categories = [categories]
    return _plot_class_curves(result, categories, iou_threshold)


def plot_score_curves(
    result: DetectionResult,
    category: Id | None = None,
    *,
    iou_threshold: float | None = None,
    score_threshold: float | None = None,
) -> "Figure":
    """Draw precision, recall and F1 against the score threshold, from `result.score_curves`.

    Args:
        result: What `evaluate` returned.
        category: The id or name of a class. By default all classes are pooled.
        iou_threshold: One of the thresholds evaluated; by default the first.
        score_threshold: A threshold to mark with a line, such as the deployed one.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: The result is not a detector's, the class or `iou_threshold` was not evaluated,
            or `score_threshold` is not a number.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> result = evaluate(truth, [{**truth[0], "score": score} for score in (0.9, 0.2)])
    >>> plot_score_curves(result, score_threshold=0.5).savefig("scores.png")
    """
    _check_is_detection(result)
    curves = result.score_curves(category, iou_threshold=iou_threshold)
    curves = curves.take(np.isfinite(curves["score_threshold"]))
    curves = curves.take(_spread_out(curves["score_threshold"]))
    scores = curves["score_threshold"]

    subject = "All classes"
    if category is not None:
        subject = label(result.per_class[class_index(result.evaluation, category)]["name"])
    figure = new_figure(5.6, 4.2)
    axes = add_axes(figure, f"{subject} at {_overlap(result, iou_threshold)}", grid="both")
    # The scores fall, and a ratio holds from its own score down to the next.
    marker = "o" if len(scores) == 1 else None
    for ratio, (name, color) in _RATIOS.items():
        axes.step(scores, curves[ratio], where="post", color=color, marker=marker, label=name)
    if score_threshold is not None and math.isfinite(as_score_threshold(score_threshold)):
        axes.axvline(score_threshold, color=GRAY, linestyle="--", label="Threshold")
    axes.set(ylim=(0, 1.01), xlabel="Score threshold")
    if ((scores >= 0) & (scores <= 1)).all():
        axes.set_xlim(0, 1)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    return figure


def _check_is_detection(result: object) -> None:
    if not isinstance(result, DetectionResult):
        raise InputError(f"only a result of evaluate has curves, got {type(result).__name__}")


def _spread_out(scores: Floats) -> Array:
    """Choose the indices to draw among falling scores: the last within each step of the axis."""
    if len(scores) <= SCORE_STEPS:
        return np.arange(len(scores))
    steps = np.linspace(scores[0], scores[-1], SCORE_STEPS)
    return np.unique(np.searchsorted(-scores, -steps, side="right") - 1)


def _overlap(result: DetectionResult, iou_threshold: float | None) -> str:
    threshold = result.protocol["iou_thresholds"][0] if iou_threshold is None else iou_threshold
    return f"{overlap_name(result.protocol['iou_type'])} {format_iou_threshold(threshold)}"


def _plot_mean_curves(result: DetectionResult, iou_threshold: float | None) -> "Figure":
    thresholds = sorted(result.protocol["iou_thresholds"])
    step = math.ceil(len(thresholds) / MAX_CURVES)
    chosen = thresholds[::step] if iou_threshold is None else [iou_threshold]
    curves = [result.precision_recall_curve(iou_threshold=threshold) for threshold in chosen]

    figure = new_figure(5.6, 4.2)
    axes = add_axes(figure, "Precision and recall, mean over classes", grid="both")
    viridis = import_extra("matplotlib", "report").colormaps["viridis"]
    colors = viridis(np.linspace(0.1, 0.9, len(chosen))) if len(chosen) > 1 else [BLUE]
    axes.set_prop_cycle(color=colors)
    names = [format_iou_threshold(threshold) for threshold in chosen]
    _draw_curves(axes, curves, names, legend_title=overlap_name(result.protocol["iou_type"]))
    return figure


def _plot_class_curves(
    result: DetectionResult, categories: Iterable[Id], iou_threshold: float | None
) -> "Figure":
    rows = [result.per_class[class_index(result.evaluation, category)] for category in categories]
    curves = [result.precision_recall_curve(row["id"], iou_threshold=iou_threshold) for row in rows]

    overlap = _overlap(result, iou_threshold)
    figure = new_figure(5.6, 4.2)
    axes = add_axes(figure, f"Precision and recall at {overlap}", grid="both")
    _draw_curves(axes, curves, [label(row["name"]) for row in rows], legend_title=None)
    return figure


def _draw_curves(
    axes: "Axes",
    curves: Sequence[tuple[Floats, Floats]],
    names: Sequence[str],
    legend_title: str | None,
) -> None:
    for precision, recall in curves:
        axes.plot(recall, precision, linewidth=1.6, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision")
    # The names go in afterwards, since a legend drops those that start with an underscore.
    legend = axes.legend(
        axes.lines,
        ["name"] * len(names),
        title=legend_title,
        frameon=False,
        fontsize="small",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
