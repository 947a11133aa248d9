"""Check for coordinates in the wrong unit or box format, and for collapsed boxes."""

from collections.abc import Iterator

import numpy as np

from boxscore._utils.arrays import Floats
from boxscore._utils.errors import InputError
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.checks.suspicion import PREVIEW, Suspicion
from boxscore.detection.data.columns import POLYGONS
from boxscore.detection.data.coordinates import Coordinates
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.data.units import are_fractions, sizes_by_id
from boxscore.detection.engine.geometries.rotated import rotated_field, rotated_rows
from boxscore.detection.protocols import Protocol

_MIN_BOXES = 10
"""Fewer boxes may all have some odd property by chance."""
_MIN_BOXES_WITHOUT_SIZES = 50
"""It takes more to tell corners from sizes where the images' own sizes are not known."""

_SAY_IF_NORMALIZED = (
    "Say whether they are with the option normalized of read_coco (--truth-normalized or "
    "--detections-normalized)"
)
_SCALE_TO_PIXELS = "If they are, multiply them by each image's width and height"


def check_units(data: PairedData, protocol: Protocol, *, has_options: bool) -> Iterator[Suspicion]:
    """Look for normalized coordinates that were scored as pixels, and for collapsed boxes."""
    if protocol.iou_type in ("segm", "boundary"):
        yield from _check_polygon_units(data)
        return
    if protocol.iou_type == "keypoints" and (suspicions := list(_check_keypoint_units(data))):
        yield from suspicions  # The boxes around these poses would only repeat that.
        return
    yield from _check_box_units(data, protocol, has_options=has_options)


def _look_like_fractions(coordinates: Coordinates) -> bool:
    """Tell whether all coordinates are near 0 to 1, and some are not whole numbers."""
    if not are_fractions(coordinates[:PREVIEW]).all():
        return False
    values = np.asarray(coordinates)
    return bool(are_fractions(values).all() and np.any(values % 1))


def _look_like_pixels(coordinates: Coordinates) -> bool:
    """Tell whether many coordinates lie well beyond the first pixel."""
    return bool(np.count_nonzero(np.asarray(coordinates) > 4) > coordinates.size / 4)


def flat_values(records: Records, field: str) -> Coordinates:
    """Return the numbers of a field in all records, end to end."""
    column = records.columns.columns.get(field)
    return np.empty(0) if column is None else column.stored


def _check_box_units(
    data: PairedData, protocol: Protocol, *, has_options: bool
) -> Iterator[Suspicion]:
    objects, detections = data.both
    advice = _SAY_IF_NORMALIZED if has_options else _SCALE_TO_PIXELS

    def coordinates(records: Records) -> Coordinates:
        if protocol.iou_type != "rotated":
            return flat_values(records, "bbox")
        shapes = rotated_rows(records.columns)
        return shapes[:, :4] if shapes.shape[1] == 5 else shapes

    in_fractions = [
        records
        for records in data.both
        if records.dataset.normalized is None and _look_like_fractions(coordinates(records))
    ]
    if len(in_fractions) == 1:
        records = in_fractions[0]
        other = detections if records.is_ground_truth else objects
        if _look_like_pixels(coordinates(other)):
            yield Suspicion(
                f"{records.dataset.source}: the boxes have all collapsed into one pixel "
                f"({_count_and_image(records)}), while those of {other.dataset.source} have "
                f"not. They look like fractions of the image's size. {advice}",
                is_strong=True,
            )
    elif len(in_fractions) == 2:
        # Overlaps are right in any unit, unless the protocol adds a pixel to the boxes.
        cause = f"{objects.dataset.source}: all boxes look like fractions of the image's size"
        if protocol.inclusive_pixels:
            message = f"{cause}, but Pascal VOC adds one pixel to each side. {advice}"
            yield Suspicion(message, is_strong=True)
        elif len(protocol.area_ranges) > 1 and objects.columns.optional_numbers("area").max() < 4:
            yield Suspicion(f"{cause}, so the figures by size, which go by pixels, mean nothing")


