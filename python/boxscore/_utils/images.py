"""Opening image files through Pillow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
"""The common formats, all of which Pillow reads."""

PHOTO_SUFFIXES = frozenset(
    (*IMAGE_SUFFIXES, ".avif", ".dng", ".heic", ".heif", ".jfif", ".jp2", ".mpo")
)
"""The formats of the images in a dataset, including some that only plugins of Pillow read."""


def open_images(paths: Iterable[PathLike]) -> Iterator["Image"]:
    """Open one image after another. If one cannot be read, raise InputError with its path."""
    pillow = import_extra("PIL.Image", "formats")
    for path in paths:
        try:
            with pillow.open(path) as image:
                yield image
        except InputError:
            raise
        except (OSError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
            raise InputError(f"{path}: cannot read the image: {error}") from error


@contextmanager
def open_image(path: PathLike) -> Iterator["Image"]:
    """Open an image. If it cannot be read, now or within the block, raise InputError."""
    yield from open_images([path])
