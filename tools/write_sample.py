"""Write the made-up sample in examples/: a park, and two detectors of what is in it.

The candidate is better than the baseline by day and worse at night, and a few of the labels are
wrong on purpose, so that slices, comparisons and label errors have something to find.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Record = dict[str, Any]

IMAGES, WIDTH, HEIGHT = 240, 640, 480
CLASSES = {1: "cyclist", 2: "dog", 3: "kite"}
TYPICAL_SIZES = {1: (70, 120), 2: (66, 52), 3: (34, 38)}
MISSING_LABELS, WRONG_LABELS = (40, 310, 555), (120, 480)
"""The ids of the objects that the ground truth leaves out, and gives the wrong class."""


class Skill(NamedTuple):
    """How well a detector does under one kind of light."""

    recall: float
    jitter: float
    """How far its boxes are off, as a share of their size."""
    false_positives: float
    """The mean number in an image."""


BASELINE = {"day": Skill(0.88, 0.060, 0.8), "night": Skill(0.80, 0.070, 1.0)}
CANDIDATE = {"day": Skill(0.96, 0.036, 0.5), "night": Skill(0.62, 0.085, 1.2)}


def make_image(rng: np.random.Generator, image_id: int) -> Record:
    return {
        "id": image_id,
        "file_name": f"park_{image_id:03}.jpg",
        "width": WIDTH,
        "height": HEIGHT,
        "light": "night" if rng.random() < 0.3 else "day",
        "camera": str(rng.choice(["gate", "lawn", "pond"])),
    }


def random_object(rng: np.random.Generator, image: Record) -> Record:
    category = int(rng.integers(1, len(CLASSES) + 1))
    size = TYPICAL_SIZES[category] * np.exp(rng.normal(0, 0.35) + rng.normal(0, 0.1, 2))
    corner = rng.random(2) * ((WIDTH, HEIGHT) - size)
    box = np.concatenate([corner, size]).round().astype(int).tolist()
    return {"image_id": image["id"], "category_id": category, "bbox": box}


def with_outline(record: Record) -> Record:
    """Add a diamond that touches each side of the box."""
    x, y, width, height = record["bbox"]
    middle_x, middle_y = x + width / 2, y + height / 2
    points = middle_x, y, x + width, middle_y, middle_x, y + height, x, middle_y
    return {**record, "segmentation": [[round(value) for value in points]]}


def make_annotations(objects: list[Record]) -> Iterator[Record]:
    for number, record in enumerate(objects, 1):
        if number in WRONG_LABELS:
            record = {**record, "category_id": record["category_id"] % len(CLASSES) + 1}
        if number not in MISSING_LABELS:
            *_, width, height = record["bbox"]
            yield with_outline({"id": number, **record, "area": width * height // 2, "iscrowd": 0})


def shifted(rng: np.random.Generator, record: Record, jitter: float, score: float) -> Record:
    box = record["bbox"] + rng.normal(0, jitter, 4) * np.tile(record["bbox"][2:], 2)
    return {**record, "bbox": box.round(1).tolist(), "score": round(score, 4)}


def detect(
    rng: np.random.Generator, image: Record, objects: list[Record], skill: Skill
) -> Iterator[Record]:
    """Yield the detections of one image. A loose box, and a wrong class, tend to score less."""
    for record in objects:
        if rng.random() < skill.recall:
            looseness = rng.lognormal(0, 0.4)
            log_odds = rng.normal(2.6 - 1.4 * looseness, 0.9)
            if rng.random() < 0.04:
                record = {**record, "category_id": record["category_id"] % len(CLASSES) + 1}
                log_odds -= 2.5
            yield shifted(rng, record, skill.jitter * looseness, 1 / (1 + np.exp(-log_odds)))
    for _ in range(rng.poisson(skill.false_positives)):
        yield shifted(rng, random_object(rng, image), 0, rng.beta(1.5, 4))


def with_duplicates(rng: np.random.Generator, detections: list[Record]) -> Iterator[Record]:
    """Yield what a detector gives before NMS: each detection, and weaker ones around it."""
    for record in detections:
        yield record
        for _ in range(rng.poisson(1)):
            yield shifted(rng, record, 0.1, record["score"] * rng.uniform(0.5, 1))


def as_lines(records: list[Record]) -> str:
    """Write a JSON list with one record on each line."""
    return "[\n" + ",\n".join(json.dumps(each, separators=(",", ":")) for each in records) + "\n]"


def main() -> None:
    rng = np.random.default_rng(0)
    images = [make_image(rng, image_id) for image_id in range(1, IMAGES + 1)]
    objects, baseline, candidate = [], [], []
    for image in images:
        here = [random_object(rng, image) for _ in range(1 + rng.poisson(1.6))]
        objects += here
        baseline += detect(rng, image, here, BASELINE[image["light"]])
        candidate += detect(rng, image, here, CANDIDATE[image["light"]])

    sections = {
        "info": json.dumps({"description": "A made-up sample, with no photos behind it."}),
        "categories": as_lines([{"id": id, "name": name} for id, name in CLASSES.items()]),
        "images": as_lines(images),
        "annotations": as_lines(list(make_annotations(objects))),
    }
    files = {
        "truth": "{" + ",\n".join(f'"{key}":{text}' for key, text in sections.items()) + "}",
        "results": as_lines([with_outline(record) for record in baseline]),
        "candidate": as_lines(candidate),
        "before_nms": as_lines(list(with_duplicates(rng, baseline))),
    }
    for name, text in files.items():
        Path("examples", f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
