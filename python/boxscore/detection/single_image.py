"""`match`: the evaluator's matcher, on the boxes of one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from boxscore._core import __version__, geometries
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_integers
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.results import Result
from boxscore._utils.tables import Table
from boxscore.boxes.checks import as_iou_threshold, as_scores, as_upright_boxes
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.engine.inputs import Detections, MatchInputs, Objects
from boxscore.detection.engine.matching import matched_pairs

RULES = ("coco", "voc", "best_iou")


@dataclass(repr=False, eq=False)
class MatchResult(Result):
    """The matches in one image. Arrays follow the order of the input.

    `metrics` holds `tp`, `fp`, `fn`, `precision` and `recall`, which are also attributes.

    >>> result = match([[0, 0, 10, 8], [40, 40, 50, 50]], [0.9, 0.8], [[0, 0, 10, 10]])
    >>> result.partner.tolist(), result.metrics["precision"]
    ([0, -1], 0.5)
    """

    partner: Array
    """For each detection, the index of the object that it matched, or -1."""
    iou: Floats
    """For each detection, its overlap with that object, or 0."""
    is_true_positive: Array
    """For each detection, whether it matched an object that is not a crowd."""
    is_ignored: Array
    """For each detection, whether it matched a crowd, and so is neither true nor false."""
    is_missed: Array
    """For each object, whether it is not a crowd and has no match."""
    protocol: dict[str, object]

    def __post_init__(self) -> None:
        names = ("tp", "fp", "fn", "precision", "recall")
        self.metrics = {name: getattr(self, name) for name in names}

    @property
    def tp(self) -> int:
        """The number of true positives."""
        return int(np.count_nonzero(self.is_true_positive))

    @property
    def fp(self) -> int:
        """The number of false positives."""
        return int(np.count_nonzero(self.partner < 0))

    @property
    def fn(self) -> int:
        """The number of missed objects."""
        return int(np.count_nonzero(self.is_missed))

    @property
    def precision(self) -> float:
        """The share of true positives among the detections that count, or NaN without any."""
        detections = self.tp + self.fp
        return self.tp / detections if detections else math.nan

    @property
    def recall(self) -> float:
        """The share of the objects that were found, or NaN without any."""
        objects = self.tp + self.fn
        return self.tp / objects if objects else math.nan

    def _tables(self) -> Sequence[Table]:
        return [Table(list(self.metrics), [list(self.metrics.values())])]


def match(
    boxes: ArrayLike,
    scores: ArrayLike,
    truth: ArrayLike,
    *,
    iou_threshold: float = 0.5,
    rule: str = "coco",
    labels: ArrayLike | None = None,
    truth_labels: ArrayLike | None = None,
    is_crowd: ArrayLike | None = None,
    box_format: str = "xyxy",
) -> MatchResult:
    """Match the detections of one image to its objects.

    A box with a negative width or height overlaps nothing. It gives an InputWarning, because it
    usually means that `box_format` is wrong.

    Args:
        boxes: The detections, of shape (N, 4).
        scores: Their scores, of shape (N,).
        truth: The objects, of shape (M, 4).
        iou_threshold: A detection and an object can match if their IoU is at least this.
        rule: How they choose. Under "coco", by falling score, each detection takes the best object
            that is still free. Under "voc", each looks only at its best object, and is a false
            positive if that is taken. Under "best_iou", pairs form by falling IoU, and scores only
            break ties.
        labels: The detections' classes, of shape (N,). Only equal classes match.
        truth_labels: The objects' classes, of shape (M,). Give both or neither.
        is_crowd: Shape (M,). A crowd is never missed, and any number of detections inside it are
            ignored. Overlap with it is the share of the detection that lies inside.
        box_format: "xyxy", "xywh" or "cxcywh", for both sets of boxes.

    Returns:
        The counts, precision and recall, and each detection's partner.

    Raises:
        InputError: A shape or an option is wrong, or a value is not finite.

    >>> match([[0, 0, 10, 8], [0, 0, 10, 6]], [0.9, 0.8], [[0, 0, 10, 10], [20, 20, 30, 30]])
    tp  fp  fn  precision  recall
     1   1   1      0.500   0.500
    """
    check_choice(rule, "rule", RULES)
    iou_threshold = as_iou_threshold(iou_threshold)
    detections, objects = _as_xywh(boxes, "boxes", box_format), _as_xywh(truth, "truth", box_format)
    n, m = len(detections), len(objects)
    scores = np.ascontiguousarray(as_scores(scores, n), np.float64)
    crowds = np.zeros(m, bool) if is_crowd is None else _one_each(is_crowd, "is_crowd", m) != 0
    classes = _class_indices(labels, truth_labels, n, m)

    # There is one image and one area range, so areas do not matter.
    in_range = (~crowds).astype(np.uint32)
    inputs = MatchInputs(
        images=1,
        categories=int(classes.max(initial=0)) + 1,
        objects=Objects(np.zeros(m, np.int32), classes[n:], np.zeros(m), in_range, crowds),
        detections=Detections(np.zeros(n, np.int32), classes[:n], scores, np.zeros(n)),
        make_overlap_function=partial(geometries.boxes, objects, crowds, detections, False),
        iou_thresholds=(iou_threshold,),
        rule=rule,
    )
    pairs = matched_pairs(inputs)

    partner, iou, is_ignored = np.full(n, -1), np.zeros(n), np.zeros(n, bool)
    partner[pairs["detection"]] = pairs["object"]
    iou[pairs["detection"]] = pairs["overlap"]
    is_ignored[pairs["detection"]] = crowds[pairs["object"]]
    is_true_positive = (partner >= 0) & ~is_ignored
    is_missed = ~crowds
    is_missed[pairs["object"]] = False
    protocol: dict[str, object] = {
        "metric": "match",
        "version": __version__,
        "iou_threshold": iou_threshold,
        "matching_rule": rule,
        "class_agnostic": labels is None,
    }
    return MatchResult(partner, iou, is_true_positive, is_ignored, is_missed, protocol)


def _as_xywh(value: ArrayLike, name: str, box_format: str) -> Floats:
    boxes = as_upright_boxes(value, name, box_format).astype(np.float64, copy=False)
    return convert_boxes(boxes, box_format, "xywh")


def _one_each(value: ArrayLike, name: str, count: int) -> Array:
    """Return an argument that must hold one integer for each of `count` boxes."""
    values = as_integers(value, name)
    if values.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), one for each box, got {values.shape}")
    return values


def _class_indices(
    labels: ArrayLike | None, truth_labels: ArrayLike | None, detections: int, objects: int
) -> Array:
    """Number the classes from 0, and return those of the detections and then of the objects."""
    if labels is None and truth_labels is None:
        return np.zeros(detections + objects, np.int32)
    if labels is None or truth_labels is None:
        raise InputError("give both labels and truth_labels, or neither")
    both = _one_each(labels, "labels", detections), _one_each(truth_labels, "truth_labels", objects)
    _, indices = np.unique(np.concatenate(both, dtype=np.int64), return_inverse=True)
    return indices.astype(np.int32)
