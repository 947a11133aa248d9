"""Reading numpy's .npz files without trusting them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, with_progress

if TYPE_CHECKING:
    from zipfile import ZipFile

MEGABYTE = 10**6


@contextmanager
def open_npz(path: PathLike, *, progress: bool = False) -> Iterator[Mapping[str, Array]]:
    """Give a file's arrays by name, read on demand. An InputError in the block gains the path."""
    import zipfile  # slow to import

    with open(path, "rb") as stream:
        try:
            try:
                archive = zipfile.ZipFile(stream)
            except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
                raise InputError(
                    f"not an .npz file, as numpy.savez writes, or not a whole one: {error}"
                ) from None
            yield _Arrays(archive, progress)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class _Arrays(Mapping[str, Array]):
    """Unlike `numpy.load`, this allocates for the bytes that arrive, not the shape they claim."""

    def __init__(self, archive: "ZipFile", progress: bool) -> None:
        self._archive, self._progress = archive, progress
        self._names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        try:
            return self._read(name)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, zlib and numpy's parser each have their own kinds
            raise InputError(f"cannot read the array {name!r}: {error}") from None

    def _read(self, name: str) -> Array:
        with self._archive.open(f"{name}.npy") as stream:
            npy: Any = np.lib.format  # it has no type annotations
            is_short = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
            shape, is_fortran, dtype = read_header(stream)
            if dtype.hasobject:
                raise ValueError("it holds pickled Python objects, not numbers")
            size, data = math.prod(shape) * dtype.itemsize, bytearray()
            pieces = iter(lambda: stream.read(MEGABYTE), b"")
            for piece in with_progress(pieces, size // MEGABYTE + 1, "MB", show=self._progress):
                data += piece
        if len(data) != size:
            raise ValueError(f"it has {len(data)} bytes, which do not make {dtype} {shape}")
        return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")
