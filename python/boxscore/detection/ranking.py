"""From ranked matches to precision and recall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._core import matching
from boxscore.curves import Interpolation, Points

# This mirrors the struct of cpp/detection/ranking.hpp, where the fields are explained.
RANKED = np.dtype(
    [("score", "f8"), ("detection", "u4"), ("rank", "u4"), ("ranges", "u4"), ("outcome", "u4")]
)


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
        counts = matching.count(
            self.detections.view(np.uint8),
            self.starts,
            self.outcomes,
            len(self.objects),
            self.thresholds,
            caps,
            with_scores,
        )
        top_scores = self._top_scores() if with_scores else None
        return curves_from_counts(
            *counts, self.objects, self.thresholds, len(caps), interpolation, top_scores
        )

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
