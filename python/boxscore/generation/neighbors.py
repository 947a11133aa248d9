"""Nearest neighbors and the balls that they span, from blocks of pairs of samples."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from boxscore._core import generation as core
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.progress import with_progress

BLOCK = 2000
"""The pairs are visited in squares of this side, whose products take 16 MB."""


class Block(NamedTuple):
    """Some consecutive samples of a set. cpp/bindings/generation.cpp reads it by name."""

    rows: slice
    features: Array
    centered: Array
    """The features less an offset, in float32. Shorter vectors give more accurate products."""
    norms: Floats
    """The squared lengths of `centered`."""


class Memberships(NamedTuple):
    """How the samples of each set lie in the balls around those of the other."""

    generated_in_ball: Array
    """For each real sample, the number of generated ones in its ball."""
    is_in_real_ball: Array
    """For each generated sample, whether it lies in any real sample's ball."""
    is_in_generated_ball: Array
    """For each real sample, whether it lies in any generated sample's ball."""


def find_memberships(real: Array, generated: Array, k: int, progress: bool) -> Memberships:
    """Put a ball around each sample that reaches its k-th neighbor, and see what lies within."""
    dtype = np.result_type(real, generated)
    center = real.mean(axis=0).astype(dtype)
    real_blocks, generated_blocks = _split(real, center), _split(generated, center)
    real_radii = _radii(real_blocks, k, progress)
    generated_radii = _radii(generated_blocks, k, progress)

    generated_in_ball = np.zeros(len(real), np.int64)
    is_in_real_ball = np.zeros(len(generated), bool)
    is_in_generated_ball = np.zeros(len(real), bool)
    pairs = list(product(real_blocks, generated_blocks))
    for a, b in with_progress(pairs, len(pairs), "block", show=progress):
        products = a.centered @ b.centered.T
        members, real_balls = core.count_inside(a, b, products, real_radii[a.rows])
        _, generated_balls = core.count_inside(b, a, products.T, generated_radii[b.rows])
        generated_in_ball[a.rows] += members
        is_in_real_ball[b.rows] |= real_balls > 0
        is_in_generated_ball[a.rows] |= generated_balls > 0
    return Memberships(generated_in_ball, is_in_real_ball, is_in_generated_ball)


def _split(features: Array, center: Array) -> list[Block]:
    """Cut a set into blocks, whose features have the dtype of `center`."""
    blocks = []
    for start in range(0, len(features), BLOCK):
        rows = slice(start, min(start + BLOCK, len(features)))
        own = np.ascontiguousarray(features[rows], center.dtype)
        centered = (own - center).astype(np.float32, copy=False)
        norms = np.einsum("ij,ij->i", centered, centered, dtype=np.float64)
        blocks.append(Block(rows, own, centered, norms))
    return blocks


def _radii(blocks: list[Block], k: int, progress: bool) -> Array:
    """Return the distance from each sample of a set to the k-th nearest of the others."""
    nearest = np.full((blocks[-1].rows.stop, k + 1), np.inf)  # The first will be the sample itself.
    pairs = [*zip(blocks, blocks, strict=True), *combinations(blocks, 2)]
    for a, b in with_progress(pairs, len(pairs), "block", show=progress):
        products = a.centered @ b.centered.T
        core.update_nearest(a, b, products, nearest[a.rows])
        if a is not b:
            core.update_nearest(b, a, products.T, nearest[b.rows])
    return np.sqrt(nearest[:, k].astype(blocks[0].features.dtype))
