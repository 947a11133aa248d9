"""The reliability diagram."""

from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import InputError, import_extra
from boxscore.calibration import CalibrationResult
from boxscore.report.plots.style import BLUE, GRAY, ORANGE, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLORS = {"Accuracy": BLUE, "Overconfidence": ORANGE, "Underconfidence": "#a9c4e4", "Samples": GRAY}


def plot_reliability(*results: CalibrationResult, titles: list[str] | None = None) -> "Figure":
    """Draw accuracy against confidence, above the number of samples in each bin.

    Args:
        results: One or more results of `ece`, which are drawn side by side.
        titles: A title for each result.

    Returns:
        A figure made without pyplot, so it needs no display. Save it with `figure.savefig(path)`.

    Raises:
        InputError: If there is no result, or the number of titles differs from that of results.
        MissingExtraError: If matplotlib is not installed.

    >>> import boxscore
    >>> figure = plot_reliability(boxscore.ece([0.6, 0.9, 0.9], [0, 1, 1]), titles=["Model"])
    >>> figure.axes[0].get_ylabel()
    'Accuracy'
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
    axes[1, 0].set_ylabel("Samples")
    handles = [*axes[0, 0].lines, *_legend_patches()]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize="small"
    )
    return figure


def _legend_patches() -> list[Any]:
    """Return a patch for each color, also for one whose bars are all empty."""
    patches = import_extra("matplotlib.patches", "report")
    return [patches.Patch(color=color, label=label) for label, color in COLORS.items()]


def _draw(result: CalibrationResult, upper: "Axes", lower: "Axes") -> None:
    table = result.reliability
    low, high, samples, confidence, accuracy = (column[table.samples > 0] for column in table)
    # A quantile bin of tied confidences has no width, and would vanish.
    bars: dict[str, Any] = {"x": (low + high) / 2, "width": (0.94 * (high - low)).clip(min=0.003)}

    upper.plot([0, 1], [0, 1], color=GRAY, linestyle="--", linewidth=1, label="Calibrated")
    # The colors are opaque, since a blend of two would be a third that the legend lacks.
    upper.bar(height=accuracy, color=COLORS["Accuracy"], **bars)
    gap = confidence - accuracy
    gap_colors = [COLORS["Overconfidence" if each > 0 else "Underconfidence"] for each in gap]
    upper.bar(height=gap, bottom=accuracy, color=gap_colors, **bars)
    upper.set(xlim=(0, 1), ylim=(0, 1))
    lower.bar(height=samples, color=COLORS["Samples"], **bars)
    lower.set_xlabel("Confidence")
    for panel in (upper, lower):
        panel.spines[["top", "right"]].set_visible(False)
