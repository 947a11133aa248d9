"""Plots of detection results. Each returns a matplotlib figure."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import as_count, import_extra
from boxscore._utils.tables import format_iou_threshold
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.confusion import ConfusionMatrix
from boxscore.detection.analysis.error_kinds import KINDS
from boxscore.detection.analysis.resampling import MIN_IMAGES, DetectionIntervals
from boxscore.detection.data.columns import Id
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult, class_index
from boxscore.report.style import BLUE, FAINT, GRAY, INK, ORANGE, add_axes, label, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CURVES = 10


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
        InputError: A class or the threshold was not evaluated.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> plot_pr_curves(evaluate(truth, [{**truth[0], "score": 0.9}])).savefig("curves.png")
    """
    if categories is None:
        return _plot_mean_curves(result, iou_threshold)
    if isinstance(categories, str) or not isinstance(categories, Iterable):
        categories = [categories]
    return _plot_class_curves(result, categories, iou_threshold)


def plot_class_ap(
    result: DetectionResult, intervals: DetectionIntervals | None = None, *, limit: int = 25
) -> "Figure":
    """Draw the AP of the classes with the most objects, best first, with error bars.

    Args:
        result: What `evaluate` returned.
        intervals: The error bars; by default `result.intervals()`, if there are enough images.
        limit: The most classes to draw.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `limit` is not a positive integer.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> plot_class_ap(evaluate(truth, [{**truth[0], "score": 0.9}])).savefig("classes.png")
    """
    limit = as_count(limit, "limit")
    if intervals is None and result.protocol["images"] >= MIN_IMAGES:
        intervals = result.intervals()
    rows = result.per_class if intervals is None else intervals.beside(result.per_class)
    with_objects = [row for row in rows if row["objects"]]
    commonest = sorted(with_objects, key=lambda row: -row["objects"])[:limit]
    shown = sorted(commonest, key=lambda row: row["AP"])
    ap = np.array([row["AP"] for row in shown])
    low = np.array([row.get("low", np.nan) for row in shown])
    high = np.array([row.get("high", np.nan) for row in shown])

    is_complete = len(shown) == len(with_objects)
    title = "AP by class" if is_complete else f"AP of the {len(shown)} commonest classes"
    figure = new_figure(5.6, max(2.0, 1.0 + 0.19 * len(shown)))
    axes = add_axes(figure, title, grid="x")
    y, has_bar = np.arange(len(shown)), ~np.isnan(low)
    axes.hlines(y[has_bar], low[has_bar], high[has_bar], color=BLUE, alpha=0.4, linewidth=4)
    fills = np.where(has_bar, BLUE, "white").tolist()
    axes.scatter(ap, y, s=28, c=fills, edgecolors=BLUE, zorder=3, clip_on=False)
    names = [f"{label(row['name'])} ({row['objects']:,})" for row in shown]
    axes.set_yticks(y, names, parse_math=False, fontsize="small")
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    axes.set(xlim=(0, 1), ylim=(-0.7, max(len(shown), 1) - 0.3), ylabel="Class (objects)")

    caption = "AP"
    if intervals is not None and has_bar.any():
        caption += f", with {100 * intervals.protocol['level']:g}% interval"
    if not has_bar.all():
        caption += " (hollow: too few images)"
    axes.set_xlabel(caption, loc="right")
    return figure


def plot_errors(errors: ErrorBreakdown) -> "Figure":
    """Draw the AP that each kind of error costs, above the two totals.

    Args:
        errors: What `result.errors()` returned.

    Returns:
        A matplotlib figure.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
    >>> plot_errors(evaluate(truth, [{**truth[0], "score": 0.9}]).errors()).savefig("errors.png")
    """
    figure = new_figure(5.6, 4.2)
    axes = add_axes(figure, f"Errors at {errors.conditions}", grid="x")
    costs = np.array(list(errors.costs.values()))
    is_total = np.arange(len(costs)) >= len(KINDS)
    y = -np.arange(len(costs)) - np.where(is_total, 0.5, 0)
    widths = np.nan_to_num(costs)
    bars = axes.barh(y, widths, 0.7, color=np.where(is_total, GRAY, ORANGE).tolist())
    texts = ["-" if np.isnan(cost) else f"{cost:.3f}" for cost in costs]
    axes.bar_label(bars, texts, padding=4, fontsize="small")
    axes.set_yticks(y, [f"{kind} ({count:,})" for kind, count in errors.counts.items()])
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, 1.17 * widths.max(initial=0.01)), xlabel="AP gained by fixing them")
    return figure


def plot_confusion_matrix(confusion: ConfusionMatrix, *, limit: int = 16) -> "Figure":
    """Draw the counts of a confusion matrix. A cell's shade is its share of the row as drawn.

    Args:
        confusion: What `result.confusion_matrix()` returned.
        limit: The most classes to draw beside background. The most confused are chosen first.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `limit` is not a positive integer.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> confusion = evaluate(truth, [{**truth[0], "score": 0.9}]).confusion_matrix()
    >>> plot_confusion_matrix(confusion).savefig("confusion.png")
    """
    classes = confusion.most_confused(as_count(limit, "limit"))
    counts = confusion.among(classes)
    names = [label(confusion.names[k]) for k in classes]
    title = f"Confusion at {confusion.conditions}"
    if len(names) < len(confusion.names):
        title += f"\n{len(names) - 1:,} of {len(confusion.names) - 1:,} classes"
    size = max(4.2, 1.5 + 0.3 * len(names))
    figure = new_figure(size, size)
    axes = add_axes(figure, title, grid=None)

    # The diagonal is blue and the errors are orange. A cell that is not zero is never white.
    to_rgb = import_extra("matplotlib.colors", "report").to_rgb
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    opacity = np.where(counts > 0, 0.12 + 0.88 * shares, 0)[..., None]
    is_diagonal = np.eye(len(names), dtype=bool)
    hues = np.where(is_diagonal[..., None], to_rgb(BLUE), to_rgb(ORANGE))
    axes.imshow(1 - opacity * (1 - hues), interpolation="none", aspect="auto")

    font_size = 7 if len(names) > 8 else 10
    for row, column in np.argwhere(counts):
        is_dark = is_diagonal[row, column] and shares[row, column] > 0.6
        color = "white" if is_dark else INK
        text = _short_count(counts[row, column])
        axes.text(column, row, text, fontsize=font_size, ha="center", va="center", color=color)

    edges = np.arange(len(names) + 1) - 0.5
    for draw_lines in axes.hlines, axes.vlines:
        draw_lines(edges, edges[0], edges[-1], color=FAINT, linewidth=0.6, clip_on=False)
    ticks = range(len(names))
    axes.set_xticks(ticks, names, parse_math=False, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, names, parse_math=False)
    axes.tick_params(length=0, labelsize="small")
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Predicted class", ylabel="True class")
    return figure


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

    threshold = result.protocol["iou_thresholds"][0] if iou_threshold is None else iou_threshold
    overlap = f"{overlap_name(result.protocol['iou_type'])} {format_iou_threshold(threshold)}"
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


def _short_count(count: int) -> str:
    """Write a count below a thousand million in at most four characters, such as "1.2k"."""
    if count < 1000:
        return str(count)
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    decimals = 1 if value < 9.95 else 0
    return f"{value:.{decimals}f}{unit}"
