"""The images that a folder of labels describes: their names and sizes."""

import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from boxscore._arrays import Floats, as_integers
from boxscore._files import PathLike, list_names
from boxscore._images import IMAGE_SUFFIXES, open_image
from boxscore.detection.columns import Id, Ids, Origin, Table
from boxscore.detection.formats.files import by_stem, encode, require_files
from boxscore.errors import InputError

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""

PHOTO_SUFFIXES = frozenset(
    (*IMAGE_SUFFIXES, ".avif", ".dng", ".heic", ".heif", ".jfif", ".jp2", ".mpo")
)
_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
"""Tags of TIFF and EXIF."""
_SIDEWAYS = (5, 6, 7, 8)


def image_table(
    source: PathLike, ids: Iterable[Id], sizes: Floats, file_names: Mapping[Id, str]
) -> Table:
    """`sizes` has a width and a height for each image, which are 0 where they are unknown.

    An image that nothing gives an extension for has no `file_name`: it is known by its stem.
    """
    listed = encode(ids)
    places = {value: place for place, value in enumerate(file_names)}
    names = Ids(listed.look_up([places.get(v, -1) for v in listed.values]), [*file_names.values()])
    columns = {"id": listed, "file_name": names, "width": sizes[:, 0], "height": sizes[:, 1]}
    missing = {"file_name": np.flatnonzero(names.codes < 0)}
    return Table(Origin(os.fspath(source), "images"), len(sizes), columns, missing)


def find_images(folder: PathLike | None) -> dict[str, str]:
    if folder is None:
        return {}
    images = by_stem(folder, list_names(folder, PHOTO_SUFFIXES, nested=True))
    require_files(images, folder, "images")
    return images


def describe_images(
    source: PathLike, labelled: Iterable[str], images: Mapping[str, str], size: Size | None
) -> Table:
    """List the labelled stems and the images, each with `size` or else that of its header."""
    stems = [*dict.fromkeys([*labelled, *images])]
    if size is not None:
        sizes = [_checked_size(size)] * len(stems)
    else:
        sizes = [_read_size(images[stem]) if stem in images else (0, 0) for stem in stems]
    file_names: dict[Id, str] = {
        stem: stem + path[path.rindex(".") :] for stem, path in images.items()
    }
    return image_table(source, stems, np.array(sizes, np.float64).reshape(-1, 2), file_names)


def _checked_size(size: Size) -> Sequence[int]:
    sides = as_integers(size, "image_size")
    if sides.shape != (2,) or not ((sides > 0) & (sides < 2**31)).all():
        raise InputError(f"image_size must be a positive width and height, got {size!r}")
    return sides.tolist()


def _read_size(path: str) -> Sequence[int]:
    """The size of an image once it is turned as its EXIF orientation says. No pixel is decoded."""
    with open_image(path) as image:
        size, orientation = image.size, None
        if tags := getattr(image, "tag_v2", None):  # only some versions of Pillow turn a TIFF
            size, orientation = (tags[_WIDTH], tags[_HEIGHT]), tags.get(_ORIENTATION)
        elif "exif" in image.info:
            with suppress(SyntaxError, struct.error):  # loaders do not turn by broken EXIF
                orientation = image.getexif().get(_ORIENTATION)
    return size[::-1] if orientation in _SIDEWAYS else size
