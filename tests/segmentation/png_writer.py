"""A PNG writer for the depths and filters that Pillow does not let us choose."""

import struct
import zlib

import numpy as np


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_file(width, height, depth, color_type, stream, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced)
    data = zlib.compress(stream)
    chunks = (b"IHDR", header), (b"IDAT", data[:5]), (b"IDAT", data[5:]), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*parts) for parts in chunks)


def filtered(samples, depth, rng):
    """The rows of an image, each under a random filter."""
    bits = samples.reshape(len(samples), -1, 1) >> np.arange(depth)[::-1] & 1
    rows = np.packbits(bits.reshape(len(samples), -1), axis=1).astype(int)
    step = max(1, samples.shape[2] * depth // 8)
    padded = np.pad(rows, ((1, 0), (step, 0)))
    near = left, above, corner = np.array(
        [padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]]
    )
    paeth = np.choose(abs(near - (left + above - corner)).argmin(0), near)
    filters = rng.integers(5, size=(len(rows), 1))
    predictions = np.choose(filters, [0, left, above, (left + above) // 2, paeth])
    return np.hstack([filters, rows - predictions]).astype(np.uint8).tobytes()
