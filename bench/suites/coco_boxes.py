"""The main job: the twelve COCO numbers for boxes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bench.coco_data import Workload
from bench.evaluators import FAST, evaluation_case, headline, with_imports
from bench.harness import Case
from bench.page import HEADLINE

TITLE = "COCO boxes: `evaluate`"

MAIN = Workload()
FROM_FILES = {
    HEADLINE: MAIN,
    "5,000 images, 730,000 rounded detections": Workload(detections=146, rounded=True),
    "1,000 crowded images, one class, 150 objects and 300 detections each": Workload(
        images=1000, classes=1, objects=150, detections=300, crowded=True
    ),
    "40,000 images, 365 classes, 2.4 million detections": Workload(40_000, 365, detections=60),
}
_SMALLER = Workload(images=2000)
UNTUNED = {
    "2,000 images: text ids": replace(_SMALLER, text_ids=True),
    "2,000 images: indented, other key order": replace(_SMALLER, indented=True),
    "2,000 images: shuffled records": replace(_SMALLER, shuffled=True),
    "2,000 images: all scores tied": replace(_SMALLER, tied=True),
    "2,000 images: one class": replace(_SMALLER, classes=1),
    "2,000 images: 10,000 classes": replace(_SMALLER, classes=10_000),
    "200 images: 1,000 detections each": Workload(images=200, detections=1000),
}


def cases(seed: int) -> Iterator[Case]:
    for name, workload in FROM_FILES.items():
        yield headline(evaluation_case(name, workload, seed), floor=6, memory_ceiling=0.4)
    yield replace(evaluation_case("The main job on one CPU", MAIN, seed), one_cpu=True)
    yield replace(evaluation_case("The main job with AVX2", MAIN, seed), simd="avx2")
    yield replace(evaluation_case("The main job straight after the imports", MAIN, seed), pause=0)
    yield with_imports(evaluation_case("The main job with all imports but numpy's", MAIN, seed))
    yield evaluation_case("100 images", Workload(images=100), seed)
    yield evaluation_case(
        "500,000 detections as a list of dicts", MAIN, seed, floor=3.5, results_as=list
    )
    yield evaluation_case(
        "500,000 detections as a column-major N x 7 array",
        MAIN,
        seed,
        rivals=FAST[:2],  # vernier takes only C order
        results_as=_as_array,
    )
    for name, workload in UNTUNED.items():
        rivals = ["pycocotools"] if workload.text_ids else FAST[:2]  # no other takes text ids
        yield replace(evaluation_case(name, workload, seed, rivals=rivals), slow=())


def _as_array(results: list[dict[str, Any]]) -> np.ndarray:
    rows = [[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results]
    return np.asfortranarray(rows)
