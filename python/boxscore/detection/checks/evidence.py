"""Measure whether the detections would fit the objects far better under other ids.

On a sample of objects, we take the most confident detection that lies on each, whatever its class,
and count the hits: the objects whose class that detection has. Each other reading of the ids, such
as "classes count from 0", gets its own hits. A weak model has few under every reading, and a good
one that is misnumbered has many under one. tests/detection/test_misnumbering.py measures how often
either is taken for the other.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore.detection.data.columns import Id, Ids
from boxscore.detection.data.ids import find_indices, index_by_id
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.engine.geometries import GEOMETRIES, Repairs
from boxscore.detection.engine.inputs import Detections, MatchInputs, Objects
from boxscore.detection.engine.matching import overlapping_pairs
from boxscore.detection.protocols import Protocol

_SAMPLE_SIZE = 250
_IOU_THRESHOLD = 0.5
_MIN_HITS_OF_CLASS = 3
"""Two classes that meet less often may do so by chance."""
_SUGGESTIVE = 0.02
"""The p-value below which a lead in hits is worth a warning."""


class Strength(IntEnum):
    """How firmly a sample speaks for another reading of the ids."""

    NONE = 0
    WEAK = 1
    STRONG = 2


class Reading(NamedTuple):
    """Another way to read the detections' ids, and how it fares on the sample."""

    strength: Strength
    hits: int
    current_hits: int
    """The hits under the reading that was scored."""
    sample_size: int
    class_map: str | Mapping[Id, Id] | None
    """The renumbering of the classes, if any: the name of a usual one, or a fitted order."""
    by_stem: bool = False
    """Whether it takes the image ids for the stems of the files."""


class OtherIds(NamedTuple):
    """The ids that the detections might have in place of those that were scored."""

    classes: Ids
    """The detections' own classes."""
    renumbered: Mapping[str, Sequence[Id]]
    """By `class_map`, the category id for each of `classes.values`."""
    image_by_stem: Array | None
    """The index of each detection's image if its id is a file's stem, or None if it cannot be."""
    may_be_reordered: bool
    """Whether the classes may also be in any other order."""


def best_other_reading(data: PairedData, protocol: Protocol, other: OtherIds) -> Reading | None:
    """Return the reading with the strongest evidence, if there is evidence for any."""
    readings = [reading for reading in _readings(data, protocol, other) if reading.strength]
    # A fitted order also fits the usual mix-ups, whose names tell the user more.
    usual = [reading for reading in readings if not isinstance(reading.class_map, Mapping)]
    return max(usual or readings, key=lambda each: (each.strength, each.hits), default=None)


def _readings(data: PairedData, protocol: Protocol, other: OtherIds) -> Iterator[Reading]:
    sample = _sample_objects(data.objects)
    true_ids = data.objects.columns.ids("category_id")
    true_index, true_class = index_by_id(true_ids.values), true_ids.codes[sample]

    def hits_under(partners: Array, classes: Ids) -> Array:
        if protocol.class_agnostic:
            return partners >= 0
        detected_class = find_indices(classes.values, true_index)[classes.codes[partners]]
        return (partners >= 0) & (detected_class == true_class)

    current_classes = data.detections.columns.ids("category_id")
    renumbered = {name: Ids(other.classes.codes, ids) for name, ids in other.renumbered.items()}
    partners = _best_detections(data, protocol, sample, data.detections.image)
    is_current_hit = hits_under(partners, current_classes)
    current_hits = int(is_current_hit.sum())

    has_detection = partners >= 0
    for class_map, classes in renumbered.items():
        is_hit = hits_under(partners, classes)
        strength = _class_evidence(
            is_hit[has_detection], is_current_hit[has_detection], true_class[has_detection]
        )
        size = int(has_detection.sum())
        yield Reading(strength, int(is_hit.sum()), current_hits, size, class_map)

    if other.may_be_reordered:
        true_classes = Ids(true_class[has_detection], true_ids.values)
        own_classes = Ids(other.classes.codes[partners[has_detection]], other.classes.values)
        yield _fitted_order(true_classes, own_classes, is_current_hit[has_detection])

    if other.image_by_stem is not None:
        partners = _best_detections(data, protocol, sample, other.image_by_stem)
        hits: dict[str | None, Array] = {None: hits_under(partners, current_classes)}
        # Both mix-ups may come together. But unless the stems find more objects than the ids do,
        # the hits of a renumbering say nothing about the images.
        if _sign_test(partners >= 0, has_detection) < _SUGGESTIVE:
            hits |= {name: hits_under(partners, classes) for name, classes in renumbered.items()}
        best_map = max(hits, key=lambda name: hits[name].sum())
        is_hit, size = hits[best_map], len(sample)
        strength = _image_evidence(is_hit, is_current_hit)
        yield Reading(strength, int(is_hit.sum()), current_hits, size, best_map, by_stem=True)


