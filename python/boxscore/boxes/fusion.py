"""Weighted box fusion (Solovyev et al., 2021), which combines the detections of several models."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from boxscore._core import suppression as _core
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_floats, check_all
from boxscore._utils.errors import InputError, check_choice
from boxscore.boxes import checks
from boxscore.boxes.formats import as_xyxy, convert_boxes

CONF_TYPES = ("avg", "sum", "max", "box_and_model_avg", "absent_model_aware_avg")


class _Detections(NamedTuple):
    """The detections of one model, or of all in turn. `models` has the model of each."""

    boxes_xyxy: Array
    scores: Array
    labels: Array
    models: Array


def weighted_box_fusion(
    boxes_by_model: Iterable[ArrayLike],
    scores_by_model: Iterable[ArrayLike],
    labels_by_model: Iterable[ArrayLike],
    iou_threshold: float = 0.55,
    *,
    weights: ArrayLike | None = None,
    conf_type: str = "avg",
    score_threshold: float | None = None,
    box_format: str = "xyxy",
) -> tuple[Floats, Floats, Array]:
    """Average the boxes that several models give for the same objects of one image.

    Each score is multiplied by its model's weight. By descending weighted score, each box joins the
    fused box of its class that it overlaps most, or starts a new one. A fused box is the mean of
    its members, weighted by those scores. Boxes without area are left out. The results are those
    of ensemble-boxes, but coordinates may be pixels or fractions, and are never clipped.

    Args:
        boxes_by_model: For each model, boxes of shape (N, 4).
        scores_by_model: For each model, scores of shape (N,), none negative.
        labels_by_model: For each model, classes of shape (N,), as any integers.
        iou_threshold: A box joins a fused box only if their IoU is greater than this.
        weights: A weight for each model, none negative. By default each is 1.
        conf_type: How the members' scores are combined: "avg", "max", "box_and_model_avg" or
            "absent_model_aware_avg", as in ensemble-boxes, or "sum", which is its "avg" with
            `allows_overflow=True`.
        score_threshold: Boxes that score less, before weighting, are left out.
        box_format: "xyxy", "xywh" or "cxcywh", for the input and the result.

    Returns:
        The fused (M, 4) boxes and (M,) scores as float64, and (M,) int64 labels, by descending
        score.

    Raises:
        InputError: If a shape or an option is wrong, a value is not finite, or a score is negative.

    >>> weighted_box_fusion([[[0, 0, 8, 8]], [[0, 0, 8, 12]]], [[0.75], [0.25]], [[3], [3]])
    (array([[0., 0., 8., 9.]]), array([0.5]), array([3]))
    """
    check_choice(conf_type, "conf_type", CONF_TYPES)
    iou_threshold = checks.as_iou_threshold(iou_threshold)
    min_score = checks.as_min_score(score_threshold)
    by_model = _read_models(boxes_by_model, scores_by_model, labels_by_model, box_format)
    weights = _as_weights(weights, len(by_model))
    boxes, scores, labels, models = _select(by_model, min_score)

    weighted = scores * weights[models]
    fused, leaders, groups = _core.fuse_boxes(boxes, weighted, labels, iou_threshold)
    if conf_type == "max":
        fused_scores = weighted[leaders] / weights.max()
    else:
        totals = np.bincount(groups, weighted)
        fused_scores = totals * _score_factors(conf_type, groups, models, weights)

    order = np.argsort(-fused_scores, kind="stable")
    fused = convert_boxes(fused[order], "xyxy", box_format)
    return fused, fused_scores[order], labels[leaders[order]]


def _score_factors(conf_type: str, groups: Array, models: Array, weights: Floats) -> Floats:
    """Return what the sum of each group's weighted scores is multiplied by to give its score."""
    all_models = weights.sum()
    sizes = np.bincount(groups)
    if conf_type == "sum":
        return np.full(len(sizes), 1 / all_models)
    if conf_type == "avg":
        return np.minimum(sizes, len(weights)) / sizes / all_models

    # A model counts in `members` for each of its boxes in a group, and in `present` only once.
    members = np.bincount(groups, weights[models])
    present = np.zeros(len(sizes))
    for model, weight in enumerate(weights):
        present[groups[models == model]] += weight
    if conf_type == "absent_model_aware_avg":
        return 1 / (members + (all_models - present))
    return np.divide(present, members * all_models, out=np.zeros(len(sizes)), where=members > 0)


def _read_models(
    boxes_by_model: Iterable[ArrayLike],
    scores_by_model: Iterable[ArrayLike],
    labels_by_model: Iterable[ArrayLike],
    box_format: str,
) -> list[_Detections]:
    """Check the arguments, and return the detections of each model."""
    names = "boxes_by_model, scores_by_model and labels_by_model"
    try:
        lists = [list(each) for each in (boxes_by_model, scores_by_model, labels_by_model)]
    except TypeError as error:
        raise InputError(f"{names} must be lists with an array for each model: {error}") from None
    lengths = [len(each) for each in lists]
    if len(set(lengths)) > 1 or lengths[0] == 0:
        raise InputError(f"{names} must have one length of at least 1, got lengths {lengths}")

    by_model = []
    for model, (boxes, scores, labels) in enumerate(zip(*lists, strict=True)):
        boxes = as_xyxy(boxes, f"boxes_by_model[{model}]", box_format)
        scores = checks.as_scores(scores, len(boxes), f"scores_by_model[{model}]")
        check_all(scores >= 0, scores, f"scores_by_model[{model}]", "no negative numbers")
        labels = checks.as_classes(labels, len(boxes), f"labels_by_model[{model}]")
        by_model.append(_Detections(boxes, scores, labels, np.full(len(boxes), model)))
    return by_model


def _as_weights(value: ArrayLike | None, model_count: int) -> Floats:
    if value is None:
        return np.ones(model_count)
    weights = as_floats(value, "weights").astype(np.float64)
    if weights.shape != (model_count,):
        raise InputError(f"weights must have shape ({model_count},), got {weights.shape}")
    check_all(np.isfinite(weights) & (weights >= 0), weights, "weights", "finite numbers from 0 up")
    if not weights.any():
        raise InputError("weights must not all be zero")
    return weights


def _select(by_model: list[_Detections], min_score: float) -> _Detections:
    """Join the detections that reach `min_score` and have an area, with float64 boxes."""
    # Each model's scores are compared in their own dtype, so that a float32 0.7 reaches 0.7.
    is_used = np.concatenate([each.scores >= min_score for each in by_model])
    boxes, scores, labels, models = map(np.concatenate, zip(*by_model, strict=True))
    x1, y1, x2, y2 = boxes.T
    used = np.flatnonzero(is_used & (x2 > x1) & (y2 > y1))
    boxes = boxes.take(used, axis=0).astype(np.float64, copy=False)
    return _Detections(boxes, scores[used], labels[used], models[used])
