"""Tables as GitHub's Markdown, for a pull request."""

import re

from boxscore._utils.tables import Table, Tabular, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])")
"""Characters that may start markup. An underscore inside a word does not."""
_LINK = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
"""Where GitHub would find a mention, a reference or an address, whatever is escaped."""
_WORD_JOINER = "&#8288;"


def to_markdown(item: object) -> str:
    """Format a table, a result or lines of text. Names from a dataset stay plain text."""
    if isinstance(item, Tabular):
        return "\n\n".join(map(_table, item._tables()))
    if isinstance(item, Table):
        return _table(item)
    return "\\\n".join(map(_escape, str(item).splitlines()))


def _table(table: Table) -> str:
    rule = ["--:" if is_numeric else ":--" for is_numeric in table._numeric_columns()]
    header, *body = ([*map(_escape, cells)] for cells in (table._header(), *table._cells()))
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *body) if cells]
    return "\n".join([_escape(table.title), "", *lines] if table.title else lines)


def _escape(text: str) -> str:
    parts = _LINK.split(printable(text))
    return _WORD_JOINER.join(_MARKUP.sub(r"\\\g<0>", part) for part in parts)
