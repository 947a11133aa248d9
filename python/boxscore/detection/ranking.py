"""From ranked matches to precision and recall."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import matching
from boxscore.curves import Interpolation, Points

# This mirrors the struct of cpp/detection/ranking.hpp, where the fields are explained.
RANKED = np.dtype(
    [("score", "f8"), ("detection", "u4"), ("rank", "u4"), ("ranges", "u4"), ("outcome", "u4")]
)
UNCOUNTED, FALSE_POSITIVE, TRUE_POSITIVE = range(3)
"""The fates of a detection. One that is ignored or takes no part is uncounted."""

_POINTS_AT_ONCE = 1 << 15  # Temporaries of this size stay in the cache.


@dataclass(frozen=True)
class Curves:
    """By area range (A), threshold (T), recall (R), class (K) and cap (M).

    A class without objects in a range is NaN there. Only recall is given at every cap.
    """

    precision: Floats
    """(A, T, R, K), interpolated."""
    recall: Floats
    """(M, A, T, K)."""
    area: Floats | None = None
    """(A, T, K): the exact area under each curve, where that is what AP means."""
    scores: Floats | None = None
    """(A, T, R, K), if asked for: the score at which each recall is first reached, or 0."""


@dataclass(frozen=True)
class Ranking:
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
        top_scores = self._top_scores() if with_scores else None
        return curves_from_counts(
            *counts, self.objects, self.thresholds, len(caps), interpolation, top_scores
        )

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
        and `objects` is (A, S, K). In the result the class axis is (S, K) flattened, and the
        recall axis holds only the mean.
        """
        hits, lengths, counts, _ = matching.count(*self._for_core(), caps, False, (images, copies))
        ranges, resamples, classes = objects.shape
        num_truth = np.where(objects > 0, objects, np.nan).transpose(2, 0, 1)[:, :, None]
        shape = (classes, ranges, self.thresholds, resamples)
        average = _average_precision(
            counts, lengths, np.broadcast_to(num_truth, shape).ravel(), interpolation
        )
        recall = hits.reshape(classes, len(caps), *shape[1:]) / num_truth[:, None]

        def classes_last(values: Floats) -> Floats:
            return np.moveaxis(values, 0, -1).reshape(*values.shape[1:-1], resamples * classes)

        return Curves(classes_last(average.reshape(shape))[:, :, None], classes_last(recall))

    def fates(self, threshold: int, rows: int) -> Array:
        """How each row of the detections fared in the first range, at a threshold's index."""
        return matching.fates(*self._for_core(), threshold, rows)

    def _for_core(self) -> tuple[Array, Array, Array, int, int]:
        arrays = self.detections.view(np.uint8), self.starts, self.outcomes
        return *arrays, len(self.objects), self.thresholds

    def _top_scores(self) -> Floats:
        scores = np.zeros(len(self.starts) - 1)
        has_any = np.diff(self.starts) > 0
        scores[has_any] = self.detections["score"][self.starts[:-1][has_any]]
        return scores


def curves_from_counts(
    hits: Array,
    lengths: Array,
    counts: Array,
    scores: Floats,
    objects: Array,
    thresholds: int,
    caps: int,
    interpolation: Interpolation,
    top_scores: Floats | None = None,
) -> Curves:
    """The first four arguments are the `Counts` of cpp/detection/ranking.hpp."""
    ranges, classes = objects.shape
    shape, total = (ranges, thresholds, classes), ranges * thresholds * classes
    grid = interpolation.recall_thresholds
    num_truth = np.where(objects > 0, objects, np.nan)[:, None, :]

    def for_each_point(values: Array) -> Array:
        return np.repeat(np.broadcast_to(values, shape).transpose(2, 0, 1), lengths)

    def by_range(values: Floats) -> Floats:
        values = values.reshape(len(values), *shape)
        empty_range, empty_class = np.nonzero(objects == 0)
        values[:, empty_range, :, empty_class] = np.nan
        return values.transpose(1, 2, 0, 3)

    curve = for_each_point(np.arange(total).reshape(shape))
    points = Points.from_counts(
        curve, counts[:, 0], counts[:, 1], for_each_point(num_truth), interpolation.epsilon
    )
    area = reached_at = None
    if interpolation.is_exact:
        area = by_range(points.area_under_envelope(total)[None])[:, :, 0]
    if top_scores is not None:
        # Scores fall along a curve. Recall 0 is reached by the first detection, whatever its fate.
        reached_at = points.best_from(scores, grid, total, -np.inf)
        reached_at[np.isinf(reached_at)] = 0
        reached_at[np.less_equal(grid, 0)] = np.broadcast_to(top_scores, shape).reshape(-1)
        reached_at = by_range(reached_at)
    recall = hits.reshape(classes, caps, ranges, thresholds).transpose(1, 2, 3, 0) / num_truth
    return Curves(by_range(points.sampled_envelope(grid, total)), recall, area, reached_at)


def _average_precision(
    corners: Array, lengths: Array, num_truth: Floats, interpolation: Interpolation
) -> Floats:
    """AP from the corners of envelopes: each one's precision, times the recall that it adds."""
    grid = np.array(interpolation.recall_thresholds)
    average = num_truth * 0  # NaN without objects
    curves = np.flatnonzero(lengths)
    bounds = np.r_[0, np.cumsum(lengths[curves])]
    cuts = np.searchsorted(bounds, [*range(0, bounds[-1], _POINTS_AT_ONCE), bounds[-1]])
    for first, end in pairwise(np.unique(cuts)):
        block, starts = curves[first:end], bounds[first:end] - bounds[first]
        true, false = corners[bounds[first] : bounds[end]].T.astype(np.float64, order="C")
        curve = np.repeat(block, lengths[block])
        _, precision, reached = Points.from_counts(
            curve, true, false, num_truth.take(curve), interpolation.epsilon
        )
        if not interpolation.is_exact:
            reached = np.searchsorted(grid, reached, side="right") / len(grid)
        added = np.diff(reached, prepend=0)
        added[starts] = reached[starts]
        average[block] = np.add.reduceat(precision * added, starts)
    return average
