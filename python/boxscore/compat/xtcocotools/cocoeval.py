"""`COCOeval` and `Params`, as in `xtcocotools.cocoeval`."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxscore import cocoapi
from boxscore._utils.arrays import ArrayLike
from boxscore._utils.errors import check_choice
from boxscore.cocoapi._corrections import Correction
from boxscore.cocoapi._summary import Summary, row_label, summarize, summary_rows
from boxscore.compat._evaluator import ForkedEvaluator, LibraryNotices
from boxscore.compat._unsupported import UnsupportedError
from boxscore.detection.data.columns import BODY_PARTS
from boxscore.detection.protocols import PROTOCOLS, Protocol

__all__ = ["COCOeval", "Params"]


class _PoseFields(NamedTuple):
    points: tuple[str, ...] = ("keypoints",)
    score: str = "score"


_POSE_TYPES = {
    "keypoints": _PoseFields(),
    "keypoints_crowd": _PoseFields(),
    "keypoints_body": _PoseFields(),
    **{f"keypoints_{part}": _PoseFields((f"{part}_kpts",), f"{part}_score") for part in BODY_PARTS},
    "keypoints_wholebody": _PoseFields(
        ("keypoints", *(f"{part}_kpts" for part in BODY_PARTS)), "wholebody_score"
    ),
}
_BASE_TYPES = {"segm": "segm", "bbox": "bbox", **dict.fromkeys(_POSE_TYPES, "keypoints")}
_UNSHARED_FAULTS = (Correction.OBJECT_ID_ZERO, Correction.DETECTION_ID_BELOW_ONE)
_NUMBER_FORMAT = " 0.3f"
"""The original's table leaves room for the sign of -1."""


class Params(cocoapi.Params):
    """The settings of `boxscore.cocoapi.Params`, for the IoU types of `COCOeval`.

    Args:
        iouType: As in `COCOeval`.

    Raises:
        InputError: `iouType` is unknown.

    >>> Params("keypoints_face").maxDets
    [20]
    """

    def __init__(self, iouType: str = "segm") -> None:
        check_choice(iouType, "iouType", _BASE_TYPES)
        super().__init__(_BASE_TYPES[iouType])
        self.iouType = iouType


class COCOeval(ForkedEvaluator):
    """Scores results against ground truth: call `evaluate`, `accumulate`, then `summarize`.

    A detected pose is left out if none of its points has a visibility above 0.

    Args:
        cocoGt: The ground truth. Its images and categories become the defaults in `params`.
        cocoDt: The results, as `cocoGt.loadRes` returns them.
        iouType: "keypoints", "bbox", "segm", or CrowdPose's "keypoints_crowd". For COCO-WholeBody,
            it is "keypoints_" and then body, foot, face, lefthand, righthand or wholebody. A part
            is ranked by its own score, such as `foot_score`, where a result has one.
        sigmas: The OKS constant of each point. The default is COCO's.
        use_area: If false, an object's area is 0.53 of that of its box.

    Raises:
        InputError: `iouType` is unknown.

    >>> COCOeval(iouType="keypoints_crowd", sigmas=[0.079] * 14).params.areaRngLbl
    ['all', 'medium', 'large']
    """

    _BASE_TYPES = _BASE_TYPES

    def __init__(
        self,
        cocoGt: cocoapi.COCO | None = None,
        cocoDt: cocoapi.COCO | None = None,
        iouType: str = "keypoints",
        sigmas: ArrayLike | None = None,
        use_area: bool = True,
    ) -> None:
        notices = LibraryNotices("xtcocotools", _UNSHARED_FAULTS)
        super().__init__(cocoGt, cocoDt, Params(iouType), notices)
        self.sigmas = Params("keypoints").kpt_oks_sigmas if sigmas is None else sigmas
        self.use_area = use_area

    def evaluate(self) -> None:
        """Match the detections of each image and category to the objects there.

        Raises:
            InputError: A dataset is missing, or an annotation or a setting is malformed.
        """
        start = time.time()
        print("Running per image evaluation...")
        self._announce_type()
        self._match()
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def _coco_params(self) -> cocoapi.Params:
        params = super()._coco_params()
        params.kpt_oks_sigmas = np.asarray(self.sigmas)
        return params

    def _protocol(self, coco_protocol: Protocol) -> Protocol:
        iou_type = self.params.iouType
        if iou_type not in _POSE_TYPES:
            if not self.use_area:
                raise UnsupportedError("boxscore's drop-in supports use_area=False only for poses")
            return coco_protocol
        fields = _POSE_TYPES[iou_type]
        rules = replace(PROTOCOLS["crowdpose"].poses, fields=fields.points)
        if iou_type != "keypoints_crowd":
            rules = replace(rules, uses_num_keypoints=False)
        if self.use_area:
            rules = replace(rules, box_area_factor=None, sized_by_box=False)
        return replace(coco_protocol, poses=rules, score_field=fields.score)

    def _summary(self) -> Summary:
        params = self._coco_params()
        rows = summary_rows(params)
        if self.params.iouType == "keypoints_crowd":
            return self._crowdpose_summary(rows[0].max_detections, _NUMBER_FORMAT)
        stats = summarize(params, self._read_values, self._notices).stats
        lines = [
            f"{row_label(row, params)} ] = {stat:{_NUMBER_FORMAT}}"
            for row, stat in zip(rows, stats, strict=True)
        ]
        return Summary(stats, "\n".join(lines))
