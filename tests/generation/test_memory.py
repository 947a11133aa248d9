import sys

import numpy as np
import pytest
from PIL import Image

from test_threads import peak_memory

pytestmark = [
    pytest.mark.limits_memory,
    pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc"),
]


def test_memory_of_features_does_not_grow_with_threads():
    job = "a, b = rng.random((2, 1500, 64)); boxscore.fid(a, b).intervals(); "
    job += "boxscore.kid(a, b, subsets=2).intervals()"
    assert peak_memory(job, threads=96) < 2 * peak_memory(job, threads=2)


def test_memory_of_a_folder_does_not_grow_with_threads(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((768, 768)).save(tmp_path / "0.png")
    for index in range(1, 120):
        (tmp_path / f"{index}.png").symlink_to(tmp_path / "0.png")
    job = f"boxscore.extract_features({str(tmp_path)!r}, extractor=lambda x: x[:, :, 0, 0])"
    assert peak_memory(job, threads=96) < 2 * peak_memory(job, threads=2)
