"""Read label images from files, one at a time or on several threads."""

import os
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from boxscore._utils.arrays import Array, check_all
from boxscore._utils.errors import InputError
from boxscore._utils.files import map_in_threads, suffix_of
from boxscore._utils.images import open_image
from boxscore.segmentation import png
from boxscore.segmentation.inputs import as_labels

T = TypeVar("T")
U = TypeVar("U")

MEMORY_BUDGET = 24 << 20
"""What the threads after the third may take together: less than Python and numpy themselves do."""

THREAD_BYTES = 1 << 19
"""The stack and heap of a thread, apart from its images."""

MIN_VOLUME_SIDE = 5
"""A first or last axis that is shorter may as well hold the channels of an image."""

_TIFF_BITS_PER_SAMPLE = 258


class LabelImage(NamedTuple):
    """The content of an image file, with nothing scaled and no palette applied."""

    path: str
    samples: Array
    """Shape (height, width, channels). A volume has a further axis, and one channel."""
    bit_depth: int
    palette: Array
    """The RGB color of each index; empty if the samples are not palette indices."""

    @property
    def is_color(self) -> bool:
        return self.samples.shape[-1] > 2

    @property
    def values(self) -> Array:
        """The gray levels or palette indices, without any alpha channel."""
        return self.samples[..., 0]

    def used_values(self) -> Array:
        """Return the distinct `values` of an image of up to 8 bits."""
        is_used = np.zeros(256, bool)
        is_used[self.values] = True
        return np.flatnonzero(is_used)

    def color_pixels(self) -> Array:
        """View a color image as the core takes it: with a void dtype whose elements are pixels."""
        return self.color_samples().view(f"V{self.samples.shape[2]}")[:, :, 0]

    def color_samples(self) -> Array:
        """Return the samples of a color image in 8 bits, which 16-bit files widen by 257."""
        if self.bit_depth <= 8:
            return self.samples
        narrowed, remainders = np.divmod(self.samples, 257)
        if remainders[:, :, :3].any():
            raise InputError(f"{self.path}: its 16-bit colors do not fit in 8 bits a channel")
        return narrowed.astype(np.uint8)

    def as_gray_if_equal(self) -> "LabelImage":
        """Return a gray image if the red, green and blue of each pixel are equal, or else this."""
        if not self.is_color:
            return self
        red, green, blue = np.moveaxis(self.samples, 2, 0)[:3]
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return self._replace(samples=self.samples[:, :, :1])
        return self

    def displayed_colors(self) -> Array | None:
        """Return the RGB color that a viewer shows for each stored value of up to 8 bits."""
        if len(self.palette):
            return self.palette if self.values.max() < len(self.palette) else None
        if self.is_color or self.samples.ndim > 3 or self.samples.dtype != np.uint8:
            return None
        levels = np.arange(0, 256, _gray_step(self.bit_depth), dtype=np.uint8)
        return np.column_stack([levels] * 3)

    def displayed_grays(self) -> Array | None:
        """Return the 8-bit gray level of each stored value, or None if there are other colors."""
        if np.any(self.palette != self.palette[:, :1]):
            return None
        colors = self.displayed_colors()
        return None if colors is None else colors[:, 0]


def read_label_image(path: str) -> LabelImage:
    """Read a PNG with our own decoder, .npy with numpy, and other formats with Pillow."""
    if suffix_of(path) == ".npy":
        return _read_array(path)
    with open(path, "rb") as stream:
        data = stream.read()
    if not data.startswith(png.SIGNATURE):
        return _read_with_pillow(path)
    try:
        bit_depth = png.read_header(data).bit_depth
        return LabelImage(path, png.decode_png(data), bit_depth, _as_colors(png.read_palette(data)))
    except InputError as error:
        raise InputError(f"{path}: cannot read the image: {error}") from None


