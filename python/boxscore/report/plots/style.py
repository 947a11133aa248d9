"""The colors, axes and labels that the plots share."""

from typing import TYPE_CHECKING, Literal

from boxscore._utils.errors import import_extra
from boxscore._utils.tables import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GRAY = "#3b6ea5", "#e08a3c", "#8a8f98"
INK, FAINT = "#22262c", "#e4e7eb"
MAX_LABEL_LENGTH = 24


def new_figure(width: float, height: float) -> "Figure":
    """Make a figure without pyplot, so that it needs no display and is freed like any object."""
    figures = import_extra("matplotlib.figure", "report")
    return figures.Figure(figsize=(width, height), layout="constrained")


def add_axes(figure: "Figure", title: str, *, grid: Literal["x", "y", "both"] | None) -> "Axes":
    """Give a figure its one pair of axes."""
    axes = figure.add_subplot()
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if grid:
        axes.grid(axis=grid, color=FAINT)
        axes.set_axisbelow(True)
    return axes


def label(name: str) -> str:
    """Fit a name from a dataset on one short line. Draw it with `parse_math=False`."""
    text = printable(name)
    if len(text) <= MAX_LABEL_LENGTH:
        return text
    tail = MAX_LABEL_LENGTH // 3  # Long names often differ only at the end.
    head = MAX_LABEL_LENGTH - tail - 1
    return f"{text[:head]}…{text[-tail:]}"
