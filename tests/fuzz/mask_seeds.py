"""Write starting inputs for the mask fuzzers into FOLDER/rle and FOLDER/polygon."""

import sys
from pathlib import Path

import numpy as np

from boxscore import masks


def write_seeds(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name in ("rle", "polygon"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for seed in range(48):
        height, width = rng.integers(1, 64, 2).tolist()
        numbers = rng.uniform(-10, 70, 2 * rng.integers(3, 12))
        in_tenths = seed % 2
        body = (10 * numbers).astype("<i2") if in_tenths else numbers * 1000 ** (seed % 4)
        header = bytes([seed, height, width, rng.choice([5, 7, 255]), in_tenths])
        (folder / f"polygon/{seed}").write_bytes(header + body.tobytes())

        scale = 1000 if seed % 8 == 0 else 1
        (rle,) = masks.from_polygons([[numbers[:6] * scale]], height * scale, width * scale)
        header = bytes([seed]) + (height * scale - 1).to_bytes(2, "little")
        (folder / f"rle/{seed}").write_bytes(header + rle["counts"][:3000].encode())


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