def check_collapsed_boxes(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
    objects, detections = data.both
    if protocol.iou_type != "bbox" or len(detections.dataset) < _MIN_BOXES:
        return
    if have_no_area(flat_values(detections, "bbox")) and _look_like_pixels(
        flat_values(objects, "bbox")
    ):
        yield Suspicion(
            f"{detections.dataset.source}: the boxes have all collapsed to a width or height of 0 "
            f"({_count_and_image(detections)})",
            is_strong=True,
        )


def have_no_area(boxes_xywh: Coordinates) -> bool:
    """Tell whether each box in a flat array has a width or a height of 0."""
    if boxes_xywh.size < 4 or boxes_xywh.size % 4 or (boxes_xywh[2] and boxes_xywh[3]):
        return False
    return bool(np.all((boxes_xywh[2::4] == 0) | (boxes_xywh[3::4] == 0)))


def _count_and_image(records: Records) -> str:
    ids = records.columns.ids("image_id")
    return f"{len(ids.codes)} in all, the first in image {ids.values[ids.codes[0]]!r}"


def _check_keypoint_units(data: PairedData) -> Iterator[Suspicion]:
    for records, other in data.both, data.both[::-1]:
        points, other_points = flat_values(records, "keypoints"), flat_values(other, "keypoints")
        if not are_fractions(points[:PREVIEW:3]).all():
            continue
        is_normalized = _look_like_fractions(points[0::3]) and are_fractions(points[1::3]).all()
        if is_normalized and np.any(other_points[0::3] > 4):
            yield _not_in_pixels(records, "keypoints")


def _check_polygon_units(data: PairedData) -> Iterator[Suspicion]:
    for records in data.both:
        masks = records.columns.columns.get("segmentation")
        if masks is None or not masks.numbers.size:
            continue
        form, _, _, begin, _ = masks.entries.T
        numbers, starts = masks.numbers, begin[form == POLYGONS]
        # A part is stored as its length and then its coordinates.
        first_parts = (numbers[start + 1 : start + 1 + int(numbers[start])] for start in starts)
        are_small = starts.size > 0 and all(are_fractions(part).all() for part in first_parts)
        if are_small and np.any(np.floor(numbers) != np.asarray(numbers)):
            heights = [height for _, height in sizes_by_id(data.objects.dataset.images).values()]
            if not heights or max(heights) > 4:
                yield _not_in_pixels(records, "segmentation")


def _not_in_pixels(records: Records, field: str) -> Suspicion:
    first_row = int(records.columns.has(field).argmax())
    return Suspicion(
        f"{records.columns.origin.of(first_row)}: {field} must be in pixels, but here and in every "
        "record the coordinates lie within 0 to 1",
        is_strong=True,
    )


def check_corners(
    data: PairedData, protocol: Protocol, box_format: str | None
) -> Iterator[Suspicion]:
    """Look for corners (x1, y1, x2, y2) that were read as a position and a size."""
    if box_format == "xyxy" or protocol.iou_type not in ("bbox", "keypoints"):
        return
    for records in data.both:
        values, source = flat_values(records, "bbox"), records.dataset.source
        if values.size != 4 * len(records.dataset):
            continue
        boxes = values.reshape(-1, 4)
        if box_format is not None:
            if len(boxes) >= _MIN_BOXES_WITHOUT_SIZES and _may_be_corners(boxes, box_format):
                yield Suspicion(
                    f"{source}: box_format is {box_format!r}, but all boxes look like corners"
                )
        elif len(boxes) >= _MIN_BOXES and _may_be_corners(boxes, "xywh"):
            share = _share_outside(data, records, np.asarray(boxes))
            if share > 0.1:
                yield Suspicion(
                    f"{source}: the boxes were read as x, y, width and height, which puts "
                    f"{share:.0%} of them well outside their image. They look like the corners "
                    "x1, y1, x2 and y2"
                )


def _may_be_corners(boxes_xywh: Coordinates, given_format: str) -> bool:
    """Tell whether, as the boxes were given, their last two numbers are never below the first."""
    for boxes in boxes_xywh[:PREVIEW], boxes_xywh:
        given = convert_boxes(np.asarray(boxes), "xywh", given_format)
        if not np.all(given[:, 2:] >= given[:, :2]):
            return False
    return True


def _share_outside(data: PairedData, records: Records, boxes_xywh: Floats) -> float:
    """Return the share of the boxes that end more than a tenth beyond their image."""
    try:
        known_sizes = sizes_by_id(data.objects.dataset.images)
    except InputError:  # Boxes are scored without the images' sizes, so those may hold anything.
        return 0
    ids = records.columns.ids("image_id")
    sizes = np.array([known_sizes.get(image, (np.inf, np.inf)) for image in ids.values])
    with np.errstate(all="ignore"):
        is_outside = boxes_xywh[:, :2] + boxes_xywh[:, 2:] > 1.1 * sizes[ids.codes]
    return float(is_outside.any(axis=1).mean())


def check_angles(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
    """Look for degrees. A detector may leave an angle in radians unwrapped, but not many."""
    if protocol.iou_type != "rotated":
        return
    for records in data.both:
        shapes = rotated_rows(records.columns)
        if shapes.shape[1] != 5:
            continue
        angles = np.abs(shapes[:, 4])
        rows = np.flatnonzero((angles > 4 * np.pi) & (angles <= 360))
        turned = np.count_nonzero(angles)
        if rows.size > 0.1 * turned:
            row = int(rows[0])
            yield Suspicion(
                f"{records.columns.origin.of(row)}: the angle of {rotated_field(records.columns)} "
                f"must be in radians, not degrees, got {shapes[row, 4]}. Of {turned} angles other "
                f"than 0, {rows.size} are beyond two full turns. Convert them with np.radians or, "
                "if they are radians, wrap them",
                is_strong=rows.size >= max(3, 0.25 * turned),
            )
