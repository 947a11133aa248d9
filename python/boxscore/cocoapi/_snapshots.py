"""Private copies of files and records, from which dicts can be built later."""

import copy
import json
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore._core import snapshots as core
from boxscore._utils.arrays import Array, to_numpy
from boxscore._utils.errors import InputError


class FileSnapshot(NamedTuple):
    """The bytes of a JSON file, which may since have been changed or deleted."""

    name: str
    content: Array

    @classmethod
    def take(cls, path: str | os.PathLike[str]) -> "FileSnapshot":
        """Read a file."""
        with open(path, "rb") as stream:
            status = os.fstat(stream.fileno())
            if stat.S_ISREG(status.st_mode):
                return cls(os.fsdecode(path), core.read_into_array(stream.fileno(), status.st_size))
            return cls(os.fsdecode(path), np.frombuffer(stream.read(), np.uint8))

    def text(self) -> str:
        """Decode the file as UTF-8, with or without a byte order mark."""
        try:
            return str(self.content.data, "utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{self.name}: must be saved as UTF-8: {error}") from None

    def restore(self) -> Any:
        """Parse the file."""
        return parse_json(self.text(), self.name)


def parse_json(text: str, name: str) -> Any:
    """Parse the text of the file `name`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: invalid JSON: {error}") from None


def _copy_as_numpy(value: Any) -> Any:
    """Copy a value. Tensors become numpy values, since a tensor as an id would find no image."""
    if isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {key: _copy_as_numpy(member) for key, member in value.items()}
    if hasattr(value, "shape"):
        return to_numpy(value).copy()[()]
    return copy.copy(value)


class RecordSnapshot(NamedTuple):
    """A compact copy of a list of dicts, in the format of cpp/io/snapshot_tape.hpp."""

    tape: Array
    externals: list[Any]
    """The values that the tape cannot hold, such as text and arrays."""

    @classmethod
    def take(
        cls, records: list[Any], copy_value: Callable[[Any], Any] = _copy_as_numpy
    ) -> "RecordSnapshot":
        """Copy records. `copy_value` copies what is not a number, text, list, tuple or dict."""
        return cls(*core.encode(records, copy_value))

    @property
    def is_plain(self) -> bool:
        """Whether the records hold only Python's own types, and so no numpy values."""
        return {str, bytes, int, bool, type(None)}.issuperset(map(type, self.externals))

    def restore(self) -> list[Any]:
        """Build new records."""
        return core.decode(self.tape, self.externals)


def copy_into_memo(records: object, memo: dict[int, Any]) -> None:
    """Copy the dicts of a list, so that `copy.deepcopy` finds them done in its `memo`.

    It would visit every coordinate in Python, which takes ten times as long.
    """
    if not isinstance(records, list):
        return
    originals = [record for record in records if type(record) is dict]
    with suppress(InputError):  # A record holds itself, which only `deepcopy` can follow.
        snapshot = RecordSnapshot.take(originals, partial(copy.deepcopy, memo=memo))
        for original, copied in zip(originals, snapshot.restore(), strict=True):
            memo.setdefault(id(original), copied)
