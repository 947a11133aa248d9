"""Running pycocotools, and comparing with it bit for bit."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def pycocotools(truth, results, iou_type="bbox", *, evaluator=COCOeval, summarize=True, **params):
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = COCO()
        dataset.dataset = copy.deepcopy(truth)
        dataset.createIndex()
        evaluation = evaluator(dataset, dataset.loadRes(copy.deepcopy(results)), iou_type)
        vars(evaluation.params).update(params)
        evaluation.evaluate()
        evaluation.accumulate()
        if summarize:
            evaluation.summarize()
    return evaluation


def as_stats(values):
    """With -1 for what is undefined, as the references have it."""
    return np.nan_to_num(np.array(values), nan=-1)


def assert_same_curves(result, evaluation):
    np.testing.assert_array_equal(as_stats(result.precision), evaluation.eval["precision"][..., -1])
    np.testing.assert_array_equal(as_stats(result.recall), evaluation.eval["recall"])


def assert_same(result, evaluation):
    assert_same_curves(result, evaluation)
    np.testing.assert_array_equal(as_stats([*result.metrics.values()]), evaluation.stats)


def assert_same_result(result, expected):
    np.testing.assert_equal(result.metrics, expected.metrics)
    np.testing.assert_array_equal(result.precision, expected.precision)
