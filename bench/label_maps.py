"""Synthetic label maps with the large regions and wavy borders of real ones."""

import numpy as np

REGIONS = 20


def region_maps(rng: np.random.Generator, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut an image into numbered regions twice, with borders that differ by a few pixels."""
    coarse = np.mgrid[0:1:48j, 0:1:48j].reshape(2, -1, 1)
    seeds = rng.random((2, 1, REGIONS))
    nearest = ((coarse - seeds) ** 2).sum(0).argmin(1).reshape(48, 48).astype(np.uint8)
    y, x = np.linspace(0, 1, height)[:, None], np.linspace(0, 1, width)

    def warped() -> np.ndarray:
        phase = rng.uniform(0, 7, 2)
        rows = np.float32(47 * y) + np.float32(0.5 + np.sin(40 * x + phase[0]))
        columns = np.float32(47 * x) + np.float32(0.5 + np.sin(40 * y + phase[1]))
        return nearest[rows.astype(np.int8).clip(0, 47), columns.astype(np.int8).clip(0, 47)]

    return warped(), warped()


def semantic_maps(
    seed: int, shape: tuple[int, int, int], classes: int, dtype: str, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return truth and prediction. `noise` is the share of pixels, in both maps, set at random."""
    rng = np.random.default_rng(seed)
    maps = np.empty((2, *shape), dtype)
    for truth, pred in zip(*maps, strict=True):
        true_classes = rng.integers(classes, size=REGIONS)
        is_wrong = rng.random(REGIONS) < 0.15
        predicted_classes = np.where(is_wrong, rng.integers(classes, size=REGIONS), true_classes)
        if classes <= 255:
            true_classes[0] = 255
        true_regions, predicted_regions = region_maps(rng, *shape[1:])
        truth[:], pred[:] = true_classes[true_regions], predicted_classes[predicted_regions]
    if noise:
        is_noise = rng.random(maps.shape, np.float32) < noise
        maps[is_noise] = rng.integers(classes, size=is_noise.sum(), dtype=dtype)
    return maps[0], maps[1]
