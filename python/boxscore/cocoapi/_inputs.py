"""Turn the columns of two datasets and `Params` into the inputs of the engine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore.cocoapi._columns import CocoColumns, Selected
from boxscore.cocoapi._corrections import Correction, Notices
from boxscore.cocoapi._params import Params, column_ids
from boxscore.detection.data.checks import check_evaluation
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.protocols import Protocol


class Prepared(NamedTuple):
    """The inputs of the engine, and the annotations that their rows stand for."""

    inputs: MatchInputs
    objects: Selected
    detections: Selected


def prepare_columns(
    truth: CocoColumns,
    results: CocoColumns,
    listed_categories: Sequence[Any],
    params: Params,
    protocol: Protocol,
    notices: Notices,
) -> Prepared:
    """Select the images and categories of `params`, run the engine's first step, and check them.

    This runs inside training jobs, so whatever a detector predicts gives at most a warning.
    `listed_categories` are the ids of the ground truth's categories.
    """
    image_ids = column_ids(params.imgIds)
    category_ids = column_ids(params.catIds)
    objects = truth.select(image_ids, category_ids, is_ground_truth=True)
    detections = results.select(image_ids, category_ids, is_ground_truth=False)
    categories = [{"id": category_id} for category_id in category_ids]
    data = PairedData(
        objects.records, detections.records, image_ids, categories, truth.image_rows(image_ids)
    )
    inputs = prepare(data, protocol, strict=False)
    known_categories = {*category_ids, *column_ids(listed_categories)}
    check_evaluation(data, protocol, inputs, strict=False, known_categories=known_categories)

    areas = _stated_areas(detections.records.columns, inputs.detections.area, notices)
    inputs = inputs._replace(detections=inputs.detections._replace(area=areas))
    return Prepared(inputs, objects, detections)


def _stated_areas(detections: Columns, measured: Floats, notices: Notices) -> Floats:
    """Return the `area` of each detection, by which pycocotools sizes it whatever its shape.

    Where that is absent, NaN or infinite, the area is the one that the engine `measured`.
    """
    if "area" not in detections:
        return measured
    lacking = detections.lacking("area")
    stated = detections.columns["area"]
    if lacking.size == 0 and stated.min(initial=0) >= 0 and stated.max(initial=0) < np.inf:
        return stated
    is_stated = detections.has("area") & np.isfinite(stated)
    # A box with a negative side measures 0, and the engine has reported it.
    if (is_stated & (stated < 0) & (measured > 0)).any():
        notices.report(Correction.NEGATIVE_DETECTION_AREA)
    return np.where(is_stated, np.maximum(stated, 0), measured)
