"""Reading the samples of a PNG file as they are stored.

Decoding is nearly all the time that scoring a folder takes. On label images, Pillow, OpenCV, libpng
and libspng each need longer to decode than the fastest rival needs to decode and score, and twice
as long as libdeflate and the core. Their bindings, Pillow apart, also apply the palette, and Pillow
stretches 2-bit and 4-bit grey to 8 bits: either would change the labels.

The checksums of the chunks and of the stream are verified, and so is the size of the stream.
"""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from boxscore._core.segmentation import unfilter_rows
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError, import_extra

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_PIXELS = 1 << 30
MAX_EXPANSION = 1032
"""No DEFLATE stream inflates by more than this factor."""

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
"""By colour type: grey, RGB, palette, grey with alpha, RGBA."""
_COLOUR_TYPE_AT, _INDEXED = 25, 3

ONE_PASS = ((0, 0, 1, 1),)
ADAM7_PASSES = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)
"""The first row and column of each pass of an interlaced image, and its steps down and across."""


def decode_png(data: bytes) -> Array:
    """Return the samples with shape (height, width, channels); a palette is not applied."""
    chunks = list(_chunks(memoryview(data)))
    if not chunks or chunks[0][0] != b"IHDR" or len(chunks[0][1]) != 13:
        raise InputError("it does not begin with a PNG header")
    width, height, depth, colour_type, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[0][1])
    channels = CHANNELS.get(colour_type, 0)
    if depth not in {1: (1, 2, 4, 8, 16), 2: (8, 16), 3: (8,), 4: (8,)}.get(channels, ()):
        raise InputError(f"colour type {colour_type} with {depth}-bit samples cannot hold labels")
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"it must have 1 to {MAX_PIXELS:,} pixels, got {width} x {height}")

    passes = [
        (range(top, height, down), range(left, width, across))
        for top, left, down, across in (ADAM7_PASSES if interlaced else ONE_PASS)
        if top < height and left < width
    ]
    sizes = [len(ys) * (1 + (len(xs) * channels * depth + 7) // 8) for ys, xs in passes]
    stream = _inflate(b"".join(body for kind, body in chunks if kind == b"IDAT"), sum(sizes))
    if not interlaced:
        return _samples(stream, height, width, channels, depth)
    image = np.empty((height, width, channels), np.uint16 if depth == 16 else np.uint8)
    for (ys, xs), part in zip(
        passes, np.split(stream, np.cumsum(sizes[:-1], dtype=int)), strict=True
    ):
        samples = _samples(part, len(ys), len(xs), channels, depth)
        image[ys.start :: ys.step, xs.start :: xs.step] = samples
    return image


def read_palette(data: bytes) -> bytes:
    """The red, green and blue of each index, or nothing if a file that decodes has no indices."""
    if data[_COLOUR_TYPE_AT] != _INDEXED:
        return b""
    return next((bytes(body) for kind, body in _chunks(memoryview(data)) if kind == b"PLTE"), b"")


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the kind and body of each chunk that pixels depend on."""
    start = len(SIGNATURE)
    while (kind := bytes(data[start + 4 : start + 8])) != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4], "big")
        if end + 4 > len(data):
            raise InputError("it is cut short")
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            if zlib.crc32(data[start + 4 : end]) != int.from_bytes(data[end : end + 4], "big"):
                raise InputError(f"its {kind.decode()} chunk fails its checksum")
            yield kind, data[start + 8 : end]
        start = end + 4


def _inflate(compressed: bytes, size: int) -> Array:
    deflate = import_extra("deflate", "formats")
    try:
        fits = size <= MAX_EXPANSION * len(compressed)
        stream = deflate.zlib_decompress(compressed, size) if fits else b""
    except deflate.DeflateError:
        stream = b""
    if len(stream) != size:
        raise InputError("its pixel data is damaged, or not of the size that its header states")
    return np.frombuffer(stream, np.uint8)


def _samples(stream: Array, height: int, width: int, channels: int, depth: int) -> Array:
    unfilter_rows(stream, height, max(1, channels * depth // 8))
    rows = stream[:-height].reshape(height, -1)
    if depth == 16:
        rows = rows.view(">u2").astype(np.uint16)
    elif depth < 8:
        parts = [rows >> shift & (1 << depth) - 1 for shift in range(8 - depth, -1, -depth)]
        rows = np.stack(parts, axis=-1).reshape(height, -1)[:, :width]
    return rows.reshape(height, width, channels)
