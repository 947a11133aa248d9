"""`_gts` and `_dts`: the annotations by image and category, for steps that are run one by one."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import match_records
from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError
from boxscore.boxes.checks import is_valid_coordinate
from boxscore.cocoapi._annotations import current_annotations, dicts_as_columns, draws_own_masks
from boxscore.cocoapi._coercion import coerced_shapes
from boxscore.cocoapi._columns import Selected, read_columns
from boxscore.cocoapi._corrections import Notices
from boxscore.cocoapi._derived import drawable_segmentation
from boxscore.cocoapi._inputs import Prepared, check_prepared, prepare_columns
from boxscore.cocoapi._params import Params
from boxscore.cocoapi._types import Groups, JsonObject
from boxscore.cocoapi.coco import COCO
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries import GEOMETRIES, Repairs
from boxscore.detection.engine.inputs import Detections, MatchInputs, Objects
from boxscore.detection.engine.matching import overlap_matrices
from boxscore.detection.protocol_options import NO_LIMIT
from boxscore.detection.protocols import Protocol

_ALL_AREAS = {"all": (-np.inf, np.inf)}


class GroupedAnnotations(NamedTuple):
    """Shallow copies of the evaluated annotations, which a caller's steps may edit."""

    objects: Groups
    detections: Groups
    has_id_below_one: bool


class Group(NamedTuple):
    """The annotations of one class in one image."""

    objects: list[JsonObject]
    detections: list[JsonObject]
    """The best ones, by falling score."""


_EMPTY_GROUP = Group([], [])


def group_annotations(
    truth: COCO,
    results: COCO,
    params: Params,
    protocol: Protocol,
    notices: Notices,
    *,
    has_own_overlaps: bool,
) -> GroupedAnnotations:
    """Copy and group the annotations, with the areas and ignore flags that the engine gives them.

    If a caller `has_own_overlaps`, its shapes may be of a kind that the engine cannot read.
    """
    objects = _copy_annotations(truth, "cocoGt", params, notices)
    detections = _copy_annotations(results, "cocoDt", params, notices)
    # With one unbounded area range, an object is ignored only by its flags and keypoints.
    protocol = replace(protocol, area_ranges=_ALL_AREAS)

    def prepare(objects: list[JsonObject], detections: list[JsonObject], kind: str) -> Prepared:
        geometry = GEOMETRIES[kind]
        true = dicts_as_columns(objects, "cocoGt", params, geometry.object_fields)
        detected = dicts_as_columns(detections, "cocoDt", params, geometry.detection_fields)
        return prepare_columns(
            truth, true, detected, params, replace(protocol, iou_type=kind), notices
        )

    try:
        prepared = prepare(objects, detections, params.iouType)
    except InputError:
        if not has_own_overlaps:
            raise
        prepared = prepare(_as_boxes(objects), _as_boxes(detections), "bbox")
    check_prepared(prepared, truth, notices)

    objects = _selected_rows(objects, prepared.objects)
    detections = _selected_rows(detections, prepared.detections)
    _complete_objects(objects, prepared, params)
    _complete_detections(detections, prepared, params)
    _empty_wild_shapes(detections, prepared, params)
    if params.iouType == "segm":
        _draw_masks(objects, truth, params)
        _draw_masks(detections, results, params)
    return GroupedAnnotations(
        _by_image_and_category(objects),
        _by_image_and_category(detections),
        prepared.has_id_below_one,
    )


def group_of(
    objects: Groups, detections: Groups, params: Params, image: Any, category: Any, limit: int
) -> Group:
    """Return the annotations of a category in an image, or of all categories if they are pooled."""
    if params.useCats:
        key = image, category
        if key not in objects and key not in detections:  # This holds for most pairs.
            return _EMPTY_GROUP
        own_objects, own_detections = objects.get(key, []), detections.get(key, [])
    else:
        keys = [(image, each) for each in params.catIds]
        own_objects = [each for key in keys for each in objects.get(key, ())]
        own_detections = [each for key in keys for each in detections.get(key, ())]
    if own_detections:
        own_detections = match_records.best_detections(own_detections, min(limit, NO_LIMIT))
    return Group(own_objects, own_detections)


