"""The cells that the core reads from label files, and the records that a format makes of them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boxscore._core import folders
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import PathLike
from boxscore.detection.data.columns import Ids, Origin
from boxscore.detection.formats.files import NOT_UTF8, decoded

if TYPE_CHECKING:
    from boxscore._core.folders import RawSheet

EMPTY = -np.inf


@dataclass(frozen=True, eq=False)
class FileOrigin(Origin):
    """Rows from many files. `section` is what `places` counts: lines or objects."""

    paths: Sequence[str]
    files: Array
    """For each row, the index of its path."""
    places: Array

    def of(self, row: int) -> str:
        return f"{self.paths[self.files[row]]}: {self.section} {self.places[row]}"

    def refuse(self, is_faulty: Array, cause: str) -> None:
        if is_faulty.any():
            raise InputError(f"{self.of(int(is_faulty.argmax()))}: {cause}")


class Records(NamedTuple):
    """Each record is a label and some numbers."""

    origin: FileOrigin
    labels: Ids
    values: Floats
    """The numbers of all records, end to end."""
    lengths: Array

    def refuse(self, is_faulty: Array, cause: str) -> None:
        self.origin.refuse(is_faulty, cause)

    def refuse_numbers(self, is_faulty: Array, expectation: str) -> None:
        """As `refuse`, given a flag for each number."""
        if is_faulty.any():
            at = int(is_faulty.argmax())
            row = int(np.searchsorted(np.cumsum(self.lengths), at, side="right"))
            raise InputError(f"{self.origin.of(row)}: got {self.values[at]:g}, but {expectation}")

    def rows(self, width: int, layout: str) -> Floats:
        self.refuse(self.lengths != width, f"expected {layout}")
        return self.values.reshape(-1, width)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows of cells, as cpp/folders/rows.hpp lays them out: the words of lines, or XML's texts."""

    origin: FileOrigin
    rows: Array
    text: Array
    numbers: Floats
    """For each cell. It is NaN for a word, `EMPTY`, or infinity for a number that is not finite."""

    @classmethod
    def from_core(
        cls, raw: "RawSheet", source: PathLike, section: str, paths: Sequence[str]
    ) -> "Sheet":
        files, places = raw[0].T[:2].copy()
        return cls(FileOrigin(os.fspath(source), section, paths, files, places), *raw)

    @property
    def widths(self) -> Array:
        return self.rows[:, 2]

    def is_number(self, cell: Array) -> Array:
        """Given a cell of each row, counted from the row's first."""
        return ~np.isnan(self.numbers[np.cumsum(self.widths) - self.widths + cell])

    def labels(self, begin: Array | int, end: Array | int) -> Ids:
        """The cells from `begin` up to `end` of each row, with spaces between them."""
        ranges = np.empty((len(self.rows), 2), np.int64)
        ranges[:, 0], ranges[:, 1] = begin, end
        codes, labels = folders.encode_labels(self.rows, self.text, ranges)
        # They are decoded all at once, since one at a time takes longer than finding them.
        if (text := decoded(labels)) is None:
            is_faulty = [decoded(label) is None for label in labels.split(b"\n")]
            row = int(np.take(is_faulty, codes).argmax())
            raise InputError(f"{self.origin.of(row)}: {NOT_UTF8}")
        return Ids(codes, text.split("\n")[:-1])

    def select(self, is_kept: Array) -> "Sheet":
        files, places = self.origin.files[is_kept], self.origin.places[is_kept]
        numbers = self.numbers[np.repeat(is_kept, self.widths)]
        origin = replace(self.origin, files=files, places=places)
        return Sheet(origin, self.rows[is_kept], self.text, numbers)

    def records(self, begin: Array | int, end: Array | int) -> Records:
        """The cells from `begin` up to `end` of a row are its label, and the rest its numbers."""
        runs = np.empty((len(self.rows), 3), np.int64)
        runs[:, 0], runs[:, 1], runs[:, 2] = begin, end - begin, self.widths - end
        is_value = np.tile([True, False, True], len(runs)).repeat(runs.reshape(-1))
        labels, values = self.labels(begin, end), self.numbers[is_value]
        if not np.isfinite(values).all():
            at, ends = (is_value & ~np.isfinite(self.numbers)).argmax(), np.cumsum(self.widths)
            row = int(np.searchsorted(ends, at, side="right"))
            cause = self.why_not_finite(row, at - ends[row] + self.widths[row])
            raise InputError(f"{self.origin.of(row)}: {cause}")
        return Records(self.origin, labels, values, self.widths - runs[:, 1])

    def why_not_finite(self, row: int, cell: int) -> str:
        alone = self.select(np.arange(len(self.rows)) == row)
        word = str(alone.labels(cell, cell + 1).values[0])[:60]
        if np.isinf(alone.numbers[cell]):
            return f"got {word}, but numbers must be finite"
        hint = ". Numbers have decimal points, and spaces between them" * bool({*word} & {*",;"})
        return f"expected a number, got {word!r}{hint}"


def read_lines(source: PathLike, paths: Iterable[str]) -> Sheet:
    """A row for each line that is not blank. Words are parted by spaces or tabs."""
    paths = [*paths]
    return Sheet.from_core(folders.read_lines(paths), source, "line", paths)