def map_image_pairs(
    function: Callable[[T], U], items: Sequence[T], paths: Sequence[str], scratch_bytes: int = 0
) -> Generator[U, None, None]:
    """Yield `function(item)` for each item in order, on as many threads as memory allows.

    Args:
        function: Reads and scores the two images of an item.
        items: One for each pair of images.
        paths: The files of all images. The largest stands for the size of an image.
        scratch_bytes: What `function` needs beside the images.
    """
    if not items:
        return
    image_bytes = _decoded_bytes(max(paths, key=os.path.getsize))
    thread_bytes = 4 * image_bytes + scratch_bytes + THREAD_BYTES  # Two images and their copies.
    yield from map_in_threads(function, items, max_threads=3 + MEMORY_BUDGET // thread_bytes)


def _decoded_bytes(path: str) -> int:
    """Estimate the memory that an image takes, from its header."""
    if suffix_of(path) == ".npy":
        return os.path.getsize(path)
    data = Path(path).read_bytes()
    if not data.startswith(png.SIGNATURE):
        with open_image(path) as image:
            return 4 * image.width * image.height
    try:
        header = png.read_header(data)
    except InputError:
        return 0  # The error is reported when the file is scored.
    return header.width * header.height * header.channels * max(1, header.bit_depth // 8)


def _read_array(path: str) -> LabelImage:
    """Read labels (H, W), a volume of them, or colors (H, W, 3). Other axes have a length of 1."""
    try:
        # Unlike reading, mapping a file allocates nothing for a header that claims too much.
        array = np.array(np.lib.format.open_memmap(path, "r"))  # type: ignore[no-untyped-call]
    except OSError:
        raise
    except Exception as error:  # numpy's parser fails in many ways.
        raise InputError(f"{path}: cannot read it as an array of numbers: {error}") from None
    shape = array.shape
    while array.ndim > 2 and len(array) == 1:
        array = array[0]
    if array.ndim > 2 and array.shape[-1] == 1:
        array = array[..., 0]
    is_color = array.shape[2:] in ((3,), (4,)) and array.dtype.kind in "iu"
    is_volume = array.ndim == 3 and min(len(array), array.shape[-1]) >= MIN_VOLUME_SIDE
    if array.size == 0 or not (array.ndim == 2 or is_color or is_volume):
        raise InputError(
            f"{path}: must hold labels (H, W), colors (H, W, 3) or a volume of {MIN_VOLUME_SIDE} "
            f"or more slices, got {array.dtype} {shape}; if it holds scores, take the argmax over "
            "classes"
        )
    samples = as_labels(array, path)
    if is_color:
        check_all((samples >= 0) & (samples < 256), samples, path, "colors from 0 to 255")
        samples = samples.astype(np.uint8)
    else:
        samples = samples[..., np.newaxis]
    return LabelImage(path, samples, 8 * samples.itemsize, _as_colors(b""))


def _read_with_pillow(path: str) -> LabelImage:
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression")):
            raise InputError(f"{path}: JPEG compression changes labels; save them as PNG")
        frames = getattr(image, "n_frames", 1)
        if frames > 1:
            raise InputError(f"{path}: a label file must hold one image, got {frames}")
        if len(image.getbands()) > 2 and image.mode not in ("RGB", "RGBA", "RGBX"):
            raise InputError(f"{path}: colors must be RGB, got {image.mode}")
        tiff_depth = getattr(image, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, [8])[0]
        if "RGB" in image.mode and tiff_depth > 8:
            # Pillow would keep only the high byte of each sample.
            raise InputError(f"{path}: save a TIFF with 16-bit colors as PNG, or with one channel")
        samples = np.atleast_3d(np.asarray(image))
        bit_depth = 8 * samples.itemsize
        if image.mode == "1":
            samples, bit_depth = samples.astype(np.uint8), 1
        elif image.mode == "L" and tiff_depth < 8:
            # Pillow scales the samples of a 2-bit or 4-bit TIFF up to 8 bits.
            bit_depth = tiff_depth
            samples = samples // _gray_step(bit_depth)
        palette = image.getpalette() if image.mode in ("P", "PA") else None
        return LabelImage(path, samples, bit_depth, _as_colors(bytes(palette or ())))


def _gray_step(bit_depth: int) -> int:
    """Return how far apart the gray levels of this depth lie on the scale from 0 to 255."""
    return 255 // (2**bit_depth - 1)


def _as_colors(palette: bytes) -> Array:
    entries = len(palette) // 3
    return np.frombuffer(palette, np.uint8, 3 * entries).reshape(entries, 3)
