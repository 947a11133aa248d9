"""Detection's checks for input that is valid, but probably not what its author meant.

docs/checks.md gives the rule. A mix-up that makes the figures meaningless is an error, and a weaker
suspicion is a warning. Inside a training job (`strict=False`) both are warnings. A weak model is
always scored. Malformed input is not a matter for this module: it raises where it is read.

`check_evaluation` is the entry point. `evaluate`, which takes files of any kind, also calls
`check_roles` on what it has read.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, warn
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.align import Alignment, IdOptions
from boxscore.detection.data.classes import renumbered_classes
from boxscore.detection.data.columns import POLYGONS, Id
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.data.evidence import OtherIds, Reading, Strength, best_other_reading
from boxscore.detection.data.file_names import (
    StemIndex,
    are_in_different_folders,
    bare_stem,
    file_names,
)
from boxscore.detection.data.ids import (
    differ_in_type,
    format_ids,
    index_by_id,
    row_indices,
    unknown_id_cause,
)
from boxscore.detection.data.pairing import PairedData, Records
from boxscore.detection.data.units import are_fractions, sizes_by_id
from boxscore.detection.engine.geometries.rotated import rotated_field, rotated_rows
from boxscore.detection.engine.inputs import MatchInputs
from boxscore.detection.formats.files import option
from boxscore.detection.protocols import Protocol

_FAIR_AP = 0.3
"""Misnumbered detections score below this, so a better AP spares the search for a numbering."""
_MAX_BATCH_IMAGES = 16
"""An evaluation of no more images, for which no AP is computed, is one batch of a larger one."""
_LOWEST_DEFAULT_LIMIT = 20
"""No protocol has a lower limit on detections, so a caller who sets one means to cut them short."""
_MIN_BOXES = 10
"""Fewer boxes may all have some odd property by chance."""
_MIN_BOXES_WITHOUT_SIZES = 50
"""It takes more to tell corners from sizes where the images' own sizes are not known."""
_PREVIEW = 256
"""So many values almost always clear a column of suspicion, which spares a pass over the rest."""

_SAY_IF_NORMALIZED = (
    "Say whether they are with the option normalized of read_coco (--truth-normalized or "
    "--detections-normalized)"
)
_SCALE_TO_PIXELS = "If they are, multiply them by each image's width and height"


class Suspicion(NamedTuple):
    """Something that a check noticed."""

    message: str
    is_strong: bool = False
    """Whether the figures are almost certainly meaningless."""


def check_evaluation(
    data: PairedData,
    protocol: Protocol,
    inputs: MatchInputs,
    average_precision: float | None = None,
    *,
    strict: bool = True,
    box_format: str | None = None,
    known_categories: Collection[Id] | None = None,
    alignment: Alignment | None = None,
) -> None:
    """Raise or warn if the figures of an evaluation may not mean what its caller expects.

    Args:
        data, protocol: What was given to `prepare`.
        inputs: What `prepare` returned.
        average_precision: The headline AP, if it is known. A fair one spares the costly checks.
            Without it, an evaluation of a few images is taken for one batch of a larger one, and
            gets only the checks that need no statistics, which take microseconds.
        strict: Whether strong evidence of a mix-up is an error. If not, it is a warning.
        box_format: The format in which the caller gave its boxes, if it had a choice.
        known_categories: The ids of all categories of the ground truth, from a caller that leaves
            out the detections of others and does not raise for them.
        alignment: How `evaluate` paired the two datasets. Messages then name its options.

    Raises:
        InputError: `strict` is set, and a mix-up is almost certain. Or the category ids are text
            in one dataset and numbers in the other.
    """
    suspicions = list(_check_units(data, protocol, has_options=alignment is not None))
    if not suspicions:
        suspicions += _check_collapsed_boxes(data, protocol)
    if known_categories is not None:
        suspicions += _check_known_categories(data, known_categories)
    if alignment is not None:
        suspicions += _check_image_pairs(alignment)
        suspicions += _check_unlisted_images(data, alignment.options)
        suspicions += _check_unlisted_categories(data)
    suspicions += _check_detection_limit(data, protocol, inputs)

    is_batch = average_precision is None and len(data.image_ids) <= _MAX_BATCH_IMAGES
    if not is_batch:
        suspicions += _check_corners(data, protocol, box_format)
        suspicions += _check_angles(data, protocol)
        suspicions += _check_areas(data, protocol, inputs)
        suspicions += _check_ignored_objects(data, protocol)
        is_fair = average_precision is not None and average_precision >= _FAIR_AP
        if not is_fair:
            suspicions += _check_numbering(data, protocol, known_categories, alignment)

    for suspicion in suspicions:
        if strict and suspicion.is_strong:
            raise InputError(suspicion.message)
    for suspicion in suspicions:
        warn(suspicion.message)