def _fitted_order(true_classes: Ids, own_classes: Ids, is_current_hit: Array) -> Reading:
    """Pair each detected class with the true class that it mostly lies on, and judge that.

    The order is fitted to the sample that judges it, so it is never strong evidence.
    """
    pairs = list(zip(own_classes.tolist(), true_classes.tolist(), strict=True))
    detections, objects = Counter(own_classes.tolist()), Counter(true_classes.tolist())
    # A majority of both classes makes the pairing one to one, which a constant model cannot use.
    order = {
        own: true
        for (own, true), count in Counter(pairs).most_common()
        if count >= _MIN_HITS_OF_CLASS and 2 * count > max(detections[own], objects[true])
    }
    is_hit = np.array([order.get(own) == true for own, true in pairs], bool)
    size, hits, current_hits = len(pairs), int(is_hit.sum()), int(is_current_hit.sum())
    fits = len(order) >= 2 and hits >= 0.6 * size and _sign_test(is_hit, is_current_hit) < 1e-4
    return Reading(Strength.WEAK if fits else Strength.NONE, hits, current_hits, size, order)


def _class_evidence(is_hit: Array, is_current_hit: Array, true_class: Array) -> Strength:
    """Judge a renumbering of the classes, on the objects that have a detection on them."""
    size, hits = len(is_hit), int(is_hit.sum())
    if 2 * hits <= size:
        return Strength.NONE
    # A model that always names one class can have any number of hits, but only in that class.
    _, class_index, objects = np.unique(true_class, return_inverse=True, return_counts=True)
    is_recognized = 2 * np.bincount(class_index, is_hit) >= objects
    tells_classes_apart = is_recognized.sum() >= max(2, len(objects) / 2)

    p_value = _sign_test(is_hit, is_current_hit)
    if tells_classes_apart and size >= 15 and hits >= 0.6 * size and p_value < 1e-3:
        return Strength.STRONG
    if tells_classes_apart and p_value < _SUGGESTIVE:
        return Strength.WEAK
    # With few objects or one class, even a perfect fit may be chance or a constant model.
    fits_throughout = hits >= 0.9 * size and (tells_classes_apart or hits >= 3)
    return Strength.WEAK if fits_throughout and is_current_hit.mean() <= 0.1 else Strength.NONE


def _image_evidence(is_hit: Array, is_current_hit: Array) -> Strength:
    """Judge another pairing of the images, on all sampled objects."""
    p_value = _sign_test(is_hit, is_current_hit)
    if is_hit.mean() >= 0.5 and p_value < 1e-4:
        return Strength.STRONG
    if is_hit.mean() >= 0.25 and p_value < _SUGGESTIVE:
        return Strength.WEAK
    return Strength.NONE


def _sign_test(is_hit: Array, is_current_hit: Array) -> float:
    """Return the chance of so large a lead, if the current reading were just as good."""
    gained = int(np.count_nonzero(is_hit & ~is_current_hit))
    lost = int(np.count_nonzero(is_current_hit & ~is_hit))
    return sum(math.comb(gained + lost, k) for k in range(lost + 1)) / 2 ** (gained + lost)


def _sample_objects(objects: Records) -> Array:
    """Return the rows of objects in the scored images, evenly spaced, and without crowds."""
    rows = np.flatnonzero((objects.image >= 0) & ~objects.columns.flags("iscrowd"))
    if len(rows) <= _SAMPLE_SIZE:
        return rows
    return rows[np.linspace(0, len(rows) - 1, _SAMPLE_SIZE).astype(int)]


def _best_detections(data: PairedData, protocol: Protocol, sample: Array, images: Array) -> Array:
    """Return the row of the most confident detection on each sampled object, or -1.

    `images` gives the index of each detection's image.
    """
    object_images = np.full_like(data.objects.image, -1)
    object_images[sample] = data.objects.image[sample]
    sampled_index = np.full(len(data.image_ids) + 1, -1, np.int32)  # The last is for -1.
    sampled_index[object_images[sample]] = object_images[sample]
    pooled = data._replace(
        objects=_in_one_class(data.objects, object_images),
        detections=_in_one_class(data.detections, sampled_index[images]),
    )
    partners = np.full(len(object_images), -1)
    try:
        pairs = overlapping_pairs(_pooled_inputs(pooled, protocol), _IOU_THRESHOLD)
    except InputError:  # Read in this way, the shapes do not even fit their images.
        return partners[sample]
    # An image's pairs come by falling score.
    objects, first_pairs = np.unique(pairs["object"], return_index=True)
    partners[objects] = pairs["detection"][first_pairs]
    return partners[sample]


def _in_one_class(records: Records, images: Array) -> Records:
    return records._replace(image=images, category=np.zeros_like(images))


def _pooled_inputs(data: PairedData, protocol: Protocol) -> MatchInputs:
    objects, detections = data.both
    shapes = GEOMETRIES[protocol.iou_type].measure(data, protocol, Repairs())
    count = objects.columns.size
    in_first_range, is_reusable = np.ones(count, np.uint32), np.zeros(count, bool)
    scores = detections.columns.columns["score"]
    return MatchInputs(
        images=len(data.image_ids),
        categories=1,
        objects=Objects(
            objects.image, objects.category, shapes.object_areas, in_first_range, is_reusable
        ),
        detections=Detections(
            detections.image, detections.category, scores, shapes.detection_areas
        ),
        make_overlap_function=shapes.make_overlap_function,
        iou_thresholds=(_IOU_THRESHOLD,),
    )
