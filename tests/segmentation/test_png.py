import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxscore import InputError
from boxscore._core.segmentation import count_id_pairs
from boxscore.segmentation.panoptic.id_maps import read_id_map
from boxscore.segmentation.png import decode_png
from segmentation.png_writer import filtered, png_file

TILE = "16462646 77777777 56565656 77777777 36463646 77777777 56565656 77777777"
ADAM7 = np.array([list(map(int, row)) for row in TILE.split()])
"""The pass of each pixel of a tile, as the PNG specification draws it."""

GRAYS = [(0, 1, 1), (0, 2, 1), (3, 4, 1), (0, 8, 1), (0, 16, 1), (4, 16, 2)]
COLORS = [(2, 8, 3), (6, 8, 4), (2, 16, 3), (6, 16, 4)]
"""Color types, with a bit depth and their number of channels."""


@given(
    kind=st.sampled_from(GRAYS + COLORS),
    size=st.tuples(st.integers(1, 20), st.integers(1, 150)),
    interlaced=st.booleans(),
    change=st.sampled_from([0.02, 0.1, 1]),
    seed=st.integers(0, 999),
)
def test_every_filter_depth_and_interlacing(simd_target, kind, size, interlaced, change, seed):
    (color_type, depth, channels), (height, width) = kind, size
    rng = np.random.default_rng(seed)
    colors = rng.integers(1 << depth, size=(5, channels))
    regions = np.cumsum(rng.random(size) < change, axis=1) + rng.integers(2, size=(height, 1))
    samples = colors[regions % 5]
    passes = np.tile(ADAM7, (3, 19))[:height, :width] if interlaced else np.ones(size)
    stream = b"".join(
        filtered(samples[(passes == n).any(1)][:, (passes == n).any(0)], depth, rng)
        for n in np.unique(passes)
    )
    data = png_file(width, height, depth, color_type, stream, interlaced)
    assert np.array_equal(decode_png(data), samples)
    if depth == 8:
        assert np.array_equal(np.atleast_3d(Image.open(io.BytesIO(data))), samples)


def test_zeros_under_the_average_filter_fade_rather_than_repeat(simd_target):
    data = png_file(99, 1, 8, 0, bytes([3, 200] + [0] * 98))
    assert decode_png(data).ravel().tolist() == [200 >> i for i in range(99)]


def test_real_files_decode_as_in_pillow(simd_target, shared):
    paths = [*shared.glob("data/panoptic-*/*/*.png"), *shared.glob("data/semantic-*/*/*.png")]
    assert paths
    for path in paths:
        assert np.array_equal(decode_png(path.read_bytes()), np.atleast_3d(Image.open(path)))


@pytest.mark.parametrize("channels", [3, 4])
def test_colors_become_ids(tmp_path, simd_target, channels):
    for width in [*range(1, 24), 1030]:
        colors = np.random.default_rng(width).integers(256, size=(1, width, channels), dtype="u1")
        Image.fromarray(colors).save(tmp_path / "ids.png")
        pairs = count_id_pairs(np.arange(width), read_id_map(f"{tmp_path}/ids.png", ()), False)
        assert np.array_equal(pairs[:, 1], colors[0, :, :3] @ [1, 256, 65536])


def test_a_file_cut_or_changed_anywhere_is_an_error():
    data = png_file(3, 2, 8, 0, bytes([0, 1, 2, 3, 2, 0, 0, 0]))
    for at in range(8, len(data) - 4):
        with pytest.raises(InputError):
            decode_png(data[:at])
    for at in range(8, len(data) - 12):
        with pytest.raises(InputError):
            decode_png(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


@pytest.mark.parametrize(
    ("header", "stream", "message"),
    [
        ((2, 1, 8, 0), [5, 0, 0], "unknown filter 5"),
        ((2, 1, 8, 0), [0, 0], "not of the size"),
        ((2, 1, 8, 0), [0, 0, 0, 0], "not of the size"),
        ((30_000, 30_000, 8, 6), [0, 0], "not of the size"),
        ((2**31, 2**31, 8, 0), [0, 0], "must have 1 to"),
        ((0, 1, 8, 0), [0], "must have 1 to"),
        ((1, 1, 4, 2), [0] * 3, "cannot hold labels"),
    ],
)
def test_a_header_that_does_not_fit_is_an_error(header, stream, message):
    with pytest.raises(InputError, match=message):
        decode_png(png_file(*header, bytes(stream)))
