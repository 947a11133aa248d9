"""Kaggle's submissions: a row for each image, with all its detections in one cell."""

from typing import Any

import numpy as np

from boxscore._utils.errors import InputError, option
from boxscore.detection.formats.common.files import to_float
from boxscore.detection.formats.tables.boxes import Table
from boxscore.detection.formats.tables.frames import FrameTable

_LAYOUTS = (("score",), ("class", "score"))
"""What may stand before the four numbers of each box."""


def row_for_each_box(table: Table, heading: str, box_format: str | None) -> FrameTable:
    """Rewrite a submission as an ordinary table. Its other columns are repeated for each box."""
    if box_format is None:
        raise InputError(
            f"{table.path}: this seems to be a Kaggle submission, whose boxes are xywh in some "
            f"competitions and xyxy in others. Give {option('box_format')}, on the command line "
            "as --detections-box-format"
        )
    codes, texts = table.encoded(heading)
    words_by_row = [texts[code].split() for code in codes.tolist()]
    layout = _find_layout(table, heading, words_by_row)
    width = len(layout) + 4
    words = np.array([word for words in words_by_row for word in words], object).reshape(-1, width)
    rows = np.repeat(np.arange(len(table)), [len(words) // width for words in words_by_row])

    columns: dict[str, Any] = {}
    for other in [name for name in table.headings if name not in (heading, "")]:
        other_codes, other_texts = table.encoded(other)
        columns[other] = np.array(other_texts, object)[other_codes[rows]]
    columns |= dict(zip([*layout, "x", "y", "w", "h"], words.T, strict=True))
    return FrameTable.of(columns, f"{table.path}: {heading}")


def _find_layout(table: Table, heading: str, words_by_row: list[list[str]]) -> tuple[str, ...]:
    """Return the one layout that fits every row."""
    fits = np.array([[_fits(words, layout) for words in words_by_row] for layout in _LAYOUTS], bool)
    layouts = [layout for layout, rows in zip(_LAYOUTS, fits, strict=True) if rows.all()]
    if not layouts:
        likeliest = fits[fits.sum(axis=1).argmax()]
        raise table.error(
            int(likeliest.argmin()),
            f"for each box, {heading} must hold a class (in all rows or in none), a score from 0 "
            "to 1, and four numbers",
        )
    if len(layouts) > 1 and any(words_by_row):
        raise InputError(
            f"{table.path}: cannot tell whether each box in {heading} begins with a class. Write "
            "a row for each box"
        )
    return layouts[-1]


def _fits(words: list[str], layout: tuple[str, ...]) -> bool:
    width = len(layout) + 4
    scores = map(to_float, words[layout.index("score") :: width])
    return len(words) % width == 0 and all(0 <= score <= 1 for score in scores)
