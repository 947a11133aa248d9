"""Import the libraries that the drop-ins replace, and make data for them."""

import importlib
import json
import sys

import numpy as np
import pytest

from detection.synthetic import make_coco

CROWDPOSE_SIGMAS = np.array([79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89, 79, 79]) / 1000
PART_SIZES = {"foot": 6, "face": 68, "lefthand": 21, "righthand": 21}


def import_xtcocotools():
    """Its compiled module fails on numpy 2, and is the same code as that of pycocotools."""
    if importlib.util.find_spec("xtcocotools") is None:
        pytest.skip("needs xtcocotools", allow_module_level=True)
    sys.modules.setdefault("xtcocotools._mask", importlib.import_module("pycocotools._mask"))
    importlib.import_module("xtcocotools.coco")
    importlib.import_module("xtcocotools.cocoeval")
    return sys.modules["xtcocotools"]


def write(folder, truth, results):
    """Return the paths of the two files."""
    paths = folder / "truth.json", folder / "results.json"
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(map(str, paths))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


def without_times(text):
    return [line for line in text.splitlines() if "(t=" not in line]


def make_lvis(seed, kind="bbox", **sizes):
    """A scene with LVIS's labels, ignored objects, and shapes without area."""
    truth, results = make_coco(seed, kind, categories=7, **sizes)
    rng = np.random.default_rng(seed)
    category_ids = [category["id"] for category in truth["categories"]]
    for index, category in enumerate(truth["categories"]):
        category["frequency"] = "rcf"[index % 3]
    for image in truth["images"]:
        for field in "neg_category_ids", "not_exhaustive_category_ids":
            image[field] = rng.choice(category_ids, rng.integers(0, 4), replace=False).tolist()
    for annotation in truth["annotations"]:
        annotation["ignore"] = int(rng.random() < 0.1)
        annotation["area"] *= rng.random() > 0.05
    for result in results[::17] if kind == "bbox" else ():
        result["bbox"] = [*result["bbox"][:3], 0]
    return truth, results


def make_crowdpose(seed, **sizes):
    """A scene of 14 points without areas, in which only the visible points are counted."""
    truth, results = make_coco(seed, "keypoints", categories=1, joints=14, **sizes)
    for index, image in enumerate(truth["images"]):
        image["crowdIndex"] = (0, 0.1, 0.2, 0.5, 0.8, 1)[index % 6]
    for annotation in truth["annotations"][::5]:
        annotation["num_keypoints"] = 0
    for annotation in truth["annotations"]:
        del annotation["area"]
    return truth, results


def make_wholebody(seed, **sizes):
    """A scene in which some parts are unlabeled or undetected, and some have their own score."""
    truth, results = make_coco(seed, "keypoints", categories=1, joints=133, **sizes)
    rng = np.random.default_rng(seed)
    for record in (*truth["annotations"], *results):
        points = record["keypoints"]
        record["keypoints"], start = points[:51], 51
        for part, size in PART_SIZES.items():
            record[f"{part}_kpts"] = points[start : start + 3 * size]
            start += 3 * size
        for field in ("keypoints", *(f"{part}_kpts" for part in PART_SIZES)):
            if rng.random() < 0.2:
                record[field][2::3] = [0] * (len(record[field]) // 3)
    for result in results[::2]:
        result.update(foot_score=rng.random(), wholebody_score=rng.random())
    return truth, results
