"""The lines of label files as the core splits them, and the records that a format makes of them."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boxscore._core import label_lines
from boxscore._utils.arrays import Array, Floats
from boxscore._utils.errors import InputError
from boxscore._utils.files import NOT_UTF8, PathLike
from boxscore.detection.data.columns import Ids, Origin
from boxscore.detection.formats.common.files import is_number

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
"""A zero byte, or one that could not be decoded."""


@dataclass(frozen=True, eq=False)
class FileOrigin(Origin):
    """The origin of rows that come from many files. `section` is "line" or "object"."""

    paths: Sequence[str]
    files: Array
    """For each row, the index of its path."""
    positions: Array
    """For each row, the number of its line or object in that file, from 1."""

    def of(self, row: int) -> str:
        return f"{self.paths[self.files[row]]}: {self.section} {self.positions[row]}"

    def raise_if_any(self, is_faulty: Array, cause: str) -> None:
        """Raise InputError for the first faulty row, if there is one."""
        if is_faulty.any():
            raise InputError(f"{self.of(int(is_faulty.argmax()))}: {cause}")


class LabeledNumbers(NamedTuple):
    """Records that each consist of a label, such as a class, and some finite numbers."""

    origin: FileOrigin
    labels: Ids
    values: Floats
    """The numbers of all records, end to end."""
    lengths: Array
    """How many numbers each record has."""

    def raise_if_any(self, is_faulty: Array, cause: str) -> None:
        """Raise InputError for the first faulty record, given a flag for each record."""
        self.origin.raise_if_any(is_faulty, cause)

    def raise_if_any_value(self, is_faulty: Array, expectation: str) -> None:
        """Raise InputError for the first faulty number, given a flag for each of `values`."""
        if is_faulty.any():
            index = int(is_faulty.argmax())
            record = self.origin.of(_row_of(index, self.lengths))
            raise InputError(f"{record}: got {self.values[index]:g}, but {expectation}")

    def has_number_in_label(self, known_names: Collection[str] = ()) -> Array:
        """Flag the records whose label has a number among its words, and is not a known name."""
        flags = [
            " " in label and label not in known_names and any(map(is_number, label.split()))
            for label in map(str, self.labels.values)
        ]
        return self.labels.look_up(flags)

    def rows(self, width: int, layout: str) -> Floats:
        """Return the numbers as shape (N, width). `layout` describes a valid line."""
        self.raise_if_any(self.lengths != width, f"expected {layout}")
        return self.values.reshape(-1, width)


@dataclass(frozen=True, eq=False)
class Lines:
    """A row for each line that is not blank, with a cell for each word.

    `rows` and `text` are laid out as in cpp/io/labels/lines.hpp. Cells count from 0 in each row.
    """

    origin: FileOrigin
    rows: Array
    text: Array
    numbers: Floats
    """The value of each cell: NaN if it is no number, and infinity if it is not a finite one."""

    @property
    def widths(self) -> Array:
        """The number of cells in each row."""
        return self.rows[:, 2]

    def is_number(self, cell: Array) -> Array:
        """Return, given one cell of each row, whether it is a number."""
        row_starts = np.cumsum(self.widths) - self.widths
        return ~np.isnan(self.numbers[row_starts + cell])

    def labels(self, begin: Array | int, end: Array | int) -> Ids:
        """Join the cells from `begin` up to `end` of each row, with spaces between them."""
        ranges = np.empty((len(self.rows), 2), np.int64)
        ranges[:, 0], ranges[:, 1] = begin, end
        codes, joined = label_lines.encode_labels(self.rows, self.text, ranges)
        labels = joined.decode(errors="surrogateescape").split("\n")[:-1]
        is_faulty = np.array([_NOT_TEXT.search(label) is not None for label in labels], bool)
        self.origin.raise_if_any(is_faulty[codes], NOT_UTF8)
        return Ids(codes, labels)

    def select(self, is_kept: Array) -> "Lines":
        """Return only some of the rows."""
        origin = replace(
            self.origin, files=self.origin.files[is_kept], positions=self.origin.positions[is_kept]
        )
        numbers = self.numbers[np.repeat(is_kept, self.widths)]
        return Lines(origin, self.rows[is_kept], self.text, numbers)

    def without_comments(self, *, keep_records: bool) -> "Lines":
        """Drop the lines that begin with `#`.

        With `keep_records`, one with a box's numbers and nothing else after its first word stays,
        since a class or an image may have such a name.
        """
        is_comment = self.text[self.rows[:, 3]] == ord("#")
        if not is_comment.any():
            return self
        if keep_records:
            words = np.add.reduceat(
                np.isnan(self.numbers), np.cumsum(self.widths) - self.widths, dtype=int
            )
            is_comment &= (words > 1) | (self.widths < 5)
        return self.select(~is_comment)

    def split_off_word(self, word: str) -> tuple["Lines", Array]:
        """Return the lines without `word` where it ends them, and which lines it ended."""
        ends_in_word = ~self.is_number(self.widths - 1)
        if not ends_in_word.any():
            return self, ends_in_word
        last = self.labels(self.widths - ends_in_word, self.widths)
        has_word = last.look_up([text == word for text in last.values]) == 1
        has_word &= self.widths > 1
        rows = self.rows.copy()
        rows[:, 2] -= has_word
        numbers = np.delete(self.numbers, np.cumsum(self.widths)[has_word] - 1)
        return Lines(self.origin, rows, self.text, numbers), has_word

    def records(self, begin: Array | int, end: Array | int) -> LabeledNumbers:
        """Take the cells from `begin` up to `end` as a row's label, and the rest as numbers."""
        labels = self.labels(begin, end)
        # Each row is three runs of cells: numbers, the label, and numbers again.
        runs = np.empty((len(self.rows), 3), np.int64)
        runs[:, 0] = begin
        runs[:, 1] = end - begin
        runs[:, 2] = self.widths - end
        is_value = np.tile([True, False, True], len(runs)).repeat(runs.reshape(-1))
        is_faulty = is_value & ~np.isfinite(self.numbers)
        if is_faulty.any():
            raise self._number_error(int(is_faulty.argmax()))
        return LabeledNumbers(self.origin, labels, self.numbers[is_value], self.widths - runs[:, 1])

    def named_records(self, fields: int, multiword_names: Collection[str] = ()) -> LabeledNumbers:
        """Split each line into a name of one or more words, and `fields` numbers or one more.

        The extra number belongs to the name if it ends one of `multiword_names`, as in "type 2".
        """
        fields_start = np.maximum(self.widths - fields, 1)
        has_extra = (fields_start > 1) & self.is_number(fields_start - 1)
        if multiword_names:
            names = self.labels(0, fields_start)
            has_extra &= names.look_up([text in multiword_names for text in names.values]) == 0
        return self.records(0, fields_start - has_extra)

    def _number_error(self, index: int) -> InputError:
        """Describe the entry `index` of `numbers`, which is not a finite number."""
        row = _row_of(index, self.widths)
        cell = index - self.widths[:row].sum()
        line = self.select(np.arange(len(self.rows)) == row)
        word = str(line.labels(cell, cell + 1).values[0])
        return InputError(f"{self.origin.of(row)}: {describe_bad_number(word)}")


def read_lines(source: PathLike, paths: Iterable[str], *, has_names: bool = False) -> Lines:
    """Read text files, whose words are separated by any white space, without their comments.

    Args:
        source: What messages call all the files.
        paths: The files.
        has_names: Whether a line may begin with any name, even one such as `#1`.
    """
    paths = list(paths)
    rows, text, numbers = label_lines.read_lines([os.fsencode(path) for path in paths])
    origin = FileOrigin(os.fspath(source), "line", paths, rows[:, 0].copy(), rows[:, 1].copy())
    return Lines(origin, rows, text, numbers).without_comments(keep_records=has_names)


def describe_bad_number(word: str) -> str:
    """Say why a word cannot be used as a finite number."""
    if is_number(word) and word.isascii():
        return f"got {word[:60]}, but numbers must be finite"
    cause = f"expected a number, got {word[:60]!r}"
    if "," in word or ";" in word:
        cause += ". Numbers have decimal points, and spaces between them"
    return cause


def _row_of(index: int, lengths: Array) -> int:
    """Return the row that holds an item, where rows of these lengths stand end to end."""
    return int(np.searchsorted(np.cumsum(lengths), index, side="right"))
