"""Matching the segments of one image, by the rules of panopticapi."""

from collections import Counter, defaultdict
from typing import NamedTuple

from boxscore._core.segmentation import count_id_pairs
from boxscore._utils.errors import InputError
from boxscore.segmentation.maps import Batch
from boxscore.segmentation.panoptic_records import Segment

VOID = 0


class ImageMatches(NamedTuple):
    matches: list[tuple[int, float]]
    """The category and IoU of each true positive."""
    false_positives: list[int]
    misses: list[int]
    """Both by category."""
    doubts: dict[str, str]
    """For each kind of oddity in the truth, where the image has it."""


def match_segments(
    maps: Batch, predicted: dict[int, Segment], truth: dict[int, Segment], *, use_threads: bool
) -> ImageMatches:
    shared: dict[tuple[int | None, int], int] = defaultdict(int)
    truth_pixels: dict[int, int] = defaultdict(int)
    predicted_pixels: dict[int, int] = defaultdict(int)
    pred, target, _, pred_name, target_name = maps
    pairs = count_id_pairs(target, pred, use_threads).tolist()
    for true_id, predicted_id, pixels in pairs:
        shared[true_id, predicted_id] = pixels
        truth_pixels[true_id] += pixels
        predicted_pixels[predicted_id] += pixels
    _check_listed(predicted_pixels, predicted, pred_name)
    _check_related(truth_pixels, truth, target_name)
    void = None if VOID in truth else VOID

    matches = []
    unmatched_truth, unmatched = dict(truth), dict(predicted)
    for true_id, predicted_id, pixels in pairs:
        true, guess = truth.get(true_id), predicted.get(predicted_id)
        if not (true and guess and true.category == guess.category and not true.is_crowd):
            continue
        area = truth_pixels[true_id] if true.area is None else true.area
        union = predicted_pixels[predicted_id] + area - pixels - shared[void, predicted_id]
        if union <= 0:
            raise InputError(
                f"{target_name}: segment {true_id} has {truth_pixels[true_id]} pixels, "
                f"but its record states an area of {area:g}"
            )
        if pixels / union > 0.5:
            matches.append((true.category, pixels / union))
            unmatched_truth.pop(true_id, None)
            unmatched.pop(predicted_id, None)

    last_crowd = {true.category: true_id for true_id, true in truth.items() if true.is_crowd}
    false_positives = []
    for predicted_id, guess in unmatched.items():
        excused = shared[void, predicted_id] + shared[last_crowd.get(guess.category), predicted_id]
        if 2 * excused <= predicted_pixels[predicted_id]:
            false_positives.append(guess.category)
    misses = [true.category for true in unmatched_truth.values() if not true.is_crowd]
    return ImageMatches(matches, false_positives, misses, _doubts(truth_pixels, truth, target_name))


def _check_listed(pixels: dict[int, int], segments: dict[int, Segment], name: str) -> None:
    if unlisted := pixels.keys() - segments.keys() - {VOID}:
        raise InputError(f"{name}: segment {min(unlisted)} has pixels, but no record")
    if absent := segments.keys() - pixels.keys():
        raise InputError(f"{name}: segment {min(absent)} has a record, but no pixels")


def _check_related(pixels: dict[int, int], truth: dict[int, Segment], name: str) -> None:
    """Truth may be odd, but a map that shares no id with its records is the wrong map."""
    drawn = pixels.keys() - {VOID}
    if drawn and truth and truth.keys().isdisjoint(pixels):
        raise InputError(
            f"{name} holds ids such as {min(drawn)}, but none of those in its records, such as "
            f"{min(truth)}; it must be a map of segment ids, not of classes or palette indices"
        )


def _doubts(pixels: dict[int, int], truth: dict[int, Segment], name: str) -> dict[str, str]:
    crowds = Counter(true.category for true in truth.values() if true.is_crowd)
    oddities = {
        "segments without a record are neither void nor missed, as in panopticapi": (
            pixels.keys() - truth.keys() - {VOID}
        ),
        "segments without pixels are missed, as in panopticapi": truth.keys() - pixels.keys(),
        "a stated area is used though the map differs, as in panopticapi": [
            i for i, true in truth.items() if i in pixels and true.area not in (None, pixels[i])
        ],
        "only the last crowd of a category excuses predictions, as in panopticapi": [
            i for i, true in truth.items() if true.is_crowd and crowds[true.category] > 1
        ],
        "id 0 has a record, so it is a segment rather than void": truth.keys() & {VOID},
    }
    return {kind: f"{name}, segment {min(ids)}" for kind, ids in oddities.items() if ids}