# What kind of file each dataset is.


def check_roles(truth: Dataset, detections: Dataset, iou_type: str) -> None:
    """Raise or warn if a dataset is not the kind of thing that it was given as."""
    if _are_poses_read_as_polygons(truth, detections, iou_type):
        raise InputError(
            f"{detections.source}: the lines have the length of the poses in {truth.source}, so "
            f"they seem to be poses rather than polygons. Give {option('kpt_shape')}"
        )
    if len(detections) and "score" not in detections.annotations:
        cause = (
            "the field score is missing, here and in every record. If this is the ground truth, "
            "the arguments are swapped: ground truth comes first, then detections"
        )
        if detections.format == "yolo":
            cause += ". Ultralytics writes scores with save_conf=True"
        raise detections.annotations.error(0, cause)
    if "score" in truth.annotations and truth.format == "text":
        cause = "ground truth in plain text is a class and 4 numbers, but here are 5"
        raise truth.annotations.error(0, cause)
    if "score" in truth.annotations and truth.images is None:
        warn(
            f"{truth.source} has scores and lists no images, as results do, but it was taken as "
            "the ground truth. To set two models against each other, use compare"
        )


def _are_poses_read_as_polygons(truth: Dataset, detections: Dataset, iou_type: str) -> bool:
    """Tell whether each YOLO polygon has as many numbers as a box and a true pose together."""
    polygons = detections.annotations.columns.get("segmentation")
    poses = truth.annotations.columns.get("keypoints")
    if detections.format != "yolo" or iou_type not in ("bbox", "keypoints"):
        return False
    if polygons is None or poses is None or not len(detections):
        return False
    points = poses.lengths.max(initial=0) // 3
    *_, begin, end = polygons.entries.T
    lengths = end - begin - 1
    # Whether the last number was taken for a score depends on whether their count is odd.
    pose_lengths = (4 + 2 * points, 3 + 3 * points, 4 + 3 * points, 5 + 3 * points)
    return points > 0 and np.ptp(lengths) == 0 and lengths[0] in pose_lengths


# Ids.


def _check_known_categories(data: PairedData, known: Collection[Id]) -> Iterator[Suspicion]:
    detected = data.detections.columns.ids("category_id").values
    unknown = [value for value in detected if value not in known]
    if not unknown:
        return
    source = data.detections.dataset.source
    if differ_in_type(detected, known):
        cause = unknown_id_cause("category_id", unknown, known, "the ground truth")
        raise InputError(f"{source}: {cause}")
    # Only one id is named, so that Python does not repeat the warning for each batch.
    cause = unknown_id_cause("category_id", [min(unknown, key=str)], known, "the ground truth")
    yield Suspicion(f"{source}: {cause}. Results of unknown categories are left out")


