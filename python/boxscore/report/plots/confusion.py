"""The confusion matrix of a detector or of a segmentation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, as_count, import_extra
from boxscore._utils.tables import Rows
from boxscore.detection.analysis.confusion import Cells, ConfusionMatrix
from boxscore.detection.analysis.thresholds import Conditions
from boxscore.report.plots.style import BLUE, FAINT, INK, ORANGE, add_axes, label, new_figure
from boxscore.segmentation import MeanIoUResult, PanopticResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_confusion_matrix(
    confusion: ConfusionMatrix | MeanIoUResult | PanopticResult, *, limit: int = 16
) -> "Figure":
    """Draw a confusion matrix, with true classes down and predicted classes across.

    Objects and segments are counted, and a cell's shade is its share of the row as drawn. Pixels
    are given in percent of their true class.

    Args:
        confusion: What a detector's `confusion_matrix()` returned, or a result of mIoU or panoptic
            quality.
        limit: The most classes to draw beside background. The most confused are chosen first.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `confusion` is none of those, or `limit` is not a positive integer.

    >>> from boxscore import evaluate, mean_iou
    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}]
    >>> confusion = evaluate(truth, [{**truth[0], "score": 0.9}]).confusion_matrix()
    >>> plot_confusion_matrix(confusion).savefig("confusion.png")
    >>> plot_confusion_matrix(mean_iou([[0, 0]], [[0, 1]], num_classes=2)).savefig("pixels.png")
    """
    limit = as_count(limit, "limit")
    if isinstance(confusion, MeanIoUResult):
        return _plot_pixels(confusion, limit)
    if isinstance(confusion, PanopticResult):
        return _plot_counts(confusion_of(confusion), limit, "Confusion of segments")
    if isinstance(confusion, ConfusionMatrix):
        return _plot_counts(confusion, limit, f"Confusion at {confusion.conditions}")
    raise InputError(
        "confusion must be a detector's `confusion_matrix()`, or a whole result of mIoU or "
        f"panoptic quality, got {type(confusion).__name__}"
    )


def confusion_of(result: MeanIoUResult | PanopticResult) -> ConfusionMatrix:
    """Give the matrix of a segmentation the form of a detector's, with "none" as background."""
    true, predicted = np.nonzero(result.confusion_matrix)
    return ConfusionMatrix(
        names=[*(row["name"] for row in result.per_class), "none"],
        cells=Cells(true, predicted, result.confusion_matrix[true, predicted]),
        metrics={},
        per_class=Rows(),
        protocol=result.protocol,
        conditions=Conditions("", ""),
    )


def _plot_counts(confusion: ConfusionMatrix, limit: int, title: str) -> "Figure":
    classes = confusion.most_confused(limit)
    counts = confusion.among(classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [label(confusion.names[k]) for k in classes]
    title += _subtitle(len(classes) - 1, len(confusion.names) - 1)
    return _draw(title, names, shares, lambda row, column: _short_count(counts[row, column]))


def _plot_pixels(result: MeanIoUResult, limit: int) -> "Figure":
    confusion = confusion_of(result)
    classes = confusion.most_confused(limit)[:-1]
    pixels = np.array([result.per_class[k]["truth_pixels"] for k in classes])
    shares = confusion.among(classes) / np.maximum(pixels, 1)[:, None]
    names = [label(confusion.names[k]) for k in classes]
    title = "Confusion, in % of the true class's pixels"
    title += _subtitle(len(classes), len(result.per_class))
    return _draw(title, names, shares, lambda row, column: _short_percent(shares[row, column]))


def _subtitle(shown: int, classes: int) -> str:
    return f"\n{shown:,} of {classes:,} classes" if shown < classes else ""


def _draw(
    title: str, names: Sequence[str], shares: Floats, write: Callable[[int, int], str]
) -> "Figure":
    """Shade each cell by its share. `write` gives the text of one that is not zero."""
    size = max(4.2, 1.5 + 0.3 * len(names))
    figure = new_figure(size, size)
    axes = add_axes(figure, title, grid=None)
    axes.title.set_wrap(True)  # Long names leave it little room.

    if not names:
        return figure

    # The diagonal is blue and the errors are orange. A cell that is not zero is never white.
    to_rgb = import_extra("matplotlib.colors", "report").to_rgb
    opacity = np.where(shares > 0, 0.12 + 0.88 * shares, 0)[..., None]
    is_diagonal = np.eye(len(names), dtype=bool)
    hues = np.where(is_diagonal[..., None], to_rgb(BLUE), to_rgb(ORANGE))
    axes.imshow(1 - opacity * (1 - hues), interpolation="none", aspect="auto")

    font_size = 7 if len(names) > 8 else 10
    # The counts lie inside the axes, so the layout need not measure each of them.
    draw_text = partial(axes.text, fontsize=font_size, ha="center", va="center", in_layout=False)
    for row, column in np.argwhere(shares):
        is_dark = is_diagonal[row, column] and shares[row, column] > 0.6
        draw_text(column, row, write(row, column), color="white" if is_dark else INK)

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


def _short_count(count: int) -> str:
    """Write a count below a thousand million in at most four characters, such as "1.2k"."""
    if count < 1000:
        return str(count)
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    decimals = 1 if value < 9.95 else 0
    return f"{value:.{decimals}f}{unit}"


def _short_percent(share: float) -> str:
    return "<1" if share < 0.01 else f"{100 * share:.0f}"
