"""The images that a folder of labels describes: their names and sizes."""

import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from boxscore._utils.arrays import Floats, as_integers
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_names
from boxscore._utils.images import PHOTO_SUFFIXES, open_images
from boxscore.detection.data.columns import Columns, Id, Ids, Origin
from boxscore.detection.formats.files import by_stem, require_files

if TYPE_CHECKING:
    from PIL.Image import Image

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""

_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
"""Tags of TIFF and EXIF."""
_SIDEWAYS = (5, 6, 7, 8)


def image_table(
    source: PathLike, ids: Sequence[Id], sizes: Floats, file_names: Sequence[str] | None = None
) -> Columns:
    """Distinct images, each with a width and a height, which are 0 where they are unknown.

    An image that nothing gives an extension for has an empty file name: it is known by its stem.
    """
    named = [name for name in file_names or () if name]
    has_name = np.fromiter(map(bool, file_names), bool) if file_names else np.zeros(len(ids), bool)
    columns = {
        "id": Ids(np.arange(len(ids), dtype=np.int32), ids),
        "file_name": Ids(np.cumsum(has_name, dtype=np.int32) * has_name - 1, named),
        "width": sizes[:, 0],
        "height": sizes[:, 1],
    }
    missing = {"file_name": np.flatnonzero(~has_name)}
    return Columns(Origin(os.fspath(source), "images"), len(ids), columns, missing)


def find_images(folder: PathLike | None) -> dict[str, str]:
    if folder is None:
        return {}
    images = by_stem(folder, list_names(folder, PHOTO_SUFFIXES, nested=True))
    require_files(images, folder, "images")
    return images


def describe_images(
    source: PathLike, labelled: Iterable[str], images: Mapping[str, str], size: Size | None
) -> Columns:
    """List the labelled stems and the images, each with `size` or else that of its header."""
    stems = [*dict.fromkeys([*labelled, *images])]
    paths, sizes = [images.get(stem, "") for stem in stems], np.zeros((len(stems), 2))
    if size is not None:
        sizes[:] = _checked_size(size)
    elif images:
        rows = [row for row, path in enumerate(paths) if path]
        sizes[rows] = [*map(_turned_size, open_images(filter(None, paths)))]
    file_names = [
        path and stem + path[path.rindex(".") :] for stem, path in zip(stems, paths, strict=True)
    ]
    return image_table(source, stems, sizes, file_names)


def _checked_size(size: Size) -> Sequence[int]:
    sides = as_integers(size, "image_size")
    if sides.shape != (2,) or not ((sides > 0) & (sides < 2**31)).all():
        raise InputError(f"image_size must be a positive width and height, got {size!r}")
    return sides.tolist()


def _turned_size(image: "Image") -> Sequence[int]:
    """The size of an image once it is turned as its EXIF orientation says. No pixel is decoded."""
    size, orientation = image.size, None
    if tags := getattr(image, "tag_v2", None):  # only some versions of Pillow turn a TIFF
        size, orientation = (tags[_WIDTH], tags[_HEIGHT]), tags.get(_ORIENTATION)
    elif "exif" in image.info:
        # Loaders do not turn an image by broken EXIF.
        with suppress(OSError, SyntaxError, ValueError, struct.error):
            orientation = image.getexif().get(_ORIENTATION)
    return size[::-1] if orientation in _SIDEWAYS else size