def _check_image_pairs(alignment: Alignment) -> Iterator[Suspicion]:
    images, truth, source = alignment.images, alignment.truth, alignment.detections.source
    if images.backgrounds:
        yield Suspicion(
            f"{truth.source} has no label file for {format_ids(images.backgrounds, 4)}: detections "
            f"there count as false positives. Give {option('image_folder')} to confirm that"
        )
    if alignment.options.pair_images_by is not None:
        return

    unlike = [pair for pair in images.pairs if pair.name != pair.true_name]
    if unlike and not images.by_stem:
        index = StemIndex(file_names(truth))
        for pair in unlike:
            named = index.find(pair.name)
            if named and pair.true_id not in named:
                yield Suspicion(
                    f"{source}: images were paired by id, but the file_name of image_id "
                    f"{pair.true_id!r} is that of the image {named[0]!r} in {truth.source}. Say "
                    f"which holds, 'id' or 'stem', with {option('pair_images_by')}"
                )
                return
    moved = [pair for pair in unlike if are_in_different_folders(pair.name, pair.true_name)]
    if moved:
        rule = "stem" if images.by_stem else "id"
        yield Suspicion(
            f"{source}: the image {moved[0].name!r} was paired with {moved[0].true_name!r} of "
            f"{truth.source}, which is in another folder ({len(moved)} in all). If they are the "
            f"same image, confirm that with {rule!r} for {option('pair_images_by')}"
        )


def _check_unlisted_images(data: PairedData, options: IdOptions) -> Iterator[Suspicion]:
    """Without a list of images, a mistyped id cannot be told from an image without objects."""
    truth = data.objects.dataset
    if truth.images:
        return
    with_objects, detected = _ids_in_use(data, "image_id")
    present = with_objects | detected
    if options.images is None and (extra := detected - with_objects):
        yield Suspicion(
            f"{truth.source} lists no images and has no objects in {format_ids(extra)}: detections "
            "there count as false positives. Give the option images to confirm that"
        )
    elif present and present.isdisjoint(data.image_ids):
        yield _absent_choice("images", data.image_ids, present)


def _check_unlisted_categories(data: PairedData) -> Iterator[Suspicion]:
    """Without a list of categories, a mistyped one cannot be told from one without objects."""
    truth = data.objects.dataset
    if truth.categories:
        return
    with_objects, detected = _ids_in_use(data, "category_id")
    present = with_objects | detected
    absent = {category["id"] for category in data.categories} - present
    is_name_absent = any(isinstance(value, str) for value in absent)
    if present and absent and (is_name_absent or len(absent) == len(data.categories)):
        yield _absent_choice("categories", absent, present)

    only_detected, undetected = detected - with_objects, with_objects - detected
    if not detected.isdisjoint(with_objects):  # Then only names are likely to be misspelled.
        only_detected = {value for value in only_detected if isinstance(value, str)}
    if only_detected and undetected:
        yield Suspicion(
            f"{data.detections.dataset.source}: the classes {format_ids(only_detected)} have no "
            f"objects, while {format_ids(undetected)} of {truth.source} have no detections. If "
            f"some are the same classes, pair them with {option('class_map')}"
        )


def _ids_in_use(data: PairedData, field: str) -> list[set[Id]]:
    return [set(records.columns.ids(field).values) for records in data.both]


def _absent_choice(name: str, absent: Collection[Id], present: Collection[Id]) -> Suspicion:
    return Suspicion(
        f"{name} holds {format_ids(absent)}, of which neither the ground truth nor the detections "
        f"have a record. They have {format_ids(present)}"
    )


