"""What the plots have in common."""

from typing import TYPE_CHECKING, Any

from boxscore._utils.errors import import_extra
from boxscore._utils.tables import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#3b6ea5", "#e08a3c", "#8a8f98"
INK, FAINT = "#22262c", "#e4e7eb"
LONGEST_LABEL = 24


def new_figure(width: float, height: float) -> "Figure":
    """A figure made without pyplot, so that it needs no display and is freed like any object."""
    figures = import_extra("matplotlib.figure", "report")
    return figures.Figure(figsize=(width, height), layout="constrained")


def new_axes(width: float, height: float, title: str, *, grid: str | None) -> Any:
    axes: Any = new_figure(width, height).subplots()
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if grid:
        axes.grid(axis=grid, color=FAINT)
        axes.set_axisbelow(True)
    return axes


def label(name: str) -> str:
    """A name from a dataset, on one short line. Draw it with `parse_math=False`."""
    text = printable(name)
    end = LONGEST_LABEL // 3  # long names often differ only there
    return (
        text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - end - 1]}…{text[-end:]}"
    )
