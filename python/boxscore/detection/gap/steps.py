"""Go from one protocol to another by changing one rule at a time, and score each protocol met."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from boxscore._core import __version__
from boxscore._utils.arrays import ArrayLike
from boxscore._utils.tables import Rows
from boxscore.detection.data.classes import ClassMap
from boxscore.detection.data.pairing import ChosenIds
from boxscore.detection.data.units import to_pixels
from boxscore.detection.engine.accumulation import accumulate
from boxscore.detection.engine.evaluation import Evaluation
from boxscore.detection.engine.matching import match_detections
from boxscore.detection.engine.preparation import prepare
from boxscore.detection.engine.summary import mean_average_precision
from boxscore.detection.evaluate import Annotations, evaluate, protocol_for
from boxscore.detection.gap.result import GapExplanation
from boxscore.detection.gap.rules import RULES, Rule
from boxscore.detection.protocols import PROTOCOLS, Protocol, default_iou_type

_ROUNDING = 1e-12
"""APs that differ by less were only summed in different orders."""


class _Figures(NamedTuple):
    ap: float
    ap50: float

    @classmethod
    def of(cls, evaluation: Evaluation) -> "_Figures":
        return cls(mean_average_precision(evaluation), mean_average_precision(evaluation, 0.5))

    def differ_from(self, other: "_Figures") -> bool:
        pairs = zip(self, other, strict=True)
        return any(abs(a - b) > _ROUNDING or math.isnan(a) != math.isnan(b) for a, b in pairs)


def explain_gap(
    ground_truth: Annotations,
    detections: Annotations | ArrayLike,
    from_protocol: str = "coco",
    to_protocol: str = "ultralytics",
    *,
    iou_type: str | None = None,
    iou_thresholds: ArrayLike | None = None,
    max_detections: ArrayLike | None = None,
    images: ChosenIds | None = None,
    categories: ChosenIds | None = None,
    class_map: ClassMap | None = None,
    pair_images_by: str | None = None,
    class_agnostic: bool = False,
    ignore_difficult: bool | None = None,
    sigmas: ArrayLike | None = None,
    dilation_ratio: float | None = None,
) -> GapExplanation:
    """Explain why two protocols give different APs, by changing one rule at a time.

    Rules interact, so what each adds depends a little on those that were changed before it. The
    order is always the same: which objects and detections count, the overlap, matching,
    interpolation, and the thresholds.

    Args:
        ground_truth, detections, iou_type: As in `evaluate`.
        from_protocol, to_protocol: Any two of the protocols of `evaluate`.
        images, categories, class_map, pair_images_by: As in `evaluate`.
        iou_thresholds, max_detections, class_agnostic: As in `evaluate`, under both protocols.
        ignore_difficult, sigmas, dilation_ratio: Likewise.

    Returns:
        The two APs, and the `steps` between them, whose changes sum to the gap.

    Raises:
        InputError: As in `evaluate`, under either protocol.

    >>> truth = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10]}]
    >>> detections = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 8.2], "score": 0.9}]
    >>> last = explain_gap(truth, detections, "coco", "voc12").steps[-1]
    >>> last["cause"], round(last["change"], 3), last["after"]
    ('thresholds', 0.3, 'AP is taken at the threshold 0.50')
    """
    default_type = default_iou_type(from_protocol, to_protocol)
    iou_type = default_type if iou_type is None else iou_type
    options: dict[str, Any] = {
        "iou_thresholds": iou_thresholds,
        "max_detections": max_detections,
        "class_agnostic": class_agnostic,
        "ignore_difficult": ignore_difficult,
        "sigmas": sigmas,
        "dilation_ratio": dilation_ratio,
    }
    result = evaluate(
        ground_truth,
        detections,
        iou_type=iou_type,
        protocol=from_protocol,
        images=images,
        categories=categories,
        class_map=class_map,
        pair_images_by=pair_images_by,
        **options,
    )
    return explain_from(result.evaluation, to_protocol, options)


def explain_from(evaluation: Evaluation, name: str, options: dict[str, Any]) -> GapExplanation:
    """Go from an evaluation to the protocol `name`. `options` changed the rules of both."""
    source = evaluation.protocol
    truth, detections = (records.dataset for records in evaluation.data.both)
    target = protocol_for(truth, name, source.iou_type, **options)
    if PROTOCOLS[source.name].sigmas and len(target.sigmas or ()) != len(source.sigmas or ()):
        # The first protocol brought its own skeleton, for which the second has no sigmas.
        target = replace(target, sigmas=source.sigmas)
    if truth.normalized and (target.inclusive_pixels or target.single_precision):
        # These rules depend on the scale, so this raises the error for the missing image sizes.
        to_pixels(truth, detections)

    rules, figures = _change_rules(evaluation, target)
    aps, ap50s = zip(*figures, strict=True)
    changes, gap = _changes_and_gap(aps)
    changes50, gap50 = _changes_and_gap(ap50s)
    steps = Rows.from_columns(
        {
            "cause": [rule.cause for rule in rules],
            "change": changes,
            "AP": aps[1:],
            "change_AP50": changes50,
            "AP50": ap50s[1:],
            "before": [rule.describe(source) for rule in rules],
            "after": [rule.describe(target) for rule in rules],
        }
    )
    metrics = {
        "from_AP": aps[0],
        "to_AP": aps[-1],
        "gap": gap,
        "from_AP50": ap50s[0],
        "to_AP50": ap50s[-1],
        "gap_AP50": gap50,
    }
    described = {"from": source.to_dict(), "to": target.to_dict(), "version": __version__}
    return GapExplanation(metrics, steps, {"metric": "gap in average precision", **described})


def _change_rules(evaluation: Evaluation, target: Protocol) -> tuple[list[Rule], list[_Figures]]:
    """Return the rules that are worth a step, and the figures at the start and after each."""
    source = evaluation.protocol
    rules, figures = [], [_Figures.of(evaluation)]
    for rule in RULES:
        protocol = rule.adopted(evaluation.protocol, target)
        if protocol == evaluation.protocol:
            continue
        evaluation = _evaluate_under(protocol, evaluation)
        after = _Figures.of(evaluation)
        is_noteworthy = rule.describe(source) != rule.describe(target) and not rule.is_obscure
        if is_noteworthy or after.differ_from(figures[-1]):
            rules.append(rule)
            figures.append(after)
    return rules, figures


def _changes_and_gap(aps: Sequence[float]) -> tuple[list[float], float]:
    """Return the differences of successive APs, and that of the last and the first.

    The APs are rounded to one grid, by at most 1e-16, so that a float holds the difference of any
    two. The changes then sum to the gap without a rounding error.
    """
    defined = [ap for ap in aps if not math.isnan(ap)]
    spacing = math.ulp(max(defined, default=0) - min(defined, default=0))
    rounded = [ap - math.remainder(ap, spacing) for ap in aps]
    return [after - before for before, after in pairwise(rounded)], rounded[-1] - rounded[0]


def _evaluate_under(protocol: Protocol, earlier: Evaluation) -> Evaluation:
    """Score the same data again. Its warnings were given the first time."""
    inputs = prepare(earlier.data, protocol, warn=lambda topic, message: None)
    matches = match_detections(inputs)
    curves = accumulate(matches, protocol.interpolation, protocol.detection_limits)
    return Evaluation(earlier.data, protocol, inputs, matches, curves)
