"""`match`: the evaluator's matcher, on the boxes of one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from boxscore._core import geometries, reading
from boxscore._utils.arrays import Array, ArrayLike, Floats, as_array, as_integers, check_finite
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.tables import Table, Tabular
from boxscore.boxes.formats import BOX_FORMATS, convert_boxes
from boxscore.detection.engine.inputs import Detections, MatchInputs, Objects
from boxscore.detection.engine.matching import matched_pairs

RULES = ("coco", "voc", "best_iou")


@dataclass(frozen=True, repr=False, eq=False)
class MatchResult(Tabular):
    """How the detections of one image fared. Arrays follow the order of the input."""

    partner: Array
    """For each detection, the index of the object that it matched, or -1."""
    iou: Floats
    """For each detection, its overlap with that object, or 0."""
    is_true_positive: Array
    is_ignored: Array
    """For each detection, whether it matched a crowd, and so is neither true nor false."""
    is_missed: Array
    """For each object, whether it should have been found and was not."""

    @property
    def tp(self) -> int:
        return int(np.count_nonzero(self.is_true_positive))

    @property
    def fp(self) -> int:
        return int(np.count_nonzero(self.partner < 0))

    @property
    def fn(self) -> int:
        return int(np.count_nonzero(self.is_missed))

    @property
    def precision(self) -> float:
        """NaN without detections."""
        return self.tp / (self.tp + self.fp or np.nan)

    @property
    def recall(self) -> float:
        """NaN without objects."""
        return self.tp / (self.tp + self.fn or np.nan)

    def _tables(self) -> Sequence[Table]:
        names = ("tp", "fp", "fn", "precision", "recall")
        return [Table(names, [[getattr(self, name) for name in names]])]


def match(
    boxes: ArrayLike,
    scores: ArrayLike,
    truth: ArrayLike,
    *,
    iou_threshold: float = 0.5,
    rule: str = "coco",
    labels: ArrayLike = None,
    truth_labels: ArrayLike = None,
    is_crowd: ArrayLike = None,
    box_format: str = "xyxy",
) -> MatchResult:
    """Match detections, `boxes` (N, 4) with `scores` (N,), to the objects `truth` (M, 4).

    A pair qualifies if its IoU is at least `iou_threshold` and, where `labels` (N,) and
    `truth_labels` (M,) are given, its labels are equal. Then `rule` decides:

    - "coco": by falling score, each detection takes the best object that is still free.
    - "voc": by falling score, each looks only at its best object, and fails if that is taken.
    - "best_iou": pairs are made by falling overlap; scores only settle ties.

    An object with `is_crowd` (M,) is never missed, and excuses any number of detections that lie
    inside it: the overlap is then the share of the detection.

    >>> match([[0, 0, 10, 8], [0, 0, 10, 6]], [0.9, 0.8], [[0, 0, 10, 10], [20, 20, 30, 30]])
    tp  fp  fn  precision  recall
     1   1   1      0.500   0.500
    """
    check_choice(rule, "rule", RULES)
    check_choice(box_format, "box_format", BOX_FORMATS)
    if not (isinstance(iou_threshold, Real) and 0 <= float(iou_threshold) <= 1):
        raise InputError(f"iou_threshold must be a number from 0 to 1, got {iou_threshold!r}")
    boxes, truth = _xywh(boxes, "boxes", box_format), _xywh(truth, "truth", box_format)
    count, objects = len(boxes), len(truth)
    scores = np.ascontiguousarray(
        _one_each(as_array(scores, "scores"), "scores", count), np.float64
    )
    check_finite(scores, "scores")
    if is_crowd is None:
        is_crowd = np.zeros(objects, bool)
    else:
        is_crowd = _one_each(as_integers(is_crowd, "is_crowd"), "is_crowd", objects) != 0
    classes, class_count = _classes(labels, truth_labels, count, objects)

    image = np.zeros(max(count, objects), np.int32)
    inputs = MatchInputs(
        images=1,
        categories=class_count,
        objects=Objects(
            image[:objects],
            classes[count:],
            np.zeros(objects),
            (~is_crowd).astype(np.uint32),
            is_crowd,
        ),
        detections=Detections(image[:count], classes[:count], scores, np.zeros(count)),
        make_overlap_function=partial(geometries.boxes, truth, is_crowd, boxes, False),
        iou_thresholds=(iou_threshold,),
        rule=rule,
    )
    pairs = matched_pairs(inputs)

    detection, partners = pairs["detection"].astype(np.intp), pairs["object"].astype(np.intp)
    partner, iou, is_ignored = np.full(count, -1), np.zeros(count), np.zeros(count, bool)
    partner[detection], iou[detection], is_ignored[detection] = (
        partners,
        pairs["overlap"],
        is_crowd[partners],
    )
    is_missed = ~is_crowd
    is_missed[partners] = False
    return MatchResult(partner, iou, (partner >= 0) & ~is_ignored, is_ignored, is_missed)


def _xywh(value: ArrayLike, name: str, box_format: str) -> Floats:
    boxes = as_array(value, name).astype(np.float64, copy=False)
    if boxes.shape[1:] != (4,) and boxes.shape != (0,):
        raise InputError(f"{name} must have shape (N, 4), got {boxes.shape}")
    check_finite(boxes, name)
    return convert_boxes(boxes.reshape(-1, 4), box_format, "xywh")


def _one_each(values: Array, name: str, count: int) -> Array:
    if values.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), one for each box, got {values.shape}")
    return values


def _classes(
    labels: ArrayLike, truth_labels: ArrayLike, count: int, objects: int
) -> tuple[Array, int]:
    """Number the labels of the detections and then of the objects, and count the distinct ones."""
    if labels is None and truth_labels is None:
        return np.zeros(count + objects, np.int32), 1
    if labels is None or truth_labels is None:
        raise InputError("give both labels and truth_labels, or neither")
    both = [
        _one_each(as_integers(labels, "labels"), "labels", count),
        _one_each(as_integers(truth_labels, "truth_labels"), "truth_labels", objects),
    ]
    codes, distinct = reading.encode_ids(np.concatenate(both, dtype=np.int64))
    return codes, len(distinct)
