"""Seeded masks, and pycocotools' view of them."""

import numpy as np
import pytest

reference = pytest.importorskip("pycocotools.mask")

SIZES = [(1, 1), (1, 70), (70, 1), (2, 2), (13, 17), (16, 16), (63, 65), (64, 64), (33, 300)]


def varied_masks(height, width, seed=0):
    """Return (N, H, W) bools: empty, full, corners, noise and blobs that leave the image."""
    rng = np.random.default_rng([seed, height, width])
    rows, columns = np.mgrid[:height, :width]
    masks = [rng.random((height, width)) < share for share in (0, 1, 0.01, 0.5, 0.99)]
    masks += [(rows == y) & (columns == x) for y in (0, height - 1) for x in (0, width - 1)]
    masks += [(rows + columns) % 2 == 0, columns % 3 == 0, rows % 3 == 0]
    for _ in range(6):
        y, x, tall, wide = rng.random((4, 3, 1, 1)) * np.reshape([height, width] * 2, (4, 1, 1, 1))
        inside = np.hypot((rows - y) / (tall / 2 + 1), (columns - x) / (wide / 2 + 1)) < 1
        masks.append((inside[0] | inside[1]) ^ inside[2])
    return np.array(masks)


def reference_rles(stack):
    return reference.encode(np.asfortranarray(stack.transpose(1, 2, 0), np.uint8))


def as_text(rles):
    return [{**rle, "counts": rle["counts"].decode()} for rle in rles]


def with_empty_runs(mask, rng):
    """Return an RLE of plain counts, with runs cut in two by empty ones as some writers leave."""
    flat = mask.ravel("F")
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    cuts = np.repeat([0, flat.size, *rng.integers(0, flat.size + 1, 6)], 2)
    counts = np.diff(np.sort([0, *changes, *cuts, flat.size]))
    return {"size": list(mask.shape), "counts": counts.tolist()}
