"""Where a YOLO dataset keeps its images and labels, by Ultralytics' rules."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from boxscore._utils.class_names import number_names
from boxscore._utils.errors import InputError, option, warn
from boxscore._utils.files import PathLike, list_files, list_names, read_path_list, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore._utils.yaml_files import YAML_SUFFIXES, read_yaml
from boxscore.detection.data.file_names import composed
from boxscore.detection.formats.files import (
    by_stem,
    check_one_split,
    is_number,
    label_files,
    require_files,
)
from boxscore.detection.formats.images import find_images
from boxscore.detection.formats.nearby import may_describe_dataset
from boxscore.detection.formats.yolo_shapes import parse_kpt_shape

_SPLITS = ("train", "val", "validation", "test", "minival")
_YAML_NULLS = ("", "~", "null", "Null", "NULL", "None")


class Layout(NamedTuple):
    """The paths of label files and of images, each by stem."""

    labels: dict[str, str]
    images: dict[str, str]


class Description(NamedTuple):
    """A `data.yaml`. Every scalar in `content` is text, and keys without a value are left out."""

    file: Path
    content: dict[str, Any]

    @classmethod
    def read(cls, file: Path) -> "Description":
        items = read_yaml(file).items()
        return cls(file, {key: value for key, value in items if value and value not in _YAML_NULLS})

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
        return Description.read(Path(path)) if suffix_of(path) in YAML_SUFFIXES else None
    descriptions = []
    for file in filter(may_describe_dataset, list_files(path, YAML_SUFFIXES)):
        description = Description.read(file)
        keys = description.content.keys()
        if keys & _SPLITS and keys & {"names", "nc"}:
            descriptions.append(description)
    if len(descriptions) > 1:
        first, second = (description.file.name for description in descriptions[:2])
        raise InputError(f"{path}: holds both {first} and {second}. Give one")
    return descriptions[0] if descriptions else None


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
    for candidate in _swap_folder(folder.absolute(), "labels", "images"), folder:
        if candidate.is_dir():
            images = by_stem(candidate, list_names(candidate, PHOTO_SUFFIXES, nested=True))
            if images.keys() & labels.keys():
                return Layout(labels, images)
    return Layout(labels, {})


def split_layout(description: Description, split: str | None) -> Layout:
    """List the images of a split, and the label files of those that have one."""
    file, content = description
    if split is None:
        split = "validation" if "validation" in content and "val" not in content else "val"
    locations = {_locate(entry, description) for entry in _split_entries(description, split)}
    paths = [image for location in sorted(locations) for image in _images_at(location)]
    if not paths:
        raise InputError(f"{file}: the split {split!r} has no images")

    # Stems start at the deepest folder that holds all the images.
    folders = sorted({path.rpartition("/")[0] for path in paths})
    root = Path(os.path.commonpath(folders))
    root_length = len(os.path.join(root, ""))
    images = by_stem(root, [path[root_length:] for path in paths])

    labels = {}
    for folder in folders:
        label_folder = _swap_folder(Path(folder), "images", "labels")
        if not label_folder.is_dir():
            continue
        prefix = composed(f"{folder}/"[root_length:])
        for stem, path in by_stem(label_folder, list_names(label_folder, [".txt"])).items():
            if prefix + stem in images:
                labels[prefix + stem] = path
    if not labels:
        expected = _swap_folder(root, "images", "labels")
        raise InputError(f"{file}: no image of the split {split!r} has a label file in {expected}")
    return Layout(labels, images)


def _split_entries(description: Description, split: str) -> list[str]:
    """Return the folders or lists of images that make up a split."""
    entries = description.content.get(split)
    if not isinstance(entries, list):
        entries = [entries]
    if not all(entry and isinstance(entry, str) for entry in entries):
        present = ", ".join(name for name in _SPLITS if name in description.content) or "none"
        raise InputError(
            f"{description.file}: gives no path for the split {split!r}. Those that "
            f"{option('split')} can choose are: {present}"
        )
    return list(dict.fromkeys(entries))


def _locate(entry: str, description: Description) -> Path:
    """Find an entry of a split, under the key `path` or else beside the file.

    `path` often names a folder on the machine where the dataset was made.
    """
    entry = entry.replace("\\", "/")
    here = description.file.absolute().parent
    roots = [here]
    if isinstance(root := description.content.get("path"), str):
        root = root.replace("\\", "/")
        roots = [here / root, Path(root), here.parent / root, here]
    # Roboflow writes ../valid/images for a folder that lies beside the file.
    candidates = [base / form for base in roots for form in (entry, entry.removeprefix("../"))]
    for candidate in candidates:
        if os.path.exists(candidate):
            return Path(os.path.abspath(candidate))
    expected = os.path.abspath(candidates[0])
    raise InputError(f"{description.file}: cannot find {entry!r}, which would be {expected}")


def _images_at(location: Path) -> Iterator[str]:
    """Yield the images in a folder, or in a text file's list, as absolute paths with slashes."""
    if location.is_dir():
        for name in list_names(location, PHOTO_SUFFIXES, nested=True):
            yield f"{location.as_posix()}/{name}"
        return
    for number, name in enumerate(read_path_list(location), 1):
        if not name:
            continue
        image = next(filter(os.path.isfile, [os.path.join(location.parent, name), name]), None)
        if image is None or suffix_of(image) not in PHOTO_SUFFIXES:
            raise InputError(f"{location}: line {number}: there is no image {name[:200]!r}")
        yield os.path.abspath(image).replace(os.sep, "/")


def _swap_folder(path: Path, old: str, new: str) -> Path:
    """Replace the last part of `path` that is `old`, as Ultralytics does to find labels."""
    parts = list(path.parts)
    for index in reversed(range(len(parts))):
        if parts[index] == old:
            parts[index] = new
            break
    return Path(*parts)
