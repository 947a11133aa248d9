"""Finding the images and the labels of a split of a YOLO dataset, by Ultralytics' rules."""

import os
from collections.abc import Iterator
from pathlib import Path

from boxscore._utils.errors import InputError, option
from boxscore._utils.files import PathLike, list_names, read_path_list, suffix_of
from boxscore._utils.images import PHOTO_SUFFIXES
from boxscore._utils.stems import composed
from boxscore.detection.formats.common.files import SPLIT_NAME, by_stem
from boxscore.detection.formats.yolo.folders import SPLITS, Description, Layout, swap_folder
from boxscore.detection.formats.yolo.moved_paths import moved_paths

_VALIDATION_KEYS = ("val", "validation", "valid")


def split_layout(description: Description, split: str | None, root: PathLike | None) -> Layout:
    """List the images of a split, and the label files of those that have one."""
    split = split or description.default_split()
    roots = _roots(description, root)
    entries = _split_entries(description, split)
    locations = {_locate(entry, roots, description.file) for entry in entries}
    paths = [image for location in sorted(locations) for image in _images_at(location, roots)]
    return _layout(paths, f"{description.file}: the split {split!r}")


def list_layout(list_file: PathLike, root: PathLike | None) -> Layout:
    """Do the same for a text file with the path of an image on each line."""
    roots = [] if root is None else [Path(root).absolute()]
    return _layout(list(_images_at(Path(os.path.abspath(list_file)), roots)), f"{list_file}:")


def _layout(paths: list[str], subject: str) -> Layout:
    """Find the labels of images. `subject` begins a message."""
    if not paths:
        raise InputError(f"{subject} has no images")
    # Stems start at the deepest folder that holds all the images.
    folders = sorted({path.rpartition("/")[0] for path in paths})
    top = Path(os.path.commonpath(folders))
    top_length = len(os.path.join(top, ""))
    images = by_stem(top, [path[top_length:] for path in paths])

    labels = {}
    for folder in folders:
        prefix = composed(f"{folder}/"[top_length:])
        for stem, path in _labels_for(Path(folder)).items():
            if prefix + stem in images:
                labels[prefix + stem] = path
    if not labels:
        expected = swap_folder(top, "images", "labels")
        raise InputError(f"{subject} has no image with a label file in {expected}")
    if not os.path.exists(paths[0]):  # An export may list its images without holding them.
        return Layout(labels, {}, list(images))
    return Layout(labels, images)


def _labels_for(images: Path) -> dict[str, str]:
    """Return the label files for a folder of images, by stem.

    Ultralytics keeps them in `labels`, beside the folder or the target of its link. Darknet also
    looks beside `JPEGImages`, and among the images.
    """
    candidates = [
        swap_folder(folder, name, "labels")
        for name in ("images", "JPEGImages")
        for folder in (images, images.resolve())
        if name in folder.parts
    ]
    for folder in filter(Path.is_dir, [*candidates, images]):
        if names := list_names(folder, [".txt"]):
            return by_stem(folder, names)
    return {}


def _split_entries(description: Description, split: str) -> list[str]:
    """Return the folders, images or lists of images that make up a split."""
    keys = [split, *_VALIDATION_KEYS] if split in _VALIDATION_KEYS else [split]
    entries = next(filter(None, map(description.content.get, keys)), None)
    if not isinstance(entries, list):
        entries = [entries]
    if not all(entry and isinstance(entry, str) for entry in entries):
        present = ", ".join(name for name in SPLITS if name in description.content) or "none"
        raise InputError(
            f"{description.file}: gives no path for the split {split!r}. Those that "
            f"{option('split')} can choose are: {present}"
        )
    return list(dict.fromkeys(entries))


