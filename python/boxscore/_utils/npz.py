"""Read the arrays of an .npz file, and turn its failures into errors that name the file."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike


@contextmanager
def open_npz(path: PathLike) -> Iterator[Mapping[str, Array]]:
    """Give a file's arrays by name, read on demand. An InputError in the block gains the path."""
    with open(path, "rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except Exception:  # zipfile fails in many ways.
            raise InputError(
                f"{path}: not an .npz file, as numpy.savez writes, or not a whole one"
            ) from None
        try:
            yield CheckedArrays(archive)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class CheckedArrays(Mapping[str, Array]):
    """The .npy members of a ZIP file, by name. One that cannot be read raises InputError."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = dict.fromkeys(name.removesuffix(".npy") for name in archive.namelist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Array:
        try:
            return _read_array(self._archive, f"{name}.npy")
        except Exception as error:  # zipfile and numpy's parser each fail in many ways.
            raise InputError(f"cannot read the array {name!r}: {error}") from None


def _read_array(archive: zipfile.ZipFile, member: str) -> Array:
    """Read an array, after comparing its header with its size: numpy allocates whatever it says."""
    npy: Any = np.lib.format  # It has no type annotations.
    with archive.open(member) as stream:
        is_version_1 = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        size = archive.getinfo(member).file_size - stream.tell()
    if not dtype.hasobject and size != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"it has {size} bytes, which do not make {dtype} {shape}")
    with archive.open(member) as stream:
        return npy.read_array(stream, allow_pickle=False)