def keypoint_similarities(group: Group, protocol: Protocol) -> Floats:
    """Return the OKS of each detection of a group with each of its objects."""
    geometry = GEOMETRIES["keypoints"]
    objects = _as_one_group(group.objects, "cocoGt", geometry.object_fields)
    detections = _as_one_group(group.detections, "cocoDt", geometry.detection_fields)
    data = PairedData(objects, detections, [group.objects[0]["image_id"]], [{}], np.array([-1]))
    shapes = geometry.measure(data, protocol, Repairs())  # `_prepare` has reported any repairs.

    in_range = np.ones(len(group.objects), np.uint32)
    equal_scores = np.zeros(len(group.detections))  # These keep the detections in their order.
    inputs = MatchInputs(
        images=1,
        categories=1,
        objects=Objects(
            objects.image, objects.category, shapes.object_areas, in_range, in_range == 0
        ),
        detections=Detections(
            detections.image, detections.category, equal_scores, shapes.detection_areas
        ),
        make_overlap_function=shapes.make_overlap_function,
        iou_thresholds=protocol.iou_thresholds,
    )
    (matrix,) = overlap_matrices(inputs)
    return matrix.overlaps


def _as_one_group(annotations: list[JsonObject], name: str, shapes: tuple[str, ...]) -> Records:
    ids = [annotation["id"] for annotation in annotations]
    dataset = read_columns(annotations, ids, name, "keypoints", shapes).dataset
    zeros = np.zeros(len(annotations), np.int32)
    return Records(dataset, zeros, zeros, is_ground_truth=name == "cocoGt")


def _copy_annotations(coco: COCO, name: str, params: Params, notices: Notices) -> list[JsonObject]:
    copies = list(map(dict, current_annotations(coco, name, params, notices)))
    if draws_own_masks(coco, params):
        for annotation in copies:
            annotation["segmentation"] = coco.annToRLE(annotation)
    return copies


def _as_boxes(annotations: list[JsonObject]) -> list[JsonObject]:
    """Replace shapes that the engine cannot read by the first four numbers of each box."""
    stand_ins = []
    for annotation in annotations:
        box = coerced_shapes(annotation, "bbox").get("bbox", [])
        stand_ins.append({**annotation, "bbox": box[:4] if len(box) >= 4 else [0, 0, 1, 1]})
    return stand_ins


def _selected_rows(annotations: list[JsonObject], selected: Selected) -> list[JsonObject]:
    if selected.rows is None:
        return annotations
    return [annotations[row] for row in selected.rows.tolist()]


def _complete_objects(objects: list[JsonObject], prepared: Prepared, params: Params) -> None:
    areas = prepared.inputs.objects.area.tolist()
    is_crowd = prepared.inputs.objects.is_reusable.tolist()
    is_ignored = (prepared.inputs.objects.ranges == 0).tolist()
    for row, annotation in enumerate(objects):
        # The engine has not seen `num_keypoints` if boxes stood in for the poses.
        is_unlabeled = params.iouType == "keypoints" and annotation.get("num_keypoints") == 0
        annotation["area"] = areas[row]
        annotation["iscrowd"] = int(is_crowd[row])
        annotation["ignore"] = int(is_ignored[row] or is_unlabeled)
        if prepared.objects.source.was_coerced:
            annotation.update(coerced_shapes(annotation, params.iouType))


def _complete_detections(detections: list[JsonObject], prepared: Prepared, params: Params) -> None:
    was_coerced = prepared.detections.source.was_coerced
    areas = np.asarray(prepared.inputs.detections.area).tolist()
    for annotation, area in zip(detections, areas, strict=True):
        annotation["area"] = area
        if was_coerced:
            annotation.update(coerced_shapes(annotation, params.iouType))


def _empty_wild_shapes(detections: list[JsonObject], prepared: Prepared, params: Params) -> None:
    """Make shapes with a NaN or an infinity match nothing. The engine has reported them."""
    if params.iouType == "segm":
        for annotation in detections:
            annotation["segmentation"] = drawable_segmentation(annotation)
    elif params.iouType == "bbox":
        boxes = prepared.detections.records.columns.columns.get("bbox")
        if boxes is None or is_valid_coordinate(boxes.values).all():
            return
        rows = np.arange(len(detections)).repeat(boxes.lengths)
        for row in np.unique(rows[~is_valid_coordinate(boxes.values)]):
            detections[row]["bbox"] = [0.0] * len(detections[row]["bbox"])


def _draw_masks(annotations: list[JsonObject], coco: COCO, params: Params) -> None:
    if not draws_own_masks(coco, params):
        for annotation in annotations:
            annotation["segmentation"] = coco.annToRLE(annotation)


def _by_image_and_category(annotations: list[JsonObject]) -> Groups:
    groups = defaultdict(list)
    for annotation in annotations:
        groups[annotation["image_id"], annotation["category_id"]].append(annotation)
    return groups
