"""The photos of a dataset's images, from a folder that no name leads out of."""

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

LONGEST_SIDE = 560
JPEG_QUALITY = 78
_SUFFIXES = (*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES))


class Photo(NamedTuple):
    name: str
    pixels: "Image"
    size: Floats
    """Width and height in the annotations' pixels, which a resized copy does not have."""

    def cut(self, corner: Floats, extent: Floats) -> str:
        """A part as a small JPEG, in a data URL."""
        scale = self.pixels.size / self.size
        box = np.clip([corner * scale, (corner + extent) * scale], 0, self.pixels.size)
        size = extent * scale
        size = np.ceil(size * min(1, LONGEST_SIDE / size.max())).astype(int)
        encoded = io.BytesIO()
        part = self.pixels.resize(tuple(size), box=box.ravel().tolist(), reducing_gap=3)
        part.info.clear()
        part.save(encoded, "JPEG", quality=JPEG_QUALITY)
        return data_url("image/jpeg", encoded.getvalue())


class PhotoFolder:
    def __init__(self, folder: PathLike, evaluation: Evaluation) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"{folder}: the image folder is not a folder")
        self._folder, self._evaluation = Path(folder).resolve(), evaluation

    def open(self, image: int) -> Photo:
        """The photo of the image at a place among those scored, or an InputError."""
        images, row = (
            self._evaluation.data.objects.dataset.images,
            self._evaluation.data.image_rows[image],
        )
        stem, size = str(self._evaluation.data.image_ids[image]), np.zeros(2)
        wanted, names = f"{stem}.*", [stem + suffix for suffix in _SUFFIXES]
        if images is not None:
            size = np.array([images.optional_numbers(side)[row] for side in ("width", "height")])
            codes, file_names = images.optional_ids("file_name")
            if codes[row] >= 0:
                # An XML file may give a stale extension, but its stem is that of the photo.
                others = [] if self._evaluation.data.objects.dataset.format == "coco" else names
                wanted = str(file_names[codes[row]])
                names = [wanted, wanted.replace("\\", "/"), *others]
        name = next(filter(self._holds, names), None)
        if name is None:
            raise InputError(f"{wanted!r} is not a file inside {self._folder}")

        with open_image(self._folder / name) as stored:
            # Annotations are on the photo as it is shown, unless their size says otherwise.
            upright = import_extra("PIL.ImageOps", "report").exif_transpose(stored)
            is_as_stored = upright.size != stored.size and np.array_equal(stored.size, size)
            pixels = _eight_bits(stored if is_as_stored else upright).convert("RGB")
        return Photo(name, pixels, size if size.min() >= 1 else np.array(pixels.size, np.float64))

    def _holds(self, name: str) -> bool:
        """Links are followed first, so that neither they nor `..` lead outside."""
        try:
            path = (self._folder / name).resolve()
            return path.is_relative_to(self._folder) and path.is_file()
        except (OSError, RuntimeError, ValueError):  # too long, a loop of links, a null character
            return False


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _eight_bits(image: "Image") -> "Image":
    """Stretch deep greys, as of a thermal or medical camera, which Pillow would clip to white."""
    if image.mode[0] not in "IF":
        return image
    values = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
    stretched = (values - values.min()) * (255 / (np.ptp(values) or 1))
    return import_extra("PIL.Image", "report").fromarray(stretched.astype(np.uint8))
