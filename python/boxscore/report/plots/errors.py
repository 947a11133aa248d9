"""What each kind of a detector's errors costs."""

from typing import TYPE_CHECKING

import numpy as np

from boxscore._utils.errors import InputError
from boxscore.detection.analysis.breakdown import ErrorBreakdown
from boxscore.detection.analysis.error_kinds import KINDS
from boxscore.report.plots.style import GRAY, ORANGE, add_axes, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_errors(errors: ErrorBreakdown) -> "Figure":
    """Draw the AP that each kind of error costs, above the two totals.

    Args:
        errors: What `result.errors()` returned.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: `errors` is something else.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in (1, 2)]
    >>> plot_errors(evaluate(truth, [{**truth[0], "score": 0.9}]).errors()).savefig("errors.png")
    """
    if not isinstance(errors, ErrorBreakdown):
        raise InputError(f"errors must be a detector's `errors()`, got {type(errors).__name__}")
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
