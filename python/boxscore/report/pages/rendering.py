"""Filling the templates, and turning plots into parts of a page."""

import io
import math
import threading
import warnings
from typing import TYPE_CHECKING

from boxscore._utils.errors import import_extra
from boxscore._utils.tables import format_exactly, printable
from boxscore.report.pages.shared import counted, slice_names, slices_title
from boxscore.report.pictures.cards import SHOWN_AT_FIRST
from boxscore.report.pictures.photos import data_url

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

_SAVING = threading.Lock()  # matplotlib's settings and Python's warning filters are global.


def load_templates() -> "Environment":
    """Set up the templates. Every value is escaped, so that users' text stays text."""
    jinja = import_extra("jinja2", "report")
    import_extra("matplotlib", "report")  # Its absence should be known before the work is done.
    environment = jinja.Environment(
        loader=jinja.PackageLoader("boxscore.report"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda value: printable(str(value))
    environment.filters["exactly"] = format_exactly
    environment.filters["counted"] = counted
    environment.filters["slice_names"] = slice_names
    environment.filters["slices_title"] = slices_title
    environment.tests["known"] = lambda value: value is not None and math.isfinite(value)
    environment.globals["shown_at_first"] = SHOWN_AT_FIRST
    return environment


def as_svg(figure: "Figure") -> str:
    """Return a figure as a data URL.

    Text is left to the browser, which has fonts for more scripts than matplotlib has.
    """
    matplotlib = import_extra("matplotlib", "report")
    settings = {"svg.fonttype": "none", "svg.hashsalt": "boxscore"}
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    drawing = io.BytesIO()
    with _SAVING, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        # Left in place, the layout engine would make `savefig` lay out and draw everything twice.
        if (engine := figure.get_layout_engine()) is not None:
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(drawing, format="svg", metadata=no_metadata)
    return data_url("image/svg+xml", drawing.getvalue())
