"""Pascal VOC: an XML file for each image, or the devkit's results with a file for each class."""

import os
import re
from dataclasses import replace
from pathlib import Path

from boxscore._utils.class_names import Names
from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, list_names, suffix_of
from boxscore.detection.data.dataset import Dataset
from boxscore.detection.formats.common.files import (
    check_one_split,
    enter_subfolder,
    label_files,
    read_split,
    read_stems,
    require_files,
    subfolder,
)
from boxscore.detection.formats.common.images import (
    find_images,
    with_backgrounds,
    with_nearby_backgrounds,
)
from boxscore.detection.formats.common.labels import read_class_files
from boxscore.detection.formats.common.names import read_names
from boxscore.detection.formats.voc.annotations import read_annotations

RESULT_FILE = re.compile(r"(?:.*?_)??det_[^_]+_(.+)")
"""The stem of a file of results, such as comp4_det_test_cat. The group is the class."""

_USUAL_SPLITS = ("train", "val", "trainval", "test")


def read_voc(
    path: PathLike,
    *,
    split: PathLike | None = None,
    names: Names | None = None,
    image_folder: PathLike | None = None,
) -> Dataset:
    """Read Pascal VOC annotations or results.

    Args:
        path: A folder of XML files, a folder such as VOC2012 that holds `Annotations`, or a folder
            of result files such as `comp4_det_test_cat.txt` or `cat.txt`; or one such file. Files
            in subfolders count.
        split: The XML files to read: a name in `ImageSets/Main`, such as "val", a file with a stem
            on each line, or "all". An image that it lists without an XML file has no objects.
        names: The list of classes, which also gives them numbers.
        image_folder: The images. Without a split, one that has no XML file has no objects. By
            default they are those in `JPEGImages` or among the XML files, with a warning if any
            has no XML file.

    Returns:
        The objects or detections. The id of an image is the stem of its file.

    Raises:
        InputError: If there are no such files, if one is malformed, or if the folder holds several
            splits and none is chosen.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "comp4_det_val_cat.txt").write_text("000139 0.9 10 10 40 30")
    ...     len(read_voc(folder))
    1
    """
    if holds_annotations(path):
        folder = enter_subfolder(path, "Annotations", ".xml")
        files = label_files(folder, ".xml")
        stems = _choose_split(files, folder, split)
        if stems is not None:
            files = {stem: files[stem] for stem in stems if stem in files}
        dataset = read_annotations(path, files, read_names(names))
        if dataset.images is None or stems == list(files):
            return dataset
        usual_folder = _usual_image_folder(folder)
        if stems is None and image_folder is None:
            return replace(dataset, images=with_nearby_backgrounds(dataset.images, usual_folder))
        images = find_images(image_folder, default=usual_folder)
        return replace(dataset, images=with_backgrounds(dataset.images, images, stems))

    folder = enter_subfolder(path, "Annotations", ".txt")
    files = label_files(folder, ".txt")
    require_files(files, folder, "XML files or result files")
    return read_class_files(path, files, RESULT_FILE, 4, read_names(names), "voc")


def holds_annotations(path: PathLike) -> bool:
    """Return whether a path stands for XML files, and not for text files."""
    if not os.path.isdir(path):
        return suffix_of(path) != ".txt"
    if annotations := subfolder(path, "Annotations"):
        return bool(list_names(annotations, [".xml"], nested=True))
    if list_names(path, [".xml"]):
        return True
    if subfolder(path, "labels") or subfolder(path, "labelTxt"):
        return False
    return not label_files(path, ".txt", nested=False) and bool(label_files(path, ".xml"))


def _choose_split(files: dict[str, str], folder: Path, split: PathLike | None) -> list[str] | None:
    """Return the stems of a split of the XML files in `folder`, or None for all."""
    if split == "all":
        return None
    if split is None:
        _check_needs_no_split(files, folder)
        return None
    lists = _lists_folder(folder)
    split_file = lists / f"{split}.txt"
    if not split_file.is_file():
        if not os.path.exists(split):
            raise InputError(f"split must be a file or name one in {lists}, got {str(split)!r}")
        split_file = Path(split)
    return read_split(split_file, files)


def _check_needs_no_split(files: dict[str, str], folder: Path) -> None:
    """Raise InputError if scoring all the files would mix a dataset's splits."""
    check_one_split(files, folder)
    # The devkit's `Annotations` may be the folder itself, or lie below it as in VOCdevkit/VOC2007.
    subfolders = {stem.rpartition("/")[0] for stem in files}
    for relative in sorted({"", *subfolders}):
        annotations = Path(os.path.abspath(folder / relative))
        if annotations.name.lower() != "annotations":
            continue
        lists = [_lists_folder(annotations) / f"{name}.txt" for name in _USUAL_SPLITS]
        lists = [file for file in lists if file.is_file()]
        stems = label_files(annotations, ".xml").keys() if relative else files.keys()
        if any(stems - read_stems(file, stems) for file in lists):
            advice = f"Give {annotations.parent}, and choose" if relative else "Choose"
            raise InputError(
                f"{folder}: holds the images of several splits. {advice} one with "
                f"{option('split')}: {', '.join(file.stem for file in lists)} or all"
            )


def _lists_folder(annotations: Path) -> Path:
    return Path(os.path.abspath(annotations)).parent / "ImageSets" / "Main"


def _usual_image_folder(annotations: Path) -> Path | None:
    if annotations.name.lower() != "annotations":
        return annotations
    return subfolder(Path(os.path.abspath(annotations)).parent, "JPEGImages")
