"""Decode a PNG file into its samples, exactly as they are stored.

Decoding is nearly all the time that scoring a folder takes, and on label images libdeflate and the
core's row filters are three times as fast as Pillow. Libraries also change the labels: most apply
the palette, and Pillow scales 2-bit and 4-bit gray to 8 bits.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxscore._core.segmentation import unfilter_rows
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, import_extra

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_PIXELS = 1 << 30

MAX_EXPANSION = 1032
"""No DEFLATE stream inflates by more than this factor."""

_GRAY, _RGB, _INDEXED, _GRAY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_CHANNELS = {_GRAY: 1, _RGB: 3, _INDEXED: 1, _GRAY_ALPHA: 2, _RGBA: 4}
_LABEL_DEPTHS = {
    _GRAY: (1, 2, 4, 8, 16),
    _RGB: (8, 16),
    _INDEXED: (1, 2, 4, 8),
    _GRAY_ALPHA: (8, 16),
    _RGBA: (8, 16),
}

_ADAM7_PASSES = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)
"""The first row and column of each pass of an interlaced image, and its steps down and across."""


class Header(NamedTuple):
    """The fields of a PNG's IHDR chunk that say how its pixels are stored."""

    width: int
    height: int
    bit_depth: int
    color_type: int
    is_interlaced: bool

    @property
    def channels(self) -> int:
        return _CHANNELS[self.color_type]

    def stream_bytes(self, height: int, width: int) -> int:
        """Return the inflated size of this many pixels. Each row starts with a filter byte."""
        row_bits = width * self.channels * self.bit_depth
        return height * (1 + (row_bits + 7) // 8)


def read_header(data: bytes) -> Header:
    """Read the header of a PNG file, and check that the image can hold labels."""
    kind, body = next(_chunks(data), (b"", b""))
    if kind != b"IHDR" or len(body) != 13:
        raise InputError("it does not begin with a PNG header")
    width, height, depth, color_type, _, _, interlace = struct.unpack(">IIBBBBB", body)
    if depth not in _LABEL_DEPTHS.get(color_type, ()):
        raise InputError(f"color type {color_type} with {depth}-bit samples cannot hold labels")
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"it must have 1 to {MAX_PIXELS:,} pixels, got {width} x {height}")
    return Header(width, height, depth, color_type, bool(interlace))


def read_palette(data: bytes) -> bytes:
    """Return the red, green and blue of each palette index, or nothing if there are no indices."""
    if read_header(data).color_type != _INDEXED:
        return b""
    return next((bytes(body) for kind, body in _chunks(data) if kind == b"PLTE"), b"")


def decode_png(data: bytes) -> Array:
    """Return the samples, with shape (height, width, channels). A palette is not applied."""
    header = read_header(data)
    compressed = b"".join(body for kind, body in _chunks(data) if kind == b"IDAT")
    if header.is_interlaced:
        return _decode_interlaced(compressed, header)
    stream = _inflate(compressed, header.stream_bytes(header.height, header.width))
    return _to_samples(stream, header.height, header.width, header)


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the kind and body of each chunk that the pixels depend on, verifying its checksum."""
    view = memoryview(data)
    start = len(SIGNATURE)
    while (kind := data[start + 4 : start + 8]) != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4], "big")
        if end + 4 > len(data):
            raise InputError("it is cut short")
        if kind == b"fdAT":  # The pixels of any frame but the first.
            raise InputError("it is an animated PNG, and a label file must hold one image")
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            if zlib.crc32(view[start + 4 : end]) != int.from_bytes(data[end : end + 4], "big"):
                raise InputError(f"its {kind.decode()} chunk fails its checksum")
            yield kind, view[start + 8 : end]
        start = end + 4


def _decode_interlaced(compressed: bytes, header: Header) -> Array:
    """Decode the Adam7 passes, each of which is stored like a small image of its own."""
    passes = [
        (range(top, header.height, down), range(left, header.width, across))
        for top, left, down, across in _ADAM7_PASSES
        if top < header.height and left < header.width
    ]
    sizes = [header.stream_bytes(len(rows), len(columns)) for rows, columns in passes]
    streams = np.split(_inflate(compressed, sum(sizes)), np.cumsum(sizes)[:-1])
    dtype = np.uint16 if header.bit_depth == 16 else np.uint8
    image = np.empty((header.height, header.width, header.channels), dtype)
    for (rows, columns), stream in zip(passes, streams, strict=True):
        samples = _to_samples(stream, len(rows), len(columns), header)
        image[rows.start :: rows.step, columns.start :: columns.step] = samples
    return image


def _inflate(compressed: bytes, size: int) -> Array:
    """Decompress a zlib stream that must hold exactly `size` bytes."""
    deflate = import_extra("deflate", "formats")
    damaged = InputError("its pixel data is damaged, or not of the size that its header states")
    if size > MAX_EXPANSION * len(compressed):  # Checked first, so that nothing is allocated.
        raise damaged
    try:
        stream = deflate.zlib_decompress(compressed, size)
    except deflate.DeflateError:
        raise damaged from None
    if len(stream) != size:
        raise damaged
    return np.frombuffer(stream, np.uint8)


def _to_samples(stream: Array, height: int, width: int, header: Header) -> Array:
    """Undo the row filters in place, and unpack each sample into an element of its own."""
    depth = header.bit_depth
    if depth == 16 and header.channels > 2:
        return _to_wide_colors(stream, height, width, header)
    unfilter_rows(stream, height, max(1, header.channels * depth // 8))
    rows = stream[:-height].reshape(height, -1)  # The filter bytes are gone.
    if depth == 16:
        rows = rows.view(">u2").astype(np.uint16)
    elif depth < 8:
        mask = (1 << depth) - 1
        shifts = range(8 - depth, -1, -depth)  # The first sample is in the highest bits.
        unpacked = np.stack([(rows >> shift) & mask for shift in shifts], axis=-1)
        rows = unpacked.reshape(height, -1)[:, :width]
    return rows.reshape(height, width, header.channels)


def _to_wide_colors(stream: Array, height: int, width: int, header: Header) -> Array:
    """Decode 16-bit colors, whose pixels are too wide for the core, as two images of 8 bits.

    A filter relates each byte only to the same byte of other pixels.
    """
    rows = stream.reshape(height, -1)
    streams = (np.hstack([rows[:, :1], rows[:, first::2]]).ravel() for first in (1, 2))
    high, low = (_to_samples(s, height, width, header._replace(bit_depth=8)) for s in streams)
    return high.astype(np.uint16) << 8 | low
