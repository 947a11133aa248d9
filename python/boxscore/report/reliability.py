"""The reliability diagram."""

from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import InputError
from boxscore.calibration import CalibrationResult
from boxscore.report.style import BLUE, GREY, ORANGE, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_reliability(*results: CalibrationResult, titles: list[str] | None = None) -> "Figure":
    """Draw accuracy against confidence, above the number of samples in each bin.

    Several results stand side by side, under `titles`. The figure is made without pyplot, so it
    needs no display and is freed like any object. Save it with `figure.savefig(path)`.
    """
    titles = [""] * len(results) if titles is None else titles
    if not results or len(titles) != len(results):
        raise InputError("plot_reliability needs at least one result, and a title for each or none")
    figure = new_figure(4.6 * len(results), 5.6)
    axes = figure.subplots(
        2, len(results), sharex=True, sharey="row", height_ratios=(4, 1), squeeze=False
    )
    for result, title, (upper, lower) in zip(results, titles, axes.T, strict=True):
        _draw(result, upper, lower)
        summary = "ECE {ECE:.3f}, MCE {MCE:.3f}".format(**result.metrics)
        upper.set_title(f"{title}\n{summary}".strip(), parse_math=False, fontsize="medium")
    axes[0, 0].set_ylabel("Accuracy")
    axes[0, 0].legend(loc="upper left", frameon=False)
    axes[1, 0].set_ylabel("Samples")
    return figure


def _draw(result: CalibrationResult, upper: Any, lower: Any) -> None:
    table = result.reliability
    low, high, samples, confidence, accuracy = (column[table.samples > 0] for column in table)
    # A quantile bin of tied confidences has no width, and would vanish.
    bars = {"x": (low + high) / 2, "width": (0.94 * (high - low)).clip(min=0.003)}

    upper.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="Calibrated")
    upper.bar(height=accuracy, color=BLUE, label="Accuracy", **bars)
    gap = confidence - accuracy
    upper.bar(height=gap, bottom=accuracy, color=ORANGE, alpha=0.6, label="Gap", **bars)
    upper.set(xlim=(0, 1), ylim=(0, 1))
    lower.bar(height=samples, color=GREY, **bars)
    lower.set_xlabel("Confidence")
    for panel in (upper, lower):
        panel.spines[["top", "right"]].set_visible(False)
