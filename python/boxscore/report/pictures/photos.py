"""Finding and cropping the photos of a dataset's images."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, import_extra, warn
from boxscore._utils.files import PathLike
from boxscore._utils.images import IMAGE_SUFFIXES, open_image

if TYPE_CHECKING:
    from PIL.Image import Image

JPEG_QUALITY = 75
_SUFFIXES = tuple(dict.fromkeys([".jpg", *IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)]))


class Photo(NamedTuple):
    """An image's pixels, turned the way that its annotations see them."""

    pixels: "Image"
    size: Floats
    """The width and height in the annotations' pixels. A resized copy has others."""

    def crop(self, corner: Floats, extent: Floats, max_side: int) -> str:
        """Return a part, given in the annotations' pixels, as a small JPEG in a data URL."""
        scale = self.pixels.size / self.size
        box = np.clip([corner * scale, (corner + extent) * scale], 0, self.pixels.size)
        size = extent * scale
        size = np.ceil(size * min(1, max_side / size.max())).astype(int)
        part = self.pixels.resize(tuple(size), box=box.ravel().tolist(), reducing_gap=3)
        return image_url(part, "JPEG")


class PhotoFolder:
    """The folder that holds the photos of a result's images. No name may lead outside it."""

    def __init__(self, folder: PathLike, *, follow_links: bool = False) -> None:
        """With `follow_links`, what a link in the folder points to counts as inside it."""
        if not Path(folder).is_dir():
            raise InputError(f"{folder}: the image folder is not a folder")
        self._folder = Path(folder).resolve()
        self._follow_links = follow_links
        self._errors: dict[str, str] = {}

    def open(self, names: Sequence[str], size: Floats) -> Photo | None:
        """Read a photo, or note why that fails and return None.

        Args:
            names: The names that it may have within the folder, the likeliest first.
            size: The width and height that the ground truth lists, or zeros.
        """
        try:
            return self._read(self._find(names), size)
        except InputError as error:
            self._errors[names[0]] = str(error)
            return None

    def warn_of_errors(self) -> None:
        """Give one warning for all the photos that could not be read."""
        if self._errors:
            first = next(iter(self._errors.values()))
            warn(f"the report lacks {len(self._errors)} of its photos. The first: {first}")

    def _read(self, name: str, size: Floats) -> Photo:
        with open_image(self._folder / name) as stored:
            # Annotations are on the photo as it is shown, unless their size says otherwise.
            upright = import_extra("PIL.ImageOps", "report").exif_transpose(stored)
            is_as_stored = upright.size != stored.size and np.array_equal(stored.size, size)
            pixels = _to_eight_bits(stored if is_as_stored else upright).convert("RGB")
        return Photo(pixels, size if size.min() >= 1 else np.array(pixels.size, np.float64))

    def _find(self, names: Sequence[str]) -> str:
        for name in names:
            if self._contains(name):
                return name
        raise InputError(f"{names[0]!r} is not a file inside {self._folder}")

    def _contains(self, name: str) -> bool:
        """Return whether `name` is a file inside the folder."""
        try:
            path = self._folder / name
            if not self._follow_links or ".." in path.parts:
                path = path.resolve()
            return path.is_relative_to(self._folder) and path.is_file()
        except (OSError, RuntimeError, ValueError):  # too long, a loop of links, a null character
            return False


def names_with_suffixes(stem: object) -> list[str]:
    """List the names that a photo with this stem may have."""
    return [f"{stem}{suffix}" for suffix in _SUFFIXES]


def image_url(image: "Image", format: Literal["JPEG", "PNG"]) -> str:
    """Encode an image as a data URL, without its metadata, which may be private."""
    image.info.clear()
    encoded = io.BytesIO()
    image.save(encoded, format, quality=JPEG_QUALITY)
    return data_url(f"image/{format.lower()}", encoded.getvalue())


def data_url(media_type: str, content: bytes) -> str:
    """Encode a file's content as a URL, so that a page can hold it."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _to_eight_bits(image: "Image") -> "Image":
    """Stretch deep grays, as of a thermal or medical camera, which Pillow would clip to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
    stretched = (values - values.min()) * (255 / (np.ptp(values) or 1))
    return import_extra("PIL.Image", "report").fromarray(stretched.astype(np.uint8))
