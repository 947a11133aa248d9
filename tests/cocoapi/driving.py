"""Driving boxscore and pycocotools alike, and comparing what they give exactly."""

import copy
import json
from typing import Any, NamedTuple

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval

from boxscore import cocoapi


class Library(NamedTuple):
    COCO: Any
    COCOeval: Any


OURS = Library(cocoapi.COCO, cocoapi.COCOeval)
REFERENCE = Library(pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval)


def written(path, content):
    path.write_text(json.dumps(content))
    return str(path)


def assigned(dataset_class, content):
    dataset = dataset_class()
    dataset.dataset = copy.deepcopy(content)
    dataset.createIndex()
    return dataset


def from_files(dataset_class, folder, truth, results):
    dataset = dataset_class(written(folder / "truth.json", truth))
    return dataset, dataset.loadRes(written(folder / "results.json", results))


def in_memory(dataset_class, truth, results):
    dataset = assigned(dataset_class, truth)
    return dataset, dataset.loadRes(copy.deepcopy(results))


def run(evaluation, **params):
    vars(evaluation.params).update(copy.deepcopy(params))
    evaluation.evaluate()
    return finish(evaluation)


def finish(evaluation):
    evaluation.accumulate()
    evaluation.summarize()
    tables = {key: evaluation.eval[key] for key in ("precision", "recall", "scores", "counts")}
    return {"stats": evaluation.stats, **tables}


def expected(truth, results, iou_type="bbox", **params):
    """What pycocotools gives."""
    return run(REFERENCE.COCOeval(*in_memory(REFERENCE.COCO, truth, results), iou_type), **params)


def assert_same(ours, theirs):
    if isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tobytes() == theirs.tobytes()
    elif isinstance(theirs, dict):
        assert [*ours] == [*theirs]
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == theirs


def assert_alike(script):
    """`script(library)` gives the same with both."""
    assert_same(script(OURS), script(REFERENCE))
