"""Choose and join the matches of whole images. A match never leaves its image, so none changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore._core import matching as core
from boxscore._utils.arrays import Array
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.engine.matching import Matches, stable_order


class MatchesByImage(NamedTuple):
    """Matches, with the image of each detection and object. It has no shapes, so it is small."""

    images: int
    matches: Matches
    detection_images: Array
    """The image of each of `matches.ranked`."""
    object_images: Array
    """The image of each object that is not ignored. The next two have the same rows."""
    object_classes: Array
    object_ranges: Array

    @classmethod
    def from_matches(cls, inputs: MatchInputs, matches: Matches) -> "MatchesByImage":
        """Look up the images of the `matches` that `inputs` gave."""
        objects = inputs.objects
        is_counted = objects.scored_ranges != 0
        return cls(
            inputs.images,
            matches,
            inputs.detections.image[matches.ranked["detection"]],
            objects.image[is_counted],
            inputs.classes_of(objects)[is_counted],
            objects.ranges[is_counted],
        )


def join_matches(parts: Sequence[MatchesByImage], positions: Sequence[Array]) -> Matches:
    """Return the matches of some images, as if they had been evaluated together.

    Args:
        parts: One or more evaluations with the same classes, area ranges and IoU thresholds.
        positions: For each part, the position of each of its images in the joined evaluation, or
            -1 to leave it out. Positions break ties between scores.
    """
    range_count, class_count = parts[0].matches.object_counts.shape
    threshold_count = parts[0].matches.threshold_count
    words_per_outcome = 2 * -(-range_count * threshold_count // 64)

    ranked = np.concatenate([part.matches.ranked for part in parts])
    outcome_counts = np.array([part.matches.outcomes.size // words_per_outcome for part in parts])
    first_outcomes = (outcome_counts.cumsum() - outcome_counts).astype(np.uint32)
    offsets = first_outcomes.repeat([len(part.matches.ranked) for part in parts])
    ranked["outcome"] += offsets * (ranked["outcome"] != core.NO_OUTCOME)

    pairs = list(zip(parts, positions, strict=True))
    images = np.concatenate([position[part.detection_images] for part, position in pairs])
    classes = np.concatenate([_classes_of_ranked(part.matches) for part in parts])
    rows = np.flatnonzero(images >= 0)
    rows = rows[stable_order(images[rows])]
    rows = rows[stable_order(classes[rows])]
    starts = np.concatenate([[0], np.bincount(classes[rows], minlength=class_count).cumsum()])

    is_kept = np.concatenate([position[part.object_images] >= 0 for part, position in pairs])
    object_classes = np.concatenate([part.object_classes for part in parts])[is_kept]
    object_ranges = np.concatenate([part.object_ranges for part in parts])[is_kept]
    object_counts = [
        np.bincount(object_classes[object_ranges >> index & 1 == 1], minlength=class_count)
        for index in range(range_count)
    ]
    return Matches(
        core.rank(ranked.take(rows), starts),
        starts,
        np.concatenate([part.matches.outcomes for part in parts]),
        np.array(object_counts),
        threshold_count,
    )


def _classes_of_ranked(matches: Matches) -> Array:
    sizes = np.diff(matches.starts)
    return np.arange(len(sizes), dtype=np.int32).repeat(sizes)
