"""Finding and cropping the photos of a dataset's images. Nothing outside their folder is read."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike
from boxscore._utils.images import IMAGE_SUFFIXES, open_image
from boxscore.detection.engine.evaluation import Evaluation

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 560
JPEG_QUALITY = 78
_SUFFIXES = (*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES))


class Photo(NamedTuple):
    """An image's pixels, turned the way that its annotations see them."""

    name: str
    pixels: "Image"
    size: Floats
    """The width and height in the annotations' pixels. A resized copy has others."""

    def crop(self, corner: Floats, extent: Floats) -> str:
        """Return a part, given in the annotations' pixels, as a small JPEG in a data URL."""
        scale = self.pixels.size / self.size
        box = np.clip([corner * scale, (corner + extent) * scale], 0, self.pixels.size)
        size = extent * scale
        size = np.ceil(size * min(1, MAX_SIDE / size.max())).astype(int)
        part = self.pixels.resize(tuple(size), box=box.ravel().tolist(), reducing_gap=3)
        part.info.clear()  # Metadata may be private.
        encoded = io.BytesIO()
        part.save(encoded, "JPEG", quality=JPEG_QUALITY)
        return data_url("image/jpeg", encoded.getvalue())


class PhotoFolder:
    """The folder that holds the photos of an evaluation's images."""

    def __init__(self, folder: PathLike, evaluation: Evaluation) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"{folder}: the image folder is not a folder")
        self._folder = Path(folder).resolve()
        self._data = evaluation.data

    def open(self, image: int) -> Photo:
        """Read the photo of the scored image with this index, or raise an InputError."""
        name, size = self._find(image), self._listed_size(image)
        with open_image(self._folder / name) as stored:
            # Annotations are on the photo as it is shown, unless their size says otherwise.
            upright = import_extra("PIL.ImageOps", "report").exif_transpose(stored)
            is_as_stored = upright.size != stored.size and np.array_equal(stored.size, size)
            pixels = _to_eight_bits(stored if is_as_stored else upright).convert("RGB")
        return Photo(name, pixels, size if size.min() >= 1 else np.array(pixels.size, np.float64))

    def _find(self, image: int) -> str:
        """Return the photo's name within the folder, from its `file_name` or else its id."""
        image_id, file_name = self._data.image_ids[image], self._listed_name(image)
        names_from_id = [f"{image_id}{suffix}" for suffix in _SUFFIXES]
        if file_name is None:
            names = names_from_id
        else:
            names = [file_name, file_name.replace("\\", "/")]
            if self._data.objects.dataset.format != "coco":
                names += names_from_id  # An XML file may give a stale extension.
        for name in names:
            if self._contains(name):
                return name
        wanted = f"{image_id}.*" if file_name is None else file_name
        raise InputError(f"{wanted!r} is not a file inside {self._folder}")

    def _listed_name(self, image: int) -> str | None:
        images = self._data.objects.dataset.images
        if images is None:
            return None
        codes, file_names = images.optional_ids("file_name")
        code = codes[self._data.image_rows[image]]
        return None if code < 0 else str(file_names[code])

    def _listed_size(self, image: int) -> Floats:
        """Return the width and height that the ground truth lists, or zeros."""
        images = self._data.objects.dataset.images
        if images is None:
            return np.zeros(2)
        row = self._data.image_rows[image]
        return np.array([images.optional_numbers(field)[row] for field in ("width", "height")])

    def _contains(self, name: str) -> bool:
        """Return whether `name` is a file inside the folder, once links and `..` are followed."""
        try:
            path = (self._folder / name).resolve()
            return path.is_relative_to(self._folder) and path.is_file()
        except (OSError, RuntimeError, ValueError):  # too long, a loop of links, a null character
            return False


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
