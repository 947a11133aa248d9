"""`compare`: is one model better than another on the same images?"""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._utils.errors import InputError, check_choice
from boxscore._utils.progress import with_progress
from boxscore._utils.tables import Rows
from boxscore.resampling.comparison import Comparison, Difference
from boxscore.resampling.groups import (
    DEFAULT_GROUPS,
    GroupLabels,
    ImageGroups,
    deal_images,
    number_clusters,
)
from boxscore.resampling.intervals import Resampling
from boxscore.resampling.jackknife import (
    Replicates,
    Resampled,
    are_equal,
    bounds_of_unchanged,
    describe_method,
    difference_bounds,
)
from boxscore.resampling.results import ImageSetResult, ResultT
from boxscore.resampling.slice_choice import Members, SliceBy, choose_slices


class _Paired(NamedTuple):
    """Some figures of two models on the same resamples."""

    a: Replicates
    b: Replicates
    groups: ImageGroups

    def differences(self, level: float, *, is_unchanged: bool = False) -> list[Difference]:
        if is_unchanged:
            low, high, _ = bounds_of_unchanged(self.a, self.groups)
        else:
            low, high, _ = difference_bounds(self.a, self.b, self.groups, level)
        columns = self.a.estimates, self.b.estimates, self.b.estimates - self.a.estimates, low, high
        return [Difference(*row) for row in np.column_stack(columns).tolist()]


def compare(
    a: ResultT,
    b: ResultT,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
    *,
    groups: str | GroupLabels | None = None,
    by: SliceBy | None = None,
    metric: str | None = None,
) -> Comparison:
    """Compute `b - a` for each figure and class, with a confidence interval.

    The same groups of images are left out for both models, so what makes an image hard for both
    cancels. If all their figures agree in every resample, the model counts as unchanged, and each
    interval is from 0 to 0.

    Args:
        a, b: Two results of detection, of mIoU or of panoptic quality, on the same ground truth.
            `a` is the baseline.
        resamples, seed, level, groups: As in their method `intervals`.
        by: Also compare on each slice, as their method `slices` chooses them. The intervals of the
            slices and classes are then wider, so that `level` holds for all of them together.
        metric: The headline figure, on which slices are compared; by default AP, mIoU or PQ.

    Returns:
        The differences, each with a verdict on whether it is beyond the noise.

    Raises:
        InputError: The results are not of one kind, or not on the same ground truth, images and
            protocol.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(80)]
    >>> detections = [{**record, "score": 0.9} for record in truth]
    >>> a, b = evaluate(truth, detections), evaluate(truth, detections[:60])
    >>> compare(a, b).metrics["AP"].verdict
    'A is better'
    >>> compare(a, b, by={"day": range(40), "night": range(40, 80)}).worse_slices
    ['night']
    """
    _check_comparable(a, b)
    if isinstance(resamples, ImageSetResult):
        raise InputError("compare takes two results, got three. Compare them in pairs")
    options = Resampling.checked(resamples, seed, level)
    headline = next(iter(a.metrics)) if metric is None else metric
    check_choice(headline, "metric", a.metrics)
    labels = a._group_labels(groups)
    choice = None if by is None else choose_slices(a, by)

    first, second = _resample_both(a, b, labels, options)
    summary = _Paired(first.metrics, second.metrics, first.groups)
    class_labels, classes = _pair_classes(first, second)
    is_unchanged = are_equal(summary.a, summary.b) and are_equal(classes.a, classes.b)
    differences = partial(_Paired.differences, is_unchanged=is_unchanged)
    metrics = differences(summary, options.level)
    protocol: dict[str, Any] = {
        "metric": "comparison",
        "method": f"paired {describe_method(first.groups)}",
        **options._asdict(),
        "images": len(a._image_ids()),
        "support": int(first.metrics.support[first.metric_names.index(headline)]),
        "evaluation": a._settings(),
        "version": __version__,
    }

    per_slice, level_of_each = Rows(), options.level
    if choice is not None:
        slices = _pair_slices(a, b, choice.members, headline, labels, options)
        tests = sum(
            not np.isnan(difference.low)
            for paired in (classes, *slices.values())
            for difference in differences(paired, options.level)
        )
        level_of_each = 1 - (1 - options.level) / max(tests, 1)  # Bonferroni's correction.
        protocol |= {"by": choice.title, "tests": tests, "level_of_each": level_of_each}
        for name, paired in slices.items():
            (difference,) = differences(paired, level_of_each)
            images = len(choice.members[name])
            per_slice.append({"slice": name, "images": images, **difference.to_dict()})

    labeled = zip(class_labels, differences(classes, level_of_each), strict=True)
    per_class = Rows({**row, **difference.to_dict()} for row, difference in labeled)
    per_class.sort(key=lambda row: (not row["beyond_noise"], -abs(row["difference"])))
    return Comparison(
        a,
        b,
        metrics=dict(zip(first.metric_names, metrics, strict=True)),
        per_class=per_class,
        per_slice=per_slice,
        headline=headline,
        class_metric=first.class_metric,
        protocol=protocol,
    )


def _check_comparable(a: ImageSetResult, b: ImageSetResult) -> None:
    for name, result in ("a", a), ("b", b):
        if not isinstance(result, ImageSetResult):
            raise InputError(
                f"{name} must be a result of detection, mIoU or panoptic quality, "
                f"got {type(result).__name__}. Score each model first, as in "
                "compare(evaluate(truth, a), evaluate(truth, b)), or open a saved result with "
                "load_result"
            )
    if a._kind != b._kind:
        raise InputError(f"only results of one kind can be compared, got {a._kind} and {b._kind}")
    if mismatch := a._mismatch(b) or _mismatch_of_images(a, b):
        raise InputError(
            f"only results on the same data and protocol can be compared, but {mismatch}"
        )


def _mismatch_of_images(a: ImageSetResult, b: ImageSetResult) -> str | None:
    ids_a, ids_b = list(a._image_ids()), list(b._image_ids())
    if odd := set(ids_a) ^ set(ids_b):
        return f"image {min(odd, key=str)!r} was scored in only one"
    return None if ids_a == ids_b else "the images were scored in different orders"


def _resample_both(
    a: ImageSetResult, b: ImageSetResult, labels: GroupLabels | None, options: Resampling
) -> tuple[Resampled, Resampled]:
    groups = deal_images(a._image_ids(), labels, options)
    return a._resample(groups), b._resample(groups)


def _pair_classes(a: Resampled, b: Resampled) -> tuple[Rows, _Paired]:
    """Pair the classes that are in the ground truth. Each model may predict others as well."""
    in_a, in_b = (
        np.flatnonzero((each.classes.support > 0) & ~np.isnan(each.classes.estimates))
        for each in (a, b)
    )
    labels = Rows(a.class_labels[index] for index in in_a)
    return labels, _Paired(a.classes.take(in_a), b.classes.take(in_b), a.groups)


def _pair_slices(
    a: ResultT,
    b: ResultT,
    members: Members,
    metric: str,
    labels: GroupLabels | None,
    options: Resampling,
) -> dict[Hashable, _Paired]:
    """Resample one figure of both models within each slice."""
    clusters = None if labels is None else number_clusters(labels, a._image_ids())
    slices = {}
    for name, images in with_progress(members.items(), len(members), "slice", show=True):
        slice_labels = None if clusters is None else clusters[images]
        parts = a._of_images(images), b._of_images(images)
        first, second = _resample_both(*parts, slice_labels, options)
        index = np.array([first.metric_names.index(metric)])
        slices[name] = _Paired(first.metrics.take(index), second.metrics.take(index), first.groups)
    return slices
