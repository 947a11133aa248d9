"""How often the 95% intervals of mIoU and panoptic quality hold their target, and their width.

An image has a few regions. Class frequencies fall as 1 / rank, and difficulty varies by class and
by image. The counts of each test set are drawn directly, since painting its maps would take a
hundred times as long.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.coverage.scoring import DRAWS, Coverage
from boxscore._utils.tables import Rows
from boxscore.resampling.groups import DEFAULT_GROUPS, ImageGroups, deal_images
from boxscore.resampling.intervals import Intervals, Resampling
from boxscore.resampling.jackknife import Resampled, jackknife_intervals
from boxscore.segmentation.panoptic import resampling as panoptic
from boxscore.segmentation.panoptic.metrics import SegmentCounts
from boxscore.segmentation.semantic import resampling as semantic
from boxscore.segmentation.semantic.counts import ImageCounts

REGIONS = 6
PIXELS = 10_000


class Setting(NamedTuple):
    classes: int
    images: int
    frames: int = 1
    """How many images in a row share their classes and difficulty, as in a video."""


SETTINGS = (
    Setting(19, 50),
    Setting(19, 500),
    Setting(80, 100),
    Setting(150, 200),
    Setting(150, 1_000),
    Setting(1_203, 2_000),
    Setting(19, 500, frames=10),
)


class Regions(NamedTuple):
    """Columns with an entry for each true region of a test set."""

    image: np.ndarray
    true_class: np.ndarray
    predicted_class: np.ndarray
    pixels: np.ndarray
    lost_share: np.ndarray
    """The share of its pixels that the model gives to the neighboring region."""


def draw_regions(rng: np.random.Generator, setting: Setting) -> Regions:
    classes, images, frames = setting
    videos = images // frames
    frequency = 1 / np.arange(1, classes + 1)
    true = rng.choice(classes, (videos, REGIONS), p=frequency / frequency.sum())
    difficulty = rng.beta(2, 6, (videos, 1)) * np.linspace(0.5, 1.5, classes)[true]
    true, difficulty = true.repeat(frames, axis=0), difficulty.repeat(frames, axis=0)
    is_wrong = rng.random(true.shape) < difficulty
    predicted = np.where(is_wrong, rng.integers(classes, size=true.shape), true)
    pixels = np.ceil(PIXELS * rng.dirichlet(np.ones(REGIONS), images))
    lost_share = rng.beta(1 + 4 * difficulty, 8)
    image = np.arange(images).repeat(REGIONS)
    return Regions(image, true.ravel(), predicted.ravel(), pixels.ravel(), lost_share.ravel())


def resample_semantic(regions: Regions, labels: Rows, groups: ImageGroups) -> Resampled:
    """Count each region as two patches: its own prediction, and that of its neighbor."""
    neighbor_class = np.roll(regions.predicted_class.reshape(-1, REGIONS), 1, axis=1).ravel()
    lost = np.floor(regions.pixels * regions.lost_share)
    image = np.tile(regions.image, 2)
    true = np.tile(regions.true_class, 2)
    predicted = np.concatenate([regions.predicted_class, neighbor_class])
    pixels = np.concatenate([regions.pixels - lost, lost])
    zeros = np.zeros_like(pixels)
    in_truth = ImageCounts(image, true, pixels * (true == predicted), pixels, zeros)
    in_prediction = ImageCounts(image, predicted, zeros, zeros, pixels)
    counts = ImageCounts(*map(np.concatenate, zip(in_truth, in_prediction, strict=True)))
    return semantic.resample(counts, labels, [], groups)


def resample_panoptic(regions: Regions, labels: Rows, groups: ImageGroups) -> Resampled:
    """Count each region as a match, or else as a false negative and a false positive."""
    iou = 1 - regions.lost_share
    is_match = (regions.predicted_class == regions.true_class) & (iou > 0.5)
    zeros = np.zeros(len(iou), int)
    true = SegmentCounts(
        regions.image, regions.true_class, is_match, zeros, ~is_match, iou * is_match
    )
    predicted = SegmentCounts(
        regions.image, regions.predicted_class, zeros, zeros + 1, zeros, zeros
    )
    columns = zip(true, predicted, strict=True)
    counts = SegmentCounts(*(np.concatenate([a, b[~is_match]]) for a, b in columns))
    is_thing = np.arange(len(labels)) % 3 > 0
    return panoptic.resample(counts, labels, is_thing, groups)


def simulate(
    resample: Callable[[Regions, Rows, ImageGroups], Resampled],
    setting: Setting,
    draws: int = DRAWS,
    seed: int = 0,
) -> Coverage:
    """Judge the intervals of all summary figures, and those of two classes."""
    rng = np.random.default_rng(seed)
    labels = Rows({"id": class_id} for class_id in range(setting.classes))
    videos = np.arange(setting.images) // setting.frames
    coverage = Coverage()
    for draw_number in range(draws):
        options = Resampling(DEFAULT_GROUPS, draw_number, 0.95)
        groups = deal_images(range(setting.images), videos, options)
        resampled = resample(draw_regions(rng, setting), labels, groups)
        intervals = jackknife_intervals(resampled, options, Intervals)
        for name, interval in intervals.items():
            coverage.add(name, *interval)
        figure = resampled.class_metric
        for name, index in ("commonest", 0), ("8th commonest", 7):
            row = intervals.per_class[index]
            coverage.add(f"{figure}, {name} class", row[figure], row["low"], row["high"])
    return coverage


if __name__ == "__main__":
    for setting in SETTINGS:
        print(f"\n{setting}")
        for resample in resample_semantic, resample_panoptic:
            print(simulate(resample, setting, *map(int, sys.argv[1:])), flush=True)
