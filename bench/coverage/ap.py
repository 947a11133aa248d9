"""How often the 95% intervals of detection hold their target, and how wide they are.

Test sets are drawn from a population of images whose classes have a long tail, and whose images
differ in how hard they are, so that errors cluster as real ones do.
"""

import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

import boxscore
from bench.coverage.scoring import DRAWS, Coverage

Columns = dict[str, Any]


class Setting(NamedTuple):
    classes: int
    images: int
    frames: int = 1
    """How many images in a row share their difficulty and main class, as in a video."""


SETTINGS = (
    Setting(8, 100),
    Setting(8, 1_000),
    Setting(40, 500),
    Setting(80, 100),
    Setting(200, 300),
    Setting(1_203, 2_000),
    Setting(8, 500, frames=10),
)
FIGURES = ("AP", "AP50", "APs", "AR100")


def draw(rng: np.random.Generator, setting: Setting) -> tuple[Columns, list[Columns]]:
    """Return ground truth, and the detections of a model, an equal one and a better one."""
    classes, images, frames = setting
    image = np.repeat(np.arange(images), rng.geometric(1 / 4, images))
    video = image // frames
    shares = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, len(image), p=shares / shares.sum())
    label = np.where(rng.random(len(image)) < 0.5, label[np.searchsorted(video, video)], label)
    boxes = np.c_[rng.uniform(0, 500, (len(image), 2)), rng.lognormal(3.9, 0.7, (len(image), 2))]
    hardness = rng.lognormal(0, 0.4, images)[video]

    source = np.repeat(np.arange(len(image)), rng.poisson(2, len(image)))
    count, sizes = len(source), np.tile(boxes[source, 2:], 2)
    error = (hardness[source] * rng.lognormal(-2.5, 0.6, count))[:, None]
    claimed = np.where(rng.random(count) < 0.85, label[source], rng.integers(classes, size=count))
    common_shift, common_score = rng.normal(size=(count, 4)), rng.normal(size=count)

    def detect(clumsiness: float) -> Columns:
        shift = common_shift + 0.5 * rng.normal(size=(count, 4))
        return {
            "image_id": image[source],
            "category_id": claimed,
            "bbox": abs(boxes[source] + clumsiness * shift * error * sizes),
            "score": common_score + 0.5 * rng.normal(size=count) - 2 * np.log(error[:, 0]),
        }

    truth = {"image_id": image, "category_id": label, "bbox": boxes}
    return truth, [detect(1), detect(1), detect(0.95)]


def simulate(setting: Setting, draws: int = DRAWS, seed: int = 0) -> str:
    """Return the table of coverage, and how often two equal models were called different."""
    rng = np.random.default_rng(seed)
    options = {"categories": range(setting.classes), "area_ranges": {"small": (0, 32**2)}}
    groups = np.arange(setting.images) // setting.frames
    coverage, false_alarms = Coverage(), 0
    for draw_number in range(draws):
        truth, models = draw(rng, setting)
        a, equal, better = (
            boxscore.evaluate(truth, model, max_detections=100, **options) for model in models
        )
        intervals = a.intervals(seed=draw_number, groups=groups)
        for name in FIGURES:
            coverage.add(name, *intervals[name])
        for name, index in ("commonest", 0), ("8th commonest", 7):
            row = intervals.per_class[index]
            coverage.add(f"AP, {name} class", row["AP"], row["low"], row["high"])
        gain = boxscore.compare(a, better, seed=draw_number, groups=groups).metrics["AP"]
        coverage.add("Difference in AP", gain.difference, gain.low, gain.high)
        no_gain = boxscore.compare(a, equal, seed=draw_number, groups=groups).metrics["AP"]
        false_alarms += no_gain.beyond_noise
    return f"{coverage}\n{false_alarms / draws:6.1%}         Equal models called different"


if __name__ == "__main__":
    warnings.simplefilter("ignore", boxscore.InputWarning)
    for setting in SETTINGS:
        print(f"\n{setting}\n{simulate(setting, *map(int, sys.argv[1:]))}", flush=True)
