"""YOLO: normalised boxes, polygons, oriented boxes and poses, and Ultralytics' predictions.json."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike
from boxscore.boxes.formats import convert_boxes
from boxscore.detection.data.columns import POLYGONS, Ids, Lists, Masks
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco import read_coco
from boxscore.detection.formats.files import is_number, option, suffix_of
from boxscore.detection.formats.images import Size, describe_images
from boxscore.detection.formats.labels import annotation_table, are_fractions, boxes_around
from boxscore.detection.formats.names import (
    Names,
    as_categories,
    names_in_yaml,
    names_within,
    numbered_classes,
    read_names,
)
from boxscore.detection.formats.records import Records, read_lines
from boxscore.detection.formats.yolo_folders import (
    find_description,
    folder_layout,
    labels_folder,
    split_layout,
)

MAX_KEYPOINTS = 65536

_LINES_TRIED = 1000
_RECTANGLE = [0, 1, 2, 1, 2, 3, 0, 3]
"""The four corners of a box, from x1, y1, x2 and y2."""


def read_yolo(
    path: PathLike,
    *,
    split: str | None = None,
    names: Names | None = None,
    image_folder: PathLike | None = None,
    image_size: Size | None = None,
    kpt_shape: tuple[int, int] | None = None,
) -> Dataset:
    """Read YOLO labels or predictions, whose lines are `class cx cy w h [score]` or polygons.

    Args:
        path: A `data.yaml` or the folder that holds it, a folder of labels or predictions, or
            Ultralytics' `predictions.json`.
        split: The split of a `data.yaml`; by default "val".
        names: The names of the classes, where there is no `data.yaml` to give them; by default
            those of the folder's `classes.txt`.
        image_folder: The images of a folder of labels; by default those in its twin, `images`.
            Those without a label file have no objects.
        image_size: The width and height of every image, in place of those in their headers.
        kpt_shape: For poses without a `data.yaml`: the points, and the numbers (2 or 3) of each.
    """
    sigmas = None
    if found := find_description(path):
        file, description = found
        labels, images = split_layout(file, description, split)
        listed = _own_names(file, description) or read_names(names)
        kpt_shape = description.get("kpt_shape") or kpt_shape
        sigmas = _read_sigmas(file, description)
    elif split is not None:
        raise InputError(f"{path}: {option('split')} needs a data.yaml")
    elif os.path.isdir(path) or suffix_of(path) == ".txt":
        labels, images = folder_layout(path, image_folder)
        listed = read_names(names) or names_within(labels_folder(path)) or names_within(path)
    else:
        return replace(read_coco(path, names=names), format="ultralytics")

    records = read_lines(path, labels.values()).records(0, 1)
    columns = _boxes_and_polygons(records) if kpt_shape is None else _poses(records, kpt_shape)
    return Dataset(
        annotation_table(records.origin, labels, _classes(records), columns),
        describe_images(path, labels, images, image_size),
        as_categories(listed),
        "yolo",
        normalized=True,
        omits_backgrounds=not images,
        sigmas=sigmas,
    )


def _read_sigmas(file: Path, description: dict[str, Any]) -> tuple[float, ...] | None:
    sigmas = description.get("kpt_oks_sigmas")
    if sigmas in (None, "", "null", "~", []):
        return None
    if isinstance(sigmas, list) and all(is_number(str(sigma)) for sigma in sigmas):
        return tuple(map(float, sigmas))
    raise InputError(f"{file}: kpt_oks_sigmas must be a list of numbers, one for each keypoint")


def _own_names(file: Path, description: dict[str, Any]) -> dict[int, str]:
    names = names_in_yaml(file, description) if description.get("names") else {}
    count = description.get("nc")
    if names and isinstance(count, str) and is_number(count) and float(count) != len(names):
        raise InputError(f"{file}: nc is {count}, but there are {len(names)} names")
    return names


def _classes(records: Records) -> Ids:
    words = map(str, records.labels.values)
    is_wrong = [not (is_number(word) and 0 <= float(word) < 2**31) for word in words]
    records.refuse(
        records.labels.look_up(is_wrong),
        "a YOLO line begins with the number of a class, from 0. For plain text, use read_text "
        "(--box-format)",
    )
    classes = numbered_classes(records)
    assert classes is not None
    return classes


def _take_scores(records: Records, has_score: Array) -> tuple[Records, dict[str, Any]]:
    """Part the scores, which come last, from the coordinates."""
    if not has_score.any():
        return records, {}
    is_usual = has_score.mean() > 0.5
    records.refuse(
        has_score != is_usual,
        f"by its count of numbers, this line has {'no' if is_usual else 'a'} score, unlike most",
    )
    last = np.cumsum(records.lengths) - 1
    scores = records.values[last]
    records.refuse(
        (scores < 0) | (scores > 1),
        "the last number of a YOLO prediction is its score, from 0 to 1. For plain text, use "
        f"read_text (--box-format); for poses, give {option('kpt_shape')}",
    )
    rest = records._replace(values=np.delete(records.values, last), lengths=records.lengths - 1)
    return rest, {"score": scores}


def _check_fractions(records: Records, is_coordinate: Array | bool = True) -> None:
    records.refuse_numbers(
        ~are_fractions(records.values) & is_coordinate,
        "YOLO's coordinates run from 0 to 1. For pixels, use read_text (--box-format); for poses, "
        f"give {option('kpt_shape')}",
    )


def _boxes_and_polygons(records: Records) -> dict[str, Any]:
    records.refuse(
        records.lengths < 4,
        "expected a class, then cx cy width height or the points of a polygon, then a score or "
        "none, with spaces between them",
    )
    if _are_poses(records):
        raise InputError(
            f"{records.origin.source}: the lines look like poses, a box and then points in it, "
            f"rather than polygons. Give {option('kpt_shape')}"
        )
    records, columns = _take_scores(records, records.lengths % 2 == 1)
    _check_fractions(records)
    starts, is_box = np.cumsum(records.lengths) - records.lengths, records.lengths == 4
    if is_box.all():
        _warn_if_outside(records)
        return {**columns, "bbox": _from_centres(records.values.reshape(-1, 4))}

    boxes = convert_boxes(boxes_around(records.values.reshape(-1, 2), starts // 2), "xyxy", "xywh")
    centred = records.values[starts[is_box, None] + np.arange(4)]
    boxes[is_box] = convert_boxes(centred, "cxcywh", "xywh")
    rectangles = convert_boxes(centred, "cxcywh", "xyxy")[:, _RECTANGLE]
    masks = _polygons(records, is_box, rectangles)
    return {**columns, "bbox": Lists.from_rows(boxes), "segmentation": masks}


def _warn_if_outside(records: Records) -> None:
    """Numbers in another order are fractions too, but many such boxes leave the image."""
    boxes = records.values.reshape(-1, 4)[:_LINES_TRIED]
    is_outside = (abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 > 0.6).any(axis=1)
    if len(boxes) >= 10 and is_outside.mean() > 0.25:
        warn(
            f"{records.origin.source}: read as `class cx cy width height [score]`, "
            f"{is_outside.mean():.0%} of the boxes reach well outside their image. For another "
            "order, use read_text (--box-format)"
        )


def _are_poses(records: Records) -> bool:
    """Read as a polygon, a pose has its width and height as one corner, far from all the others."""
    length = records.lengths.max(initial=0)
    if length < 12 or np.any(records.lengths != length):
        return False
    rows = records.values.reshape(-1, length)[:_LINES_TRIED]
    centres, sizes = rows[:, None, :2], rows[:, None, 2:4]

    def are_inside(points: Floats) -> Array:
        is_near: Array = np.all(abs(points - centres) <= 0.6 * sizes, axis=2)
        is_unlabelled: Array = np.all(points <= 0, axis=2)
        return np.all(is_near | is_unlabelled, axis=1)

    readings = (np.dstack([rows[:, 4:-1:depth], rows[:, 5::depth]]) for depth in (2, 3))
    return any(np.mean(are_inside(points) & ~are_inside(sizes)) > 0.25 for points in readings)


def _from_centres(boxes_cxcywh: Floats) -> Lists:
    return Lists.from_rows(convert_boxes(boxes_cxcywh, "cxcywh", "xywh"))


def _polygons(records: Records, is_box: Array, rectangles: Floats) -> Masks:
    """Each line as a polygon of one part: its length, and then its coordinates."""
    lengths = np.where(is_box, 8, records.lengths)
    coordinates = np.empty(lengths.sum())
    of_box = np.repeat(is_box, lengths)
    coordinates[of_box] = rectangles.reshape(-1)
    coordinates[~of_box] = records.values[np.repeat(~is_box, records.lengths)]
    numbers = np.insert(coordinates, np.cumsum(lengths) - lengths, lengths)
    entries = np.zeros((len(lengths), 5), np.int64)
    entries[:, 0], entries[:, 4] = POLYGONS, np.cumsum(lengths + 1)
    entries[:, 3] = entries[:, 4] - lengths - 1
    return Masks(entries, numbers, np.empty(0, np.uint8))


def _poses(records: Records, kpt_shape: Any) -> dict[str, Any]:
    count, depth = _checked_shape(kpt_shape, records.origin.source)
    width = 4 + count * depth
    records, columns = _take_scores(records, records.lengths == width + 1)
    rows = records.rows(width, f"a class, a box and {count} points of {depth} numbers")
    is_coordinate = np.r_[[True] * 4, np.arange(count * depth) % depth < 2]
    _check_fractions(records, np.tile(is_coordinate, len(rows)))
    points = rows[:, 4:].reshape(len(rows), count, depth)
    if depth == 2:  # Ultralytics takes a negative coordinate for a point without a label
        points = np.dstack([points, (points >= 0).all(axis=2)])
    keypoints = Lists.from_rows(points.reshape(len(rows), count * 3))
    return {**columns, "bbox": _from_centres(rows[:, :4]), "keypoints": keypoints}


def _checked_shape(kpt_shape: Any, source: str) -> tuple[int, int]:
    is_pair = isinstance(kpt_shape, list | tuple) and len(kpt_shape) == 2
    if is_pair and all(isinstance(n, int | str) and is_number(str(n)) for n in kpt_shape):
        count, depth = map(float, kpt_shape)
        if count.is_integer() and 1 <= count <= MAX_KEYPOINTS and depth in (2, 3):
            return int(count), int(depth)
    raise InputError(f"{source}: kpt_shape must be 1 to {MAX_KEYPOINTS} points, and then 2 or 3")
