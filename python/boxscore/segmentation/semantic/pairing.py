"""Pair the label files of two folders by name."""

import os
import posixpath
from typing import TypeAlias

from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, list_names, suffix_of

LABEL_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".npy")

_Files: TypeAlias = dict[str, str]
"""Paths within a folder, by that path without the extension and the ending to leave out."""


def pair_files(
    truth_folder: PathLike, truth_suffix: str, pred_folder: PathLike, pred_suffix: str
) -> tuple[list[str], list[str]]:
    """Pair files by name alone or, if a name is used twice, by their paths within the folders.

    Returns:
        The paths of the true files within their folder, and those of their partners.
    """
    true_images, true_arrays = _list_label_files(truth_folder, truth_suffix)
    pred_images, pred_arrays = _list_label_files(pred_folder, pred_suffix)
    truth = _with_arrays(true_images, true_arrays, partners=pred_images | pred_arrays)
    pred = _with_arrays(pred_images, pred_arrays, partners=true_images | true_arrays)
    if len(_by_name(truth)) == len(truth) and len(_by_name(pred)) == len(pred):
        truth, pred = _by_name(truth), _by_name(pred)
    _check_partners(truth, truth_folder, pred, pred_folder)
    _check_partners(pred, pred_folder, truth, truth_folder)
    return list(truth.values()), [pred[key] for key in truth]


def _list_label_files(folder: PathLike, suffix: str) -> tuple[_Files, _Files]:
    """Return the images and the .npy files whose names end in `suffix`."""
    images: _Files = {}
    arrays: _Files = {}
    for name in list_names(folder, LABEL_SUFFIXES, nested=True):
        stem = name.rpartition(".")[0]
        if not stem.endswith(suffix):
            continue
        files = arrays if suffix_of(name) == ".npy" else images
        if (first := files.setdefault(stem.removesuffix(suffix), name)) != name:
            paths = os.path.join(folder, name), os.path.join(folder, first)
            raise InputError(f"{paths[0]} and {paths[1]} have the same name")
    if not images and not arrays:
        patterns = ", ".join(f"*{suffix}{extension}" for extension in LABEL_SUFFIXES)
        raise InputError(f"{folder} holds no label images ({patterns})")
    return images, arrays


def _with_arrays(images: _Files, arrays: _Files, partners: _Files) -> _Files:
    """Add the .npy files. Beside images they may be scores, so only those count that fill a gap."""
    if not images or not arrays:
        return images or arrays
    wanted = _by_name(partners).keys() - _by_name(images).keys()
    return images | {
        key: name
        for key, name in arrays.items()
        if key not in images and (key in partners or posixpath.basename(key) in wanted)
    }


def _by_name(files: _Files) -> _Files:
    return {posixpath.basename(key): name for key, name in files.items()}


def _check_partners(
    files: _Files, folder: PathLike, partners: _Files, partner_folder: PathLike
) -> None:
    unpaired = [name for key, name in files.items() if key not in partners]
    if unpaired:
        path = os.path.join(folder, unpaired[0])
        others = f", nor have {len(unpaired) - 1} more files" if len(unpaired) > 1 else ""
        raise InputError(f"{path} has no partner of its name in {partner_folder}{others}")
