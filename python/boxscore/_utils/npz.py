"""Open an .npz file with `numpy.load`, and turn its failures into errors that name the file."""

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
            archive = np.load(stream, allow_pickle=False)
        except Exception:  # zipfile and numpy's parser each fail in many ways.
            archive = None
        if not isinstance(archive, np.lib.npyio.NpzFile):
            raise InputError(f"{path}: not an .npz file, as numpy.savez writes, or not a whole one")
        try:
            yield _CheckedArrays(archive)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class _CheckedArrays(Mapping[str, Array]):
    def __init__(self, archive: np.lib.npyio.NpzFile) -> None:
        self._archive = archive

    def __iter__(self) -> Iterator[str]:
        return iter(self._archive)

    def __len__(self) -> int:
        return len(self._archive)

    def __contains__(self, name: object) -> bool:
        return name in self._archive.files

    def __getitem__(self, name: str) -> Array:
        try:
            _check_size(self._archive.zip, f"{name}.npy")
            return self._archive[name]
        except Exception as error:
            raise InputError(f"cannot read the array {name!r}: {error}") from None


def _check_size(archive: zipfile.ZipFile, member: str) -> None:
    """Compare an array's header with its size, since numpy allocates whatever a header claims."""
    npy: Any = np.lib.format  # It has no type annotations.
    with archive.open(member) as stream:
        is_version_1 = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        size = archive.getinfo(member).file_size - stream.tell()
    if not dtype.hasobject and size != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"it has {size} bytes, which do not make {dtype} {shape}")
