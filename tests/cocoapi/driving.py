"""Driving boxscore and pycocotools alike, and comparing what they give exactly."""

import copy
import json
import warnings
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval

from boxscore import InputWarning, cocoapi


class Library(NamedTuple):
    COCO: Any
    COCOeval: Any


OURS = Library(cocoapi.COCO, cocoapi.COCOeval)
REFERENCE = Library(pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval)


class Stepwise(cocoapi.COCOeval):
    """With a step overridden, `evaluate` calls the steps one by one."""

    def _prepare(self):
        super()._prepare()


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
    """Return the figures and curves that pycocotools gives."""
    return run(REFERENCE.COCOeval(*in_memory(REFERENCE.COCO, truth, results), iou_type), **params)


@contextmanager
def recorded_warnings():
    """Yield a list that, after the block, holds the text of every InputWarning."""
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield messages
    messages += [str(each.message) for each in caught if each.category is InputWarning]


def assert_same(ours, reference):
    if isinstance(reference, np.ndarray):
        assert (ours.dtype, ours.shape) == (reference.dtype, reference.shape)
        assert ours.tobytes() == reference.tobytes()
    elif isinstance(reference, dict):
        assert [*ours] == [*reference]
        for key in reference:
            assert_same(ours[key], reference[key])
    elif isinstance(reference, list | tuple):
        for pair in zip(ours, reference, strict=True):
            assert_same(*pair)
    else:
        assert ours == reference


def assert_alike(script):
    """Check that `script(library)` gives the same with both libraries."""
    assert_same(script(OURS), script(REFERENCE))
