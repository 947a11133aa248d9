"""The types that the drop-in's modules share."""

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from boxscore._utils.errors import InputError

JsonObject: TypeAlias = dict[str, Any]
"""An annotation, an image or a category."""

MatchRecord: TypeAlias = dict[str, Any]
"""An entry of `evalImgs`: the matches of one class in one image and one area range."""

CocoId: TypeAlias = int | str | np.integer[Any]
OneOrMoreIds: TypeAlias = CocoId | Collection[CocoId]

Groups: TypeAlias = dict[tuple[Any, Any], list[JsonObject]]
"""Annotations by image id and category id, as in `_gts` and `_dts`."""


class MismatchError(InputError, AssertionError):
    """Bad input on which pycocotools fails an assertion. Scripts catch it as `AssertionError`."""
