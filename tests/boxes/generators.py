"""Seeded boxes, and suppression written the slow and plain way."""

import numpy as np

# On either side of every vector width, and of a tree's nodes and levels.
LENGTHS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 255, 256, 257]


def clustered(seed, count, *, per_object=5, dtype=np.float64):
    """Boxes as x1, y1, x2, y2, jittered around objects on a canvas that grows with their number."""
    rng = np.random.default_rng(seed)
    objects = count // per_object + 1
    owner = rng.integers(objects, size=count)
    centers = rng.uniform(-1, 1, (objects, 2))[owner] * 20 * objects**0.5
    halves = rng.uniform(4, 25, (objects, 2))[owner]
    boxes = np.hstack([centers - halves, centers + halves]) + rng.uniform(-3, 3, (count, 4))
    return boxes.astype(dtype)


def on_grid(seed, count, *, side=12, dtype=np.float64):
    """Small whole-numbered boxes, some empty: many IoUs are exactly 1/2, 1/3 and so on."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(side, size=(count, 2))
    return np.hstack([corners, corners + rng.integers(6, size=(count, 2))]).astype(dtype)


def tied_scores(seed, count):
    return np.random.default_rng(seed).integers(count // 3 + 1, size=count) / (count + 1)


def intersections_and_areas(a, b):
    low, high = np.maximum(a[:, None, :2], b[:, :2]), np.minimum(a[:, None, 2:], b[:, 2:])
    area_a, area_b = ((x[:, 2:] - x[:, :2]).clip(0).prod(axis=1) for x in (a, b))
    return (high - low).clip(0).prod(axis=2), area_a[:, None], area_b


def plain_iou(a, b):
    shared, area_a, area_b = intersections_and_areas(a, b)
    union = area_a + area_b - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def plain_ios(a, b):
    shared, area_a, area_b = intersections_and_areas(a, b)
    smaller = np.minimum(area_a, area_b)
    return np.divide(shared, smaller, out=np.zeros_like(shared), where=smaller > 0)


def greedy(suppresses, scores, classes=None):
    """The kept indices, where `suppresses[i, j]` says whether box i would suppress box j."""
    if classes is not None:
        suppresses = suppresses & (classes[:, None] == classes)
    kept, is_out = [], np.zeros(len(scores), bool)
    for index in np.argsort(-scores, kind="stable"):
        if not is_out[index]:
            kept.append(int(index))
            is_out |= suppresses[index]
    return kept
