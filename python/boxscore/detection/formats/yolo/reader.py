"""YOLO: folders of labels or predictions, `data.yaml`, and Ultralytics' `predictions.json`."""

import os
from dataclasses import replace
from pathlib import Path

from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, suffix_of
from boxscore._utils.yaml_files import YAML_SUFFIXES
from boxscore.detection.data.columns import Ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.coco.reader import read_coco
from boxscore.detection.formats.common.files import enter_subfolder, is_number, lists_images
from boxscore.detection.formats.common.images import Size, describe_images, find_images
from boxscore.detection.formats.common.labels import annotation_columns
from boxscore.detection.formats.common.lines import LabeledNumbers, read_lines
from boxscore.detection.formats.common.names import as_categories, numbered_classes, read_names
from boxscore.detection.formats.common.nearby import find_dataset_yaml, find_names
from boxscore.detection.formats.yolo.folders import (
    Description,
    find_description,
    folder_layout,
)
from boxscore.detection.formats.yolo.shapes import (
    fits_pose,
    parse_kpt_shape,
    read_boxes_and_polygons,
    read_poses,
)
from boxscore.detection.formats.yolo.splits import list_layout, split_layout


def read_yolo(
    path: PathLike,
    *,
    split: str | None = None,
    root: PathLike | None = None,
    names: Names | None = None,
    image_folder: PathLike | None = None,
    image_size: Size | None = None,
    kpt_shape: tuple[int, int] | None = None,
    track_ids: bool | None = None,
) -> Dataset:
    """Read YOLO labels or predictions, whose lines are `class cx cy w h [score]` or polygons.

    Args:
        path: A `data.yaml` or Darknet's `obj.data`, the folder that holds it, a list of images, a
            folder of labels or predictions, or Ultralytics' `predictions.json`. Files in subfolders
            count.
        split: The split of a `data.yaml`; by default "val".
        root: The folder in which the paths of its splits begin, in place of its `path`.
        names: The names of the classes, unless `path` is a `data.yaml` that gives them. By default
            they come from a file such as `classes.txt`, in the folder of labels or above it.
        image_folder: The images of a folder of labels; by default those in the matching folder
            `images`. An image without a label file has no objects.
        image_size: The width and height of every image, in place of those in their headers.
        kpt_shape: For poses without a `data.yaml`: the number of points, and 2 or 3 values each.
        track_ids: Whether a tracker's id follows the score. By default it does if one is above 1.

    Returns:
        The objects or detections. `evaluate` turns their coordinates into pixels.

    Raises:
        InputError: If the files cannot be found, or a line or the `data.yaml` is malformed.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "0007.txt").write_text("1 0.5 0.5 0.25 0.5")
    ...     _ = Path(folder, "classes.txt").write_text("cat\\ndog")
    ...     read_yolo(folder, image_size=(640, 480)).class_names()
    {0: 'cat', 1: 'dog'}
    """
    description = find_description(path)
    is_list = suffix_of(path) == ".txt" and os.path.isfile(path) and lists_images(path)
    if description or is_list:
        layout = split_layout(description, split, root) if description else list_layout(path, root)
        records = read_lines(path, layout.labels.values()).records(0, 1)
        classes = _read_classes(records)
        class_names = (description and description.class_names()) or read_names(names)
        class_names = class_names or find_names(description.file if description else path, classes)
        kpt_shape = (description and description.kpt_shape()) or kpt_shape
        if layout.listed:
            images = find_images(image_folder)
            layout = layout._replace(images={s: images[s] for s in layout.listed if s in images})
    elif split is not None or root is not None:
        raise InputError(
            f"{path}: {option('root' if split is None else 'split')} needs a data.yaml"
        )
    elif os.path.isdir(path) or suffix_of(path) == ".txt":
        folder = enter_subfolder(path, "labels", ".txt")
        layout = folder_layout(folder, image_folder)
        records = read_lines(path, layout.labels.values()).records(0, 1)
        classes = _read_classes(records)
        class_names = read_names(names) or find_names(folder, classes)
        description = _find_pose_description(folder, names, records)
        if description and kpt_shape is None:
            kpt_shape = description.kpt_shape()
    else:
        return replace(read_coco(path, names=names), format="ultralytics")

    if kpt_shape is None:
        shapes = read_boxes_and_polygons(records, track_ids)
    else:
        shapes = read_poses(records, parse_kpt_shape(kpt_shape, os.fspath(path)), track_ids)
    return Dataset(
        annotation_columns(records.origin, layout.labels, classes, shapes),
        describe_images(
            path, dict.fromkeys([*layout.labels, *layout.listed]), layout.images, image_size
        ),
        as_categories(class_names),
        "yolo",
        normalized=True,
        omits_backgrounds=not (layout.images or layout.listed),
        sigmas=description.sigmas() if description else None,
        image_folder=layout.image_folder(),
    )


def _read_classes(records: LabeledNumbers) -> Ids:
    words = map(str, records.labels.values)
    is_wrong = [not (is_number(word) and 0 <= float(word) < 2**31) for word in words]
    records.raise_if_any(
        records.labels.look_up(is_wrong),
        "a YOLO line begins with the number of a class, from 0. For plain text, use read_text "
        "(--box-format)",
    )
    classes = numbered_classes(records.labels, records.origin)
    assert classes is not None
    return classes


def _find_pose_description(
    folder: Path, names: Names | None, records: LabeledNumbers
) -> Description | None:
    """Find the `data.yaml` of a folder of poses: the file `names`, or that of the folder's dataset.

    It counts only if its `kpt_shape` fits every line, since it may describe other files.
    """
    if records.lengths.min(initial=6) < 6:  # too short for a box and a point
        return None
    file = None
    if isinstance(names, str | os.PathLike) and suffix_of(names) in YAML_SUFFIXES:
        file = Path(names)
    elif "labels" in folder.absolute().parts:
        file = find_dataset_yaml(folder)
    if file is None:
        return None
    description = Description.read(file)
    if (shape := description.kpt_shape()) is None:
        return None
    return description if fits_pose(records, *shape).all() else None
