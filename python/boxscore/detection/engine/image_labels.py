"""Image-level labels, for datasets in which an image was checked for only some categories."""

import numpy as np

from boxscore._utils.errors import InputError, WarnOnTopic
from boxscore.detection.data.columns import Columns, Id
from boxscore.detection.data.ids import find_indices, index_by_id, row_indices
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.inputs import ImageLabels, MatchInputs
from boxscore.detection.protocols import Protocol


def with_image_labels(
    inputs: MatchInputs, data: PairedData, protocol: Protocol, warn: WarnOnTopic
) -> MatchInputs:
    """Add what the ground truth says of each image, under a federated protocol."""
    truth = data.objects.dataset
    if protocol.needs_image_labels:
        if truth.images is None:
            raise InputError(
                f"{truth.source}: LVIS needs a list of images, each with neg_category_ids"
            )
        absent = _from_field(truth.images, "neg_category_ids", data)
        not_exhaustive = _from_field(truth.images, "not_exhaustive_category_ids", data)
        return inputs._replace(absent=absent, not_exhaustive=not_exhaustive)

    # A positive label without a box has the effect of a negative one: the class is scored there.
    if truth.image_labels is not None:
        return inputs._replace(absent=_from_table(truth.image_labels, data))
    if truth.images is not None and "neg_category_ids" in truth.images:
        return inputs._replace(absent=_from_field(truth.images, "neg_category_ids", data))
    if any(str(each.get("name", each["id"])).startswith("/m/") for each in data.categories):
        warn(
            "image labels",
            f"{truth.source}: without verified image labels, each class is scored in all images, "
            "which gives a lower AP than the Open Images challenge. Give them with --image-labels, "
            "or to read_open_images",
        )
    return inputs._replace(selection=inputs.selection._replace(federated=False))


def _from_field(images: Columns, field: str, data: PairedData) -> ImageLabels:
    """Read a field of the image records that lists category ids."""
    category_ids, lengths = images.lists(field)
    image = np.full(images.size, -1, np.int32)
    listed = np.flatnonzero(data.image_rows >= 0)
    image[data.image_rows[listed]] = listed
    distinct_ids, codes = np.unique(category_ids, return_inverse=True)
    category = find_indices(distinct_ids.tolist(), _category_indices(data))
    return ImageLabels(np.repeat(image, lengths), category[codes])


def _from_table(labels: Columns, data: PairedData) -> ImageLabels:
    """Read a row for each label. An image that only the detections list is still named as text."""
    images = labels.ids("image_id")
    by_text = index_by_id([str(image) for image in data.image_ids])
    return ImageLabels(
        images.look_up(find_indices(map(str, images.values), by_text)),
        row_indices(labels.ids("category_id"), _category_indices(data)),
    )


def _category_indices(data: PairedData) -> dict[Id, int]:
    return index_by_id([category["id"] for category in data.categories])
