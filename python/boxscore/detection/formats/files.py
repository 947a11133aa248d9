"""Finding label files, and reading the records that they hold line by line."""

import os
import unicodedata
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from boxscore._arrays import Array, Floats
from boxscore._files import PathLike, list_names
from boxscore.detection.columns import Id, Ids, Origin
from boxscore.errors import InputError

NAMES_FILES = ("classes.txt", "classes.names", "obj.names", "_darknet.labels", "labels.txt")
"""Where labelling tools leave the names of the classes, among the label files."""

_NOTES = ("readme.txt", "readme.dataset.txt", "readme.roboflow.txt", "license.txt", "licence.txt")

Split: TypeAlias = Callable[[list[str]], tuple[str, list[str]] | None]
"""Parts a line's words into its label and its numbers. None passes over the line."""


@dataclass(frozen=True, eq=False)
class FileOrigin(Origin):
    """Rows from many files. `section` is what `places` counts: lines or objects."""

    paths: Sequence[str]
    files: Array
    """For each row, the index of its path."""
    places: Array

    def of(self, row: int) -> str:
        return f"{self.paths[self.files[row]]}: {self.section} {self.places[row]}"


class Records(NamedTuple):
    """Each record is a label and some numbers."""

    origin: FileOrigin
    labels: Ids
    values: Floats
    """The numbers of all records, end to end."""
    lengths: Array

    def refuse(self, is_faulty: Array, cause: str) -> None:
        if is_faulty.any():
            raise InputError(f"{self.origin.of(int(is_faulty.argmax()))}: {cause}")

    def refuse_numbers(self, is_faulty: Array, expectation: str) -> None:
        """As `refuse`, given a flag for each number."""
        if is_faulty.any():
            at = int(is_faulty.argmax())
            row = int(np.searchsorted(np.cumsum(self.lengths), at, side="right"))
            raise InputError(f"{self.origin.of(row)}: got {self.values[at]:g}, but {expectation}")

    def rows(self, width: int, layout: str) -> Floats:
        self.refuse(self.lengths != width, f"expected {layout}")
        return self.values.reshape(-1, width)


def option(name: str) -> str:
    """An option as both Python and the command line spell it, for messages."""
    return f"the option {name} (--{name.replace('_', '-')})"


def encode(values: Iterable[Id]) -> Ids:
    codes: dict[Id, int] = {}
    return Ids(np.array([codes.setdefault(v, len(codes)) for v in values], np.int32), [*codes])


def recode(ids: Ids, values: Iterable[Id]) -> Ids:
    """Put `values` in the place of `ids.values`. Those that are equal become one."""
    merged = encode(values)
    return Ids(ids.look_up(merged.codes), merged.values)


def is_number(word: str) -> bool:
    """Python reads `1_22` as 122, but here it is a name, as of a road sign."""
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def composed(name: str) -> str:
    """A name with each accent joined to its letter. macOS spells them apart in file names."""
    return unicodedata.normalize("NFC", name)


def suffix_of(path: PathLike) -> str:
    return os.path.splitext(path)[1].lower()


def label_files(path: PathLike, suffix: str, *, nested: bool = False) -> dict[str, str]:
    """The files of a folder by stem, without notes and lists of names; or else the one file."""
    if not os.path.isdir(path):
        os.stat(path)
        return {composed(Path(path).stem): os.fspath(path)}
    names = list_names(path, [suffix], nested=nested)
    return by_stem(path, [name for name in names if not is_stray(path, name)])


def is_stray(folder: PathLike, name: str) -> bool:
    """Whether a file is notes or names. `license.txt` may also be the labels of `license.jpg`."""
    base = name.rpartition("/")[2].lower()
    if base not in NAMES_FILES and base not in _NOTES:
        return False
    lines = read_bytes(os.path.join(folder, name)).decode(errors="replace").splitlines()
    return not any(
        sum(map(is_number, words)) > max(3, len(words) / 2) for words in map(str.split, lines)
    )


def by_stem(folder: PathLike, names: Iterable[str]) -> dict[str, str]:
    """The paths of the files `names` in `folder`, by those names without their extensions."""
    found: dict[str, str] = {}
    prefix = os.path.join(folder, "")
    for name in names:
        stem, path = composed(name.rpartition(".")[0]), prefix + name
        if found.setdefault(stem, path) != path:
            raise InputError(f"{path} and {found[stem]} have one stem, by which images pair")
    return found


def require_files(files: Mapping[str, str], path: PathLike, kind: str) -> None:
    if not files:
        raise InputError(f"{path}: the folder holds no {kind}")


def subfolder(path: PathLike, names: Collection[str]) -> Path | None:
    """The folder in `path` that has one of `names`, in any case."""
    if not os.path.isdir(path):
        return None
    found = (Path(path, name) for name in sorted(os.listdir(path)) if name.lower() in names)
    return next((folder for folder in found if folder.is_dir()), None)


def read_bytes(path: PathLike, most: int | None = None) -> bytes:
    """By chunks, which for a small file takes half the system calls of `readall`."""
    chunks, size = [], 0
    with open(path, "rb", buffering=0) as stream:
        while chunk := stream.read(1 << 16):
            size += len(chunk)
            if most is not None and size > most:
                raise InputError(f"{path}: is larger than the limit of {most >> 20} MiB")
            chunks.append(chunk)
    return b"".join(chunks)


def read_utf8(path: PathLike, most: int | None = None) -> str:
    content = read_bytes(path, most)
    try:
        if (place := content.find(0)) < 0:  # UTF-16 without a byte order mark would decode
            return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        place = error.start
    raise InputError(
        f"{path}: byte {place} is not UTF-8 text. If the file is UTF-16, in another encoding or "
        "compressed, save it as plain UTF-8"
    )


def read_lines(source: PathLike, paths: Sequence[str], split: Split) -> Records:
    """Read a record from each line of each file. Words are parted by spaces or tabs."""
    codes: dict[Id, int] = {}
    labels: list[int] = []
    lengths: list[int] = []
    places: list[int] = []
    values, ends = array("d"), [0]
    for path in paths:
        for place, line in enumerate(read_utf8(path).splitlines(), 1):
            if (words := line.split()) and (record := split(words)):
                label, numbers = record
                try:
                    values.fromlist([*map(float, numbers)])
                except ValueError:
                    word = next(word for word in numbers if not is_number(word))
                    raise InputError(f"{path}: line {place}: {not_a_number(word)}") from None
                labels.append(codes.setdefault(label, len(codes)))
                lengths.append(len(numbers))
                places.append(place)
        ends.append(len(places))

    files = np.repeat(np.arange(len(paths), dtype=np.int32), np.diff(ends))
    origin = FileOrigin(os.fspath(source), "line", paths, files, np.array(places, np.int32))
    classes = Ids(np.array(labels, np.int32), [*codes])
    records = Records(origin, classes, np.asarray(values), np.array(lengths, np.int32))
    records.refuse_numbers(~np.isfinite(records.values), "numbers must be finite")
    return records


def not_a_number(word: str) -> str:
    hint = ". Numbers have decimal points, and spaces between them" if {*word} & {*",;"} else ""
    return f"expected a number, got {word[:60]!r}{hint}"
