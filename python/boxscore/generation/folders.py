"""Find and read the images in a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, import_extra, warn
from boxscore._utils.files import PathLike, list_names, map_in_threads, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES, open_image

IMAGES_AT_ONCE = 16
"""At most this many images are decoded at a time, so that memory does not grow with threads."""


def list_images(folder: PathLike) -> list[Path]:
    """Return, in order of name, a folder's images in the formats that Pillow can read.

    Only a folder without images of its own is searched for them in subfolders, as by class.
    """
    photos = list_names(folder, PHOTO_SUFFIXES, nested=True)
    supported = PHOTO_SUFFIXES.intersection(
        import_extra("PIL.Image", "formats").registered_extensions()
    )
    readable = [name for name in photos if suffix_of(name) in supported]
    at_top_level = [name for name in readable if "/" not in name]
    names = at_top_level or readable
    if not names:
        raise InputError(f"{folder}: no images ({', '.join(sorted(supported))}) in this folder")
    skipped = set(photos) - set(names)
    if skipped:
        warn(
            f"{folder}: took {len(names)} images, and skipped {len(skipped)} that lie in "
            f"subfolders or that Pillow cannot read, such as {Path(folder, min(skipped))}"
        )
    return [Path(folder, name) for name in names]


def read_images(paths: Sequence[Path]) -> Iterator[Array]:
    """Yield each image as uint8 RGB, shaped (3, H, W)."""
    for start in range(0, len(paths), IMAGES_AT_ONCE):
        yield from map_in_threads(_read_pixels, paths[start : start + IMAGES_AT_ONCE])


def _read_pixels(path: Path) -> Array:
    with open_image(path) as image:
        if image.mode.startswith("I;16"):  # Pillow's conversion would clip this to white.
            gray = (np.asarray(image) >> 8).astype(np.uint8)
            return np.stack([gray] * 3)
        if image.mode in ("I", "F"):
            raise InputError(f"{path}: mode {image.mode} has no known range; save it with 8 bits")
        return np.array(image.convert("RGB")).transpose(2, 0, 1)
