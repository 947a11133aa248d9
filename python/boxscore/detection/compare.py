"""`compare`: is one detector better than another on the same images?"""

from boxscore._utils.errors import InputError
from boxscore.detection.analysis.comparability import check_comparable
from boxscore.detection.analysis.resampling import deal_scored_images, resample
from boxscore.detection.result import DetectionResult
from boxscore.resampling.comparison import Comparison, compare_resampled
from boxscore.resampling.groups import DEFAULT_GROUPS, GroupLabels
from boxscore.resampling.intervals import Resampling


def compare(
    a: DetectionResult,
    b: DetectionResult,
    resamples: int = DEFAULT_GROUPS,
    seed: int = 0,
    level: float = 0.95,
    *,
    groups: str | GroupLabels | None = None,
) -> Comparison:
    """Compute `b - a` for each figure and class, with a confidence interval.

    The same groups of images are left out for both models, so what makes an image hard for both
    cancels.

    Args:
        a, b: Results of `evaluate` on the same ground truth.
        resamples, seed, level, groups: As in `DetectionResult.intervals`.

    Returns:
        The differences, each with a verdict on whether it is beyond the noise.

    Raises:
        InputError: The results are not on the same ground truth, images and protocol.

    >>> from boxscore import evaluate
    >>> truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(40)]
    >>> detections = [{**record, "score": 0.9} for record in truth]
    >>> a, b = evaluate(truth, detections[:20]), evaluate(truth, detections[:35])
    >>> compare(a, b).metrics["AP"].verdict
    'B is better'
    """
    for name, result in ("a", a), ("b", b):
        if not isinstance(result, DetectionResult):
            raise InputError(f"{name} must be a result of evaluate, got {type(result).__name__}")
    options = Resampling.checked(resamples, seed, level)
    check_comparable(a.evaluation, b.evaluation)

    image_groups = deal_scored_images(a.evaluation, groups, options)
    resampled_a = resample(a.evaluation, a.metrics, image_groups)
    resampled_b = resample(b.evaluation, b.metrics, image_groups)
    return compare_resampled(resampled_a, resampled_b, options, a.evaluation.protocol.to_dict())
