"""What the evaluators of faster-coco-eval and xtcocotools, both forks of `COCOeval`, share."""

import copy
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from boxscore._utils.errors import check_choice
from boxscore.cocoapi._attributes import reset
from boxscore.cocoapi._corrections import Correction, Notices
from boxscore.cocoapi._curves import LazyCurves
from boxscore.cocoapi._matches import MatchedImages, match_images
from boxscore.cocoapi._overrides import overridable
from boxscore.cocoapi._params import Params, copy_params, full_protocol
from boxscore.cocoapi._summary import (
    Summary,
    SummaryRow,
    average_rows,
    keypoint_rows,
    row_label,
)
from boxscore.cocoapi.coco import COCO
from boxscore.cocoapi.cocoeval import COCOeval
from boxscore.compat._cells import Cell, cells_of, join_cells
from boxscore.compat._datasets import crowd_indices
from boxscore.compat._unsupported import Unsupported, check_not_overridden
from boxscore.detection.protocols import CROWDING_LEVELS, Protocol, has_crowding

_STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg", "_summarize")
_CROWDING_DECIMALS = 4
"""The originals round the AP of each level of crowding."""


class LibraryNotices(Notices):
    """Reports the corrections of pycocotools under the name of a library that has its faults."""

    def __init__(self, library: str, unshared: Collection[Correction] = ()) -> None:
        super().__init__()
        self._library, self._unshared = library, unshared

    def report(self, correction: Correction) -> None:
        """Say that a correction has changed a figure, unless the library lacks that fault."""
        if correction not in self._unshared:
            self.warn(correction.name, correction.value.replace("pycocotools", self._library))


@overridable
class ForkedEvaluator(COCOeval):
    """A `COCOeval` with more IoU types and rules, which a subclass states as a protocol.

    The steps for single images are not offered, since they would follow pycocotools' rules.
    """

    _BASE_TYPES: ClassVar[Mapping[str, str]]
    """For each IoU type, that of pycocotools which has the same shapes."""

    _prepare: Any = Unsupported()
    computeIoU: Any = Unsupported()
    computeOks: Any = Unsupported()
    evaluateImg: Any = Unsupported()
    _summarize: Any = Unsupported()
    evalImgs: Any = Unsupported()

    def __init__(
        self, cocoGt: COCO | None, cocoDt: COCO | None, params: Params, notices: Notices
    ) -> None:
        super().__init__(cocoGt, cocoDt, "bbox")
        params.imgIds, params.catIds = self.params.imgIds, self.params.catIds
        self.params = params
        self._notices = notices
        reset(self, "evalImgs", "_gts", "_dts")

    def _protocol(self, coco_protocol: Protocol) -> Protocol:
        """Add the library's own rules to those that pycocotools would follow."""
        raise NotImplementedError

    def _coco_params(self) -> Params:
        """Return `params` as pycocotools would have them."""
        check_choice(self.params.iouType, "iouType", self._BASE_TYPES)
        params = copy.copy(self.params)
        params.iouType = self._BASE_TYPES[params.iouType]
        return params

    def _match(self) -> MatchedImages:
        """Do the work of `evaluate`."""
        check_not_overridden(self, *_STEPS)
        truth, results = self._datasets()
        self._normalize_params()

        # If this run fails, nothing of the last one may pass for its result.
        self._matched = self._curves = None
        self._paramsEval = {}
        self.eval = {}
        params = self._coco_params()
        protocol = self._protocol(full_protocol(params))
        self._matched = match_images(truth, results, params, protocol, self._notices)
        reset(self, "ious")
        self._paramsEval = copy_params(self.params)
        return self._matched

    def _cells(self) -> list[Cell]:
        """Return the matches of each image that has been evaluated."""
        assert self._matched is not None
        return cells_of(self._matched)

    def _crowdpose_summary(self, limit: int, number_format: str) -> Summary:
        """Return six figures of all images, and the AP of each level of crowding."""
        params = self.params
        rows = [row for row in keypoint_rows(limit) if row.area == "all"]
        stats = average_rows(rows, params, self._read_values, self._notices).tolist()
        lines = [
            f"{row_label(row, params)} ] = {stat:{number_format}}"
            for row, stat in zip(rows, stats, strict=True)
        ]

        assert self.cocoGt is not None
        cells = self._cells()
        indices = crowd_indices(self.cocoGt, [cell.image_id for cell in cells])
        for level in CROWDING_LEVELS:
            chosen = [cells[row] for row in np.flatnonzero(has_crowding(indices, level))]
            stats.append(self._rounded_precision(chosen, rows[0]) if chosen else -1)
            label = row_label(rows[0]._replace(area=level), params, "type")
            lines.append(f"{label} ] = {stats[-1]:0.3f}")
        return Summary(np.array(stats), "\n".join(lines))

    def _rounded_precision(self, cells: list[Cell], row: SummaryRow) -> float:
        curves = LazyCurves([join_cells(cells)], self.params, cache={})
        (precision,) = average_rows([row], self.params, curves.values, self._notices)
        return precision.round(_CROWDING_DECIMALS)