def _check_numbering(
    data: PairedData,
    protocol: Protocol,
    known_categories: Collection[Id] | None,
    alignment: Alignment | None,
) -> Iterator[Suspicion]:
    """Search for a usual mix-up of class or image ids under which the model would be a good one."""
    truth, detections = data.objects.dataset, data.detections.dataset
    if not len(truth) or not len(detections):
        return
    may_renumber, may_be_stems = not protocol.class_agnostic, True
    if alignment is not None:
        options, detections = alignment.options, alignment.images.detections
        may_renumber = may_renumber and options.class_map is None
        may_be_stems = options.pair_images_by is None and not alignment.images.by_stem
        if truth.categories and options.categories is None:
            known_categories = {category["id"] for category in truth.categories}

    renumbered = _other_numberings(data, detections, known_categories) if may_renumber else {}
    image_by_stem = _image_by_stem(data) if may_be_stems else None
    if not renumbered and image_by_stem is None:
        return
    other_ids = OtherIds(detections.annotations.ids("category_id"), renumbered, image_by_stem)
    if reading := best_other_reading(data, protocol, other_ids):
        message = _describe_reading(data, reading)
        if alignment is not None:
            message += f". {_advice_on_reading(reading)}"
        yield Suspicion(message, is_strong=reading.strength == Strength.STRONG)


def _other_numberings(
    data: PairedData, detections: Dataset, known: Collection[Id] | None
) -> dict[str, list[Id]]:
    """Return the renumberings that change something, and give only categories that are `known`."""
    current = list(data.detections.columns.ids("category_id").values)
    return {
        name: ids
        for name, ids in renumbered_classes(data.objects.dataset, detections).items()
        if ids != current and (known is None or all(value in known for value in ids))
    }


def _image_by_stem(data: PairedData) -> Array | None:
    """Return the index of each detection's image, if its id is taken for the stem of a file.

    Returns None if the stems are not numbers, or are the ids anyway.
    """
    images = data.objects.dataset.images
    if images is None or "file_name" in images.faults:
        return None
    names = file_names(data.objects.dataset)
    # Most datasets have stems that equal their ids, or that are not numbers.
    preview = [(image, _number_in_stem(name)) for image, name in islice(names.items(), _PREVIEW)]
    if all(number in (None, image) for image, number in preview):
        return None
    index = index_by_id(data.image_ids)
    numbers = {image: _number_in_stem(names[image]) for image in index if image in names}
    index_by_stem: dict[Id, int] = {
        number: index[image] for image, number in numbers.items() if number is not None
    }
    return row_indices(data.detections.columns.ids("image_id"), index_by_stem)


def _number_in_stem(name: Id) -> int | None:
    stem = bare_stem(name)
    return int(stem) if stem.isdecimal() and len(stem) < 19 else None


def _describe_reading(data: PairedData, reading: Reading) -> str:
    source, truth = data.detections.dataset.source, data.objects.dataset.source
    if not reading.by_stem:
        return (
            f"{source}: the classes seem to be numbered otherwise than in {truth}. Of "
            f"{reading.sample_size} confident detections on an object, {reading.current_hits} have "
            f"its class, and {reading.hits} would under {reading.class_map!r}"
        )
    renumbering = f" and {reading.class_map!r} for the classes" if reading.class_map else ""
    return (
        f"{source}: the image ids seem to be the stems of the file names in {truth}, not its ids. "
        f"Of {reading.sample_size} objects, {reading.current_hits} are found by id, and "
        f"{reading.hits} would be by stem{renumbering}"
    )


def _advice_on_reading(reading: Reading) -> str:
    if not reading.by_stem:
        return f"Say which numbering holds with {option('class_map')}; 'same' pairs equal numbers"
    advice = f"Say which holds, 'stem' or 'id', with {option('pair_images_by')}"
    return f"{advice}, and give {option('class_map')}" if reading.class_map else advice


# Units and formats.


def _check_units(data: PairedData, protocol: Protocol, *, has_options: bool) -> Iterator[Suspicion]:
    """Look for normalized coordinates that were scored as pixels, and for collapsed boxes."""
    if protocol.iou_type in ("segm", "boundary"):
        yield from _check_polygon_units(data)
        return
    if protocol.iou_type == "keypoints":
        yield from _check_keypoint_units(data)
    yield from _check_box_units(data, protocol, has_options=has_options)


