"""Where a YOLO dataset keeps its images and labels, by Ultralytics' rules."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from boxscore._utils.class_names import number_names
from boxscore._utils.errors import InputError, warn
from boxscore._utils.files import PathLike, list_files, list_names, read_head, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore._utils.yaml_files import YAML_SUFFIXES, read_yaml
from boxscore.detection.formats.common.files import (
    by_stem,
    check_one_split,
    holds_labels,
    is_number,
    label_files,
    require_files,
)
from boxscore.detection.formats.common.images import find_images
from boxscore.detection.formats.common.nearby import may_describe_dataset
from boxscore.detection.formats.yolo.darknet_folders import read_data_file
from boxscore.detection.formats.yolo.shapes import parse_kpt_shape

SPLITS = ("train", "val", "valid", "validation", "test", "minival")
DARKNET_SUFFIX = ".data"
_YAML_NULLS = ("", "~", "null", "Null", "NULL", "None")


class Layout(NamedTuple):
    """The paths of label files and of images, each by stem."""

    labels: dict[str, str]
    images: dict[str, str]
    listed: Sequence[str] = ()
    """The stems of a split whose images are not there."""

    def image_folder(self) -> str | None:
        """Return the absolute path of the folder in which the stems of the images begin."""
        for stem, path in self.images.items():
            return str(Path(path).absolute().parents[stem.count("/")])
        return None


class Description(NamedTuple):
    """A `data.yaml` or Darknet's `obj.data`. Scalars are text, and those that are null left out."""

    file: Path
    content: dict[str, Any]

    @classmethod
    def read(cls, file: Path) -> "Description":
        if suffix_of(file) == DARKNET_SUFFIX:
            return cls(file, read_data_file(file))
        content = read_yaml(file)
        for key in content.keys() & SPLITS:
            if isinstance(content[key], list):
                content[key] = [entry for entry in content[key] if entry not in _YAML_NULLS]
        items = content.items()
        return cls(file, {key: value for key, value in items if value and value not in _YAML_NULLS})

    def default_split(self) -> str:
        """Return the split for validation. In Darknet's layout, CVAT calls its only split train."""
        splits = [name for name in SPLITS if name in self.content]
        return splits[0] if suffix_of(self.file) == DARKNET_SUFFIX and len(splits) == 1 else "val"

    def class_names(self) -> dict[int, str]:
        """Return `names` by class number, after checking it against the count `nc`."""
        if "names" not in self.content:
            return {}
        names = number_names(self.content["names"], f"{self.file}: names")
        count = self.content.get("nc")
        if isinstance(count, str) and is_number(count) and float(count) != len(names):
            raise InputError(f"{self.file}: nc is {count}, but there are {len(names)} names")
        return names

    def kpt_shape(self) -> tuple[int, int] | None:
        """Return the number of keypoints and of values for each, if the labels are poses."""
        if "kpt_shape" not in self.content:
            return None
        return parse_kpt_shape(self.content["kpt_shape"], str(self.file))

    def sigmas(self) -> tuple[float, ...] | None:
        """Return the OKS constant of each keypoint, if the file gives them."""
        sigmas = self.content.get("kpt_oks_sigmas")
        if sigmas is None:
            return None
        if isinstance(sigmas, list) and all(isinstance(s, str) and is_number(s) for s in sigmas):
            return tuple(map(float, sigmas))
        raise InputError(f"{self.file}: kpt_oks_sigmas must list a number for each keypoint")


def find_description(path: PathLike) -> Description | None:
    """Return the `data.yaml` that `path` is, or the one in it that gives splits and classes."""
    if not os.path.isdir(path):
        is_description = suffix_of(path) in (*YAML_SUFFIXES, DARKNET_SUFFIX)
        return Description.read(Path(path)) if is_description else None
    descriptions = []
    for file in filter(may_describe_dataset, list_files(path, YAML_SUFFIXES)):
        description = Description.read(file)
        keys = description.content.keys()
        if keys & SPLITS and keys & {"names", "nc"}:
            descriptions.append(description)
    descriptions = descriptions or _darknet_descriptions(path)
    if len(descriptions) > 1:
        first, second = (description.file.name for description in descriptions[:2])
        raise InputError(f"{path}: holds both {first} and {second}. Give one")
    return descriptions[0] if descriptions else None


def _darknet_descriptions(folder: PathLike) -> list[Description]:
    """Read the `.data` files that give splits, unless the folder itself holds the labels."""
    files = [file for file in list_files(folder, [DARKNET_SUFFIX]) if b"\0" not in read_head(file)]
    if not files or any(map(holds_labels, label_files(folder, ".txt", nested=False).values())):
        return []
    return [each for each in map(Description.read, files) if each.content.keys() & SPLITS]


def is_empty_labels_folder(folder: PathLike) -> bool:
    """Return whether this is what Ultralytics leaves when a model detects nothing."""
    return Path(folder).name == "labels" and os.path.isdir(folder) and not os.listdir(folder)


def folder_layout(folder: Path, image_folder: PathLike | None) -> Layout:
    """List a folder of labels and its images.

    The images are in `image_folder`, in the matching folder `images`, or among the labels.
    """
    labels = label_files(folder, ".txt")
    if is_empty_labels_folder(folder):
        warn(f"{folder}: the folder is empty, so there is nothing in any image")
    else:
        require_files(labels, folder, "label files")
    check_one_split(labels, folder)
    if image_folder is not None or not folder.is_dir():
        return Layout(labels, find_images(image_folder))
    twins = [
        swap_folder(each, "labels", "images") for each in (folder.absolute(), folder.resolve())
    ]
    for candidate in *dict.fromkeys(twins), folder:
        if candidate.is_dir():
            images = by_stem(candidate, list_names(candidate, PHOTO_SUFFIXES, nested=True))
            if images.keys() & labels.keys():
                return Layout(labels, images)
    return Layout(labels, {})


def swap_folder(path: Path, old: str, new: str) -> Path:
    """Replace the last part of `path` that is `old`, as Ultralytics does to find labels."""
    parts = list(path.parts)
    for index in reversed(range(len(parts))):
        if parts[index] == old:
            parts[index] = new
            break
    return Path(*parts)
