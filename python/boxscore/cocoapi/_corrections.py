"""Tell the user where a correction of pycocotools has changed a figure.

Someone who compares the two libraries would otherwise see an unexplained difference. The messages
name no batch, so that Python does not repeat them in every epoch.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from boxscore._core.match_records import MATCH_TO_ZERO
from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import warn
from boxscore.cocoapi._types import MatchRecord

_SCORED_FIELDS = ("image_id", "category_id", "area", "iscrowd", "score")
_SHAPE_FIELDS = {"bbox": "bbox", "segm": "segmentation", "keypoints": "keypoints"}


class Correction(Enum):
    """A fault of pycocotools that boxscore corrects, and the warning that says so."""

    OBJECT_ID_ZERO = (
        "A detection matched the annotation with id 0, and counts as a true positive. pycocotools "
        "takes that id for no match, so its figures are lower"
    )
    DETECTION_ID_BELOW_ONE = (
        "A detection with an id below 1 matched an object, which no other detection can then "
        "match. pycocotools lets another match it too, so its figures are higher"
    )
    REPEATED_IDS = (
        "Different annotations have the same id, and each is scored. pycocotools scores the last "
        "of them in place of the others, so its figures differ"
    )
    NEGATIVE_DETECTION_AREA = (
        "A detection has a negative area, which is taken as 0. pycocotools leaves such a false "
        "positive out, so its figures are higher"
    )
    NAN_OVERLAPS = (
        "ious holds NaN, which is taken as no overlap. pycocotools matches such a pair at every "
        "threshold, so its figures are higher"
    )
    POOLED_KEYPOINTS = (
        "Keypoints are scored across categories, since useCats is 0. pycocotools then finds no "
        "match, and gives 0"
    )
    RUN_AFTER_POOLING = (
        "This evaluation uses params.catIds as it was set. In pycocotools, the earlier "
        "accumulate() with useCats = 0 overwrites it, so its figures are -1"
    )
    NARROWED_PARAMS = (
        "params has changed since evaluate(), and its categories, images, area ranges and maxDets "
        "are selected by value. pycocotools selects by position, and so gives the figures of others"
    )
    UNUSUAL_MAX_DETECTIONS = (
        "maxDets lacks the usual 100 (20 for keypoints), so AP is taken at its largest value. "
        "pycocotools gives -1"
    )
    INEXACT_THRESHOLD = (
        "iouThrs holds 0.5 or 0.75 only up to rounding, and that value is used for the summary. "
        "pycocotools looks for the exact number, and gives -1"
    )


class Notices:
    """Gives each warning once for an evaluator, which a training loop runs for every batch."""

    def __init__(self) -> None:
        self._given: set[object] = set()

    def report(self, correction: Correction) -> None:
        """Say that a correction has changed a figure."""
        self.warn(correction.name, correction.value)

    def warn(self, topic: str, message: str) -> None:
        """Issue a warning, unless there has been one on this topic."""
        if topic not in self._given:
            warn(message)
            self._given.add(topic)


def report_low_ids(
    record: MatchRecord, overlaps: ArrayLike, thresholds: ArrayLike, notices: Notices
) -> None:
    """Report the matches in an entry of `evalImgs` that pycocotools loses to an id below 1."""
    matches = record["dtMatches"]
    is_true_positive = (matches != 0) & ~record["dtIgnore"]
    if (matches[is_true_positive] == MATCH_TO_ZERO).any():
        notices.report(Correction.OBJECT_ID_ZERO)

    for rank, detection_id in enumerate(record["dtIds"]):
        if not (_is_below_one(detection_id) and is_true_positive[:, rank].any()):
            continue
        with_its_object = np.asarray(overlaps)[:, np.argmax(np.asarray(overlaps)[rank])]
        later = slice(rank + 1, matches.shape[1])
        could_match = with_its_object[later] >= np.reshape(thresholds, (-1, 1))
        if (could_match & (matches[:, later] == 0))[is_true_positive[:, rank]].any():
            notices.report(Correction.DETECTION_ID_BELOW_ONE)


def _is_below_one(annotation_id: object) -> bool:
    """Return whether an id is 0 or negative."""
    return isinstance(annotation_id, int | float | np.number) and bool(annotation_id <= 0)


def report_replaced(
    annotations: Iterable[Mapping[str, Any]],
    by_id: Mapping[Any, Mapping[str, Any]],
    iou_type: str,
    category_ids: Sequence[Any],
    notices: Notices,
) -> None:
    """Report if pycocotools would score a different annotation in place of one of these."""
    fields = (*_SCORED_FIELDS, _SHAPE_FIELDS[iou_type])
    evaluated = set(category_ids)
    for annotation in annotations:
        last = by_id[annotation["id"]]
        if last is annotation or annotation.get("category_id") not in evaluated:
            continue
        # Values are compared as text, since they may be arrays.
        if any(repr(annotation.get(name)) != repr(last.get(name)) for name in fields):
            notices.report(Correction.REPEATED_IDS)
            return
