"""Figures by class, with their error bars: of one model, or as the difference between two."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxscore._utils.errors import InputError, as_count
from boxscore.detection.analysis.resampling import MIN_IMAGES
from boxscore.detection.result import DetectionResult
from boxscore.report.plots.style import BLUE, GRAY, INK, ORANGE, add_axes, label, new_figure
from boxscore.resampling.comparison import Comparison
from boxscore.resampling.intervals import Intervals
from boxscore.resampling.results import ImageSetResult
from boxscore.segmentation import MeanIoUResult, PanopticResult
from boxscore.segmentation.scored_images import MIN_SUPPORT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ClassFigures(NamedTuple):
    """The main figure of each class of a result."""

    metric: str
    """The key of the figure in `rows`: AP, IoU or PQ."""
    unit: str
    """What `size` counts."""
    rows: list[dict[str, Any]]
    """Those of `per_class` with `low`, `high`, and the `size` of the class in the ground truth."""

    def commonest(self) -> list[dict[str, Any]]:
        """Return the rows of the classes in the ground truth, by falling size."""
        return sorted((row for row in self.rows if row["size"]), key=lambda row: -row["size"])


def min_images(result: ImageSetResult) -> int:
    """Return the fewest images on which a figure of this kind of result has an interval."""
    return MIN_IMAGES if isinstance(result, DetectionResult) else MIN_SUPPORT


def class_figures(result: ImageSetResult, intervals: Intervals | None) -> ClassFigures:
    """Give the classes of each kind of result one form."""
    counts: tuple[str, ...]
    if isinstance(result, MeanIoUResult):
        metric, unit, counts = "IoU", "pixels", ("truth_pixels",)
    elif isinstance(result, PanopticResult):
        metric, unit, counts = "PQ", "segments", ("tp", "fn")
    else:
        metric, unit, counts = "AP", "objects", ("objects",)
    rows = result.per_class if intervals is None else intervals.beside(result.per_class)
    no_interval = {"low": np.nan, "high": np.nan}
    sized = [{**no_interval, **row, "size": sum(row[key] for key in counts)} for row in rows]
    return ClassFigures(metric, unit, sized)


def plot_class_ap(
    result: DetectionResult | MeanIoUResult | PanopticResult,
    intervals: Intervals | None = None,
    *,
    limit: int = 25,
) -> "Figure":
    """Draw the AP, IoU or PQ of the commonest classes, best first, with error bars.

    Args:
        result: A result of detection, mIoU or panoptic quality.
        intervals: The error bars; by default `result.intervals()`, if there are enough images.
        limit: The most classes to draw.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `result` is none of those, or `limit` is not a positive integer.

    >>> from boxscore import evaluate, mean_iou
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> plot_class_ap(evaluate(truth, [{**truth[0], "score": 0.9}])).savefig("classes.png")
    >>> plot_class_ap(mean_iou([[0, 0]], [[0, 1]], num_classes=2)).axes[0].get_title()
    'IoU by class'
    """
    if not isinstance(result, ImageSetResult):
        kind = type(result).__name__
        raise InputError(f"result must be one of detection, mIoU or panoptic quality, got {kind}")
    limit = as_count(limit, "limit")
    if intervals is None and result.protocol["images"] >= min_images(result):
        intervals = result.intervals()
    classes = class_figures(result, intervals)
    metric, present = classes.metric, classes.commonest()
    shown = sorted(present[:limit], key=lambda row: row[metric])

    is_complete = len(shown) == len(present)
    title = f"{metric} by class" if is_complete else f"{metric} of the {limit} commonest classes"
    figure, axes = _new_plot(title, [f"{label(row['name'])} ({row['size']:,})" for row in shown])
    level = None if intervals is None else intervals.protocol["level"]
    _draw_intervals(axes, shown, metric, [BLUE] * len(shown), caption=metric, level=level)
    axes.set(xlim=(0, 1), ylabel=f"Class ({classes.unit})")
    return figure


def plot_comparison(comparison: Comparison, *, limit: int = 25) -> "Figure":
    """Draw B minus A, with error bars, for the classes that moved most.

    A gain beyond the noise is blue, a loss orange, and any other difference gray.

    Args:
        comparison: What `compare` returned.
        limit: The most classes to draw. Those beyond the noise are chosen first.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `comparison` is something else, or `limit` is not a positive integer.

    >>> from boxscore import compare, evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(40)]
    >>> a, b = (evaluate(truth, [{**each, "score": 1} for each in truth[:n]]) for n in (20, 35))
    >>> plot_comparison(compare(a, b)).savefig("moved.png")
    """
    if not isinstance(comparison, Comparison):
        raise InputError(f"comparison must be a result of compare, got {type(comparison).__name__}")
    rows = comparison.per_class
    shown = sorted(rows[: as_count(limit, "limit")], key=lambda row: row["difference"])
    metric = comparison.class_metric
    subject = "by class" if len(shown) == len(rows) else f"of the {limit} classes that moved most"
    figure, axes = _new_plot(f"{metric} {subject}", [label(row["name"]) for row in shown])

    colors = [
        (BLUE if row["difference"] > 0 else ORANGE) if row["beyond_noise"] else GRAY
        for row in shown
    ]
    level = comparison.protocol["level"]
    _draw_intervals(axes, shown, "difference", colors, caption="B - A", level=level)
    axes.axvline(0, color=INK, linewidth=0.8)
    reach = max(0.01, *np.abs(axes.get_xlim()))
    axes.set_xlim(-reach, reach)
    return figure


def _new_plot(title: str, names: Sequence[str]) -> tuple["Figure", "Axes"]:
    """Make a plot with a row for each name, from the bottom up."""
    figure = new_figure(5.6, max(2.0, 1.0 + 0.19 * len(names)))
    axes = add_axes(figure, title, grid="x")
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    axes.set_ylim(-0.7, max(len(names), 1) - 0.3)
    return figure, axes


def _draw_intervals(
    axes: "Axes",
    rows: Sequence[dict[str, Any]],
    key: str,
    colors: Sequence[str],
    *,
    caption: str,
    level: float | None,
) -> None:
    """Draw each row's `key` as a dot, on a bar from its `low` to its `high`."""
    values, low, high = (np.array([row[name] for row in rows]) for name in (key, "low", "high"))
    y, has_bar = np.arange(len(rows)), ~np.isnan(low)
    bar_colors = np.array(colors)[has_bar].tolist()
    axes.hlines(y[has_bar], low[has_bar], high[has_bar], colors=bar_colors, alpha=0.4, linewidth=4)
    fills = [
        color if is_filled else "white" for color, is_filled in zip(colors, has_bar, strict=True)
    ]
    axes.scatter(values, y, s=28, c=fills, edgecolors=colors, zorder=3, clip_on=False)

    if level is not None and has_bar.any():
        caption += f", with {100 * level:g}% interval"
    if not has_bar.all():
        caption += " (hollow: too few images)"
    axes.set_xlabel(caption, loc="right")
