"""How often the 95% intervals of detection hold the true value.

Test sets are drawn from a population of images whose classes have a long tail, and whose images
differ in how hard they are, so that errors cluster as real ones do. The true figures are those of
one very large sample.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

import boxscore

TRIALS = 200
RESAMPLES = 200
SETTINGS = ((8, 100), (8, 1_000), (40, 500))
"""Classes, and images in a test set."""
POPULATION = 100_000
FIGURES = ("AP", "AP50", "APs", "AR100")

Columns = dict[str, Any]


def draw(rng: np.random.Generator, classes: int, images: int) -> tuple[Columns, Columns, Columns]:
    """Return ground truth, and the detections of a model and of a slightly better relative."""
    image = np.repeat(np.arange(images), rng.geometric(1 / 4, images))
    shares = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, len(image), p=shares / shares.sum())
    label = np.where(rng.random(len(image)) < 0.5, label[np.searchsorted(image, image)], label)
    boxes = np.c_[rng.uniform(0, 500, (len(image), 2)), rng.lognormal(3.9, 0.7, (len(image), 2))]
    hardness = rng.lognormal(0, 0.4, images)

    source = np.repeat(np.arange(len(image)), rng.poisson(2, len(image)))
    count, sizes = len(source), np.tile(boxes[source, 2:], 2)
    error = (hardness[image[source]] * rng.lognormal(-2.5, 0.6, count))[:, None]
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

    return {"image_id": image, "category_id": label, "bbox": boxes}, detect(1), detect(0.95)


def score(rng: np.random.Generator, classes: int, images: int) -> list[boxscore.DetectionResult]:
    truth, *models = draw(rng, classes, images)
    options = {"categories": range(classes), "area_ranges": {"small": (0, 32**2)}}
    return [boxscore.evaluate(truth, found, max_detections=100, **options) for found in models]


def figures(result: boxscore.DetectionResult) -> dict[str, float]:
    classes = {"AP, commonest class": result.per_class[0], "AP, rarest class": result.per_class[-1]}
    return {name: result.metrics[name] for name in FIGURES} | {
        name: row["AP"] for name, row in classes.items()
    }


def simulate(seed: int, classes: int, images: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    true_a, true_b = map(figures, score(rng, classes, POPULATION))
    truth = {**true_a, "difference in AP": true_b["AP"] - true_a["AP"]}
    holds = defaultdict(list)
    for trial in range(TRIALS):
        a, b = score(rng, classes, images)
        intervals = a.intervals(RESAMPLES, trial)
        ends = [intervals[name][1:] for name in FIGURES]
        ends += [(row["low"], row["high"]) for row in (intervals.per_class[k] for k in (0, -1))]
        ends.append(boxscore.compare(a, b, RESAMPLES, trial).metrics["AP"][3:])
        for (name, value), (low, high) in zip(truth.items(), ends, strict=True):
            if not math.isnan(low):
                holds[name].append(low <= value <= high)
    return {name: float(np.mean(holds[name])) for name in truth}


if __name__ == "__main__":
    for classes, images in SETTINGS:
        for name, share in simulate(0, classes, images).items():
            print(f"{share:6.1%}  {name}, {classes} classes, {images:,} images", flush=True)
