"""Turn the columns of two datasets and `Params` into the inputs of the engine."""

from typing import NamedTuple

import numpy as np

from boxscore.cocoapi._columns import CocoColumns, Selected
from boxscore.cocoapi._corrections import Correction, Notices
from boxscore.cocoapi._params import Params, column_ids
from boxscore.cocoapi.coco import COCO
from boxscore.detection.checks import check_evaluation
from boxscore.detection.data.areas import Areas
from boxscore.detection.data.columns import Columns
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.protocols import Protocol

_MAX_BATCH_IMAGES = 16
"""An evaluation of no more images than this, and not of all, is one batch of a larger one."""


class Prepared(NamedTuple):
    """The inputs of the engine, and the annotations that their rows stand for."""

    data: PairedData
    protocol: Protocol
    inputs: MatchInputs
    objects: Selected
    detections: Selected
    is_batch: bool

    @property
    def has_id_below_one(self) -> bool:
        """Whether either dataset has an annotation id that pycocotools takes for no match."""
        return self.objects.source.has_id_below_one or self.detections.source.has_id_below_one


def prepare_columns(
    coco: COCO,
    truth: CocoColumns,
    results: CocoColumns,
    params: Params,
    protocol: Protocol,
    notices: Notices,
) -> Prepared:
    """Select the images and categories of `params`, and run the engine's first step on them.

    This runs inside training jobs, so whatever a detector predicts gives at most a warning.
    `truth` holds the columns of the ground truth `coco`.
    """
    listed_images = len(coco.imgs) if truth.dataset.images is None else truth.dataset.images.size
    is_batch = len(params.imgIds) <= _MAX_BATCH_IMAGES and len(params.imgIds) < listed_images

    # Images are needed only to draw polygons, for LVIS's labels, and by checks that a batch skips.
    has_masks = any("segmentation" in each.dataset.annotations for each in (truth, results))
    needs_images = has_masks or protocol.federated or not is_batch
    if truth.dataset.images is None and needs_images:
        images = [coco.imgs[image] for image in params.imgIds if image in coco.imgs]
        truth.read_images(images, params.iouType)

    image_ids = column_ids(params.imgIds)
    category_ids = column_ids(params.catIds)
    objects = truth.select(image_ids, category_ids, is_ground_truth=True)
    detections = results.select(image_ids, category_ids, is_ground_truth=False)
    categories = [{"id": category_id} for category_id in category_ids]
    data = PairedData(
        objects.records, detections.records, image_ids, categories, truth.image_rows(image_ids)
    )
    inputs = prepare(data, protocol, strict=False, warn=notices.warn)
    areas = _stated_areas(detections.records.columns, inputs.detections.area, notices)
    inputs = inputs._replace(detections=inputs.detections._replace(area=areas))
    return Prepared(data, protocol, inputs, objects, detections, is_batch)


def check_prepared(
    prepared: Prepared, truth: COCO, notices: Notices, average_precision: float | None = None
) -> None:
    """Warn of likely mix-ups. A fair `average_precision` spares the costly checks."""
    data = prepared.data
    known = {category["id"] for category in data.categories}
    if not known.issuperset(data.detections.columns.ids("category_id").values):
        known.update(column_ids(truth.getCatIds()))
    check_evaluation(
        data,
        prepared.protocol,
        prepared.inputs,
        average_precision,
        strict=False,
        is_batch=prepared.is_batch,
        known_categories=known,
        warn=notices.warn,
    )


def _stated_areas(detections: Columns, measured: Areas, notices: Notices) -> Areas:
    """Return the `area` of each detection, by which pycocotools sizes it whatever its shape.

    Where that is absent, NaN or infinite, the area is the one that the engine `measured`.
    """
    if "area" not in detections:
        return measured
    lacking = detections.lacking("area")
    stated = detections.columns["area"]
    if lacking.size == 0 and stated.min(initial=0) >= 0 and stated.max(initial=0) < np.inf:
        return stated
    measured = np.asarray(measured)
    is_stated = detections.has("area") & np.isfinite(stated)
    # A box with a negative side measures 0, and the engine has reported it.
    if (is_stated & (stated < 0) & (measured > 0)).any():
        notices.report(Correction.NEGATIVE_DETECTION_AREA)
    return np.where(is_stated, np.maximum(stated, 0), measured)
