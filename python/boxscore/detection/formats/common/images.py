"""The images that a folder of labels describes: their names and sizes."""

import os
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from boxscore._utils.arrays import Floats, as_integers
from boxscore._utils.errors import InputError, MissingExtraError, option, warn
from boxscore._utils.files import PathLike, list_names, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES, open_image, open_images
from boxscore._utils.stems import StemIndex, stem_path
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.data.dataset import image_columns
from boxscore.detection.data.units import size_rows
from boxscore.detection.formats.common.files import by_stem, require_files, to_float

if TYPE_CHECKING:
    from PIL.Image import Image

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""

_WIDTH, _HEIGHT, _ORIENTATION = 256, 257, 274
"""Tags of TIFF and EXIF."""
_SIDEWAYS = (5, 6, 7, 8)
"""The orientations that swap width and height."""


def find_images(folder: PathLike | None, *, default: PathLike | None = None) -> dict[str, str]:
    """Return the paths of the images in the option `image_folder`, or else `default`, by stem."""
    if folder is None:
        if default is None or not os.path.isdir(default):
            return {}
        names = list_names(default, PHOTO_SUFFIXES, nested=True)
        return {stem_path(name): os.path.join(default, name) for name in names}
    images = by_stem(folder, list_names(folder, PHOTO_SUFFIXES, nested=True))
    require_files(images, folder, "images")
    return images


def name_with_extension(stem: str, written_name: str) -> str:
    """Add the extension of the name in a label file to `stem`, or return "" if it has none.

    The rest of that name goes stale when files are renamed.
    """
    suffix = suffix_of(written_name)
    return stem + written_name[-len(suffix) :] if suffix in PHOTO_SUFFIXES else ""


def known_length(written: object) -> float:
    """Read a width or a height. A bad one is 0, for unknown, since it may never be needed."""
    length = to_float(written)
    return length if 0 < length < 2**31 else 0.0


def with_backgrounds(
    labeled: Columns, images: Mapping[str, str], stems: Iterable[str] | None = None
) -> Columns:
    """Add images without a label file to a list of images, with their sizes where those are known.

    Args:
        labeled: The images that have a label file.
        images: The paths of images by stem.
        stems: The images that are to be listed; by default all of `images`.
    """
    ids = dict.fromkeys(map(str, labeled.ids("id").values))
    images = _match_across_folders(ids, images)
    added = [stem for stem in (images if stems is None else stems) if stem not in ids]
    if not added:
        return labeled
    sizes = np.zeros((len(added), 2))
    for row, stem in enumerate(added):
        # Only normalized detections in that image need its size, and they say if it is unknown.
        with suppress(KeyError, InputError, MissingExtraError), open_image(images[stem]) as image:
            sizes[row] = _oriented_size(image)
    codes, names = labeled.optional_ids("file_name")
    file_names = [str(names[code]) if code >= 0 else "" for code in codes.tolist()]
    file_names += [name_with_extension(stem, images.get(stem, "")) for stem in added]
    all_sizes = np.vstack([size_rows(labeled), sizes])
    return image_columns(labeled.origin.source, [*ids, *added], all_sizes, file_names)


def with_nearby_backgrounds(labeled: Columns, folder: PathLike | None) -> Columns:
    """Add the images without a label file from a folder that the user did not name, and warn.

    They may as well be waiting for their labels. An image with the name of a label file, in a
    folder without label files, is that file's image or a copy of it, and is not added.
    """
    stems = [str(stem).rpartition("/") for stem in labeled.ids("id").values]
    label_folders, base_names = {stem[0] for stem in stems}, {stem[2] for stem in stems}
    images = {}
    for stem, path in find_images(None, default=folder).items():
        image_folder, _, base_name = stem.rpartition("/")
        if image_folder in label_folders or base_name not in base_names:
            images[stem] = path
    listed = with_backgrounds(labeled, images)
    if added := listed.ids("id").values[labeled.size :]:
        warn(
            f"{folder}: {len(added):,} of {listed.size:,} images, such as {added[0]!r}, have no "
            "label file and are scored as images without objects. If that is right, give this "
            f"folder as {option('image_folder')}; if they are not labeled yet, move them elsewhere"
        )
    return listed


def complete_sizes(
    sizes: Floats, names: Sequence[Id], folder: PathLike | None, size: Size | None
) -> Floats:
    """Apply the options `image_folder` and `image_size` to the (N, 2) sizes of named images.

    A size of 0 is unknown, and is then read from the header of the one image that has the name.
    """
    if size is not None:
        return np.tile(np.array(_checked_size(size), float), (len(names), 1))
    unknown = np.flatnonzero(sizes.min(axis=1, initial=1) <= 0).tolist()
    if folder is None or not unknown:
        return sizes
    images = find_images(folder)
    index = StemIndex({stem: stem + suffix_of(path) for stem, path in images.items()})
    sizes = sizes.copy()
    for row in unknown:
        if len(stems := index.find(names[row])) == 1:
            with open_image(images[str(stems[0])]) as image:
                sizes[row] = _oriented_size(image)
    return sizes


def ids_of_files(file_names: Sequence[Id]) -> list[str]:
    """Return the stems of distinct files as their ids, or the whole names if two are equal."""
    stems = [stem_path(name) for name in file_names]
    return stems if len(set(stems)) == len(stems) else list(map(str, file_names))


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
