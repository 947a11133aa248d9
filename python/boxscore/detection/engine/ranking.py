"""From ranked matches to precision and recall."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boxscore._core import matching
from boxscore._utils.arrays import Array, Floats
from boxscore.curves import Interpolation, Steps, precision_of

# This mirrors the struct of cpp/detection/ranking.hpp, where the fields are explained.
RANKED = np.dtype(
    [("score", "f8"), ("detection", "u4"), ("rank", "u4"), ("ranges", "u4"), ("outcome", "u4")]
)
UNCOUNTED, FALSE_POSITIVE, TRUE_POSITIVE = range(3)
"""The fates of a detection. One that is ignored or takes no part is uncounted."""


@dataclass(frozen=True, eq=False)
class Curves:
    """By area range (A), threshold (T), recall (R), class (K) and cap (M).

    A class without objects in a range is NaN there. Only recall is given at every cap. Curves are
    kept as their corners, and sampled when they are asked for.
    """

    interpolation: Interpolation
    numbers: Array
    """(A, T, K): which function of `envelopes` and `score_steps` each curve is."""
    recall: Floats
    """(M, A, T, K)."""
    envelopes: Steps
    """The best precision at or beyond each recall."""
    score_steps: Steps | None
    """If asked for: the score at which each recall is first reached."""

    @cached_property
    def precision(self) -> Floats:
        """(A, T, R, K), interpolated."""
        return self._sample(self.envelopes)

    @cached_property
    def scores(self) -> Floats:
        """(A, T, R, K); 0 where a recall is not reached."""
        assert self.score_steps is not None
        return self._sample(self.score_steps)

    def average_precision(self) -> Floats:
        """(A, T, K)."""
        return self.interpolation.average(self.envelopes)[self.numbers]

    def ap_terms(self, numbers: Array) -> Floats:
        """The values whose mean is the AP of the curves `numbers`: (..., N) -> (..., terms, N)."""
        if self.interpolation.is_exact:
            return self.envelopes.areas()[numbers][..., None, :]
        return self.envelopes.sample(numbers, self.interpolation.grid)

    def _sample(self, steps: Steps) -> Floats:
        """The memory runs by threshold, recall, class and range, as in pycocotools."""
        ranges, thresholds, classes = self.numbers.shape
        grid, rows = self.interpolation.grid, self.numbers.transpose(1, 2, 0)
        samples = steps.sample(rows.reshape(thresholds, classes * ranges), grid)
        return samples.reshape(thresholds, len(grid), classes, ranges).transpose(3, 0, 1, 2)


class Ranking(NamedTuple):
    """Each class's detections by falling score, and how each fared in every lane.

    Lane `range * thresholds + threshold` is bit `lane % 64` of word `lane // 64`.
    """

    detections: Array
    """Of dtype RANKED. Class k is `detections[starts[k]:starts[k + 1]]`."""
    starts: Array
    outcomes: Array
    """uint64, as (outcome, 2, word) flattened: the lanes with a hit, then with an ignored match."""
    objects: Array
    """(A, K): how many there are to find."""
    thresholds: int

    def curves(
        self, interpolation: Interpolation, caps: Sequence[int], *, with_scores: bool = False
    ) -> Curves:
        counts = matching.count(*self._for_core(), caps, with_scores, None)
        return self._curves(*counts, self.objects[:, None], interpolation, len(caps))

    def resampled_curves(
        self,
        interpolation: Interpolation,
        caps: Sequence[int],
        images: Array,
        copies: Array,
        objects: Array,
    ) -> Curves:
        """The curves of `matching.RESAMPLES` (S) datasets that hold each image `copies` times.

        `images` has an entry for each of `detections`, `copies` is (images, S), both uint32,
        and `objects` is (A, S, K). In the result the class axis is (S, K) flattened.
        """
        counts = matching.count(*self._for_core(), caps, False, (images, copies))
        return self._curves(*counts, objects, interpolation, len(caps))

    def fates(self, threshold: int, rows: int) -> Array:
        """How each row of the detections fared in the first range, at a threshold's index."""
        return matching.fates(*self._for_core(), threshold, rows)

    def _for_core(self) -> tuple[Array, Array, Array, int, int]:
        arrays = self.detections.view(np.uint8), self.starts, self.outcomes
        return *arrays, len(self.objects), self.thresholds

    def _curves(
        self,
        hits: Array,
        lengths: Array,
        corners: Array,
        scores: Floats | None,
        objects: Array,
        interpolation: Interpolation,
        caps: int,
    ) -> Curves:
        """From the `Counts` of cpp/detection/curve_counts.hpp, and `objects` of shape (A, S, K)."""
        ranges, versions, classes = objects.shape
        shape = (classes, ranges, self.thresholds, versions)
        num_truth = np.where(objects > 0, objects, np.nan).transpose(2, 0, 1)
        num_truth = num_truth.repeat(self.thresholds, axis=1).ravel()
        hits = hits.reshape(classes, caps, *shape[1:]).swapaxes(0, 1).reshape(caps, num_truth.size)

        def classes_last(values: Array) -> Array:
            by_class = values.reshape(len(values), *shape).transpose(0, 2, 3, 4, 1)
            return by_class.reshape(len(values), *shape[1:3], versions * classes)

        true, false = corners.T
        envelopes = Steps(
            _starts(lengths),
            true / num_truth.repeat(lengths),
            precision_of(true, false, interpolation.epsilon),
            num_truth * 0,
        )
        return Curves(
            interpolation,
            classes_last(np.arange(num_truth.size)[None])[0],
            classes_last(hits / num_truth),
            envelopes,
            None if scores is None else _score_steps(scores, hits[-1] + 1, num_truth),
        )


def _score_steps(scores: Floats, lengths: Array, num_truth: Floats) -> Steps:
    """Recall 0 is reached by a class's first detection, whatever its fate; then come the hits."""
    starts = _starts(lengths)
    true = np.arange(len(scores)) - starts[:-1].repeat(lengths)
    return Steps(starts, true / num_truth.repeat(lengths), scores, num_truth * 0)


def _starts(lengths: Array) -> Array:
    return np.concatenate([[0], lengths.cumsum()])
