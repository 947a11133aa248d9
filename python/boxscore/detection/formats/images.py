"""The images that a folder of labels describes: their names and sizes."""

import os
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from boxscore._utils.arrays import as_integers
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_names
from boxscore._utils.images import PHOTO_SUFFIXES, open_images
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.dataset import image_columns
from boxscore.detection.formats.files import by_stem, require_files

if TYPE_CHECKING:
    from PIL.Image import Image

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""

_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
"""Tags of TIFF and EXIF."""
_SIDEWAYS = (5, 6, 7, 8)
"""The orientations that swap width and height."""


def find_images(folder: PathLike | None) -> dict[str, str]:
    """Return the paths of the images in the option `image_folder`, by stem."""
    if folder is None:
        return {}
    images = by_stem(folder, list_names(folder, PHOTO_SUFFIXES, nested=True))
    require_files(images, folder, "images")
    return images


def describe_images(
    source: PathLike, labeled: Collection[str], images: Mapping[str, str], size: Size | None
) -> Columns:
    """List the images that have a label file, and then those that have none.

    Args:
        source: The folder of labels, for messages.
        labeled: The stems of the label files.
        images: The paths of the images by stem, if there are images.
        size: The size of every image. By default, each is read from the image's header.
    """
    images = _match_across_folders(labeled, images)
    stems = list(dict.fromkeys([*labeled, *images]))
    sizes = np.zeros((len(stems), 2))
    if size is not None:
        sizes[:] = _checked_size(size)
    elif images:
        rows = [row for row, stem in enumerate(stems) if stem in images]
        opened = open_images(images[stems[row]] for row in rows)
        sizes[rows] = [_oriented_size(image) for image in opened]
    file_names = [
        stem + os.path.splitext(images[stem])[1] if stem in images else "" for stem in stems
    ]
    return image_columns(source, stems, sizes, file_names)


def _match_across_folders(labeled: Collection[str], images: Mapping[str, str]) -> Mapping[str, str]:
    """Give an image the stem of its label file, where only one of the two is in a subfolder.

    The image would otherwise be listed twice: with its objects, and as a background.
    """
    unmatched_labels = _by_base_name(stem for stem in labeled if stem not in images)
    unmatched_images = _by_base_name(stem for stem in images if stem not in labeled)
    renamed = {}
    for base_name in unmatched_labels.keys() & unmatched_images.keys():
        stems = unmatched_labels[base_name] + unmatched_images[base_name]
        if len(stems) == 2:
            label, image = stems
            if label.endswith(f"/{image}") or image.endswith(f"/{label}"):
                renamed[image] = label
    return {renamed.get(stem, stem): path for stem, path in images.items()}


def _by_base_name(stems: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for stem in stems:
        groups.setdefault(stem.rpartition("/")[2], []).append(stem)
    return groups


def _checked_size(size: Size) -> Sequence[int]:
    lengths = as_integers(size, "image_size")
    if lengths.shape != (2,) or not ((lengths > 0) & (lengths < 2**31)).all():
        raise InputError(f"image_size must be a positive width and height, got {size!r}")
    return lengths.tolist()


def _oriented_size(image: "Image") -> Sequence[int]:
    """Return the size of an image after its EXIF orientation, without decoding any pixel."""
    size, orientation = image.size, None
    if tags := getattr(image, "tag_v2", None):  # only some versions of Pillow turn a TIFF
        size, orientation = (tags[_WIDTH], tags[_HEIGHT]), tags.get(_ORIENTATION)
    elif "exif" in image.info:
        # Image loaders ignore broken EXIF, and so leave the image as it is.
        with suppress(OSError, SyntaxError, ValueError, struct.error):
            orientation = image.getexif().get(_ORIENTATION)
    return size[::-1] if orientation in _SIDEWAYS else size
