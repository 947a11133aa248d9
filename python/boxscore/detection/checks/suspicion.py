"""What the checks share."""

from typing import NamedTuple

PREVIEW = 256
"""So many values almost always clear a column of suspicion, which spares a pass over the rest."""


class Suspicion(NamedTuple):
    """Something that a check noticed."""

    message: str
    is_strong: bool = False
    """Whether the figures are almost certainly meaningless."""
