"""The second step of an evaluation: match detections to objects, and rank them by score.

The rules of matching are in cpp/detection/matcher.cpp.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array, Floats
from boxscore.detection.engine.geometries.shapes import error_context
from boxscore.detection.engine.inputs import MatchInputs

RANKED_DETECTION = core.register_record_types()
"""The dtype of `Matches.ranked`. cpp/detection/ranking.hpp explains its fields."""

IGNORED, FALSE_POSITIVE, TRUE_POSITIVE = range(3)
"""The match status of a detection. One that is not scored counts as ignored."""


class Matches(NamedTuple):
    """Each class's detections by falling score, and their outcomes under every criterion.

    A criterion is one area range with one IoU threshold, numbered `range * thresholds + threshold`.
    """

    ranked: Array
    """The scored detections. Class k is `ranked[starts[k]:starts[k + 1]]`."""
    starts: Array
    outcomes: Array
    """uint64 bit masks of criteria, flattened from (outcome, 2, word). An outcome's first mask says
    where a detection is a true positive, and its second where it matched an ignored object."""
    object_counts: Array
    """The number of objects that are not ignored, by area range and class."""
    threshold_count: int

    def of_classes(self, classes: Array) -> "Matches":
        """Return the matches of the classes with these indices."""
        sizes = np.diff(self.starts)[classes]
        starts = np.concatenate([[0], sizes.cumsum()])
        rows = np.arange(starts[-1]) + np.repeat(self.starts[classes] - starts[:-1], sizes)
        object_counts = self.object_counts[:, classes]
        return self._replace(
            ranked=self.ranked.take(rows), starts=starts, object_counts=object_counts
        )

    def status(self, threshold_index: int, rows: int, area_range: int = 0) -> Array:
        """Return the match status of each of the `rows` detections."""
        return core.status(self, area_range * self.threshold_count + threshold_index, rows)


class OverlapMatrix(NamedTuple):
    """The overlaps within one image and class, which are given by index."""

    image: int
    class_index: int
    overlaps: Floats
    """A row for each scored detection, by falling score, and a column for each object."""


def match_detections(inputs: MatchInputs) -> Matches:
    """Match each image's detections to its objects, at every threshold and in every area range."""
    with error_context(inputs.object_origin):
        ranked, starts, outcomes, _ = core.match(inputs, inputs.make_overlap_function(), False)
    return Matches(ranked, starts, outcomes, count_objects(inputs), len(inputs.iou_thresholds))


def matched_pairs(inputs: MatchInputs) -> Array:
    """Match, and return records with the rows `detection` and `object`, and their `overlap`.

    cpp/detection/matcher.hpp explains the other fields, which say under which criteria.
    """
    with error_context(inputs.object_origin):
        *_, pairs = core.match(inputs, inputs.make_overlap_function(), True)
    return pairs


def overlapping_pairs(inputs: MatchInputs, threshold: float) -> Array:
    """Return each detection and object of one image and class that overlap by `threshold` or more.

    The records have the fields `detection`, `object` and `overlap`. They are ordered by image, then
    class, then falling score, then object.
    """
    with error_context(inputs.object_origin):
        return core.overlaps(inputs, inputs.make_overlap_function(), threshold)


def overlap_matrices(inputs: MatchInputs) -> Iterator[OverlapMatrix]:
    """Yield the overlaps of each image and class that has both objects and detections."""
    pairs = overlapping_pairs(inputs, 0)
    overlaps = pairs["overlap"].copy()
    images = inputs.objects.image[pairs["object"]]
    classes = inputs.classes_of(inputs.objects)[pairs["object"]]

    starts_matrix = (np.diff(images, prepend=-1) != 0) | (np.diff(classes, prepend=-1) != 0)
    starts_row = np.diff(pairs["detection"].astype(np.int64), prepend=-1) != 0
    starts = np.flatnonzero(starts_matrix)
    bounds = [*starts.tolist(), len(pairs)]
    heights = np.add.reduceat(starts_row, starts, dtype=np.int64).tolist()
    labels = zip(images[starts].tolist(), classes[starts].tolist(), strict=True)
    for i, (image, class_index) in enumerate(labels):
        matrix = overlaps[bounds[i] : bounds[i + 1]].reshape(heights[i], -1)
        yield OverlapMatrix(image, class_index, matrix)


def stable_order(indices: Array) -> Array:
    """Return the order that sorts some indices, and keeps equal ones as they are."""
    # numpy sorts 16 bits several times as fast as more.
    narrowed = indices.astype(np.min_scalar_type(indices.max(initial=0)))
    return np.argsort(narrowed, kind="stable")


def count_objects(inputs: MatchInputs) -> Array:
    """Count the objects that are not ignored, by area range and class."""
    classes, ranges = inputs.classes_of(inputs.objects), inputs.objects.scored_ranges
    return core.count_objects(classes, ranges, inputs.classes, len(inputs.area_ranges))
