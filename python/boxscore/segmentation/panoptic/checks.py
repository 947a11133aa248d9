"""The checks of panoptic quality, for maps and records that do not fit each other.

Contradictory input is an error, and so is strong evidence that the categories are numbered
otherwise in the predictions. Ground truth that is odd, but that panopticapi scores, gets a warning.
A weak model is always scored.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike
from boxscore.segmentation.inputs import MapPair
from boxscore.segmentation.panoptic.matching import Overlaps, union_area
from boxscore.segmentation.panoptic.metrics import SegmentCounts
from boxscore.segmentation.panoptic.records import VOID, Categories, Segments

MIN_PAIRS_FOR_WARNING = 10
"""The overlapping pairs of segments that a renumbering must explain to be worth a warning."""

MIN_PAIRS_FOR_ERROR = 20
"""Those that it must explain for an error, beside the pairs of the most frequent category."""


# One image.


def check_image(maps: MapPair, overlaps: Overlaps, truth: Segments, predictions: Segments) -> None:
    """Raise InputError if the maps of an image contradict its records."""
    predicted_ids = overlaps.predicted_areas.keys()
    if unlisted := predicted_ids - predictions.keys() - {VOID}:
        raise InputError(f"{maps.pred_name}: segment {min(unlisted)} has pixels, but no record")
    if absent := predictions.keys() - predicted_ids:
        raise InputError(f"{maps.pred_name}: segment {min(absent)} has a record, but no pixels")

    true_ids = overlaps.true_areas.keys() - {VOID}
    if true_ids and truth and truth.keys().isdisjoint(overlaps.true_areas):
        raise InputError(
            f"{maps.target_name} holds ids such as {min(true_ids)}, but none of those in its "
            f"records, such as {min(truth)}; it must be a map of segment ids, not of classes or "
            "palette indices"
        )

    misstated = _misstated_areas(overlaps, truth)
    for true_id, pred_id in overlaps.intersections if misstated else ():
        if true_id not in misstated or pred_id not in predictions:
            continue
        segment = truth[true_id]
        can_match = not segment.is_crowd and segment.category_id == predictions[pred_id].category_id
        if can_match and union_area(overlaps, truth, true_id, pred_id) <= 0:
            raise InputError(
                f"{maps.target_name}: segment {true_id} has {overlaps.true_areas[true_id]} "
                f"pixels, but its record states an area of {segment.area:g}"
            )


def find_odd_truth(maps: MapPair, overlaps: Overlaps, truth: Segments) -> dict[str, str]:
    """Return a warning for each kind of oddity in an image's truth, with a segment that has it."""
    drawn = overlaps.true_areas.keys()
    crowds = {i: segment.category_id for i, segment in truth.items() if segment.is_crowd}
    crowd_counts = Counter(crowds.values())
    ids_by_warning: dict[str, Collection[int]] = {
        "segments without a record are neither void nor missed, as in panopticapi": (
            drawn - truth.keys() - {VOID}
        ),
        "segments without pixels are missed, as in panopticapi": truth.keys() - drawn,
        "a stated area is used though the map differs, as in panopticapi": (
            _misstated_areas(overlaps, truth)
        ),
        "predictions are ignored only on the last crowd of a category, as in panopticapi": [
            i for i, category_id in crowds.items() if crowd_counts[category_id] > 1
        ],
        "id 0 has a record, so it is a segment rather than void": truth.keys() & {VOID},
    }
    return {
        warning: f"{maps.target_name}, segment {min(ids)}"
        for warning, ids in ids_by_warning.items()
        if ids
    }


def _misstated_areas(overlaps: Overlaps, truth: Segments) -> set[int]:
    return {
        true_id
        for true_id, pixels in overlaps.true_areas.items()
        if true_id in truth and truth[true_id].area not in (None, pixels)
    }


# All images.


def warn_of_odd_truth(by_image: Sequence[dict[str, str]]) -> None:
    """Give each warning of `find_odd_truth` once, with its first example and its frequency."""
    examples = defaultdict(list)
    for oddities in by_image:
        for warning, example in oddities.items():
            examples[warning].append(example)
    for warning, segments in examples.items():
        warn(f"{segments[0]}: {warning} ({len(segments)} of {len(by_image)} images)")


def check_category_numbering(
    counts: SegmentCounts, categories: Categories, *, strict: bool
) -> None:
    """Report it if most segments would match after a usual renumbering of the categories."""
    matches = int(counts.tp.sum())
    ids = list(categories)
    is_confused = (counts.fn > 0) & (counts.confused_with >= 0)
    positions = counts.category[is_confused].tolist(), counts.confused_with[is_confused].tolist()
    confusions = Counter((ids[true], ids[pred]) for true, pred in zip(*positions, strict=True))
    pairs = matches + confusions.total()
    has_one_category = len({true_id for true_id, _ in confusions}) == 1 and matches == 0

    for advice, predicted_id_of in _renumberings(categories).items():
        explained = [
            count
            for (true_id, pred_id), count in confusions.items()
            if predicted_id_of[true_id] == pred_id
        ]
        total = sum(explained)
        if total < MIN_PAIRS_FOR_WARNING or total <= pairs / 2 or total <= 3 * matches:
            continue
        message = (
            f"{total} of the {pairs} predicted segments that cover a true one would match if the "
            f"categories were numbered alike, but only {matches} do. {advice}"
        )
        # A constant model explains the pairs of one category.
        if strict and total - max(explained) >= MIN_PAIRS_FOR_ERROR and total > 2 / 3 * pairs:
            raise InputError(message)
        if len(explained) > 1 or has_one_category:
            warn(message)
            return


def _renumberings(categories: Categories) -> dict[str, dict[int, int]]:
    """List the usual mistakes: how to undo each, and the id that it gives each true category."""
    ids = sorted(categories)
    to_id = "Replace each predicted category_id, a position counted from {}, with the id there"
    return {
        "Add 1 to each predicted category_id": {i: i - 1 for i in ids},
        "Subtract 1 from each predicted category_id": {i: i + 1 for i in ids},
        to_id.format(0): {i: position for position, i in enumerate(ids)},
        to_id.format(1): {i: position for position, i in enumerate(ids, start=1)},
    }


# JSON files.


def check_same_categories(records: object, categories: Categories, path: PathLike) -> None:
    """Raise InputError if the predictions list a true category's name under another id."""
    if not isinstance(records, list):  # Predictions need not list categories.
        return
    true_names = {category.name for category in categories.values()}
    for record in records:
        if not isinstance(record, dict) or not isinstance(record.get("id"), int):
            continue
        category_id, name = record["id"], str(record.get("name"))
        has_same_name = category_id in categories and categories[category_id].name == name
        if name in true_names and not has_same_name:
            raise InputError(
                f"{path}: gives the category {name!r} the id {category_id}, which the truth does "
                "not. Number the categories of both files alike"
            )


def check_same_images(
    true_ids: Collection[object], predicted_ids: Collection[object], path: PathLike
) -> None:
    """Raise InputError for an image without a prediction, and warn of any without ground truth."""
    missing = [image_id for image_id in true_ids if image_id not in predicted_ids]
    if missing:
        message = (
            f"{path} has no prediction for {len(missing)} of {len(true_ids)} images, "
            f"first for image_id {missing[0]!r}"
        )
        if str(missing[0]) in map(str, predicted_ids):
            message += "; text and numbers are different ids"
        raise InputError(message)
    extra = [image_id for image_id in predicted_ids if image_id not in true_ids]
    if extra:
        warn(f"{path}: left out {len(extra)} images without truth, first image_id {extra[0]!r}")