def _roots(description: Description, root: PathLike | None) -> list[Path]:
    """Return the folders that may be the dataset's root, the likeliest first."""
    if root is not None:
        return [Path(root).absolute()]
    here = description.file.absolute().parent
    homes = [here, description.file.resolve().parent]
    written = description.content.get("path")
    if not isinstance(written, str):
        return homes
    written = os.path.expanduser(written.replace("\\", "/"))
    # Ultralytics downloads to a folder named datasets, and takes a relative path from there.
    downloads = [base / "datasets" for base in (here, Path.cwd(), here.parent)]
    roots = [base / written for base in (here, Path.cwd(), here.parent, *downloads)]
    # The path often names a folder on the machine where the dataset was made.
    roots += [*homes, *moved_paths(written, here), *moved_paths(written, downloads[0])]
    return [root for root in dict.fromkeys(roots) if os.path.isdir(root)]


def _locate(entry: str, roots: list[Path], file: Path) -> Path:
    """Find an entry of a split as it is written, or else by the end of its path."""
    entry = entry.replace("\\", "/")
    # Roboflow writes ../valid/images for a folder that lies beside the file.
    candidates = [root / form for root in roots for form in (entry, entry.removeprefix("../"))]
    candidates += [path for root in roots for path in moved_paths(entry, root)]
    for candidate in filter(os.path.exists, candidates):
        return Path(_absolute(candidate))
    raise InputError(
        f"{file}: cannot find {entry!r}, which would be {os.path.abspath(candidates[0])}. Give the "
        f"dataset's folder with {option('root')}"
    )


def _absolute(path: Path) -> str:
    """Make a path absolute, keeping its links unless `..` leads out of one."""
    plain = os.path.abspath(path)
    is_same = os.path.realpath(plain) == os.path.realpath(path)
    return (plain if is_same else os.path.realpath(path)).replace(os.sep, "/")


def _images_at(location: Path, roots: list[Path]) -> Iterator[str]:
    """Yield an image, or those in a folder or a list, as absolute paths with slashes."""
    if location.is_dir():
        for name in list_names(location, PHOTO_SUFFIXES, nested=True):
            yield f"{location.as_posix()}/{name}"
    elif suffix_of(location) in PHOTO_SUFFIXES:
        yield location.as_posix()
    else:
        yield from _listed_images(location, roots)


def _listed_images(list_file: Path, roots: list[Path]) -> list[str]:
    """Find the images of a list. Either all of them must exist, or none."""
    lines = {number: name for number, name in enumerate(read_path_list(list_file), 1) if name}
    names_by_folder: dict[str, list[str]] = {}
    for name in lines.values():
        names_by_folder.setdefault(os.path.dirname(name), []).append(os.path.basename(name))
    folders = {
        folder: _find_folder(folder, names, [list_file.parent, *roots])
        for folder, names in names_by_folder.items()
    }
    paths = {
        number: f"{folders[os.path.dirname(name)]}/{os.path.basename(name)}"
        for number, name in lines.items()
    }
    absent = {number for number, path in paths.items() if not os.path.isfile(path)}
    for number, name in lines.items():
        is_lost = folders[os.path.dirname(name)] is None or len(absent) < len(lines)
        if (number in absent and is_lost) or suffix_of(name) not in PHOTO_SUFFIXES:
            raise InputError(
                f"{list_file}: line {number}: there is no image {name[:200]!r}. If the dataset is "
                f"elsewhere, give its folder with {option('root')}"
            )
    return list(paths.values())


def _find_folder(written: str, names: list[str], roots: list[Path]) -> str | None:
    """Find the folder that holds some of these images or, failing that, some of their labels."""
    candidates = [roots[0] / written, Path(written)]
    candidates += [path for root in roots for path in moved_paths(written, root)]
    if not any(map(SPLIT_NAME.fullmatch, written.split("/"))):
        candidates += roots
    candidates = list(dict.fromkeys(candidates))
    for folder in filter(os.path.isdir, candidates):
        if any(os.path.isfile(folder / name) for name in names):
            return _absolute(folder)
    stems = {composed(name.rpartition(".")[0]) for name in names}
    for folder in candidates:
        if not stems.isdisjoint(_labels_for(folder)):
            return _absolute(folder)
    return None
