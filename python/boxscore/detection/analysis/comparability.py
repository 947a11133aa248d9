"""Checking that two evaluations differ only in their detections."""

from collections.abc import Iterator

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import option
from boxscore.detection.data.blanking import blank_other_images
from boxscore.detection.data.columns import Columns
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.geometries import GEOMETRIES
from boxscore.detection.engine.inputs import ImageLabels
from boxscore.detection.engine.regrouping import crowd_indices


def find_mismatch(a: Evaluation, b: Evaluation) -> str | None:
    """Say how the protocols, images or ground truths of two evaluations differ, if they do."""
    rules_a, rules_b = a.protocol.to_dict(), b.protocol.to_dict()
    for key, value in rules_a.items():
        other = rules_b[key]
        if value != other or (isinstance(value, dict) and [*value] != [*other]):
            return f"the protocols differ in {key}: {value!r} and {other!r}"
    if odd := set(a.data.image_ids) ^ set(b.data.image_ids):
        return (
            f"image {min(odd, key=str)!r} was scored in only one. Where the ground "
            f"truth does not list all images, give {option('images')} or {option('image_folder')}"
        )
    # A saved file holds nothing of the images that were not scored.
    objects_a, objects_b = (
        blank_other_images(each.data.objects.dataset, each.data.image_ids).annotations
        for each in (a, b)
    )
    parts_a = _ground_truth(a, objects_a, objects_b)
    parts_b = _ground_truth(b, objects_b, objects_a)
    for (what, part_a), (_, part_b) in zip(parts_a, parts_b, strict=True):
        if not np.array_equal(part_a, part_b):
            return f"the ground truths differ in {what}"
    return None


def _ground_truth(
    evaluation: Evaluation, objects: Columns, other_objects: Columns
) -> Iterator[tuple[str, Array]]:
    """Yield each part of the ground truth that bears on the figures, with its name."""
    inputs, categories = evaluation.inputs, evaluation.data.categories
    ids = np.array([*(repr(row["id"]) for row in categories), ""])
    in_scored_image = evaluation.data.objects.image >= 0
    scored_categories = inputs.objects.category[in_scored_image]
    yield "the number of objects", np.array(objects.size)
    yield "the images or the order of the objects", inputs.objects.image
    yield "the categories of the objects, or those scored", ids[scored_categories]
    yield "the sizes or flags of the objects", inputs.objects.scored_ranges
    yield "the flags of the objects", inputs.objects.is_reusable[in_scored_image]
    if evaluation.protocol.by_crowding:
        yield "the images' crowdIndex", crowd_indices(evaluation.data)
    if evaluation.protocol.by_frequency:
        yield "the categories' frequencies", np.array([row["frequency"] for row in categories])
    if evaluation.protocol.federated:
        yield "the categories checked for in each image", _sorted_labels(inputs.absent)
        yield "the categories that are not exhaustive", _sorted_labels(inputs.not_exhaustive)
    columns, other_columns = objects.columns, other_objects.columns
    for field in GEOMETRIES[evaluation.protocol.iou_type].object_fields:
        if field in columns and field in other_columns:
            # Bytes, because a field that this geometry did not use may hold NaN.
            yield from ((f"the field {field}", part.ravel().view("u1")) for part in columns[field])


def _sorted_labels(labels: ImageLabels) -> Array:
    pairs = np.stack([labels.image, labels.category])[:, labels.image >= 0]
    return pairs[:, np.lexsort(pairs)]
