"""Detection's checks for input that is valid, but probably not what its author meant.

docs/checks.md gives the rule. A mix-up that makes the figures meaningless is an error, and a weaker
suspicion is a warning. Inside a training job (`strict=False`) both are warnings. A weak model is
always scored. Malformed input is not a matter for this package: it raises where it is read.

`check_evaluation` runs the checks of these modules, each of which yields a `Suspicion` or nothing:

- `coordinates`: units and box formats.
- `ids`: images and categories that the two datasets do not share.
- `misnumbering`: ids that are numbered otherwise, with the statistics of `evidence`.
- `objects`: objects that the protocol cannot score as they were meant.

`evaluate`, which takes files of any kind, first calls `roles.check_roles` on what it has read.
"""

from collections.abc import Collection, Iterable

from boxscore._utils.errors import InputError, WarnOnTopic, warn_every_time
from boxscore.detection.checks.coordinates import (
    check_angles,
    check_collapsed_boxes,
    check_corners,
    check_units,
)
from boxscore.detection.checks.ids import (
    check_image_pairs,
    check_known_categories,
    check_unlisted_categories,
    check_unlisted_images,
)
from boxscore.detection.checks.objects import (
    check_areas,
    check_detection_limit,
    check_ignored_objects,
)
from boxscore.detection.checks.suspicion import Suspicion
from boxscore.detection.data.align import Alignment
from boxscore.detection.data.columns import Id
from boxscore.detection.data.pairing import PairedData
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.protocols import Protocol

_FAIR_AP = 0.3
"""Misnumbered detections score below this, so a better AP spares the search for a numbering."""
_POOR_AP = 0.1
"""Classes in another order score below this, which few working models do."""


def check_evaluation(
    data: PairedData,
    protocol: Protocol,
    inputs: MatchInputs,
    average_precision: float | None = None,
    *,
    strict: bool = True,
    is_batch: bool = False,
    box_format: str | None = None,
    known_categories: Collection[Id] | None = None,
    alignment: Alignment | None = None,
    warn: WarnOnTopic = warn_every_time,
) -> None:
    """Raise or warn if the figures of an evaluation may not mean what its caller expects.

    Args:
        data, protocol: What was given to `prepare`.
        inputs: What `prepare` returned.
        average_precision: The headline AP, if it is known. A fair one spares the costly checks.
        strict: Whether strong evidence of a mix-up is an error. If not, it is a warning.
        is_batch: Whether this is a small part of a larger evaluation. It then gets only the checks
            that need no statistics, which take microseconds.
        box_format: The format in which the caller gave its boxes, if it had a choice.
        known_categories: The ids of all categories of the ground truth, from a caller that leaves
            out the detections of others and does not raise for them.
        alignment: How `evaluate` paired the two datasets. Messages then name its options.
        warn: Issues the warnings, with a topic for each check.

    Raises:
        InputError: `strict` is set, and a mix-up is almost certain. Or the category ids are text
            in one dataset and numbers in the other.
    """
    checks: dict[str, Iterable[Suspicion]] = {}
    wrong_units = list(check_units(data, protocol, has_options=alignment is not None))
    checks["units"] = wrong_units or check_collapsed_boxes(data, protocol)
    if known_categories is not None:
        checks["unknown categories"] = check_known_categories(data, known_categories)
    if alignment is not None:
        checks["image pairs"] = check_image_pairs(alignment)
        checks["unlisted images"] = check_unlisted_images(data, alignment.options)
        checks["unlisted categories"] = check_unlisted_categories(data)
    checks["detection limit"] = check_detection_limit(data, protocol, inputs)

    if not is_batch:
        checks["corners"] = check_corners(data, protocol, box_format)
        checks["angles"] = check_angles(data, protocol)
        checks["areas"] = check_areas(data, protocol, inputs)
        checks["ignored objects"] = check_ignored_objects(data, protocol)
        is_fair = average_precision is not None and average_precision >= _FAIR_AP
        if not is_fair:
            from boxscore.detection.checks.misnumbering import check_numbering

            is_poor = average_precision is not None and average_precision < _POOR_AP
            checks["numbering"] = check_numbering(
                data, protocol, known_categories, alignment, is_poor=is_poor
            )

    suspicions = [(topic, suspicion) for topic, check in checks.items() for suspicion in check]
    for _, suspicion in suspicions:
        if strict and suspicion.is_strong:
            raise InputError(suspicion.message)
    for topic, suspicion in suspicions:
        warn(topic, suspicion.message)
