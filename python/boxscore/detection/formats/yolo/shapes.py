"""The shapes in YOLO's lines: boxes, polygons and poses, each with a score or without."""

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, option, warn
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.columns import POLYGONS, Column, Lists, Masks
from boxscore.detection.data.units import are_fractions
from boxscore.detection.formats.common.files import to_float
from boxscore.detection.formats.common.labels import boxes_around
from boxscore.detection.formats.common.lines import LabeledNumbers

MAX_KEYPOINTS = 65536

_SAMPLE_LINES = 1000
"""The checks of what the lines look like read only this many."""
_TRIANGLE = 6
"""The numbers of the smallest polygon."""
_RECTANGLE = [0, 1, 2, 1, 2, 3, 0, 3]
"""Indices that turn x1, y1, x2, y2 into the four corners of the box."""


def read_boxes_and_polygons(records: LabeledNumbers, track_ids: bool | None) -> dict[str, Column]:
    """Return the columns `bbox`, `score` if there are scores, and `segmentation` if any polygon."""
    if _look_like_poses(records):
        raise InputError(
            f"{records.origin.source}: the lines look like poses, a box and then points in it, "
            f"rather than polygons. Give {option('kpt_shape')}"
        )
    may_have_id = (records.lengths % 2 == 0) & (records.lengths != 4) & (records.lengths > 0)
    records = _without_track_ids(records, may_have_id, track_ids)
    records = _with_empty_polygons(records)
    records.raise_if_any(
        records.lengths < 4,
        "expected a class, then cx cy width height or the points of a polygon, then a score or "
        "none, with spaces between them",
    )
    records, columns = _split_off_scores(records, has_score=records.lengths % 2 == 1)
    _check_fractions(records)
    is_box = records.lengths == 4
    if is_box.all():
        _warn_if_outside(records)
        return {**columns, "bbox": _centered_boxes(records.values.reshape(-1, 4))}

    starts = np.cumsum(records.lengths) - records.lengths
    boxes_cxcywh = records.values[starts[is_box, None] + np.arange(4)]
    boxes = convert_boxes(boxes_around(records.values.reshape(-1, 2), starts // 2), "xyxy", "xywh")
    boxes[is_box] = convert_boxes(boxes_cxcywh, "cxcywh", "xywh")
    rectangles = convert_boxes(boxes_cxcywh, "cxcywh", "xyxy")[:, _RECTANGLE]
    masks = _polygons(records, is_box, rectangles)
    return {**columns, "bbox": Lists.from_rows(boxes), "segmentation": masks}


def read_poses(
    records: LabeledNumbers, kpt_shape: tuple[int, int], track_ids: bool | None
) -> dict[str, Column]:
    """Return the columns `bbox`, `keypoints`, and `score` if there are scores."""
    count, depth = kpt_shape
    # A model may give visibilities that its labels lack, or the other way round.
    other_depth = 2 if depth == 3 else 3
    if not fits_pose(records, count, depth).any() and fits_pose(records, count, other_depth).all():
        depth = other_depth
    width = 4 + count * depth
    records = _without_track_ids(records, records.lengths == width + 2, track_ids)
    records, columns = _split_off_scores(records, has_score=records.lengths == width + 1)
    rows = records.rows(width, f"a class, a box and {count} points of {depth} numbers")
    is_coordinate = np.ones(width, bool)
    if depth == 3:
        is_coordinate[6::3] = False  # the visibility of each point
    _check_fractions(records, np.tile(is_coordinate, len(rows)))
    points = rows[:, 4:].reshape(len(rows), count, depth)
    if depth == 2:  # Ultralytics takes a negative coordinate for a point without a label
        points = np.dstack([points, (points >= 0).all(axis=2)])
    keypoints = Lists.from_rows(points.reshape(len(rows), count * 3))
    return {**columns, "bbox": _centered_boxes(rows[:, :4]), "keypoints": keypoints}


def fits_pose(records: LabeledNumbers, count: int, depth: int) -> Array:
    """Flag the lines that have the length of a pose, with any score and track id."""
    return np.isin(records.lengths - 4 - count * depth, (0, 1, 2))


def parse_kpt_shape(kpt_shape: object, source: str) -> tuple[int, int]:
    """Return the number of keypoints and of values for each, which YAML gives as text."""
    if isinstance(kpt_shape, list | tuple | np.ndarray) and len(kpt_shape) == 2:
        count, depth = map(to_float, kpt_shape)
        if count.is_integer() and 1 <= count <= MAX_KEYPOINTS and depth in (2, 3):
            return int(count), int(depth)
    raise InputError(f"{source}: kpt_shape must be 1 to {MAX_KEYPOINTS} points, and then 2 or 3")


def _without_track_ids(
    records: LabeledNumbers, may_have_id: Array, track_ids: bool | None
) -> LabeledNumbers:
    """Drop the whole number that a tracker writes after the score.

    It is known for one where it is 2 or more, which neither a coordinate nor a score can be.
    """
    last = np.cumsum(records.lengths)[may_have_id] - 1
    ids, scores = records.values[last], records.values[last - 1]
    is_id = (ids % 1 == 0) & (ids >= 0) & (scores >= 0) & (scores <= 1)
    if track_ids is None and np.any(ids >= 2):
        # A pose may end in the visibility 2, but then has other numbers that are no fractions.
        track_ids = bool(is_id.all() and np.delete(are_fractions(records.values), last).all())
    if not track_ids:
        return records
    lengths = records.lengths.copy()
    lengths[np.flatnonzero(may_have_id)[is_id]] -= 1
    return records._replace(values=np.delete(records.values, last[is_id]), lengths=lengths)


def _with_empty_polygons(records: LabeledNumbers) -> LabeledNumbers:
    """Give a polygon that covers nothing to a predicted mask that has a score, and at most a point.

    Ultralytics has written such lines for masks without pixels. They count only among polygons.
    """
    is_empty = np.isin(records.lengths, (1, 3))
    if not is_empty.any() or records.lengths.max() < _TRIANGLE + 1:
        return records
    scores = records.values[np.cumsum(records.lengths)[is_empty] - 1]
    lengths = np.where(is_empty, _TRIANGLE + 1, records.lengths)
    values = np.zeros(lengths.sum())
    values[np.repeat(~is_empty, lengths)] = records.values[np.repeat(~is_empty, records.lengths)]
    values[np.cumsum(lengths)[is_empty] - 1] = scores
    return records._replace(values=values, lengths=lengths)


def _split_off_scores(
    records: LabeledNumbers, has_score: Array
) -> tuple[LabeledNumbers, dict[str, Column]]:
    """Return the records without the scores that end them, and the column of scores if any."""
    if not has_score.any():
        return records, {}
    most_have_score = has_score.mean() > 0.5
    records.raise_if_any(
        has_score != most_have_score,
        f"by its count of numbers, this line has {'no' if most_have_score else 'a'} score, "
        "unlike most",
    )
    last = np.cumsum(records.lengths) - 1
    scores = records.values[last]
    records.raise_if_any(
        (scores < 0) | (scores > 1),
        "the last number of a YOLO prediction is its score, from 0 to 1. For plain text, use "
        f"read_text (--box-format); for poses, give {option('kpt_shape')}; and a tracker writes "
        "scores with save_conf=True",
    )
    rest = records._replace(values=np.delete(records.values, last), lengths=records.lengths - 1)
    return rest, {"score": scores}


def _check_fractions(records: LabeledNumbers, is_coordinate: Array | bool = True) -> None:
    records.raise_if_any_value(
        ~are_fractions(records.values) & is_coordinate,
        "YOLO's coordinates run from 0 to 1. For pixels, use read_text (--box-format); for poses, "
        f"give {option('kpt_shape')}",
    )


def _warn_if_outside(records: LabeledNumbers) -> None:
    """Warn if many boxes leave the image, as they do if the four numbers are in another order."""
    boxes = records.values.reshape(-1, 4)[:_SAMPLE_LINES]
    reach_from_middle = abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2
    is_outside = (reach_from_middle > 0.6).any(axis=1)
    if len(boxes) >= 10 and is_outside.mean() > 0.25:
        warn(
            f"{records.origin.source}: read as `class cx cy width height [score]`, "
            f"{is_outside.mean():.0%} of the boxes reach well outside their image. For another "
            "order, use read_text (--box-format)"
        )


def _look_like_poses(records: LabeledNumbers) -> bool:
    """Return whether the lines are a box and points in it, and so not polygons.

    A polygon can pass for that too. But its second corner, which would be the size of the box, then
    lies among the other points, whereas the size of a real box is unrelated to them.
    """
    length = records.lengths.max(initial=0)
    if length < 12 or np.any(records.lengths != length):
        return False
    rows = records.values.reshape(-1, length)[:_SAMPLE_LINES]
    centers, sizes = rows[:, None, :2], rows[:, None, 2:4]

    def are_in_box(points: Floats) -> Array:
        is_near: Array = np.all(abs(points - centers) <= 0.6 * sizes, axis=2)
        is_unlabeled: Array = np.all(points <= 0, axis=2)
        return np.all(is_near | is_unlabeled, axis=1)

    for depth in 2, 3:
        points = np.dstack([rows[:, 4:-1:depth], rows[:, 5::depth]])
        if np.mean(are_in_box(points) & ~are_in_box(sizes)) > 0.25:
            return True
    return False


def _centered_boxes(boxes_cxcywh: Floats) -> Lists:
    return Lists.from_rows(convert_boxes(boxes_cxcywh, "cxcywh", "xywh"))


def _polygons(records: LabeledNumbers, is_box: Array, rectangles: Floats) -> Masks:
    """Make each line a mask of one polygon. A line that is a box takes its row of `rectangles`."""
    lengths = np.where(is_box, 8, records.lengths)
    coordinates = np.empty(lengths.sum())
    belongs_to_box = np.repeat(is_box, lengths)
    coordinates[belongs_to_box] = rectangles.reshape(-1)
    coordinates[~belongs_to_box] = records.values[np.repeat(~is_box, records.lengths)]

    # A polygon is stored as its length and then its coordinates.
    numbers = np.insert(coordinates, np.cumsum(lengths) - lengths, lengths)
    ends = np.cumsum(lengths + 1)
    entries = np.zeros((len(lengths), 5), np.int64)
    entries[:, 0] = POLYGONS
    entries[:, 3] = ends - lengths - 1
    entries[:, 4] = ends
    return Masks(entries, numbers, np.empty(0, np.uint8))
