"""The container of a saved result: a ZIP file that holds one JSON document and some arrays.

It is a stored format, which docs/saved-results.md describes. Each kind of result chooses its own
fields and arrays. A field may be added if readers have a default for files that lack it. Any other
change needs a new `VERSION`, and the older ones must stay readable.
"""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import UnionType
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from boxscore._core import __version__
from boxscore._utils.arrays import Array
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike, write_whole
from boxscore._utils.npz import CheckedArrays
from boxscore._utils.results import plain

FORMAT = "boxscore result"
VERSION = 1
DOCUMENT = "result.json"

_HEADER_BYTES = 30
"""In a ZIP file, so many bytes stand before the name of the first member."""
_REQUIRED: Any = object()
_NOT_A_RESULT = "not a result that boxscore saved, or not a whole one"


class Contents(NamedTuple):
    """What a result stores."""

    fields: dict[str, object]
    """Values for JSON. A NaN or an infinity comes back as None."""
    arrays: dict[str, Array]
    """Arrays of numbers or booleans."""


class SavedResult:
    """An open file. Its methods check what they return, and raise InputError if it is amiss."""

    def __init__(
        self, fields: Mapping[str, Any], arrays: Mapping[str, Array], prefix: str = ""
    ) -> None:
        self._fields = fields
        self._arrays = arrays
        self.prefix = prefix

    def section(self, name: str) -> "SavedResult":
        """Return a field that has fields of its own, with the arrays in the folder of that name."""
        return SavedResult(self.field(name, dict), self._arrays, f"{self.prefix}{name}/")

    def field(self, name: str, kind: type | UnionType, default: Any = _REQUIRED) -> Any:
        """Return a value of the JSON document, or `default` if it is absent or null."""
        value = self._fields.get(name)
        if value is None and default is not _REQUIRED:
            return default
        if not isinstance(value, kind):
            raise InputError(f"the field {self.prefix + name!r} is missing or has the wrong type")
        return value

    def list_of(self, name: str, kind: type | UnionType, default: Any = _REQUIRED) -> Any:
        """Return a `field` that is a list, in which each item is of one `kind`."""
        items = self.field(name, list, default)
        if items is not default and not all(issubclass(t, kind) for t in set(map(type, items))):
            raise InputError(f"the field {self.prefix + name!r} has an item of the wrong type")
        return items

    def has_array(self, name: str) -> bool:
        """Return whether the file has an array of this name."""
        return self.prefix + name in self._arrays

    def array(
        self,
        name: str,
        dtype: type[np.generic],
        shape: tuple[int | None, ...] = (None,),
        *,
        within: range | None = None,
    ) -> Array:
        """Return an array that the file must have.

        Args:
            name: Its name.
            dtype: The type to return. The file may have any type that this one holds exactly.
            shape: Its shape, with None for an axis of any length.
            within: The range in which all its values must lie, as for indices.
        """
        name = self.prefix + name
        if name not in self._arrays:
            raise InputError(f"the array {name!r} is missing")
        array = self._arrays[name]
        fits = array.ndim == len(shape) and all(
            expected in (None, length) for expected, length in zip(shape, array.shape, strict=True)
        )
        if not (fits and np.can_cast(array.dtype, dtype)):
            raise InputError(f"the array {name!r} cannot be {array.dtype} of shape {array.shape}")
        ends = (int(array.min()), int(array.max())) if within is not None and array.size else ()
        if any(end not in (within or ()) for end in ends):
            raise InputError(f"the array {name!r} has a value outside {within}")
        return np.ascontiguousarray(array, dtype)


def to_json(value: object) -> bytes:
    """Encode strict JSON. Any other value in a record from memory, such as a date, is text."""
    return json.dumps(plain(value), allow_nan=False, default=str, skipkeys=True).encode()


def write_result_file(path: PathLike, contents: Contents) -> None:
    """Write a file whole or not at all. Equal contents give equal bytes."""
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    document = {**header, **contents.fields, "arrays": list(contents.arrays)}
    npy: Any = np.lib.format  # It has no type annotations.
    with write_whole(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), to_json(document))
        for name, array in contents.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def is_result_file(path: PathLike) -> bool:
    """Return whether a file begins as a saved result does, even if the rest is damaged."""
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open(path, "rb") as stream:
        start = stream.read(_HEADER_BYTES + len(DOCUMENT))
    return start.startswith(b"PK") and start.endswith(DOCUMENT.encode())


@contextmanager
def open_result_file(path: PathLike) -> Iterator[SavedResult]:
    """Open a saved result. An InputError in the block gains the path."""
    with open(path, "rb") as stream:
        try:
            archive, document = _read_document(stream)
            _check_version(document)
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None
        try:
            saved = SavedResult(document, CheckedArrays(archive))
            # No checksum covers the names in a ZIP file, and a lost array could pass for a default.
            for name in saved.list_of("arrays", str, []):
                if not saved.has_array(name):
                    raise InputError(f"the array {name!r} is missing")
            yield saved
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: cannot load the result: {error}") from None


def _read_document(stream: BinaryIO) -> tuple[zipfile.ZipFile, dict[str, Any]]:
    try:
        archive = zipfile.ZipFile(stream)
    except Exception:  # zipfile fails in many ways.
        raise InputError(_NOT_A_RESULT) from None
    if DOCUMENT not in archive.namelist():
        raise InputError(_NOT_A_RESULT)
    # Without compression, a file cannot claim more memory than its own size.
    size = os.fstat(stream.fileno()).st_size
    if sum(member.file_size for member in archive.infolist()) > size:
        raise InputError(f"{_NOT_A_RESULT}: its members are compressed, or larger than the file")
    try:
        document = json.loads(archive.read(DOCUMENT))
    except Exception as error:
        raise InputError(f"cannot load the result: {DOCUMENT} is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(_NOT_A_RESULT)
    return archive, document


def _check_version(document: Mapping[str, Any]) -> None:
    if (version := document.get("version")) != VERSION:
        raise InputError(
            f"has version {version!r} of the format, written by boxscore "
            f"{document.get('written_by')}, but boxscore {__version__} reads only version "
            f"{VERSION}. Upgrade boxscore"
        )
