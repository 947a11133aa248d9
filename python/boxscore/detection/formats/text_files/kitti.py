"""KITTI's object labels: a file for each image, of which the 2D boxes are read."""

from pathlib import Path

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_files
from boxscore.detection.data.columns import Ids
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common import files as folders
from boxscore.detection.formats.common.images import describe_images
from boxscore.detection.formats.common.labels import annotation_columns, corner_boxes
from boxscore.detection.formats.common.lines import FileOrigin, read_lines
from boxscore.detection.formats.common.names import as_categories, named_classes, read_names

FIELDS = 14
"""The numbers after the class: truncation, occlusion, an angle, the 2D box, and the 3D box."""
MAX_REGIONS = 1 << 22
_BOX = slice(3, 7)


def read_kitti(
    path: PathLike, *, split: PathLike | None = None, names: Names | None = None
) -> Dataset:
    """Read the 2D boxes of KITTI labels, or of results, which have a score after each line.

    Args:
        path: A folder of label files, one with `label_2` or `*/label_2` in it, or one such file.
        split: A name in the dataset's `ImageSets`, such as "val", or a file with a stem on each
            line. By default, all images are read.
        names: The list of classes, which also gives them numbers.

    Returns:
        The objects or detections. A `DontCare` region is a crowd of every class, so that
        detections inside it are ignored.

    Raises:
        InputError: If there are no such files, or if a line is malformed.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "000001.txt").write_text("Car 0 0 0 20 20 50 60 0 0 0 0 0 0 0")
    ...     len(read_kitti(folder))
    1
    """
    root = find_root(path)
    folder = folders.enter_subfolder(root or path, "label_2" if root else "labels", ".txt")
    files = folders.label_files(folder, ".txt")
    folders.require_files(files, path, "text files")
    if split is None:
        folders.check_one_split(files, folder)
    stems = list(files) if split is None else folders.read_split(_split_file(split, folder), files)
    files = {stem: files[stem] for stem in stems if stem in files}

    records = read_lines(path, files.values()).named_records(FIELDS)
    has_scores = len(records.lengths) > 0 and records.lengths[0] == FIELDS + 1
    layout = f"a class, {FIELDS} numbers and {'a' if has_scores else 'no'} score, as KITTI has"
    records.raise_if_any(records.has_number_in_label(), f"expected {layout}")
    values = records.rows(FIELDS + has_scores, layout)
    # CVAT gives ground truth the score 1. In results, a DontCare is a detection of no class.
    are_results = bool(np.any(values[:, FIELDS:] != 1))
    rows, classes, is_region = _spread_regions(records.labels, are_results, path)
    columns = corner_boxes(values[rows, _BOX])
    columns["iscrowd"] = columns["ignore"] = is_region.astype(float)
    if has_scores:
        columns["score"] = values[rows, FIELDS]

    lines, class_names = records.origin, read_names(names)
    origin = FileOrigin(lines.source, "line", lines.paths, lines.files[rows], lines.positions[rows])
    annotations = annotation_columns(origin, files, named_classes(classes, class_names), columns)
    return Dataset(
        annotations, describe_images(path, stems, {}, None), as_categories(class_names), "kitti"
    )


def find_root(path: PathLike) -> PathLike | None:
    """Return the folder that holds `label_2`: `path`, or one in it such as KITTI's `training`."""
    if folders.subfolder(path, "label_2"):
        return path
    found = sorted(Path(path).glob("*/label_2"))
    if not found or any(map(folders.holds_labels, list_files(path, [".txt"]))):
        return None
    if len(found) > 1:
        raise InputError(f"{path}: holds both {found[0]} and {found[1]}. Give one")
    return found[0].parent


def _split_file(split: PathLike, folder: PathLike) -> PathLike:
    """Return the list of a split. `ImageSets` lies beside `label_2`, or beside `training`."""
    lists = (above / "ImageSets" / f"{split}.txt" for above in Path(folder).absolute().parents[:2])
    return next(filter(Path.is_file, lists), split)


def _spread_regions(labels: Ids, are_results: bool, path: PathLike) -> tuple[Array, Ids, Array]:
    """Repeat each DontCare row for every class. Return the rows, their classes, and which are."""
    is_class = np.array([str(label).lower() != "dontcare" for label in labels.values], bool)
    classes = [label for label, keep in zip(labels.values, is_class, strict=True) if keep]
    objects = np.flatnonzero(is_class[labels.codes])
    regions = np.flatnonzero(~is_class[labels.codes] & (not are_results))
    if len(regions) * len(classes) > MAX_REGIONS:
        raise InputError(f"{path}: DontCare regions times classes are more than {MAX_REGIONS:,}")
    rows = np.concatenate([objects, regions.repeat(len(classes))])
    object_codes = (np.cumsum(is_class) - 1)[labels.codes[objects]]
    codes = np.concatenate([object_codes, np.tile(np.arange(len(classes)), len(regions))])
    return rows, Ids(codes.astype(np.int32), classes), np.arange(len(rows)) >= len(objects)
