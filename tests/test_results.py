"""Every result of the package has the same interface."""

import json
import pickle
from functools import cache

import numpy as np
import pytest

import boxscore
from analysis.variants import make_variant
from boxscore._utils.results import Result
from boxscore._utils.tables import Rows


def detection():
    return boxscore.evaluate(*make_variant("bbox")[:2])


def label_maps():
    return np.random.default_rng(0).integers(3, size=(2, 12, 8, 8))


def panoptic():
    pred, target = label_maps()
    segments = [[{"id": k, "category_id": k} for k in (1, 2)]] * len(pred)
    categories = [{"id": k, "isthing": k == 1} for k in (1, 2)]
    return boxscore.panoptic_quality(
        pred, target, pred_segments=segments, target_segments=segments, categories=categories
    )


def features():
    return np.random.default_rng(0).normal(size=(2, 60, 4))


def calibration():
    return boxscore.ece(np.linspace(0, 1, 50), np.arange(50) % 2)


# For each result: how to make one, its headline figure if any, and whether it has classes.
RESULTS = {
    "detection": (detection, "AP", True),
    "errors": (lambda: detection().errors(), None, True),
    "confusion matrix": (lambda: detection().confusion_matrix(), None, True),
    "operating points": (lambda: detection().operating_points(), "F1", True),
    "NMS tuning": (lambda: boxscore.tune_nms(*make_variant("bbox")[:2]), "F1", False),
    "gap": (lambda: boxscore.explain_gap(*make_variant("bbox")[:2]), "gap", False),
    "optimal LRP": (lambda: detection().lrp(), "oLRP", True),
    "detection calibration": (lambda: detection().calibration(), "ECE", False),
    "detection intervals": (lambda: detection().intervals(), None, True),
    "comparison": (lambda: boxscore.compare(detection(), detection()), "AP", True),
    "slices": (lambda: detection().slices("objects"), None, False),
    "match": (lambda: boxscore.match([[0, 0, 9, 9]], [0.5], [[0, 0, 9, 8]]), None, False),
    "mIoU": (lambda: boxscore.mean_iou(*label_maps(), num_classes=3), "mIoU", True),
    "panoptic": (panoptic, "PQ", True),
    "FID": (lambda: boxscore.fid(*features()), "FID", False),
    "KID": (lambda: boxscore.kid(*features(), subset_size=20), "KID", False),
    "prdc": (lambda: boxscore.prdc(*features()), None, False),
    "Inception Score": (lambda: boxscore.inception_score(features()[0]), "IS", False),
    "calibration": (calibration, "ECE", False),
    "intervals": (lambda: calibration().intervals(), None, False),
}
every_result = pytest.mark.parametrize("name", RESULTS)


@cache
def result_of(name):
    return RESULTS[name][0]()


def test_every_public_result_type_is_covered():
    public = [getattr(boxscore, name) for name in boxscore.__all__]
    classes = {each for each in public if isinstance(each, type)}
    results = {each for each in classes if issubclass(each, Result) or "Result" in each.__name__}
    assert results - {type(result_of(name)) for name in RESULTS} == set()


@every_result
def test_it_has_metrics_a_protocol_and_rows_by_class(name):
    result = result_of(name)
    assert isinstance(result, Result)
    assert isinstance(result.metrics, dict)
    assert result.metrics
    assert isinstance(result.protocol["metric"], str)
    assert result.protocol["version"] == boxscore.__version__
    assert type(result.per_class) is Rows
    assert bool(result.per_class) == RESULTS[name][2]


@every_result
def test_it_converts_to_strict_json(name):
    result = result_of(name)
    document = result.to_dict()
    assert json.loads(json.dumps(document, allow_nan=False)) == document
    assert document["format"] == 1
    assert list(document["metrics"]) == list(result.metrics)
    assert list(document["protocol"]) == list(result.protocol)
    assert len(document["per_class"]) == len(result.per_class)


@every_result
def test_it_prints_as_a_table(name):
    result = result_of(name)
    assert len(str(result).splitlines()) >= 2
    assert result._repr_html_().startswith("<table>")


@every_result
def test_float_gives_the_headline_figure(name):
    result, headline = result_of(name), RESULTS[name][1]
    if headline is None:
        assert not hasattr(result, "__float__")
    else:
        figure = result.metrics[headline]
        assert float(result) == getattr(figure, "difference", figure)


@every_result
def test_it_survives_pickling(name):
    result = result_of(name)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
