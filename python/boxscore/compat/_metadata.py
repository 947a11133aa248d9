"""What `importlib.metadata` reports for a package that a drop-in replaces."""

import os
from importlib.metadata import Distribution
from pathlib import Path

# The release of each original that its drop-in follows.
VERSIONS = {
    "pycocotools": "2.0.11",
    "faster_coco_eval": "1.8.1",
    "lvis": "0.5.3",
    "xtcocotools": "1.14.3",
    "panopticapi": "0.1",
}


class DropInDistribution(Distribution):
    """A distribution with a name and a version, and no files or requirements."""

    def __init__(self, package: str) -> None:
        self._package = package

    def read_text(self, filename: str) -> str | None:
        """Return the text of a metadata file, or None for any but METADATA."""
        if filename != "METADATA":
            return None
        return (
            "Metadata-Version: 2.1\n"
            f"Name: {self._package.replace('_', '-')}\n"
            f"Version: {VERSIONS[self._package]}\n"
            "Summary: A drop-in that boxscore provides\n"
        )

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        """Return `path` as seen from the folder of the drop-ins."""
        return Path(__file__).parent / path
