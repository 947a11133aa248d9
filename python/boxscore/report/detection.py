"""Plots of detection results. Each returns a matplotlib figure."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._utils.errors import as_count, import_extra
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.confusion import ConfusionMatrix
from boxscore.detection.analysis.diagnosis import KINDS
from boxscore.detection.analysis.resampling import MIN_IMAGES, DetectionIntervals
from boxscore.detection.analysis.verdicts import conditions
from boxscore.detection.data.columns import Id
from boxscore.detection.protocols import overlap_name
from boxscore.detection.result import DetectionResult
from boxscore.report.style import BLUE, FAINT, GREY, INK, ORANGE, label, new_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_THRESHOLDS = 10


def plot_pr_curves(
    result: DetectionResult,
    categories: Iterable[Id] | Id | None = None,
    *,
    iou_threshold: float | None = None,
) -> "Figure":
    """Draw interpolated precision against recall.

    By default there is a curve for each threshold (at most ten), as the mean over classes. With
    `categories`, by id or name, there is one for each, at `iou_threshold` or else the first.
    """
    overlap, thresholds = (
        overlap_name(result.protocol["iou_type"]),
        result.protocol["iou_thresholds"],
    )
    colors: Any
    if categories is None:
        step = -(-len(thresholds) // MOST_THRESHOLDS)
        chosen = sorted(thresholds)[::step] if iou_threshold is None else [iou_threshold]
        points = [result.precision_recall_curve(iou_threshold=threshold) for threshold in chosen]
        names = [f"{threshold:.2f}" for threshold in chosen]
        shades = import_extra("matplotlib", "report").colormaps["viridis"]
        colors = shades(np.linspace(0.1, 0.9, len(chosen))) if len(chosen) > 1 else [BLUE]
        title, legend = "Precision and recall, mean over classes", overlap
    else:
        is_one = isinstance(categories, str) or not isinstance(categories, Iterable)
        ids: Any = [categories] if is_one else categories
        rows = [result.per_class[result._class_index(category)] for category in ids]
        points = [
            result.precision_recall_curve(row["id"], iou_threshold=iou_threshold) for row in rows
        ]
        names, colors = [label(row["name"]) for row in rows], [None] * len(rows)
        threshold = thresholds[0] if iou_threshold is None else iou_threshold
        title, legend = f"Precision and recall at {overlap} {threshold:.2f}", None

    axes = new_axes(5.6, 4.2, title, grid="both")
    lines = [
        axes.plot(recall, precision, color=color, linewidth=1.6, clip_on=False)[0]
        for (precision, recall), color in zip(points, colors, strict=True)
    ]
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision")
    # Names go in afterwards, since a legend drops those that start with an underscore.
    key = axes.legend(
        lines,
        ["name"] * len(lines),
        title=legend,
        frameon=False,
        fontsize="small",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
    )
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return axes.figure


def plot_class_ap(
    result: DetectionResult, intervals: DetectionIntervals | None = None, *, limit: int = 25
) -> "Figure":
    """Draw the AP of the `limit` classes with the most objects, best first, with error bars.

    The bars are `intervals` or, by default, `result.intervals()` if there are enough images.
    """
    limit = as_count(limit, "limit")
    if intervals is None and result.protocol["images"] >= MIN_IMAGES:
        intervals = result.intervals()
    rows = result.per_class if intervals is None else intervals.beside(result.per_class)
    present = sorted((row for row in rows if row["objects"]), key=lambda row: -row["objects"])
    shown = sorted(present[:limit], key=lambda row: row["AP"])
    ap, low, high = (
        np.array([row.get(key, np.nan) for row in shown]) for key in ("AP", "low", "high")
    )

    title = (
        "AP by class" if len(shown) == len(present) else f"AP of the {len(shown)} commonest classes"
    )
    axes = new_axes(5.6, max(2.0, 1.0 + 0.19 * len(shown)), title, grid="x")
    places, has_bar = np.arange(len(shown)), ~np.isnan(low)
    axes.hlines(places[has_bar], low[has_bar], high[has_bar], color=BLUE, alpha=0.4, linewidth=4)
    axes.scatter(
        ap,
        places,
        28,
        np.where(has_bar, BLUE, "white").tolist(),
        edgecolors=BLUE,
        zorder=3,
        clip_on=False,
    )
    names = [f"{label(row['name'])} ({row['objects']:,})" for row in shown]
    axes.set_yticks(places, names, parse_math=False, fontsize="small")
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    caption = "AP"
    if intervals is not None and has_bar.any():
        caption += f", with {100 * intervals.protocol['level']:g}% interval"
    if not has_bar.all():
        caption += f" (hollow: in under {MIN_IMAGES} images)"
    axes.set(xlim=(0, 1), ylim=(-0.7, len(shown) - 0.3 + (not shown)), ylabel="Class (objects)")
    axes.set_xlabel(caption, loc="right")
    return axes.figure


def plot_errors(errors: ErrorBreakdown) -> "Figure":
    """Draw the AP that each kind of error costs, above the two totals."""
    axes = new_axes(5.6, 4.2, f"Errors at {conditions(errors.protocol)}", grid="x")
    costs = np.array([*errors.costs.values()])
    is_total = np.arange(len(costs)) >= len(KINDS)
    places = -(np.arange(len(costs)) + 0.5 * is_total)
    bars = axes.barh(
        places, np.nan_to_num(costs), 0.7, color=np.where(is_total, GREY, ORANGE).tolist()
    )
    axes.bar_label(
        bars, ["-" if np.isnan(c) else f"{c:.3f}" for c in costs], padding=4, fontsize="small"
    )
    axes.set_yticks(places, [f"{kind} ({count:,})" for kind, count in errors.counts.items()])
    axes.tick_params(axis="y", length=0)
    axes.set(
        xlim=(0, 1.17 * np.fmax.reduce(costs, initial=0.01)), xlabel="AP gained by fixing them"
    )
    return axes.figure


def plot_confusion_matrix(confusion: ConfusionMatrix, *, limit: int = 16) -> "Figure":
    """Draw the counts of at most `limit` classes, those most confused first, and background.

    A cell's shade is its share of the row as drawn.
    """
    classes = confusion.most_confused(as_count(limit, "limit"))
    counts, names = confusion.among(classes), [label(confusion.names[k]) for k in classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    title = f"Confusion at {conditions(confusion.protocol)}"
    if len(names) < len(confusion.names):
        title += f"\n{len(names) - 1:,} of {len(confusion.names) - 1:,} classes"
    side = max(4.2, 1.5 + 0.3 * len(names))
    axes = new_axes(side, side, title, grid=None)

    colors = import_extra("matplotlib.colors", "report")
    is_hit = np.eye(len(names), dtype=bool)
    strength = np.where(counts > 0, 0.12 + 0.88 * shares, 0)[..., None]
    hues = np.where(is_hit[..., None], colors.to_rgb(BLUE), colors.to_rgb(ORANGE))
    edges = np.arange(len(names) + 1) - 0.5
    axes.imshow(1 - strength * (1 - hues), interpolation="none", aspect="auto")
    for row, column in np.argwhere(counts):
        ink = "white" if is_hit[row, column] and shares[row, column] > 0.6 else INK
        style = {"ha": "center", "va": "center", "color": ink}
        axes.text(
            column, row, _short(counts[row, column]), fontsize=7 if len(names) > 8 else 10, **style
        )
    for rule in axes.hlines, axes.vlines:
        rule(edges, edges[0], edges[-1], color=FAINT, linewidth=0.6, clip_on=False)
    text = {"parse_math": False, "fontsize": "small"}
    axes.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **text
    )
    axes.set_yticks(range(len(names)), names, **text)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Predicted class", ylabel="True class")
    return axes.figure


def _short(count: int) -> str:
    """In at most four characters, below a thousand million."""
    if count < 1000:
        return str(count)
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    return f"{value:.{int(value < 9.95)}f}{unit}"
