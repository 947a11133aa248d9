"""Bring detections of any format to the ground truth's ids, and both datasets to pixels."""

from typing import NamedTuple

from boxscore.detection.data.classes import ClassMap, align_classes
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.id_types import unify_id_types
from boxscore.detection.data.images import AlignedImages, align_images
from boxscore.detection.data.pairing import ChosenIds
from boxscore.detection.data.units import to_pixels


class IdOptions(NamedTuple):
    """The options of `evaluate` that concern ids. One that is given also settles their checks."""

    images: ChosenIds | None = None
    categories: ChosenIds | None = None
    class_map: ClassMap | None = None
    pair_images_by: str | None = None


class Alignment(NamedTuple):
    """Two datasets with the same ids and units, and how they came by them."""

    truth: Dataset
    detections: Dataset
    options: IdOptions
    images: AlignedImages
    """The outcome of the first step, in which the detections still have their own classes."""


def align(
    truth: Dataset, detections: Dataset, options: IdOptions, *, needs_pixels: bool = True
) -> Alignment:
    """Align images, units and classes. The arguments are not changed, and rows keep their order."""
    truth, detections = unify_id_types(truth, detections)
    images = align_images(truth, detections, options.pair_images_by)
    truth, detections = to_pixels(images.truth, images.detections, needs_pixels=needs_pixels)
    detections = align_classes(truth, detections, options.class_map)
    return Alignment(truth, detections, options, images)