def _look_like_fractions(coordinates: Floats) -> bool:
    """Tell whether all coordinates are near 0 to 1, and some are not whole numbers."""
    if not are_fractions(coordinates[:_PREVIEW]).all():
        return False
    return bool(are_fractions(coordinates).all() and np.any(coordinates % 1))


def _look_like_pixels(coordinates: Floats) -> bool:
    """Tell whether many coordinates lie well beyond the first pixel."""
    return bool(np.count_nonzero(coordinates > 4) > coordinates.size / 4)


def _values(records: Records, field: str) -> Floats:
    """Return the numbers of a field in all records, end to end."""
    column = records.columns.columns.get(field)
    return np.empty(0) if column is None else column.values


def _check_box_units(
    data: PairedData, protocol: Protocol, *, has_options: bool
) -> Iterator[Suspicion]:
    objects, detections = data.both
    advice = _SAY_IF_NORMALIZED if has_options else _SCALE_TO_PIXELS

    def coordinates(records: Records) -> Floats:
        if protocol.iou_type != "rotated":
            return _values(records, "bbox")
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


def _check_collapsed_boxes(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
    objects, detections = data.both
    if protocol.iou_type != "bbox" or len(detections.dataset) < _MIN_BOXES:
        return
    if _have_no_area(_values(detections, "bbox")) and _look_like_pixels(_values(objects, "bbox")):
        yield Suspicion(
            f"{detections.dataset.source}: the boxes have all collapsed to a width or height of 0 "
            f"({_count_and_image(detections)})",
            is_strong=True,
        )


def _have_no_area(boxes_xywh: Floats) -> bool:
    """Tell whether each box in a flat array has a width or a height of 0."""
    if boxes_xywh.size < 4 or boxes_xywh.size % 4 or (boxes_xywh[2] and boxes_xywh[3]):
        return False
    return bool(np.all((boxes_xywh[2::4] == 0) | (boxes_xywh[3::4] == 0)))


def _count_and_image(records: Records) -> str:
    ids = records.columns.ids("image_id")
    return f"{len(ids.codes)} in all, the first in image {ids.values[ids.codes[0]]!r}"


def _check_keypoint_units(data: PairedData) -> Iterator[Suspicion]:
    for records, other in data.both, data.both[::-1]:
        points, other_points = _values(records, "keypoints"), _values(other, "keypoints")
        is_normalized = _look_like_fractions(points[0::3]) and are_fractions(points[1::3]).all()
        if is_normalized and np.any(other_points[0::3] > 4):
            yield _not_in_pixels(records, "keypoints")


def _check_polygon_units(data: PairedData) -> Iterator[Suspicion]:
    for records in data.both:
        masks = records.columns.columns.get("segmentation")
        if masks is None or not masks.numbers.size:
            continue
        form, _, _, begin, _ = masks.entries.T
        starts = begin[form == POLYGONS]
        # A part is stored as its length and then its coordinates.
        first_parts = (masks.numbers[start + 1 :][: int(masks.numbers[start])] for start in starts)
        are_small = starts.size > 0 and all(are_fractions(part).all() for part in first_parts)
        if are_small and np.any(masks.numbers != np.floor(masks.numbers)):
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


def _check_corners(
    data: PairedData, protocol: Protocol, box_format: str | None
) -> Iterator[Suspicion]:
    """Look for corners (x1, y1, x2, y2) that were read as a position and a size."""
    if box_format == "xyxy" or protocol.iou_type not in ("bbox", "keypoints"):
        return
    for records in data.both:
        values, source = _values(records, "bbox"), records.dataset.source
        if values.size != 4 * len(records.dataset):
            continue
        boxes = values.reshape(-1, 4)
        if box_format is not None:
            if len(boxes) >= _MIN_BOXES_WITHOUT_SIZES and _may_be_corners(boxes, box_format):
                yield Suspicion(
                    f"{source}: box_format is {box_format!r}, but all boxes look like corners"
                )
        elif len(boxes) >= _MIN_BOXES and _may_be_corners(boxes, "xywh"):
            share = _share_outside(data, records, boxes)
            if share > 0.1:
                yield Suspicion(
                    f"{source}: the boxes were read as x, y, width and height, which puts "
                    f"{share:.0%} of them well outside their image. They look like the corners "
                    "x1, y1, x2 and y2"
                )


def _may_be_corners(boxes_xywh: Floats, given_format: str) -> bool:
    """Tell whether, as the boxes were given, their last two numbers are never below the first."""
    for boxes in boxes_xywh[:_PREVIEW], boxes_xywh:
        given = convert_boxes(boxes, "xywh", given_format)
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


def _check_angles(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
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


# What the protocol makes of the objects.


def _check_areas(data: PairedData, protocol: Protocol, inputs: MatchInputs) -> Iterator[Suspicion]:
    """Some converters write 0 for every area. It is kept, as pycocotools keeps it."""
    objects = data.objects
    uses_areas = len(protocol.area_ranges) > 1 or protocol.iou_type == "keypoints"
    if not uses_areas or inputs.objects.area.any() or objects.columns.lacking("area").size:
        return
    if np.count_nonzero(objects.is_scored) > 1 and not _have_no_area(_values(objects, "bbox")):
        yield Suspicion(
            f"{objects.dataset.source}: every area is 0, which makes all objects small and spoils "
            "OKS. Leave the field out to have them measured"
        )


def _check_ignored_objects(data: PairedData, protocol: Protocol) -> Iterator[Suspicion]:
    objects = data.objects
    is_scored = objects.is_scored
    flags = {name: objects.columns.flags(name)[is_scored] for name in protocol.ignore_flags}
    if is_scored.any() and np.any(list(flags.values()), axis=0).all():
        fields = " or ".join(name for name, is_set in flags.items() if is_set.any())
        yield Suspicion(
            f"{objects.dataset.source}: every object has {fields} set. Crowds and other flagged "
            "objects are ignored, so there is nothing to find, and AP is undefined"
        )


def _check_detection_limit(
    data: PairedData, protocol: Protocol, inputs: MatchInputs
) -> Iterator[Suspicion]:
    """Look for an image in which both the objects and the detections exceed the limit."""
    limit = protocol.detection_limits[-1]
    if limit < _LOWEST_DEFAULT_LIMIT or len(data.objects.dataset) <= limit:
        return
    objects_by_image = np.bincount(data.objects.image + 1, minlength=len(data.image_ids) + 1)[1:]
    crowded = np.flatnonzero(objects_by_image > limit)
    if not crowded.size:
        return
    per_class = not (protocol.federated or protocol.class_agnostic)
    shape = len(crowded), len(data.categories) if per_class else 1
    crowded_index = np.full(len(data.image_ids), -1)
    crowded_index[crowded] = np.arange(len(crowded))

    def count(records: Records, is_counted: Array) -> Array:
        """Count records by crowded image and class."""
        image = crowded_index[records.image]
        groups = image * shape[1] + records.category if per_class else image
        groups = groups[is_counted & (image >= 0)]
        return np.bincount(groups, minlength=shape[0] * shape[1]).reshape(shape)

    objects = count(data.objects, inputs.objects.scored_ranges != 0)
    if objects.max(initial=0) <= limit:
        return
    detections = count(data.detections, data.detections.is_scored)
    hidden = np.maximum(np.minimum(objects, detections) - limit, 0)
    if hidden.any():
        worst = np.unravel_index(hidden.argmax(), shape)
        image = data.image_ids[int(crowded[worst[0]])]
        scope = " of one class" if per_class else ""
        yield Suspicion(
            f"{data.objects.dataset.source}: image {image!r} has {objects[worst]} objects{scope}, "
            f"but only {limit} detections are scored, which hides up to {hidden.sum()} objects in "
            "all. Raise max_detections (--max-detections; maxDets in COCOeval, and "
            "max_detection_thresholds in MeanAveragePrecision)"
        )
