"""Paths that were written on another machine, or from another working directory."""

from collections.abc import Iterator
from pathlib import Path

from boxscore.detection.formats.common.files import SPLIT_NAME

_MAX_PARTS = 32


def moved_paths(written: str, folder: Path) -> Iterator[Path]:
    """Yield where a path may lie now that its data is in `folder`, keeping as much of it as can be.

    For /content/data/val.txt, these are content/data/val.txt, data/val.txt and val.txt in `folder`.
    The name of a split is never dropped, since the rest may also exist in another split.
    """
    parts = [part for part in written.replace("\\", "/").split("/") if part][-_MAX_PARTS:]
    for start, part in enumerate(parts):
        yield folder.joinpath(*parts[start:])
        if SPLIT_NAME.fullmatch(part):
            return
